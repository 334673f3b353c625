"""A target's one off-spec risk. The outlook, the metric and so every screen and alert take it from here."""

from dataclasses import dataclass
from typing import Literal

from app.service.forecasts.current import Step
from app.service.streams.settings import VariableSettings
from app.service.streams.state import StreamState

Side = Literal["low", "high"]


@dataclass(frozen=True)
class Risk:
    p_off_spec: float
    time: int
    side: Side


def highest_risk(state: StreamState, target: str, now: int) -> Risk | None:
    """Over the slots that are forecast and not past, and the soonest of equals. It holds until this slot is over."""
    forecast, grid = state.forecasts[target], state.settings.grid
    if forecast.origin is None:
        return None
    origin, present = grid.slot(forecast.origin), grid.slot(now)
    coming = [step for step in forecast.steps.values() if origin + step.horizon >= present]
    worst = max(coming, key=lambda step: step.p_off_spec or 0, default=None)
    if worst is None or worst.p_off_spec is None:
        return None
    return Risk(worst.p_off_spec, grid.time(origin + worst.horizon), _side(worst, state.settings.by_name[target]))


def _side(step: Step, variable: VariableSettings) -> Side:
    """The limit that the interval comes nearer to, or passes by more. Errors may be skewed, so the value won't do."""
    if variable.spec_low is None or variable.spec_high is None:
        return "high" if variable.spec_low is None else "low"
    middle = step.value or 0
    if step.lower is not None and step.upper is not None:
        middle = (step.lower + step.upper) / 2
    return "high" if middle > (variable.spec_low + variable.spec_high) / 2 else "low"
