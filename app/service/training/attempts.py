"""Train a stream's models from one snapshot, and publish them if they are still wanted."""

import logging
import time
from dataclasses import dataclass, field

from app.forecasting import History, Model, assays_needed, train
from app.service.forecasts.issuing import issue
from app.service.streams.settings import StreamSettings
from app.service.streams.state import StreamState
from app.service.streams.transaction import StreamTransaction, changing, viewing
from app.service.training import models, schedule, windows
from app.storage import streams
from app.storage.database import Database, Unavailable
from app.times import now

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Attempt:
    stream: str
    number: int  # since the last training that succeeded
    trainings_asked: int  # when it began


@dataclass
class Outcome:
    seen: StreamState  # the stream as it was when its history was read
    models: dict[str, Model | None] = field(default_factory=dict)  # None where the assays are too few
    failures: list[str] = field(default_factory=list)
    seconds: float = 0.0


def ask_now(stream: StreamTransaction) -> None:
    stream.schedule = schedule.ask_at_once(stream.schedule, now())


def due_streams(database: Database) -> list[str]:
    with database.reading() as connection:
        return streams.awaiting_training(connection, now())


def train_if_due(database: Database, name: str) -> None:
    if attempt := begin(database, name):
        carry_out(database, attempt)


def begin(database: Database, name: str) -> Attempt | None:
    """None if no training is due."""
    with changing(database, name) as stream:
        if not schedule.is_due(stream.schedule, now()):
            return None
        stream.schedule = schedule.begin(stream.schedule, now())
    return Attempt(name, stream.schedule.attempts, stream.schedule.trainings_asked)


def carry_out(database: Database, attempt: Attempt) -> None:
    try:
        if not publish(database, fit(database, attempt.stream)):
            log.info("training dropped as out of date", extra={"stream": attempt.stream})
    except Unavailable:
        raise
    except Exception as error:
        log.exception("training failed", extra={"stream": attempt.stream})
        give_up(database, attempt, _in_words(error))


def give_up(database: Database, attempt: Attempt, reason: str) -> None:
    """Say why an attempt failed, unless another worker has done its work meanwhile."""
    with changing(database, attempt.stream) as stream:
        if stream.schedule.trainings_done < attempt.trainings_asked:
            stream.schedule = schedule.fail(stream.schedule, reason, now())


def fit(database: Database, name: str) -> Outcome:
    """No lock is held meanwhile, so the stream goes on taking assays."""
    started = time.perf_counter()
    with viewing(database, name) as stream:
        by_target = windows.read_all(stream)
    outcome = Outcome(stream.stored_state())
    for target, window in by_target.items():
        try:
            outcome.models[target] = _fit_target(stream.settings, target, window)
        except Exception as error:  # one target's failure must not hold the others back
            log.exception("training failed", extra={"stream": name, "variable": target})
            outcome.failures.append(f"{target}: {_in_words(error)}")
    outcome.seconds = time.perf_counter() - started
    return outcome


def publish(database: Database, outcome: Outcome) -> bool:
    """False if the settings have changed meanwhile, or another worker has published the same or something newer."""
    seen, asked = outcome.seen, outcome.seen.schedule.trainings_asked
    with changing(database, seen.name) as stream:
        if stream.schedule.trainings_done >= asked or stream.schedule.trained_revision > seen.revision:
            return False
        if seen.settings.basis(seen.settings.in_use) != stream.settings.basis(stream.settings.in_use):
            stream.schedule = schedule.start_over(stream.schedule)
            return False
        models.retire(stream, outcome.models)
        for model in filter(None, outcome.models.values()):
            models.add(stream, model, seen.revision)
        stream.schedule = schedule.note_published(stream.schedule, seen.revision, outcome.seconds)
        if outcome.failures:
            stream.schedule = schedule.fail(stream.schedule, "; ".join(outcome.failures), now())
        else:
            stream.schedule = schedule.succeed(stream.schedule, asked, now())
        issue(stream)
    log.info("trained", extra={"stream": seen.name, "revision": seen.revision, "seconds": round(outcome.seconds, 3)})
    return True


def _fit_target(settings: StreamSettings, target: str, window: History | None) -> Model | None:
    if window is None or assays_needed(window, target, settings.horizon, settings.method):
        return None
    return train(window, target, settings.horizon, settings.method, settings.bins)


def _in_words(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__
