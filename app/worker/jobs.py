"""What a worker does, however the work reaches it."""

import faulthandler
import logging
import time

from app.config import Config
from app.service import training, upkeep
from app.storage.database import Database, Unavailable

log = logging.getLogger(__name__)

LOOK_EVERY = 0.25
PRUNE_EVERY = 3600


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
        # A training that hangs cannot be interrupted, so it ends the process. Whatever started that starts another.
        faulthandler.dump_traceback_later(self.config.training_timeout_seconds, exit=True)
        try:
            training.train_if_due(self.database, stream)
        except Unavailable as error:
            log.warning("training must wait", extra={"stream": stream, "error": str(error)})
        except Exception:  # the attempt is counted already, so the stream backs off
            log.exception("training failed", extra={"stream": stream})
        finally:
            faulthandler.cancel_dump_traceback_later()
