"""Train a stream's models from one snapshot, and publish them if they are still wanted."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from app.forecasting import History, Model, assays_needed, train
from app.service import clock, schedule
from app.service.issuing import issue
from app.service.ledger import Ledger, changing, stored_settings, viewing
from app.storage import models, streams
from app.storage.database import Database
from app.storage.streams import StreamRow

log = logging.getLogger(__name__)


@dataclass
class Training:
    seen: StreamRow  # the stream as it was in the snapshot
    models: dict[str, Model | None] = field(default_factory=dict)  # None where the data is not enough
    failures: list[str] = field(default_factory=list)
    seconds: float = 0.0


def due_streams(database: Database) -> list[str]:
    with database.reading() as connection:
        return streams.awaiting_training(connection, clock.now())


def train_if_due(database: Database, name: str) -> None:
    if begin(database, name):
        publish(database, fit(database, name))


def begin(database: Database, name: str) -> bool:
    """Count the attempt as failed until it succeeds, so that a training which kills its worker backs off too."""
    with changing(database, name) as ledger:
        row = ledger.row
        if not schedule.is_waiting(row) or row.retry_at > clock.now():
            return False
        if row.attempts and row.failure is None:
            row.failure, row.failures = "The worker stopped in the middle of it.", row.failures + 1
        row.attempts += 1
        row.retry_at = clock.now() + schedule.backoff(row.attempts)
    return True


def fit(database: Database, name: str) -> Training:
    started = time.perf_counter()
    with viewing(database, name) as ledger:
        histories = dict(_histories(ledger))
    training, settings = Training(ledger.row), ledger.settings
    for target, history in histories.items():
        try:
            ready = history is not None and not assays_needed(history, target, settings.horizon, settings.method)
            training.models[target] = (
                train(history, target, settings.horizon, settings.method, settings.bins) if history and ready else None
            )
        except Exception as error:  # one target's failure must not hold the others back
            log.exception("training failed", extra={"stream": name, "variable": target})
            training.failures.append(f"{target}: {str(error) or type(error).__name__}")
    training.seconds = time.perf_counter() - started
    return training


def _histories(ledger: Ledger) -> Iterator[tuple[str, History | None]]:
    by_origin: dict[int, History] = {}
    for target in ledger.settings.targets:
        origin = schedule.training_origin(ledger, target)
        if origin is not None and origin not in by_origin:
            by_origin[origin] = schedule.training_history(ledger, ledger.settings.in_use, origin)
        yield target, None if origin is None else by_origin[origin]


def publish(database: Database, training: Training) -> bool:
    """False if the settings have changed meanwhile, or another worker has published the same or something newer."""
    seen, then = training.seen, stored_settings(training.seen.settings)
    with changing(database, seen.name) as ledger:
        row, now = ledger.row, ledger.settings
        if row.trainings_done >= seen.trainings_asked or row.trained_revision > seen.revision:
            return False
        if then.basis(then.in_use) != now.basis(now.in_use):
            row.attempts, row.retry_at = 0, 0
            return False
        models.retire(ledger.connection, [ledger.ids[target] for target in training.models])
        for target, model in training.models.items():
            if model is not None:
                summary = model.summary() | {"method": now.method}
                models.add(ledger.connection, ledger.ids[target], seen.revision, clock.now(), summary, model.to_bytes())
        row.trained_revision, row.training_seconds = seen.revision, training.seconds
        if training.failures:
            row.failure, row.failures = f"{'; '.join(training.failures)[:500].rstrip('.')}.", row.failures + 1
            row.retry_at = clock.now() + schedule.backoff(max(row.attempts, 1))
        else:
            row.trainings_done, row.attempts, row.retry_at, row.failure = seen.trainings_asked, 0, 0, None
            row.asked_at = clock.now() if schedule.is_waiting(row) else None
        issue(ledger)
    log.info("trained", extra={"stream": seen.name, "revision": seen.revision, "seconds": round(training.seconds, 3)})
    return True
