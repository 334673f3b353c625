from itertools import product

import numpy as np
import pytest

from app.forecasting.published import dimensions
from benchmarks.ikeda import trials


def delays_and_outcomes(series, depth=6):
    return np.stack([series[depth - 1 - lag : -1 - lag] for lag in range(depth)], axis=2), series[depth:]


def test_both_false_neighbour_methods_recover_the_state_of_the_ikeda_map():
    results = trials(maps=1, points=512, runs=5)
    assert results["fnn1"][0] == results["fnn2"][0] == {(1, 1): 5}


# The paper averages 100 runs. So does benchmarks/ikeda.py, which comes out 1% to 19% above it.
@pytest.mark.parametrize(
    ("maps", "points", "runs", "published"),
    [(1, 512, 20, 0.032), (1, 8192, 1, 0.003), (2, 512, 20, 0.447), (2, 2048, 4, 0.365)],
)
def test_the_best_ikeda_error_is_near_the_published_one(maps, points, runs, published):
    best = min(error for _, error in trials(maps, points, runs).values())
    assert best == pytest.approx(published, rel=0.25)


def test_the_nearest_neighbour_dimension_reaches_the_lag_that_matters():
    series = np.random.default_rng(0).random((400, 1))
    delays, _ = delays_and_outcomes(series)
    assert dimensions.nearest_neighbour_dimension(delays, outcomes=delays[:, 0, 2]) == 3


def test_a_repeated_state_is_not_its_own_neighbour():
    delays = np.array([[[0.0, 0.0]], [[0.0, 1.0]], [[5.0, 0.0]], [[5.0, 0.0]]])
    assert dimensions.false_neighbours(delays, (1,)).tolist() == [0.5]


def test_local_linear_equals_a_least_squares_fit_for_each_query():
    rng = np.random.default_rng(0)
    states, outcomes, queries = rng.random((80, 3)), rng.random((80, 2)), rng.random((10, 3))
    expected = []
    for query in queries:
        near = np.argsort(np.linalg.norm(states - query, axis=1))[:12]
        expected.append(np.r_[1, query] @ np.linalg.lstsq(np.c_[np.ones(12), states[near]], outcomes[near])[0])
    np.testing.assert_allclose(dimensions.local_linear(states, outcomes, queries, 12), expected, atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_with_two_variables_the_bounded_search_equals_trying_every_vector(seed):
    delays, outcomes = delays_and_outcomes(np.random.default_rng(seed).normal(size=(200, 2)).cumsum(axis=0))
    vectors = list(product(range(6), repeat=2))[1:]
    best = min(vectors, key=lambda vector: dimensions.held_out_nrmse(dimensions.embed(delays, vector), outcomes, 25))
    assert dimensions.pem(delays, outcomes, 25) == best
