"""The summaries of each variable's slots, packed in blocks."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, delete, select, update

from app.storage.tables import slot_blocks

# A POST rewrites a whole block. One of this size still fits in a row that PostgreSQL neither compresses nor splits.
SLOTS_A_BLOCK = 100
SUMMARY = np.dtype([("slot", "<i8"), ("value", "<f8")])

Key = tuple[int, int]  # a variable's id, and the block's number, which is a slot's divided by `SLOTS_A_BLOCK`


class Block(NamedTuple):
    summaries: bytes = b""  # an array of SUMMARY, in order, for the slots that have a usable value
    cut: bytes = b""  # likewise for the slots in which an exclusion begins or ends, of the values outside exclusions
    tally: bytes | None = None  # of the last of `summaries`, if it was kept


_READ = "SELECT variable_id, number, summaries, cut, tally FROM slot_blocks WHERE {} ORDER BY variable_id, number"
_WRITE = """
    INSERT INTO slot_blocks (variable_id, number, summaries, cut, tally, thinned) {}
    ON CONFLICT (variable_id, number)
    DO UPDATE SET summaries = excluded.summaries, cut = excluded.cut, tally = excluded.tally, thinned = false
"""
_POSTGRES_ROWS = "SELECT *, false FROM unnest(%b::int4[], %b::int8[], %b::bytea[], %b::bytea[], %b::bytea[])"
_IS_BLOCK = (slot_blocks.c.variable_id == bindparam("id")) & (slot_blocks.c.number == bindparam("block"))
_NEWEST = (
    select(slot_blocks.c.number)
    .where(slot_blocks.c.variable_id == bindparam("id"), slot_blocks.c.number < bindparam("before"))
    .order_by(slot_blocks.c.number.desc())
    .limit(bindparam("limit"))
)


def read(connection: Connection, ids: Collection[int], first: int, last: int) -> dict[Key, Block]:
    """The blocks from the number `first` to `last`, both included, in order."""
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "sqlite":
        query = _READ.format(f"variable_id IN ({', '.join('?' * len(ids))}) AND number BETWEEN ? AND ?")
        rows = driver.execute(query, (*ids, first, last))
    else:
        query = _READ.format("variable_id = ANY(%s::int4[]) AND number BETWEEN %s::int8 AND %s::int8")
        rows = driver.execute(query, (list(ids), first, last), binary=True).fetchall()
    return {row[:2]: Block._make(row[2:]) for row in rows}


def newest_numbers(connection: Connection, id: int, before: int, limit: int) -> list[int]:
    """Those of a variable's last blocks before the number `before`, newest first."""
    return list(connection.scalars(_NEWEST, {"id": id, "before": before, "limit": limit}))


def write(connection: Connection, changed: Mapping[Key, Block]) -> None:
    """A block that has become empty is dropped."""
    driver: Any = connection.connection.driver_connection
    rows = [(*key, *block) for key, block in changed.items() if block.summaries]
    if connection.dialect.name == "sqlite":
        driver.executemany(_WRITE.format("VALUES (?, ?, ?, ?, ?, false)"), rows)
    elif rows:
        driver.execute(_WRITE.format(_POSTGRES_ROWS), list(map(list, zip(*rows, strict=True))))
    if empty := [{"id": id, "block": number} for (id, number), block in changed.items() if not block.summaries]:
        connection.execute(delete(slot_blocks).where(_IS_BLOCK), empty)


def drop_all(connection: Connection, ids: Collection[int]) -> None:
    connection.execute(delete(slot_blocks).where(slot_blocks.c.variable_id.in_(ids)))


def not_thinned(connection: Connection, ids: Collection[int], before: int) -> list[Key]:
    """The blocks before the number `before` that were not thinned since they were last written."""
    query = select(slot_blocks.c.variable_id, slot_blocks.c.number).where(
        slot_blocks.c.variable_id.in_(ids), slot_blocks.c.number < before, ~slot_blocks.c.thinned
    )
    return [(id, number) for id, number in connection.execute(query)]


def note_thinned(connection: Connection, key: Key) -> None:
    connection.execute(update(slot_blocks).where(_IS_BLOCK).values(thinned=True), {"id": key[0], "block": key[1]})
