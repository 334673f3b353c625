"""A stream's stored values, read as versions, as usable values, or as the summaries of their slots."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.forecasting import History
from app.forecasting.grid import Ints
from app.forecasting.history import Floats
from app.service.assays import gridding
from app.service.assays.gridding import Slotted
from app.service.assays.versions import as_series, standing
from app.service.streams.settings import StreamSettings
from app.storage import assays, blocks
from app.storage.assays import Versions
from app.storage.blocks import SLOTS_A_BLOCK, SUMMARY, Block, Key
from app.times import FAR_FUTURE, FAR_PAST

Period = tuple[int, int]  # from, inclusive; to, exclusive

VARIABLES_AT_ONCE = 100
# The screen judges an assay by about so many before it. For a slow lab they are looked for further and further back.
CONTEXT_ASSAYS, CONTEXT_SLOTS = 30, (240, 4_000, 64_000)


def within(times: Ints, periods: Sequence[Period]) -> NDArray[np.bool_]:
    inside = np.zeros(len(times), dtype=bool)
    for start, end in periods:
        inside |= (times >= start) & (times < end)
    return inside


@dataclass(frozen=True)
class _Stretch:
    """One variable's blocks from the number `first` to `last`, unpacked."""

    first: int
    last: int
    summaries: NDArray[np.void]
    cut: NDArray[np.void]


class StoredValues:
    """Every read and write of values and of their summaries goes through here, within one transaction."""

    def __init__(self, connection: Connection, settings: StreamSettings, ids: Mapping[str, int]) -> None:
        self._connection, self._settings, self._ids = connection, settings, ids
        self._versions: dict[str, tuple[Period, Versions]] = {}
        self._stretches: dict[str, _Stretch] = {}

    # The values. What these cost follows a variable's rate.

    def versions(
        self, names: Sequence[str], start: int, end: int, limit: int = 2**62
    ) -> Iterator[tuple[str, Versions]]:
        """For each variable in turn, its first `limit` versions from `start` up to `end`."""
        if all(self._has_prefetched(name, start, end) for name in names):
            return ((name, _during(self._versions[name][1], start, end)[:limit]) for name in names)
        ids = [self._ids[name] for name in names]
        return zip(names, assays.read(self._connection, ids, start, end, limit), strict=True)

    def newest_versions(self, names: Sequence[str], limit: int) -> Iterator[tuple[str, Versions]]:
        """For each variable in turn, its last `limit` versions."""
        ids = [self._ids[name] for name in names]
        return zip(names, assays.read(self._connection, ids, FAR_PAST, FAR_FUTURE, limit, newest=True), strict=True)

    def prefetch_versions(self, names: Sequence[str], start: int, end: int) -> None:
        """Read this period in one go. Until the next `append`, what is asked of it needs no query."""
        self._versions |= {name: ((start, end), versions) for name, versions in self.versions(names, start, end)}

    def append(self, additions: Iterator[tuple[str, Versions]]) -> None:
        """The caller then has their slots summarised, by `slots/summarising.py`."""
        assays.append(self._connection, ((self._ids[name], versions) for name, versions in additions))
        self._versions.clear()

    def times_known(self, name: str, start: int, end: int) -> Ints:
        """The time of every version, usable or not."""
        ((_, versions),) = self.versions([name], start, end)
        return versions["time"]

    def usable(self, name: str, start: int, end: int) -> tuple[Ints, Floats]:
        ((_, versions),) = self.versions([name], start, end)
        return gridding.usable(as_series(standing(versions)), self._settings.by_name[name])

    def newest_times(self, names: Sequence[str], before: int = FAR_FUTURE) -> dict[str, int]:
        """When each variable last had a value, usable or not."""
        found = assays.newest_times(self._connection, [self._ids[name] for name in names], before)
        return {name: found[self._ids[name]] for name in names if self._ids[name] in found}

    def newest_time_as_of(self, name: str, revision: int, before: int) -> int | None:
        """When a variable last had a value, among those that had arrived by this revision."""
        return assays.newest_time_as_of(self._connection, self._ids[name], revision, before)

    # The summaries. What these cost follows the slots.

    def history(self, names: Sequence[str], first_slot: int, last_slot: int, excluded: Sequence[Period]) -> History:
        """Each slot's summary, from `first_slot` to `last_slot`, both included."""
        columns = self.slotted(names, first_slot, last_slot, excluded)
        return gridding.lay_out(self._settings, columns, first_slot, last_slot)

    def history_in_context(self, name: str, first_slot: int, last_slot: int, excluded: Sequence[Period]) -> History:
        """One variable's `history`, begun early enough for the screen to judge the value in `first_slot`."""
        for context in CONTEXT_SLOTS:
            columns = self.slotted([name], first_slot - context, last_slot, excluded)
            slots, _ = columns[name]
            if slots.searchsorted(first_slot) >= CONTEXT_ASSAYS:
                break
        return gridding.lay_out(self._settings, columns, int(slots.min(initial=first_slot)), last_slot)

    def slotted(
        self, names: Sequence[str], first_slot: int, last_slot: int, excluded: Sequence[Period] = ()
    ) -> dict[str, Slotted]:
        """As `history`, but only the slots that have a summary.

        `excluded` is any of the stream's exclusions. A slot that one of them touches keeps only the values that are
        outside all of the stream's.
        """
        self.prefetch(names, first_slot, last_slot)
        touched = self._slots_touched(excluded, first_slot, last_slot)
        columns = {}
        for name in names:
            summaries = _between(self._stretches[name].summaries, first_slot, last_slot)
            if touched:
                cut = _between(self._stretches[name].cut, first_slot, last_slot)
                parts = summaries[~within(summaries["slot"], touched)], cut[within(cut["slot"], touched)]
                summaries = np.concatenate(parts)
                summaries = summaries[summaries["slot"].argsort(kind="stable")]
            columns[name] = summaries["slot"], summaries["value"]
        return columns

    def means_between(self, name: str, starts: Ints, ends: Ints) -> Floats:
        """The mean of a target's usable values in each period, or NaN. Only those that are no slots need the values."""
        means = np.full(len(starts), np.nan)
        if not len(starts):
            return means
        grid = self._settings.grid
        wanted = grid.slots(starts)
        first, last = int(wanted.min()), int(wanted.max())
        slots, summaries = self.slotted([name], first, last)[name]
        if len(slots):
            places = np.minimum(slots.searchsorted(wanted), len(slots) - 1)
            means = np.where(slots[places] == wanted, summaries[places], np.nan)

        of_other_grid = (grid.starts(wanted) != starts) | (grid.starts(wanted + 1) != ends)
        if of_other_grid.any():
            means[of_other_grid] = self._means_of_values(name, starts[of_other_grid], ends[of_other_grid])
        return means

    def newest_slots(self, name: str, count: int, excluded: Sequence[Period] = ()) -> Ints:
        """The last `count` slots that have a summary, or as many as there are, in order."""
        slots, before, limit = np.empty(0, np.int64), FAR_FUTURE, 2
        while len(slots) < count:
            numbers = blocks.newest_numbers(self._connection, self._ids[name], before, limit)
            if numbers:
                first, last = numbers[-1] * SLOTS_A_BLOCK, (numbers[0] + 1) * SLOTS_A_BLOCK - 1
                slots = np.append(self.slotted([name], first, last, excluded)[name][0], slots)
            if len(numbers) < limit:
                break
            before, limit = numbers[-1], 4 * limit
        return slots[-count:]

    def prefetch(self, names: Sequence[str], first_slot: int, last_slot: int) -> None:
        """Read these slots in one go. What is asked of them afterwards needs no query."""
        first, last = first_slot // SLOTS_A_BLOCK, last_slot // SLOTS_A_BLOCK
        missing = [name for name in names if not self._holds(name, first, last)]
        for place in range(0, len(missing), VARIABLES_AT_ONCE):
            for name, found in self.read_blocks(missing[place : place + VARIABLES_AT_ONCE], first, last).items():
                summaries = np.frombuffer(b"".join(block.summaries for block in found.values()), SUMMARY)
                cut = np.frombuffer(b"".join(block.cut for block in found.values()), SUMMARY)
                self._stretches[name] = _Stretch(first, last, summaries, cut)

    def read_blocks(self, names: Sequence[str], first: int, last: int) -> dict[str, dict[int, Block]]:
        """Each variable's blocks by number, from `first` to `last`, both included."""
        found: dict[int, dict[int, Block]] = {self._ids[name]: {} for name in names}
        for (id, number), block in blocks.read(self._connection, found, first, last).items():
            found[id][number] = block
        return {name: found[self._ids[name]] for name in names}

    def write_blocks(self, changed: Mapping[Key, Block]) -> None:
        blocks.write(self._connection, changed)
        self._stretches.clear()

    def _means_of_values(self, name: str, starts: Ints, ends: Ints) -> Floats:
        times, values = self.usable(name, int(starts.min()), int(ends.max()))
        bounds = np.searchsorted(times, np.column_stack([starts, ends]))
        sums = np.add.reduceat(np.append(values, 0), bounds.ravel())[::2]
        counts = bounds[:, 1] - bounds[:, 0]
        return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)

    def _has_prefetched(self, name: str, start: int, end: int) -> bool:
        return name in self._versions and self._versions[name][0][0] <= start and end <= self._versions[name][0][1]

    def _holds(self, name: str, first: int, last: int) -> bool:
        stretch = self._stretches.get(name)
        return stretch is not None and stretch.first <= first and last <= stretch.last

    def _slots_touched(self, periods: Sequence[Period], first_slot: int, last_slot: int) -> list[Period]:
        """The periods that reach these slots, as ranges of slots."""
        if not periods:
            return []
        slots = self._settings.grid.slots([(start, end - 1) for start, end in periods]).tolist()
        return [(first, last + 1) for first, last in slots if first <= last_slot and last >= first_slot]


def _during(versions: Versions, start: int, end: int) -> Versions:
    return versions[slice(*versions["time"].searchsorted([start, end]))]


def _between(summaries: NDArray[np.void], first_slot: int, last_slot: int) -> NDArray[np.void]:
    start, end = summaries["slot"].searchsorted([first_slot, last_slot + 1])
    return summaries[start:end]
