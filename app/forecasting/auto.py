"""The default forecaster: the target's own past and a rough-set reduct of the rest, feeding weighted LS-SVMs."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.embedding import carried_forward, lagged, outcomes
from app.forecasting.history import Floats, History, Integers
from app.forecasting.lssvm import solve_primal
from app.forecasting.reduction import reduct_votes

LAGS = 24
OWN_LAGS = 6
AGES = np.arange(64)
MEANS = np.stack([(1 - rate) ** AGES / ((1 - rate) ** AGES).sum() for rate in (0.5, 0.15, 0.04)], axis=1)


@dataclass(frozen=True)
class AutoMachine:
    names: tuple[str, ...]  # the target, then the other variables read
    candidates: int
    level: float
    columns: Integers
    lags: Integers
    spread: Floats
    coefficients: Floats

    def attributes(self) -> list[tuple[str, int]]:
        kept = {(self.names[column], int(lag)) for column, lag in zip(self.columns, self.lags, strict=True)}
        return [(self.names[0], 0), *sorted(kept)]

    def predict(self, history: History, rows: Integers) -> Floats:
        """The (rows, horizon) forecasts from each of `rows` as the origin."""
        values = history.select(self.names).values
        last, own = _own(values[:, 0], rows, self.level)
        table = np.hstack([own, _inputs(values, rows, self.columns, self.lags)])
        return last[:, None] + _standard(table, self.spread) @ self.coefficients


def fit_auto(history: History, slack: Integers, method: str) -> AutoMachine:
    """Fit on a history whose first column is the target, for as many steps as `slack` has."""
    values, rows = history.values, history.measured(history.names[0])
    level = float(np.median(values[rows, 0]))
    last, own = _own(values[:, 0], rows, level)
    changes = outcomes(rows, last, len(slack), slack) - last[:, None]
    others = np.arange(1, 1 if method == "auto-own" else values.shape[1])
    columns, lags = np.repeat(others, LAGS), np.tile(np.arange(LAGS), len(others))
    inputs = _inputs(values, rows, columns, lags)
    keep = np.ones(len(columns), dtype=bool)
    if method == "auto":
        standard = _standard(own, _spread(own))
        unexplained = changes - standard @ _fit(standard, changes)
        keep[:] = False
        for decision in unexplained.T[:8]:
            known = np.flatnonzero(~np.isnan(decision))[-2000:]
            keep |= reduct_votes(inputs[known], decision[known]) >= 0.5
    table = np.hstack([own, inputs[:, keep]])
    spread = _spread(table)
    read = np.unique(np.append(columns[keep], 0))
    names = tuple(history.names[column] for column in read)
    coefficients = _fit(_standard(table, spread), changes)
    kept = np.searchsorted(read, columns[keep])
    return AutoMachine(names, len(columns) + 1, level, kept, lags[keep], spread, coefficients)


def _own(target: Floats, rows: Integers, level: float) -> tuple[Floats, Floats]:
    slots = np.flatnonzero(~np.isnan(target))
    assays = target[slots] if len(slots) else np.array([level])
    newest = np.searchsorted(slots, rows, side="right") - 1
    past = assays[np.maximum(newest[:, None] - AGES, 0)]
    last = past[:, 0]
    past = past - last[:, None]
    medians = [np.median(past[:, :count], axis=1) for count in (5, 24)]
    return last, np.column_stack([past @ MEANS, *medians, np.diff(past[:, :OWN_LAGS], axis=1)])


def _inputs(values: Floats, rows: Integers, columns: Integers, lags: Integers) -> Floats:
    filled = carried_forward(values, 24)
    return np.nan_to_num(lagged(filled, rows, columns, lags) - lagged(filled, rows, columns, lags + 2))


def _spread(table: Floats) -> Floats:
    spread = np.abs(table).mean(axis=0)
    return np.where(spread > 0, spread, np.inf)


def _standard(table: Floats, spread: Floats) -> Floats:
    return np.clip(table / spread, -8, 8)


def _fit(features: Floats, changes: Floats) -> Floats:
    coefficients = np.zeros((features.shape[1], changes.shape[1]))
    penalties = np.where(np.arange(features.shape[1]) < 5, 3.0, 30.0)
    for step, y in enumerate(changes.T):
        known = ~np.isnan(y)
        x, y = features[known], y[known]
        residuals = y
        for _ in range(4 if y.any() else 0):
            typical = np.abs(residuals).mean()
            weights = typical / np.maximum(np.abs(residuals), 0.3 * typical)
            coefficients[:, step] = solve_primal(x, y, weights, penalties * min(1, typical / np.abs(y).mean()) ** 2)
            residuals = y - x @ coefficients[:, step]
    return coefficients
