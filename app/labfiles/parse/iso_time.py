"""One time in ISO 8601 or epoch milliseconds, as JSON and queries give it."""

import re
from datetime import datetime

from app.labfiles.parse.timezones import local_instants, utc_offset, zone_named
from app.labfiles.problems import option, quoted
from app.times import DAY, VALID_FROM, VALID_UNTIL, from_datetime

_ISO = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d|\d{8})"
    r"(?:[T ](?P<hour>\d\d)(?P<rest>(?::?\d\d(?::?\d\d(?:[.,]\d+)?)?)?)"
    r"(?: ?(?P<offset>Z|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)(?:\[[\w/+-]+\])?)?)?",
    re.ASCII,
)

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
    before, after = read_iso_time(re.sub(r"(T[\d:.]+) (\d\d:\d\d)$", r"\1+\2", text), timezone)
    if before != after:
        raise ValueError(f"{quoted(text)} is repeated or skipped when the clocks change. Add its UTC offset.")
    return before


def read_iso_time(text: str, timezone: str | None) -> tuple[int, int]:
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
        before = after = wall - utc_offset(moment)
    elif timezone is None:
        raise BadTime("timezone_needed", text)
    else:
        before, after = local_instants(wall, zone_named(timezone))
    return _in_range(before, text), after if hour else before


def _in_range(time: int, text: str) -> int:
    if not VALID_FROM <= time < VALID_UNTIL:
        raise BadTime("time_out_of_range", text)
    return time
