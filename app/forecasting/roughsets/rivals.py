"""Ways to choose attributes without rough sets, to compare `reduce` with. Each takes what it takes."""

import numpy as np

from app.forecasting.history import Floats
from app.forecasting.roughsets.approximations import high, standardised
from app.forecasting.roughsets.reducts import (
    BASE_CHARGE,
    FEWEST_ROWS,
    MOST_KEPT,
    Conditions,
    Reduct,
    autocorrelation,
    variance_inflation,
)
from app.forecasting.series import in_typical_sizes, typical_size


def keep_none(conditions: Conditions, decisions: Floats, charges: Floats, known: Floats) -> Reduct:
    return Reduct([], -charges)


def keep_cheapest(conditions: Conditions, decisions: Floats, charges: Floats, known: Floats) -> Reduct:
    """Every variable's newest attributes, whatever the data say."""
    return Reduct(np.flatnonzero(charges == charges.min(initial=np.inf)).tolist(), -charges)


def by_correlation(conditions: Conditions, decisions: Floats, charges: Floats, known: Floats) -> Reduct:
    """Forward selection by partial correlation, with the same charges and the same allowance for repeated rows."""
    kept: list[int] = []
    promise = np.full(len(charges), -np.inf)
    if len(decisions) < FEWEST_ROWS or not len(charges):
        return Reduct(kept, promise)
    table = conditions(np.arange(len(charges)))
    table = in_typical_sizes(table, typical_size(table))
    while len(kept) < MOST_KEPT:
        features = np.column_stack([known, np.ones(len(table)), table[:, kept]])
        projection = np.linalg.solve(features.T @ features + np.eye(features.shape[1]), features.T)
        rest = standardised(table - features @ (projection @ table))
        concepts = standardised(high(decisions - features @ (projection @ decisions)))
        redundancy = variance_inflation(autocorrelation(rest)[:, None] * autocorrelation(concepts))
        gains = (rest.T @ concepts) ** 2 / (2 * len(table)) / redundancy
        profits = gains.max(axis=1) - charges - BASE_CHARGE
        promise = np.maximum(promise, profits)
        profits[kept] = -np.inf
        if profits.max() <= 0:
            break
        kept.append(int(profits.argmax()))
    return Reduct(kept, promise)
