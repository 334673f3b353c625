"""From assays as they were sent to the values that the models see. The backtest and the live service share it."""

import math
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from app.forecasting.grid import Ints
from app.forecasting.history import Floats, History, Variable
from app.forecasting.screening.slips import LARGEST
from app.labfiles import QUALIFIERS, QUALITIES, Expected, Series, missing_markers
from app.service.slots.tally import slot_means
from app.service.streams.settings import StreamSettings, VariableSettings
from app.times import DAY

BELOW, BAD = QUALIFIERS.index("<"), QUALITIES.index("bad")

Slotted = tuple[Ints, Floats]  # sorted slots, and a value for each


def limits(low: float | None, high: float | None) -> tuple[float, float]:
    return -np.inf if low is None else low, np.inf if high is None else high


@lru_cache(maxsize=10_000)
def _possible(
    least: float | None, most: float | None, missing_values: tuple[float | str, ...]
) -> tuple[float, float, set[float]]:
    """The least and the most that a value can be, and the numbers that mean "not measured"."""
    low, high = limits(least, most)
    largest = math.nextafter(LARGEST, 0)
    sentinels, _ = missing_markers(Expected("", missing_values=missing_values))
    return max(low, -largest), min(high, largest), sentinels


def impossible(values: Floats, variable: VariableSettings) -> NDArray[np.bool_]:
    low, high, sentinels = _possible(variable.min, variable.max, variable.missing_values)
    outside = (values < low) | (values > high)
    for sentinel in sentinels:  # it may have been stored before it was declared
        outside |= values == sentinel
    return outside


def usable(series: Series, variable: VariableSettings) -> tuple[Ints, Floats]:
    """The times and values that are neither bad nor impossible.

    `<x` counts as half-way from x down to `min` or zero, and `>x` as x, since nothing says how far above it was.
    """
    floor = max(variable.min or 0.0, 0.0)
    values = np.where((series.qualifier == BELOW) & (series.value > floor), (series.value + floor) / 2, series.value)
    keep = (series.quality != BAD) & ~impossible(series.value, variable)
    return series.time[keep], values[keep]


def is_tag(variable: VariableSettings) -> bool:
    """A target's slot is the plain mean, since each of its assays was reported and is answered for."""
    return variable.role == "input"


def summaries(slots: Ints, values: Floats, variable: VariableSettings) -> Slotted:
    """From usable values, and the slot of each."""
    return slot_means(slots, values, without_wild=is_tag(variable))


def lay_out(settings: StreamSettings, columns: Mapping[str, Slotted], first_slot: int, last_slot: int) -> History:
    """The history of the named variables from `first_slot` to `last_slot`, both included."""
    table = np.full((last_slot - first_slot + 1, len(columns)), np.nan)
    variables = []
    for column, (name, (slots, values)) in enumerate(columns.items()):
        inside = slice(*np.searchsorted(slots, [first_slot, last_slot + 1]))
        table[slots[inside] - first_slot, column] = values[inside]
        variable = settings.by_name[name]
        variables.append(Variable(name, variable.role == "target", *limits(variable.min, variable.max)))
    return History(first_slot, table, tuple(variables), DAY / settings.grid.interval)


def slotted(settings: StreamSettings, series: Mapping[str, Series]) -> dict[str, Slotted]:
    """A file's values by slot, for each variable in use."""
    columns = {}
    for name in settings.in_use:
        if name in series:
            times, values = usable(series[name], settings.by_name[name])
            columns[name] = summaries(settings.grid.slots(times), values, settings.by_name[name])
    return columns
