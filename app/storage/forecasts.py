"""The record: the first forecast issued from each origin, and the last estimate of each slot that got an assay."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import BigInteger, Connection, bindparam, delete, select

from app.storage.database import insert_new
from app.storage.tables import estimates, forecasts, variables

# `horizons` holds one of these for each. A slot's bounds are kept, so that a later change of grid rescores nothing.
HORIZON = np.dtype(
    [("horizon", "<i2")]
    + [(name, "<i8") for name in ("time", "start", "end")]
    + [(name, "<f8") for name in ("value", "lower", "upper", "p_off_spec")]
)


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
_BETWEEN = (
    select(*(forecasts.c[name] for name in RecordRow._fields))
    .where(forecasts.c.variable_id == bindparam("id"))
    .where(forecasts.c.origin >= bindparam("start"), forecasts.c.origin < bindparam("end"))
    .order_by(forecasts.c.origin)
)
_ORIGINS = _BETWEEN.with_only_columns(forecasts.c.origin).limit(bindparam("limit"))


def keep_first(connection: Connection, by_variable: Mapping[int, RecordRow]) -> None:
    """A row is left out if its variable has one from the same origin already."""
    if by_variable:
        rows = [{"variable_id": id, **row._asdict()} for id, row in by_variable.items()]
        connection.execute(insert_new(connection, forecasts), rows)


def between(connection: Connection, variable_id: int, start: int, end: int) -> list[RecordRow]:
    """Those with an origin from `start` up to `end`, oldest first."""
    rows = connection.execute(_BETWEEN, {"id": variable_id, "start": start, "end": end}).all()
    return list(map(RecordRow._make, rows))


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
