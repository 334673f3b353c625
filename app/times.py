"""Times are milliseconds since 1970 inside the service, and ISO 8601 UTC outside it. Durations are milliseconds too."""

import time
from datetime import datetime, timedelta
from functools import lru_cache

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

EPOCH = datetime(1970, 1, 1)


def now() -> int:
    return time.time_ns() // 1_000_000


def milliseconds(duration: timedelta) -> int:
    return duration // timedelta(milliseconds=1)


def from_datetime(moment: datetime) -> int:
    """`moment` has no timezone: the result counts from 1970 on the same clock, be it UTC or a plant's."""
    return milliseconds(moment - EPOCH)


def to_datetime(moment: int) -> datetime:
    """The inverse of `from_datetime`."""
    return EPOCH + timedelta(milliseconds=moment)


@lru_cache(maxsize=4096)
def iso(moment: int) -> str:
    return to_datetime(moment).isoformat(timespec="milliseconds" if moment % SECOND else "seconds") + "Z"


def iso_or_none(moment: int | None) -> str | None:
    return None if moment is None else iso(moment)


# A sample's time lies in VALID_FROM <= time < VALID_UNTIL.
VALID_FROM = from_datetime(datetime(1900, 1, 1))
VALID_UNTIL = from_datetime(datetime(2201, 1, 1))

# The ends of an open period, and "never". They lie beyond any stored time, yet leave room for sums in 64 bits.
FAR_PAST = -(2**50)
FAR_FUTURE = 2**50
