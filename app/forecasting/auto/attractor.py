"""A second opinion for plants that follow a strongly nonlinear law with little noise, such as a chaotic oscillation.

There an exact RBF LS-SVM on a short delay embedding beats any nearly linear one many times over. Most plants fail a
cheap first trial, and pay nothing more.
"""

from dataclasses import dataclass

import numpy as np

from app.forecasting.history import Floats, History, Integers
from app.forecasting.published.exact_lssvm import ExactLSSVM, Tuning, fit_levels, tune
from app.forecasting.series import outcomes, usual_gap

FEWEST_ROWS = 150
TRIAL_ROWS = 200
MOST_VARIABLES = 3
MOST_STEPS = 8
DIMENSIONS = (1, 2, 3)


@dataclass(frozen=True)
class Attractor:
    forecaster: ExactLSSVM
    trust: Floats  # its share of the forecast at each of the first steps


def fit_attractor(history: History, time_tolerance: Integers, rival: Floats) -> Attractor | None:
    """Fit on the history's first few variables, if that beats the (assays, horizon) forecasts `rival` in time order."""
    rows = history.measured(history.names[0])
    if len(rows) < FEWEST_ROWS:
        return None
    time_tolerance, gap = time_tolerance[:MOST_STEPS], usual_gap(rows)
    actual = outcomes(rows, history.values[rows, 0], len(time_tolerance), time_tolerance)
    rival_errors = np.nan_to_num(np.abs(actual - rival[:, : len(time_tolerance)]))
    columns = range(min(len(history.names), MOST_VARIABLES))
    embeddings = [[(column, gap * lag) for column in columns for lag in range(dimension)] for dimension in DIMENSIONS]
    if tune(history, time_tolerance, embeddings[1], (1.0,), TRIAL_ROWS).error >= rival_errors[-TRIAL_ROWS:, 0].mean():
        return None

    split = len(rows) - min(len(rows) // 4, 250)
    earlier = history.until(history.first_slot + rows[split])

    def errors(chosen: list[tuple[int, int]], tuning: Tuning, steps: int) -> Floats:
        later = fit_levels(earlier, time_tolerance[:steps], chosen, tuning).predict(history, rows[split:])[0]
        return np.asarray(np.nansum(np.abs(actual[split:, :steps] - later), axis=0))

    tried = [(chosen, tune(earlier, time_tolerance, chosen)) for chosen in embeddings]
    chosen, tuning = min(tried, key=lambda pair: errors(pair[0], pair[1], steps=1)[0])
    ratios = errors(chosen, tuning, len(time_tolerance)) / np.maximum(rival_errors[split:].sum(axis=0), 1e-100)
    steps = int(np.cumprod((ratios > 0) & (ratios < 0.9)).sum())
    if not steps:
        return None
    return Attractor(fit_levels(history, time_tolerance[:steps], chosen, tuning), 1 / (1 + ratios[:steps] ** 8))
