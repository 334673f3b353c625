"""`demo`."""

import os
import shlex
import socket
import tempfile
import threading
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlencode

import typer

from app.cli import common
from app.cli.serve import Port

HOST = "127.0.0.1"
# The same kind of plant twice: with an hour passing every five seconds, to watch, and in real time.
STREAMS = {"simulated-time-lapse": "PT5S", "simulated-returned-material": "PT1H"}


def demo(port: Port = 8000) -> None:
    """Serve a simulated alumina plant from a throw-away database."""
    from app.cli.processes import run_server
    from app.service.admin.keys import new_secret
    from app.service.simulation import REPLAYED_SLOTS, SimulatedPlant

    _require_free(port)
    with tempfile.TemporaryDirectory(prefix="assaycast-demo-") as folder:
        key = os.environ.get("ASSAYCAST_ADMIN_KEY") or new_secret()
        os.environ.update(ASSAYCAST_DATABASE_URL=f"sqlite:///{folder}/demo.db", ASSAYCAST_ADMIN_KEY=key)
        os.environ.setdefault("ASSAYCAST_LOG_LEVEL", "warning")
        with common.database() as database:
            plants = [SimulatedPlant(database, *stream, seed) for seed, stream in enumerate(STREAMS.items())]
            with common.progress("Replaying the simulated plant", len(plants) * (REPLAYED_SLOTS + 1)) as advance:
                for plant in plants:
                    plant.replay_history(advance)

            stop = threading.Event()

            def feed() -> None:
                announced = False
                while not stop.wait(0.25):
                    for plant in plants:
                        plant.catch_up()
                    if not announced and (announced := _answers(port)):
                        _announce(port, key)

            feeder = threading.Thread(target=feed)
            feeder.start()
            try:
                run_server(HOST, port)
            finally:
                stop.set()
                feeder.join()


def _answers(port: int) -> bool:
    try:
        with closing(HTTPConnection(HOST, port, timeout=2)) as connection:
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False


def _announce(port: int, key: str) -> None:
    address = f"http://{HOST}:{port}"
    # A browser never sends what follows the #, so the key reaches no log.
    link = f"{address}/#{urlencode({'key': key, 'stream': next(iter(STREAMS))})}"
    curl = shlex.join(["curl", "-H", f"Authorization: Bearer {key}", f"{address}/predict?variable=CaO&horizon=1"])
    typer.echo(f"The simulated plant is running. Ctrl-C stops it.\n\n  {link}\n\n  {curl}\n")


def _require_free(port: int) -> None:
    """Say so before the replay, and never print a link to some other program."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise typer.BadParameter(f"It cannot be used: {error.strerror}.", param_hint="--port") from None
