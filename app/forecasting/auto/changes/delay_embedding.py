"""A further LS-SVM for plants that follow a strongly nonlinear law with little noise, such as a chaotic oscillation.

There an exact RBF LS-SVM on a short delay embedding beats any nearly linear one many times over. Most plants fail a
cheap first trial, and pay nothing more.
"""

from dataclasses import dataclass

import numpy as np

from app.forecasting.forecaster import Steps
from app.forecasting.history import Floats, History
from app.forecasting.published.exact_lssvm import ExactLSSVM, LaggedColumn, Tuning, fit_exact, tune
from app.forecasting.series import TINY

FEWEST_ROWS = 150  # fewer do not fill a state space
# A kernel can fill only a few dimensions, and chaos can be foreseen for only a few steps.
MOST_VARIABLES = 3
DIMENSIONS = (1, 2, 3)
MOST_STEPS = 8

TRIAL_ROWS, TRIAL_DIMENSION, TRIAL_WIDTH = 200, 2, 1.0  # one small fit from the middle of the ranges
VALIDATION_PART, MOST_VALIDATION_ROWS = 4, 250  # the newest quarter of the rows judges the fits on those before
LARGEST_ERROR_RATIO = 0.9  # to the rival's; a smaller gain may be chance
SHARE_POWER = 8  # its share is 70% at that ratio, and nearly all at a half


@dataclass(frozen=True)
class DelayEmbedding:
    lssvm: ExactLSSVM
    shares: Floats  # of the forecast, at each of the first steps

    def blend_into(self, forecasts: Floats, own_forecasts: Floats) -> None:
        """Move the first steps of (rows, steps) `forecasts` towards this fit's, in the same units."""
        first_steps = forecasts[:, : len(self.shares)]
        first_steps += self.shares * (own_forecasts - first_steps)


def fit_delay_embedding(history: History, steps: Steps, rival: Floats) -> DelayEmbedding | None:
    """Fit on the history's first few variables, if that beats the (assays, steps) forecasts `rival` in time order."""
    rows = history.measured(history.names[0])
    if len(rows) < FEWEST_ROWS:
        return None
    gap, steps = steps.gap, Steps(steps.gap, min(steps.count, MOST_STEPS))
    actual = steps.outcomes(rows, history.values[rows, 0])
    rival_errors = np.nan_to_num(np.abs(actual - rival[:, : steps.count]))

    def embedding(dimension: int) -> list[LaggedColumn]:
        columns = range(min(len(history.names), MOST_VARIABLES))
        return [LaggedColumn(column, gap * lag) for column in columns for lag in range(dimension)]

    trial = tune(history, steps, embedding(TRIAL_DIMENSION), (TRIAL_WIDTH,), TRIAL_ROWS)
    if trial.error >= rival_errors[-TRIAL_ROWS:, 0].mean():
        return None

    split = len(rows) - min(len(rows) // VALIDATION_PART, MOST_VALIDATION_ROWS)
    earlier = history.until(history.first_slot + rows[split])

    def validation_errors(chosen: list[LaggedColumn], tuning: Tuning, *, count: int) -> Floats:
        later = fit_exact(earlier, Steps(gap, count), chosen, tuning).by_step(history, rows[split:])
        return np.asarray(np.nansum(np.abs(actual[split:, :count] - later), axis=0))

    tried = [(chosen, tune(earlier, steps, chosen)) for chosen in map(embedding, DIMENSIONS)]
    chosen, tuning = min(tried, key=lambda pair: validation_errors(*pair, count=1)[0])
    ratios = validation_errors(chosen, tuning, count=steps.count) / np.maximum(rival_errors[split:].sum(axis=0), TINY)
    steps_won = int(np.cumprod((ratios > 0) & (ratios < LARGEST_ERROR_RATIO)).sum())
    if not steps_won:
        return None
    lssvm = fit_exact(history, Steps(gap, steps_won), chosen, tuning)
    return DelayEmbedding(lssvm, shares=1 / (1 + ratios[:steps_won] ** SHARE_POWER))
