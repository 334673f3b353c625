from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from app.forecasting.estimators import GeneticReducer
from app.forecasting.roughsets.decision_table import DecisionTable, equal_width_bins
from app.forecasting.roughsets.genetic import adaptive_rates, genetic_reduct

# Komorowski et al. (1999): Diploma, Experience, French, Reference, and the decision.
HIRING = """
MBA Medium Yes Excellent Accept
MSc High   Yes Neutral   Accept
MSc High   Yes Excellent Accept
MBA High   No  Good      Accept
MBA Low    Yes Neutral   Reject
MCE Low    Yes Good      Reject
MSc Medium Yes Neutral   Reject
MCE Low    No  Excellent Reject
"""
HIRING_REDUCTS = {(0, 1), (1, 3)}


@pytest.fixture
def hiring():
    columns = np.array(HIRING.split()).reshape(8, 5).T
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in columns])
    return DecisionTable(codes[:, :4], codes[:, 4])


def every_subset(attributes):
    return np.array(list(product([False, True], repeat=attributes)))


def slow_dependency(conditions, decisions, subset):
    classes = defaultdict(list)
    for row, decision in zip(conditions, decisions, strict=True):
        classes[tuple(row[subset])].append(decision)
    return sum(len(members) for members in classes.values() if len(set(members)) == 1) / len(decisions)


def random_table(seed, attributes):
    rng = np.random.default_rng(seed)
    rows = rng.integers(1, 40)
    return rng.integers(3, size=(rows, attributes)), rng.integers(3, size=rows)


def test_bins_have_equal_widths_and_the_top_value_is_in_the_last():
    values = np.array([[10.0, 7], [11.9, 7], [12, 7], [15, 7], [20, 7]])
    assert equal_width_bins(values, 5).T.tolist() == [[0, 0, 1, 2, 4], [0, 0, 0, 0, 0]]


def test_fewer_than_two_bins_are_refused():
    with pytest.raises(ValueError, match="at least 2"):
        equal_width_bins(np.arange(4.0), 1)


def test_the_hiring_table_has_its_published_dependencies(hiring):
    assert hiring.dependency(np.eye(4, dtype=bool)).tolist() == [2 / 8, 6 / 8, 0, 0]
    assert hiring.dependency(np.ones((1, 4), dtype=bool)).tolist() == [1]


def test_the_hiring_table_has_its_published_reducts(hiring):
    subsets = every_subset(4)
    enough = [set(np.flatnonzero(subset)) for subset in subsets[hiring.dependency(subsets) == 1]]
    assert {tuple(sorted(one)) for one in enough if not any(other < one for other in enough)} == HIRING_REDUCTS


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_a_reduct_of_the_hiring_table(hiring, seed):
    assert tuple(np.flatnonzero(genetic_reduct(hiring, seed=seed))) in HIRING_REDUCTS


@pytest.mark.parametrize("seed", range(20))
def test_hashed_dependency_equals_counting_the_classes(seed):
    conditions, decisions = random_table(seed, attributes=5)
    subsets = every_subset(5)
    expected = [slow_dependency(conditions, decisions, subset) for subset in subsets]
    assert DecisionTable(conditions, decisions).dependency(subsets).tolist() == expected


@pytest.mark.parametrize("seed", range(10))
def test_the_search_reaches_the_fitness_that_brute_force_does(seed):
    conditions, decisions = random_table(seed, attributes=10)

    def fitness(subset):
        return 1 - subset.mean() + slow_dependency(conditions, decisions, subset)

    found = genetic_reduct(DecisionTable(conditions, decisions))
    assert fitness(found) == pytest.approx(max(map(fitness, every_subset(10))))


def test_rates_rise_from_the_floor_at_the_best_to_the_ceiling_at_the_mean():
    population = np.array([0.0, 1.0, 2.0])
    assert adaptive_rates(np.array([2.0, 1.5, 1.0, 0.0]), population, 0.1, 1.0).tolist() == [0.1, 0.5, 1.0, 1.0]


def test_the_selector_keeps_the_two_columns_that_settle_the_outcome():
    X = np.random.default_rng(0).integers(5, size=(500, 20)).astype(float)
    reducer = GeneticReducer().fit(X, (X[:, 3] + X[:, 11]) % 5)
    assert reducer.dependency_ == 1
    np.testing.assert_array_equal(reducer.transform(X), X[:, [3, 11]])


@pytest.mark.filterwarnings("ignore:No features were selected")
def test_the_selector_is_a_scikit_learn_estimator():
    check_estimator(GeneticReducer(), on_skip=None)
