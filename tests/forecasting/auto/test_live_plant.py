"""What a live plant does to a model. Every plant here is simulated."""

import numpy as np
import pytest

from app.forecasting import forecast, suspects, train
from tests.forecasting.plants import FIRST_SLOT, driven_plant, history_of, quick_trial, trial, wander


def noise_tags(random, count, slots):
    return {f"tag{j}": random.standard_normal(slots) for j in range(count)}


def others_kept(model):
    return {(kept.variable, kept.lag) for kept in model.summary().inputs if kept.variable != "y"}


def test_pure_noise_keeps_next_to_nothing():
    counts = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        history = history_of(10 + random.standard_normal(500), **noise_tags(random, 6, 500))
        counts.append(len(others_kept(train(history, "y", 8, "auto"))))
    assert np.mean(counts) <= 1


@pytest.mark.parametrize("seed", range(2))
def test_pure_noise_is_forecast_within_3_percent_of_the_best_constant(seed):
    random = np.random.default_rng(seed)
    result = trial(history_of(10 + random.standard_normal(1000), **noise_tags(random, 4, 1000)), 600, horizon=8)
    assert result.error().mean() <= 1.03 * result.error(np.nanmedian(result.actual)).mean()


def random_walk(seed):
    random = np.random.default_rng(seed)
    return history_of(200 + random.standard_normal(1000).cumsum(), **noise_tags(random, 4, 1000))


def test_a_random_walk_is_forecast_within_2_percent_of_the_last_value_on_average():
    ratios = [quick_trial(random_walk(seed), 600, horizon=8).skill().mean() for seed in range(30)]
    assert np.mean(ratios) <= 1.02
    assert np.quantile(ratios, 0.9) <= 1.05


def test_planted_lags_are_found_among_irrelevant_and_duplicated_variables():
    random = np.random.default_rng(0)
    tags = noise_tags(random, 8, 700)
    y = 10 + np.roll(tags["tag2"], 3) - np.roll(tags["tag5"], 20) + 0.3 * random.standard_normal(700)
    history = history_of(
        y, **tags, copy=2 * tags["tag2"] + 1, near_copy=tags["tag5"] + 0.3 * random.standard_normal(700)
    )

    kept = others_kept(train(history, "y", 1, "auto"))

    # The next assay is 3 and 20 slots after its causes, which are therefore 2 and 19 slots before the origin.
    assert ("tag5", 19) in kept
    assert len(kept & {("tag2", 2), ("copy", 2)}) == 1
    assert {name for name, _ in kept} <= {"tag2", "tag5", "copy"}


def test_a_dead_time_of_20_slots_helps_at_every_horizon():
    y, feed = driven_plant(0, 800, dead_time=20)
    assert trial(history_of(y, feed=feed), 650, horizon=8).error().max() < 0.07  # the lab's noise alone gives 0.04


def test_a_u_shaped_response_is_found_and_used():
    random = np.random.default_rng(0)
    ph = random.standard_normal(900)
    y = 10 + np.abs(np.roll(ph, 1)) + 0.3 * random.standard_normal(900)
    result = trial(history_of(y, ph=ph), 700, horizon=1)
    assert result.error() < 0.65 * result.error(np.nanmedian(result.actual))


@pytest.mark.parametrize("factor", [10, 0.1, 100])
@pytest.mark.parametrize("rows", [[-1], [-2], [-300, -200, -30]], ids=["newest", "previous", "history"])
def test_a_slipped_decimal_point_barely_moves_the_forecast(rows, factor):
    y, feed = driven_plant(0, 400)
    slipped = y.copy()
    slipped[rows] *= factor
    clean, dirty = (history_of(assays, feed=feed) for assays in (y, slipped))

    expected, issued = (forecast(train(history, "y", 2, "auto"), history) for history in (clean, dirty))

    assert np.abs(issued.values - expected.values).max() < 0.5 * y.std()
    assert issued.last_value == slipped[-1]
    assert np.array_equal(suspects(slipped), slipped != y)


def test_a_wild_assay_that_is_no_slipped_point_is_bounded():
    y, _ = driven_plant(0, 400)
    model = train(history_of(y[:-1]), "y", 4, "auto")
    y[-1] = -9999
    assert np.abs(forecast(model, history_of(y)).values - 11.2).max() < 5


def errors_after_steps(seed, memory, steps):
    """For each step, the worst error at any horizon, from its third assay to its 120th. All is in deviations."""
    deviation, start = 0.2, 420
    y = 11.2 + deviation * wander(np.random.default_rng(seed), start + 120, memory)
    model = train(history_of(y[:400]), "y", 8, "auto")
    errors = []
    for step in steps:
        stepped = y + deviation * step * (np.arange(len(y)) >= start)
        values = [forecast(model, history_of(stepped[: start + seen])).values for seen in (3, 4, 6, 12, 30, 60, 120)]
        errors.append(np.abs((np.array(values) - 11.2) / deviation - step).max())
    return errors


@pytest.mark.parametrize("memory", [0.0, 0.9])
def test_a_real_step_is_followed_within_three_samples_and_not_given_up(memory):
    errors = np.array([errors_after_steps(seed, memory, steps=(6, -15, 504)) for seed in range(30)])
    followed = (errors < 3).mean(axis=0)
    # In white noise, one step of six deviations in ten is taken for an upset. The larger steps are never missed.
    assert (followed >= [0.9 if memory else 0.75, 0.9, 0.9]).all()
    assert errors[:, 1:].max() < 4


@pytest.mark.parametrize("length", [5, 168, 300])
def test_a_run_of_zeros_is_a_shutdown_and_not_a_step(length):
    y, _ = driven_plant(0, 410 + length)
    y[400 : 400 + length] = 0
    values = trial(history_of(y), 398, retrain_after=150).values
    assert np.abs(values - 11.2).max() < 1.5


def test_tags_newer_than_the_last_assay_at_least_halve_the_error_and_the_intervals_still_cover():
    y, feed = driven_plant(0, 900, dead_time=0)
    history = history_of(y, feed=feed)
    prompt, late = (trial(history, 600, horizon=4, lab_delay=delay) for delay in (0, 2))

    assert (late.error() <= [0.5, 0.5, 0.9, 1] * prompt.error()).all()
    assert 0.85 <= late.coverage() <= 0.95
    lower, upper = late.forecasts[100].interval()
    assert upper[0] - lower[0] < 0.5 * np.ptp(prompt.forecasts[100].interval(), axis=0)[0]


def test_a_tag_that_is_behind_the_others_does_not_narrow_the_interval():
    random = np.random.default_rng(0)
    a, b = wander(random, 601), wander(random, 601)
    y = 10 + a + b + 0.05 * random.standard_normal(601)
    y[-1] = np.nan
    model = train(history_of(y, a=a, b=b), "y", 1, "auto")
    both = np.ptp(forecast(model, history_of(y, a=a, b=b)).interval())
    b[-1] = np.nan
    assert np.ptp(forecast(model, history_of(y, a=a, b=b)).interval()) > 3 * both


@pytest.mark.parametrize("horizon", [1, 8])
def test_an_oxide_assayed_every_fourth_slot_has_a_forecast_and_an_interval_at_every_horizon(horizon):
    y, feed = driven_plant(0, 800, dead_time=4)
    y[np.arange(800) % 4 > 0] = np.nan
    history = history_of(y, feed=feed)
    issued = forecast(train(history, "y", horizon, "auto"), history)
    assert issued.origin == FIRST_SLOT + 796
    assert np.isfinite([issued.values, *issued.interval()]).all()


def test_an_oxide_assayed_every_fourth_slot_still_gains_from_an_hourly_tag():
    results = []
    for seed in range(3):
        y, feed = driven_plant(seed, 1600, dead_time=4)
        y[np.arange(1600) % 4 > 0] = np.nan
        results.append(trial(history_of(y, feed=feed), 1000, horizon=4))
    assert all(result.skill()[3] < 0.3 for result in results)
    assert 0.84 <= np.mean([result.coverage() for result in results]) <= 0.96


def test_a_dead_input_is_named_and_the_forecast_falls_back_on_the_targets_own_past():
    y, feed = driven_plant(0, 800)
    feed[520:] = np.nan
    history = history_of(y, feed=feed)
    result, alone = trial(history, 500), trial(history, 500, method="auto-own")

    assert [issued.doubts.dead for issued in result.forecasts[22:26]] == [(), (), ("feed",), ("feed",)]
    errors, own_errors = (np.nanmean(np.abs(run.actual - run.values)[40:]) for run in (result, alone))
    assert errors < 1.1 * own_errors
    assert result.coverage() > 0.85


def test_an_input_that_appears_half_way_is_used():
    y, feed = driven_plant(0, 800)
    feed[:350] = np.nan
    assert trial(history_of(y, feed=feed), 700).skill().max() < 0.5


@pytest.mark.parametrize("slots", [168, 1000])
def test_forecasts_resume_with_the_first_sample_after_a_shutdown(slots):
    y, feed = driven_plant(0, 501 + slots)
    y[500:-1] = feed[500:-1] = np.nan
    issued = trial(history_of(y, feed=feed), 499).forecasts[-1]
    assert issued.origin == FIRST_SLOT + 500 + slots
    assert np.abs(issued.values - 11.2).max() < 1.2
    assert np.isfinite(issued.interval()).all()
    assert not issued.doubts.dead


def test_an_input_far_outside_training_is_named():
    y, feed = driven_plant(0, 420)
    model = train(history_of(y[:400], feed=feed[:400]), "y", 2, "auto")
    assert forecast(model, history_of(y, feed=feed)).doubts.unfamiliar == ()
    feed[-1] = 80
    assert forecast(model, history_of(y, feed=feed)).doubts.unfamiliar == ("feed",)


def test_an_input_that_loses_its_meaning_is_soon_ignored():
    y, feed = driven_plant(0, 700)
    feed[520:] = driven_plant(1, 180)[1]
    result, alone = (trial(history_of(y, feed=feed), 500, method=method) for method in ("auto", "auto-own"))
    errors, own_errors = (np.nanmean(np.abs(run.actual - run.values)[60:]) for run in (result, alone))
    assert errors < 1.25 * own_errors


def test_a_model_that_the_plant_has_left_behind_leans_on_the_last_value_and_says_that_it_loses():
    random = np.random.default_rng(0)
    y = 10 + np.append(random.standard_normal(400), np.sin(np.arange(150) / 8))
    result = trial(history_of(y), 350)
    assert not any(issued.doubts.loses_to_last_value for issued in result.forecasts[:50])
    assert result.forecasts[-1].doubts.loses_to_last_value
    assert result.values[-50:, 0] == pytest.approx(result.last[-50:, 0])


def test_a_daily_cycle_is_foreseen():
    errors = []
    for seed in range(3):
        y = 10 + np.sin(2 * np.pi * np.arange(560) / 24) + 0.3 * np.random.default_rng(seed).standard_normal(560)
        errors.append(quick_trial(history_of(y), 400, horizon=8).error())
    assert np.mean(errors) < 0.3  # the noise alone gives 0.24
