"""Ways to choose how many lags of each variable to embed.

All of them read `delays` (rows, variables, depth), where `delays[r, j, lag]` is variable `j`, `lag` slots before row
`r`. Rows are in time order and variables on a common scale. A dimension vector m keeps lags 0 to m[j] − 1 of variable
`j`. FNN1, FNN2 and PEM are from Vlachos and Kugiumtzis (2008).
"""

from collections.abc import Callable, Iterator

import numpy as np

from app.forecasting.history import Flags, Floats
from app.forecasting.roughsets.decision_table import Codes

Dimensions = tuple[int, ...]

MAX_DIMENSION = 5
MAX_TOTAL_DIMENSION = 10
# A neighbour is false when one more coordinate stretches its distance by this factor.
FALSE_STRETCH = 10.0
# The share of false neighbours that counts as none.
ZERO_LEVEL = 0.01
# About how many dimension vectors are tried for each total dimension. With two variables, that is all of them.
SEARCH_WIDTH = 64


def lags_kept(dimensions: Dimensions, depth: int) -> Flags:
    """A dimension vector as a mask (variables, depth)."""
    return np.arange(depth) < np.array(dimensions)[:, None]


def embed(delays: Floats, dimensions: Dimensions) -> Floats:
    """The state vectors (rows, sum of the dimensions)."""
    return delays[:, lags_kept(dimensions, delays.shape[2])]


def nearest_neighbour_dimension(delays: Floats, outcomes: Floats) -> int:
    """The shared dimension at which each row's nearest neighbour best predicts its outcome (Cao et al. 1998)."""
    _, variables, depth = delays.shape
    errors = [
        np.abs(outcomes - outcomes[_nearest_other(embed(delays, (dimension,) * variables))]).mean()
        for dimension in range(1, depth + 1)
    ]
    return int(np.argmin(errors)) + 1


def false_neighbours(delays: Floats, dimensions: Dimensions) -> Floats:
    """For each variable, the share of nearest neighbours that its next lag shows to be false."""
    states = embed(delays, dimensions)
    nearest = _nearest_other(states)
    squared_distance = np.square(states - states[nearest]).sum(axis=1, keepdims=True)
    next_lags = delays[:, np.arange(len(dimensions)), dimensions]
    stretched = squared_distance + np.square(next_lags - next_lags[nearest])
    shares: Floats = np.mean(stretched > FALSE_STRETCH**2 * squared_distance, axis=0)
    return shares


def fnn1(delays: Floats) -> Dimensions:
    """The least dimension, shared by all variables, that leaves no false neighbours. Needs one lag to spare."""
    for dimension in range(1, MAX_DIMENSION + 1):
        dimensions: Dimensions = (dimension,) * delays.shape[1]
        if false_neighbours(delays, dimensions).max() < ZERO_LEVEL:
            break
    return dimensions


def fnn2(delays: Floats) -> Dimensions:
    """The shortest dimension vector that leaves no false neighbours; of several, the one with the fewest in all."""

    def rank(dimensions: Dimensions) -> tuple[float, ...]:
        shares = false_neighbours(delays, dimensions)
        return shares.max() >= ZERO_LEVEL, shares.sum()

    winners = []
    for (still_folded, total), dimensions in _best_of_each_total(delays.shape[1], rank):
        if not still_folded:
            return dimensions
        winners.append((total, dimensions))
    return min(winners)[1]


def pem(delays: Floats, outcomes: Floats, neighbours: int = 10) -> Dimensions:
    """The dimension vector whose local linear predictor does best on the last quarter of `outcomes` (rows, series)."""

    def rank(dimensions: Dimensions) -> tuple[float, ...]:
        return (held_out_nrmse(embed(delays, dimensions), outcomes, neighbours),)

    return min(_best_of_each_total(delays.shape[1], rank), key=lambda winner: winner[0])[1]


def held_out_nrmse(states: Floats, outcomes: Floats, neighbours: int) -> float:
    """The local linear predictor's error on the last quarter of the rows, over that of the quarter's own mean."""
    split = 3 * len(states) // 4
    actual = outcomes[split:]
    errors = actual - local_linear(states[:split], outcomes[:split], states[split:], neighbours)
    spread = np.linalg.norm(actual - actual.mean(axis=0))
    return float(np.linalg.norm(errors) / (spread or 1.0))


def local_linear(states: Floats, outcomes: Floats, queries: Floats, neighbours: int) -> Floats:
    """Predict (queries, series) by a least-squares plane through the nearest states of each query."""
    nearest = _nearest(states, queries, min(neighbours, len(states)))
    near_states, near_outcomes = states[nearest], outcomes[nearest]
    centre, level = near_states.mean(axis=1, keepdims=True), near_outcomes.mean(axis=1, keepdims=True)
    offsets = near_states - centre
    # Rounded assays repeat, so the neighbours may not span a plane. A trace of ridge keeps the system solvable.
    scatter = offsets.mT @ offsets + 1e-12 * np.eye(states.shape[1])
    slopes = np.linalg.solve(scatter, offsets.mT @ (near_outcomes - level))
    predictions: Floats = (level + (queries[:, None] - centre) @ slopes)[:, 0]
    return predictions


def _best_of_each_total(
    variables: int, rank: Callable[[Dimensions], tuple[float, ...]]
) -> Iterator[tuple[tuple[float, ...], Dimensions]]:
    """Yield the lowest rank and its vector for total dimensions 1, 2, and so on.

    The paper tries every vector, which is 6³⁰ of them for 30 variables. This beam search extends only the best.
    """
    beam: list[Dimensions] = [(0,) * variables]
    for _ in range(min(MAX_TOTAL_DIMENSION, MAX_DIMENSION * variables)):
        longer = {(*m[:j], m[j] + 1, *m[j + 1 :]) for m in beam for j in range(variables) if m[j] < MAX_DIMENSION}
        ranked = sorted((rank(dimensions), dimensions) for dimensions in longer)
        yield ranked[0]
        beam = [dimensions for _, dimensions in ranked[: max(1, SEARCH_WIDTH // variables)]]


def _nearest(states: Floats, queries: Floats, count: int) -> Codes:
    from scipy.spatial import KDTree  # here, so that the default method never pays for loading SciPy

    return np.reshape(KDTree(states).query(queries, count)[1], (len(queries), count))


def _nearest_other(states: Floats) -> Codes:
    # Among identical states, a row need not come first in its own list.
    first, second = _nearest(states, states, 2).T
    others: Codes = np.where(first == np.arange(len(states)), second, first)
    return others
