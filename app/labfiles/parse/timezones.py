"""Which instant a local time means, also where the clocks change."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from app.labfiles.arrays import Mask, Times
from app.labfiles.problems import quoted
from app.times import DAY, milliseconds, to_datetime

_NEIGHBOURS = 12  # rows on each side of a clock change that must be in order for the order to count


def zone_named(timezone: str) -> ZoneInfo:
    try:
        return ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{quoted(timezone)} is not a timezone. Use a name such as Europe/Berlin.") from None


def local_to_utc(wall: Times, zone: ZoneInfo) -> tuple[Times, Times]:
    """What `read_iso_time` gives for many wall-clock times, asking the zone once a day unless its clocks change."""
    days, day_of = np.unique(wall // DAY, return_inverse=True)
    starts = (days * DAY).tolist()
    first = np.array([start - local_instants(start, zone)[0] for start in starts], np.int64)
    last = np.array([start + DAY - local_instants(start + DAY, zone)[1] for start in starts], np.int64)
    before = wall - first[day_of]
    after = before.copy()
    for index in np.flatnonzero((first != last)[day_of]):
        before[index], after[index] = local_instants(int(wall[index]), zone)
    return before, after


def settle_clock_changes(before: Times, after: Times) -> tuple[Times, Mask]:
    """Choose each time's reading by the order of the sequence. Also gives the times that the order leaves open.

    The clocks change once, so the times up to some point take `before`, and the rest take `after`. A change is
    settled if exactly one such point puts the times around it in strict order, forwards or backwards.
    """
    time, unsettled = before.copy(), before != after
    doubtful = np.flatnonzero(unsettled)
    doubtful = doubtful[np.argsort(before[doubtful])]
    for change in np.split(doubtful, np.flatnonzero(np.diff(before[doubtful]) > DAY) + 1) if len(doubtful) else []:
        window = np.arange(max(change.min() - _NEIGHBOURS, 0), min(change.max() + 1 + _NEIGHBOURS, len(time)))
        orders = []
        for rows in (window, window[::-1]):
            within = np.isin(rows, change)
            early, late = before[rows], np.where(within, after[rows], before[rows])
            orders += [(rows, within, point) for point in _switching_points(early, late, within)]
        if len(orders) == 1:
            rows, within, point = orders[0]
            switched = rows[point:][within[point:]]
            time[switched] = after[switched]
            unsettled[change] = False
    return time, unsettled


def _switching_points(early: Times, late: Times, within: Mask) -> list[int]:
    """The points at which `early[:point]` and then `late[point:]` rise strictly, one for each distinct outcome."""
    rises_until = np.r_[True, True, np.logical_and.accumulate(np.diff(early) > 0)]
    rises_from = np.r_[np.logical_and.accumulate(np.diff(late)[::-1] > 0)[::-1], True, True]
    joins = np.r_[True, early[:-1] < late[1:], True]
    distinct = np.r_[True, within]
    return [int(point) for point in np.flatnonzero(rises_until & rises_from & joins & distinct)]


def local_instants(wall: int, zone: ZoneInfo) -> tuple[int, int]:
    moment = to_datetime(wall).replace(tzinfo=zone)
    return wall - utc_offset(moment), wall - utc_offset(moment.replace(fold=1))


def utc_offset(moment: datetime) -> int:
    return milliseconds(moment.utcoffset() or timedelta())
