"""Finds a reduct: the few attributes whose granules approximate a decision as well as all of them do.

It is a greedy search, built to be hard to win by chance. An attribute joins only if the evidence for its lower
approximations exceeds what it is charged. What it explains is then taken out, so a copy has nothing left to offer.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.forecasting.history import Floats, Integers
from app.forecasting.roughsets import approximations
from app.forecasting.roughsets.approximations import Table, evidence, granules, inclusion, standardised
from app.forecasting.series import LARGEST_SIZE, typical_size

FEWEST_ROWS = 20  # four for each granule
MOST_KEPT = 20  # or one more, if the last to join are a pair
BASE_CHARGE = 3.0  # nats, or odds of 20 to 1, that any attribute must pay beyond its own charge
TIE = 1e-4  # copies of an attribute differ by rounding alone, and the first of them must win every time

# Only a few scans read the whole table. Each shortlists the attributes among which the search then goes on.
SCANS = 2
SHORTLIST = 12
CELLS_AT_ONCE = 2**16  # so that a scan works within the processor's cache

LARGEST_AUTOCORRELATION = 0.9  # so that drifting series still count for one row in 19
SMALLEST_REMAINDER = 0.02  # of an attribute's size; what a near copy has left is not magnified further

# Gives the (rows, attributes) table of some attributes, by their numbers. The whole table is never held at once.
Conditions = Callable[[Integers], Floats]


@dataclass(frozen=True)
class Reduct:
    kept: list[int]  # the attributes' columns, in the order in which they joined
    promise: Floats  # for every attribute, the most by which its evidence was seen to exceed its charge


def reduce(conditions: Conditions, decisions: Floats, charges: Floats, known: Floats) -> Reduct:
    """Which attributes tell about the (rows, decisions) beyond what is `known`.

    Rows are in time order, and columns are centred. `charges` is what each attribute must gain, in nats.
    """
    kept: list[int] = []
    promise = np.full(len(charges), -np.inf)
    if len(decisions) < FEWEST_ROWS or not len(charges):
        return Reduct(kept, promise)
    charges = charges + BASE_CHARGE
    blocks = np.array_split(np.arange(len(charges)), len(charges) * len(decisions) // CELLS_AT_ONCE + 1)
    remainder = _Remainder(decisions, np.column_stack([known, np.ones(len(decisions))]))

    for _ in range(SCANS):
        alone, in_a_pair = np.hstack([remainder.scan(_scaled(conditions(block))) for block in blocks])
        promise = np.maximum(promise, alone - charges)
        shortlist = np.unique(np.concatenate([_best(alone - charges), _best(in_a_pair - charges), kept]).astype(int))
        table, count_before = _scaled(conditions(shortlist)), len(kept)
        while len(kept) < MOST_KEPT:
            is_new = ~np.isin(shortlist, kept)
            winners = _winners(remainder, table, np.where(is_new, charges[shortlist], np.inf))
            if not winners:
                break
            kept += [int(shortlist[winner]) for winner in winners if is_new[winner]]
            remainder = remainder.without(table[:, winners])
        if len(kept) in (count_before, MOST_KEPT):
            break
    return Reduct(kept, promise)


def _scaled(table: Floats) -> Table:
    sizes = typical_size(table).astype(np.float32)
    return (table.astype(np.float32) / sizes).clip(-LARGEST_SIZE, LARGEST_SIZE)


def _best(profits: Floats) -> Integers:
    return np.argsort(-profits, kind="stable")[:SHORTLIST]


def _winners(remainder: "_Remainder", conditions: Table, charges: Floats) -> list[int]:
    """The attribute that gains most beyond its charge, or else the pair. The charge of a kept one is infinite."""
    profits = remainder.scan(conditions)[0] - charges
    if profits.max() > 0:
        return [int(np.argmax(profits >= (1 - TIE) * profits.max()))]
    # A pair pays for both its attributes. One of them may be kept already, and then it costs what the other does.
    summed = np.add.outer(charges, charges)
    pair_charges = np.where(np.isfinite(summed), summed, 2 * np.minimum.outer(charges, charges))
    profits = remainder.pair_evidence(conditions) - pair_charges
    np.fill_diagonal(profits, -np.inf)
    return [int(each) for each in np.unravel_index(profits.argmax(), profits.shape)] if profits.max() > 0 else []


class _Remainder:
    """What is left of the decisions once some features are taken out by least squares."""

    def __init__(self, decisions: Floats, features: Floats) -> None:
        self._decisions, self._features = decisions, features.astype(np.float32)
        projection = np.linalg.inv(features.T @ features + np.eye(features.shape[1])) @ features.T
        self._projection = projection.astype(np.float32)
        is_high = approximations.high(decisions - features @ (projection @ decisions))
        self._high, self._extreme = standardised(is_high), standardised(np.abs(is_high - 0.5))

    def without(self, winners: Table) -> "_Remainder":
        """Also take out the straight and the bent effect of one attribute, or the joint effect of two."""
        effects = [winners, np.abs(winners)] if winners.shape[1] == 1 else [winners, winners.prod(axis=1)]
        return _Remainder(self._decisions, np.column_stack([self._features, *effects]).astype(np.float64))

    def scan(self, conditions: Table) -> tuple[Floats, Floats]:
        """Each attribute's evidence for "high" or "low", and for "extreme", in the decision that it suits best.

        Two attributes that matter only together, as in a product, each tell how extreme the decision is.
        """
        concepts = np.hstack([self._high, self._extreme])
        rest = conditions - self._features @ (self._projection @ conditions)
        rest /= np.maximum(np.abs(rest).mean(axis=0), SMALLEST_REMAINDER)
        total = sum(evidence(inclusion(granule, concepts)) for granule in granules(rest))
        redundancy = variance_inflation(autocorrelation(rest)[:, None] * autocorrelation(concepts))
        for_high, for_extreme = np.hsplit(total / redundancy, 2)
        return for_high.max(axis=1), for_extreme.max(axis=1)

    def pair_evidence(self, conditions: Table) -> Floats:
        """The (attributes, attributes) evidence for "high" or "low" of the granules that each pair makes."""
        rows, count = conditions.shape
        sides, of_conditions = approximations.sides(conditions).reshape(rows, -1), autocorrelation(conditions)
        by_decision = [
            evidence(approximations.joint_inclusion(sides, concept)).reshape(count, 2, count, 2).sum(axis=(1, 3))
            / variance_inflation(np.maximum.outer(of_conditions, of_conditions) * of_concept)
            for concept, of_concept in zip(self._high.T, autocorrelation(self._high), strict=True)
        ]
        return np.asarray(np.max(by_decision, axis=0))


def autocorrelation(table: Table) -> Floats:
    """Each column's autocorrelation, from one row to the next."""
    products = np.einsum("ij,ij->j", table[1:], table[:-1]) / (np.einsum("ij,ij->j", table, table) + 1e-12)
    return np.asarray(products, dtype=np.float64)


def variance_inflation(products: Floats) -> Floats:
    """How many rows count as one, given the product of a condition's and a decision's autocorrelations (Bartlett)."""
    products = products.clip(0, LARGEST_AUTOCORRELATION)
    return (1 + products) / (1 - products)
