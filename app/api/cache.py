"""What this process knows of the streams and the keys, so that a poll needs no query.

Only the event loop touches the board. One cheap query, several times a second, tells it when to read again.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from app.config import Config
from app.service.admin import keys
from app.service.admin.keys import Key
from app.service.forecasts.issuing import issue_if_due
from app.service.streams.state import View
from app.service.streams.transaction import no_such_stream
from app.storage import streams
from app.storage.database import Database, Unavailable
from app.storage.streams import StreamRow
from app.times import FAR_FUTURE, FAR_PAST, now

log = logging.getLogger(__name__)

T = TypeVar("T")

WATCH_EVERY = 0.04
KEYS_EVERY = 1.0
# A database that does not answer at all gives no error to wait for.
SILENCE_MEANS_AWAY = 5.0


class Board:
    def __init__(self, database: Database, config: Config) -> None:
        self.database = database
        self.views: dict[str, View] = {}
        self.keys: dict[str, Key] = {}
        self.generation = 0  # rises whenever a view is replaced
        self.database_away = False
        admin_key = config.admin_key and config.admin_key.get_secret_value().strip()
        self._configured = {keys.digest(admin_key.encode()): Key("ASSAYCAST_ADMIN_KEY", "admin")} if admin_key else {}
        self._pulse = -1
        self._keys_read_at = -KEYS_EVERY
        self._next_issue = FAR_FUTURE
        # Its own thread, so that it never queues behind uploads.
        self._watcher = ThreadPoolExecutor(1, "board")

    def put(self, row: StreamRow) -> View:
        known = self.views.get(row.name)
        if known is None or known.row.version < row.version:
            self.views[row.name] = View(row, self.database_away)
            self.generation += 1
            self._next_issue = min(self._next_issue, row.issue_at or FAR_FUTURE)
        return self.views[row.name]

    async def view(self, name: str) -> View:
        """Another process may have declared the stream a moment ago, so a miss asks the database."""
        if name not in self.views and name.isprintable() and not self.database_away:
            for row in await self._in_thread(self._rows, [name]):
                self.put(row)
        if name not in self.views:
            raise no_such_stream(name)
        return self.views[name]

    def reachable(self, key: Key) -> list[View]:
        return [self.views[name] for name in sorted(self.views) if key.reaches(name)]

    async def key(self, secret: bytes) -> Key | None:
        digest = keys.digest(secret)
        if digest not in self.keys and self.database_away:
            raise Unavailable("The database is not available, and this key is not among those already known.")
        return self.keys.get(digest) or await asyncio.to_thread(keys.find, self.database, digest)

    async def refresh(self) -> None:
        if time.monotonic() - self._keys_read_at >= KEYS_EVERY:
            self.keys = await self._in_thread(keys.in_force, self.database) | self._configured
            self._keys_read_at = time.monotonic()
        pulse, versions = await self._in_thread(self._versions)
        if self.database_away:
            # It may have come back as a standby or a backup that is behind what is known here, so all is read again.
            rows = await self._in_thread(self._rows, list(versions))
            self.views = {row.name: View(row, database_away=True) for row in rows}
            self._next_issue = FAR_PAST
        behind = [
            name
            for name, version in versions.items()
            if name not in self.views or self.views[name].row.version < version
        ]
        for first in range(0, len(behind), 100):  # polls are answered in between
            for row in await self._in_thread(self._rows, behind[first : first + 100]):
                self.put(row)
        self._pulse = pulse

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
            for name, view in list(self.views.items()):
                if (view.row.issue_at or FAR_FUTURE) <= now():
                    try:
                        self.put(await asyncio.to_thread(issue_if_due, self.database, name))
                    except Exception as error:
                        log.warning("issuing failed", extra={"stream": name, "error": str(error)})
            self._next_issue = min([FAR_FUTURE, *(view.row.issue_at or FAR_FUTURE for view in self.views.values())])

    def close(self) -> None:
        self._watcher.shutdown()

    def _set_away(self, why: str | None) -> None:
        if self.database_away != (why is not None):
            log.warning("the database is away" if why else "the database is back", extra={"error": why})
            self.database_away = why is not None
            self.views = {name: View(view.row, self.database_away, view.outlooks) for name, view in self.views.items()}
            self.generation += 1

    async def _in_thread(self, function: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._watcher, function, *arguments)

    def _versions(self) -> tuple[int, dict[str, int]]:
        with self.database.reading() as connection:
            pulse = streams.pulse(connection)
            return pulse, {} if pulse == self._pulse and not self.database_away else streams.versions(connection)

    def _rows(self, names: list[str]) -> list[StreamRow]:
        with self.database.reading() as connection:
            return streams.find_many(connection, names)
