"""ISO 8601 times, and what a local time means where the clocks change."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from app.labfiles.reading import Mask, Times, option, quoted
from app.times import DAY, VALID_FROM, VALID_UNTIL, from_datetime, milliseconds, to_datetime

INVALID = np.iinfo(np.int64).min  # in place of a time

_ISO = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d|\d{8})"
    r"(?:[T ](?P<hour>\d\d)(?P<rest>(?::?\d\d(?::?\d\d(?:[.,]\d+)?)?)?)"
    r"(?: ?(?P<offset>Z|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)(?:\[[\w/+-]+\])?)?)?",
    re.ASCII,
)
_NEIGHBOURS = 12  # rows on each side of a clock change that must be in order for the order to count

_FAULTS = {
    "malformed_time": ("is not a date and time.", "Write it like 2026-03-01T08:00:00+08:00."),
    "time_out_of_range": ("is outside the years 1900 to 2200.", "Correct the year."),
    "future_time": ("is ahead of the clock.", "Check its year, its timezone and the sender's clock."),
    "timezone_needed": (
        "has no UTC offset, and no timezone is set.",
        f"Set the stream's timezone, or {option('timezone')}, to a name such as Europe/Berlin or UTC.",
    ),
    "clock_change": (
        "is repeated or skipped when the clocks change, and the order of the samples does not settle it.",
        "Add its UTC offset, such as +01:00.",
    ),
}


class BadTime(ValueError):
    def __init__(self, code: str, text: str) -> None:
        cause, fix = _FAULTS[code]
        self.parts = (code, f"{quoted(text)} {cause}", fix)
        super().__init__(" ".join(self.parts[1:]))


def parse_time(text: str, timezone: str | None) -> int:
    """Epoch milliseconds from ISO 8601, or from epoch milliseconds as text. Raises ValueError."""
    # A query string turns the + of an offset into a space.
    before, after = read_time(re.sub(r"(T[\d:.]+) (\d\d:\d\d)$", r"\1+\2", text), timezone)
    if before != after:
        raise ValueError(f"{quoted(text)} is repeated or skipped when the clocks change. Add its UTC offset.")
    return before


def read_time(text: str, timezone: str | None) -> tuple[int, int]:
    """The instant by the UTC offsets before and after a clock change. The two differ only within the change."""
    parts = _ISO.fullmatch(text.strip().upper())
    if parts is None:
        if not re.fullmatch(r"-?[0-9]{1,20}", text.strip()):
            raise BadTime("malformed_time", text)
        return _in_range(int(text), text), int(text)

    date, hour, rest, offset = parts.groups("")
    end_of_day = hour == "24" and not rest.strip("0:.,")
    try:
        moment = datetime.fromisoformat(f"{date}T{'00' if end_of_day else hour or '00'}{rest}{offset}")
    except ValueError:
        raise BadTime("malformed_time", text) from None
    wall = _in_range(from_datetime(moment.replace(tzinfo=None)) + end_of_day * DAY, text)
    if offset:
        before = after = wall - _offset(moment)
    elif timezone is None:
        raise BadTime("timezone_needed", text)
    else:
        before, after = _instants(wall, zone_named(timezone))
    return _in_range(before, text), after if hour else before


def zone_named(timezone: str) -> ZoneInfo:
    try:
        return ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{quoted(timezone)} is not a timezone. Use a name such as Europe/Berlin.") from None


def local_to_utc(wall: Times, zone: ZoneInfo) -> tuple[Times, Times]:
    """What `read_time` gives for many wall-clock times, asking the zone once a day unless its clocks change."""
    days, day_of = np.unique(wall // DAY, return_inverse=True)
    starts = (days * DAY).tolist()
    first = np.array([start - _instants(start, zone)[0] for start in starts], np.int64)
    last = np.array([start + DAY - _instants(start + DAY, zone)[1] for start in starts], np.int64)
    before = wall - first[day_of]
    after = before.copy()
    for index in np.flatnonzero((first != last)[day_of]):
        before[index], after[index] = _instants(int(wall[index]), zone)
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


def _instants(wall: int, zone: ZoneInfo) -> tuple[int, int]:
    moment = to_datetime(wall).replace(tzinfo=zone)
    return wall - _offset(moment), wall - _offset(moment.replace(fold=1))


def _offset(moment: datetime) -> int:
    return milliseconds(moment.utcoffset() or timedelta())


def _in_range(time: int, text: str) -> int:
    if not VALID_FROM <= time < VALID_UNTIL:
        raise BadTime("time_out_of_range", text)
    return time
