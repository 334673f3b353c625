"""Finds values that are more likely a slip of the pen or a stopped plant than a measurement."""

import numpy as np

from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.series import carried_forward, row_medians

SCREEN_SLOTS = 240
WITNESSES = 15  # earlier values that say what is usual
FEWEST_WITNESSES = 5
LEAP = 4  # a smaller ratio between neighbours is never a slip
LARGEST = 1e30  # beyond any measurement; squares and 32-bit copies of anything smaller stay finite


def suspects(values: Floats) -> Flags:
    """Mark slipped decimal points and shutdown zeros in one variable's values on the grid.

    A value has slipped if it is far from the values before it, and moving its decimal point brings it among them.
    The third such value in a row is a real step. An exact zero is a shutdown if the values before it, zeros aside,
    stay well away from zero. Element `i` depends only on itself and the `SCREEN_SLOTS` slots before it.
    """
    values = np.clip(values, -LARGEST, LARGEST)
    flags = np.zeros(len(values), dtype=bool)
    slots = np.flatnonzero(np.abs(values) > 0)
    sizes = np.log10(np.abs(values[slots]))
    # Most values are close to the two before them, which clears them without a median.
    jumps = np.zeros(len(slots), dtype=bool)
    for back in (1, 2):
        jumps[back:] |= (np.abs(sizes[back:] - sizes[:-back]) > np.log10(LEAP)) & (
            slots[back:] - slots[:-back] <= SCREEN_SLOTS
        )
    doubtful = np.concatenate([slots[jumps], np.flatnonzero(values == 0)])
    if not len(doubtful) or not len(slots):
        return flags

    before = np.searchsorted(slots, doubtful)[:, None] - np.arange(1, WITNESSES + 1)
    known = (before >= 0) & (slots[np.maximum(before, 0)] >= doubtful[:, None] - SCREEN_SLOTS)
    witnesses = np.where(known, values[slots[np.maximum(before, 0)]], np.nan)
    # A variable that keeps returning to zero, such as a trace element, is measured there and not shut down.
    stops = _stops(values)
    habitual = stops[doubtful] - stops[np.where(known, slots[np.maximum(before, 0)], len(values) - 1).min(axis=1)] > 2
    enough = (known.sum(axis=1) >= FEWEST_WITNESSES) & ~habitual
    doubtful, witnesses = doubtful[enough], witnesses[enough]
    usual = row_medians(witnesses)
    spread = np.maximum(1.48 * row_medians(np.abs(witnesses - usual[:, None])), 0.02 * np.abs(usual))
    value = values[doubtful]

    shifted = value[:, None] * 10.0 ** np.array([-3, -2, -1, 1, 2, 3])
    fits_shifted = np.abs(shifted - usual[:, None]).min(axis=1) < np.minimum(5 * spread, 0.5 * np.abs(usual))
    far = (np.abs(value) > 5 * np.abs(usual)) | (5 * np.abs(value) < np.abs(usual))
    # Upsets build up and last, so in a noisy variable only a single leap from an ordinary value counts.
    sudden = np.abs(witnesses[:, 0] - usual) < 4 * spread
    steady = np.abs(usual) > 10 * spread
    slipped = far & fits_shifted & (sudden | steady)
    clear_of_zero = (np.abs(usual) > 4 * spread) & ~(witnesses * usual[:, None] < 0).any(axis=1)
    flags[doubtful] = clear_of_zero & ((value == 0) | slipped)
    return flags


def never_near_zero(values: Floats) -> bool:
    """Whether a variable's zeros are shutdowns, judged on a whole training window however long they last."""
    running = values[np.abs(values) > 0]
    if len(running) < FEWEST_WITNESSES or _stops(values)[-1] > 2 + len(running) / 50:
        return False
    low, middle, high = np.quantile(running, [0.05, 0.5, 0.95])
    nearest = low if middle > 0 else -high
    return bool(nearest > 0.4 * abs(middle))


def screened(values: Floats, zero_is_shutdown: Flags) -> Floats:
    """A (slots, variables) table with NaN in place of every suspect value that later ones have not borne out."""
    clean = np.clip(values, -LARGEST, LARGEST)
    # A variable whose values are all of one size has nothing to screen, and most are.
    sizes = np.abs(clean)
    for j in np.flatnonzero(np.fmax.reduce(sizes) >= LEAP * np.fmin.reduce(sizes)):
        column = clean[:, j]
        flags = suspects(column) | (zero_is_shutdown[j] & (column == 0))
        if flags.any():
            column[flags & ~_borne_out(column, flags)] = np.nan
    return clean


def _borne_out(values: Floats, flags: Flags) -> Flags:
    """Where the next trusted value is of the same size, so that a leap was the start of a step."""
    trusted = np.where(flags, np.nan, values)
    following = carried_forward(trusted[::-1, None])[::-1, 0]
    return np.asarray(np.abs(following - values) < np.abs(values) / 2)


def _stops(values: Floats) -> Integers:
    """How many runs of zeros have begun by each slot."""
    slots = np.flatnonzero(~np.isnan(values))
    zero = values[slots] == 0
    begins = np.zeros(len(values), dtype=np.int64)
    begins[slots[1:]] = zero[1:] & ~zero[:-1]
    return np.cumsum(begins)
