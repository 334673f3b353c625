"""Makes a model: fits the method's machine, and tries earlier fits of it on the assays that came after them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from app.forecasting.auto import fit_auto
from app.forecasting.embedding import needed_slack, outcomes, usual_gap
from app.forecasting.history import Flags, Floats, History, Integers
from app.forecasting.intervals import spread_of
from app.forecasting.levels import fit_published
from app.forecasting.model import Habits, Machine, Model, Record
from app.forecasting.screening import never_near_zero, screened

METHODS = ("auto", "paper", "paper-full", "fnn1", "fnn2", "pem", "wilks", "auto-own", "auto-all")
TRAINING_SLOTS = 8760
LONGEST_HORIZON = 168
FEWEST_ASSAYS = 36
HELD_OUT_ASSAYS = 500
COVERAGE_TRIALS = 128


def assays_needed(history: History, target: str, horizon: int, method: str) -> int:
    """How many more assays of the target a first model needs; 0 when it can be trained."""
    _check(horizon, method)
    rows = history.measured(target)
    return max(0, FEWEST_ASSAYS - int((rows > rows.max(initial=0) - TRAINING_SLOTS).sum()))


def train(history: History, target: str, horizon: int, method: str, bins: int = 5) -> Model:
    """Train on the `TRAINING_SLOTS` slots that end at the target's newest assay."""
    if needed := assays_needed(history, target, horizon, method):
        raise ValueError(f"{target!r} has {FEWEST_ASSAYS - needed} assays, and a first model needs {FEWEST_ASSAYS}.")
    window = _training_window(history, target)
    zero_is_shutdown = np.array([never_near_zero(column) for column in window.values.T])
    window = replace(window, values=screened(window.values, zero_is_shutdown))
    rows = window.measured(target)
    slack = needed_slack(rows, horizon)

    def fit(last_row: int) -> Machine:
        known = window.until(window.first_slot + last_row)
        return (
            fit_auto(known, slack, method) if method.startswith("auto") else fit_published(known, slack, method, bins)
        )

    record = _held_out(window, rows, fit)
    machine = fit(rows[-1])
    reads = machine.names
    habits = _habits(window.select(reads), zero_is_shutdown[[window.index(name) for name in reads]])
    return Model(reads, len(rows), machine, habits, slack, record, _scores(record, slack))


def _check(horizon: int, method: str) -> None:
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. Choose one of {', '.join(METHODS)}.")
    if not 1 <= horizon <= LONGEST_HORIZON:
        raise ValueError(f"The horizon must be from 1 to {LONGEST_HORIZON} slots, not {horizon}.")


def _training_window(history: History, target: str) -> History:
    """The slots to train on, from the first that holds anything, with the target first and no empty variable."""
    origin = history.origin(target)
    window = history.between(max(history.first_slot, origin - TRAINING_SLOTS + 1), origin)
    measured = ~np.isnan(window.values)
    others = [name for name in window.names if name != target and len(window.measured(name))]
    return window.select([target, *others]).between(window.first_slot + int(measured.any(axis=1).argmax()), origin)


def _held_out(window: History, rows: Integers, fit: Callable[[int], Machine]) -> Record:
    """Forecast the newest assays in stretches, each by a reduction and a fit that saw nothing after its start."""
    first = max(len(rows) // 3, len(rows) - HELD_OUT_ASSAYS)
    edges = np.unique(np.linspace(first, len(rows), 2 if first > 2 * HELD_OUT_ASSAYS else 3).astype(int))
    blind = replace(window, values=np.where(np.arange(len(window.names)) == 0, window.values, np.nan))
    stretches = []
    for start, stop in pairwise(edges):
        machine, origins = fit(rows[start]), rows[start:stop]
        stretches.append(np.vstack([machine.predict(blind, origins)[:1], machine.predict(window, origins)]))
    # A stretch whose machine kept no tag gives the same forecast at every lead.
    layers = np.arange(max(len(stretch) for stretch in stretches))
    forecasts = window.variables[0].possible(np.hstack([part.take(layers, axis=0, mode="clip") for part in stretches]))
    return Record.of(window.first_slot + rows[first:], window.values[rows[first:], 0], forecasts)


def _habits(window: History, zero_is_shutdown: Flags) -> Habits:
    gaps = np.array([usual_gap(window.measured(name)) for name in window.names])
    return Habits(zero_is_shutdown, gaps, np.nanmin(window.values, axis=0), np.nanmax(window.values, axis=0))


def _scores(record: Record, slack: Integers) -> tuple[dict[str, Any], ...]:
    """Held-out figures for each step at which an assay was taken."""
    actual = outcomes(record.slots, record.assays, len(slack))
    errors, naive = record.forecasts() - actual, record.assays[:, None] - actual
    covered = _covered(record, slack)
    scores = []
    for step in range(len(slack)):
        if (known := ~np.isnan(errors[:, step])).any():
            ours, theirs, hits = errors[known, step], naive[known, step], covered[known, step]
            hits = hits[~np.isnan(hits)]
            scores.append(
                {
                    "horizon": step + 1,
                    "count": len(ours),
                    "mae": float(np.abs(ours).mean()),
                    "rmse": float(np.sqrt((ours**2).mean())),
                    "bias": float(ours.mean()),
                    "coverage": float(hits.mean()) if len(hits) else None,
                    "last_value_mae": float(np.abs(theirs).mean()),
                    "last_value_rmse": float(np.sqrt((theirs**2).mean())),
                }
            )
    return tuple(scores)


def _covered(record: Record, slack: Integers) -> Floats:
    """1 or 0 where a 90% interval from the errors known at its origin held the assay; NaN where none was tried."""
    slots, assays, forecasts = record.slots, record.assays, record.forecasts()
    actual = outcomes(slots, assays, len(slack), slack)
    covered = np.full(actual.shape, np.nan)
    for end in range(len(slots) // 4 + 1, len(slots), -(-len(slots) // COVERAGE_TRIALS)):
        known = outcomes(slots[:end], assays[:end], len(slack), slack)
        below, above = spread_of(assays[:end], forecasts[:end], known).offsets(0.9)
        error = actual[end - 1] - forecasts[end - 1]
        covered[end - 1] = np.where(np.isnan(below + error), np.nan, (below <= error) & (error <= above))
    return covered
