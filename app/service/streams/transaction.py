"""One stream as one transaction sees it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.forecasting import LOOKBACK_SLOTS, History
from app.forecasting.grid import Ints
from app.forecasting.history import Floats
from app.labfiles import Series
from app.service.assays import gridding
from app.service.errors import Refusal
from app.service.streams.settings import StreamSettings
from app.storage import assays, streams
from app.storage.assays import Versions
from app.storage.database import Database
from app.storage.streams import StreamRow
from app.times import FAR_FUTURE, now

Period = tuple[int, int]  # from, inclusive; to, exclusive


@lru_cache(maxsize=4096)
def stored_settings(document: str) -> StreamSettings:
    return StreamSettings.model_validate_json(document)


def no_such_stream(name: str) -> Refusal:
    return Refusal("not-found", f"There is no stream “{name}”.")


def newest_versions(versions: Versions) -> Versions:
    is_newest = np.ones(len(versions), dtype=bool)
    is_newest[:-1] = versions["time"][:-1] != versions["time"][1:]
    return versions.compress(is_newest)


def current(versions: Versions) -> Series:
    newest = newest_versions(versions)
    standing = newest.compress(~newest["withdrawn"])
    return Series(standing["time"], standing["value"], standing["qualifier"], standing["quality"])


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
        return gridding.usable(current(self.versions), self.settings.by_name[self.name])

    @cached_property
    def slotted(self) -> gridding.Slotted:
        return gridding.slot_means(*self.usable, self.settings.grid)


class Ledger:
    def __init__(self, connection: Connection, row: StreamRow) -> None:
        self.connection = connection
        self.row = row
        self._held: dict[str, _Stretch] = {}

    @property
    def settings(self) -> StreamSettings:
        return stored_settings(self.row.settings)

    @property
    def excluded(self) -> list[Period]:
        return [(exclusion["from"], exclusion["to"]) for exclusion in self.row.exclusions]

    @cached_property
    def ids(self) -> dict[str, int]:
        return streams.variable_ids(self.connection, self.row.id)

    def chosen(self, variable: str | None) -> list[str]:
        return list(self.settings.by_name) if variable is None else [self.settings.variable(variable).name]

    def raise_revision(self, sender: str, change: str) -> None:
        self.row.revision += 1
        streams.log_revision(self.connection, self.row, now(), sender, change)

    def read(self, names: Sequence[str], start: int, end: int, limit: int = 2**62) -> Iterator[tuple[str, Versions]]:
        ids = [self.ids[name] for name in names]
        return zip(names, assays.read(self.connection, ids, start, end, limit), strict=True)

    def append(self, additions: Iterator[tuple[str, Versions]]) -> None:
        ids = self.ids
        assays.append(self.connection, ((ids[name], versions) for name, versions in additions))
        self._held.clear()

    def hold(self, names: Sequence[str], first_slot: int, last_slot: int) -> None:
        """Read some slots in one go, for the many smaller questions that follow."""
        start, end = self.settings.grid.start(first_slot), self.settings.grid.start(last_slot + 1)
        for name, versions in self.read(names, start, end):
            self._held[name] = _Stretch(self.settings, name, start, end, versions)

    def times_known(self, name: str, start: int, end: int) -> Ints:
        """The time of every version, usable or not."""
        times = self._stretch(name, start, end).versions["time"]
        return times[_between(times, start, end)]

    def usable(self, name: str, start: int, end: int, excluded: Sequence[Period] = ()) -> tuple[Ints, Floats]:
        times, values = self._stretch(name, start, end).usable
        inside = _between(times, start, end)
        kept = ~within(times[inside], excluded)
        return times[inside][kept], values[inside][kept]

    def slotted(self, name: str, first_slot: int, last_slot: int, excluded: Sequence[Period] = ()) -> gridding.Slotted:
        grid = self.settings.grid
        start, end = grid.start(first_slot), grid.start(last_slot + 1)
        if excluded := [period for period in excluded if period[0] < end and period[1] > start]:
            return gridding.slot_means(*self.usable(name, start, end, excluded), grid)
        slots, means = self._stretch(name, start, end).slotted
        inside = _between(slots, first_slot, last_slot + 1)
        return slots[inside], means[inside]

    def _stretch(self, name: str, start: int, end: int) -> _Stretch:
        held = self._held.get(name)
        if held and held.start <= start and end <= held.end:
            return held
        return _Stretch(self.settings, name, start, end, next(self.read([name], start, end))[1])

    def history(self, names: Sequence[str], first_slot: int, last_slot: int, excluded: Sequence[Period]) -> History:
        columns = {name: self.slotted(name, first_slot, last_slot, excluded) for name in names}
        return gridding.lay_out(self.settings, columns, first_slot, last_slot)

    def newest_times(self, names: Sequence[str], before: int = FAR_FUTURE) -> dict[str, int]:
        """When each variable last had a value, usable or not."""
        found = assays.newest_times(self.connection, [self.ids[name] for name in names], before)
        return {name: found[self.ids[name]] for name in names if self.ids[name] in found}

    def last_usable_time(self, name: str, newest: int | None, excluded: Sequence[Period] = ()) -> int | None:
        """Search back from the `newest` value for one that counts. Its slot is the target's origin."""
        while newest is not None:
            start = newest - LOOKBACK_SLOTS // 2 * self.settings.grid.interval
            times, _ = self.usable(name, start, newest + 1, excluded)
            if len(times):
                return int(times[-1])
            newest = self.newest_times([name], start).get(name)
        return None


def _open(connection: Connection, name: str, lock: bool) -> Ledger:
    row = streams.find(connection, name, lock) if name.isprintable() else None
    if row is None:
        raise no_such_stream(name)
    return Ledger(connection, row)


@contextmanager
def viewing(database: Database, name: str) -> Iterator[Ledger]:
    with database.reading() as connection:
        yield _open(connection, name, lock=False)


@contextmanager
def changing(database: Database, name: str, declare: StreamSettings | None = None) -> Iterator[Ledger]:
    """Writes to a stream take turns: this holds its row's lock to the commit, and saves what was done to the row.

    With `declare`, a stream that is not there yet is made, at revision 0.
    """
    with database.writing() as connection:
        if declare is not None:
            streams.create(connection, name, declare.model_dump_json())
        ledger = _open(connection, name, lock=True)
        before = replace(ledger.row)
        yield ledger
        streams.save(connection, ledger.row, before)
