"""`auto`'s rough-set reduction, built to be hard to win by chance.

The conditions are cut into three classes: low, ordinary and high. The decision is fuzzy: how far a row belongs to
"higher than expected". A set of attributes approximates it by its mean in each class of indiscernible rows, and is
scored by the fall in the decision's conditional entropy. Three things keep chance out:

- An attribute joins only if it gains more than it is charged (approximate reducts).
- It must do so in half of several random sub-tables with jittered cuts (dynamic reducts).
- Rows that merely repeat their neighbours count for less.
"""

import numpy as np
from numpy.typing import NDArray

from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.series import in_typical_sizes, typical_size

FEWEST_ROWS = 24  # fewer leave only a couple in the low and high classes
ROUNDS = 6  # at most; these two bound the cost, and the size of the model
MOST_KEPT = 20
SHORTLIST = 10  # the attributes that a quick estimate passes to the full search
SUBTABLES = 6
SUBTABLE_SHARE = 0.85  # of the rows, so that no attribute wins by a handful of them
TAILS = (0.08, 0.35)  # the range of the share of rows in the low class, and in the high one
LONGEST_REDUCT = 2  # a third attribute would spread the rows over 27 classes
BASE_CHARGE = 3.0  # nats: odds of 20 to 1
SPLIT_CHARGE = 1.5  # nats for each further class that an attribute splits, as each brings new means to fit
MEMBERSHIP_WIDTH = 1.5  # typical sizes; beyond it a residual is simply "high", so an outlier counts as no more
SMALLEST_REMAINDER = 0.02  # of an attribute's size, so that what is left of a copy is not blown up into a signal
LARGEST_CORRELATION = 0.9  # between neighbouring rows, so that at most 19 of them count as one

Table = NDArray[np.float32]


def reduce(table: Floats, decisions: Floats, charges: Floats, known: Floats) -> Flags:
    """Which attributes of a (rows, attributes) table tell about the (rows, decisions) beyond what is `known`.

    Each round takes what is known, and what was kept, out of both sides and reduces the rest. So a copy of a kept
    attribute has nothing left to offer, and a weak attribute is not hidden by a strong one. `charges` is what each
    attribute must gain, in nats, on top of `BASE_CHARGE`.
    """
    kept = np.zeros(table.shape[1], dtype=bool)
    if len(table) < FEWEST_ROWS or not table.shape[1]:
        return kept
    random = np.random.default_rng(0)
    conditions = in_typical_sizes(table, typical_size(table)).astype(np.float32)
    explained = np.column_stack([known, np.ones(len(table))])
    for _ in range(ROUNDS):
        projection = np.linalg.solve(explained.T @ explained + np.eye(explained.shape[1]), explained.T)
        rest = conditions - explained.astype(np.float32) @ (projection.astype(np.float32) @ conditions)
        rest /= np.maximum(np.abs(rest).mean(axis=0), SMALLEST_REMAINDER)
        memberships = fuzzy_membership(decisions - explained @ (projection @ decisions))
        votes = _votes(rest, memberships, np.where(kept, np.inf, charges + BASE_CHARGE), random)
        best = np.argsort(-votes, kind="stable")[: MOST_KEPT - kept.sum()]
        won = best[votes[best] >= SUBTABLES / 2]
        if not len(won):
            break
        kept[won] = True
        explained = np.column_stack([explained, conditions[:, won]])
    return kept


def fuzzy_membership(residuals: Floats) -> Floats:
    """For each column, from −1 for "lower than expected" to 1 for "higher than expected"."""
    return np.asarray(np.tanh(residuals / (MEMBERSHIP_WIDTH * typical_size(residuals))))


def approximate_reduct(codes: Integers, decision: Floats, charges: Floats, repeats: Floats) -> list[int]:
    """Add the attribute that lowers the decision's conditional entropy most, while it pays its charge.

    `codes` is (rows, attributes) in 0, 1, 2. With the decision normal in each class, the entropy is half the log
    of the variance left within the classes. A gain is divided by `repeats`, the rows that count as one.
    """
    rows, attributes = codes.shape
    decision = decision - decision.mean()
    total = left = float(decision @ decision)
    reduct: list[int] = []
    classes, count = np.zeros(rows, dtype=np.int64), 1
    while len(reduct) < LONGEST_REDUCT and left > 1e-9 * total:
        cells = (3 * classes[:, None] + codes + 3 * count * np.arange(attributes)).ravel()
        sums = np.bincount(cells, np.repeat(decision, attributes), 3 * count * attributes)
        sizes = np.bincount(cells, minlength=len(sums))
        within = np.maximum(total - (sums**2 / np.maximum(sizes, 1)).reshape(attributes, -1).sum(axis=1), 1e-12 * total)
        profits = rows / 2 * np.log(left / within) / repeats - charges - SPLIT_CHARGE * (count - 1)
        best = int(profits.argmax())
        if profits[best] <= 0:
            break
        reduct.append(best)
        classes, count, left = 3 * classes + codes[:, best], 3 * count, within[best]
    return reduct


def _votes(conditions: Table, decisions: Floats, charges: Floats, random: np.random.Generator) -> Integers:
    """For each attribute, the most sub-tables of any one decision whose reduct holds it."""
    rows = len(conditions)
    decisions = decisions - decisions.mean(axis=0)
    decisions = (decisions / np.maximum(decisions.std(axis=0), 1e-9)).astype(np.float32)
    correlation = np.clip(_autocorrelation(conditions)[:, None] * _autocorrelation(decisions), 0, LARGEST_CORRELATION)
    repeats = (1 + correlation) / (1 - correlation)

    # One attribute's gain is close to half the variance between its classes, which two products give for all.
    low, high = (conditions < -1).astype(np.float32), (conditions > 1).astype(np.float32)
    lows, highs = low.sum(axis=0)[:, None], high.sum(axis=0)[:, None]
    in_low, in_high = low.T @ decisions, high.T @ decisions
    between = in_low**2 / (lows + 1) + in_high**2 / (highs + 1) + (in_low + in_high) ** 2 / (rows + 1 - lows - highs)
    promise = between / 2 / repeats - charges[:, None]

    votes = np.zeros(promise.shape, dtype=np.int64)
    for which, decision in enumerate(decisions.T.astype(np.float64)):
        shortlist = np.argsort(-promise[:, which], kind="stable")[:SHORTLIST]
        table = conditions[:, shortlist]
        ordered = np.sort(table, axis=0)
        for _ in range(SUBTABLES):
            below, above = (random.uniform(*TAILS, size=2) * rows).astype(int)
            chosen = random.random(rows) < SUBTABLE_SHARE
            codes = (table[chosen] > ordered[below]).astype(np.int64) + (table[chosen] >= ordered[-1 - above])
            reduct = approximate_reduct(codes, decision[chosen], charges[shortlist], repeats[shortlist, which])
            votes[shortlist[reduct], which] += 1
    return np.asarray(votes.max(axis=1))


def _autocorrelation(table: Table | Floats) -> Floats:
    products = np.einsum("ij,ij->j", table[1:], table[:-1]) / (np.einsum("ij,ij->j", table, table) + 1e-12)
    return np.asarray(products, dtype=np.float64)
