"""Clients that go silent must not use up the connections that a process can hold."""

import asyncio
import logging
import sys
from dataclasses import dataclass

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 10_000
OTHER_FILES = 200  # for the database, the logs, and the files of uploads and downloads
# Silence is counted in looks, not timed, so that a process which wakes from a pause does not blame its clients.
LOOKS = 5


@dataclass(frozen=True)
class ConnectionLimits:
    count: int
    silent_seconds: float


def make_room_for_connections() -> int:
    """Raise the limit on open files as far as is allowed, and return how many connections fit."""
    if sys.platform == "win32":
        # With several API processes, Uvicorn uses `select`, which takes 512 sockets.
        uses_select = isinstance(asyncio.get_running_loop(), asyncio.SelectorEventLoop)
        return 512 - OTHER_FILES if uses_select else MAX_CONNECTIONS

    import resource

    files, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_CONNECTIONS + OTHER_FILES
    allowed = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
    if files != resource.RLIM_INFINITY and files < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, ceiling))
    return allowed - min(OTHER_FILES, allowed // 2)


class WatchedProtocol(HttpToolsProtocol):
    """Uvicorn times only the pause between two requests. This also ends every other wait for a client."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._limits: ConnectionLimits = self.app_state["connection_limits"]
        self.note_progress()
        self._last_seen, self._silent_looks = self._activity(), 0
        self._next_look = self.loop.call_later(self._limits.silent_seconds / LOOKS, self._look)
        if len(self.connections) > self._limits.count:
            # The newcomer is among them, and goes only if every other is being served.
            waiting = (each for each in self.connections if isinstance(each, WatchedProtocol) and not each._is_served())
            min(waiting, key=lambda each: each._progress_at)._drop("closed the quietest of too many connections")

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def note_progress(self) -> None:
        """A whole head has arrived, or some of a body. A head that trickles in is no progress."""
        self._progress_at = self.loop.time()

    def _activity(self) -> tuple[float, int]:
        return self._progress_at, self.transport.get_write_buffer_size()

    def _is_served(self) -> bool:
        """Whether the next move is the service's, rather than the client's."""
        if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
            return False
        return not self.cycle.more_body or self.cycle.waiting_for_100_continue or self.flow.read_paused

    def _look(self) -> None:
        between_requests = self.timeout_keep_alive_task is not None and not self.transport.get_write_buffer_size()
        silent = self._activity() == self._last_seen and not self._is_served() and not between_requests
        self._last_seen, self._silent_looks = self._activity(), self._silent_looks + 1 if silent else 0
        if self._silent_looks == LOOKS:
            self._drop("closed a silent connection")
        else:
            self._next_look = self.loop.call_later(self._limits.silent_seconds / LOOKS, self._look)

    def _drop(self, why: str) -> None:
        log.warning(why, extra={"client": self.client[0] if self.client else None})
        self.connections.discard(self)
        self.transport.abort()
