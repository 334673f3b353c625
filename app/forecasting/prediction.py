"""Issues a forecast: a pure function of a model and a fixed stretch of recent history."""

from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from app.forecasting.auto.late_lab import MAX_LEAD
from app.forecasting.history import Flags, Floats, History, Integers
from app.forecasting.intervals import ErrorDistribution, error_distribution
from app.forecasting.model import Model
from app.forecasting.scores import clearly_worse
from app.forecasting.screening import screened
from app.forecasting.series import DEAD_AFTER_GAPS, ages, carried_forward, outcomes

# A forecast reads no more than this, so its cost is flat. Of these slots, the oldest only fill the running means and
# the guards, and each later assay is forecast again, to give the errors made since training.
LOOKBACK_SLOTS = 400
WARM_UP_SLOTS = 150
ORIGIN_ROW = LOOKBACK_SLOTS - 1
FAMILIAR_MARGIN = 0.5  # of a variable's range in training; plants often stray a little beyond it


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
    _errors: ErrorDistribution = field(repr=False)

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """Lower and upper bounds by horizon; NaN where there are too few earlier errors for this level."""
        if not 0 < level < 1:
            raise ValueError(f"An interval's level must be between 0 and 1, not {level}.")
        below, above = self._errors.offsets(level)
        target = self._window.variables[0]
        return target.possible(self.values + below), target.possible(self.values + above)

    def probability_outside(self, low: float, high: float) -> Floats:
        """The chance, by horizon, that the assay is below `low` or above `high`."""
        target = self._window.variables[0]
        # Like the interval, the distribution ends at what is physically possible.
        low, high = (-np.inf if low <= target.minimum else low), (np.inf if high >= target.maximum else high)
        return self._errors.share_beyond(low - self.values, high - self.values)

    def contributions(self) -> dict[str, Floats]:
        """How much each variable moved the forecast from the last value.

        An input's part is what would be lost if it were at rest. The rest is the target's own.
        """
        parts = {}
        for name in self._model.reads[1:]:
            forecasts = self._model.forecaster.predict(self._window, np.array([ORIGIN_ROW]), without=name)
            parts[name] = self.values - self._window.variables[0].possible(forecasts[self._lead, 0])
        return {self._model.target: self.values - self.last_value - sum(parts.values())} | parts


def forecast(model: Model, history: History) -> Forecast:
    """Forecast from the target's newest assay."""
    origin = history.origin(model.target)
    window = history.between(origin - ORIGIN_ROW, origin + MAX_LEAD).select(model.reads)
    window.values[ORIGIN_ROW + 1 :, [variable.is_target for variable in window.variables]] = np.nan
    last_value = float(window.values[ORIGIN_ROW, 0])

    newest_slots = MAX_LEAD - ages(window.values)[-1]  # of each variable, counted from the origin
    lead, common_lead = _leads(model, newest_slots)
    dead = newest_slots < -DEAD_AFTER_GAPS * model.profiles.gaps
    window = replace(window, values=screened(window.values, model.profiles.zero_is_shutdown))
    # Earlier origins are forecast without the dead inputs too, so that the interval widens at once.
    window.values[:, dead] = np.nan
    dead_share = float(model.forecaster.importance[dead].sum())

    rows = _origins_since_training(model, window)
    recent = window.variables[0].possible(model.forecaster.predict(window, rows))

    # The held-out forecasts and the recent ones make one run of out-of-sample forecasts, which ends with this one.
    held_out = model.held_out
    earlier = held_out.slots < window.first_slot + rows[0]
    slots = np.concatenate([held_out.slots[earlier], window.first_slot + rows])
    assays = np.concatenate([held_out.assays[earlier], window.values[rows, 0]])
    forecasts = np.vstack([held_out.forecasts(common_lead, dead_share)[earlier], recent[common_lead]])
    actual = outcomes(slots, assays, model.horizon, model.time_tolerance)
    return Forecast(
        origin=origin,
        last_value=last_value,
        values=recent[lead, -1],
        dead_inputs=tuple(compress(model.reads, dead)),
        unfamiliar_inputs=tuple(compress(model.reads, _unfamiliar(model, window))),
        loses_to_last_value=clearly_worse(actual - forecasts, actual - assays[:, None]),
        _model=model,
        _window=window,
        _lead=lead,
        _errors=error_distribution(assays, forecasts, actual),
    )


def _leads(model: Model, newest_slots: Integers) -> tuple[int, int]:
    """How many slots after the origin any tag has reached, and how many they all have.

    The forecast uses every tag that has arrived, but its interval counts only on the slots that all have reached.
    A slow tag's value stands until its next one is due.
    """
    tags = np.array([name in model.forecaster.tags for name in model.reads])
    lead = int(newest_slots[tags].max(initial=0))
    stands_until = newest_slots + model.profiles.gaps - 1
    return lead, max(0, int(stands_until[tags].min(initial=lead)))


def _origins_since_training(model: Model, window: History) -> Integers:
    """The rows of the assays from the last held-out one on. The origin is among them even if it was screened out."""
    first = max(WARM_UP_SLOTS, model.held_out.slots[-1] - window.first_slot)
    rows = window.measured(model.target)
    return np.append(rows[(rows >= first) & (rows < ORIGIN_ROW)], ORIGIN_ROW)


def _unfamiliar(model: Model, window: History) -> Flags:
    """Whose newest value is well outside the range seen in training."""
    newest, lowest, highest = carried_forward(window.values)[-1], model.profiles.lowest, model.profiles.highest
    margin = FAMILIAR_MARGIN * (highest - lowest)
    return np.asarray((newest < lowest - margin) | (newest > highest + margin))
