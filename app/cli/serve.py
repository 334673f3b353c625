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
    from app.service.admin import keys

    config = common.configuration()
    _check_tls(tls_cert, tls_key)
    check_address(host, port)
    logs.configure(config.log_level)
    with common.database() as database:
        if config.admin_key is None and (secret := keys.create_first(database)):
            typer.echo(f"Your admin key, which will not be shown again: {secret}")
    run_server(host, port, workers, worker, tls_cert, tls_key)


def worker() -> None:
    """Run one more worker, on any machine that reaches the Postgres database."""
    from app import logs
    from app.cli.processes import run_worker

    logs.configure(common.configuration().log_level)
    run_worker()


def check_address(host: str, port: int) -> None:
    """Fail before anything is migrated or started."""
    import socket

    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise OSError(f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host.") from None


def _check_tls(certificate: Path | None, key: Path | None) -> None:
    import ssl

    if key and not certificate:
        raise typer.BadParameter("A key needs its certificate: add --tls-cert.", param_hint="--tls-key")
    if certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
        except ssl.SSLError:
            raise OSError("TLS needs a PEM certificate and its own private key, with no passphrase.") from None
