"""Fits the soft sensor: choose its attributes, tune its kernel, and solve for the lasting response."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.auto.levels.kernel import Distances, discounting_outliers
from app.forecasting.auto.levels.selection import Selection, select
from app.forecasting.auto.levels.soft_sensor import Response, SoftSensor
from app.forecasting.auto.levels.tags import TagSeries
from app.forecasting.auto.levels.tuning import tune
from app.forecasting.auto.unexplained import Reducer, Unexplained
from app.forecasting.history import Floats, History, Integers

# Both are cubic in the assays, and tuning is done in many rounds.
FITTED_ASSAYS = 800
TUNED_ASSAYS = 400

SPREAD_SHARES, NORMAL_SPREAD = (0.1, 0.9), 2.56  # a normal variable spans so many standard deviations between them


@dataclass(frozen=True)
class LevelsFit:
    sensor: SoftSensor
    selection: Selection
    series: TagSeries
    rows: Integers  # of the assays that it was fitted on


def fit_soft_sensor(history: History, target: Floats, gap: int, unexplained: Unexplained, reduce: Reducer) -> LevelsFit:
    """`target` is the history's first column in working units."""
    rows = np.flatnonzero(~np.isnan(target))[-FITTED_ASSAYS:]
    selection = select(history, rows, gap, unexplained, reduce)
    series = TagSeries(history.select(selection.tags).values, selection.scales)
    table = series.table(rows, selection.attributes)

    assays = target[rows] - np.median(target[rows])
    low, high = np.quantile(assays, SPREAD_SHARES)
    spread = float((high - low) / NORMAL_SPREAD or np.ptp(assays) or 1.0)  # the others, if it rarely or never moves
    assays /= spread

    newest = slice(-TUNED_ASSAYS, None)
    distances = Distances.between(rows[newest], rows[newest], gap)
    kernel = tune(table[newest], distances, assays[newest], selection.prior)

    inputs = table * kernel.weights
    covariance = kernel.between(inputs, inputs, Distances.between(rows, rows, gap))
    covariance[np.diag_indices(len(rows))] += kernel.noise
    alpha = np.linalg.solve(discounting_outliers(covariance, assays), assays).astype(np.float64)
    response = Response(kernel, gains=inputs.T @ alpha, support_vectors=inputs.astype(np.float32), alpha=alpha)
    sensor = SoftSensor(selection.tags, selection.scales, selection.attributes, gap, spread, response)
    return LevelsFit(sensor, selection, series, rows)
