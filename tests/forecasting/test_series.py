import numpy as np
import pytest

from app.forecasting.forecaster import Steps
from app.forecasting.series import carried_forward, lagged, row_medians

NAN = np.nan


def test_lags_follow_time_and_not_row_position():
    at_8_9_and_12 = np.array([[8.0], [9.0], [NAN], [NAN], [12.0]])
    table = lagged(at_8_9_and_12, np.array([4]), np.zeros(6, dtype=int), np.arange(6))
    np.testing.assert_array_equal(table, [[12, NAN, NAN, 9, 8, NAN]])


def test_a_gap_is_never_an_outcome():
    found = Steps(gap=1, count=3).outcomes(np.array([8, 9, 12]), np.array([1.0, 2.0, 3.0]))
    np.testing.assert_array_equal(found, [[2, NAN, NAN], [NAN, NAN, 3], [NAN, NAN, NAN]])


def test_a_slow_labs_steps_learn_from_the_assays_within_half_a_gap_of_them():
    slots = np.array([0, 470, 975, 1900])
    np.testing.assert_array_equal(Steps(gap=480, count=4).outcomes(slots, slots * 1.0)[0], [470, 975, NAN, 1900])


def test_a_gap_is_filled_only_from_the_past():
    values = np.array([[NAN], [1], [NAN], [NAN], [2]])
    np.testing.assert_array_equal(carried_forward(values)[:, 0], [NAN, 1, 1, 1, 2])


def test_row_medians_equal_numpys():
    random = np.random.default_rng(0)
    table = np.where(random.random((50, 12)) < 0.3, NAN, random.random((50, 12)))
    assert row_medians(table) == pytest.approx(np.nanmedian(table, axis=1))
