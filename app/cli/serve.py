"""`serve` and `worker`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli import common

Port = Annotated[int, typer.Option(min=1, max=65535)]


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to other machines.")] = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="API processes.")] = 1,
    worker: Annotated[bool, typer.Option(help="Also run a process that trains.")] = True,
    tls_cert: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, envvar="ASSAYCAST_TLS_CERT", help="A PEM certificate.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, envvar="ASSAYCAST_TLS_KEY", help="Its private key.")
    ] = None,
) -> None:
    """Migrate the database, then run the API and one worker."""
    from app import logs
    from app.cli.processes import run_server
    from app.service import keys

    if tls_key and not tls_cert:
        raise typer.BadParameter("A key needs its certificate: add --tls-cert.", param_hint="--tls-key")
    config = common.configuration()
    with common.database() as database:
        if config.admin_key is None and (secret := keys.create_first(database)):
            typer.echo(f"Your admin key, which will not be shown again: {secret}")
    logs.configure(config.log_level)
    run_server(host, port, workers, worker, tls_cert, tls_key)


def worker() -> None:
    """Run one more worker, on any machine that reaches the Postgres database."""
    import time

    from app.cli.processes import worker_process
    from app.storage.database import Unavailable

    while True:
        try:
            with common.database():
                break
        except Unavailable as error:
            typer.echo(f"Waiting. {error}", err=True)
            time.sleep(2)
    worker_process()
