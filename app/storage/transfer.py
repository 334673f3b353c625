"""Copy everything from one database to another, of either kind. Backup, restore and the move to Postgres are this."""

from collections.abc import Callable, Iterator

from sqlalchemy import Connection, func, insert, select

from app.storage import assays, tables
from app.storage.database import Database, StorageError


def is_empty(connection: Connection) -> bool:
    return not any(connection.execute(select(table).limit(1)).first() for table in (tables.streams, tables.keys))


def is_sound(connection: Connection) -> bool:
    """Whether SQLite finds every page of its file in order."""
    return bool(connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok")


def copy_all(source: Database, target: Database, advance: Callable[[int], None]) -> None:
    """Copy one snapshot, whole or not at all. `advance` hears how many more rows are done."""
    # The snapshot ends first: PostgreSQL would not let it idle through a long commit.
    with target.writing() as writer, source.reading() as reader:
        if not is_empty(writer):
            raise StorageError("The database to restore into already has streams or keys. Use an empty one.")
        for table in tables.metadata.sorted_tables:
            if table is tables.assays:
                assays.append(writer, _every_version(reader, advance))
                continue
            for rows in reader.execute(select(table).execution_options(yield_per=500)).mappings().partitions():
                writer.execute(insert(table), [dict(row) for row in rows])
                advance(len(rows))
            if target.is_postgres and "id" in table.c:
                writer.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), func.max(table.c.id))))


def _every_version(reader: Connection, advance: Callable[[int], None]) -> Iterator[tuple[int, assays.Versions]]:
    ids = list(reader.scalars(select(tables.variables.c.id)))
    for id, versions in zip(ids, assays.read(reader, ids, -(2**62), 2**62), strict=True):
        yield id, versions
        advance(len(versions))
