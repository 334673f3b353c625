"""What this process knows of the streams.

Only the event loop changes the cache. A cheap look, several times a second, tells it when to read again.
"""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from app.api.cache.keys import KeyCache
from app.service.admin.keys import Key
from app.service.database import Database, Unavailable
from app.service.errors import no_such_stream
from app.service.forecasts.issuing import issue_if_due
from app.service.streams import catalog
from app.service.streams.state import StreamState
from app.times import FAR_FUTURE, FAR_PAST, now

log = logging.getLogger(__name__)

T = TypeVar("T")

WATCH_EVERY = 0.04
STREAMS_AT_ONCE = 100
# A database that does not answer at all gives no error to wait for.
SILENCE_MEANS_AWAY = 5.0


class StreamCache:
    def __init__(self, database: Database, keys: KeyCache) -> None:
        """`keys` is refreshed along with the streams."""
        self.database = database
        self.states: dict[str, StreamState] = {}
        self.generation = 0  # rises whenever a state is replaced
        self.database_away = False
        self._keys = keys
        self._mark: catalog.Mark | None = None
        self._next_issue = FAR_FUTURE
        # Its own thread, so that it never queues behind uploads.
        self._watcher = ThreadPoolExecutor(1, "watcher")

    def put(self, state: StreamState) -> StreamState:
        """Returns the newest that is known of the stream."""
        if self._is_behind(state.name, state.version):
            self.states[state.name] = replace(state, database_away=self.database_away)
            self.generation += 1
            self._next_issue = min(self._next_issue, _issue_time(state))
        return self.states[state.name]

    async def get(self, name: str) -> StreamState:
        """Another process may have declared the stream a moment ago, so a miss asks the database."""
        if name not in self.states and name.isprintable() and not self.database_away:
            for state in await self._read([name]):
                self.put(state)
        if name not in self.states:
            raise no_such_stream(name)
        return self.states[name]

    def reachable(self, key: Key) -> list[StreamState]:
        return [self.states[name] for name in sorted(self.states) if key.reaches(name)]

    async def refresh(self) -> None:
        if self._keys.is_stale:
            await self._in_thread(self._keys.refresh)
        mark, versions = await self._in_thread(catalog.versions_if_changed, self.database, self._mark)
        if self.database_away or (self._mark and mark.server != self._mark.server):
            await self._start_afresh()
        behind = [name for name, version in versions.items() if self._is_behind(name, version)]
        for first in range(0, len(behind), STREAMS_AT_ONCE):  # polls are answered in between
            for state in await self._read(behind[first : first + STREAMS_AT_ONCE]):
                self.put(state)
        self._mark = mark

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(0.25 if self.database_away else WATCH_EVERY)
            refreshing = asyncio.ensure_future(self.refresh())
            try:
                if not (await asyncio.wait([refreshing], timeout=SILENCE_MEANS_AWAY))[0]:
                    self._set_away("It does not answer.")
                await refreshing
                self._set_away(None)
            except Unavailable as error:
                self._set_away(str(error))
            except Exception:
                log.exception("reading the streams failed")
                self._set_away("Reading the streams failed.")
            finally:
                refreshing.cancel()

    async def issue_on_time(self) -> None:
        """Forecasts that wait for a slot of inputs to end are issued here, so that they need no worker."""
        while True:
            await asyncio.sleep(0.25)
            if self._next_issue > now() or self.database_away:
                continue
            for name, state in list(self.states.items()):
                if _issue_time(state) <= now():
                    try:
                        self.put(await asyncio.to_thread(issue_if_due, self.database, name))
                    except Exception as error:
                        log.warning("issuing failed", extra={"stream": name, "error": str(error)})
            self._next_issue = min(map(_issue_time, self.states.values()), default=FAR_FUTURE)

    def close(self) -> None:
        self._watcher.shutdown()

    async def _start_afresh(self) -> None:
        """The database may now be a standby or a backup that is behind what is known here."""
        states = await self._read(await self._in_thread(catalog.names, self.database))
        self.states = {state.name: replace(state, database_away=self.database_away) for state in states}
        self.generation += 1
        self._next_issue = FAR_PAST
        log.warning("read every stream again, since the database was away, restarted or replaced")

    def _is_behind(self, name: str, version: int) -> bool:
        return name not in self.states or self.states[name].version < version

    def _set_away(self, why: str | None) -> None:
        away = why is not None
        if self.database_away != away:
            log.warning("the database is away" if away else "the database is back", extra={"error": why})
            self.database_away = away
            self.states = {name: replace(state, database_away=away) for name, state in self.states.items()}
            self.generation += 1

    async def _read(self, names: list[str]) -> list[StreamState]:
        return await self._in_thread(catalog.states, self.database, names)

    async def _in_thread(self, function: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._watcher, function, *arguments)


def _issue_time(state: StreamState) -> int:
    return state.issue_again_at or FAR_FUTURE
