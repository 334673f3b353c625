"""Issues a forecast: a pure function of a model and a fixed stretch of recent history."""

from dataclasses import dataclass, field, replace

import numpy as np

from app.forecasting.auto.late_lab import MAX_LEAD
from app.forecasting.history import Flags, Floats, History
from app.forecasting.intervals import ErrorDistribution, clearly_worse, error_distribution
from app.forecasting.model import Model
from app.forecasting.screening import screened
from app.forecasting.series import DEAD_AFTER_GAPS, ages, carried_forward, outcomes

LOOKBACK_SLOTS = 400
NOW = LOOKBACK_SLOTS - 1  # the origin's row in the window
WARM_UP_SLOTS = 150  # the oldest slots of the lookback only inform later origins


@dataclass(frozen=True)
class Forecast:
    origin: int
    last_value: float
    values: Floats  # by horizon
    dead_inputs: tuple[str, ...]
    unfamiliar_inputs: tuple[str, ...]
    loses_to_last_value: bool
    _model: Model = field(repr=False)
    _window: History = field(repr=False)
    _lead: int = field(repr=False)
    _spread: ErrorDistribution = field(repr=False)

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """Lower and upper bounds by horizon; NaN where there are too few earlier errors for this level."""
        if not 0 < level < 1:
            raise ValueError(f"An interval's level must be between 0 and 1, not {level}.")
        below, above = self._spread.offsets(level)
        target = self._window.variables[0]
        return target.possible(self.values + below), target.possible(self.values + above)

    def probability_outside(self, low: float, high: float) -> Floats:
        """The chance, by horizon, that the assay is below `low` or above `high`."""
        target = self._window.variables[0]
        # Like the interval, the distribution ends at what is physically possible.
        low, high = (-np.inf if low <= target.minimum else low), (np.inf if high >= target.maximum else high)
        return self._spread.share_beyond(low - self.values, high - self.values)

    def contributions(self) -> dict[str, Floats]:
        """How much each variable moved the forecast from the last value.

        An input's part is what would be lost if it were at rest. The rest is the target's own.
        """
        parts = {}
        for name in self._model.reads[1:]:
            forecasts = self._model.forecaster.predict(self._window, np.array([NOW]), without=name)
            parts[name] = self.values - self._window.variables[0].possible(forecasts[self._lead, 0])
        return {self._model.target: self.values - self.last_value - sum(parts.values())} | parts


def forecast(model: Model, history: History) -> Forecast:
    """Forecast from the target's newest assay."""
    origin = history.origin(model.target)
    window = history.between(origin - NOW, origin + MAX_LEAD).select(model.reads)
    window.values[NOW + 1 :, [variable.is_target for variable in window.variables]] = np.nan
    last_value = float(window.values[NOW, 0])
    # Each variable's newest slot, counted from the origin.
    reach = MAX_LEAD - ages(window.values)[-1]
    dead = reach < -DEAD_AFTER_GAPS * model.profiles.gaps
    window = replace(window, values=screened(window.values, model.profiles.zero_is_shutdown))
    # Earlier origins are replayed without the dead inputs too, so that the interval widens at once.
    window.values[:, dead] = np.nan
    lost = float(model.forecaster.importance[dead].sum())

    # The forecast uses every tag that has arrived, but its interval counts only on the slots that all have reached.
    tags = np.isin(model.reads, model.forecaster.tags)
    lead = int(reach[tags].max(initial=0))
    sure_lead = max(0, int((reach + model.profiles.gaps - 1)[tags].min(initial=lead)))

    # The held-out record goes on with the model's forecasts from each origin since it was trained.
    record, rows = model.held_out, window.measured(model.target)
    rows = np.append(rows[(rows >= max(WARM_UP_SLOTS, record.slots[-1] - window.first_slot)) & (rows < NOW)], NOW)
    fresh = window.variables[0].possible(model.forecaster.predict(window, rows))
    earlier = record.slots < window.first_slot + rows[0]
    slots = np.concatenate([record.slots[earlier], window.first_slot + rows])
    assays = np.concatenate([record.assays[earlier], window.values[rows, 0]])
    forecasts = np.vstack([record.forecasts(sure_lead, lost)[earlier], fresh[sure_lead]])
    actual = outcomes(slots, assays, model.horizon, model.time_tolerance)
    return Forecast(
        origin=origin,
        last_value=last_value,
        values=fresh[lead, -1],
        dead_inputs=_named(model, dead),
        unfamiliar_inputs=_named(model, _unfamiliar(model, window)),
        loses_to_last_value=clearly_worse(actual - forecasts, actual - assays[:, None]),
        _model=model,
        _window=window,
        _lead=lead,
        _spread=error_distribution(assays, forecasts, actual),
    )


def _unfamiliar(model: Model, window: History) -> Flags:
    """Whose newest value is outside the range seen in training by more than half of that range."""
    newest = carried_forward(window.values)[-1]
    margin = (model.profiles.highest - model.profiles.lowest) / 2
    return np.asarray((newest < model.profiles.lowest - margin) | (newest > model.profiles.highest + margin))


def _named(model: Model, flags: Flags) -> tuple[str, ...]:
    return tuple(name for name, flag in zip(model.reads, flags, strict=True) if flag)
