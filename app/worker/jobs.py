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
from app.service.training import attempts as training
from app.storage.database import Database, Unavailable
from app.storage.streams import StreamRow

log = logging.getLogger(__name__)

LOOK_EVERY = 0.25
PRUNE_EVERY = 3600
LAST_WORDS_SECONDS = 10


class Jobs:
    def __init__(self, database: Database, config: Config) -> None:
        self.database, self.config = database, config
        self._prune_at = 0.0

    def due(self) -> list[str]:
        if self.config.keep_forecasts_days and time.monotonic() >= self._prune_at:
            upkeep.prune_record(self.database, self.config.keep_forecasts_days)
            self._prune_at = time.monotonic() + PRUNE_EVERY
        return training.due_streams(self.database)

    def train(self, stream: str) -> None:
        try:
            if begun := training.begin(self.database, stream):
                log.debug("training", extra={"stream": stream, "attempt": begun.attempts})
                with self._time_limit(begun):
                    training.carry_out(self.database, begun)
        except Unavailable as error:
            log.warning("training must wait", extra={"stream": stream, "error": str(error)})
        except Exception:  # one stream must not end the others' worker
            log.exception("training failed", extra={"stream": stream})

    @contextmanager
    def _time_limit(self, begun: StreamRow) -> Iterator[None]:
        """A training that hangs cannot be interrupted, so it ends the process, whose parent starts another."""
        seconds, trainer = self.config.training_timeout_seconds, threading.get_ident()

        def end_process() -> None:
            try:
                stack = "".join(traceback.format_stack(sys._current_frames()[trainer]))
                log.error("training took too long", extra={"stream": begun.name, "stack": stack})
                training.give_up(self.database, begun, f"It took longer than the limit of {seconds:g} s.")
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
