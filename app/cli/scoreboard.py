"""A backtest's scores as tables of text, for the terminal and the report alike."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from app.forecasting.scores import Scores
from app.service.backtest import LeftOut, Track
from app.service.forecasts.current import LEVEL
from app.times import iso

Results = dict[str, dict[str, Track]]  # by method, then by target

HEADINGS = ("Variable", "Method", "Count", "MAE", "RMSE", "E_max", "E_RMS", "Coverage", "Skill")
LEGEND = (
    f"E_max and E_RMS are relative errors. Coverage is of the {LEVEL:.0%} interval. "
    "Skill is the share of the last value's MAE that was saved."
)
TIGHT: dict[str, Any] = {"padding": (0, 1, 0, 0), "pad_edge": False, "show_edge": False}
PAPER_NAMES = {"paper": "paper (GRS)", "paper-full": "paper-full (ORS)"}

# For one value, and for several.
LEFT_OUT_WORDS = {
    "suspect": ("suspect value", "suspect values"),
    "zero": ("zero of a stopped plant", "zeros of a stopped plant"),
    "repeat": ("repeat of the assay before", "repeats of the assay before"),
    "misdated": ("value dated long after the rest", "values dated long after the rest"),
}
MOST_RUNS_PRINTED = 10


def label(method: str) -> str:
    return PAPER_NAMES.get(method, method)


def score_tables(results: Results, horizon: int) -> dict[str, list[list[str]]]:
    """Rows under `HEADINGS`, by the title of their table."""
    spans = {"Next step": slice(1)} | ({f"Steps 1–{horizon}": slice(horizon)} if horizon > 1 else {})
    rows = [
        (name, label(method), tracks[name])
        for name in next(iter(results.values()))
        for method, tracks in results.items()
    ]
    tables = {
        title: [[name, method, *_figures(track.scores(steps))] for name, method, track in rows]
        for title, steps in spans.items()
    }
    estimated = [
        [name, method, *_figures(track.last_estimates.scores())] for name, method, track in rows if track.last_estimates
    ]
    return tables | ({"Estimate just before each assay": estimated} if estimated else {})


def left_out_lines(runs: list[LeftOut], most: int) -> list[str]:
    """The longest runs in time order, and then a count of the others."""
    longest = set(sorted(runs, key=lambda run: -run.count)[:most])
    lines = [_in_words(run) for run in runs if run in longest]
    others = sum(run.count for run in runs if run not in longest)
    return [*lines, f"and {others:,} more"] if others else lines


def left_out_title(runs: list[LeftOut], tracks: dict[str, Track]) -> str:
    values, forecasts = sum(run.count for run in runs), sum(int(track.left_out.sum()) for track in tracks.values())
    return f"Left out of the scores (values: {values:,}; forecasts for or from them: {forecasts:,})"


def print_scores(results: Results, horizon: int, left_out: list[LeftOut]) -> None:
    console = Console()
    for title, rows in score_tables(results, horizon).items():
        columns = (Column(heading, justify="left" if i < 2 else "right") for i, heading in enumerate(HEADINGS))
        table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, **TIGHT)
        for number, row in enumerate(rows, start=1):
            table.add_row(*map(Text, row), end_section=len(results) > 1 and number % len(results) == 0)
        # Rich would cut figures short to fit a narrow terminal, and a wrapped line is the lesser harm.
        table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
        console.print(table, crop=False)
        console.line()
    console.print(Text(LEGEND))
    if left_out:
        console.line()
        console.print(Text(left_out_title(left_out, next(iter(results.values())))), soft_wrap=True)
        for line in left_out_lines(left_out, MOST_RUNS_PRINTED):
            console.print(Text(f"  {line}"), soft_wrap=True)


def _in_words(run: LeftOut) -> str:
    one, several = LEFT_OUT_WORDS[run.reason]
    if run.count == 1:
        return f"{run.variable}: 1 {one}, at {iso(run.first)}"
    return f"{run.variable}: {run.count:,} {several}, from {iso(run.first)} to {iso(run.last)}"


def _figures(scores: Scores) -> list[str]:
    amounts = [(amount, ".4g") for amount in (scores.mae, scores.rmse)]
    shares = [(share, ".1%") for share in (scores.e_max, scores.e_rms, scores.coverage)]
    figures = [(scores.count, "d"), *amounts, *shares, (scores.skill, "+.1%")]
    return ["" if figure is None else format(figure, form) for figure, form in figures]
