"""On SQLite there is one worker, and it takes the streams that are due in turn."""

import logging
import signal
import threading

from app.service.database import Unavailable
from app.worker.jobs import LOOK_EVERY, Jobs

log = logging.getLogger(__name__)


def run(jobs: Jobs) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread, since the handler may interrupt this one while it holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    if not jobs.database.become_only_worker():
        log.warning("waiting for the other worker to end")
    while not stop.wait(LOOK_EVERY):
        if not jobs.database.become_only_worker():
            continue
        try:
            for stream in jobs.due():
                if not stop.is_set():
                    jobs.train(stream)
        except Unavailable as error:
            log.warning("waiting for the database", extra={"error": str(error)})
            stop.wait(2)
