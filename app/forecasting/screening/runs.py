"""Runs of one value: a historian that repeats the last assay, or an instrument that has frozen."""

import numpy as np

from app.forecasting.history import Flags, Floats, Integers

# Rounded assays repeat by chance, the more often the coarser they are beside their usual change.
LARGEST_CHANCE = 0.5
LARGEST_MOVE = 4  # times the median change, so that a step does not make the rounding look fine
RARE = 1e-4  # a run that chance gives less often than this is a historian's
NEIGHBOURS, FEWEST_NEIGHBOURS = 24, 4  # or so many of the values before a repeat are repeats too,
CHANCE_MARGIN = 4  # beyond what chance would give and this many of its standard deviations
RESTS_AT_BOUND = 3  # separate runs at its lowest or highest value show that a variable may rest there
FEWEST_DISTINCT = 5  # values, to tell how coarse they are

# An assay is stuck in a run of six that is twice as long as any other, if there are six others to go by.
SHORTEST_STUCK_RUN, STUCK_RATIO, FEWEST_OTHER_RUNS = 6, 2, 6

# A tag has frozen when it has held one value three times as long as it nearly ever does.
SHORTEST_FREEZE, FREEZE_RATIO, LONG_RUN_QUANTILE = 4, 3, 0.99
HOLDING_SHARE = 0.5  # a tag that holds more of its values than this, as a setpoint does, is never taken for frozen
NEVER = 2**31


def run_lengths(values: Floats) -> Integers:
    """Of a series without gaps."""
    padded = np.concatenate([[np.nan], values, [np.nan]])
    return np.diff(np.flatnonzero(padded[1:] != padded[:-1]))


def repeats(values: Floats) -> Flags:
    """Mark the assays on the grid that only repeat the one before, where that happens too often to be chance.

    A variable may truly rest at the lowest or highest value that the lab reports, so repeats there are not marked.
    """
    flags, rows = np.zeros(len(values), dtype=bool), np.flatnonzero(~np.isnan(values))
    assays = values[rows]
    changes = np.abs(np.diff(assays, prepend=np.nan))
    is_repeat = changes == 0
    if not is_repeat.any() or len(distinct := np.unique(assays)) < FEWEST_DISTINCT:
        return flags
    moves = changes[changes > 0]
    usual_move = np.minimum(moves, LARGEST_MOVE * np.median(moves)).mean()
    chance = min(np.diff(distinct).min() / usual_move / 2, LARGEST_CHANCE)

    lengths = run_lengths(assays)
    run_values = assays[lengths.cumsum() - 1]
    bounds = [bound for bound in distinct[[0, -1]] if np.count_nonzero(run_values == bound) >= RESTS_AT_BOUND]
    is_repeat &= ~np.isin(assays, bounds)
    in_long_run = np.repeat(chance ** (lengths - 1.0) < RARE, lengths)
    neighbours = np.convolve(is_repeat, np.ones(NEIGHBOURS))[: len(assays)]
    by_chance = NEIGHBOURS * chance + CHANCE_MARGIN * np.sqrt(NEIGHBOURS * chance * (1 - chance))
    flags[rows] = is_repeat & (in_long_run | (neighbours >= FEWEST_NEIGHBOURS + by_chance))
    return flags


def stuck_run(values: Floats) -> int:
    """How long the newest value has repeated, if that is far longer than this variable otherwise holds still."""
    runs = run_lengths(values[~np.isnan(values)])
    unusual = len(runs) > FEWEST_OTHER_RUNS and runs[-1] >= max(SHORTEST_STUCK_RUN, STUCK_RATIO * runs[:-1].max())
    return int(runs[-1]) if unusual else 0


def freezing_run(values: Floats) -> int:
    """How many equal values in a row mean that this tag has frozen."""
    lengths = run_lengths(values[~np.isnan(values)])
    if len(lengths) < FEWEST_DISTINCT or np.mean(lengths > 1) > HOLDING_SHARE:
        return NEVER
    return max(SHORTEST_FREEZE, FREEZE_RATIO * int(np.quantile(lengths, LONG_RUN_QUANTILE, method="lower")))


def frozen(values: Floats, freezing_runs: Integers) -> Flags:
    """Mark the repeats of a (slots, variables) table in each run that long. A zero is a stop, and real."""
    flags = np.zeros(values.shape, dtype=bool)
    for j in np.flatnonzero(freezing_runs < NEVER):
        rows = np.flatnonzero(~np.isnan(values[:, j]))
        readings = values[rows, j]
        is_repeat = readings[1:] == readings[:-1]
        if np.count_nonzero(is_repeat) + 1 >= freezing_runs[j]:
            lengths = run_lengths(readings)
            flags[rows[1:], j] = is_repeat & (np.repeat(lengths, lengths) >= freezing_runs[j])[1:] & (readings[1:] != 0)
    return flags
