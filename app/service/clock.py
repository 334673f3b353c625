"""Times are epoch milliseconds inside the service, and ISO 8601 UTC outside it."""

import time
from functools import lru_cache

from app.forecasting.grid import EPOCH, MILLISECOND

# Before and after any time that can be stored.
DAWN, DUSK = -(2**50), 2**50


def now() -> int:
    return time.time_ns() // 1_000_000


@lru_cache(maxsize=4096)
def iso(moment: int) -> str:
    return (EPOCH + moment * MILLISECOND).isoformat(timespec="milliseconds" if moment % 1000 else "seconds") + "Z"


def iso_or_none(moment: int | None) -> str | None:
    return None if moment is None else iso(moment)
