import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from app.forecasting.estimators import DynamicReducer
from app.forecasting.roughsets.dynamic_reducts import SPLIT_CHARGE, approximate_reduct


def kept(table, decision):
    return set(DynamicReducer().fit(table, decision).get_support(indices=True))


@pytest.mark.parametrize("seed", range(5))
def test_two_attributes_planted_among_48_are_found_alone(seed):
    random = np.random.default_rng(seed)
    table = random.standard_normal((500, 48))
    assert kept(table, table[:, 7] - 0.5 * table[:, 30] + random.standard_normal(500)) == {7, 30}


@pytest.mark.parametrize("memory", [False, True], ids=["white", "drifting"])
def test_chance_wins_next_to_nothing(memory):
    tables = np.random.default_rng(0).standard_normal((20, 300, 49))
    if memory:
        tables = tables.cumsum(axis=1)
    assert np.mean([len(kept(table[:, 1:], table[:, 0])) for table in tables]) <= 0.5


def test_a_pair_that_matters_only_together_is_found_when_one_of_them_shows():
    random = np.random.default_rng(0)
    table = random.standard_normal((800, 10))
    assert kept(table, table[:, 2] * (0.5 + table[:, 6]) + 0.2 * random.standard_normal(800)) == {2, 6}


@pytest.mark.parametrize("seed", range(10))
def test_the_greedy_search_equals_its_slow_twin(seed):
    random = np.random.default_rng(seed)
    codes = random.integers(3, size=(90, 5))
    decision = 0.5 * codes[:, 1] * codes[:, 3] + random.standard_normal(90)
    charges = random.uniform(0, 8, 5)

    def entropy(attributes):
        classes = [tuple(row) for row in codes[:, attributes]]
        means = [decision[[other == one for other in classes]].mean() for one in classes]
        return 90 / 2 * np.log(((decision - means) ** 2).sum())

    slow = []
    for splits in (0, 2):
        profits = [entropy(slow) - entropy([*slow, j]) - charges[j] - SPLIT_CHARGE * splits for j in range(5)]
        if max(profits) <= 0:
            break
        slow.append(int(np.argmax(profits)))
    assert approximate_reduct(codes, decision, charges, np.ones(5)) == slow


# The checks' tables are too small for anything to be kept, which scikit-learn warns of.
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_the_reducer_is_a_scikit_learn_estimator():
    check_estimator(DynamicReducer(), on_skip=None)
