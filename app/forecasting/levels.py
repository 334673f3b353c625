"""The published methods' forecaster: an RBF LS-SVM from chosen attributes' levels to the target's level."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.embedding import carried_forward, lagged, outcomes
from app.forecasting.history import Floats, History, Integers
from app.forecasting.lssvm import leave_one_out, rbf_kernel, solve_dual

PAPER_WIDTH = 10.0
PAPER_GAMMA = 200.0
TUNED_ROWS = 2048  # an exact solve is cubic in the rows
TUNING_ROWS = 400
WIDTHS = (0.5, 1.0, 2.0, 4.0, 8.0)  # times the root of the number of attributes
GAMMAS = np.logspace(-1, 8, 10)


@dataclass(frozen=True)
class LevelsMachine:
    names: tuple[str, ...]  # the target, then the other variables read
    candidates: int
    columns: Integers
    lags: Integers
    centre: Floats
    spread: Floats
    width: float
    support: Floats  # (rows, attributes)
    alpha: Floats  # (rows, horizon)
    bias: Floats

    def attributes(self) -> list[tuple[str, int]]:
        return [(self.names[column], int(lag)) for column, lag in zip(self.columns, self.lags, strict=True)]

    def predict(self, history: History, rows: Integers) -> Floats:
        """The (rows, horizon) forecasts from each of `rows` as the origin."""
        table = _levels(history.select(self.names).values, rows, self.columns, self.lags)
        standard = np.nan_to_num((table - self.centre) / self.spread)
        return rbf_kernel(standard, self.support, self.width) @ self.alpha + self.bias


def fit_levels(history: History, slack: Integers, method: str, bins: int) -> LevelsMachine:
    """Fit on a history whose first column is the target, for as many steps as `slack` has."""
    # Imported here, so that a process which only issues forecasts never loads the searches.
    from app.forecasting.published import PAPER_WINDOW, choose_attributes

    as_printed = method.startswith("paper")
    chosen = choose_attributes(method, history.values, 0, bins) or [(0, 0)]
    read = sorted({0} | {column for column, _ in chosen})
    columns = np.array([read.index(column) for column, _ in chosen])
    lags = np.array([lag for _, lag in chosen])
    rows = history.measured(history.names[0])[-(PAPER_WINDOW if as_printed else TUNED_ROWS) - 1 :]
    assays = history.values[rows, 0]
    future = outcomes(rows, assays, len(slack), slack)

    table = np.ma.masked_invalid(_levels(history.values[:, read], rows, columns, lags))
    centre, spread = table.mean(axis=0).filled(0), table.std(axis=0).filled(0)
    spread[spread <= 1e-12 * np.abs(centre)] = np.inf
    support = ((table.filled(np.nan) - centre) / spread).astype(np.float64)
    support = np.nan_to_num(support)
    width, gamma = (PAPER_WIDTH, PAPER_GAMMA) if as_printed else _tuned(support, future[:, 0])

    kernel = rbf_kernel(support, support, width)
    alpha, bias = np.zeros(future.shape), np.full(len(slack), assays.mean())
    for step, y in enumerate(future.T):
        if (known := ~np.isnan(y)).any():
            alpha[known, step], bias[step] = solve_dual(kernel[np.ix_(known, known)], y[known], gamma)
    names = tuple(history.names[column] for column in read)
    candidates = max(len(chosen), len(history.names) * (int(lags.max()) + 1))
    return LevelsMachine(names, candidates, columns, lags, centre, spread, width, support, alpha, bias)


def _levels(values: Floats, rows: Integers, columns: Integers, lags: Integers) -> Floats:
    return lagged(carried_forward(values, len(values)), rows, columns, lags)


def _tuned(table: Floats, y: Floats) -> tuple[float, float]:
    """The width and γ with the least squared leave-one-out error on the newest rows."""
    known = np.flatnonzero(~np.isnan(y))[-TUNING_ROWS:]
    if len(known) < 3:
        return PAPER_WIDTH, PAPER_GAMMA
    table, widths = table[known], np.sqrt(table.shape[1]) * np.array(WIDTHS)
    loss = [(leave_one_out(rbf_kernel(table, table, width), y[known], GAMMAS) ** 2).mean(axis=1) for width in widths]
    best_width, best_gamma = np.unravel_index(np.argmin(loss), (len(widths), len(GAMMAS)))
    return float(widths[best_width]), float(GAMMAS[best_gamma])
