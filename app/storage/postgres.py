"""PostgreSQL's engine, which waits for nothing for ever."""

import socket
import threading
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import psycopg
from psycopg.conninfo import make_conninfo
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.pool import ConnectionPoolEntry

DEFAULTS = {
    # A dead link must show within seconds.
    "connect_timeout": "5",
    "tcp_user_timeout": "15000",
    "keepalives_idle": "10",
    # Of several hosts, or of one name's addresses, standbys are passed over.
    "target_session_attrs": "read-write",
    "client_encoding": "utf8",
}
# A frozen client must not hold a stream's lock for ever.
LIMITS = "SET {scope} lock_timeout = '{seconds}s'; SET {scope} idle_in_transaction_session_timeout = '60s'"
LOOK_EVERY = 1.0


def engine_for(url: URL, wait_for_lock: int) -> Engine:
    engine = create_engine(
        url.set(drivername="postgresql+psycopg", query=DEFAULTS | dict(url.query)),
        isolation_level="READ COMMITTED",  # whatever the server's default: a write that waited must see the last one
        pool_size=10,
        max_overflow=5,
        pool_pre_ping=True,
        hide_parameters=True,
    )
    watchdog = _Watchdog(engine)

    @event.listens_for(engine, "connect")
    def prepare(connection: psycopg.Connection[Any], entry: ConnectionPoolEntry) -> None:
        watchdog.add(connection)
        if _is_direct(connection):
            connection.execute(LIMITS.format(scope="SESSION", seconds=wait_for_lock))
        else:
            # Each transaction may get another session, so nothing can be left in one.
            connection.prepare_threshold = None
            entry.info["limits"] = LIMITS.format(scope="LOCAL", seconds=wait_for_lock)
        connection.commit()

    @event.listens_for(engine, "handle_error")
    def leave_a_demoted_server(context: ExceptionContext) -> None:
        if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
            context.is_disconnect = True  # so the whole pool connects anew, to whichever host now takes writes

    return engine


def _is_direct(connection: psycopg.Connection[Any]) -> bool:
    """A pooler such as PgBouncer greets its clients with a process ID of its own making."""
    return connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,)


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
