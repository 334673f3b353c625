"""Small tools for series on the slot grid: gaps, running means, robust sizes, lags, and what followed each assay."""

from functools import cache

import numpy as np

from app.forecasting.history import Floats, Integers

TINY = 1e-100  # stands in for a divisor of zero
NEGLIGIBLE = 1e-9  # in a standardised table, this is rounding error
LARGEST_SIZE = 5.0  # typical sizes, so that one wild value cannot rule a fit

# The weight of the newest value in three running means, which remember about 2, 7 and 25 values.
FAST_RATE, MEDIUM_RATE, SLOW_RATE = 0.5, 0.15, 0.04

DEAD_AFTER_GAPS = 4  # a variable may miss a few samples before it counts as dead

SKEW_QUANTILES = np.array([0.05, 0.5, 0.95])  # short of the extremes, so that a few upsets are not a skew
SMALLEST_SKEW = 1.3  # the upper tail over the lower; a symmetric sample strays a little from 1 by chance

# A step ahead can be learned from its own assays when it has this many, and at this share of the origins.
FEWEST_PAIRS, SMALLEST_PAIR_SHARE = 8, 0.3


def usual_gap(rows: Integers) -> int:
    """The median number of slots between a variable's values."""
    return int(np.median(np.diff(rows))) if len(rows) > 1 else 1


def longest_silences(values: Floats) -> Integers:
    """For each column of a (slots, variables) table, the slots without a value after which it counts as dead."""
    return np.array([DEAD_AFTER_GAPS * usual_gap(np.flatnonzero(~np.isnan(column))) for column in values.T])


def ages(values: Floats) -> Integers:
    """For each cell of a (slots, variables) table, the slots since that variable was last measured."""
    rows = np.arange(len(values))[:, None]
    return rows - np.maximum.accumulate(np.where(np.isnan(values), -len(values), rows), axis=0)


def carried_forward(values: Floats) -> Floats:
    """Fill each gap in a (slots, variables) table with the value before it. A gap at the start stays."""
    source = np.maximum(np.arange(len(values))[:, None] - ages(values), 0)
    return np.take_along_axis(values, source, axis=0)


@cache
def exponential_weights(rate: float, length: int) -> Floats:
    """The weights of a running mean, newest first."""
    weights = (1 - rate) ** np.arange(length, dtype=np.float64)
    return weights / float(weights.sum())


def row_medians(table: Floats) -> Floats:
    """The median of each row, ignoring NaN; several times faster than `np.nanmedian` on small tables."""
    ordered, width = np.sort(table, axis=1), table.shape[1]
    if not np.isnan(ordered[:, -1]).any():
        return (ordered[:, (width - 1) // 2] + ordered[:, width // 2]) / 2
    rows, count = np.arange(len(table)), (~np.isnan(table)).sum(axis=1)
    return np.asarray((ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2)


def typical_size(table: Floats) -> Floats:
    """Each column's mean absolute value where it has one; infinite if it never has, so that it scales to zero."""
    sizes = np.abs(table)
    present = sizes > NEGLIGIBLE
    return np.where(present.any(axis=0), (sizes * present).sum(axis=0) / np.maximum(present.sum(axis=0), 1), np.inf)


def in_typical_sizes(table: Floats, sizes: Floats) -> Floats:
    """Each column over its typical size, up to `LARGEST_SIZE`."""
    return np.asarray(np.clip(table / sizes, -LARGEST_SIZE, LARGEST_SIZE))


def median_if_skewed(assays: Floats) -> float:
    """The median of assays that are positive and skewed to the right, whose noise grows with their size; else 0."""
    low, median, high = np.sort(assays)[(SKEW_QUANTILES * len(assays)).astype(int)]
    return float(median) if low > 0 and high - median > SMALLEST_SKEW * (median - low) else 0.0


def lagged(values: Floats, rows: Integers, columns: Integers, lags: Integers) -> Floats:
    """The (rows, attributes) table of `values[row - lag, column]`, with NaN outside `values`."""
    source = rows[:, None] - lags
    inside = (source >= 0) & (source < len(values))
    return np.where(inside, values[np.clip(source, 0, len(values) - 1), columns], np.nan)


def outcomes(slots: Integers, assays: Floats, horizon: int, time_tolerance: Integers | int = 0) -> Floats:
    """For each assay and each step ahead, the assay taken then or up to `time_tolerance` slots later, else NaN.

    Only measured values are ever returned, so a filled gap cannot become a training target.
    """
    due = slots[:, None] + np.arange(1, horizon + 1)
    found = np.minimum(np.searchsorted(slots, due.T).T, len(slots) - 1)  # sorted keys are searched faster
    late = slots[found] - due
    return np.where((late >= 0) & (late <= time_tolerance), assays[found], np.nan)


def needed_time_tolerance(slots: Integers, horizon: int) -> Integers:
    """How many slots later than each step ahead an assay may be taken and still stand for it.

    Zero wherever assays are often that far apart. A target assayed every fourth slot never shows what happens
    after one, so that step learns from the next assay, if it comes within two usual gaps.
    """
    pairs = (~np.isnan(outcomes(slots, np.zeros(len(slots)), horizon))).sum(axis=0)
    possible = (slots[:, None] + np.arange(1, horizon + 1) <= slots[-1]).sum(axis=0)
    often_assayed = pairs >= np.maximum(SMALLEST_PAIR_SHARE * possible, FEWEST_PAIRS)
    return np.where(often_assayed, 0, 2 * usual_gap(slots) - 1)
