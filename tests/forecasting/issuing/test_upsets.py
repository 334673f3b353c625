"""A forecast that raises no doubt is right, and whatever it sets aside it names. Every plant here is simulated."""

import numpy as np
import pytest

from app.forecasting import forecast, train
from tests.forecasting import upsets
from tests.forecasting.plants import FIRST_SLOT, history_of, trial

PLANTS = range(10)


@pytest.mark.parametrize("upset", upsets.UPSETS, ids=lambda upset: upset.__name__)
def test_after_any_upset_the_forecasts_that_are_ok_hold(upset):
    outcome = upsets.outcome_of(upset, PLANTS)
    assert outcome.is_ok.mean() > 0.3
    assert outcome.covered.mean() >= 0.85
    assert outcome.high_risks_that_came_true.mean() >= 0.8


def test_an_undisturbed_plant_raises_hardly_any_doubt():
    outcome = upsets.outcome_of(upsets.undisturbed, PLANTS)
    assert outcome.is_ok.mean() >= 0.97
    assert 0.87 <= outcome.covered.mean() <= 0.93


def fed_plant(feed=None, slots=400):
    random = np.random.default_rng(0)
    x = 10 + random.standard_normal(slots)
    if feed is not None:
        x[350:] = feed
    return 50 + 2 * np.roll(x, 1) + 0.1 * random.standard_normal(slots), x


@pytest.mark.parametrize("feed", [0, 1])
def test_a_feeder_that_drops_is_named_and_the_interval_holds_the_truth(feed):
    y, x = fed_plant(feed, slots=370)
    for issued in trial(history_of(y, x=x), 349, horizon=1).forecasts[1:]:
        lower, upper = issued.interval()
        assert "x" in issued.doubts.unfamiliar + issued.doubts.frozen
        assert lower < 50 + 2 * feed < upper
        assert issued.probability_outside(62, np.inf) > 0.5


def test_one_wild_reading_is_set_aside_and_named_while_a_lag_could_read_it():
    y, x = fed_plant()
    x[360] = 99999
    result = trial(history_of(y, x=x), 350, horizon=1)
    named = [issued.doubts.suspect == ("x",) for issued in result.forecasts]
    assert (any(named[:10]), all(named[10:16]), named[-1]) == (False, True, False)
    assert np.abs(result.values - 70).max() < 7


def test_a_frozen_tag_is_named_for_days_and_treated_as_dead():
    y, x = fed_plant(slots=460)
    x[360:] = x[360]
    result = trial(history_of(y, x=x), 363, horizon=1, retrain_after=24)
    assert {issued.doubts.frozen for issued in result.forecasts} == {("x",)}
    assert result.coverage() > 0.8


def test_a_historians_repeats_do_not_narrow_the_interval():
    y, _ = fed_plant(slots=600)
    y[400:] = y[400::8].repeat(8)
    forecasts = trial(history_of(y), 399, horizon=1, retrain_after=48).forecasts
    widths = np.array([np.ptp(issued.interval()) for issued in forecasts])
    assert widths.min() > 0.6 * widths[0]
    assert all(issued.doubts.repeats or issued.doubts.stuck_for for issued in forecasts[5:])


def test_a_lasting_run_counts_towards_a_first_model_and_is_followed():
    y = np.append(fed_plant()[0][:9], [75.0] * 20)
    issued = forecast(train(history_of(y), "y", 4, "auto"), history_of(y))
    assert issued.doubts.stuck_for == 20
    assert issued.values == pytest.approx(75)


@pytest.mark.parametrize(("factor", "offset"), [(10_000, 0), (10, 0), (0.1, 0), (0.001, 0), (1, 2000)])
def test_a_new_unit_or_level_is_doubted_until_it_is_followed_within_a_day(factor, offset):
    y, x = fed_plant(slots=460)
    y[360:] = factor * y[360:] + offset
    result = trial(history_of(y, x=x), 350, horizon=1, retrain_after=24)
    doubted = np.array([bool(issued.doubts) for issued in result.forecasts[10:]])
    assert doubted[:8].all()
    assert doubted[24:].mean() < 0.1
    assert np.nanmean(np.abs(result.actual - result.values)[34:]) < 0.2 * factor  # the noise alone gives 0.08


@pytest.mark.parametrize("assays_seen", [0, 1, 2, 3])
def test_a_training_in_the_middle_of_a_step_leaves_the_interval_narrow(assays_seen):
    for seed in range(4):
        y = 3 + 0.2 * np.random.default_rng(seed).standard_normal(212)
        y[200:] += 100
        history = history_of(y)
        model = train(history.until(FIRST_SLOT + 199 + assays_seen), "y", 8, "auto")
        assert np.array(forecast(model, history).interval()) == pytest.approx(103, abs=1)


def test_an_undeclared_code_for_no_value_is_used_neither_as_the_newest_assay_nor_in_training():
    y, x = fed_plant()
    y[[200, 300, 301, -1]] = -9999
    model = train(history_of(y, x=x), "y", 1, "auto")
    issued = forecast(model, history_of(y, x=x))
    assert issued.doubts.suspect_assay
    assert issued.values == pytest.approx(50 + 2 * x[-1], abs=1)
    assert model.summary().scores[0].mae < 0.2


def test_an_assay_that_has_never_been_negative_gets_no_negative_bound():
    trace = np.abs(np.random.default_rng(0).standard_normal(200).cumsum() % 2 - 1)
    for y, lowest in ((trace, 0), (trace - 0.01, -np.inf)):
        history = history_of(y)
        model = train(history.until(FIRST_SLOT + 150), "y", 8, "auto")
        bounds = np.min([forecast(model, history.until(FIRST_SLOT + end)).interval(0.99) for end in range(150, 200)])
        assert (bounds == 0) if lowest == 0 else (bounds < -0.01)
