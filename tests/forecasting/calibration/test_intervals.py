from dataclasses import replace

import numpy as np
import pytest

from app.forecasting import Variable, forecast, train
from app.forecasting.calibration.intervals import PROBABILITIES, PastErrors, _quantiles, distribution
from tests.forecasting.plants import history_of, trial, wander


def skewed_trial(seed):
    """A simulated assay with a long upper tail, whose noise doubles and halves over the weeks."""
    random = np.random.default_rng(seed)
    noise = 0.2 * 1.4 ** np.sin(np.arange(2600) / 100)
    return trial(history_of(2 * np.exp(noise * wander(random, 2600))), 600, horizon=4, retrain_after=500)


@pytest.fixture(scope="module")
def skewed_plant():
    return skewed_trial(0)


@pytest.mark.parametrize(("count", "level", "exists"), [(0, 0.95, 1), (79, 0.99, 0), (80, 0.99, 1), (500, 0.999, 0)])
def test_there_is_no_interval_with_too_few_errors_for_its_level(count, level, exists):
    errors = np.append(np.random.default_rng(0).standard_normal(count), np.nan)[:, None]
    past = PastErrors(errors[:, 0], errors, 0 * errors, steps_ahead=np.array([1]))
    bounds = distribution(np.zeros(1), past, expected=np.ones(2), widening=1.0).interval(level)
    assert (np.isfinite(bounds) == exists).all()


def test_quantiles_are_taken_at_the_conformal_ranks():
    table = np.random.default_rng(0).standard_normal((60, 3))
    table[20:, 1] = table[::2, 2] = np.nan
    slow = np.nanquantile(table, PROBABILITIES, axis=0, method="weibull")
    assert _quantiles(table, np.array([60, 20, 30])) == pytest.approx(slow)


@pytest.mark.parametrize("level", [0.5, 0.8, 0.9, 0.95])
def test_intervals_cover_as_often_as_they_say(skewed_plant, level):
    assert skewed_plant.coverage(level) == pytest.approx(level, abs=0.025)


def test_intervals_nest_and_hold_the_value(skewed_plant):
    for issued in skewed_plant.forecasts[::100]:
        (wide_low, wide_high), (low, high) = issued.interval(0.95), issued.interval(0.01)
        assert (np.diff([wide_low, low, issued.values, high, wide_high], axis=0) >= 0).all()


def test_the_chance_of_leaving_the_specification_is_calibrated(skewed_plant):
    # One plant's fits err together, by up to 7 points in a band, so calibration is judged over several plants.
    low, high, plants = 1.65, 2.3, [skewed_plant, skewed_trial(1), skewed_trial(2)]
    actual = np.vstack([plant.actual for plant in plants])
    chances = np.array([issued.probability_outside(low, high) for plant in plants for issued in plant.forecasts])
    chances, outside = chances[~np.isnan(actual)], ((actual < low) | (actual > high))[~np.isnan(actual)]
    bands = np.digitize(chances, np.quantile(chances, [0.1, 0.3, 0.5, 0.7, 0.9]))

    assert chances[bands == 0].mean() < 0.2 < 0.7 < chances[bands == 5].mean()
    for band in range(6):
        assert outside[bands == band].mean() == pytest.approx(chances[bands == band].mean(), abs=0.06)


def test_the_chance_outside_an_interval_is_what_its_level_leaves(skewed_plant):
    issued = skewed_plant.forecasts[-1]
    lower, upper = issued.interval(0.8)
    assert issued.probability_outside(lower[0], upper[0])[0] == pytest.approx(0.2, abs=0.01)
    assert not issued.probability_outside(-np.inf, np.inf).any()


def test_intervals_widen_when_the_plant_gets_noisier_without_a_retraining():
    y = 50 + np.random.default_rng(0).standard_normal(800) * np.where(np.arange(800) < 600, 1, 3)
    result = trial(history_of(y), 599)
    before, after = (np.ptp(result.forecasts[i].interval(), axis=0) for i in (0, 60))
    assert (after > 2.2 * before).all()
    assert result.coverage() > 0.83


def test_forecasts_and_intervals_stay_within_what_is_possible():
    y = np.clip(99.5 + wander(np.random.default_rng(0), 300), 0, 100)
    y[-1] = 100
    history = replace(history_of(y), variables=(Variable("y", minimum=0, maximum=100),))
    issued = forecast(train(history, "y", 4, "auto"), history)
    assert issued.interval()[1].max() == 100
    assert issued.values.max() <= 100
    assert not issued.probability_outside(0, 100).any()


@pytest.mark.parametrize("level", [0, 1, 90, np.nan])
def test_a_level_must_be_between_0_and_1(skewed_plant, level):
    with pytest.raises(ValueError, match="between 0 and 1"):
        skewed_plant.forecasts[0].interval(level)
