"""The rows of `/predict`, from a stream's state."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from app.service.forecasts.current import LEVEL
from app.service.replies import IsoTime
from app.service.streams.health import Status, assess
from app.service.streams.state import StreamState
from app.times import SECOND, iso, iso_or_none


@dataclass(frozen=True)
class Question:
    """What is asked of `/predict`, apart from the stream."""

    variable: str | None = None
    horizon: int | None = None
    time: int | Literal["now"] | None = None
    level: float = LEVEL
    explain: bool = False

    @property
    def is_stored(self) -> bool:
        return self.level == LEVEL and not self.explain


@dataclass
class Prediction:
    stream: str
    variable: str
    unit: str | None
    origin: IsoTime | None
    last_value: float | None
    horizon: int
    time: IsoTime | None
    value: float | None
    lower: float | None
    upper: float | None
    level: float
    p_off_spec: float | None
    status: Status
    reason: str | None
    model: int | None
    revision: int
    issued_at: IsoTime


@dataclass
class ExplainedPrediction(Prediction):
    """A row with `explain=true`."""

    contributions: Annotated[dict[str, float], Field(description="They add up to `value − last_value`.")]


def predictions(state: StreamState, question: Question, now: int) -> tuple[list[Prediction], int]:
    """The rows, and when the clock alone will change them."""
    grid, health = state.settings.grid, assess(state, now)
    holds_until = health.holds_until
    if question.time == "now":
        holds_until = min(holds_until, grid.start(grid.slot(now) + 1))
    wanted = None if question.time is None else grid.slot(now if question.time == "now" else question.time)

    rows = []
    for target, forecast in state.forecasts.items():
        if question.variable not in (None, target):
            continue
        status, reason = health.verdict(target)
        origin = None if forecast.origin is None else grid.slot(forecast.origin)
        for step, value in enumerate(forecast.values):
            slot = None if origin is None else origin + step + 1
            if question.horizon not in (None, step + 1) or wanted not in (None, slot):
                continue
            row = Prediction(
                stream=state.name,
                variable=target,
                unit=state.settings.by_name[target].unit,
                origin=iso_or_none(forecast.origin),
                last_value=forecast.last_value,
                horizon=step + 1,
                time=None if slot is None else iso(grid.time(slot)),
                value=value,
                lower=forecast.lower[step],
                upper=forecast.upper[step],
                level=question.level,
                p_off_spec=forecast.p_off_spec[step],
                status=status,
                reason=reason,
                model=forecast.model,
                revision=state.revision,
                issued_at=iso(forecast.issued_at // SECOND * SECOND),
            )
            if question.explain:
                contributions = {name: moves[step] for name, moves in (forecast.contributions or {}).items()}
                row = ExplainedPrediction(**vars(row), contributions=contributions)
            rows.append(row)
    return rows, holds_until
