"""Issues a forecast: a pure function of a model and a fixed stretch of recent history."""

from dataclasses import dataclass, field, replace

import numpy as np

from app.forecasting.embedding import ages, outcomes
from app.forecasting.history import Floats, History
from app.forecasting.intervals import Spread, clearly_worse, spread_of
from app.forecasting.model import Model, Record
from app.forecasting.screening import screened

LOOKBACK_SLOTS = 400
MAX_LEAD = 8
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
    _spread: Spread = field(repr=False)

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """Lower and upper bounds by horizon; NaN where there are too few earlier errors for this level."""
        if not 0 < level < 1:
            raise ValueError(f"An interval's level must be between 0 and 1, not {level}.")
        below, above = self._spread.offsets(level)
        return _possible(self.values + below, self._window), _possible(self.values + above, self._window)

    def probability_outside(self, low: float, high: float) -> Floats:
        """The chance, by horizon, that the assay is below `low` or above `high`."""
        target = self._window.variables[0]
        # Like the interval, the distribution ends at what is physically possible.
        low, high = (-np.inf if low <= target.minimum else low), (np.inf if high >= target.maximum else high)
        return self._spread.share_beyond(low - self.values, high - self.values)

    def contributions(self) -> dict[str, Floats]:
        """How much each variable moved the forecast from the last value.

        An input's part is what would be lost without it. The rest is the target's own.
        """
        parts = {}
        for column, name in enumerate(self._model.reads[1:], start=1):
            without = self._window.values.copy()
            without[:, column] = np.nan
            window = replace(self._window, values=without)
            alone = self._model.machine.predict(window, np.array([LOOKBACK_SLOTS - 1]))[0]
            parts[name] = self.values - _possible(alone, window)
        return {self._model.target: self.values - self.last_value - sum(parts.values())} | parts


def forecast(model: Model, history: History) -> Forecast:
    """Forecast from the target's newest assay."""
    origin, now = history.origin(model.target), LOOKBACK_SLOTS - 1
    window = history.between(origin - now, origin + MAX_LEAD).select(model.reads)
    window.values[now + 1 :, [variable.is_target for variable in window.variables]] = np.nan
    last_value = float(window.values[now, 0])
    silence = ages(window.values[: now + 1])[-1]
    dead = (silence > model.habits.patience) & np.isnan(window.values[now:]).all(axis=0)
    window = replace(window, values=screened(window.values, model.habits.zero_is_shutdown))

    record = _record_until_now(model, window)
    actual = outcomes(record.slots, record.assays, model.horizon, model.slack)
    errors = actual - record.forecasts
    return Forecast(
        origin=origin,
        last_value=last_value,
        values=record.forecasts[-1],
        dead_inputs=tuple(name for name, is_dead in zip(model.reads, dead, strict=True) if is_dead),
        unfamiliar_inputs=_unfamiliar(model, window),
        loses_to_last_value=clearly_worse(errors, actual - record.assays[:, None]),
        _model=model,
        _window=window,
        _spread=spread_of(errors),
    )


def _record_until_now(model: Model, window: History) -> Record:
    """The model's held-out record, continued with its forecasts from each origin since it was trained."""
    stored, now = model.record, LOOKBACK_SLOTS - 1
    rows = window.measured(model.target)
    fresh = (rows >= WARM_UP_SLOTS) & (rows < now) & (window.first_slot + rows >= stored.slots[-1])
    rows = np.append(rows[fresh], now)
    earlier = stored.slots < window.first_slot + rows[0]
    return Record(
        np.concatenate([stored.slots[earlier], window.first_slot + rows]),
        np.concatenate([stored.assays[earlier], window.values[rows, 0]]),
        np.vstack([stored.forecasts[earlier], _possible(model.machine.predict(window, rows), window)]),
    )


def _unfamiliar(model: Model, window: History) -> tuple[str, ...]:
    """Variables whose newest value is outside the range seen in training by more than half of that range."""
    age = ages(window.values)[-1]
    newest = window.values[np.maximum(len(window.values) - 1 - age, 0), np.arange(len(age))]
    margin = (model.habits.highest - model.habits.lowest) / 2
    outside = (newest < model.habits.lowest - margin) | (newest > model.habits.highest + margin)
    return tuple(name for name, is_outside in zip(model.reads, outside, strict=True) if is_outside)


def _possible(values: Floats, window: History) -> Floats:
    return np.clip(values, window.variables[0].minimum, window.variables[0].maximum)
