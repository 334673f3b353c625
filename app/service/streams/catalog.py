"""Which streams there are, and which have changed."""

from dataclasses import dataclass

from app.service.streams.settings import StreamSettings, check_stream_name, stored_settings
from app.service.streams.state import StreamState
from app.storage import streams
from app.storage.database import Database, writable_server


def names(database: Database) -> list[str]:
    with database.reading() as connection:
        return list(streams.versions(connection))


def settings_of(database: Database, name: str) -> StreamSettings | None:
    """None if the stream is not declared."""
    with database.reading() as connection:
        document = streams.settings(connection, check_stream_name(name))
    return stored_settings(document) if document else None


def states(database: Database, names: list[str]) -> list[StreamState]:
    """Of those that exist."""
    with database.reading() as connection:
        rows = streams.find_many(connection, names)
    return [StreamState.of(row) for row in rows]


@dataclass(frozen=True)
class Mark:
    """While it stays the same, no stream has changed."""

    server: str  # versions can be compared only within one: a promoted standby may lack the last changes
    sum_of_versions: int


def versions_if_changed(database: Database, known: Mark | None) -> tuple[Mark, dict[str, int]]:
    """The present mark, and each stream's version unless that mark is the one known."""
    with database.reading() as connection:
        mark = Mark(writable_server(connection), streams.sum_of_versions(connection))
        return mark, {} if mark == known else streams.versions(connection)
