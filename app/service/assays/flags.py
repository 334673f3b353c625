"""What looks wrong with a value. Flags are worked out when asked for, so they follow the current settings."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from app.forecasting import suspects
from app.forecasting.grid import Ints
from app.labfiles import Series
from app.service.assays import misdated
from app.service.assays.gridding import BAD, impossible
from app.service.assays.receipts import Flagged
from app.service.streams.transaction import StreamTransaction

SLOTS_AT_ONCE = 100_000

Code = Literal["impossible", "suspect", "misdated"]


def of_sent(stream: StreamTransaction, sent: Mapping[str, Series]) -> list[Flagged]:
    """The flags of values that were just stored. The newest arrival is misdated only beside earlier ones of its own."""
    return [
        (name, *flag)
        for name, series in sent.items()
        for flag in of_values(stream, name, series, check_dates=_spans_slots(stream, series)).items()
    ]


def of_values(
    stream: StreamTransaction, name: str, series: Series, check_dates: bool = True
) -> dict[Code, NDArray[np.bool_]]:
    """Mark which of a variable's stored values are impossible or misdated, and which of a target's are suspect."""
    flags: dict[Code, NDArray[np.bool_]] = {"impossible": impossible(series.value, stream.settings.by_name[name])}
    if len(series.time) and name in stream.settings.targets:
        flags["suspect"] = _in_suspect_slots(stream, name, series) & ~flags["impossible"] & (series.quality != BAD)
    if len(series.time) and check_dates and (end := misdated.read_ends(stream, [name]).get(name)):
        flags["misdated"] = np.isin(series.time, end.misdated)
    return flags


def stretches(slots: Ints) -> list[tuple[int, int]]:
    """The first and last of each stretch of sorted slots, so that a mistyped year does not lay out the decades."""
    edges = np.flatnonzero(np.diff((slots - slots[:1]) // SLOTS_AT_ONCE, prepend=-1, append=-1))
    return [(int(slots[first]), int(slots[end - 1])) for first, end in pairwise(edges)]


def _spans_slots(stream: StreamTransaction, series: Series) -> bool:
    return len(series.time) > 1 and int(series.time[-1] - series.time[0]) > stream.settings.grid.interval


def _in_suspect_slots(stream: StreamTransaction, name: str, series: Series) -> NDArray[np.bool_]:
    slots = stream.settings.grid.slots(series.time)
    flagged = np.zeros(len(slots), dtype=bool)
    for first, last in stretches(slots):
        history = stream.values.history_in_context(name, first, last, stream.excluded)
        inside = slice(*slots.searchsorted([first, last + 1]))
        flagged[inside] = suspects(history.values[:, 0])[slots[inside] - history.first_slot]
    return flagged
