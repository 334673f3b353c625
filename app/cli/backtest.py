"""`assaycast backtest`: how the service would have done on a file."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.options import File, FileOptions, with_file_options

if TYPE_CHECKING:
    from app.cli.scoreboard import Results
    from app.service.backtest import Backtest, Track


def _in_a_folder(path: Path | None) -> Path | None:
    # Said now, not after a replay of many minutes.
    if path and not path.parent.is_dir():
        raise typer.BadParameter(f"There is no folder {path.parent}.")
    return path


def _destination(help: str, metavar: str) -> object:
    return typer.Option(help=help, metavar=metavar, dir_okay=False, writable=True, callback=_in_a_folder)


@with_file_options
def backtest(
    file: File,
    options: FileOptions,
    start: Annotated[
        str | None,
        typer.Option(help="Train first on the rows up to this time.", metavar="TIME", show_default="the middle"),
    ] = None,
    lab_delay: Annotated[
        int, typer.Option(help="Further slots of the inputs that each forecast sees.", metavar="SLOTS", min=0, max=1000)
    ] = 0,
    compare: Annotated[bool, typer.Option("--compare", help="Set every method side by side.")] = False,
    output: Annotated[Path | None, _destination("Write every forecast of --method here.", "FILE.csv")] = None,
    report: Annotated[Path | None, _destination("Write one offline page with the plots.", "FILE.html")] = None,
) -> None:
    """Replay a file through the service's own training and forecasting, and score the forecasts."""
    from app.cli.scoreboard import print_scores
    from app.forecasting import METHODS
    from app.labfiles import write_csv
    from app.service.backtest import ReplayedForecast
    from app.service.replies import columns_of

    for name, path in (("--output", output), ("--report", report)):
        if path and path.exists() and path.samefile(file):
            raise typer.BadParameter("It would overwrite the file to replay.", param_hint=name)
    trial = _prepare(file, options, start, lab_delay)
    chosen = trial.settings.method
    results = _run(trial, [chosen, *(method for method in METHODS if compare and method != chosen)])
    for name in trial.targets:
        if name not in results[chosen]:
            typer.echo(f"{name} needs {trial.assays_needed(name)} more assays for a first model.", err=True)
    if not results[chosen]:
        raise typer.Exit(1)

    # Files first, so that a closed pipe cannot lose them.
    if output:
        rows = map(vars, trial.rows(results[chosen]))
        output.write_text(write_csv(columns_of(ReplayedForecast), rows), encoding="utf-8", newline="")
    if report:
        from app.cli.report import render

        report.write_text(render(file.name, trial, results), encoding="utf-8")
    print_scores(results, trial.settings.horizon, trial.left_out())


def _prepare(file: Path, options: FileOptions, start: str | None, lab_delay: int) -> "Backtest":
    from app.service.backtest import Backtest, start_time
    from app.times import iso

    reading = options.read(file)
    # The grid is inferred from the rows up to the start alone, and finding the start needs no grid.
    gridless = replace(options, interval="PT1H", anchor="00:00").describe(reading)
    time = start_time(gridless, reading.series, start)
    if start is None:
        typer.echo(f"Starting from the middle: {iso(time)}", err=True)
    return Backtest(options.describe(reading, until=time), reading.series, time, lab_delay)


def _run(trial: "Backtest", methods: list[str]) -> "Results":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

        def with_a_bar(method: str) -> "dict[str, Track]":
            bar = bars.add_task(f"Replaying {method}", total=1)
            tracks = trial.run(method, lambda share: bars.update(bar, completed=share))
            bars.update(bar, completed=1)
            return tracks

        return {method: with_a_bar(method) for method in methods}
