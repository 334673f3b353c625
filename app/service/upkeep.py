"""Opening, backing up, restoring and pruning the database."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from app.forecasting.grid import DAY
from app.service import clock
from app.service.ledger import changing
from app.storage import forecasts, streams
from app.storage.database import Database, StorageError
from app.storage.schema import migrate, open_database, stored_version
from app.storage.transfer import copy_all


def backup(database: Database, file: Path, advance: Callable[[int], None]) -> None:
    """Write one snapshot as a SQLite file, which appears only once it is whole."""
    if file.exists():
        raise StorageError(f"{file} exists. Choose another name, or remove it first.")
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        with closing(open_database(f"sqlite:///{folder}/backup.db")) as target:
            copy_all(database, target, advance)
        Path(folder, "backup.db").rename(file)


def restore(database: Database, file: Path, advance: Callable[[int], None]) -> None:
    """Fill an empty database from a backup. An older backup is migrated in a copy, and stays as it was."""
    if Path(f"{file}-wal").exists():
        raise StorageError(f"{file} is in use, or was not closed. Run `assaycast backup` on it, and restore that.")
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(file, Path(folder, file.name))
        with closing(Database(f"sqlite:///{copy}")) as source:
            with source.reading() as connection:
                if stored_version(connection) is None:
                    raise StorageError(f"{file} is not an assaycast backup.")
            migrate(source)
            copy_all(source, database, advance)


def prune_record(database: Database, keep_days: int) -> None:
    with database.reading() as connection:
        names = list(streams.versions(connection))
    for name in names:
        with changing(database, name) as ledger:
            forecasts.drop_before(ledger.connection, ledger.row.id, clock.now() - keep_days * DAY)
