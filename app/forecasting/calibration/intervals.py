"""The distribution of the assay that will come, as quantiles. Each is a weighted mean of two views:

- the earlier errors at that step, rescaled to the present volatility. With many errors they decide;
- a bell curve as wide as the forecaster expects. It stands in while the errors are few.
"""

from dataclasses import dataclass

import numpy as np

from app.forecasting.calibration.volatility import volatility
from app.forecasting.history import Floats, Integers
from app.forecasting.lssvm import OVERLAP_POWER
from app.forecasting.series import TINY

_FAR_TAIL = np.array([0.0005, 0.001, 0.0025, 0.005])
PROBABILITIES = np.concatenate([_FAR_TAIL, np.arange(1, 100) / 100, 1 - _FAR_TAIL[::-1]])
MEDIAN = len(PROBABILITIES) // 2
BELL = np.log(PROBABILITIES / (1 - PROBABILITIES)) / (2 * np.log(2))  # logistic, with a mean size of 1

# How many errors each prior counts as.
BELL_ERRORS = 100  # the shape, as its tails take many errors to learn
STEP_ERRORS = 16  # that a step's errors grow as the forecaster expects
SIZE_ERRORS = 10  # that they are as large as it expects,
MEAN_SIZE = 0.75  # which is this share of its standard deviation
PRIOR_ERRORS = 20  # all of them together, in telling which levels can be given

ROOT_MEAN = 1.25  # the mean size of a bell-shaped error, over the square of its mean root
NEWS_GAIN = 0.25  # a forecast that the tags have moved far is less sure


@dataclass(frozen=True)
class PastErrors:
    """Errors (actual − forecast) of a run of origins that ends with the present one. NaN is "not known"."""

    next_step: Floats  # (origins,)
    errors: Floats  # (origins, forecasts): at the step nearest to each forecast that is wanted now
    news: Floats  # (origins, forecasts): how far the tags since the origin had moved those
    steps_ahead: Integers  # (forecasts,)


@dataclass(frozen=True)
class Distribution:
    quantiles: Floats  # (`PROBABILITIES`, forecasts)
    error_counts: Integers

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """The central interval; NaN where fewer than one of the errors would be expected outside it."""
        place = np.interp([(1 - level) / 2, (1 + level) / 2], PROBABILITIES, np.arange(len(PROBABILITIES)))
        before = np.minimum(place.astype(int), len(PROBABILITIES) - 2)
        bounds = self.quantiles[before] + (place - before)[:, None] * np.diff(self.quantiles, axis=0)[before]
        lower, upper = np.where((self.error_counts + PRIOR_ERRORS) * (1 - level) > 1 - 1e-9, bounds, np.nan)
        return lower, upper

    def share_outside(self, low: float, high: float) -> Floats:
        # A value at a limit is inside it, and many quantiles may be there if it is also a physical bound.
        limits = np.nextafter([low, high], [-np.inf, np.inf])
        below, up_to = np.transpose([np.interp(limits, each, PROBABILITIES, 0, 1) for each in self.quantiles.T])
        return np.asarray(below + (1 - up_to))


def distribution(
    values: Floats, past: PastErrors, expected: Floats | None, widening: Floats | float = 1.0, added: float = 0.0
) -> Distribution:
    """That of the assays forecast as `values`.

    `expected` is the standard deviation that the forecaster expects at the next step and then at each one's own.
    `widening` is how much larger it expects the error at the very horizon to be than at that step.
    `added` is a further standard deviation, for what no earlier error has shown.
    """
    counts = (~np.isnan(past.errors)).sum(axis=0)

    # Bring the errors of calm and of lively times to one footing.
    lasting, volatilities = volatility(past.next_step, past.steps_ahead.astype(np.float64))
    volatilities = volatilities + NEWS_GAIN * np.abs(np.nan_to_num(past.news)) / (_sizes(past.errors, counts) + TINY)
    volatilities /= volatilities.mean(axis=0)
    errors = past.errors / volatilities

    # Their size and their shape are each drawn towards a prior, and then scaled to the present volatility.
    own_sizes = _sizes(errors, counts)
    sizes = widening * _shrunk(own_sizes, counts, past, expected, lasting / lasting.mean())
    trust = counts / (counts + BELL_ERRORS) * (own_sizes > 0)
    shapes = trust * _quantiles(errors, counts) / (own_sizes + TINY) + (1 - trust) * BELL[:, None]
    quantiles = values + shapes * sizes * volatilities[-1]
    if added:
        quantiles = values + np.sign(BELL[:, None]) * np.hypot(quantiles - values, MEAN_SIZE * added * BELL[:, None])
    # An interval always holds its own forecast.
    quantiles = np.where(BELL[:, None] < 0, np.minimum(quantiles, values), np.maximum(quantiles, values))
    quantiles[MEDIAN] = values
    return Distribution(quantiles, counts)


def _sizes(errors: Floats, counts: Integers) -> Floats:
    """About the mean size of each column, by way of roots, so that one upset among a few errors does not set it."""
    return np.asarray(ROOT_MEAN * (np.nansum(np.sqrt(np.abs(errors)), axis=0) / np.maximum(counts, 1)) ** 2)


def _shrunk(sizes: Floats, counts: Integers, past: PastErrors, expected: Floats | None, lasting: Floats) -> Floats:
    """Each step's size, drawn towards what the forecaster expects, times how wrong it has been about the next step."""
    next_count = np.count_nonzero(~np.isnan(past.next_step))
    next_size = float(_sizes(past.next_step / lasting, np.array(next_count)))
    if expected is None:  # then as for a random walk
        expected = next_size / MEAN_SIZE * np.sqrt(np.append(1, past.steps_ahead))
    ratio = (next_count * next_size / (expected[0] + TINY) + SIZE_ERRORS * MEAN_SIZE) / (next_count + SIZE_ERRORS)
    independent = counts / past.steps_ahead**OVERLAP_POWER
    return np.asarray((independent * sizes + STEP_ERRORS * ratio * expected[1:]) / (independent + STEP_ERRORS))


def _quantiles(table: Floats, counts: Integers) -> Floats:
    """Of each column's n values, at the ranks (n + 1)·p that conformal prediction uses. NaN is left out."""
    ordered = np.sort(np.where(np.isnan(table), np.inf, table), axis=0)  # several times faster without NaN
    ordered[0, counts == 0] = 0
    ranks = np.clip(PROBABILITIES[:, None] * (counts + 1) - 1, 0, np.maximum(counts - 1, 0))
    columns = np.arange(table.shape[1])
    lower, upper = ordered[np.floor(ranks).astype(int), columns], ordered[np.ceil(ranks).astype(int), columns]
    return np.asarray(lower + ranks % 1 * (upper - lower))
