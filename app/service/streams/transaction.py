"""One stream as one transaction sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from sqlalchemy import Connection

from app.service.assays.values import Period, StoredValues
from app.service.errors import no_such_stream
from app.service.streams.settings import StreamSettings, stored_settings
from app.service.streams.state import StreamState
from app.storage import streams
from app.storage.database import Database
from app.storage.streams import StreamRow
from app.times import now


class StreamTransaction:
    """The parts of the stream's row, and the way to its stored values.

    Each part is immutable, and one module decides what replaces it. `changing` saves them all at the end.
    """

    def __init__(self, connection: Connection, row: StreamRow) -> None:
        self.connection = connection
        self.id, self.name = row.id, row.name
        self.revision = row.revision
        self.exclusions = row.exclusions  # streams/exclusions.py
        self.issued = row.issued  # forecasts/issuing.py
        self.schedule = row.schedule  # training/schedule.py
        self._settings = row.settings  # streams/declaring.py
        self._stored = row

    @property
    def settings(self) -> StreamSettings:
        return stored_settings(self._settings)

    @property
    def has_new_settings(self) -> bool:
        return self._settings != self._stored.settings

    @property
    def excluded(self) -> list[Period]:
        return [(exclusion.start, exclusion.end) for exclusion in self.exclusions]

    @cached_property
    def variable_ids(self) -> dict[str, int]:
        return streams.variable_ids(self.connection, self.id)

    @cached_property
    def values(self) -> StoredValues:
        return StoredValues(self.connection, self.settings, self.variable_ids)

    def replace_settings(self, new: StreamSettings) -> None:
        streams.add_variables(self.connection, self.id, [name for name in new.by_name if name not in self.variable_ids])
        self._settings = new.model_dump_json()
        self.variable_ids = streams.variable_ids(self.connection, self.id)
        self.values = StoredValues(self.connection, self.settings, self.variable_ids)

    def raise_revision(self, sender: str, change: str) -> None:
        self.revision += 1
        streams.log_revision(self.connection, self.id, self.revision, now(), sender, change)

    def save(self) -> None:
        row = replace(
            self._stored,
            settings=self._settings,
            revision=self.revision,
            exclusions=self.exclusions,
            issued=self.issued,
            schedule=self.schedule,
        )
        self._stored = streams.save(self.connection, row, self._stored)

    def stored_state(self) -> StreamState:
        """As the transaction found the stream or, once `changing` has ended, as it left it."""
        return StreamState.of(self._stored)


@contextmanager
def viewing(database: Database, name: str) -> Iterator[StreamTransaction]:
    with database.reading() as connection:
        yield _open(connection, name, lock=False)


@contextmanager
def changing(database: Database, name: str, declare: StreamSettings | None = None) -> Iterator[StreamTransaction]:
    """Writes to a stream take turns: this holds its row's lock until the commit.

    With `declare`, a stream that is not there yet is made, at revision 0.
    """
    with database.writing() as connection:
        if declare is not None:
            streams.create(connection, name, declare.model_dump_json())
        stream = _open(connection, name, lock=True)
        yield stream
        stream.save()


def _open(connection: Connection, name: str, lock: bool) -> StreamTransaction:
    row = streams.find(connection, name, lock) if name.isprintable() else None
    if row is None:
        raise no_such_stream(name)
    return StreamTransaction(connection, row)
