"""Thin a tag's old readings: those of each slot are replaced by one value, which is their summary.

That value is stored like any other, so whatever reads values or rebuilds summaries needs to know nothing of this.
"""

import time
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from app.labfiles import Series
from app.service.assays import gridding
from app.service.assays.versions import standing, withdrawals
from app.service.slots import summarising
from app.service.streams import catalog
from app.service.streams.transaction import StreamTransaction, changing, viewing
from app.storage import assays, blocks, streams
from app.storage.assays import VERSION
from app.storage.blocks import SLOTS_A_BLOCK
from app.storage.database import Database
from app.times import DAY, now

REVISION = 0  # marks the values that stand for a thinned slot. It is before any other, so they can be corrected.
SECONDS_A_STEP = 0.1  # for which other writes wait


def steps(database: Database, keep_days: int) -> Iterator[None]:
    """Thin all that is older, in a short transaction at each step."""
    for name in catalog.names(database):
        with viewing(database, name) as stream:
            names = {stream.variable_ids[tag]: tag for tag in _tags(stream)}
            to_do = blocks.not_thinned(stream.connection, names, _first_block_kept(stream, keep_days))
        while to_do:
            with changing(database, name) as stream:
                tags, kept = _tags(stream), _first_block_kept(stream, keep_days)  # the settings may have changed
                until = time.monotonic() + SECONDS_A_STEP
                while to_do and time.monotonic() < until:
                    id, number = to_do.pop()
                    if names[id] in tags and number < kept:
                        _thin_block(stream, names[id], number)
            yield


def in_thinned_slots(stream: StreamTransaction, sent: Mapping[str, Series]) -> dict[str, NDArray[np.bool_]]:
    """Which of the values sent. Beside the one value that stands for all of a slot, they would count for too much."""
    old = {name: series.time for name, series in sent.items() if len(series.time) and series.time[0] < now() - DAY}
    if not old or not _was_ever_thinned(stream):
        return {}
    grid, masks = stream.settings.grid, {}
    for name, times in old.items():
        versions = _in_slots_of(stream, name, times)
        if len(thinned := versions["time"][versions["revision"] == REVISION]):
            masks[name] = np.isin(grid.slots(times), grid.slots(thinned))
    return masks


def make_way(stream: StreamTransaction, restored: Mapping[str, Series]) -> None:
    """After readings were restored to thinned slots, withdraw the values that stood for them."""
    grid = stream.settings.grid
    for name, series in restored.items():
        current = standing(_in_slots_of(stream, name, series.time))
        replaced = current[
            (current["revision"] == REVISION) & np.isin(grid.slots(current["time"]), grid.slots(series.time))
        ]
        if len(replaced):
            stream.values.append(iter([(name, withdrawals(replaced, stream.revision))]))
            summarising.redo(stream, {name: replaced["time"]})


def _tags(stream: StreamTransaction) -> set[str]:
    return {variable.name for variable in stream.settings.variables if gridding.is_tag(variable)}


def _first_block_kept(stream: StreamTransaction, keep_days: int) -> int:
    return stream.settings.grid.slot(now() - keep_days * DAY) // SLOTS_A_BLOCK


def _was_ever_thinned(stream: StreamTransaction) -> bool:
    return bool(streams.times_and_senders(stream.connection, stream.id, [REVISION]))


def _in_slots_of(stream: StreamTransaction, name: str, times: NDArray[np.int64]) -> assays.Versions:
    grid = stream.settings.grid
    ((_, versions),) = stream.values.versions(
        [name], grid.start(grid.slot(times[0])), grid.start(grid.slot(times[-1]) + 1)
    )
    return versions


def _thin_block(stream: StreamTransaction, name: str, number: int) -> None:
    grid, id, first = stream.settings.grid, stream.variable_ids[name], number * SLOTS_A_BLOCK
    last = first + SLOTS_A_BLOCK - 1
    slots, summaries = stream.values.slotted([name], first, last)[name]
    bounds = np.column_stack([grid.starts(slots), grid.starts(slots + 1)])
    times = np.unique(stream.values.times_known(name, grid.start(first), grid.start(last + 1)))
    has_several = np.diff(times.searchsorted(bounds))[:, 0] > 1
    # One value cannot be both inside an exclusion and outside it, and one that reads as missing would not count.
    can_stand = ~np.isin(slots, summarising.cut_slots(stream)) & ~gridding.impossible(
        summaries, stream.settings.by_name[name]
    )

    if (chosen := has_several & can_stand).any():
        if not _was_ever_thinned(stream):
            streams.log_revision(stream.connection, stream.id, REVISION, now(), "thinning", "thinning")
        versions = np.zeros(chosen.sum(), VERSION)
        versions["time"], versions["value"], versions["revision"] = (
            grid.times(slots[chosen]),
            summaries[chosen],
            REVISION,
        )
        assays.drop(stream.connection, id, bounds[chosen].tolist())
        stream.values.append(iter([(name, versions)]))
        summarising.redo(stream, {name: versions["time"]})
    blocks.note_thinned(stream.connection, (id, number))
