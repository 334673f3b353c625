"""Finds where a variable stepped to a new level, or to another unit, and stayed there.

The models are shown the target as if it never had, and their forecasts are moved to where it now is. So nothing pulls
a forecast back to the old level, and the step is not taken for the plant's usual noise.
"""

from dataclasses import dataclass

import numpy as np

from app.forecasting.history import Floats, Integers
from app.forecasting.series import LEVEL_VALUES, TINY, largest_upset, level_before, median_if_skewed, row_medians

SMALLEST_SHIFT = 1.5  # times the largest passing upset
SEEN_UPSETS_AT = 100  # values; before that, the largest so far says little about the next, so the bar is far higher
LEAST_UPSET = 3  # usual changes between values; most series have no such leap, and need no closer look
CONFIRMING_VALUES = 3  # the fewest whose median ignores one wild value
FEWEST_BEFORE = 5  # values, or an upset at the very start would pass for the old level
SUDDEN_SHARE = 0.5  # of a shift must come with its first value, or it is a ramp
SETTLED_WITHIN = 0.5  # of a shift is the furthest that a value after it may fall back
SCATTER_VALUES = 24  # on each side of a shift tell whether the scatter changed with the level
UNIT_FACTOR = 2  # a smaller factor is the plant's own doing
MOST_SHIFTS = 50  # each takes a pass over the series


@dataclass(frozen=True)
class Shift:
    """From the value at `start` on, a variable reads `factor` times what it would have, plus `offset`."""

    start: int
    factor: float
    offset: float

    @property
    def changes_unit(self) -> bool:
        return not 1 / UNIT_FACTOR < self.factor < UNIT_FACTOR

    def apply(self, values: Floats) -> Floats:
        return values * self.factor + self.offset

    def undo(self, values: Floats) -> Floats:
        return (values - self.offset) / self.factor


def find_shifts(values: Floats, upset_seen: float = 0.0) -> list[Shift]:
    """The shifts in a series without gaps, oldest first. Each is measured from the level just before it.

    `upset_seen` is `largest_log_upset` of a longer history, in which a skewed assay has shown how far it can stray.
    """
    shifts: list[Shift] = []
    starts = _starts(values)
    if len(values) and 0 < UNIT_FACTOR * values.min() < values.max():
        # Only the logarithm shows a noisy variable's fall to a smaller unit.
        in_logs = _starts(np.log(values), upset_seen)
        # It also evens out a scatter that grows with the level: in a larger unit, or in a skewed assay's upsets.
        is_uneven = median_if_skewed(values) or any(_measured(values, start, since=0).changes_unit for start in in_logs)
        starts = in_logs if is_uneven else np.union1d(starts, in_logs)
    for start in starts[-MOST_SHIFTS:]:
        if not shifts or start >= shifts[-1].start + CONFIRMING_VALUES:
            shifts.append(_measured(values, int(start), since=shifts[-1].start if shifts else 0))
    return shifts


def largest_log_upset(values: Floats) -> float:
    return largest_upset(np.log(values)) if values.min() > 0 else 0.0


def at_one_level(values: Floats, shifts: list[Shift], anchor: int) -> Floats:
    """The series as if it had always been at the level of the value at `anchor`."""
    levelled = values.copy()
    for shift in shifts:
        if shift.start <= anchor:
            levelled[: shift.start] = shift.apply(levelled[: shift.start])
    for shift in reversed(shifts):
        if shift.start > anchor:
            levelled[shift.start :] = shift.undo(levelled[shift.start :])
    return levelled


def _starts(values: Floats, upset_seen: float = 0.0) -> Integers:
    """Where the values leapt further than any passing upset, settled at once, and have not come back since."""
    if len(values) <= CONFIRMING_VALUES:
        return np.zeros(0, dtype=np.int64)
    leaps = np.diff(values[: 1 - CONFIRMING_VALUES])
    bar = SMALLEST_SHIFT * (1 + (SEEN_UPSETS_AT / max(len(values), 1)) ** 2)
    least = bar * max(LEAST_UPSET * row_medians(np.abs(np.diff(values))[None]).item(), upset_seen)
    starts = np.flatnonzero(np.abs(leaps) > SUDDEN_SHARE * least) + 1
    starts = starts[starts >= FEWEST_BEFORE]
    following = np.minimum(starts[:, None] + np.arange(LEVEL_VALUES), len(values) - 1)
    moves = values[following] - level_before(values, starts)[:, None]
    sizes = row_medians(moves[:, :CONFIRMING_VALUES])
    shares = moves / np.where(sizes, sizes, TINY)[:, None]
    settled = (np.abs(shares[:, :CONFIRMING_VALUES] - 1) < SETTLED_WITHIN).all(axis=1)
    stayed = (shares > 1 - SETTLED_WITHIN).all(axis=1)
    sudden = leaps[starts - 1] * sizes > SUDDEN_SHARE * sizes**2
    likely = settled & stayed & sudden & (np.abs(sizes) > least)
    starts, sizes = starts[likely], sizes[likely]
    return np.asarray(starts[np.abs(sizes) > bar * largest_upset(values)] if len(starts) else starts)


def _measured(values: Floats, start: int, since: int) -> Shift:
    """A shift is a change of unit if the scatter changed more nearly as the level did than not at all."""
    before, after = values[max(since, start - SCATTER_VALUES) : start], values[start : start + SCATTER_VALUES]
    old, new = float(np.median(before[-LEVEL_VALUES:])), float(np.median(after[:LEVEL_VALUES]))
    if old * new > 0:
        widening = np.log(_scatter(after) / _scatter(before))
        if abs(widening - np.log(new / old)) < abs(widening):
            return Shift(start, factor=new / old, offset=0.0)
    return Shift(start, factor=1.0, offset=new - old)


def _scatter(values: Floats) -> float:
    return float(np.median(np.abs(np.diff(values)))) + TINY if len(values) > 1 else TINY
