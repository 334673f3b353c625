"""One stream as one transaction sees it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.forecasting import LOOKBACK_SLOTS, History
from app.forecasting.grid import Ints
from app.forecasting.history import Floats
from app.labfiles import Series
from app.service import clock, gridding
from app.service.errors import Refusal
from app.service.settings import StreamSettings
from app.storage import assays, streams
from app.storage.assays import Versions
from app.storage.database import Database
from app.storage.streams import StreamRow

Period = tuple[int, int]  # from, inclusive; to, exclusive


@lru_cache(maxsize=4096)
def stored_settings(document: str) -> StreamSettings:
    return StreamSettings.model_validate_json(document)


def no_such_stream(name: str) -> Refusal:
    return Refusal("not-found", f"There is no stream “{name}”.")


def newest_versions(versions: Versions) -> Versions:
    is_newest: NDArray[np.bool_] = np.diff(versions["time"], append=clock.DUSK) != 0
    return versions[is_newest]


def current(versions: Versions) -> Series:
    newest = newest_versions(versions)
    standing = newest[~newest["withdrawn"]]
    return Series(standing["time"], standing["value"], standing["qualifier"], standing["quality"])


def within(times: Ints, periods: Sequence[Period]) -> NDArray[np.bool_]:
    inside = np.zeros(len(times), dtype=bool)
    for start, end in periods:
        inside |= (times >= start) & (times < end)
    return inside


class Ledger:
    def __init__(self, connection: Connection, row: StreamRow) -> None:
        self.connection = connection
        self.row = row
        self._held: dict[str, tuple[int, int, Versions]] = {}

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
        streams.log_revision(self.connection, self.row, clock.now(), sender, change)

    def read(self, names: Sequence[str], start: int, end: int, limit: int = 2**62) -> Iterator[tuple[str, Versions]]:
        ids = [self.ids[name] for name in names]
        return zip(names, assays.read(self.connection, ids, start, end, limit), strict=True)

    def append(self, additions: Iterator[tuple[str, Versions]]) -> None:
        ids = self.ids
        assays.append(self.connection, ((ids[name], versions) for name, versions in additions))
        self._held.clear()

    def hold(self, names: Sequence[str], start: int, end: int) -> None:
        """Read a period in one go, for the several smaller questions that follow."""
        self._held |= {name: (start, end, versions) for name, versions in self.read(names, start, end)}

    def versions(self, name: str, start: int, end: int) -> Versions:
        if name in self._held:
            held_start, held_end, versions = self._held[name]
            if held_start <= start and end <= held_end:
                return versions[slice(*np.searchsorted(versions["time"], [start, end]))]
        return next(self.read([name], start, end))[1]

    def usable(self, name: str, start: int, end: int, excluded: Sequence[Period] = ()) -> tuple[Ints, Floats]:
        times, values = gridding.usable(current(self.versions(name, start, end)), self.settings.by_name[name])
        kept = ~within(times, excluded)
        return times[kept], values[kept]

    def slotted(self, name: str, first_slot: int, last_slot: int, excluded: Sequence[Period] = ()) -> gridding.Slotted:
        grid = self.settings.grid
        return gridding.slot_means(
            *self.usable(name, grid.start(first_slot), grid.start(last_slot + 1), excluded), grid
        )

    def history(self, names: Sequence[str], first_slot: int, last_slot: int, excluded: Sequence[Period]) -> History:
        columns = {name: self.slotted(name, first_slot, last_slot, excluded) for name in names}
        return gridding.lay_out(self.settings, columns, first_slot, last_slot)

    def newest_times(self, names: Sequence[str], before: int = clock.DUSK) -> dict[str, int]:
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
