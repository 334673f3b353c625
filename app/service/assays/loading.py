"""Store a file or a request's samples, in a stream that may have to be declared first. `import` and POST share it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from app.labfiles import Reading
from app.service.assays import ingest
from app.service.errors import Refusal
from app.service.streams.declaring import apply_settings, check_name
from app.service.streams.settings import StreamSettings
from app.service.streams.transaction import changing, stored_settings, viewing
from app.storage import streams
from app.storage.database import Database
from app.storage.streams import StreamRow


@dataclass(frozen=True)
class Load:
    stream: str
    reading: Reading
    settings: StreamSettings  # those that it was read with
    create: bool
    restore: bool = False


def declared(database: Database, name: str) -> StreamSettings | None:
    with database.reading() as connection:
        row = streams.find(connection, check_name(name))
    return stored_settings(row.settings) if row else None


def dry_run(database: Database, load: Load) -> dict[str, Any]:
    settings = {"settings": load.settings.model_dump(mode="json")}
    if load.create:
        return ingest.preview(None, load.reading) | settings
    with viewing(database, load.stream) as ledger:
        return ingest.preview(ledger, load.reading, load.restore) | settings


def store(
    database: Database, load: Load, sender: str, advance: Callable[[int], None] = lambda _: None
) -> tuple[dict[str, Any], StreamRow]:
    with changing(database, load.stream, load.settings if load.create else None) as ledger:
        if not ledger.row.revision:
            apply_settings(ledger, load.settings, sender)
        if _how_it_reads(ledger.settings) != _how_it_reads(load.settings):
            raise Refusal("conflict", "The stream's settings changed while its values were read. Try again.")
        receipt = ingest.record(ledger, load.reading, sender, load.restore, advance)
    return asdict(receipt), ledger.row


def _how_it_reads(settings: StreamSettings) -> object:
    return settings.timezone, settings.expected
