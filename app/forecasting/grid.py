"""The slot grid: which slot a sample belongs to, and when a slot is. All times are epoch milliseconds."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike, NDArray

from app.times import DAY, HOUR, from_datetime, milliseconds, to_datetime

Ints = NDArray[np.int64]

# Any fixed date will do: it tells a half-hour zone from a whole-hour one.
ZONE_REFERENCE = datetime(2025, 1, 1)


@dataclass(frozen=True)
class Grid:
    """Slot `k` is `k` intervals after `phase`, counted from 1970 on the clock of `timezone`.

    Shifts and days stay on the plant's wall clock when it changes, so one slot is then an hour shorter or longer.
    Intervals of an hour or less, and those that do not fit a day, run evenly through the change.
    """

    interval: int
    phase: int = 0
    timezone: str | None = None

    @cached_property
    def _zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone or "UTC")

    @cached_property
    def _first_time(self) -> int:
        return self.phase - milliseconds(self._zone.utcoffset(ZONE_REFERENCE) or timedelta())

    @cached_property
    def follows_wall_clock(self) -> bool:
        fits_days = DAY % self.interval == 0 or self.interval % DAY == 0
        return self.timezone is not None and self.interval > HOUR and fits_days

    def times(self, slots: ArrayLike) -> Ints:
        slots = np.asarray(slots, dtype=np.int64)
        if not self.follows_wall_clock:
            even: Ints = slots * self.interval + self._first_time
            return even
        distinct, places = np.unique(slots, return_inverse=True)
        return np.array([self.time(slot) for slot in distinct.tolist()], dtype=np.int64)[places]

    def starts(self, slots: ArrayLike) -> Ints:
        """The earliest time that belongs to each slot, which is also when the slot before it is over."""
        slots = np.asarray(slots, dtype=np.int64)
        return (self.times(slots - 1) + self.times(slots) + 1) // 2

    def slots(self, times: ArrayLike) -> Ints:
        """The nearest slot to each time, the later one on a tie."""
        times = np.asarray(times, dtype=np.int64)
        even: Ints = (times - self._first_time + self.interval // 2) // self.interval
        if not self.follows_wall_clock:
            return even
        near = np.unique(np.unique(even)[:, None] + np.arange(-2, 3))
        nearest: Ints = near[np.searchsorted(self.starts(near), times, side="right") - 1]
        return nearest

    def slot(self, time: int) -> int:
        if not self.follows_wall_clock:
            return (int(time) - self._first_time + self.interval // 2) // self.interval
        return int(self.slots(time))

    def time(self, slot: int) -> int:
        if not self.follows_wall_clock:
            return slot * self.interval + self._first_time
        reading = to_datetime(self.phase + slot * self.interval)
        return round(reading.replace(tzinfo=self._zone).timestamp() * 1000)

    def start(self, slot: int) -> int:
        return (self.time(slot - 1) + self.time(slot) + 1) // 2


USUAL_INTERVALS = np.array(
    [
        *(1000 * seconds for seconds in (1, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1200, 1800)),
        *(HOUR * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24, 168)),
    ]
)


BY_HAND_WITHIN = 0.2  # of a usual interval: an uneven schedule that near to it is taken to mean it
PHASE_SAMPLES = 1000  # the newest
WEAKEST_PHASE = 0.2  # the length of the phases' circular mean, from 0 if they are spread evenly to 1 if all are alike


def infer_interval(schedules: list[Ints]) -> int:
    """The usual gap of the most often sampled variable. Each schedule is two or more sorted times."""
    gaps = min((np.diff(times) for times in schedules), key=lambda gaps: float(np.median(gaps)))
    gap = int(np.quantile(gaps, 0.5, method="lower"))
    usual = int(USUAL_INTERVALS[np.argmin(np.abs(np.log(USUAL_INTERVALS / gap)))])
    # People sample a little early or late; an instrument keeps to its own period, however odd.
    by_hand = np.mean(gaps == gap) < 0.5 and abs(gap - usual) <= BY_HAND_WITHIN * usual
    return usual if by_hand else max(round(gap, -3), 1000)


def infer_phase(times: Ints, interval: int, timezone: str | None) -> int:
    """Where in the interval samples are taken: the time that most keep to, or else a round time near their mean."""
    grid, recent = Grid(interval, 0, timezone), times[-PHASE_SAMPLES:]
    phases = (recent - grid.time(0)) % interval
    if grid.follows_wall_clock:
        zone = ZoneInfo(timezone or "UTC")
        moments = [to_datetime(time).replace(tzinfo=UTC) for time in recent.tolist()]
        clock = [moment.astimezone(zone).replace(tzinfo=None) for moment in moments]
        phases = np.array([from_datetime(reading) for reading in clock]) % interval
    seen, counts = np.unique(phases, return_counts=True)
    if counts.max() > len(phases) / 2:
        return round(int(seen[counts.argmax()]), -3) % interval
    centre = np.exp(2j * np.pi * phases / interval).mean()
    if abs(centre) < WEAKEST_PHASE:  # spread all round the interval, as with tags that arrive every minute
        return 0
    step = min(interval // 2000 * 1000, HOUR) or interval
    return round(float(np.angle(centre)) / (2 * np.pi) * interval / step) * step % interval
