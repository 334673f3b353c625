"""Sharpens a forecast with the process tags that have arrived since the newest assay.

What a tag did after the origin, beyond what could be expected at the origin, is a surprise. The forecast's error is
regressed on the surprises, once for each number of slots that the tags may be ahead of the lab.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.forecasting.auto.attributes import View
from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.lssvm import Terms, solve_primal
from app.forecasting.series import ages, typical_size

MAX_LEAD = 8
LEADS = np.arange(1, MAX_LEAD + 1)
MOST_ROWS = 1200
PENALTY = 50.0
CLIP = 6.0


@dataclass(frozen=True)
class LateLab:
    columns: Integers  # the tags
    expected: NDArray[np.float32]  # (features, leads × tags)
    sizes: Floats
    coefficients: NDArray[np.float32]  # (leads, leads × tags, horizon), zero for the surprises that a lead has not seen

    def shifts(self, values: Floats, views: Floats, rows: Integers, features: Floats, muted: int) -> Floats:
        """The (leads, rows, horizon) corrections in working units. The last row ignores the column `muted`."""
        moves, arrived = moves_after(values, views, rows, self.columns)
        arrived[-1, np.tile(self.columns == muted, MAX_LEAD)] = False
        surprises = (moves - features @ self.expected) * arrived
        return np.asarray(np.clip(surprises / self.sizes, -CLIP, CLIP) @ self.coefficients)


def moves_after(values: Floats, views: Floats, rows: Integers, columns: Integers) -> tuple[Floats, Flags]:
    """How far each tag moved in the slots after each row, as (rows, leads × tags), and whether it was measured."""
    levels = views[View.LEVEL][:, columns]
    later = np.minimum(rows[:, None] + LEADS, len(values) - 1)
    moves = levels[later] - levels[rows, None]
    arrived = ages(values[:, columns])[later] < (later - rows[:, None])[:, :, None]
    return moves.reshape(len(rows), -1), arrived.reshape(len(rows), -1)


def fit_late_lab(
    values: Floats,
    views: Floats,
    rows: Integers,
    columns: Integers,
    features: Floats,
    residuals: Floats,
    overlap: Floats,
) -> LateLab:
    """Fit on the `features` of each origin in `rows`, and the `residuals` of the forecasts made from them."""
    rows, features, residuals = rows[-MOST_ROWS:], features[-MOST_ROWS:], residuals[-MOST_ROWS:]
    moves, arrived = moves_after(values, views, rows, columns)
    expected = np.linalg.solve(features.T @ features + 10 * np.eye(features.shape[1]), features.T @ moves)
    surprises = (moves - features @ expected) * arrived
    sizes = typical_size(surprises)
    by_lead = [Terms(table, PENALTY) for table in np.hsplit(np.clip(surprises / sizes, -CLIP, CLIP), MAX_LEAD)]
    coefficients = np.zeros((MAX_LEAD, len(sizes), residuals.shape[1]))
    for lead in LEADS:
        seen = slice(lead * len(columns))
        coefficients[lead - 1, seen] = solve_primal(by_lead[:lead], residuals, np.ones(len(rows)), overlap)
    return LateLab(columns, expected.astype(np.float32), sizes, coefficients.astype(np.float32))
