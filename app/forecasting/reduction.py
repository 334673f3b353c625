"""`auto`'s rough-set reduction, built to be hard to win by chance."""

import numpy as np

from app.forecasting.history import Floats, Integers

BINS = 3
SHORTLIST = 16
SUBTABLES = 8
LONGEST_REDUCT = 3


def reduct_votes(table: Floats, decision: Floats, seed: int = 0) -> Floats:
    """For each attribute, the share of random sub-tables whose approximate reduct holds it."""
    votes = np.zeros(table.shape[1])
    if len(table) < 30 or not table.shape[1]:
        return votes
    random = np.random.default_rng(seed)
    charge = np.log(table.shape[1])
    thirds = np.array([1, 2]) / 3
    gains = _gains(_binned(table, thirds), np.zeros(len(table), dtype=np.int64), _binned(decision, thirds))
    shortlist = np.argsort(-gains, kind="stable")[:SHORTLIST]
    for _ in range(SUBTABLES):
        rows = random.random(len(table)) < 0.7
        cuts = thirds + random.uniform(-0.12, 0.12, 2)
        reduct = approximate_reduct(_binned(table[rows][:, shortlist], cuts), _binned(decision[rows], cuts), charge)
        votes[shortlist[reduct]] += 1 / SUBTABLES
    return votes


def approximate_reduct(conditions: Integers, decision: Integers, charge: float) -> list[int]:
    """Add the attribute that lowers the decision's conditional entropy most, while that pays for its splits."""
    reduct: list[int] = []
    classes = np.zeros(len(decision), dtype=np.int64)
    while len(reduct) < LONGEST_REDUCT:
        gains = _gains(conditions, classes, decision)
        best = int(gains.argmax())
        if gains[best] <= charge + 0.75 * (BINS - 1) ** 2 * (classes.max() + 1):
            break
        reduct.append(best)
        classes = classes * BINS + conditions[:, best]
    return reduct


def _binned(values: Floats, shares: Floats) -> Integers:
    cuts = np.sort(values, axis=0)[(shares * len(values)).astype(int)]
    return np.asarray((values > cuts[0]).astype(np.int64) + (values > cuts[1]))


def _gains(conditions: Integers, classes: Integers, decision: Integers) -> Floats:
    """Rows × the fall in the decision's entropy, in nats, when each attribute splits the present classes."""
    attributes, size = conditions.shape[1], (int(classes.max()) + 1) * BINS * BINS
    cells = conditions * BINS + (classes * BINS * BINS + decision)[:, None] + np.arange(attributes) * size
    counts = np.bincount(cells.ravel(), minlength=attributes * size).reshape(attributes, -1, BINS, BINS)
    return np.asarray(_entropy(counts.sum(axis=2)).sum(axis=1) - _entropy(counts).sum(axis=(1, 2)))


def _entropy(counts: Integers) -> Floats:
    total = counts.sum(axis=-1)
    return np.asarray(total * np.log(np.maximum(total, 1)) - (counts * np.log(np.maximum(counts, 1))).sum(axis=-1))
