import numpy as np
import pytest

from app.forecasting.auto.changes.attributes import MEAN_WEIGHTS, Attribute, AttributeSeries, Scales, Transform
from tests.forecasting.plants import history_of


def test_a_table_of_attributes_equals_its_slow_twin():
    y, feed = np.random.default_rng(0).standard_normal((2, 150))
    series = AttributeSeries.of(history_of(y, feed=feed), Scales(centre=np.zeros(2), width=np.ones(2)))
    slow_mean = feed[133:37:-1] @ MEAN_WEIGHTS[Transform.FROM_SLOW_MEAN]
    expected = {
        Attribute("feed", Transform.FROM_SLOW_MEAN, lag=7): feed[133] - slow_mean,
        Attribute("y", Transform.CHANGE, lag=2): y[138] - y[137],
        Attribute("feed", Transform.LEVEL, lag=0): feed[140],
    }
    assert series.table(np.array([140]), list(expected))[0] == pytest.approx(list(expected.values()))
