"""The summary of a slot's values: their mean, which for a tag leaves out a wild reading.

A reading is wild if it is one of very few, and far from the others beside both their range and their size. A step, a
trip or a start-up that lasts is not few, and a fall to zero is never far, so those count by their share of the slot.
"""

import math
import struct
from dataclasses import dataclass

import numpy as np

from app.forecasting.grid import Ints
from app.forecasting.history import Floats

FEWEST_READINGS = 6  # fewer cannot outvote one
READINGS_FOR_EACH_WILD, MOST_WILD = 20, 4  # on each side
FAR_IN_RANGES, FAR_IN_SIZES = 5, 1.5
FAR_FROM_ZEROS = 900  # zeros have neither range nor size, and instruments' codes for a fault begin at about 999

END = MOST_WILD + 1


@dataclass(frozen=True)
class Tally:
    """All that a slot's summary needs of its readings, in a fixed size. A reading is added without the earlier ones."""

    count: int = 0
    ends: tuple[float, ...] = ()  # the `END` lowest and the `END` highest, in order
    sum_between: float = 0.0  # of the others. Apart from the ends, so that a huge reading costs it no digits.

    def with_readings(self, readings: list[float]) -> "Tally":
        ordered = sorted([*self.ends, *readings])
        between = ordered[END:-END]
        del ordered[END:-END]
        return Tally(self.count + len(readings), tuple(ordered), self.sum_between + math.fsum(between))

    def mean(self, without_wild: bool) -> float:
        kept = self._ends_that_are_not_wild() if without_wild and self.count >= FEWEST_READINGS else self.ends
        mean = (self.sum_between + math.fsum(kept)) / (self.count - len(self.ends) + len(kept))
        return min(max(mean, kept[0]), kept[-1])  # a frozen tag must not seem to move, by rounding

    def _ends_that_are_not_wild(self) -> tuple[float, ...]:
        few = min(max(self.count // READINGS_FOR_EACH_WILD, 1), MOST_WILD)
        low, high = self.ends[few], self.ends[-1 - few]
        far = max(FAR_IN_RANGES * (high - low), FAR_IN_SIZES * max(abs(low), abs(high))) or FAR_FROM_ZEROS
        return tuple(reading for reading in self.ends if low - far <= reading <= high + far)

    def to_bytes(self) -> bytes:
        return struct.pack(f"<qd{len(self.ends)}d", self.count, self.sum_between, *self.ends)

    @staticmethod
    def from_bytes(data: bytes) -> "Tally":
        count, sum_between, *ends = struct.unpack(f"<q{len(data) // 8 - 1}d", data)
        return Tally(count, tuple(ends), sum_between)


def slot_means(slots: Ints, values: Floats, without_wild: bool) -> tuple[Ints, Floats]:
    """What a tally gives for each slot, for many at once. `slots` has each value's, in order."""
    if not len(slots):
        return slots, values
    firsts = np.flatnonzero(np.diff(slots, prepend=slots[0] - 1))
    counts = np.diff(firsts, append=len(slots))
    lowest, highest = np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)
    means = np.clip(np.add.reduceat(values, firsts) / counts, lowest, highest)
    if without_wild:
        # Most slots are cleared at once: their readings are all of one size.
        is_spread_out = highest - lowest > FAR_IN_SIZES * np.minimum(np.abs(lowest), np.abs(highest))
        for place in np.flatnonzero(is_spread_out & (counts >= FEWEST_READINGS)):
            readings = values[firsts[place] : firsts[place] + counts[place]]
            means[place] = Tally().with_readings(readings.tolist()).mean(without_wild)
    return slots[firsts], means
