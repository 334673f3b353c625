"""An exact RBF LS-SVM from chosen attributes' levels to the target's level, as the published methods use it."""

from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.history import Floats, History, Integers
from app.forecasting.lssvm import leave_one_out, rbf_kernel, solve_dual
from app.forecasting.series import carried_forward, lagged, outcomes

PAPER_WIDTH = 10.0
PAPER_GAMMA = 200.0
MOST_ROWS = 1536  # an exact solve is cubic in the rows
TUNING_ROWS = 300
WIDTHS = (0.5, 0.7, 1.0, 2.0, 4.0, 8.0)  # times the root of the number of attributes
GAMMAS = np.logspace(-1, 8, 10)


@dataclass(frozen=True)
class ExactLSSVM:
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

    @property
    def tags(self) -> tuple[str, ...]:
        """The inputs that are read after the origin: none."""
        return ()

    @property
    def importance(self) -> Floats:
        """Each input's share of the inputs' attributes."""
        inputs = self.columns[self.columns > 0]
        return np.bincount(inputs, minlength=len(self.names)) / max(len(inputs), 1)

    def kept_lags(self) -> list[tuple[str, int]]:
        return [(self.names[column], int(lag)) for column, lag in zip(self.columns, self.lags, strict=True)]

    def predict(self, history: History, rows: Integers, without: str | None = None) -> Floats:
        """The (1, rows, horizon) forecasts from each of `rows`. In the last, the input `without` is at its mean."""
        table = _levels(history.select(self.names).values, rows, self.columns, self.lags)
        standard = np.nan_to_num((table - self.centre) / self.spread)
        standard[-1, [self.names[column] == without for column in self.columns]] = 0
        return (rbf_kernel(standard, self.support, self.width) @ self.alpha + self.bias)[None]


@dataclass(frozen=True)
class Tuning:
    width: float
    gamma: float
    error: float = np.inf  # the mean absolute leave-one-out error, one step ahead


def fit_published(history: History, time_tolerance: Integers, method: str, bins: int) -> ExactLSSVM:
    """Fit on the attributes that a published method chooses. The history's first column is the target."""
    # Imported here, so that a process which only issues forecasts never loads the searches.
    from app.forecasting.published.choice import DEPTH, PAPER_WINDOW, choose_attributes

    chosen = choose_attributes(method, history.values, 0, bins)
    if method.startswith("paper"):
        machine = fit_levels(history, time_tolerance, chosen, Tuning(PAPER_WIDTH, PAPER_GAMMA), PAPER_WINDOW)
    else:
        machine = fit_levels(history, time_tolerance, chosen, tune(history, time_tolerance, chosen))
    return replace(machine, candidates=len(history.names) * DEPTH)


def fit_levels(
    history: History,
    time_tolerance: Integers,
    chosen: list[tuple[int, int]],
    tuning: Tuning,
    most_rows: int = MOST_ROWS,
) -> ExactLSSVM:
    """Fit each step that `time_tolerance` has, on the (column, lag) pairs `chosen` and the newest assays."""
    support, centre, spread, future = _table(history, time_tolerance, chosen, most_rows)
    kernel = rbf_kernel(support, support, tuning.width)
    alpha, bias = np.zeros(future.shape), np.full(len(time_tolerance), np.nanmean(history.values[:, 0]))
    for step, y in enumerate(future.T):
        if (known := ~np.isnan(y)).any():
            alpha[known, step], bias[step] = solve_dual(kernel[np.ix_(known, known)], y[known], tuning.gamma)
    columns, lags = (np.array(part) for part in zip(*chosen, strict=True))
    read = np.union1d(columns, [0])
    names = tuple(history.names[column] for column in read)
    columns = np.searchsorted(read, columns)
    return ExactLSSVM(names, len(chosen), columns, lags, centre, spread, tuning.width, support, alpha, bias)


def tune(
    history: History,
    time_tolerance: Integers,
    chosen: list[tuple[int, int]],
    widths: tuple[float, ...] = WIDTHS,
    most_rows: int = TUNING_ROWS,
) -> Tuning:
    """The width and γ with the least leave-one-out error one step ahead, on the newest assays."""
    table, _, _, future = _table(history, time_tolerance[:1], chosen, most_rows)
    known = ~np.isnan(future[:, 0])
    if known.sum() < 3:
        return Tuning(PAPER_WIDTH, PAPER_GAMMA)
    table, y = table[known], future[known, 0]
    tried = []
    for width in np.sqrt(len(chosen)) * np.array(widths):
        errors = np.abs(leave_one_out(rbf_kernel(table, table, width), y, GAMMAS)).mean(axis=1)
        tried.append(Tuning(float(width), float(GAMMAS[errors.argmin()]), float(errors.min())))
    return min(tried, key=lambda tuning: tuning.error)


def _table(
    history: History, time_tolerance: Integers, chosen: list[tuple[int, int]], most_rows: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """The standardised attributes at the newest assays, their centres and spreads, and the assays that followed."""
    rows = history.measured(history.names[0])[-most_rows - 1 :]
    columns, lags = (np.array(part) for part in zip(*chosen, strict=True))
    read, columns = np.unique(columns, return_inverse=True)
    table = np.ma.masked_invalid(_levels(history.values[:, read], rows, columns, lags))
    centre, spread = table.mean(axis=0).filled(0), table.std(axis=0).filled(0)
    spread[spread <= 1e-12 * np.abs(centre)] = np.inf
    standard = np.nan_to_num((table.filled(np.nan) - centre) / spread)
    return standard, centre, spread, outcomes(rows, history.values[rows, 0], len(time_tolerance), time_tolerance)


def _levels(values: Floats, rows: Integers, columns: Integers, lags: Integers) -> Floats:
    return lagged(carried_forward(values), rows, columns, lags)
