"""The record: the first forecast issued from each origin."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, bindparam, delete, select

from app.storage.database import insert_new
from app.storage.tables import forecasts, variables

# `horizons` holds one of these for each. A slot's bounds are kept, so that a later change of grid rescores nothing.
HORIZON = np.dtype(
    [("horizon", "<i2")]
    + [(name, "<i8") for name in ("time", "start", "end")]
    + [(name, "<f8") for name in ("value", "lower", "upper", "p_off_spec")]
)

_BETWEEN = (
    select(
        forecasts.c.origin, forecasts.c.model_id, forecasts.c.issued_at, forecasts.c.last_value, forecasts.c.horizons
    )
    .where(forecasts.c.variable_id == bindparam("id"))
    .where(forecasts.c.origin >= bindparam("start"), forecasts.c.origin < bindparam("end"))
    .order_by(forecasts.c.origin)
    .limit(bindparam("limit"))
)


_ORIGINS = _BETWEEN.with_only_columns(forecasts.c.origin)


def keep_first(connection: Connection, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(insert_new(connection, forecasts), rows)


def between(
    connection: Connection, variable_id: int, start: int, end: int, limit: int = 2**31 - 1
) -> Sequence[Row[*tuple[Any, ...]]]:
    """The oldest `limit` forecasts with an origin from `start` up to `end`."""
    return connection.execute(_BETWEEN, {"id": variable_id, "start": start, "end": end, "limit": limit}).all()


def drop_before(connection: Connection, stream_id: int, origin: int) -> None:
    ids = select(variables.c.id).where(variables.c.stream_id == stream_id)
    connection.execute(delete(forecasts).where(forecasts.c.variable_id.in_(ids), forecasts.c.origin < origin))


def origins(connection: Connection, variable_id: int, start: int, end: int, limit: int) -> Sequence[int]:
    return connection.scalars(_ORIGINS, {"id": variable_id, "start": start, "end": end, "limit": limit}).all()
