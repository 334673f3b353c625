"""Sharpens a forecast with the process tags that have arrived since the newest assay.

What a tag did after the origin, beyond what could be expected at the origin, is a surprise. The forecast's error is
regressed on the surprises, once for each lead: the number of slots by which the tags are ahead of the lab.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.forecasting.auto.attributes import AttributeSeries, Transform
from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.lssvm import FeatureGroup, solve_primal
from app.forecasting.series import ages, typical_size

MAX_LEAD = 8  # each lead costs a fit, and a layer of the held-out forecasts
LEADS = np.arange(1, MAX_LEAD + 1)
MOST_ROWS = 1200  # the newest, to bound the cost of those fits
EXPECTATION_PENALTY = 10  # a light ridge, as the features are nearly collinear
SURPRISE_PENALTY = 50.0  # below an input's, since the reduction has vouched for these tags
LARGEST_SURPRISE = 6.0  # typical sizes, so that a faulty tag cannot rule the forecast


class TagMove(NamedTuple):
    """How far a tag moved in the `lead` slots after the origin."""

    tag: str
    lead: int


@dataclass(frozen=True)
class LateLab:
    tags: tuple[str, ...]
    expectation: NDArray[np.float32]  # (features, moves)
    sizes: Floats  # the typical size of each surprise, in training
    coefficients: NDArray[np.float32]  # (leads, moves, horizon), zero for the moves that a lead has not seen

    def corrections(self, series: AttributeSeries, rows: Integers, features: Floats, without: str | None) -> Floats:
        """The (leads, rows, horizon) corrections in working units. The last row ignores the tag `without`."""
        moves, arrived = moves_after(series, rows, self.tags)
        if without in self.tags:
            arrived[-1, [move.tag == without for move in tag_moves(self.tags)]] = False
        surprises = (moves - features @ self.expectation) * arrived
        return np.asarray(_bounded(surprises, self.sizes) @ self.coefficients)


def tag_moves(tags: Sequence[str]) -> list[TagMove]:
    """What the columns of `moves_after` hold."""
    return [TagMove(tag, lead) for lead in LEADS.tolist() for tag in tags]


def moves_after(series: AttributeSeries, rows: Integers, tags: Sequence[str]) -> tuple[Floats, Flags]:
    """The (rows, moves) table of the tags' moves after each row, and whether each was measured."""
    columns = [series.history.index(tag) for tag in tags]
    levels = series.values[Transform.LEVEL][:, columns]
    later = np.minimum(rows[:, None] + LEADS, len(levels) - 1)
    moves = levels[later] - levels[rows, None]
    arrived = ages(series.history.values[:, columns])[later] < (later - rows[:, None])[:, :, None]
    return moves.reshape(len(rows), -1), arrived.reshape(len(rows), -1)


def fit_late_lab(
    series: AttributeSeries, rows: Integers, tags: tuple[str, ...], features: Floats, residuals: Floats, overlap: Floats
) -> LateLab | None:
    """Fit on the `features` of each origin in `rows`, and the `residuals` of the forecasts made from them."""
    if not tags:
        return None
    rows, features, residuals = rows[-MOST_ROWS:], features[-MOST_ROWS:], residuals[-MOST_ROWS:]
    moves, arrived = moves_after(series, rows, tags)
    ridge = EXPECTATION_PENALTY * np.eye(features.shape[1])
    expectation = np.linalg.solve(features.T @ features + ridge, features.T @ moves)
    surprises = (moves - features @ expectation) * arrived
    sizes = typical_size(surprises)
    by_lead = [FeatureGroup(table, SURPRISE_PENALTY) for table in np.hsplit(_bounded(surprises, sizes), MAX_LEAD)]
    coefficients = np.zeros((MAX_LEAD, len(sizes), residuals.shape[1]))
    for lead in LEADS:
        seen = slice(lead * len(tags))
        coefficients[lead - 1, seen] = solve_primal(by_lead[:lead], residuals, np.ones(len(rows)), overlap)
    return LateLab(tags, expectation.astype(np.float32), sizes, coefficients.astype(np.float32))


def _bounded(surprises: Floats, sizes: Floats) -> Floats:
    return np.clip(surprises / sizes, -LARGEST_SURPRISE, LARGEST_SURPRISE)
