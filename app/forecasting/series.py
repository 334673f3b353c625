"""Small tools for series on the slot grid: gaps, running means, robust sizes, lags and levels."""

from functools import cache

import numpy as np

from app.forecasting.history import Floats, Integers

TINY = 1e-100  # stands in for a divisor of zero
NEGLIGIBLE = 1e-9  # in a standardised table, this is rounding error
LARGEST_SIZE = 5.0  # typical sizes, so that one wild value cannot rule a fit

# The weight of the newest value in three running means, which remember about 2, 7 and 25 values.
FAST_RATE, MEDIUM_RATE, SLOW_RATE = 0.5, 0.15, 0.04

GAP_VALUES = 100  # the newest, as a lab may change its schedule
DEAD_AFTER_GAPS = 4  # a variable may miss a few samples before it counts as dead

SKEW_QUANTILES = np.array([0.05, 0.5, 0.95])  # short of the extremes, so that a few upsets are not a skew
SMALLEST_SKEW = 1.3  # the upper tail over the lower; a symmetric sample strays a little from 1 by chance

LEVEL_VALUES = 9  # their median still gives a series' level after an upset of four values
UPSET_QUANTILE = 0.998  # nearly the largest, so that one wild value in 500 does not count
STEPLESS_SHARE = 0.95  # of the changes; the larger ones are cut down, so that a step does not raise their mean
SMALLEST_UPSET = 2  # in mean changes between values, for a smooth series that has no passing upsets


def usual_gap(rows: Integers) -> int:
    """The median number of slots between a variable's newest values."""
    return int(np.median(np.diff(rows[-GAP_VALUES:]))) if len(rows) > 1 else 1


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
    counts = np.count_nonzero(sizes > NEGLIGIBLE, axis=0)
    return np.where(counts, sizes.sum(axis=0) / np.maximum(counts, 1), np.inf)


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


def level_before(values: Floats, positions: Integers | None = None) -> Floats:
    """The median of the `LEVEL_VALUES` values before each position."""
    positions = np.arange(len(values)) if positions is None else positions
    return row_medians(values[np.maximum(positions[:, None] - np.arange(1, LEVEL_VALUES + 1), 0)])


def largest_upset(values: Floats) -> float:
    """About the furthest that a value stood out from those on both sides of it. A lasting step does not count."""
    before, after = level_before(values), level_before(values[::-1])[::-1]
    upsets = np.minimum(np.abs(values - before), np.abs(values - after))
    changes = np.sort(np.abs(np.diff(values)))
    usual_change = np.minimum(changes, changes[int(STEPLESS_SHARE * len(changes))]).mean() if len(changes) else 0
    return float(max(np.sort(upsets)[round(UPSET_QUANTILE * (len(upsets) - 1))], SMALLEST_UPSET * usual_change))
