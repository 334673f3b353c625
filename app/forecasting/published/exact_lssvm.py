"""An exact RBF LS-SVM from lagged values of the variables to the target's later values."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.forecasting.forecaster import Estimates, Influence, Queries, Steps
from app.forecasting.history import Floats, History, Integers
from app.forecasting.lssvm import leave_one_out, rbf_kernel, solve_dual
from app.forecasting.series import carried_forward, lagged

MOST_ROWS = 1536  # an exact solve is cubic in the rows
TUNING_ROWS = 300  # and tuning takes an eigendecomposition for each width
FEWEST_TUNING_ROWS = 3  # leaving one out of two leaves nothing to fit
WIDTHS = (0.5, 0.7, 1.0, 2.0, 4.0, 8.0)  # times the root of the number of attributes: from local to nearly linear
GAMMAS = np.logspace(-1, 8, 10)  # from a noisy assay to a law without noise
ROUNDING = 1e-12  # an attribute whose deviation is below this share of its mean is constant


class LaggedColumn(NamedTuple):
    column: int  # of the history
    lag: int  # slots before the origin


@dataclass(frozen=True)
class Tuning:
    width: float
    gamma: float
    error: float = np.inf  # the mean absolute leave-one-out error, one step ahead


PAPER_TUNING = Tuning(width=10.0, gamma=200.0)  # Kong et al. (2012)


@dataclass(frozen=True)
class ExactLSSVM:
    """A `Forecaster`, with an LS-SVM for each step ahead on the same support vectors."""

    names: tuple[str, ...]
    steps: Steps
    candidates: int
    columns: Integers  # for each attribute, its place in `names`
    lags: Integers
    means: Floats
    deviations: Floats
    width: float
    support_vectors: Floats  # (rows, attributes), standardised
    alpha: Floats  # (rows, horizon)
    bias: Floats
    spread: float  # the target's standard deviation

    @property
    def error_growth(self) -> None:
        return None

    @property
    def influences(self) -> tuple[Influence, ...]:
        return ()

    @property
    def effects(self) -> Floats:
        """The target's spread, shared among the inputs by their numbers of attributes."""
        inputs = self.columns[self.columns > 0]
        return self.spread * np.sqrt(np.bincount(inputs, minlength=len(self.names)) / len(self.columns))

    @property
    def kept_lags(self) -> tuple[tuple[str, int], ...]:
        return tuple((self.names[column], int(lag)) for column, lag in zip(self.columns, self.lags, strict=True))

    def predict(self, history: History, queries: Queries) -> Estimates:
        values = self.steps.at(self.by_step(history, queries.origins)[queries.which], queries.horizons)
        return Estimates(values, values, values, values, values)

    def by_step(self, history: History, rows: Integers) -> Floats:
        """The (rows, steps) forecasts from each of `rows`."""
        table = lagged(carried_forward(history.select(self.names).values), rows, self.columns, self.lags)
        standard = np.nan_to_num((table - self.means) / self.deviations)
        return rbf_kernel(standard, self.support_vectors, self.width) @ self.alpha + self.bias


def fit_exact(
    history: History, steps: Steps, chosen: list[LaggedColumn], tuning: Tuning, most_rows: int = MOST_ROWS
) -> ExactLSSVM:
    """Fit each of the steps ahead, on the newest assays of the history's first column."""
    examples = _examples(history, steps, chosen, most_rows)
    kernel = rbf_kernel(examples.inputs, examples.inputs, tuning.width)
    alpha = np.zeros(examples.outcomes.shape)
    bias = np.full(steps.count, np.nanmean(history.values[:, 0]))  # for a step that was never assayed
    for step, y in enumerate(examples.outcomes.T):
        if (known := ~np.isnan(y)).any():
            alpha[known, step], bias[step] = solve_dual(kernel[np.ix_(known, known)], y[known], tuning.gamma)
    columns, lags = np.array(chosen, dtype=np.int64).T
    read = np.union1d(columns, [0])
    return ExactLSSVM(
        names=tuple(history.names[column] for column in read),
        steps=steps,
        candidates=len(chosen),
        columns=np.searchsorted(read, columns),
        lags=lags,
        means=examples.means,
        deviations=examples.deviations,
        width=tuning.width,
        support_vectors=examples.inputs,
        alpha=alpha,
        bias=bias,
        spread=float(np.nanstd(history.values[:, 0])),
    )


def tune(
    history: History,
    steps: Steps,
    chosen: list[LaggedColumn],
    widths: tuple[float, ...] = WIDTHS,
    most_rows: int = TUNING_ROWS,
) -> Tuning:
    """The width and γ with the least leave-one-out error one step ahead, on the newest assays."""
    examples = _examples(history, Steps(steps.gap, 1), chosen, most_rows)
    known = ~np.isnan(examples.outcomes[:, 0])
    if known.sum() < FEWEST_TUNING_ROWS:
        return PAPER_TUNING
    inputs, y = examples.inputs[known], examples.outcomes[known, 0]
    tried = []
    for width in np.sqrt(len(chosen)) * np.array(widths):
        errors = np.abs(leave_one_out(rbf_kernel(inputs, inputs, width), y, GAMMAS)).mean(axis=1)
        tried.append(Tuning(float(width), float(GAMMAS[errors.argmin()]), float(errors.min())))
    return min(tried, key=lambda tuning: tuning.error)


class _Examples(NamedTuple):
    inputs: Floats  # (rows, attributes), standardised by the next two
    means: Floats
    deviations: Floats
    outcomes: Floats  # (rows, horizon)


def _examples(history: History, steps: Steps, chosen: list[LaggedColumn], most_rows: int) -> _Examples:
    """The attributes at the newest assays, and the assays that followed. The very newest has none yet."""
    rows = history.measured(history.names[0])[-most_rows - 1 :]
    columns, lags = np.array(chosen, dtype=np.int64).T
    read, columns = np.unique(columns, return_inverse=True)
    table = np.ma.masked_invalid(lagged(carried_forward(history.values[:, read]), rows, columns, lags))
    means, deviations = table.mean(axis=0).filled(0), table.std(axis=0).filled(0)
    deviations[deviations <= ROUNDING * np.abs(means)] = np.inf
    inputs = np.nan_to_num((table.filled(np.nan) - means) / deviations)
    later = steps.outcomes(rows, history.values[rows, 0])
    return _Examples(inputs, means, deviations, later)
