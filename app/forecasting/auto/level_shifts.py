"""Finds where a target, in working units, stepped to a new level and stayed there."""

from typing import NamedTuple

import numpy as np

from app.forecasting.history import Floats, Integers
from app.forecasting.series import row_medians

SMALLEST_SHIFT = 1.5  # half as large again as the largest passing upset in training
CONFIRMING_ASSAYS = 3  # the fewest whose median ignores one wild assay
LEVEL_ASSAYS = 9  # their median still gives the old level after an upset of four assays
SUDDEN_SHARE = 0.5  # of a shift must come with its first assay, or it is a ramp
SCATTER_SHARE = 0.5  # of a shift is the furthest that a confirming assay may be from the new level


class LevelShift(NamedTuple):
    start: int  # the position of the first assay at the new level
    size: float


def level_shifts(assays: Floats) -> list[LevelShift]:
    """Where the assays leapt further than `SMALLEST_SHIFT`, and `CONFIRMING_ASSAYS` in a row stayed there."""
    leaps = np.diff(assays[: 1 - CONFIRMING_ASSAYS])
    starts = np.flatnonzero(np.abs(leaps) > SUDDEN_SHARE * SMALLEST_SHIFT) + 1
    if not len(starts):
        return []
    moves = assays[starts[:, None] + np.arange(CONFIRMING_ASSAYS)] - level_before(assays, starts)[:, None]
    sizes = row_medians(moves)
    stayed = np.abs(moves - sizes[:, None]).max(axis=1) < SCATTER_SHARE * np.abs(sizes)
    sudden = leaps[starts - 1] * sizes > SUDDEN_SHARE * sizes**2
    real = stayed & sudden & (np.abs(sizes) > SMALLEST_SHIFT)
    return list(map(LevelShift, starts[real].tolist(), moves[real].mean(axis=1).tolist()))


def level_before(assays: Floats, positions: Integers | None = None) -> Floats:
    """The median of the `LEVEL_ASSAYS` assays before each position."""
    positions = np.arange(len(assays)) if positions is None else positions
    return row_medians(assays[np.maximum(positions[:, None] - np.arange(1, LEVEL_ASSAYS + 1), 0)])
