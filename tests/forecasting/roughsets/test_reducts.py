from functools import partial

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from app.forecasting.estimators import DynamicReducer
from app.forecasting.roughsets import approximations, rivals
from app.forecasting.roughsets.reducts import reduce
from tests.forecasting.plants import wander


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


EFFECTS = {
    "|x|": (lambda a, b: np.abs(a), {7}),
    "product": (lambda a, b: a * b, {7, 30}),
    "beyond either threshold": (lambda a, b: np.abs(a) > 1.3, {7}),
    "beyond one far threshold": (lambda a, b: a > 2, {7}),
}


def share_found(effect, reducer, seeds=30):
    """An effect that has a fifth of the decision's variance, among 48 slowly moving attributes."""
    function, causes = EFFECTS[effect]
    found = 0
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        table = np.column_stack([wander(random, 500, memory=0.5) for _ in range(48)])
        signal = function(table[:, 7], table[:, 30]) * 1.0
        decision = (signal - signal.mean()) / signal.std() / 2 + random.standard_normal(500)
        reduct = reducer(partial(table.take, axis=1), decision[:, None], np.full(48, np.log(48)), np.empty((500, 0)))
        found += causes <= set(reduct.kept)
    return found / seeds


@pytest.mark.parametrize("effect", EFFECTS)
def test_the_reduction_finds_effects_that_selection_by_correlation_misses(effect):
    assert share_found(effect, reduce) >= 0.7
    assert share_found(effect, rivals.by_correlation) <= 0.3


def test_the_granules_in_a_lower_approximation_are_those_that_lie_far_enough_inside_the_concept():
    random = np.random.default_rng(0)
    attribute = random.choice(approximations.GRANULE_CENTRES, (400, 1))  # so that the granules are crisp
    concept = random.random(400) < np.interp(attribute[:, 0], [-3, 0, 3], [0.2, 0.5, 0.5])
    concepts = approximations.standardised(concept[:, None] * 1.0)

    for centre, granule in zip(approximations.GRANULE_CENTRES, approximations.granules(attribute), strict=True):
        inside = concept[attribute[:, 0] == centre]
        standard_errors = (inside.mean() - concept.mean()) / (concept.std() / np.sqrt(len(inside)))
        assert approximations.inclusion(granule, concepts).item() == pytest.approx(standard_errors, rel=0.01)


def test_joint_inclusion_equals_that_of_each_intersection():
    random = np.random.default_rng(0)
    granules, concepts = random.random((80, 4), np.float32), approximations.standardised(random.random((80, 1)))
    slow = [approximations.inclusion(granules * one[:, None], concepts)[:, 0] for one in granules.T]
    assert approximations.joint_inclusion(granules, concepts[:, 0]) == pytest.approx(np.array(slow), abs=1e-5)


# The checks' tables are too small for anything to be kept, which scikit-learn warns of.
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_the_reducer_is_a_scikit_learn_estimator():
    check_estimator(DynamicReducer(), on_skip=None)
