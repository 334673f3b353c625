"""Pawlak's rough sets: how far a set of discrete attributes settles a decision.

Rows that agree on every attribute of a set P form a P-class. The dependency γ(P, D) is the share of rows whose
P-class holds one decision only.
"""

import numpy as np
from numpy.typing import NDArray

from app.forecasting.history import Flags, Floats

Codes = NDArray[np.intp]


def equal_width_bins(values: Floats, bins: int) -> Codes:
    """Cut the range of each column into `bins` equal parts, numbered from 0. A constant column is all 0."""
    if bins < 2:
        raise ValueError(f"bins must be at least 2, not {bins}")
    return np.minimum((unit_range(values) * bins).astype(np.intp), bins - 1)


def unit_range(values: Floats) -> Floats:
    """Map each column onto [0, 1]. A constant column is all 0."""
    span = np.ptp(values, axis=0)
    scaled: Floats = (values - values.min(axis=0)) / np.where(span > 0, span, 1.0)
    return scaled


class DecisionTable:
    """`conditions` (rows, attributes) and `decisions` (rows,), both as codes counted from 0.

    A search asks for the dependency of thousands of subsets, so classes are found by hashing. Each value of each
    attribute gets a random whole number, and a row's class is the sum of its numbers over the subset: one matrix
    product for many subsets. The sums stay below 2⁵³, where floats are exact. Two rows that differ share a sum with a
    chance of attributes × decisions / 2⁵³.
    """

    def __init__(self, conditions: Codes, decisions: Codes) -> None:
        self.rows, self.attributes = conditions.shape
        self._decisions = decisions
        self._outcomes = int(decisions.max()) + 1
        ceiling = 2**53 // (self.attributes * self._outcomes)
        numbers = np.random.default_rng(0).integers(ceiling, size=(conditions.max() + 1, self.attributes))
        self._numbers = np.take_along_axis(numbers, conditions, axis=0).T.astype(np.float64)

    def dependency(self, subsets: Flags) -> Floats:
        """γ(P, D) for each row P of `subsets` (subsets, attributes)."""
        # Sorting by class and then decision puts any disagreement within a class side by side.
        labels = np.sort((subsets @ self._numbers).astype(np.int64) * self._outcomes + self._decisions, axis=1)
        opens_class = np.diff(labels // self._outcomes, axis=1, prepend=-1) != 0
        disagrees = (np.diff(labels, axis=1, prepend=-1) != 0) & ~opens_class
        classes = np.cumsum(opens_class).reshape(labels.shape)
        is_mixed = np.zeros(classes[-1, -1] + 1, dtype=bool)
        is_mixed[classes[disagrees]] = True
        share: Floats = np.mean(~is_mixed[classes], axis=1)
        return share
