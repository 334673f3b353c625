"""A stream's row, its variables and its log of revisions."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, select, update

from app.storage.database import insert_new
from app.storage.tables import revisions, streams, variables


@dataclass
class StreamRow:
    id: int
    name: str
    settings: str  # JSON
    outlooks: str = "{}"  # JSON: the current forecast of each target
    version: int = 0  # rises whenever this row changes, so that other processes notice
    revision: int = 0  # rises whenever a user changes the stream
    exclusions: list[dict[str, Any]] = field(default_factory=list)
    issue_at: int | None = None  # when a slot of inputs will be over, and so change the forecasts
    reach: int = 0  # the furthest that any recorded forecast looked ahead
    fresh_slots: list[int] = field(default_factory=list)  # targets changed in these since a training was asked for
    trainings_asked: int = 0
    trainings_done: int = 0
    trained_revision: int = 0
    asked_at: int | None = None  # since when a training has been waiting
    attempts: int = 0  # trainings begun since the last that succeeded
    retry_at: int = 0
    failure: str | None = None
    failures: int = 0
    training_seconds: float | None = None


# Statements on the path of every POST and poll are built once.
_FIND = select(streams).where(streams.c.name == bindparam("name"))
_LOCK = _FIND.with_for_update(key_share=True)
_SAVE = update(streams).where(streams.c.id == bindparam("stream_id"))
_PULSE = select(func.sum(streams.c.version))
_VARIABLES = select(variables.c.name, variables.c.id).where(variables.c.stream_id == bindparam("stream_id"))
_LOG = insert(revisions)


def find(connection: Connection, name: str, lock: bool = False) -> StreamRow | None:
    row = connection.execute(_LOCK if lock else _FIND, {"name": name}).mappings().first()
    return StreamRow(**row) if row else None


def find_many(connection: Connection, names: Collection[str]) -> list[StreamRow]:
    return [StreamRow(**row) for row in connection.execute(select(streams).where(streams.c.name.in_(names))).mappings()]


def create(connection: Connection, name: str, settings: str) -> bool:
    """False if the stream was there already."""
    columns = {key: value for key, value in vars(StreamRow(0, name, settings)).items() if key != "id"}
    return connection.scalar(insert_new(connection, streams).values(columns).returning(streams.c.id)) is not None


def save(connection: Connection, row: StreamRow, before: StreamRow) -> None:
    if row != before:
        row.version += 1
        changes = {key: value for key, value in vars(row).items() if value != getattr(before, key)}
        connection.execute(_SAVE, changes | {"stream_id": row.id})


def pulse(connection: Connection) -> int:
    """A number that rises whenever any stream changes."""
    return int(connection.scalar(_PULSE) or 0)


def versions(connection: Connection) -> dict[str, int]:
    return dict(connection.execute(select(streams.c.name, streams.c.version)).all())


def awaiting_training(connection: Connection, now: int) -> list[str]:
    """Longest waiting first, and those that have failed last."""
    due = (streams.c.trainings_asked > streams.c.trainings_done) & (streams.c.retry_at <= now)
    return list(connection.scalars(select(streams.c.name).where(due).order_by(streams.c.attempts, streams.c.asked_at)))


def variable_ids(connection: Connection, stream_id: int) -> dict[str, int]:
    return dict(connection.execute(_VARIABLES, {"stream_id": stream_id}).all())


def add_variables(connection: Connection, stream_id: int, names: Collection[str]) -> None:
    if names:
        connection.execute(insert(variables), [{"stream_id": stream_id, "name": name} for name in names])


def log_revision(connection: Connection, row: StreamRow, at: int, sender: str, change: str) -> None:
    connection.execute(
        _LOG, {"stream_id": row.id, "revision": row.revision, "at": at, "sender": sender, "change": change}
    )


def receipts(connection: Connection, stream_id: int, wanted: list[int]) -> dict[int, tuple[int, str]]:
    """When each revision was made, and by whom."""
    query = select(revisions.c.revision, revisions.c.at, revisions.c.sender).where(revisions.c.stream_id == stream_id)
    found: dict[int, tuple[int, str]] = {}
    for first in range(0, len(wanted), 5000):  # databases limit the parameters of a statement
        rows = connection.execute(query.where(revisions.c.revision.in_(wanted[first : first + 5000])))
        found |= {revision: (at, sender) for revision, at, sender in rows}
    return found
