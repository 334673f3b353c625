"""Train a stream's models from one snapshot, and publish them if they are still wanted."""

import logging
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from app.forecasting import History, Model, assays_needed, train
from app.service.forecasts.issuing import issue
from app.service.streams.transaction import Ledger, changing, stored_settings, viewing
from app.service.training import schedule
from app.storage import models, streams
from app.storage.database import Database, Unavailable
from app.storage.streams import StreamRow
from app.times import now

log = logging.getLogger(__name__)

STOPPED = "The worker stopped in the middle of it."


@dataclass
class Training:
    seen: StreamRow  # the stream as it was in the snapshot
    models: dict[str, Model | None] = field(default_factory=dict)  # None where the data is not enough
    failures: list[str] = field(default_factory=list)
    seconds: float = 0.0


def due_streams(database: Database) -> list[str]:
    with database.reading() as connection:
        return streams.awaiting_training(connection, now())


def train_if_due(database: Database, name: str) -> None:
    if begun := begin(database, name):
        carry_out(database, begun)


def begin(database: Database, name: str) -> StreamRow | None:
    """Count the attempt as failed until it succeeds, so that a training which kills its worker backs off too."""
    with changing(database, name) as ledger:
        row = ledger.row
        if not schedule.is_waiting(row) or row.retry_at > now():
            return None
        if row.attempts and row.failure in (None, STOPPED):
            row.failure, row.failures = STOPPED, row.failures + 1
        row.attempts += 1
        row.retry_at = now() + schedule.backoff(row.attempts)
    return row


def carry_out(database: Database, begun: StreamRow) -> None:
    try:
        if not publish(database, fit(database, begun.name)):
            log.info("training dropped as out of date", extra={"stream": begun.name})
    except Unavailable:
        raise
    except Exception as error:
        log.exception("training failed", extra={"stream": begun.name})
        give_up(database, begun, _in_words(error))


def give_up(database: Database, begun: StreamRow, reason: str) -> None:
    """Say why an attempt failed, unless another worker has done its work meanwhile."""
    with changing(database, begun.name) as ledger:
        if ledger.row.trainings_done < begun.trainings_asked:
            _back_off(ledger.row, reason)


def _back_off(row: StreamRow, reason: str) -> None:
    row.failure, row.failures = f"{reason[:500].rstrip('.')}.", row.failures + 1
    row.retry_at = now() + schedule.backoff(max(row.attempts, 1))


def _in_words(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__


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
            training.failures.append(f"{target}: {_in_words(error)}")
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
        row, current = ledger.row, ledger.settings
        if row.trainings_done >= seen.trainings_asked or row.trained_revision > seen.revision:
            return False
        if then.basis(then.in_use) != current.basis(current.in_use):
            row.attempts, row.retry_at = 0, 0
            return False
        models.retire(ledger.connection, [ledger.ids[target] for target in training.models])
        for target, model in training.models.items():
            if model is not None:
                summary = asdict(model.summary()) | {"method": current.method}
                models.add(ledger.connection, ledger.ids[target], seen.revision, now(), summary, model.to_bytes())
        row.trained_revision, row.training_seconds = seen.revision, training.seconds
        if training.failures:
            _back_off(row, "; ".join(training.failures))
        else:
            row.trainings_done, row.attempts, row.retry_at, row.failure = seen.trainings_asked, 0, 0, None
            row.asked_at = now() if schedule.is_waiting(row) else None
        issue(ledger)
    log.info("trained", extra={"stream": seen.name, "revision": seen.revision, "seconds": round(training.seconds, 3)})
    return True
