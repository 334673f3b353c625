"""Small simulated plants, and the scoring that the forecasting tests share."""

from dataclasses import dataclass

import numpy as np

from app.forecasting import History, Variable, forecast, replay, train

FIRST_SLOT = 480_000


def history_of(y, targets=(), **others):
    """An hourly history of the target `y`. The other variables are inputs, unless `targets` names them."""
    variables = (Variable("y"), *(Variable(name, is_target=name in targets) for name in others))
    return History(FIRST_SLOT, np.column_stack([y, *others.values()]).astype(float), variables, 24.0)


def wander(random, slots, memory=0.8):
    """A first-order autoregression with unit variance."""
    shocks = random.standard_normal(slots + 200) * np.sqrt(1 - memory**2)
    return np.convolve(shocks, memory ** np.arange(200))[200 : 200 + slots]


def driven_plant(seed, slots, dead_time=2, noise=0.05):
    """An assay near 11.2 that follows a feed after a dead time."""
    random = np.random.default_rng(seed)
    feed = wander(random, slots + dead_time)
    return 11.2 + 0.4 * feed[:slots] + noise * random.standard_normal(slots), 40 + 3 * feed[dead_time:]


@dataclass
class Trial:
    """Every forecast of `y` in a replay, as (origins, horizon) arrays. `actual` is NaN where nothing was assayed."""

    forecasts: list
    values: np.ndarray
    actual: np.ndarray
    last: np.ndarray

    def error(self, guess=None):
        """The mean absolute error, by horizon."""
        errors = np.ma.masked_invalid(np.abs(self.actual - (self.values if guess is None else guess)))
        return errors.mean(axis=0).filled(np.nan)

    def skill(self):
        return self.error() / self.error(self.last)

    def coverage(self, level=0.9):
        lower, upper = np.stack([issued.interval(level) for issued in self.forecasts], axis=1)
        return ((lower <= self.actual) & (self.actual <= upper))[~np.isnan(self.actual)].mean()


def trial(history, start, horizon=2, method="auto", retrain_after=10_000, **options):
    replayed = replay(
        history, FIRST_SLOT + start, horizon=horizon, method=method, retrain_after=retrain_after, **options
    )
    forecasts = [issued for model, issued in replayed if model.target == "y"]
    rows = np.array([issued.origin for issued in forecasts]) - FIRST_SLOT
    return _beside_assays(history, rows, np.array([issued.values for issued in forecasts]), forecasts)


def quick_trial(history, start, horizon, every=4):
    """A `trial` of one model at some of the origins, which suits many seeds."""
    model = train(history.until(FIRST_SLOT + start), "y", horizon, "auto")
    rows = np.arange(start, len(history.values), every)
    forecasts = [forecast(model, history.until(FIRST_SLOT + row)) for row in rows]
    return _beside_assays(history, rows, np.array([issued.values for issued in forecasts]), forecasts)


def _beside_assays(history, rows, values, forecasts):
    steps = np.arange(1, values.shape[1] + 1)
    y = np.append(history.column("y"), np.full(len(steps), np.nan))
    return Trial(forecasts, values, y[rows[:, None] + steps], y[rows, None])
