"""A stream's stored values, read as versions, as usable values, or by slot."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.forecasting import History
from app.forecasting.grid import Ints
from app.forecasting.history import Floats
from app.service.assays import gridding
from app.service.assays.versions import as_series, standing
from app.service.streams.settings import StreamSettings
from app.storage import assays
from app.storage.assays import Versions
from app.times import FAR_FUTURE

Period = tuple[int, int]  # from, inclusive; to, exclusive

SLOTS_SEARCHED_AT_ONCE = 200


def within(times: Ints, periods: Sequence[Period]) -> NDArray[np.bool_]:
    inside = np.zeros(len(times), dtype=bool)
    for start, end in periods:
        inside |= (times >= start) & (times < end)
    return inside


def _between(ordered: Ints, start: int, end: int) -> slice:
    return slice(ordered.searchsorted(start), ordered.searchsorted(end))


@dataclass
class _Stretch:
    """One variable from `start` up to `end`."""

    settings: StreamSettings
    name: str
    start: int
    end: int
    versions: Versions

    @cached_property
    def usable(self) -> tuple[Ints, Floats]:
        return gridding.usable(as_series(standing(self.versions)), self.settings.by_name[self.name])

    @cached_property
    def slotted(self) -> gridding.Slotted:
        return gridding.slot_means(*self.usable, self.settings.grid)


class StoredValues:
    """Every read and write of assays goes through here, within one transaction."""

    def __init__(self, connection: Connection, settings: StreamSettings, ids: Mapping[str, int]) -> None:
        self._connection, self._settings, self._ids = connection, settings, ids
        self._prefetched: dict[str, _Stretch] = {}

    def versions(
        self, names: Sequence[str], start: int, end: int, limit: int = 2**62
    ) -> Iterator[tuple[str, Versions]]:
        """For each variable in turn, its first `limit` versions from `start` up to `end`."""
        ids = [self._ids[name] for name in names]
        return zip(names, assays.read(self._connection, ids, start, end, limit), strict=True)

    def append(self, additions: Iterator[tuple[str, Versions]]) -> None:
        assays.append(self._connection, ((self._ids[name], versions) for name, versions in additions))
        self._prefetched.clear()

    def prefetch(self, names: Sequence[str], first_slot: int, last_slot: int) -> None:
        """Read these slots in one go. What is asked of them afterwards needs no query."""
        grid = self._settings.grid
        start, end = grid.start(first_slot), grid.start(last_slot + 1)
        for name, versions in self.versions(names, start, end):
            self._prefetched[name] = _Stretch(self._settings, name, start, end, versions)

    def times_known(self, name: str, start: int, end: int) -> Ints:
        """The time of every version, usable or not."""
        times = self._stretch(name, start, end).versions["time"]
        return times[_between(times, start, end)]

    def usable(self, name: str, start: int, end: int, excluded: Sequence[Period] = ()) -> tuple[Ints, Floats]:
        times, values = self._stretch(name, start, end).usable
        inside = _between(times, start, end)
        kept = ~within(times[inside], excluded)
        return times[inside][kept], values[inside][kept]

    def history(self, names: Sequence[str], first_slot: int, last_slot: int, excluded: Sequence[Period]) -> History:
        """The mean of the usable values in each slot, from `first_slot` to `last_slot`, both included."""
        grid = self._settings.grid
        start, end = grid.start(first_slot), grid.start(last_slot + 1)
        if excluded := [period for period in excluded if period[0] < end and period[1] > start]:
            columns = {name: gridding.slot_means(*self.usable(name, start, end, excluded), grid) for name in names}
        else:
            columns = {name: self._stretch(name, start, end).slotted for name in names}
        return gridding.lay_out(self._settings, columns, first_slot, last_slot)

    def newest_times(self, names: Sequence[str], before: int = FAR_FUTURE) -> dict[str, int]:
        """When each variable last had a value, usable or not."""
        found = assays.newest_times(self._connection, [self._ids[name] for name in names], before)
        return {name: found[self._ids[name]] for name in names if self._ids[name] in found}

    def last_usable_time(self, name: str, newest: int | None, excluded: Sequence[Period] = ()) -> int | None:
        """Search back from the `newest` value for one that counts. Its slot is the target's origin."""
        while newest is not None:
            start = newest - SLOTS_SEARCHED_AT_ONCE * self._settings.grid.interval
            times, _ = self.usable(name, start, newest + 1, excluded)
            if len(times):
                return int(times[-1])
            newest = self.newest_times([name], start).get(name)
        return None

    def _stretch(self, name: str, start: int, end: int) -> _Stretch:
        """One that covers at least this period."""
        ready = self._prefetched.get(name)
        if ready and ready.start <= start and end <= ready.end:
            return ready
        return _Stretch(self._settings, name, start, end, next(self.versions([name], start, end))[1])
