"""Which streams there are, and which have changed."""

from app.service.streams.settings import StreamSettings, check_stream_name, stored_settings
from app.service.streams.state import StreamState
from app.storage import streams
from app.storage.database import Database


def names(database: Database) -> list[str]:
    with database.reading() as connection:
        return list(streams.versions(connection))


def settings_of(database: Database, name: str) -> StreamSettings | None:
    """None if the stream is not declared."""
    with database.reading() as connection:
        row = streams.find(connection, check_stream_name(name))
    return stored_settings(row.settings) if row else None


def states(database: Database, names: list[str]) -> list[StreamState]:
    """Of those that exist."""
    with database.reading() as connection:
        rows = streams.find_many(connection, names)
    return [StreamState.of(row) for row in rows]


def versions_if_changed(database: Database, known_sum: int | None) -> tuple[int, dict[str, int]]:
    """The sum of all streams' versions, and each stream's unless that sum is the one known."""
    with database.reading() as connection:
        total = streams.sum_of_versions(connection)
        return total, {} if total == known_sum else streams.versions(connection)
