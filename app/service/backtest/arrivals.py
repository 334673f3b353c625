"""When a file's assays reach the service, and what it knows by then.

A lab on time posts each assay at its sample's time. The service then has every value up to that time, which is only
a part of the slot's tags. A lab that is some slots late posts it when those slots are over.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from app.forecasting import History
from app.forecasting.grid import Ints
from app.forecasting.history import Floats
from app.forecasting.replaying import Arrival, slot_by_slot
from app.labfiles import Series
from app.service.assays import gridding
from app.service.streams.settings import StreamSettings

Timed = tuple[int, Arrival]


def from_a_late_lab(settings: StreamSettings, history: History, start_slot: int, lab_delay: int) -> list[Timed]:
    return [(settings.grid.start(each.slot + lab_delay + 1), each) for each in slot_by_slot(history, start_slot)]


def from_a_lab_on_time(
    settings: StreamSettings, series: Mapping[str, Series], history: History, start: int
) -> list[Timed]:
    """All that there is up to the time `start`, and then each target's last assay in each slot."""
    targets = [name for name in settings.targets if name in history.names]
    arriving: dict[int, list[str]] = defaultdict(list, {start: targets})
    for name in targets:
        times, _ = gridding.usable(series[name], settings.by_name[name])
        times = times[times > start]
        ends_its_slot = np.diff(settings.grid.slots(times), append=history.last_slot + 1) > 0
        for time in times[ends_its_slot].tolist():
            arriving[time].append(name)

    times = np.array(sorted(arriving))
    slots = settings.grid.slots(times)
    rows = _rows_so_far(settings, {name: series[name] for name in history.names}, slots, times)
    arrivals = []
    for time, slot, row in zip(times.tolist(), slots.tolist(), rows, strict=True):
        is_whole = np.array_equal(row, history.between(slot, slot).values[0], equal_nan=True)
        arrivals.append((time, Arrival(slot, tuple(arriving[time]), None if is_whole else row)))
    return arrivals


def _rows_so_far(settings: StreamSettings, series: Mapping[str, Series], slots: Ints, times: Ints) -> Floats:
    """For each time, every variable's summary of the values from the start of its slot up to and including it."""
    rows = np.full((len(times), len(series)), np.nan)
    # The first time in every slot is done in one go, then the second, and so on.
    turns = np.arange(len(slots)) - slots.searchsorted(slots)
    for turn in range(turns.max() + 1):
        chosen = np.flatnonzero(turns == turn)
        starts, ends = settings.grid.starts(slots[chosen]), times[chosen]
        for column, (name, each) in enumerate(series.items()):
            sampled, values = gridding.usable(each, settings.by_name[name])
            places = starts.searchsorted(sampled, side="right") - 1
            has_come = (places >= 0) & (sampled <= ends[places])
            found, summaries = gridding.summaries(places[has_come], values[has_come], settings.by_name[name])
            rows[chosen[found], column] = summaries
    return rows
