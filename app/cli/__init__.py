"""The `assaycast` command. Each subcommand imports what it needs when it runs, so that all start quickly."""

import io
import os
import sys

import typer

from app.cli.backtest import backtest
from app.cli.data import backup, import_file, restore
from app.cli.demo import demo
from app.cli.keys import keys
from app.cli.options import show_problems
from app.cli.serve import serve, worker

cli = typer.Typer(
    help="Forecasts a process plant's lab assays.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command()(serve)
cli.command()(worker)
cli.command()(demo)
cli.command("import")(import_file)
cli.command()(backtest)
cli.add_typer(keys, name="keys")
cli.command()(backup)
cli.command()(restore)


@cli.callback()
def _one_blas_thread() -> None:
    # The matrices are small, so more threads only fight the other processes. Child processes inherit this.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _write_utf8() -> None:
    """On Windows, output to a file or a pipe is in a code page, which cannot hold every name."""
    os.environ["PYTHONIOENCODING"] = "utf-8"  # for child processes
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def main() -> None:
    _write_utf8()
    try:
        cli()
    except Exception as error:
        from app.service.database import StorageError
        from app.service.errors import Refusal

        if not isinstance(error, Refusal | StorageError | OSError | UnicodeEncodeError):
            raise
        typer.echo(f"Error: {error}", err=True)
        show_problems(getattr(error, "problems", []))
        raise SystemExit(1) from None
