"""What a worker does, however the work reaches it."""

import faulthandler
import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from app.config import Config
from app.service.admin import upkeep
from app.service.database import Database, Unavailable
from app.service.forecasts.issuing import issue_if_unreadable
from app.service.slots import thinning
from app.service.streams import catalog
from app.service.training import attempts
from app.service.training.attempts import Attempt, DueStream, Trainer

log = logging.getLogger(__name__)

LOOK_EVERY = 0.25
PRUNE_EVERY, THIN_EVERY = 3600, 86_400
LAST_WORDS_SECONDS = 10
TURN_SECONDS = 5


class Jobs:
    def __init__(self, database: Database, config: Config) -> None:
        self.database, self.config = database, config
        self.stopping = False  # once set, a turn ends with the training that is under way
        self._prune_at = self._thin_at = 0.0
        self._thinning: Iterator[None] = iter(())
        self._models_checked = False

    def due(self) -> list[DueStream]:
        """The streams to train, after any housekeeping whose time has come."""
        if not self._models_checked:
            self._check_models()
            self._models_checked = True
        if self.config.keep_forecasts_days and time.monotonic() >= self._prune_at:
            upkeep.prune_record(self.database, self.config.keep_forecasts_days)
            self._prune_at = time.monotonic() + PRUNE_EVERY
        if self.config.keep_tags_days and time.monotonic() >= self._thin_at:
            self._thinning = thinning.steps(self.database, self.config.keep_tags_days)
            self._thin_at = time.monotonic() + THIN_EVERY
        next(self._thinning, None)  # one step, so that neither trainings nor writes wait for long
        return attempts.due_streams(self.database)

    def train(self, stream: str) -> None:
        """The stream's turn: its targets one after another, until they are done or it must give way."""
        trainer, started = Trainer(self.database, stream), time.monotonic()
        try:
            while not self.stopping and (attempt := trainer.begin()):
                log.debug("training", extra=attempt.for_log)
                with self._time_limit(trainer, attempt):
                    trainer.carry_out(attempt)
                if self._must_give_way(stream, time.monotonic() - started):
                    break
        except Unavailable as error:
            log.warning("training must wait", extra={"stream": stream, "error": str(error)})
        except Exception:  # one stream must not end the others' worker
            log.exception("training failed", extra={"stream": stream})

    def _must_give_way(self, stream: str, seconds_had: float) -> bool:
        """To a stream that waits for its first model at once, and to any other when the turn has been long."""
        others = [each for each in attempts.due_streams(self.database) if each.name != stream]
        return any(each.is_new or seconds_had >= TURN_SECONDS for each in others)

    def _check_models(self) -> None:
        """After an upgrade the stored models may be of an older format, and a quiet stream has no write to tell."""
        for stream in catalog.names(self.database):
            try:
                issue_if_unreadable(self.database, stream)
            except Unavailable:
                raise
            except Exception:  # one stream must not keep the others from their training
                log.exception("checking the models failed", extra={"stream": stream})

    @contextmanager
    def _time_limit(self, trainer: Trainer, attempt: Attempt) -> Iterator[None]:
        """A training that hangs cannot be interrupted, so it ends the process, whose parent starts another."""
        seconds, thread = self.config.training_timeout_seconds, threading.get_ident()

        def end_process() -> None:
            try:
                stack = "".join(traceback.format_stack(sys._current_frames()[thread]))
                log.error("training took too long", extra=attempt.for_log | {"stack": stack})
                trainer.give_up(attempt, f"It took longer than the limit of {seconds:g} s.")
            finally:
                os._exit(1)

        timer = threading.Timer(seconds, end_process)
        timer.start()
        # In case the hung training holds the interpreter, or the stream's lock.
        faulthandler.dump_traceback_later(seconds + LAST_WORDS_SECONDS, exit=True)
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            faulthandler.cancel_dump_traceback_later()
