"""The rows of `/predict`, from a stream's state."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from app.forecasting.grid import Grid
from app.service.forecasts.current import LEVEL, CurrentForecast, Step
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
    from_now: bool = False

    @property
    def is_stored(self) -> bool:
        return self.level == LEVEL and not self.explain

    @property
    def is_of_the_present(self) -> bool:
        return self.from_now or self.time == "now"


@dataclass
class Prediction:
    stream: str
    variable: str
    unit: str | None
    origin: IsoTime | None
    last_value: float | None
    horizon: Annotated[int | None, Field(description="Slots from the origin. Null for the present if there is none.")]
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
    present, holds_until = grid.slot(now), health.holds_until
    if question.is_of_the_present:
        holds_until = min(holds_until, grid.start(present + 1))
    time = now if question.time == "now" else question.time
    wanted_time = None if time is None else iso(grid.time(grid.slot(time)))

    rows: list[Prediction] = []
    for target, forecast in state.forecasts.items():
        if question.variable in (None, target):
            blank = _blank_row(state, target, question, *health.verdict(target))
            if question.is_of_the_present:
                last = present + (state.settings.horizon if question.from_now else 0)
                rows += _rows_of_slots(blank, forecast, grid, range(present, last + 1))
            else:
                rows += _rows_from_the_origin(blank, forecast, grid, state.settings.horizon)
    chosen = [row for row in rows if question.horizon in (None, row.horizon) and wanted_time in (None, row.time)]
    return chosen, holds_until


def _blank_row(state: StreamState, target: str, question: Question, status: Status, reason: str | None) -> Prediction:
    """What all of a target's rows share, with no slot and no numbers."""
    forecast = state.forecasts[target]
    row = Prediction(
        stream=state.name,
        variable=target,
        unit=state.settings.by_name[target].unit,
        origin=iso_or_none(forecast.origin),
        last_value=forecast.last_value,
        horizon=None,
        time=None,
        value=None,
        lower=None,
        upper=None,
        level=question.level,
        p_off_spec=None,
        status=status,
        reason=reason,
        model=forecast.model,
        revision=state.revision,
        issued_at=iso(forecast.issued_at // SECOND * SECOND),
    )
    return ExplainedPrediction(**vars(row), contributions={}) if question.explain else row


def _rows_from_the_origin(blank: Prediction, forecast: CurrentForecast, grid: Grid, horizon: int) -> list[Prediction]:
    origin = None if forecast.origin is None else grid.slot(forecast.origin)
    steps = list(forecast.steps.values())[:horizon]
    times = [None if origin is None else grid.time(origin + step.horizon) for step in steps]
    return [_forecast_row(blank, forecast, step, time) for step, time in zip(steps, times, strict=True)]


def _rows_of_slots(blank: Prediction, forecast: CurrentForecast, grid: Grid, slots: range) -> list[Prediction]:
    """A row for each slot: its assay, or else its forecast, or else the reason that it has neither."""
    if forecast.origin is None:
        return [replace(blank, time=iso(grid.time(slot))) for slot in slots]
    origin, steps = grid.slot(forecast.origin), forecast.steps
    assays = dict([*forecast.assayed_ahead, (forecast.origin, forecast.last_value)])
    rows = []
    for slot in slots:
        time, horizon = grid.time(slot), slot - origin
        if time in assays:
            rows.append(_assay_row(blank, time, assays[time]))
        elif horizon in steps:
            rows.append(_forecast_row(blank, forecast, steps[horizon], time))
        else:
            rows.append(_unreached_row(blank, time, horizon))
    return rows


def _forecast_row(blank: Prediction, forecast: CurrentForecast, step: Step, time: int | None) -> Prediction:
    fields: dict[str, Any] = vars(blank) | step._asdict() | {"time": iso_or_none(time)}
    if forecast.contributions and isinstance(blank, ExplainedPrediction):
        place = forecast.horizons.index(step.horizon)
        fields["contributions"] = {name: moves[place] for name, moves in forecast.contributions.items()}
    return type(blank)(**fields)


def _assay_row(blank: Prediction, time: int, mean: float | None) -> Prediction:
    """What is measured is no longer a risk, so it has no `p_off_spec`."""
    at = iso(time)
    return replace(blank, origin=at, last_value=mean, horizon=0, time=at, value=mean, lower=mean, upper=mean)


def _unreached_row(blank: Prediction, time: int, horizon: int) -> Prediction:
    """It is never `ok`, since a control system takes that as leave to use the number."""
    if horizon < 0:
        why = f"The newest assay of {blank.variable} is dated after this slot."
    else:
        why = f"Neither the last assay of {blank.variable} nor the tags of its model reach this slot."
    status: Status = "warming_up" if blank.status == "warming_up" else "stale"
    reason = why if blank.reason is None else f"{why} {blank.reason}"
    return replace(blank, horizon=horizon, time=iso(time), status=status, reason=reason)
