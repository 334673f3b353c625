"""On SQLite there is one worker, and it takes the streams that are due in turn."""

import logging
import signal
import threading

from app.service.database import Unavailable
from app.worker.jobs import LOOK_EVERY, Jobs

log = logging.getLogger(__name__)


def run(jobs: Jobs) -> None:
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        jobs.stopping = True
        # From another thread, since the handler may interrupt this one while it holds the event's lock.
        threading.Thread(target=stop.set).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    if not jobs.database.become_only_worker():
        log.warning("waiting for the other worker to end")
    while not stop.wait(LOOK_EVERY):
        if not jobs.database.become_only_worker():
            continue
        try:
            _give_each_a_turn(jobs)
        except Unavailable as error:
            log.warning("waiting for the database", extra={"error": str(error)})
            stop.wait(2)


def _give_each_a_turn(jobs: Jobs) -> None:
    """What is due is read again after every turn, so that a new stream need not wait for all the others."""
    served: set[str] = set()
    while not jobs.stopping and (due := [each.name for each in jobs.due() if each.name not in served]):
        served.add(due[0])
        jobs.train(due[0])
