"""A backtest as one page that needs no network.

Plotly reads some HTML in its labels, so names are escaped there as well as in the page.
"""

from html import escape

import numpy as np
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from app.cli.scoreboard import HEADINGS, LEGEND, Results, label, left_out_lines, left_out_title, score_tables
from app.forecasting.grid import Ints
from app.forecasting.history import Floats
from app.service.backtest import Backtest, Track
from app.service.forecasts.current import LEVEL
from app.service.training.influences import in_words
from app.times import iso

INK, BLUE, BAND = "#1f2933", "#1d63b8", "rgba(29, 99, 184, 0.16)"
MOST_RUNS_LISTED = 200
STYLE = f"""
body {{ font: 15px/1.5 system-ui, sans-serif; color: {INK}; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }}
h1, h2 {{ overflow-wrap: anywhere }}
h2 {{ border-top: 1px solid #d5dae0; margin-top: 2rem; padding-top: 1rem }}
h3 {{ font-size: 1rem; margin: 1rem 0 0 }}
.scores {{ overflow-x: auto }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; width: 100% }}
th, td {{ border-bottom: 1px solid #e6e9ed; padding: .2rem .6rem; text-align: right }}
tr > :nth-child(-n + 2) {{ text-align: left }}
.pair {{ display: grid; gap: 0 2rem; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)) }}
"""


def render(title: str, trial: Backtest, results: Results) -> str:
    settings = trial.settings
    interval = settings.model_dump(mode="json")["interval"]
    tables = "".join(_table(*table) for table in score_tables(results, settings.horizon).items())
    sections = "".join(_section(name, trial, results) for name in results[settings.method])
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Backtest of {escape(title)}</title><style>{STYLE}</style><script>{get_plotlyjs()}</script></head>
<body><h1>Backtest of {escape(title)}</h1>
<p>Method <b>{settings.method}</b>, first trained on the rows up to {iso(settings.grid.time(trial.start))}, and
again after every {settings.retrain_after} new slots of {interval}. Lab delay: {trial.lab_delay} slots.</p>
{tables}<p>{escape(LEGEND)}</p>{_left_out(trial, results)}{sections}</body></html>"""


def _table(title: str, rows: list[list[str]]) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in HEADINGS)
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    return f'<h3>{title}</h3><div class="scores"><table><tr>{head}</tr>{body}</table></div>'


def _list(lines: list[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in lines) + "</ul>"


def _left_out(trial: Backtest, results: Results) -> str:
    runs = trial.left_out()
    title = left_out_title(runs, results[trial.settings.method])
    return (
        f"<details><summary>{title}</summary>{_list(left_out_lines(runs, MOST_RUNS_LISTED))}</details>" if runs else ""
    )


def _influences(name: str, trial: Backtest, track: Track) -> str:
    lines = [in_words(each, name, trial.settings.grid.interval) for each in track.influences]
    return f"<h3>What matters to the last model, the most important first</h3>{_list(lines)}" if lines else ""


def _section(name: str, trial: Backtest, results: Results) -> str:
    track = results[trial.settings.method][name]
    by_method = {method: tracks[name] for method, tracks in results.items()}
    shown = "the estimate just before each" if track.last_estimates else "the forecast from the assay before"
    return f"""<h2>{escape(name)}</h2>{_influences(name, trial, track)}
<h3>Assays, and {shown}</h3>{_embed(_forecasts(name, trial, track))}
<div class="pair"><div><h3>Error by horizon</h3>{_embed(_errors(by_method))}</div>
<div><h3>Attributes kept, as a share of the trainings</h3>{_embed(_attributes(track))}</div></div>"""


def _for_each_assay(track: Track) -> tuple[Ints, list[Floats]]:
    """Slots, with their lower bounds, upper bounds, forecasts and assays."""
    if last := track.last_estimates:
        return last.slots, [last.lower, last.upper, last.value, last.actual]
    # The step at which the next assay came, so that a target assayed every fourth slot has a chart too.
    steps = np.argmax(~np.isnan(track.actual), axis=1)
    # What is left out of the scores may be a thousand times too large, and would flatten the rest.
    return track.origins + steps + 1, [
        np.where(track.left_out, np.nan, table)[np.arange(len(steps)), steps]
        for table in (track.lower, track.upper, track.value, track.actual)
    ]


def _forecasts(name: str, trial: Backtest, track: Track) -> go.Figure:
    slots, (lower, upper, value, actual) = _for_each_assay(track)
    times = trial.settings.grid.times(slots).astype("datetime64[ms]")
    edge = {"x": times, "mode": "lines", "line_width": 0, "legendgroup": "band", "connectgaps": True}
    figure = go.Figure(
        [
            go.Scatter(y=lower, name="Lower bound", showlegend=False, **edge),
            go.Scatter(y=upper, name=f"{LEVEL:.0%} interval", fill="tonexty", fillcolor=BAND, **edge),
            go.Scatter(x=times, y=value, name="Forecast", mode="lines", line={"color": BLUE, "width": 1.5}),
            go.Scatter(x=times, y=actual, name="Assay", mode="markers", marker={"color": INK, "size": 3.5}),
        ]
    )
    variable = trial.settings.by_name[name]
    for limit in (variable.spec_low, variable.spec_high):
        if limit is not None:
            figure.add_hline(limit, line={"dash": "dash", "width": 1}, annotation_text="spec")
    return figure.update_layout(xaxis_title="UTC", yaxis_title=escape(variable.unit or "", quote=False))


def _errors(tracks: dict[str, Track]) -> go.Figure:
    figure = go.Figure()
    for method, track in tracks.items():
        scores = [track.scores(slice(step, step + 1)) for step in range(track.value.shape[1])]
        figure.add_scatter(x0=1, y=[each.mae for each in scores], name=label(method), mode="lines+markers")
    naive = [each.last_value_mae for each in scores]
    figure.add_scatter(x0=1, y=naive, name="last value", mode="lines+markers", line={"color": INK, "dash": "dot"})
    figure.update_xaxes(title="Slots ahead", dtick=max(1, len(scores) // 8))
    return figure.update_yaxes(title="MAE", rangemode="tozero")


def _attributes(track: Track) -> go.Figure:
    names = sorted({name for name, _ in track.kept})
    lags = [lag for _, lag in track.kept] or [0]
    span = range(min(lags), max(lags) + 1)
    heatmap = go.Heatmap(
        x=list(span),
        y=[escape(name, quote=False) for name in names],
        z=[[track.kept.get((name, lag), 0) for lag in span] for name in names],
        zmin=0,
        zmax=1,
        xgap=1,
        ygap=1,
        colorscale=["#f3f5f8", BLUE],
        colorbar={"tickformat": ".0%", "thickness": 10},
        hovertemplate="%{y}, lag %{x}: %{z:.0%}<extra></extra>",
    )
    figure = go.Figure(heatmap).update_layout(height=max(320, 80 + 18 * len(names)))
    figure.update_xaxes(title="Slots back", dtick=max(1, len(span) // 10))
    return figure.update_yaxes(type="category", autorange="reversed", dtick=1)


def _embed(figure: go.Figure) -> str:
    figure.update_layout(
        template="simple_white",
        height=figure.layout.height or 320,
        margin={"l": 10, "r": 10, "t": 20, "b": 10},
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )
    config = {"displaylogo": False, "responsive": True}
    return str(figure.to_html(full_html=False, include_plotlyjs=False, config=config))
