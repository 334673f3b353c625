"""Connections and transactions on SQLite and PostgreSQL."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, make_url

WAIT_FOR_LOCK_SECONDS = 30

SQLITE_SESSION = "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 67108864"
NO_ROOM_BYTES = 2**16
# PostgreSQL's codes for a full disk, and a missing privilege.
DISK_FULL, NOT_ALLOWED = "53100", "42501"


class StorageError(Exception):
    """The database cannot be used as it is. The message is fit to show."""


class Unavailable(StorageError):
    """The database is away or busy; the transaction may be tried again."""


class DiskFull(Unavailable):
    pass


class Database:
    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self.is_postgres = self.url.drivername != "sqlite"
        if self.is_postgres:
            from app.storage import postgres

            try:
                self._engine = postgres.engine_for(self.url, WAIT_FOR_LOCK_SECONDS)
            except exc.ArgumentError:
                raise StorageError("The hosts or ports in the database URL cannot be read.") from None
        else:
            self._engine = _sqlite_engine(self.url)
        self._turn = threading.Lock()
        self._worker_lock: sqlite3.Connection | None = None

    @property
    def conninfo(self) -> str:
        from app.storage import postgres

        return postgres.conninfo(self._engine)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One snapshot, however long it is read."""
        with self._connect() as connection:
            if self.is_postgres:
                connection.execution_options(isolation_level="REPEATABLE READ")
                _set_limits(connection)
            else:
                connection.exec_driver_sql("BEGIN")
            yield connection
            connection.commit()  # after a rollback, psycopg would forget its prepared statements

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """All or nothing, and on disk once the block ends."""
        with nullcontext() if self.is_postgres else self._in_turn(), self._connect() as connection:
            if self.is_postgres:
                _set_limits(connection)
            else:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def use_write_ahead_log(self) -> None:
        """Let SQLite's readers run beside a writer. The file remembers this."""
        while not self.is_postgres:
            with self._connect() as connection:
                try:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                    return
                except exc.OperationalError as error:
                    # SQLite does not wait for this lock, and processes that start together all want it.
                    if "locked" not in str(error.orig):
                        raise
            time.sleep(0.05)

    def become_only_worker(self) -> bool:
        """False while another process is the worker of this SQLite file.

        The lock is a transaction on an empty database beside it, so it ends with its process, on any system.
        """
        if self._worker_lock is None:
            lock = sqlite3.connect(f"{Path(str(self.url.database)).resolve()}-worker", timeout=0, isolation_level=None)
            try:
                lock.executescript("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE")
                self._worker_lock = lock
            except sqlite3.OperationalError as error:
                lock.close()
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
        return self._worker_lock is not None

    def close(self) -> None:
        if self._worker_lock:
            self._worker_lock.close()
        self._engine.dispose()

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        """SQLite's writers wait for each other by sleeping and retrying. Within a process, a queue is quicker."""
        if not self._turn.acquire(timeout=WAIT_FOR_LOCK_SECONDS):
            raise Unavailable("The database is too busy.")
        try:
            yield
        finally:
            self._turn.release()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        driver = self._engine.dialect.loaded_dbapi
        connected = False
        try:
            with self._engine.connect() as connection:
                connected = True
                yield connection
        except (exc.DBAPIError, driver.Error) as error:
            cause = getattr(error, "orig", error)
            reason = str(cause).partition("\n")[0]
            state = getattr(cause, "sqlstate", None)
            if state == DISK_FULL or self._file_has_no_room(reason):
                raise DiskFull("The database's disk is full. Nothing was changed; free some space.") from None
            cut_off = getattr(error, "connection_invalidated", False)
            if cut_off or isinstance(cause, driver.OperationalError | driver.InterfaceError):
                raise Unavailable(f"The database is not available: {reason}") from None
            if state == NOT_ALLOWED:
                raise StorageError(f"The database's user must own the database: {reason}.") from None
            if not connected and isinstance(cause, driver.ProgrammingError):
                raise StorageError(f"The database URL is wrong: {reason}.") from None
            if type(cause) is sqlite3.DatabaseError:
                raise StorageError(f"{self.url.database} cannot be read: {reason}.") from None
            raise
        except exc.TimeoutError:
            raise Unavailable("The database is too busy.") from None

    def _file_has_no_room(self, reason: str) -> bool:
        # With no room for the index of its log, SQLite reports only an I/O error.
        if not self.is_postgres and "disk I/O error" in reason:
            return shutil.disk_usage(Path(str(self.url.database)).parent).free < NO_ROOM_BYTES
        return "disk is full" in reason


def sqlite_url(file: Path) -> str:
    return f"sqlite:///{quote(str(file))}"


def insert_new(connection: Connection, table: Table) -> Any:
    """An INSERT that leaves an existing row as it is."""
    if connection.dialect.name == "postgresql":
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table).on_conflict_do_nothing()
    from sqlalchemy.dialects import sqlite

    return sqlite.insert(table).on_conflict_do_nothing()


def writable_server(connection: Connection) -> str:
    """Tells one run of one server from any other, and fails if it takes no writes."""
    if connection.dialect.name != "postgresql":
        return "the file"
    # A server that only reads refuses to lock rows, even when there are none.
    query = "SELECT pg_postmaster_start_time(), EXISTS (SELECT FROM streams WHERE false FOR KEY SHARE)"
    return str(connection.exec_driver_sql(query).scalar())


def _set_limits(connection: Connection) -> None:
    """Behind a pooler, each transaction sets its own time limits."""
    if limits := connection.info.get("limits"):
        connection.exec_driver_sql(limits)


def _parse(text: str) -> URL:
    # The messages never repeat the URL, which may hold a password.
    unknown = StorageError("The database URL must be sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME.")
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        raise unknown from None
    if url.drivername in ("postgresql", "postgres", "postgresql+psycopg"):
        if text.count("@") > 1:  # the rest of the password would be taken for the host, and shown as such
            raise StorageError("In the database URL, write an @ in the password as %40, or set PGPASSWORD instead.")
        return url
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:") or url.host or url.username:
        raise unknown
    return url


def _sqlite_engine(url: URL) -> Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # the first with RETURNING
        fix = "Use a Python with a newer one, or PostgreSQL."
        raise StorageError(f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed. {fix}")
    path = Path(str(url.database))
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its journal files the same mode
    except OSError as error:
        raise StorageError(f"The database {path} cannot be made: {error.strerror}.") from None
    # isolation_level=None stops the driver from beginning transactions by its own rules.
    arguments = {"timeout": WAIT_FOR_LOCK_SECONDS, "isolation_level": None}
    engine = create_engine(url, pool_size=10, max_overflow=5, connect_args=arguments, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: Any) -> None:
        connection.executescript(SQLITE_SESSION)

    return engine
