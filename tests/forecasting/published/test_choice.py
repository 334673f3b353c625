import numpy as np
import pytest

from app.forecasting.published.choice import (
    DEPTH,
    PAPER_WINDOW,
    by_fnn1,
    by_fnn2,
    by_genetic_reduct,
    by_pem,
    by_wilks_lambda,
    choose_attributes,
    full_space,
)

every_method = pytest.mark.parametrize(
    "method", [by_genetic_reduct, full_space, by_fnn1, by_fnn2, by_pem, by_wilks_lambda]
)


def noise(slots, variables):
    return np.random.default_rng(0).random((slots, variables))


@every_method
@pytest.mark.parametrize(("slots", "every"), [(20, 1), (20, 4), (300, 1), (300, 4), (900, 24)])
def test_gappy_history_gives_the_same_usable_attributes_each_time(method, slots, every):
    values = noise(slots, 6).round(1)
    values[np.arange(slots) % every != 0, 2] = np.nan
    values[:, 0] = np.nan
    values[:, 1] = 7.0
    values[slots // 2 :, 3] = np.nan
    values[: slots // 2, 4] = np.nan
    chosen = choose_attributes(method, values, 2, 5)
    assert chosen == choose_attributes(method, values, 2, 5)
    assert len(set(chosen)) == len(chosen) > 0
    assert all(column >= 2 and 0 <= lag < DEPTH for column, lag in chosen)


@every_method
@pytest.mark.parametrize("target", [11.2, np.nan])
def test_a_constant_or_empty_target_keeps_only_its_last_value(method, target):
    values = noise(100, 3)
    values[:, 1] = target
    assert choose_attributes(method, values, 1, 5) == [(1, 0)]


@pytest.mark.parametrize("method", [by_genetic_reduct, by_pem, by_wilks_lambda])
@pytest.mark.parametrize("every", [1, 4])
def test_a_planted_lag_is_found_by_time_from_measured_decisions_alone(method, every):
    values = np.floor(5 * noise(700, 3))
    values[2:, 0] = values[:-2, 1]
    values[np.arange(700) % every != 0, 0] = np.nan
    chosen = choose_attributes(method, values, 0, 5)
    assert (1, 1) in chosen
    assert method is by_pem or len(chosen) == 1


def test_the_full_space_is_the_nearest_neighbour_dimension_and_a_margin_of_three():
    values = noise(300, 2)
    values[2:, 0] = values[:-2, 1]
    assert choose_attributes(full_space, values, 0, 5) == [(column, lag) for column in (0, 1) for lag in range(2 + 3)]


@every_method
def test_history_before_the_window_is_not_used(method):
    values = noise(400, 3)
    altered = values.copy()
    altered[: -PAPER_WINDOW - DEPTH] *= 100
    assert choose_attributes(method, altered, 0, 5) == choose_attributes(method, values, 0, 5)
