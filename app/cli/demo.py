"""`demo`."""

import os
import tempfile
import threading

import typer

from app.cli import common
from app.cli.serve import Port

# The same kind of plant twice: with an hour passing every five seconds, to watch, and in real time.
STREAMS = {"simulated-time-lapse": "PT5S", "simulated-returned-material": "PT1H"}


def demo(port: Port = 8000) -> None:
    """Serve a simulated alumina plant from a throw-away database."""
    from app.cli.processes import run_server
    from app.service.keys import new_secret
    from app.service.simulation import REPLAYED_SLOTS, SimulatedPlant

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
                while not stop.wait(0.5):
                    for plant in plants:
                        plant.catch_up()

            def announce() -> None:
                address, stream = f"http://127.0.0.1:{port}", next(iter(STREAMS))
                # A browser never sends what follows the #, so the key reaches no log.
                typer.echo(
                    f"The simulated plant is running. Ctrl-C stops it.\n\n  {address}/#key={key}&stream={stream}\n"
                )
                typer.echo(f"  curl -H 'Authorization: Bearer {key}' '{address}/predict?variable=CaO&horizon=1'\n")

            feeder = threading.Thread(target=feed)
            feeder.start()
            try:
                announce()
                run_server("127.0.0.1", port)
            finally:
                stop.set()
                feeder.join()
