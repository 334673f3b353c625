"""Train one target's model, and publish it if it is still wanted."""

import logging
import time
from dataclasses import dataclass

from app.forecasting import Model, assays_needed, train
from app.service.forecasts.issuing import issue
from app.service.streams.state import StreamState
from app.service.streams.transaction import StreamTransaction, changing, viewing
from app.service.training import models, schedule, windows
from app.service.training.windows import Windows
from app.storage import streams
from app.storage.database import Database, Unavailable
from app.storage.streams import DueStream
from app.times import now

__all__ = ["Attempt", "DueStream", "Trainer", "ask_now", "due_streams", "train_if_due"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Attempt:
    stream: str
    target: str
    number: int  # since the target's last training that succeeded
    request: int  # the last that had asked for it when it began

    @property
    def for_log(self) -> dict[str, object]:
        return {"stream": self.stream, "variable": self.target, "attempt": self.number}


@dataclass(frozen=True)
class Outcome:
    seen: StreamState  # the stream as it was when its history was read
    model: Model | None  # None if the assays are too few
    seconds: float


def ask_now(stream: StreamTransaction) -> None:
    stream.schedule = schedule.ask_at_once(stream.schedule, stream.settings.targets, now())


def due_streams(database: Database) -> list[DueStream]:
    with database.reading() as connection:
        return streams.awaiting_training(connection, now())


def train_if_due(database: Database, name: str) -> None:
    """Every target that is due."""
    trainer = Trainer(database, name)
    while attempt := trainer.begin():
        trainer.carry_out(attempt)


class Trainer:
    """Trains a stream's targets one after another, from one read of its history for as long as that will do."""

    def __init__(self, database: Database, stream: str) -> None:
        self.database, self.stream = database, stream
        self._windows: Windows | None = None
        self._tried: set[str] = set()

    def begin(self) -> Attempt | None:
        """None when each target that is due has been tried once."""
        with changing(self.database, self.stream) as stream:
            due = [target for target in schedule.due_targets(stream.schedule, now()) if target not in self._tried]
            if not due:
                return None
            stream.schedule = schedule.begin(stream.schedule, due[0], now())
        self._tried.add(due[0])
        waiting = stream.schedule.waiting[due[0]]
        return Attempt(self.stream, due[0], waiting.attempts, waiting.last_request)

    def carry_out(self, attempt: Attempt) -> None:
        try:
            if not self.publish(attempt, self.fit(attempt)):
                log.info("training dropped as out of date", extra=attempt.for_log)
        except Unavailable:
            raise
        except Exception as error:
            log.exception("training failed", extra=attempt.for_log)
            self.give_up(attempt, str(error).partition("\n")[0] or type(error).__name__)

    def fit(self, attempt: Attempt) -> Outcome:
        """No lock is held meanwhile, so the stream goes on taking assays."""
        started = time.perf_counter()
        read, target = self._windows_for(attempt), attempt.target
        window, settings, model = read.of(target), read.state.settings, None
        if window is not None and not assays_needed(window, target, settings.horizon, settings.method):
            model = train(window, target, settings.horizon, settings.method, settings.bins)
        return Outcome(read.state, model, time.perf_counter() - started)

    def publish(self, attempt: Attempt, outcome: Outcome) -> bool:
        """False if the settings have changed meanwhile, or another worker has published the same or something newer."""
        seen, target = outcome.seen, attempt.target
        with changing(self.database, self.stream) as stream:
            if not schedule.would_answer(stream.schedule, target, seen.schedule.requests):
                return False
            if seen.settings.basis(seen.settings.in_use) != stream.settings.basis(stream.settings.in_use):
                stream.schedule = schedule.start_over(stream.schedule, target)
                return False
            models.retire(stream, [target])
            if outcome.model:
                models.add(stream, outcome.model, seen.revision)
                stream.schedule = schedule.note_published(stream.schedule, seen.revision, outcome.seconds)
            stream.schedule = schedule.succeed(stream.schedule, target, seen.schedule.requests, now())
            issue(stream, only=[target])
        log.info("trained", extra=attempt.for_log | {"revision": seen.revision, "seconds": round(outcome.seconds, 3)})
        return True

    def give_up(self, attempt: Attempt, reason: str) -> None:
        """Say why an attempt failed, unless another worker has done its work meanwhile."""
        with changing(self.database, self.stream) as stream:
            if schedule.would_answer(stream.schedule, attempt.target, attempt.request):
                stream.schedule = schedule.fail(stream.schedule, attempt.target, reason, now())

    def _windows_for(self, attempt: Attempt) -> Windows:
        if self._windows is None or not self._windows.serve(attempt.target, attempt.request):
            self._windows = None  # so that two are never in memory
            with viewing(self.database, self.stream) as stream:
                self._windows = windows.read(stream, attempt.target)
        return self._windows
