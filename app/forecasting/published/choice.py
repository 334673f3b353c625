"""The published ways to choose a forecaster's attributes, on a plant's gappy history."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.forecasting.history import Flags, Floats
from app.forecasting.published import dimensions
from app.forecasting.published.exact_lssvm import LaggedColumn
from app.forecasting.published.wilks import wilks_stepwise
from app.forecasting.roughsets.decision_table import Codes, DecisionTable, equal_width_bins, unit_range
from app.forecasting.roughsets.genetic import genetic_reduct
from app.forecasting.series import carried_forward

PAPER_WINDOW = 120  # the samples that Kong et al. (2012) train on
LARGEST_DIMENSION = 8  # that the search for the full space tries
MARGIN = 3  # lags added to the dimension found, so that the reduction has some to spare
DEPTH = LARGEST_DIMENSION + MARGIN
FEWEST_DECISIONS = 4  # so that a quarter of them can be held out


@dataclass(frozen=True)
class DelayTable:
    """The target's newest assays, each with the `DEPTH` slots of every variable before it."""

    series: Floats  # (slots, variables) without gaps, each on [0, 1]
    rows: Codes  # of the assays
    target: int
    bins: int

    def delays(self) -> Floats:
        """As `dimensions` reads them: (rows, variables, lags)."""
        return self.series[self._earlier_rows()].mT

    def outcomes(self) -> Floats:
        return np.asarray(self.series[self.rows, self.target])

    def binned(self) -> tuple[Codes, Codes]:
        """The delays and the outcomes, as the numbers of their bins."""
        codes = equal_width_bins(self.series, self.bins)
        return codes[self._earlier_rows()].mT, codes[self.rows, self.target]

    def _earlier_rows(self) -> Codes:
        return self.rows[:, None] - 1 - np.arange(DEPTH)


# Gives a mask (variables, lags) of the attributes to keep.
Chooser = Callable[[DelayTable], Flags]


def choose_attributes(choose: Chooser, values: Floats, target_column: int, bins: int) -> list[LaggedColumn]:
    """The attributes from which `choose` would forecast the target. Lag 0 is the origin.

    `values` (slots, variables) ends at the origin and has NaN for gaps. The choice rests on the target's last
    `PAPER_WINDOW` assays. Where there is nothing to choose, it is the target's last value alone.
    """
    last_value_alone = [LaggedColumn(target_column, 0)]
    assayed = np.flatnonzero(~np.isnan(values[:, target_column]))[-PAPER_WINDOW:]
    rows = assayed[assayed >= DEPTH]
    if len(rows) < FEWEST_DECISIONS or np.ptp(values[rows, target_column]) == 0:
        return last_value_alone

    start = rows[0] - DEPTH
    window = values[start:]
    # An empty or constant column says nothing. fmax and fmin pass over gaps.
    columns = np.flatnonzero(np.fmax.reduce(window) > np.fmin.reduce(window))
    series = unit_range(_hold_last(window[:, columns]))
    kept = choose(DelayTable(series, rows - start, int(np.searchsorted(columns, target_column)), bins))
    return [LaggedColumn(int(columns[variable]), int(lag)) for variable, lag in np.argwhere(kept)] or last_value_alone


def full_space(table: DelayTable) -> Flags:
    """The unreduced space (ORS) of Kong et al. (2012): the same lags of every variable."""
    dimension = dimensions.nearest_neighbour_dimension(table.delays()[:, :, :LARGEST_DIMENSION], table.outcomes())
    return dimensions.lags_kept((dimension + MARGIN,) * table.series.shape[1], DEPTH)


def by_genetic_reduct(table: DelayTable) -> Flags:
    """Their reduced space (GRS): a rough-set reduct of the full one."""
    space, (conditions, decisions) = full_space(table), table.binned()
    kept = np.zeros_like(space)
    kept[space] = genetic_reduct(DecisionTable(conditions[:, space], decisions))
    return kept


def by_wilks_lambda(table: DelayTable) -> Flags:
    """The full space, reduced stepwise by Wilks' Λ."""
    space, (_, decisions) = full_space(table), table.binned()
    kept = np.zeros_like(space)
    kept[space] = np.isin(np.arange(space.sum()), wilks_stepwise(table.delays()[:, space], decisions))
    return kept


def by_fnn1(table: DelayTable) -> Flags:
    return dimensions.lags_kept(dimensions.fnn1(table.delays()), DEPTH)


def by_fnn2(table: DelayTable) -> Flags:
    return dimensions.lags_kept(dimensions.fnn2(table.delays()), DEPTH)


def by_pem(table: DelayTable) -> Flags:
    return dimensions.lags_kept(dimensions.pem(table.delays(), table.outcomes()[:, None]), DEPTH)


def _hold_last(values: Floats) -> Floats:
    """Fill each gap with the value before it, and a gap at the start with the column's mean."""
    held = carried_forward(values)
    return np.where(np.isnan(held), np.nanmean(values, axis=0), held)
