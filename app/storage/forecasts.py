"""The record: the first forecast issued from each origin, and the last estimate of each slot that got an assay."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BigInteger, Connection, bindparam, delete, select

from app.storage.database import insert_new
from app.storage.tables import estimates, forecasts, variables

# `horizons` holds one of these for each. A slot's bounds are kept, so that a later change of grid rescores nothing.
HORIZON = np.dtype(
    [("horizon", "<i2")]
    + [(name, "<i8") for name in ("time", "start", "end")]
    + [(name, "<f8") for name in ("value", "lower", "upper", "p_off_spec")]
)
# What the forecasts from one origin have in common.
HEAD = np.dtype([("origin", "i8"), ("model_id", "i8"), ("issued_at", "i8"), ("last_value", "f8")])
Recorded = tuple[NDArray[np.void], NDArray[np.void]]  # the HEAD and the HORIZON of each forecast

_WITH_ONE_HORIZON = np.dtype([("head", HEAD.newbyteorder(">")), ("horizon", f"V{HORIZON.itemsize}")])


class RecordRow(NamedTuple):
    """The forecasts of one target from one origin."""

    origin: int
    model_id: int
    issued_at: int
    last_value: float
    horizons: bytes  # an array of HORIZON


class EstimateRow(NamedTuple):
    """What stood for one slot of a target just before its assay arrived."""

    time: int
    start: int
    end: int
    origin: int
    model_id: int
    issued_at: int
    last_value: float
    horizon: int
    value: float | None
    lower: float | None
    upper: float | None
    p_off_spec: float | None


_ESTIMATES = (
    select(*(estimates.c[name] for name in EstimateRow._fields))
    .where(estimates.c.variable_id == bindparam("id"))
    .where(estimates.c.time >= bindparam("since"), estimates.c.time < bindparam("until"))
    .order_by(estimates.c.time)
    .limit(bindparam("limit", type_=BigInteger))
)
_BETWEEN = """
    SELECT origin, model_id, issued_at, last_value, horizons FROM forecasts
    WHERE variable_id = {0} AND origin >= {0} AND origin < {0} ORDER BY origin
"""
# Every POST reads these, so they make no Python object that they can do without.
_SQLITE_FIRST_HORIZONS = f"""
    SELECT origin, model_id, issued_at, last_value, substr(horizons, 1, {HORIZON.itemsize}) FROM forecasts
    WHERE variable_id = ? AND origin >= ? AND origin < ? AND length(horizons) > 0 ORDER BY origin
"""
_POSTGRES_FIRST_HORIZONS = f"""
    SELECT (
        SELECT string_agg(
            int8send(origin) || int8send(model_id) || int8send(issued_at) || float8send(last_value)
            || substr(horizons, 1, {HORIZON.itemsize}), '' ORDER BY origin)
        FROM forecasts WHERE variable_id = wanted.id AND origin >= %s::int8 AND origin < %s::int8
            AND length(horizons) > 0
    )
    FROM unnest(%s::int4[]) WITH ORDINALITY AS wanted(id, place) ORDER BY place
"""
_ORIGINS = (
    select(forecasts.c.origin)
    .where(forecasts.c.variable_id == bindparam("id"))
    .where(forecasts.c.origin >= bindparam("start"), forecasts.c.origin < bindparam("end"))
    .order_by(forecasts.c.origin)
    .limit(bindparam("limit"))
)


def keep_first(connection: Connection, by_variable: Mapping[int, RecordRow]) -> None:
    """A row is left out if its variable has one from the same origin already."""
    if by_variable:
        rows = [{"variable_id": id, **row._asdict()} for id, row in by_variable.items()]
        connection.execute(insert_new(connection, forecasts), rows)


def first_horizons(connection: Connection, variable_ids: Sequence[int], start: int, end: int) -> list[Recorded]:
    """As `between` for each variable, but only the first that is kept from each origin."""
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "sqlite":
        found = (driver.execute(_SQLITE_FIRST_HORIZONS, (id, start, end)) for id in variable_ids)
        arrays = [np.fromiter(((row[:-1], row[-1]) for row in rows), _WITH_ONE_HORIZON) for rows in found]
    else:
        rows = driver.execute(_POSTGRES_FIRST_HORIZONS, (start, end, list(variable_ids)), binary=True).fetchall()
        arrays = [np.frombuffer(packed or b"", _WITH_ONE_HORIZON) for (packed,) in rows]
    return [(each["head"].astype(HEAD), each["horizon"].view(HORIZON)) for each in arrays]


def between(connection: Connection, variable_id: int, start: int, end: int) -> Recorded:
    """The forecasts from the origins from `start` up to `end`, oldest first."""
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "sqlite":
        rows = driver.execute(_BETWEEN.format("?"), (variable_id, start, end)).fetchall()
    else:
        rows = driver.execute(_BETWEEN.format("%s::int8"), (variable_id, start, end), binary=True).fetchall()
    packed = [row[-1] for row in rows]
    heads = np.fromiter((row[:-1] for row in rows), HEAD, len(rows))
    counts = np.fromiter(map(len, packed), np.int64, len(rows)) // HORIZON.itemsize
    return heads.repeat(counts), np.frombuffer(b"".join(packed), HORIZON)


def keep_estimates(connection: Connection, by_variable: Mapping[int, Sequence[EstimateRow]]) -> None:
    """A row is left out if its variable has one for the same time already."""
    if rows := [{"variable_id": id, **row._asdict()} for id, rows in by_variable.items() for row in rows]:
        connection.execute(insert_new(connection, estimates), rows)


def estimates_between(connection: Connection, variable_id: int, start: int, end: int, limit: int) -> list[EstimateRow]:
    """The first `limit` with a time from `start` up to `end`."""
    rows = connection.execute(_ESTIMATES, {"id": variable_id, "since": start, "until": end, "limit": limit}).all()
    return list(map(EstimateRow._make, rows))


def drop_before(connection: Connection, stream_id: int, time: int) -> None:
    ids = select(variables.c.id).where(variables.c.stream_id == stream_id)
    connection.execute(delete(forecasts).where(forecasts.c.variable_id.in_(ids), forecasts.c.origin < time))
    connection.execute(delete(estimates).where(estimates.c.variable_id.in_(ids), estimates.c.time < time))


def origins(connection: Connection, variable_id: int, start: int, end: int, limit: int) -> Sequence[int]:
    return connection.scalars(_ORIGINS, {"id": variable_id, "start": start, "end": end, "limit": limit}).all()
