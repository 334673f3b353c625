"""The models that serve. They are a cache: one that cannot be read is retired, and another is trained."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache

from app.forecasting import Model, UnreadableModel
from app.service.streams.transaction import StreamTransaction
from app.storage import models
from app.times import now


@dataclass(frozen=True)
class ActiveModel:
    id: int
    trained_at: int
    model: Model


def read_active(stream: StreamTransaction) -> tuple[dict[str, ActiveModel], list[str]]:
    """Each target's model, and the targets whose model is of another format or damaged."""
    targets = {stream.variable_ids[name]: name for name in stream.settings.targets}
    active, unreadable = {}, []
    for row in models.active(stream.connection, targets):
        try:
            active[targets[row.variable_id]] = ActiveModel(row.id, row.trained_at, _decode(row.arrays))
        except UnreadableModel:
            unreadable.append(targets[row.variable_id])
    return active, unreadable


def add(stream: StreamTransaction, model: Model, revision: int) -> None:
    """`revision` is the one that it was trained on. The target's last model must be retired first."""
    arrays = model.to_bytes()
    _decode(arrays)  # one that cannot be read back must fail its training, or it would be trained again without end
    summary = asdict(model.summary()) | {"method": stream.settings.method}
    models.add(stream.connection, stream.variable_ids[model.target], revision, now(), summary, arrays)


def retire(stream: StreamTransaction, targets: Iterable[str]) -> None:
    """Their summaries stay."""
    models.retire(stream.connection, [stream.variable_ids[name] for name in targets])


@lru_cache(maxsize=64)
def _decode(arrays: bytes) -> Model:
    return Model.from_bytes(arrays)
