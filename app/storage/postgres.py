"""PostgreSQL's engine, which waits for nothing for ever."""

import socket
import threading
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import psycopg
from psycopg.conninfo import make_conninfo
from sqlalchemy import URL, Engine, create_engine, event

# A dead link must show within seconds.
DEFAULTS = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "10", "client_encoding": "utf8"}
# A frozen client must not hold a stream's lock for ever.
SESSION = "SET lock_timeout = '{}s'; SET idle_in_transaction_session_timeout = '60s'"
LOOK_EVERY = 1.0


def engine_for(url: URL, wait_for_lock: int) -> Engine:
    url = url.set(drivername="postgresql+psycopg", query=DEFAULTS | dict(url.query))
    engine = create_engine(url, pool_size=10, max_overflow=5, pool_pre_ping=True, hide_parameters=True)
    watchdog = _Watchdog(engine)

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: Any) -> None:
        watchdog.add(connection)
        connection.execute(SESSION.format(wait_for_lock))
        connection.commit()

    return engine


def conninfo(engine: Engine) -> str:
    """As keywords: libpq reads a URL by other rules than SQLAlchemy, and quotes the password when it objects."""
    _, parameters = engine.dialect.create_connect_args(engine.url)
    return make_conninfo(**{name: value for name, value in parameters.items() if name != "context"})


class _Watchdog:
    """Hangs up on a frozen server. Its machine still acknowledges every packet, so no timeout of TCP's ends the wait.

    A slow query is told from a frozen server by whether a new connection gets any answer.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._connections: WeakSet[psycopg.Connection[Any]] = WeakSet()
        self._lock = threading.Lock()
        self._disposed = threading.Event()
        event.listen(engine, "engine_disposed", lambda _: self._disposed.set())
        threading.Thread(target=self._watch, name="database watchdog", daemon=True).start()

    def add(self, connection: psycopg.Connection[Any]) -> None:
        with self._lock:
            self._connections.add(connection)

    def _open(self) -> list[psycopg.Connection[Any]]:
        with self._lock:
            return [connection for connection in self._connections if not connection.closed]

    def _watch(self) -> None:
        looks_waiting = 0
        while not self._disposed.wait(LOOK_EVERY):
            waiting = any(
                each.pgconn.transaction_status == psycopg.pq.TransactionStatus.ACTIVE for each in self._open()
            )
            looks_waiting = looks_waiting + 1 if waiting else 0
            if looks_waiting >= 3:
                looks_waiting = 0
                if self._server_is_silent():
                    self._hang_up()

    def _server_is_silent(self) -> bool:
        try:
            psycopg.connect(conninfo(self._engine)).close()
        except psycopg.Error as error:
            return isinstance(error, psycopg.errors.ConnectionTimeout)
        return False

    def _hang_up(self) -> None:
        for connection in self._open():
            # Unlike closing, this is safe while another thread waits on the socket, and it wakes that thread.
            with suppress(OSError, psycopg.Error), socket.socket(fileno=socket.dup(connection.fileno())) as link:
                link.shutdown(socket.SHUT_RDWR)
