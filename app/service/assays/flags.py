"""What looks wrong with a value. Flags are worked out when asked for, so they follow the current settings."""

from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from app.forecasting import SCREEN_SLOTS, suspects
from app.labfiles import Series
from app.service.assays.gridding import BAD, impossible
from app.service.streams.transaction import StreamTransaction

SLOTS_AT_ONCE = 100_000

Code = Literal["impossible", "suspect"]


def of_values(stream: StreamTransaction, name: str, series: Series) -> dict[Code, NDArray[np.bool_]]:
    """Mark which of a variable's stored values are impossible, and which of a target's are suspect."""
    flags: dict[Code, NDArray[np.bool_]] = {"impossible": impossible(series.value, stream.settings.by_name[name])}
    if len(series.time) and name in stream.settings.targets:
        flags["suspect"] = _in_suspect_slots(stream, name, series) & ~flags["impossible"] & (series.quality != BAD)
    return flags


def _in_suspect_slots(stream: StreamTransaction, name: str, series: Series) -> NDArray[np.bool_]:
    slots = stream.settings.grid.slots(series.time)
    flagged = np.zeros(len(slots), dtype=bool)
    # In stretches, so that a sample with a mistyped year does not lay out the decades between.
    stretches = np.flatnonzero(np.diff((slots - slots[0]) // SLOTS_AT_ONCE, prepend=-1, append=-1))
    for first, last in pairwise(stretches):
        history = stream.values.history([name], int(slots[first]) - SCREEN_SLOTS, int(slots[last - 1]), stream.excluded)
        flagged[first:last] = suspects(history.values[:, 0])[slots[first:last] - history.first_slot]
    return flagged
