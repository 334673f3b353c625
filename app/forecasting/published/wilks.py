"""Stepwise selection by Wilks' Λ = det(within-class scatter) / det(total scatter).

Adding an attribute multiplies Λ by its partial Λ: the ratio of its within-class and total sums of squares, each after
regressing it on the attributes already kept. With n rows, g classes and p attributes kept,
F = (n − g − p) / (g − 1) × (1 − partial Λ) / partial Λ has g − 1 and n − g − p degrees of freedom.
"""

import numpy as np

from app.forecasting.history import Floats
from app.forecasting.roughsets.decision_table import Codes

# A sum of squares that shrinks below this share of itself is rounding error.
TOLERANCE = 1e-9


def wilks_stepwise(attributes: Floats, decisions: Codes, significance: float = 0.05) -> list[int]:
    """The columns of `attributes` (rows, attributes) that separate the decision classes, in order of entry."""
    from scipy.special import betainc  # here, so that the default method never pays for loading SciPy

    _, classes = np.unique(decisions, return_inverse=True)
    groups = int(classes.max()) + 1
    total = attributes - attributes[0]  # Makes a constant exactly zero, which taking off its mean may not.
    total -= total.mean(axis=0)
    within = total - np.array([total[classes == group].mean(axis=0) for group in range(groups)])[classes]

    def passes(partial: float, others: int) -> bool:
        # The F-test's tail, written as the beta distribution that the partial Λ itself follows.
        freedom = len(classes) - groups - others
        return groups > 1 and freedom > 0 and bool(betainc(freedom / 2, (groups - 1) / 2, partial) < significance)

    kept: list[int] = []
    visited: set[frozenset[int]] = set()
    while frozenset(kept) not in visited:
        visited.add(frozenset(kept))
        entering = _partials_to_enter(within, total, kept)
        if not passes(entering.min(), len(kept)):
            break
        kept.append(int(entering.argmin()))
        if entering.min() < TOLERANCE:
            break  # The classes are fully separated, and the within-class scatter has no inverse.
        while kept:
            leaving = _left_by_the_others(within[:, kept]) / _left_by_the_others(total[:, kept])
            if passes(min(leaving.max(), 1.0), len(kept) - 1):
                break
            del kept[leaving.argmax()]
    return kept


def _partials_to_enter(within: Floats, total: Floats, kept: list[int]) -> Floats:
    """The partial Λ of each attribute. It is 1 for one that is constant, or that the kept ones already determine."""
    left = _left_by_the_kept(total, kept)
    is_new = left > TOLERANCE * np.square(total).sum(axis=0)
    partials: Floats = np.divide(_left_by_the_kept(within, kept), left, out=np.ones_like(left), where=is_new)
    return partials


def _left_by_the_kept(deviations: Floats, kept: list[int]) -> Floats:
    basis = np.linalg.qr(deviations[:, kept]).Q
    squares: Floats = np.square(deviations - basis @ (basis.T @ deviations)).sum(axis=0)
    return squares


def _left_by_the_others(deviations: Floats) -> Floats:
    """Each column's residual sum of squares on the others: one over the diagonal of the scatter's inverse."""
    squares: Floats = 1 / np.square(np.linalg.inv(np.linalg.qr(deviations).R)).sum(axis=1)
    return squares
