"""A column of dates and times, in the spellings that labs and historians use.

A text's shape is the text with every digit turned into 9. A column has few shapes, so the grammar runs once for each,
and the digits of all the texts of a shape are then read together.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.labfiles.arrays import INVALID_TIME, Indices, Mask, Times
from app.labfiles.options import ReadOptions
from app.labfiles.parse.date_order import Candidates, settle_order
from app.labfiles.parse.timezones import zone_named
from app.labfiles.problems import quoted, refusal
from app.times import DAY, MINUTE, SECOND, milliseconds

LONGEST_TIME = 64
MIDNIGHT = r"(?i)[ T](?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? AM)$"
NO_OFFSET = np.iinfo(np.int32).min

_EXCEL_DAYS_TO_1970 = 25_569
_MONTH_NAMES = (  # English, German, French, Spanish and Portuguese
    "january januar jän janvier enero janeiro|february februar février febrero fevereiro|"
    "march märz mrz mars marzo março|april avril abril|may mai mayo maio|"
    "june juni juin junio junho|july juli juillet julio julho|august août agosto|"
    "september septembre septiembre setembro|october oktober octobre octubre outubro|"
    "november novembre noviembre novembro|december dezember décembre diciembre dezembro"
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES.split("|"), 1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"
}
_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_DAY = r"(?P<day>99?)(?:st|nd|rd|th|\.)?"
_DATES = [
    re.compile(rf"(?<![9:.])(?:{pattern})")
    for pattern in (
        r"(?P<year>9999) ?[-/.年] ?(?P<month>99?) ?[-/.月] ?(?P<day>99?)(?: ?日|(?!9))",
        r"(?P<day>99?)(?P<either>[-/.]) ?(?P<month>99?)(?P=either) ?(?P<year>9999|99)(?!9)",
        rf"(?P<year>9999)[-/ ]{_NAME}[-/ ](?P<day>99?)(?![9:])",
        rf"{_DAY}[-/ ]?{_NAME}[-/, ]*(?P<year>9999|99(?!:))(?!9)",
        rf"{_NAME}[-/ ]{_DAY}[-/, ]+(?P<year>9999|99(?!:))(?!9)",
        r"^(?P<year>9999)(?P<month>99)(?P<day>99)(?=$|[t _-]9|9999(?:99)?$)",
    )
]
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b\.?")
_CLOCK = re.compile(
    r"[\s,_:t-]*(?:at )?(?:(?P<half_first>[上下]午) ?)?(?P<hour>99?)"
    r"(?:(?:(?P<apart>[:.h时-])|(?<=99))(?P<minute>99)"
    r"(?:(?(apart)[:.分-])(?P<second>99)(?:[.,](?P<fraction>9+))?)?[分秒]?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\b\.?|h\b|uhr)?"
    r" ?(?:(?:utc|gmt)? ?(?P<sign>[+-])(?P<zone_hour>99?)(?::?(?P<zone_minute>99))?"
    r"|(?P<zone>[a-z]{1,5}|[a-z_]+/[a-z_/-]+))?"
    r"[\s,]*"
)
_TIMESTAMP = re.compile(r"([2-9]\d{4}|\d{9,19})([.,]\d+)?|\d[.,]\d{9,}[eE]\+?\d\d?")
_TO_SHAPE = str.maketrans("012345678\xa0\u202f\t：", "999999999   :")


class _Form(NamedTuple):
    date: re.Match[str]
    clock: re.Match[str] | None


@dataclass
class WallTimes:
    """What each text says, before any timezone is applied."""

    wall: Times  # the clock's reading, or INVALID_TIME
    offset: NDArray[np.int32]  # ms ahead of UTC, or NO_OFFSET
    date_only: Mask
    form: str


def is_date(text: str) -> bool:
    return 6 <= len(text) <= LONGEST_TIME and _form(_shape(text)) is not None


def is_time_of_day(text: str) -> bool:
    found = _CLOCK.fullmatch(_shape(text[:LONGEST_TIME]))
    return found is not None and (":" in found[0] or "h" in found[0] or found["half"] is not None)


def is_timestamp(text: str) -> bool:
    """Whether this is a number that, under a fitting title, is an epoch or an Excel date."""
    return _TIMESTAMP.fullmatch(text.strip()) is not None


def holds_time(cells: list[str]) -> bool:
    return any(is_date(cell) or is_timestamp(cell) for cell in cells)


def read_time_column(
    texts: list[str], title: str, options: ReadOptions, row_of: Callable[[int], int | None]
) -> WallTimes:
    """Read a column's distinct texts. `row_of` gives the first row that holds one, for messages."""
    count = len(texts)
    dates = WallTimes(np.full(count, INVALID_TIME), np.full(count, NO_OFFSET, np.int32), np.zeros(count, bool), "")
    either, month_first, year_first = np.zeros(count, bool), np.full(count, INVALID_TIME), np.full(count, INVALID_TIME)
    zones = zone_names(options.timezone)
    commonest = 0
    for shape, index, digits in _by_shape(texts):
        form = _form(shape)
        if form is None:
            continue
        clock, offset, valid = _read_clock(form.clock, digits, zones)
        year, month, day = _read_date(form.date, digits)
        dates.wall[index] = _wall(year, month, day, clock, valid)
        dates.offset[index], dates.date_only[index] = offset, form.clock is None
        if separator := form.date.groupdict().get("either"):
            either[index], month_first[index] = True, _wall(year, day, month, clock, valid)
            if len(form.date["year"]) == len(form.date["day"]) == 2 and separator != ".":
                year_first[index] = _wall(_full_year(day), month, year % 100, clock, valid)
        if len(index) > commonest:
            commonest, dates.form = len(index), _describe(form)

    def refuse(index: int, cause: str, fix: str) -> Exception:
        return refusal("ambiguous_date", f"{quoted(texts[index])} {cause}.", fix, row_of(index), title)

    if either.any():
        candidates = Candidates(either, dates.wall, np.where(either, month_first, dates.wall), year_first)
        if settle_order(candidates, options.date_order, refuse) == "month-first":
            dates.wall = candidates.month_first
            dates.form = re.sub(r"^DD(\W+)MM(?!M)", r"MM\1DD", dates.form)
    _read_timestamps(texts, dates)
    return dates


def _shape(text: str) -> str:
    return text.translate(_TO_SHAPE).lower()


@lru_cache(maxsize=4096)
def _form(shape: str) -> _Form | None:
    """Find the date, blank it out, and see whether what is left is a time of day."""
    shape = _WEEKDAY.sub(lambda found: " " * len(found[0]), shape)
    for pattern in _DATES:
        date = pattern.search(shape)
        if date is None or date.groupdict().get("name", "may") not in _MONTHS:
            continue
        rest = shape[: date.start()] + " " * len(date[0]) + shape[date.end() :]
        if not rest.strip(" ,."):
            return _Form(date, None)
        clock = _CLOCK.fullmatch(rest)
        if clock is None or rest[date.end() :].startswith("-"):  # 2026-03-01-05:00 is a date with an offset
            continue
        if clock["minute"] or clock["half"] or re.search("t99|9 ?h", rest):  # a lone number may be a serial number
            return _Form(date, clock)
    return None


def _by_shape(texts: list[str]) -> Iterator[tuple[str, Indices, NDArray[np.uint32]]]:
    """Each shape, the positions of the texts that have it, and their digits in rows."""
    for start in range(0, len(texts), 2**15):
        block = np.array(texts[start : start + 2**15])
        digits = block.view(np.uint32).reshape(len(block), -1) - np.uint32(ord("0"))
        shapes = (np.maximum(digits, 9) + np.uint32(ord("0"))).view(block.dtype).ravel()
        runs = np.flatnonzero(np.r_[True, shapes[1:] != shapes[:-1]])
        distinct, shape_of_run = np.unique(shapes[runs], return_inverse=True)
        shape_of = np.repeat(shape_of_run, np.diff(np.r_[runs, len(block)]))
        groups = np.split(np.argsort(shape_of, kind="stable"), np.cumsum(np.bincount(shape_of))[:-1])
        for shape, index in zip(distinct.tolist(), groups, strict=True):
            yield _shape(shape), start + index, digits[index]


def _number(found: re.Match[str], group: str, digits: NDArray[np.uint32], places: int | None = None) -> Times:
    """A group's digits as a number, cut or padded on the right to `places` digits."""
    start, end = found.span(group)
    number = np.zeros(len(digits), np.int64)
    for place in range(start, start + (places or end - start)):
        number = number * 10 + (digits[:, place] if place < end else 0)
    return number


def _read_date(date: re.Match[str], digits: NDArray[np.uint32]) -> tuple[Times, Times, Times]:
    year, day = _number(date, "year", digits), _number(date, "day", digits)
    name = date.groupdict().get("name")
    month = np.full_like(day, _MONTHS[name]) if name else _number(date, "month", digits)
    return _full_year(year) if len(date["year"]) == 2 else year, month, day


def _full_year(year: Times) -> Times:
    return year + np.where(year < 69, 2000, 1900)


def _read_clock(clock: re.Match[str] | None, digits: NDArray[np.uint32], zones: dict[str, int]) -> tuple[Any, Any, Any]:
    """Milliseconds since midnight, the UTC offset, and whether they are valid; arrays, or one for all."""
    if clock is None:
        return 0, NO_OFFSET, True
    hour, minute, second = (_number(clock, group, digits) for group in ("hour", "minute", "second"))
    valid = (minute < 60) & (second < 60)
    if half := clock["half"] or clock["half_first"]:
        afternoon = half in ("p", "下午")
        valid &= (hour <= 12) | afternoon
        hour = np.where(hour <= 12, hour % 12 + 12 * afternoon, hour)
    time = ((hour * 60 + minute) * 60 + second) * 1000 + _number(clock, "fraction", digits, places=3)
    valid &= time <= DAY  # 24:00 is the end of the day

    if clock["sign"]:
        hours, minutes = _number(clock, "zone_hour", digits), _number(clock, "zone_minute", digits)
        offset = (hours * 60 + minutes) * (MINUTE if clock["sign"] == "+" else -MINUTE)
        # 08:00-10:00 is a period, unless a T, UTC, the form -1000 or the timezone shows it to be a time in Hawaii.
        if clock["sign"] == "-" and clock["second"] is None and not re.search("t|:99 ?-9999", clock[0]):
            valid &= np.isin(offset, [known for known in zones.values() if known])
        return time, offset, valid & (hours <= 14) & (minutes < 60)
    zone = clock["zone"] or ""
    return time, zones.get(zone, NO_OFFSET), valid & (zone in zones)


def zone_names(timezone: str | None) -> dict[str, int]:
    """Names that may follow a time. An abbreviation such as CST means something only in its own zone."""
    names = {"": NO_OFFSET, "z": 0, "utc": 0, "gmt": 0}
    if timezone:
        names.setdefault(timezone.lower(), NO_OFFSET)
        for month in (1, 7):
            moment = datetime(2026, month, 1, tzinfo=zone_named(timezone))
            if (offset := moment.utcoffset()) is not None:
                names[str(moment.tzname()).lower()] = milliseconds(offset)
    return names


def _wall(year: Times, month: Times, day: Times, clock: Any, valid: Any) -> Times:
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first, following = (start.astype("datetime64[D]").astype(np.int64) for start in (months, months + 1))
    valid = valid & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(valid, (first + day - 1) * DAY + clock, INVALID_TIME)


def _describe(form: _Form) -> str:
    letters = {"year": "Y", "month": "M", "name": "M", "day": "D"}
    parts = sorted(
        (form.date.span(group), letter) for group, letter in letters.items() if group in form.date.re.groupindex
    )
    date, position = "", form.date.start()
    for (start, end), letter in parts:
        date += form.date.string[position:start] + letter * min(max(end - start, 2), 4)
        position = end
    if form.clock is None:
        return date
    return f"{date} and time of day" + (" with offset" if form.clock["sign"] or form.clock["zone"] else "")


def _read_timestamps(texts: list[str], dates: WallTimes) -> None:
    """Read the numbers, if that is what the column mostly holds. Its median tells their unit."""
    unread = np.flatnonzero(dates.wall == INVALID_TIME)
    index = np.array([position for position in unread.tolist() if is_timestamp(texts[position])], np.intp)
    numbers = np.array([float(texts[position].strip().replace(",", ".")) for position in index.tolist()])
    if not len(index):
        return
    if all(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d[0-2]\d", texts[position]) for position in index.tolist()):
        return  # these are YYYYMMDDhh rather than seconds
    middle = np.median(numbers)
    if middle < 1e5:
        # Excel counts local days from the end of 1899, in floating point: round off what that adds.
        days = np.minimum(numbers, 1e6) - _EXCEL_DAYS_TO_1970
        wall = np.rint(days * (DAY // SECOND)).astype(np.int64) * SECOND
        if len(spelled := dates.wall[dates.wall != INVALID_TIME]):  # then it is a date cell that has lost its format
            wall[(wall < spelled.min() - 31 * DAY) | (wall > spelled.max() + 31 * DAY)] = INVALID_TIME
        dates.wall[index], dates.offset[index], dates.date_only[index] = wall, NO_OFFSET, numbers % 1 == 0
        dates.form = dates.form or "Excel date"
    elif 2 * len(index) > len(texts) - len(unread):
        units = [(1e11, 1e3, "seconds"), (1e14, 1, "milliseconds"), (1e17, 1e-3, "microseconds")]
        scale, unit = next(((scale, unit) for end, scale, unit in units if middle < end), (1e-6, "nanoseconds"))
        time = np.rint(np.minimum(numbers * scale, 1e15))
        dates.wall[index] = np.where(time >= 1e11, time.astype(np.int64), INVALID_TIME)
        dates.offset[index], dates.date_only[index], dates.form = 0, False, f"epoch {unit}"
