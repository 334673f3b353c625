"""Trained models. The one that serves a variable keeps its arrays; those it replaced keep their summary."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, insert, select, update

from app.storage.tables import models


class ActiveRow(NamedTuple):
    id: int
    variable_id: int
    trained_at: int
    size: int  # of its arrays, in bytes. Both databases know it without reading them.


class SummaryRow(NamedTuple):
    id: int
    variable_id: int
    trained_at: int
    revision: int
    summary: dict[str, Any]  # JSON, as the release that trained it wrote it
    active: bool


_IS_ACTIVE = models.c.arrays.is_not(None)
_OF_VARIABLES = models.c.variable_id.in_(bindparam("ids"))
_ACTIVE = select(*models.c["id", "variable_id", "trained_at"], func.length(models.c.arrays)).where(
    _IS_ACTIVE, _OF_VARIABLES
)
_ARRAYS = select(models.c.arrays).where(models.c.id == bindparam("id"))
_SUMMARIES = select(*models.c["id", "variable_id", "trained_at", "revision", "summary"], _IS_ACTIVE)


def active(connection: Connection, variable_ids: Collection[int]) -> list[ActiveRow]:
    return list(map(ActiveRow._make, connection.execute(_ACTIVE, {"ids": list(variable_ids)})))


def arrays(connection: Connection, id: int) -> bytes:
    stored: bytes = connection.execute(_ARRAYS, {"id": id}).scalar_one()
    return stored


def retire(connection: Connection, variable_ids: Collection[int]) -> None:
    connection.execute(update(models).where(_IS_ACTIVE, models.c.variable_id.in_(variable_ids)).values(arrays=None))


def add(
    connection: Connection, variable_id: int, revision: int, trained_at: int, summary: dict[str, Any], arrays: bytes
) -> None:
    row = {"variable_id": variable_id, "revision": revision, "trained_at": trained_at, "summary": summary}
    connection.execute(insert(models), row | {"arrays": arrays})


def newest_first(
    connection: Connection, variable_ids: Collection[int], before: int | None, only_active: bool, limit: int
) -> list[SummaryRow]:
    query = select(models.c.id).order_by(models.c.id.desc()).limit(limit)
    if before is not None:
        query = query.where(models.c.id < before)
    if only_active:
        query = query.where(_IS_ACTIVE)
    # One variable at a time walks the index backwards, and so never reads the years before the page.
    ids = [id for each in variable_ids for id in connection.scalars(query.where(models.c.variable_id == each))]
    page = models.c.id >= min(sorted(ids)[-limit:], default=0), models.c.id <= max(ids, default=0)
    summaries = _SUMMARIES.where(_OF_VARIABLES, *page).order_by(models.c.id.desc())
    rows = connection.execute(summaries.where(_IS_ACTIVE) if only_active else summaries, {"ids": list(variable_ids)})
    return list(map(SummaryRow._make, rows))
