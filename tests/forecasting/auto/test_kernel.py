"""The soft sensor's fast paths, against slow and obvious twins."""

from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from app.forecasting import train
from app.forecasting.auto.levels.kernel import Distances, Kernel
from app.forecasting.auto.levels.tags import TagAttributes, TagSeries, learn_tag_scales, widening_windows
from app.forecasting.auto.levels.tuning import USUAL, slopes_at
from app.forecasting.forecaster import Queries
from tests.forecasting.plants import FIRST_SLOT, driven_plant, history_of, wander


def test_the_slopes_of_the_log_probability_equal_its_finite_differences():
    random = np.random.default_rng(0)
    table, assays = random.standard_normal((30, 3)), random.standard_normal(30)
    slots = random.integers(1, 6, 30).cumsum()
    kernel, distances = Kernel(np.array([0.2, 0.5, 0.1]), USUAL), Distances.between(slots, slots, gap=2)

    def fall(nudged):
        def log_probability(each):
            covariance = each.between(table * each.weights, table * each.weights, distances) + each.noise * np.eye(30)
            return multivariate_normal(cov=covariance).logpdf(assays)

        return (log_probability(nudged(np.exp(-1e-4))) - log_probability(nudged(np.exp(1e-4)))) / 2e-4

    slopes = slopes_at(kernel, table, distances, assays, noisiness=np.ones(30))
    for name, value in asdict(USUAL).items():
        slow = fall(lambda by, name=name, value=value: replace(kernel, settings=replace(USUAL, **{name: value * by})))
        assert getattr(slopes.settings, name) == pytest.approx(slow, abs=1e-4), name
    for one in range(3):
        slow = fall(lambda by, one=one: replace(kernel, weights=kernel.weights * by ** np.eye(3)[one]))
        assert slopes.weights[one] == pytest.approx(slow, abs=1e-4)


@pytest.mark.parametrize(("slot", "known_until"), [(80, 80), (5, 5), (80, 70), (140, 140), (140, 90)])
def test_the_means_of_windows_equal_those_of_a_tag_carried_on_slot_by_slot(slot, known_until):
    values = np.column_stack([wander(np.random.default_rng(seed), 100) for seed in range(2)])
    values[95:, 1] = np.nan
    scales, windows = learn_tag_scales(values, memory=32), widening_windows(32, resolution=2)

    slow = []
    for column, persistence in zip(scales.standardise(values).T, scales.persistence, strict=True):
        tag = [value for value in column[: known_until + 1] if not np.isnan(value)]
        mean = np.mean(tag[-32:])
        while len(tag) <= slot:
            tag.append(mean + persistence * (tag[-1] - mean))
        slow += [np.mean([tag[max(slot - lag - back, 0)] for back in range(width)]) for lag, width in windows]

    attributes = TagAttributes.every([0, 1], windows)
    fast = TagSeries(values, scales).table(np.array([slot]), attributes, np.array([known_until]))
    assert fast[0] == pytest.approx(slow)


def test_no_estimate_depends_on_an_assay_after_its_origin_nor_a_blind_one_on_a_tag():
    y, feed = driven_plant(0, 260, dead_time=1)
    forecaster = train(history_of(y, feed=feed).until(FIRST_SLOT + 200), "y", 3, "auto").forecaster
    queries = Queries(np.arange(200, 250), np.arange(50), np.full(50, 3))
    before = forecaster.predict(history_of(y, feed=feed), queries)

    y[221:] += 5
    after = forecaster.predict(history_of(y, feed=feed), queries)
    assert np.array(after)[:, :21] == pytest.approx(np.array(before)[:, :21])
    feed[221:] += 5
    after = forecaster.predict(history_of(y, feed=feed), queries)
    assert np.array(after)[:-1, :21] == pytest.approx(np.array(before)[:-1, :21])
    assert after.levels_with_news[20] > before.levels_with_news[20] + 0.1
