"""Backing up, restoring and pruning the database."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from app.service.slots import summarising
from app.service.streams import catalog
from app.service.streams.transaction import changing
from app.storage import forecasts
from app.storage.database import Database, DiskFull, StorageError, sqlite_url
from app.storage.schema import migrate, stored_version
from app.storage.transfer import copy_all, is_empty, is_sound
from app.times import DAY, now


def backup(database: Database, file: Path, advance: Callable[[int], None]) -> None:
    """Write one snapshot as a SQLite file, which appears only once it is whole."""
    if file.exists():
        raise StorageError(f"{file} exists. Choose another name, or remove it first.")
    if not file.parent.is_dir():
        raise StorageError(f"There is no folder {file.parent}.")
    with database.reading() as connection:
        if is_empty(connection):  # a scheduled backup that lacks the setting must not seem to work
            raise StorageError("The database has no streams and no keys. Check ASSAYCAST_DATABASE_URL.")
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".unfinished-") as folder:
        draft = Path(folder, "backup.db")
        try:
            # No write-ahead log, so that what is committed is in the file itself.
            with closing(Database(sqlite_url(draft))) as target:
                migrate(target)
                copy_all(database, target, advance)
        except DiskFull:
            raise StorageError(f"There is no room for {file}: its disk is full.") from None
        draft.rename(file)


def restore(database: Database, file: Path, advance: Callable[[int], None]) -> None:
    """Fill an empty database from a backup. An older backup is migrated in a copy, and stays as it was."""
    if Path(f"{file}-wal").exists():
        raise StorageError(f"{file} is in use, or was not closed. Run `assaycast backup` on it, and restore that.")
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(file, Path(folder, file.name))
        with closing(Database(sqlite_url(copy))) as source:
            _check_backup(source, file)
            migrate(source)
            summarising.build_missing(source)
            copy_all(source, database, advance)


def _check_backup(source: Database, file: Path) -> None:
    sound = False
    with suppress(StorageError), source.reading() as connection:
        sound = is_sound(connection)
    if sound:
        with source.reading() as connection:
            if stored_version(connection) is not None:
                return
    raise StorageError(f"{file} is damaged, or is not an assaycast backup.")


def prune_record(database: Database, keep_days: int) -> None:
    for name in catalog.names(database):
        with changing(database, name) as stream:
            forecasts.drop_before(stream.connection, stream.id, now() - keep_days * DAY)
