"""The distribution of a forecast's error, from earlier out-of-sample errors in time order.

Each error is divided by the noise that was expected at its origin, and multiplied by the noise expected now.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.series import TINY, median_if_skewed, row_medians

# A few hundred errors show a skew but exaggerate it, so of this many copies of each error, one is mirrored.
COPIES = 4
FEWEST_ERRORS = 9  # for a probability, as for a 90% interval

# The expected noise follows two running means of the errors' sizes.
STEADY_RATE = 0.05  # about twenty assays, for a lasting change
QUICK_RATE = 0.4  # two or three, for an upset
QUICK_SHARE = 0.25  # at the next step; a few errors are weak evidence, and weaker still for later steps
STARTING_WEIGHT = 0.5  # of the mean error beside the newest one, so that both means drift back to it in a gap
LARGEST_ERROR = 8  # mean errors, so that one wild assay does not widen every interval for a day
# A small swing in the steady mean is mostly chance and is damped. A large one counts in full.
SWING_DAMPING = 0.65
LARGE_SWING = 0.7  # in logarithms, so about a doubling or a halving
MOVE_GAIN = 0.1  # a forecast of a large move is made in an upset, and is less sure

# A skewed assay's noise grows as the root of its level, but stops falling at about this share of the median.
QUIETEST_LEVEL = 0.5


@dataclass(frozen=True)
class ErrorDistribution:
    """Earlier errors (actual − forecast), rescaled to the plant's present noise: (origins, horizon), with NaN gaps."""

    errors: Floats

    @cached_property
    def _counts(self) -> Integers:
        return np.asarray((~np.isnan(self.errors)).sum(axis=0))

    @cached_property
    def _ordered(self) -> Floats:
        # Sorting is several times faster without NaN, so the gaps go to the end as infinities.
        copies = np.hstack([self.errors.T] * (COPIES - 1) + [-self.errors.T])
        return np.sort(np.where(np.isnan(copies), np.inf, copies)).T

    def offsets(self, level: float) -> tuple[Floats, Floats]:
        """The central interval that holds the weight of ⌈(n + 1) · level⌉ of n errors; NaN if that is more than n.

        That is the rank of conformal prediction. The interval is stretched, if need be, to hold the forecast itself.
        """
        rank = np.maximum(np.ceil((self._counts + 1) * level - 1e-9).astype(int), 1)  # rounding must not raise it
        outside = self._counts - rank
        tail, steps = np.maximum(outside, 0) * COPIES // 2, np.arange(len(rank))
        below, above = self._ordered[tail, steps], self._ordered[COPIES * self._counts - 1 - tail, steps]
        too_few = outside < 0
        return np.where(too_few, np.nan, np.minimum(below, 0)), np.where(too_few, np.nan, np.maximum(above, 0))

    def share_beyond(self, below: Floats, above: Floats) -> Floats:
        """The weight of the errors outside two limits; NaN where there are too few errors."""
        beyond = ((self._ordered < below) | ((self._ordered > above) & (self._ordered < np.inf))).sum(axis=0)
        return np.asarray(beyond / np.where(self._counts >= FEWEST_ERRORS, COPIES * self._counts, np.nan))


def error_distribution(assays: Floats, forecasts: Floats, actual: Floats) -> ErrorDistribution:
    """That for the last of a run of origins, given the (origins, horizon) outcomes that are known by then."""
    errors = actual - forecasts
    median = median_if_skewed(forecasts[:, 0])
    level_factor = np.sqrt(np.hypot(forecasts / median, QUIETEST_LEVEL)) if median else 1.0
    noise = level_factor * _expected_noise(errors / level_factor, moves=forecasts[:, -1] - assays)
    return ErrorDistribution(errors * (noise[-1] / noise))


def _expected_noise(errors: Floats, moves: Floats) -> Floats:
    """How large the errors at each origin and step were expected to be, from what was known at that origin.

    Three things tell: the steady mean of the errors, their quick mean, and how far the plant is forecast to move.
    """
    steps = np.arange(1, errors.shape[1] + 1)
    known = ~np.isnan(errors)
    sizes = np.where(known, np.abs(errors), 0)
    mean_sizes = sizes.sum(axis=0) / np.maximum(known.sum(axis=0), 1) + TINY
    sizes = np.where(known, np.minimum(sizes / mean_sizes, LARGEST_ERROR), 1)

    # An error becomes known as many origins later as it looked ahead.
    newest = np.ones(sizes.shape)
    for step in steps:
        newest[step:, step - 1] = sizes[:-step, step - 1]
    next_step, has_news = newest[:, :1], np.append(False, known[:-1, 0])
    quick = _running_mean(next_step, has_news, QUICK_RATE)
    # A later step's own errors are stale, so they count equally with those of the next step.
    steady = _damped(_running_mean((next_step + newest) / 2, has_news, STEADY_RATE))

    moves = np.nan_to_num(np.abs(moves))[:, None]
    move_factor = 1 + MOVE_GAIN * moves / (moves.mean() + mean_sizes[-1])
    return np.asarray((steady + QUICK_SHARE * (quick - steady) / np.sqrt(steps)) * move_factor)


def _damped(means: Floats) -> Floats:
    """Each column drawn towards its median, the more so the closer it is already."""
    usual = row_medians(means.T)
    swing = np.log(means / usual)
    return np.asarray(usual * np.exp(swing * (1 - SWING_DAMPING * np.exp(-((swing / LARGE_SWING) ** 2)))))


def _running_mean(sizes: Floats, known: Flags, rate: float) -> Floats:
    """Down each column over the `known` rows, starting from 1. Its weights stay finite for 1,000 rows."""
    growth = (1 - rate) ** -np.arange(len(sizes), dtype=np.float64)[:, None]
    weights, start = growth * known[:, None], growth * STARTING_WEIGHT
    return np.asarray((np.cumsum(weights * sizes, axis=0) + start) / (np.cumsum(weights, axis=0) + start))
