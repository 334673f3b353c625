"""The published ways to choose a forecaster's attributes, on a plant's gappy history.

`paper` and `paper-full` are the reduced (GRS) and full (ORS) spaces of Kong et al. (2012), and `wilks` reduces the same
full space by Wilks' Λ. `fnn1`, `fnn2` and `pem` choose a dimension for each variable.
"""

import numpy as np

from app.forecasting.history import Flags, Floats
from app.forecasting.roughsets.decision_table import Codes, DecisionTable, equal_width_bins, unit_range
from app.forecasting.roughsets.genetic import genetic_reduct
from app.forecasting.series import carried_forward

PUBLISHED_METHODS = ("paper", "paper-full", "fnn1", "fnn2", "pem", "wilks")
PAPER_WINDOW = 120
LARGEST_DIMENSION = 8
MARGIN = 3
DEPTH = LARGEST_DIMENSION + MARGIN
FEWEST_DECISIONS = 4


def choose_attributes(method: str, values: Floats, target_column: int, bins: int) -> list[tuple[int, int]]:
    """The (column, lag) pairs from which `method` would forecast the target. Lag 0 is the origin.

    `values` (slots, variables) ends at the origin and has NaN for gaps. The choice rests on the target's last
    `PAPER_WINDOW` assays. Where there is nothing to choose, it is the target's last value alone.
    """
    if method not in PUBLISHED_METHODS:
        raise ValueError(f"Unknown method {method!r}: choose from {', '.join(PUBLISHED_METHODS)}")
    last_value_alone = [(target_column, 0)]
    assayed = np.flatnonzero(~np.isnan(values[:, target_column]))[-PAPER_WINDOW:]
    decided = assayed[assayed >= DEPTH]
    if len(decided) < FEWEST_DECISIONS or np.ptp(values[decided, target_column]) == 0:
        return last_value_alone

    start = decided[0] - DEPTH
    window = values[start:]
    # An empty or constant column says nothing. fmax and fmin pass over gaps.
    columns = np.flatnonzero(np.fmax.reduce(window) > np.fmin.reduce(window))
    series = unit_range(_hold_last(window[:, columns]))
    kept = _keep(method, series, decided - start, int(np.searchsorted(columns, target_column)), bins)
    return [(int(columns[variable]), int(lag)) for variable, lag in np.argwhere(kept)] or last_value_alone


def _keep(method: str, series: Floats, decided: Codes, target: int, bins: int) -> Flags:
    """A mask (variables, lags) of the attributes kept for the decisions in rows `decided` of `series`."""
    # These load SciPy's spatial and special modules, which the default method never needs.
    from app.forecasting.published import dimensions, wilks

    earlier = decided[:, None] - 1 - np.arange(DEPTH)
    delays, outcomes = series[earlier].mT, series[decided, target]
    match method:
        case "fnn1":
            return dimensions.lags_kept(dimensions.fnn1(delays), DEPTH)
        case "fnn2":
            return dimensions.lags_kept(dimensions.fnn2(delays), DEPTH)
        case "pem":
            return dimensions.lags_kept(dimensions.pem(delays, outcomes[:, None]), DEPTH)

    dimension = dimensions.nearest_neighbour_dimension(delays[:, :, :LARGEST_DIMENSION], outcomes) + MARGIN
    space = dimensions.lags_kept((dimension,) * series.shape[1], DEPTH)
    codes = equal_width_bins(series, bins)
    decisions = codes[decided, target]
    kept = space.copy()
    if method == "paper":
        kept[space] = genetic_reduct(DecisionTable(codes[earlier].mT[:, space], decisions))
    elif method == "wilks":
        kept[space] = np.isin(np.arange(space.sum()), wilks.wilks_stepwise(delays[:, space], decisions))
    return kept


def _hold_last(values: Floats) -> Floats:
    """Fill each gap with the value before it, and a gap at the start with the column's mean."""
    held = carried_forward(values, patience=len(values) - 1)
    return np.where(np.isnan(held), np.nanmean(values, axis=0), held)
