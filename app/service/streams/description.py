"""A stream as `/streams` shows it: its settings, its health and its outlook."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from app.labfiles import Qualifier
from app.service.assays.gridding import limits
from app.service.forecasts.current import CurrentForecast, Reported
from app.service.forecasts.risk import Side, highest_risk
from app.service.replies import IsoTime
from app.service.streams.health import Status, Trouble, assess
from app.service.streams.settings import StreamSettings, VariableSettings
from app.service.streams.state import StreamState
from app.times import SECOND, iso, iso_or_none


@dataclass
class LastAssay:
    """The newest usable result, as the lab gave it."""

    time: IsoTime
    value: float
    qualifier: Qualifier | None
    in_spec: Annotated[bool | None, Field(description="Null without limits, or if the qualifier leaves it open.")]
    side: Annotated[Side | None, Field(description="The limit that it is beyond.")]


@dataclass
class TargetOutlook:
    variable: str
    origin: IsoTime | None
    last_value: Annotated[float | None, Field(description="The mean of the origin's slot.")]
    last_assay: LastAssay | None
    usual_gap_seconds: Annotated[int | None, Field(description="Between the slots that have an assay.")]
    p_off_spec: Annotated[float | None, Field(description="The highest over the slots that are not past.")]
    risk_time: IsoTime | None
    risk_side: Side | None


class _Named(BaseModel):
    name: str


# The fields of the last base come first, so the name leads.
class Stream(StreamSettings, _Named):
    revision: int
    status: Status
    reason: str | None
    health: list[Trouble]
    training_due: bool
    outlook: list[TargetOutlook]


def describe(state: StreamState, now: int) -> tuple[Stream, int]:
    """The description, and when the clock alone will change it."""
    health, grid = assess(state, now), state.settings.grid
    status, reason = health.verdict()
    stream = Stream.model_construct(
        name=state.name,
        **{name: getattr(state.settings, name) for name in StreamSettings.model_fields},
        revision=state.revision,
        status=status,
        reason=reason,
        health=health.troubles,
        training_due=state.schedule.asked_at is not None,
        outlook=[_outlook(state, target, now) for target in state.forecasts],
    )
    return stream, min(health.holds_until, grid.start(grid.slot(now) + 1))


def _outlook(state: StreamState, target: str, now: int) -> TargetOutlook:
    forecast, risk = state.forecasts[target], highest_risk(state, target, now)
    reported = _newest_reported(forecast)
    return TargetOutlook(
        variable=target,
        origin=iso_or_none(forecast.origin),
        last_value=forecast.last_value,
        last_assay=judged(reported, state.settings.by_name[target]) if reported else None,
        usual_gap_seconds=None if forecast.usual_gap is None else forecast.usual_gap // SECOND,
        p_off_spec=risk.p_off_spec if risk else None,
        risk_time=iso(risk.time) if risk else None,
        risk_side=risk.side if risk else None,
    )


def _newest_reported(forecast: CurrentForecast) -> Reported | None:
    """A forecast that the first release stored has only its slot's mean, until a worker starts and issues another."""
    if forecast.origin is None or forecast.last_value is None:
        return None
    return forecast.last_assay or Reported(forecast.origin, forecast.last_value)


def judged(reported: Reported, variable: VariableSettings) -> LastAssay:
    """`<x` and `>x` stand for a range of values, which may lie on both sides of a limit."""
    low, high = limits(variable.spec_low, variable.spec_high)
    value, qualifier = reported.value, reported.qualifier
    least, most = limits(variable.min, variable.max)
    if qualifier == "<":
        least, most = (max(least, 0) if value > 0 else least), value
    elif qualifier == ">":
        least = value
    else:
        least = most = value

    side: Side | None = None
    if most < low or (qualifier, value) == ("<", low):
        side = "low"
    elif least > high or (qualifier, value) == (">", high):
        side = "high"
    in_spec = None
    if side:
        in_spec = False
    elif low <= least and most <= high and (variable.spec_low, variable.spec_high) != (None, None):
        in_spec = True
    return LastAssay(iso(reported.time), value, qualifier, in_spec, side)
