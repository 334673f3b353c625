"""A stream's row, its variables and its log of revisions."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, RowMapping, bindparam, func, insert, select, update

from app.storage.database import insert_new
from app.storage.tables import revisions, streams, variables


@dataclass(frozen=True)
class ExcludedPeriod:
    id: int
    start: int
    end: int
    reason: str | None
    sender: str
    created_at: int


@dataclass(frozen=True)
class Issued:
    """What the last issue of forecasts left behind."""

    forecasts: str = "{}"  # JSON: the current forecast of each target
    again_at: int | None = None  # when a slot of inputs will be over, and so change them
    furthest_ahead: int = 0  # the longest time from an origin to a recorded forecast


@dataclass(frozen=True)
class Waiting:
    """A target that waits for a training. These names are the stored format."""

    first_request: int  # the numbers of the oldest and the newest request that no training has answered
    last_request: int
    attempts: int = 0
    retry_at: int = 0
    failure: str | None = None


@dataclass(frozen=True)
class Schedule:
    """Which targets wait for a training, and how the last ones went."""

    fresh_slots: tuple[int, ...] = ()  # targets changed in these since all were asked to train
    requests: int = 0  # for a training, ever
    waiting: dict[str, Waiting] = field(default_factory=dict)  # by target
    asked_at: int | None = None  # since when the stream has waited for a worker; None if no target waits
    trained_revision: int = 0  # of the newest model; 0 if there has been none
    failures: int = 0
    training_seconds: float | None = None


class DueStream(NamedTuple):
    name: str
    is_new: bool  # it has never had a model, nor failed to get one


@dataclass(frozen=True)
class StreamRow:
    id: int
    name: str
    settings: str  # JSON
    version: int = 0  # rises whenever this row changes, so that other processes notice
    revision: int = 0  # rises whenever a user changes the stream
    exclusions: tuple[ExcludedPeriod, ...] = ()
    issued: Issued = Issued()
    schedule: Schedule = Schedule()


# The keys under which the fields of an `ExcludedPeriod` are stored.
_EXCLUSION_KEYS = ("id", "from", "to", "reason", "sender", "created_at")


def _from_columns(columns: RowMapping) -> StreamRow:
    schedule = Schedule(
        fresh_slots=tuple(columns["fresh_slots"]),
        requests=columns["trainings_asked"],
        waiting={target: Waiting(**fields) for target, fields in columns["waiting"].items()},
        asked_at=columns["asked_at"],
        trained_revision=columns["trained_revision"],
        failures=columns["failures"],
        training_seconds=columns["training_seconds"],
    )
    return StreamRow(
        id=columns["id"],
        name=columns["name"],
        settings=columns["settings"],
        version=columns["version"],
        revision=columns["revision"],
        exclusions=tuple(ExcludedPeriod(*(each[key] for key in _EXCLUSION_KEYS)) for each in columns["exclusions"]),
        issued=Issued(columns["outlooks"], columns["issue_at"], columns["reach"]),
        schedule=schedule,
    )


def _to_columns(row: StreamRow) -> dict[str, Any]:
    schedule = row.schedule
    return {
        "name": row.name,
        "settings": row.settings,
        "version": row.version,
        "revision": row.revision,
        "exclusions": [dict(zip(_EXCLUSION_KEYS, vars(each).values(), strict=True)) for each in row.exclusions],
        "outlooks": row.issued.forecasts,
        "issue_at": row.issued.again_at,
        "reach": row.issued.furthest_ahead,
        "fresh_slots": schedule.fresh_slots,
        "trainings_asked": schedule.requests,
        "waiting": {target: vars(each) for target, each in schedule.waiting.items()},
        "asked_at": schedule.asked_at,
        "trained_revision": schedule.trained_revision,
        "failures": schedule.failures,
        "training_seconds": schedule.training_seconds,
        # So that one query finds the streams that are due.
        "retry_at": min((each.retry_at for each in schedule.waiting.values()), default=0),
        "attempts": min((each.attempts for each in schedule.waiting.values()), default=0),
    }


# Statements on the path of every POST and poll are built once.
_FIND = select(streams).where(streams.c.name == bindparam("name"))
_LOCK = _FIND.with_for_update(key_share=True)
_SETTINGS = _FIND.with_only_columns(streams.c.settings)
_SAVE = update(streams).where(streams.c.id == bindparam("stream_id"))
_SUM_OF_VERSIONS = select(func.sum(streams.c.version))
_VARIABLES = select(variables.c.name, variables.c.id).where(variables.c.stream_id == bindparam("stream_id"))
_LOG = insert(revisions)


def find(connection: Connection, name: str, lock: bool = False) -> StreamRow | None:
    row = connection.execute(_LOCK if lock else _FIND, {"name": name}).mappings().first()
    return _from_columns(row) if row else None


def settings(connection: Connection, name: str) -> str | None:
    document: str | None = connection.scalar(_SETTINGS, {"name": name})
    return document


def find_many(connection: Connection, names: Collection[str]) -> list[StreamRow]:
    return list(map(_from_columns, connection.execute(select(streams).where(streams.c.name.in_(names))).mappings()))


def create(connection: Connection, name: str, settings: str) -> None:
    """A stream that is there already stays as it is."""
    columns = _to_columns(StreamRow(0, name, settings)) | {"summarised": True}
    connection.execute(insert_new(connection, streams).values(columns))


def save(connection: Connection, row: StreamRow, before: StreamRow) -> StreamRow:
    """Write the columns that differ, under a new version. Returns the row as it is now stored."""
    if row == before:
        return row
    saved, stored = replace(row, version=before.version + 1), _to_columns(before)
    changes = {column: value for column, value in _to_columns(saved).items() if value != stored[column]}
    connection.execute(_SAVE, changes | {"stream_id": row.id})
    return saved


def sum_of_versions(connection: Connection) -> int:
    """It rises whenever any stream changes."""
    return int(connection.scalar(_SUM_OF_VERSIONS) or 0)


def versions(connection: Connection) -> dict[str, int]:
    return dict(connection.execute(select(streams.c.name, streams.c.version)).all())


def awaiting_training(connection: Connection, now: int) -> list[DueStream]:
    """The new ones first, then the longest waiting, and those that have only failed trainings last."""
    is_new = (streams.c.trained_revision == 0) & (streams.c.failures == 0)
    query = select(streams.c.name, is_new).where(streams.c.asked_at.is_not(None), streams.c.retry_at <= now)
    rows = connection.execute(query.order_by(streams.c.attempts, is_new.desc(), streams.c.asked_at))
    return list(map(DueStream._make, rows))


def not_summarised(connection: Connection) -> list[str]:
    return list(connection.scalars(select(streams.c.name).where(~streams.c.summarised)))


def note_summarised(connection: Connection, stream_id: int) -> bool:
    """False if that was noted already."""
    statement = update(streams).where(streams.c.id == stream_id, ~streams.c.summarised).values(summarised=True)
    return bool(connection.execute(statement).rowcount)


def variable_ids(connection: Connection, stream_id: int) -> dict[str, int]:
    return dict(connection.execute(_VARIABLES, {"stream_id": stream_id}).all())


def add_variables(connection: Connection, stream_id: int, names: Collection[str]) -> None:
    if names:
        connection.execute(insert(variables), [{"stream_id": stream_id, "name": name} for name in names])


def log_revision(connection: Connection, stream_id: int, revision: int, at: int, sender: str, change: str) -> None:
    connection.execute(
        _LOG, {"stream_id": stream_id, "revision": revision, "at": at, "sender": sender, "change": change}
    )


def times_and_senders(connection: Connection, stream_id: int, wanted: list[int]) -> dict[int, tuple[int, str]]:
    """When each revision was made, and by whom."""
    query = select(revisions.c.revision, revisions.c.at, revisions.c.sender).where(revisions.c.stream_id == stream_id)
    found: dict[int, tuple[int, str]] = {}
    for first in range(0, len(wanted), 5000):  # databases limit the parameters of a statement
        rows = connection.execute(query.where(revisions.c.revision.in_(wanted[first : first + 5000])))
        found |= {revision: (at, sender) for revision, at, sender in rows}
    return found
