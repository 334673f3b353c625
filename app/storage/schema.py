"""Bring a database to this release's schema."""

import logging
from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, text

from app.storage.database import Database, StorageError
from app.storage.tables import metadata

log = logging.getLogger(__name__)

# The wheel carries the migrations beside this module. A checkout has them at its top level.
_IN_WHEEL = Path(__file__).with_name("migrations")
_IN_CHECKOUT = Path(__file__).parents[2] / "migrations"
MIGRATIONS = _IN_WHEEL if (_IN_WHEEL / "env.py").exists() else _IN_CHECKOUT
MIGRATION_LOCK = 0x6173_7361_7963  # any number that other programs are unlikely to lock
IN_EVERY_FORMAT = {"streams", "assays"}


def known_versions() -> list[str]:
    """Oldest first. They are read from the file names, because importing Alembic would slow every start."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def stored_version(connection: Connection) -> str | None:
    tables = set(inspect(connection).get_table_names())
    if "alembic_version" not in tables:
        return None
    if not tables >= IN_EVERY_FORMAT:
        raise _not_ours("alembic_version")
    version: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if version is not None and version not in known_versions():
        raise StorageError(f"The database is from a newer release (format {version}). Upgrade assaycast to open it.")
    return version


def _not_ours(table: str) -> StorageError:
    return StorageError(f"Another program has a table “{table}” here. Give assaycast a database of its own.")


def _check_encoding(connection: Connection) -> None:
    """A code page would fail at the first name that it cannot hold. SQL_ASCII stores any bytes."""
    if (encoding := connection.scalar(text("SHOW server_encoding"))) not in ("UTF8", "SQL_ASCII"):
        fix = "Make one with `createdb --encoding UTF8 --template template0`."
        raise StorageError(f"The database's encoding is {encoding}, and assaycast needs UTF8. {fix}")


def migrate(database: Database) -> None:
    with database.reading() as connection:
        if database.is_postgres:
            _check_encoding(connection)
        if stored_version(connection) == known_versions()[-1]:
            return

    from alembic import command
    from alembic.config import Config

    with database.writing() as connection:
        if database.is_postgres:  # on SQLite, `writing` already shuts the others out
            connection.execute(text("SET LOCAL lock_timeout = 0"))
            connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        version = stored_version(connection)  # again, since another process may have been first
        if version == known_versions()[-1]:
            return
        if version is None and (taken := sorted(set(inspect(connection).get_table_names()) & set(metadata.tables))):
            raise _not_ours(taken[0])
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
    log.info("migrated the database", extra={"from": version, "to": known_versions()[-1]})


def open_database(url: str) -> Database:
    database = Database(url)
    try:
        migrate(database)
        database.use_write_ahead_log()
    except StorageError:
        database.close()
        raise
    return database
