"""What an operator would guess of a noisy assay. It has nothing to fit, so on a young stream it beats what has."""

import numpy as np

from app.forecasting.history import Floats, Integers
from app.forecasting.series import TINY, row_medians

LATELY, USUALLY = 5, 24  # assays, of which a median is taken
PERSISTENCE = 0.85  # of the distance between the two levels is left after each step
# The mean change over two assays, over that over one: 1 for noise, 1.41 for a random walk and 2 for a smooth signal.
ROUGH, SMOOTH = 1.3, 1.6


def rule_of_thumb(target: Floats, origins: Integers, steps_ahead: Floats) -> Floats:
    """Start half-way between the last assay and its level of late, and return from there to the usual level."""
    rows = np.flatnonzero(~np.isnan(target))
    counts = np.searchsorted(rows, origins, side="right")[:, None]
    # A short past repeats itself, and none at all stands at the centre.
    newest_first = np.append(0, target[rows])[counts - np.arange(USUALLY) % np.maximum(counts, 1)]
    start, usual = (newest_first[:, 0] + row_medians(newest_first[:, :LATELY])) / 2, row_medians(newest_first)
    return np.asarray(usual + (start - usual) * PERSISTENCE**steps_ahead)


def roughness(assays: Floats) -> float:
    """From 1 for assays that are mostly noise, down to 0 for a smooth signal, which a median would only lag."""
    over_two, over_one = np.abs(assays[2:] - assays[:-2]), np.abs(np.diff(assays[1:]))
    return float(np.interp(over_two.sum() / (over_one.sum() + TINY), [ROUGH, SMOOTH], [1, 0]))
