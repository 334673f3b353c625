"""The record: the first forecast issued from each origin."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, delete, select

from app.storage.database import insert_new
from app.storage.tables import forecasts, variables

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


def drop_before(connection: Connection, stream_id: int, origin: int) -> None:
    ids = select(variables.c.id).where(variables.c.stream_id == stream_id)
    connection.execute(delete(forecasts).where(forecasts.c.variable_id.in_(ids), forecasts.c.origin < origin))


def origins(connection: Connection, variable_id: int, start: int, end: int, limit: int) -> Sequence[int]:
    return connection.scalars(_ORIGINS, {"id": variable_id, "start": start, "end": end, "limit": limit}).all()
