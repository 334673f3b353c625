"""The database as the API, the worker and the commands know it: something to open, pass to the service, and close."""

from app.config import Config
from app.service.slots import summarising
from app.storage.database import Database, DiskFull, StorageError, Unavailable
from app.storage.schema import open_database

__all__ = ["Database", "DiskFull", "StorageError", "Unavailable", "connect", "open_migrated"]


def open_migrated(config: Config) -> Database:
    """Migrated if it is new or from an older release. Raises `Unavailable` if it is away."""
    database = open_database(config.database_url.get_secret_value())
    try:
        summarising.build_missing(database)
    except StorageError:
        database.close()
        raise
    return database


def connect(config: Config) -> Database:
    """For a process whose parent has migrated it. Nothing is asked of the database yet."""
    return Database(config.database_url.get_secret_value())
