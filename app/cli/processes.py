"""Start the API and worker processes, keep them running, and leave none behind."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app import logs
from app.config import Config

if TYPE_CHECKING:
    from starlette.types import ASGIApp

log = logging.getLogger(__name__)

GRACE_SECONDS = 30
WORKER_GRACE_SECONDS = 5  # a training that is cut short is simply done again
# A frozen worker may hold SQLite's lock. It is killed well before the writers that wait for it give up.
HEARTBEAT_SECONDS, BEATS_MISSED_AT_MOST = 0.25, 60
SERVER_OPTIONS: dict[str, Any] = {
    "http": "app.api.protocol:Protocol",
    "ws": "none",
    "lifespan": "on",
    "log_config": None,
    "access_log": False,
    "server_header": False,
    "proxy_headers": False,
    "timeout_keep_alive": 75,
    "timeout_graceful_shutdown": GRACE_SECONDS,
    "timeout_worker_healthcheck": 30,
}


def run_server(
    host: str,
    port: int,
    workers: int = 1,
    trains: bool = True,
    certificate: Path | None = None,
    key: Path | None = None,
) -> None:
    import uvicorn

    # Uvicorn raises the signal again once it has shut down; as an exception, it lets the worker be stopped too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    _take_break_as_sigterm()
    with _shared_metrics() if workers > 1 else nullcontext(), _worker() if trains else nullcontext():
        uvicorn.run(
            f"{__name__}:api_process",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            ssl_certfile=certificate,
            ssl_keyfile=key,
            **SERVER_OPTIONS,
        )


def run_worker() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    _take_break_as_sigterm()
    _wait_for_database(Config())
    with suppress(KeyboardInterrupt), _worker():
        while True:
            time.sleep(1)  # on Windows, only Ctrl+C cuts a sleep short


def _take_break_as_sigterm() -> None:
    """Windows cannot send SIGTERM. Uvicorn and service managers send Ctrl+Break, which by default kills at once."""
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, lambda *_: signal.raise_signal(signal.SIGTERM))


def _wait_for_database(config: Config) -> None:
    from app.service.database import Unavailable, open_migrated

    while True:
        try:
            return open_migrated(config).close()
        except Unavailable as error:
            log.warning("waiting for the database", extra={"error": str(error)})
            time.sleep(1)


def api_process() -> "ASGIApp":
    config = Config()
    logs.configure(config.log_level)
    if parent := multiprocessing.parent_process():
        _stop_after(parent.join, GRACE_SECONDS)  # even a parent that is killed outright takes its children with it
        # One that replaces a dead process during an outage must wait: if it failed, Uvicorn would stop the others too.
        handlers = {number: signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGTERM)}
        _wait_for_database(config)
        for number, handler in handlers.items():
            signal.signal(number, handler)

    from app.api.application import create_app

    app = create_app(config)
    # A large request makes millions of small objects. By default the collector would walk the whole program for them.
    gc.freeze()
    gc.set_threshold(100_000)
    sys.setswitchinterval(0.001)  # how long a poll waits for a thread that is busy with a POST
    return app


def _worker_process(heart: Connection) -> None:
    def beat() -> None:
        with suppress(OSError):  # the parent has closed the pipe, or is gone
            while True:
                heart.send_bytes(b"")
                time.sleep(HEARTBEAT_SECONDS)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _take_break_as_sigterm()
    _stop_after(beat, WORKER_GRACE_SECONDS)
    config = Config()
    logs.configure(config.log_level)

    from app.service.database import connect
    from app.worker.jobs import Jobs

    with closing(connect(config)) as database:
        if database.is_postgres:
            from app.worker.shared import run
        else:
            from app.worker.embedded import run
        log.info("worker started")
        run(Jobs(database, config))


def _stop_after(wait: Callable[[], None], grace: float) -> None:
    """Once `wait` returns, this process is asked to stop, and has `grace` seconds for it."""

    def follow() -> None:
        wait()
        signal.raise_signal(signal.SIGTERM)
        time.sleep(grace)
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


@contextmanager
def _shared_metrics() -> Iterator[None]:
    # The counters are mapped files, and touching one on a full disk kills the process. So they stay in memory.
    memory = Path("/dev/shm")
    parent = memory if os.access(memory, os.W_OK) and "TMPDIR" not in os.environ else None
    with tempfile.TemporaryDirectory(prefix="assaycast-metrics-", dir=parent) as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        yield


@contextmanager
def _worker() -> Iterator[None]:
    stopping = threading.Event()

    def keep_running() -> None:
        while not stopping.is_set():
            try:
                _run_one_worker(stopping)
            except OSError:  # such as no memory for a new process, which may pass
                log.exception("the worker could not be started")
            stopping.wait(0.5)

    keeper = threading.Thread(target=keep_running)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()


def _run_one_worker(stopping: threading.Event) -> None:
    """Return once it has died, frozen or been stopped."""
    pulse, heart = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("spawn").Process(target=_worker_process, args=[heart], name="worker")
    with heart:
        process.start()
    # Beats are counted, not timed, so that a machine which wakes from a pause does not kill a sound worker.
    missed = 0
    with pulse, suppress(EOFError, BrokenPipeError):
        while missed < BEATS_MISSED_AT_MOST and not stopping.is_set():
            missed += 1
            if pulse.poll(HEARTBEAT_SECONDS):
                pulse.recv_bytes()
                missed = 0
    frozen = missed == BEATS_MISSED_AT_MOST
    if not frozen:
        # Closing the pipe has asked it to stop. On Windows, `terminate` would kill it outright.
        process.join(WORKER_GRACE_SECONDS)
    process.kill()
    process.join()
    if process.exitcode and not stopping.is_set():
        log.warning("replacing the worker", extra={"exit_code": process.exitcode, "frozen": frozen})
