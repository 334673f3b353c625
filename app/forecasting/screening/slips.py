"""Finds values that are more likely a slip of the pen, a code for "no value" or a stopped plant than a measurement."""

import numpy as np

from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.series import carried_forward, row_medians

LARGEST = 1e30  # beyond any measurement; squares and 32-bit copies of anything smaller stay finite

# A value is judged by the median and the spread of the nonzero values before it, which are its reference.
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

# A wild value, such as 99999 or −9999, in times the largest ordinary value. Real upsets reach about ten.
WILD_RATIO, WILD_RATIO_OF_OTHER_SIGN = 20, 2

# A shutdown. A variable that keeps returning to zero, such as a trace element, is measured there.
MOST_STOPS = 2  # runs of zeros among the reference values
VALUES_PER_STOP = 50  # a training window may have one more for each so many values
RUNNING_QUANTILES = (0.05, 0.5, 0.95)  # short of the extremes, which may be start-ups
NEAREST_TO_ZERO = 0.4  # of the median, for the quantile on the side of zero


def suspects(values: Floats, is_tag: bool = False) -> Flags:
    """Mark slipped decimal points, wild values and shutdown zeros in one variable's values on the grid.

    A value has slipped if it is far from the values before it, and moving its decimal point brings it among them. The
    third such value in a row is a real change, but one value that is repeated is judged once. An exact zero is a
    shutdown if the values before it stay well away from zero. A tag may truly fall to nothing, so its falls are
    not marked. No flag depends on a later value.
    """
    values, rows = values.clip(-LARGEST, LARGEST), np.flatnonzero(~np.isnan(values))
    is_new = np.diff(values[rows], prepend=np.nan) != 0
    flags = np.zeros(len(values), dtype=bool)
    flags[rows] = _judged(values[rows[is_new]], is_tag)[is_new.cumsum() - 1]
    return flags


def never_near_zero(values: Floats) -> bool:
    """Whether a variable's zeros are shutdowns, judged on a whole training window however long they last."""
    values = values[~np.isnan(values)].clip(-LARGEST, LARGEST)
    running, stops = values[values != 0], np.count_nonzero(np.diff((values == 0).astype(int)) > 0)
    if len(running) < FEWEST_REFERENCE_VALUES or stops > MOST_STOPS + len(running) / VALUES_PER_STOP:
        return False
    low, median, high = np.quantile(running, RUNNING_QUANTILES)
    nearest = low if median > 0 else -high
    return bool(nearest > NEAREST_TO_ZERO * abs(median))


def still_suspect(values: Floats, is_tag: Flags, zero_is_shutdown: Flags) -> Flags:
    """Mark each suspect value of a (slots, variables) table that later ones have not confirmed."""
    flags = np.zeros(values.shape, dtype=bool)
    # A variable whose values are all of one size and sign has nothing to screen, and most are.
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    for j in np.flatnonzero(np.where(lowest > 0, highest >= SMALLEST_JUMP * lowest, lowest <= SMALLEST_JUMP * highest)):
        column = values[:, j]
        suspect = suspects(column, is_tag[j]) | (zero_is_shutdown[j] & (column == 0))
        if suspect.any():
            flags[:, j] = suspect & ~_confirmed(column, suspect)
    return flags


def _judged(values: Floats, is_tag: bool) -> Flags:
    """`suspects`, for values without gaps or repeats."""
    flags = np.zeros(len(values), dtype=bool)
    nonzero = np.flatnonzero(values)
    doubtful = np.append(nonzero[_jumps(values[nonzero])], np.flatnonzero(values == 0))
    doubtful = doubtful[np.searchsorted(nonzero, doubtful) >= FEWEST_REFERENCE_VALUES]
    if not len(doubtful):
        return flags

    reference, stops = _references(values, nonzero, doubtful)
    value, median = values[doubtful], row_medians(reference)
    size, deviation = np.abs(median), MAD_TO_DEVIATION * row_medians(np.abs(reference - median[:, None]))
    spread = np.maximum(deviation, SMALLEST_SPREAD * size)
    largest_ordinary, other_sign = size + ORDINARY_SPREADS * spread, np.sign(value) * np.sign(median) < 0
    wild = np.abs(value) > np.where(other_sign, WILD_RATIO_OF_OTHER_SIGN, WILD_RATIO) * largest_ordinary

    crossings = (np.sign(reference) * np.sign(median)[:, None] < 0) & (np.abs(reference) < largest_ordinary[:, None])
    clear_of_zero = (size > ORDINARY_SPREADS * spread) & (crossings.sum(axis=1) + stops <= MOST_STOPS)
    impossible = (value == 0) | (other_sign & (size > STEADY_SPREADS * spread))
    mistaken = clear_of_zero & (impossible | _slipped(value, reference[:, 0], median, spread))
    flags[doubtful] = wild | (mistaken & ~(is_tag & (np.abs(value) < size)))
    return flags


def _jumps(values: Floats) -> Flags:
    """Which values are far from either of the two before them. The rest are cleared without a median."""
    magnitudes, jumped = np.log10(np.abs(values)), np.zeros(len(values), dtype=bool)
    for back in (1, 2):
        jumped[back:] |= np.abs(magnitudes[back:] - magnitudes[:-back]) > np.log10(SMALLEST_JUMP)
        jumped[back:] |= np.sign(values[back:]) != np.sign(values[:-back])
    return jumped


def _references(values: Floats, nonzero: Integers, doubtful: Integers) -> tuple[Floats, Integers]:
    """For each doubtful value, its reference values, newest first or NaN; and the zeros since the oldest."""
    counts = np.searchsorted(nonzero, doubtful)
    positions = counts[:, None] - np.arange(1, REFERENCE_VALUES + 1)
    oldest = np.maximum(positions[:, -1], 0)
    zeros = (doubtful - nonzero[oldest]) - (counts - oldest) + (values[doubtful] == 0)
    return np.where(positions >= 0, values[nonzero[np.maximum(positions, 0)]], np.nan), zeros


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
