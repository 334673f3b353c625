"""Read the history that a training sees: a window of slots that ends at its target's newest usable assay."""

from dataclasses import dataclass

from app.forecasting import History, Model, assays_needed, training_slots
from app.forecasting.grid import Ints
from app.forecasting.screening.restarts import ASSAYS_TO_JUDGE_BY, settled
from app.service.assays import misdated
from app.service.assays.gridding import Slotted, lay_out
from app.service.streams.state import StreamState
from app.service.streams.transaction import StreamTransaction

Span = tuple[int, int]  # the first slot and the last


@dataclass(frozen=True)
class Windows:
    """One read of a stream, from which the windows of several targets are cut."""

    state: StreamState  # as it was then
    spans: dict[str, Span | None]  # None for a target that has no assay
    columns: dict[str, Slotted]

    def serve(self, target: str, request: int) -> bool:
        """Whether they have the target's, and were read after this request for its training."""
        return target in self.spans and self.state.schedule.requests >= request

    def of(self, target: str) -> History | None:
        span = self.spans[target]
        return None if span is None else lay_out(self.state.settings, self.columns, *span)


def read(stream: StreamTransaction, target: str) -> Windows:
    """The target's window, and those of the other waiting targets that lie near it."""
    own = _span(stream, target) if target in stream.settings.targets else None
    if own is None:
        return Windows(stream.stored_state(), {target: None}, {})
    # A target that was last assayed years ago must not make the read years longer.
    margin = (own[1] - own[0]) // 2
    others = {name: _span(stream, name) for name in stream.schedule.waiting if name != target}
    near = {
        name: span for name, span in others.items() if span and own[0] - margin <= span[0] <= span[1] <= own[1] + margin
    }
    firsts, lasts = zip(own, *near.values(), strict=True)
    columns = stream.values.slotted(stream.settings.in_use, min(firsts), max(lasts), stream.excluded)
    return Windows(stream.stored_state(), {target: own, **near}, columns)


def assays_still_needed(stream: StreamTransaction, target: str) -> int:
    """How many more a first model needs."""
    window = stream.values.history([target], *(_span(stream, target) or (0, 0)), stream.excluded)
    return assays_needed(window, target, stream.settings.horizon, stream.settings.method)


def has_outgrown(stream: StreamTransaction, model: Model) -> bool:
    """Only the assays that a training would see count, or it would be asked for again without end."""
    return model.outgrown_after is not None and model.is_outgrown(_assay_slots(stream, model.target))


def _span(stream: StreamTransaction, target: str) -> Span | None:
    slots = _assay_slots(stream, target)
    if not len(slots):
        return None
    return int(slots[-1]) - training_slots(slots, len(stream.settings.in_use)) + 1, int(slots[-1])


def _assay_slots(stream: StreamTransaction, target: str) -> Ints:
    """The newest that a training would see."""
    end = misdated.read_ends(stream, [target]).get(target)
    newest = misdated.newest_slots(stream, target, end, ASSAYS_TO_JUDGE_BY, stream.excluded)
    return settled(newest, len(stream.settings.in_use))
