"""Every version of every value, moved between the database and NumPy without a Python object for each."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, delete, func, select

from app.storage.tables import assays, variables
from app.times import MINUTE

VERSION = np.dtype(
    [("time", "i8"), ("revision", "i8"), ("value", "f8"), ("qualifier", "i2"), ("quality", "i2"), ("withdrawn", "?")]
)
Versions = NDArray[np.void]  # of VERSION, for one variable, sorted by time and then revision
FIELDS = ("time", "revision", "value", "qualifier", "quality", "withdrawn")
ROWS_AT_ONCE = 100_000

_BIG_ENDIAN = VERSION.newbyteorder(">")
_COLUMNS = ", ".join(FIELDS)
_SQLITE_READ = f"SELECT {_COLUMNS} FROM assays WHERE variable_id = ? AND time >= ? AND time < ? ORDER BY {{}} LIMIT ?"
# PostgreSQL packs each variable's rows into one string of big-endian numbers.
_POSTGRES_READ = f"""
    SELECT (
        SELECT string_agg(
            int8send(time) || int8send(revision) || float8send(value)
            || int2send(qualifier) || int2send(quality) || boolsend(withdrawn), '')
        FROM (
            SELECT {_COLUMNS} FROM assays WHERE variable_id = wanted.id AND time >= %s::int8 AND time < %s::int8
            ORDER BY {{}} LIMIT %s::int8
        ) AS part
    )
    FROM unnest(%s::int4[]) WITH ORDINALITY AS wanted(id, place) ORDER BY place
"""
_NEWEST = select(
    variables.c.id,
    select(func.max(assays.c.time))
    .where(assays.c.variable_id == variables.c.id, assays.c.time < bindparam("before"))
    .scalar_subquery(),
).where(variables.c.id.in_(bindparam("ids")))


def read(
    connection: Connection, ids: Sequence[int], start: int, end: int, limit: int = 2**62, newest: bool = False
) -> Iterator[Versions]:
    """For each variable in turn, its first `limit` versions from `start` up to `end`, or with `newest` its last."""
    order, step = ("time DESC, revision DESC", -1) if newest else ("time, revision", 1)
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "sqlite":
        for id in ids:
            yield np.fromiter(driver.execute(_SQLITE_READ.format(order), (id, start, end, limit)), VERSION)[::step]
        return
    # Bound the memory, allowing for a value a minute.
    batch = max(1, 5 * ROWS_AT_ONCE // min(limit, max(end - start, 0) // MINUTE + 1))
    for first in range(0, len(ids), batch):
        parameters = (start, end, limit, list(ids[first : first + batch]))
        for (packed,) in driver.execute(_POSTGRES_READ.format(order), parameters, binary=True).fetchall():
            yield np.frombuffer(packed or b"", _BIG_ENDIAN).astype(VERSION)[::step]


def newest_times(connection: Connection, ids: Sequence[int], before: int) -> dict[int, int]:
    """The latest time with any version, for each variable that has one."""
    rows = connection.execute(_NEWEST, {"ids": ids, "before": before})
    return {id: time for id, time in rows if time is not None}


def newest_time_as_of(connection: Connection, id: int, revision: int, before: int) -> int | None:
    earlier = select(assays.c.time).where(assays.c.variable_id == id, assays.c.time < before)
    newest = earlier.where(assays.c.revision <= revision).order_by(assays.c.time.desc()).limit(1)
    time: int | None = connection.scalar(newest)
    return time


def drop(connection: Connection, id: int, periods: Sequence[Sequence[int]]) -> None:
    """Every version from the start of each period up to its end. Only thinning does this."""
    inside = assays.c.variable_id == id, assays.c.time >= bindparam("start"), assays.c.time < bindparam("end")
    connection.execute(delete(assays).where(*inside), [{"start": start, "end": end} for start, end in periods])


def append(connection: Connection, additions: Iterator[tuple[int, Versions]]) -> None:
    """`additions` must not use the connection while it is being read."""
    driver: Any = connection.connection.driver_connection
    parts = (
        (id, versions[first : first + ROWS_AT_ONCE])
        for id, versions in additions
        for first in range(0, len(versions), ROWS_AT_ONCE)
    )
    if connection.dialect.name == "sqlite":
        for id, part in parts:
            columns = [part[name].astype("f8" if name == "value" else "i8").tolist() for name in FIELDS]
            statement = f"INSERT INTO assays (variable_id, {_COLUMNS}) VALUES ({id:d}, ?, ?, ?, ?, ?, ?)"
            driver.executemany(statement, zip(*columns, strict=True))
        return
    with (
        driver.cursor() as cursor,
        cursor.copy(f"COPY assays (variable_id, {_COLUMNS}) FROM STDIN (FORMAT binary)") as copy,
    ):
        copy.write(b"PGCOPY\n\xff\r\n\0" + struct.pack("!ii", 0, 0))
        for id, part in parts:
            copy.write(_copy_rows(id, part))
        copy.write(struct.pack("!h", -1))


def _copy_rows(id: int, versions: Versions) -> bytes:
    rows = _BLANK_COPY_ROW.repeat(len(versions))
    rows["variable_id"] = id
    for name in FIELDS:
        rows[name] = versions[name]
    return rows.tobytes()


def _blank_copy_row() -> NDArray[np.void]:
    """A row of PostgreSQL's binary COPY is the count of its fields, and then each field after its length."""
    kinds = {"variable_id": np.dtype("i4")} | {name: VERSION[name] for name in FIELDS}
    parts = [part for name, kind in kinds.items() for part in ((f"{name} length", "i4"), (name, kind))]
    row = np.zeros(1, np.dtype([("count", "i2"), *parts]).newbyteorder(">"))
    row["count"] = len(kinds)
    for name, kind in kinds.items():
        row[f"{name} length"] = kind.itemsize
    return row


_BLANK_COPY_ROW = _blank_copy_row()
