"""The `assaycast` command. Each subcommand imports what it needs when it runs, so that all start quickly."""

import os

import typer

from app.cli.backtest import backtest
from app.cli.options import show_problems

cli = typer.Typer(
    help="Forecasts a process plant's lab assays.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command()(backtest)


@cli.callback()
def _one_blas_thread() -> None:
    # The matrices are small, so more threads only fight the other processes. Child processes inherit this.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main() -> None:
    try:
        cli()
    except Exception as error:
        from app.service.errors import Refusal

        if not isinstance(error, Refusal):
            raise
        typer.echo(f"Error: {error.detail}", err=True)
        show_problems(error.problems)
        raise SystemExit(1) from None
