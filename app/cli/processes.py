"""Start the API and worker processes, keep them running, and leave none behind."""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from app import logs
from app.config import Config

if TYPE_CHECKING:
    from starlette.types import ASGIApp

GRACE_SECONDS = 30
WORKER_GRACE_SECONDS = 5  # a training that is cut short is simply done again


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
    with tempfile.TemporaryDirectory(prefix="assaycast-metrics-") as folder, _worker() if trains else nullcontext():
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            f"{__name__}:api_process",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            # httptools would drop the body of a POST that offers "Upgrade: h2c", as Java's client does.
            http="h11",
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE_SECONDS,
            timeout_worker_healthcheck=30,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )


def api_process() -> "ASGIApp":
    from app.api.application import create_app

    return create_app(_prepare())


def worker_process() -> None:
    from app.storage.database import Database
    from app.worker.jobs import Jobs

    config = _prepare()
    with closing(Database(config.database_url.get_secret_value())) as database:
        if database.is_postgres:
            from app.worker.shared import run
        else:
            from app.worker.embedded import run
        run(Jobs(database, config))


def _prepare() -> Config:
    config = Config()
    logs.configure(config.log_level)
    if parent := multiprocessing.parent_process():

        def follow() -> None:
            parent.join()
            signal.raise_signal(signal.SIGTERM)

        # Even a parent that is killed outright takes its children with it.
        threading.Thread(target=follow, daemon=True).start()
    return config


@contextmanager
def _worker() -> Iterator[None]:
    stopping = threading.Event()

    def keep_running() -> None:
        while not stopping.is_set():
            process = multiprocessing.get_context("spawn").Process(target=worker_process, name="worker")
            process.start()
            while process.is_alive() and not stopping.wait(0.2):
                pass
            process.terminate()
            process.join(WORKER_GRACE_SECONDS)
            process.kill()
            process.join()
            stopping.wait(0.5)

    keeper = threading.Thread(target=keep_running)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()
