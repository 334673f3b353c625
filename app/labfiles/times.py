"""One time, as JSON and query parameters give it."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


def parse_time(text: str, timezone: str | None) -> int:
    """Epoch milliseconds from ISO 8601, or from epoch milliseconds as text."""
    if text.lstrip("-").isdecimal():
        time = int(text)
    else:
        moment = datetime.fromisoformat(text.strip())
        if moment.tzinfo is None:
            if timezone is None:
                raise ValueError(f"{text!r} has no UTC offset, and no timezone is set.")
            moment = moment.replace(tzinfo=ZoneInfo(timezone))
        time = (moment - EPOCH) // MILLISECOND
    if not -2208988800000 <= time < 7289654400000:
        raise ValueError(f"{text!r} is outside the years 1900 to 2200.")
    return time
