"""Trained models. The one that serves a variable keeps its arrays; those it replaced keep their summary."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from app.storage.tables import models

_IS_ACTIVE = models.c.arrays.is_not(None)
_OF_VARIABLES = models.c.variable_id.in_(bindparam("ids"))
_ACTIVE = select(models.c.variable_id, models.c.id, models.c.trained_at, models.c.arrays).where(
    _IS_ACTIVE, _OF_VARIABLES
)


def active(connection: Connection, variable_ids: Collection[int]) -> list[Row[*tuple[Any, ...]]]:
    return list(connection.execute(_ACTIVE, {"ids": list(variable_ids)}))


def retire(connection: Connection, variable_ids: Collection[int]) -> None:
    connection.execute(update(models).where(_IS_ACTIVE, models.c.variable_id.in_(variable_ids)).values(arrays=None))


def add(
    connection: Connection, variable_id: int, revision: int, trained_at: int, summary: dict[str, Any], arrays: bytes
) -> None:
    row = {"variable_id": variable_id, "revision": revision, "trained_at": trained_at, "summary": summary}
    connection.execute(insert(models), row | {"arrays": arrays})


def newest_first(
    connection: Connection, variable_ids: Collection[int], before: int | None, only_active: bool, limit: int
) -> list[Row[*tuple[Any, ...]]]:
    query = select(models.c.id).order_by(models.c.id.desc()).limit(limit)
    if before is not None:
        query = query.where(models.c.id < before)
    if only_active:
        query = query.where(_IS_ACTIVE)
    # One variable at a time walks the index backwards, and so never reads the years before the page.
    ids = [id for each in variable_ids for id in connection.scalars(query.where(models.c.variable_id == each))]
    columns = [column for column in models.c if column.name != "arrays"]
    page = models.c.id >= min(sorted(ids)[-limit:], default=0), models.c.id <= max(ids, default=0)
    rows = select(*columns, _IS_ACTIVE.label("active")).where(_OF_VARIABLES, *page).order_by(models.c.id.desc())
    return list(connection.execute(rows.where(_IS_ACTIVE) if only_active else rows, {"ids": list(variable_ids)}))
