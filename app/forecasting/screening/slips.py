"""Finds values that are more likely a slip of the pen or a stopped plant than a measurement."""

import numpy as np

from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.series import carried_forward, row_medians

LARGEST = 1e30  # beyond any measurement; squares and 32-bit copies of anything smaller stay finite

# A value is judged by the median and the spread of the nonzero values before it, which are its reference.
SCREEN_SLOTS = 240  # how far back they may lie; well within a forecast's lookback
REFERENCE_VALUES = 15  # few enough to follow a drift, and enough to outvote several slips
FEWEST_REFERENCE_VALUES = 5
MAD_TO_DEVIATION = 1.48  # for a normal distribution
SMALLEST_SPREAD = 0.02  # of the median, as rounded values may all be the same

# A slipped decimal point.
POINT_SHIFTS = 10.0 ** np.array([-3, -2, -1, 1, 2, 3])
SLIP_RATIO = 5  # to the median: half of the smallest shift
SMALLEST_JUMP = 4  # a ratio to a neighbour, a little under that because the neighbour is noisy too
SHIFTED_SPREADS, SHIFTED_SHARE = 5, 0.5  # the mended value must be within both: spreads, and a share of the median
ORDINARY_SPREADS = 4  # a value this near the median is ordinary; a variable for which zero is so is never screened
STEADY_SPREADS = 10  # a variable this far from zero has no upsets as large as a slip
CONFIRMING_SHARE = 0.5  # a next value within this share of a suspect one shows that it was real

# A shutdown. A variable that keeps returning to zero, such as a trace element, is measured there.
MOST_STOPS = 2  # runs of zeros among the reference values
VALUES_PER_STOP = 50  # a training window may have one more for each so many values
RUNNING_QUANTILES = (0.05, 0.5, 0.95)  # short of the extremes, which may be start-ups
NEAREST_TO_ZERO = 0.4  # of the median, for the quantile on the side of zero


def suspects(values: Floats) -> Flags:
    """Mark slipped decimal points and shutdown zeros in one variable's values on the grid.

    A value has slipped if it is far from the values before it, and moving its decimal point brings it among them.
    The third such value in a row is a real change. An exact zero is a shutdown if the values before it, zeros aside,
    stay well away from zero. Element `i` depends only on itself and the `SCREEN_SLOTS` slots before it.
    """
    values = np.clip(values, -LARGEST, LARGEST)
    flags = np.zeros(len(values), dtype=bool)
    nonzero = np.flatnonzero(np.abs(values) > 0)
    doubtful = np.concatenate([_jumps(values, nonzero), np.flatnonzero(values == 0)])
    if not len(doubtful) or not len(nonzero):
        return flags

    doubtful, reference = _references(values, nonzero, doubtful)
    median = row_medians(reference)
    deviation = MAD_TO_DEVIATION * row_medians(np.abs(reference - median[:, None]))
    spread = np.maximum(deviation, SMALLEST_SPREAD * np.abs(median))
    changes_sign = (reference * median[:, None] < 0).any(axis=1)
    clear_of_zero = (np.abs(median) > ORDINARY_SPREADS * spread) & ~changes_sign
    slipped = _slipped(values[doubtful], reference[:, 0], median, spread)
    flags[doubtful] = clear_of_zero & ((values[doubtful] == 0) | slipped)
    return flags


def never_near_zero(values: Floats) -> bool:
    """Whether a variable's zeros are shutdowns, judged on a whole training window however long they last."""
    running = values[np.abs(values) > 0]
    if len(running) < FEWEST_REFERENCE_VALUES or _stops(values)[-1] > MOST_STOPS + len(running) / VALUES_PER_STOP:
        return False
    low, median, high = np.quantile(running, RUNNING_QUANTILES)
    nearest = low if median > 0 else -high
    return bool(nearest > NEAREST_TO_ZERO * abs(median))


def without_suspects(values: Floats, zero_is_shutdown: Flags) -> Floats:
    """A (slots, variables) table with NaN in place of every suspect value that later ones have not confirmed."""
    clean = np.clip(values, -LARGEST, LARGEST)
    # A variable whose values are all of one size has nothing to screen, and most are.
    sizes = np.abs(clean)
    for j in np.flatnonzero(np.fmax.reduce(sizes) >= SMALLEST_JUMP * np.fmin.reduce(sizes)):
        column = clean[:, j]
        flags = suspects(column) | (zero_is_shutdown[j] & (column == 0))
        if flags.any():
            column[flags & ~_confirmed(column, flags)] = np.nan
    return clean


def _jumps(values: Floats, nonzero: Integers) -> Integers:
    """The slots whose value is far from either of the two before it. The rest are cleared without a median."""
    magnitudes = np.log10(np.abs(values[nonzero]))
    jumped = np.zeros(len(nonzero), dtype=bool)
    for back in (1, 2):
        far = np.abs(magnitudes[back:] - magnitudes[:-back]) > np.log10(SMALLEST_JUMP)
        jumped[back:] |= far & (nonzero[back:] - nonzero[:-back] <= SCREEN_SLOTS)
    return nonzero[jumped]


def _references(values: Floats, nonzero: Integers, doubtful: Integers) -> tuple[Integers, Floats]:
    """The doubtful slots that can be judged, and a row of reference values for each: newest first, NaN if too few."""
    positions = np.searchsorted(nonzero, doubtful)[:, None] - np.arange(1, REFERENCE_VALUES + 1)
    slots = nonzero[np.maximum(positions, 0)]
    exists = (positions >= 0) & (slots >= doubtful[:, None] - SCREEN_SLOTS)
    oldest = np.where(exists, slots, len(values) - 1).min(axis=1)
    stops = _stops(values)
    judged = (exists.sum(axis=1) >= FEWEST_REFERENCE_VALUES) & (stops[doubtful] - stops[oldest] <= MOST_STOPS)
    return doubtful[judged], np.where(exists, values[slots], np.nan)[judged]


def _slipped(values: Floats, previous: Floats, median: Floats, spread: Floats) -> Flags:
    size = np.abs(median)
    far = (np.abs(values) > SLIP_RATIO * size) | (SLIP_RATIO * np.abs(values) < size)
    distance_once_shifted = np.abs(values[:, None] * POINT_SHIFTS - median[:, None]).min(axis=1)
    fits_shifted = distance_once_shifted < np.minimum(SHIFTED_SPREADS * spread, SHIFTED_SHARE * size)
    # Upsets build up and last, so in a noisy variable only a single leap from an ordinary value counts.
    sudden = np.abs(previous - median) < ORDINARY_SPREADS * spread
    steady = size > STEADY_SPREADS * spread
    return np.asarray(far & fits_shifted & (sudden | steady))


def _confirmed(values: Floats, flags: Flags) -> Flags:
    """Where the next trusted value is of the same size, so that a leap was the start of a new level."""
    trusted = np.where(flags, np.nan, values)
    following = carried_forward(trusted[::-1, None])[::-1, 0]
    return np.asarray(np.abs(following - values) < CONFIRMING_SHARE * np.abs(values))


def _stops(values: Floats) -> Integers:
    """How many runs of zeros have begun by each slot."""
    slots = np.flatnonzero(~np.isnan(values))
    zero = values[slots] == 0
    begins = np.zeros(len(values), dtype=np.int64)
    begins[slots[1:]] = zero[1:] & ~zero[:-1]
    return np.cumsum(begins)
