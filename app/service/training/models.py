"""The models that serve. They are a cache: one that cannot be read is retired, and another is trained."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from app.forecasting import Model, UnreadableModel
from app.service.streams.transaction import StreamTransaction
from app.storage import models
from app.storage.models import ActiveRow
from app.times import now

MOST_BYTES_DECODED = 256 * 2**20


@dataclass(frozen=True)
class ActiveModel:
    id: int
    trained_at: int
    model: Model


class _DecodedModels:
    """The last model that was read of each variable, so that a POST need not read it again."""

    def __init__(self) -> None:
        self._kept: dict[int, tuple[ActiveRow, Model]] = {}  # by variable, the longest unused first
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, row: ActiveRow) -> Model | None:
        """The whole row must match: after a rollback or a restore, an id alone may be another model's."""
        with self._lock:
            kept = self._kept.get(row.variable_id)
            if kept is None or kept[0] != row:
                return None
            self._kept[row.variable_id] = self._kept.pop(row.variable_id)
            return kept[1]

    def put(self, row: ActiveRow, model: Model) -> None:
        with self._lock:
            self._forget(row.variable_id)
            self._kept[row.variable_id] = row, model
            self._bytes += row.size
            while self._bytes > MOST_BYTES_DECODED:
                self._forget(next(iter(self._kept)))

    def _forget(self, variable_id: int) -> None:
        if kept := self._kept.pop(variable_id, None):
            self._bytes -= kept[0].size


_decoded = _DecodedModels()


def read_active(
    stream: StreamTransaction, only: Sequence[str] | None = None
) -> tuple[dict[str, ActiveModel], list[str]]:
    """Each target's model, and the targets whose model is of another format or damaged."""
    targets = {stream.variable_ids[name]: name for name in only or stream.settings.targets}
    active, unreadable = {}, []
    for row in models.active(stream.connection, targets):
        try:
            active[targets[row.variable_id]] = ActiveModel(row.id, row.trained_at, _model_of(stream, row))
        except UnreadableModel:
            unreadable.append(targets[row.variable_id])
    return active, unreadable


def add(stream: StreamTransaction, model: Model, revision: int) -> None:
    """`revision` is the one that it was trained on. The target's last model must be retired first."""
    arrays = model.to_bytes()
    # One that cannot be read back must fail its training, or it would be trained again without end.
    Model.from_bytes(arrays)
    summary = asdict(model.summary()) | {"method": stream.settings.method}
    models.add(stream.connection, stream.variable_ids[model.target], revision, now(), summary, arrays)


def retire(stream: StreamTransaction, targets: Iterable[str]) -> None:
    """Their summaries stay."""
    models.retire(stream.connection, [stream.variable_ids[name] for name in targets])


def _model_of(stream: StreamTransaction, row: ActiveRow) -> Model:
    model = _decoded.get(row)
    if model is None:
        model = Model.from_bytes(models.arrays(stream.connection, row.id))
        _decoded.put(row, model)
    return model
