"""Training, storing, issuing and replaying, as the service relies on them."""

import json
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest

from app.forecasting import (
    METHODS,
    Model,
    UnreadableModel,
    assays_needed,
    forecast,
    replay,
    train,
    training_slots,
)
from app.forecasting.model import FORMAT
from app.forecasting.simulator import ikeda
from tests.forecasting.plants import FIRST_SLOT, driven_plant, history_of, trial, wander


def numbers(issued):
    return np.array([issued.values, *issued.interval(), issued.probability_outside(11, 11.5)])


@pytest.fixture(scope="module")
def plant():
    """An assay that follows a tag at once, and a sister assay after two slots."""
    random = np.random.default_rng(1)
    y, sister = driven_plant(0, 700)
    tag = wander(random, 700)
    y = np.where(random.random(700) < 0.1, np.nan, y + 0.3 * tag)
    return history_of(y, targets=["sister"], sister=sister, tag=tag)


@pytest.fixture(scope="module")
def model(plant):
    return train(plant.until(FIRST_SLOT + 650), "y", 4, "auto")


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_repeatable_and_survives_storage_bit_for_bit(plant, method):
    history = plant.until(FIRST_SLOT + 90)
    trained = train(history, "y", 3, method)
    stored = Model.from_bytes(trained.to_bytes())

    assert stored.to_bytes() == train(history, "y", 3, method).to_bytes()
    assert stored.summary() == trained.summary()
    assert np.array_equal(numbers(forecast(stored, plant)), numbers(forecast(trained, plant)))


def test_a_model_of_a_chaotic_plant_survives_storage():
    points = ikeda(300, 0)
    history = history_of(points[:, 0], imaginary=points[:, 1])
    trained = train(history, "y", 3, "auto")
    assert trained.forecaster.changes.delay_embedding
    assert np.array_equal(
        forecast(Model.from_bytes(trained.to_bytes()), history).values, forecast(trained, history).values
    )


@pytest.mark.parametrize("other", [FORMAT - 1, FORMAT + 1])
def test_bytes_of_another_format_are_refused(model, other):
    with pytest.raises(UnreadableModel, match=f"has format {other}"):
        Model.from_bytes(model.to_bytes().replace(b'"format": %d' % FORMAT, b'"format": %d' % other))


def test_a_model_that_is_cut_short_or_has_one_bit_flipped_is_refused(model):
    data, random = model.to_bytes(), np.random.default_rng(0)
    # The header comes first and the JSON document last. Both are small beside the arrays, so they get extra tries.
    places = np.r_[0:16, random.integers(2000, size=300), random.integers(-2000, 0, 300), 0 : len(data) : 499]
    for place in places:
        flipped = bytearray(data)
        flipped[place] ^= 1 << random.integers(8)
        for damaged in (flipped, data[:place]):
            with pytest.raises(UnreadableModel):
                Model.from_bytes(damaged)


def test_a_summary_keeps_the_json_that_is_stored(model):
    stored = json.loads(json.dumps(asdict(model.summary()), allow_nan=False))
    assert list(stored) == ["rows", "candidates", "inputs", "scores", "influences"]
    assert stored["inputs"][0] == {"variable": "y", "lag": 0}
    assert " ".join(stored["scores"][0]) == "horizon count mae rmse bias coverage last_value_mae last_value_rmse"


def test_training_reads_only_its_window():
    y, feed = driven_plant(0, 9300)
    y[500:-100] = np.nan
    history = history_of(y, feed=feed)
    origin = history.origin("y")
    window = history.between(origin - training_slots(history.measured("y"), variables=2) + 1, origin)
    assert train(history, "y", 2, "auto").to_bytes() == train(window, "y", 2, "auto").to_bytes()


def test_empty_rows_at_either_end_change_no_model(plant, model):
    padded = plant.until(FIRST_SLOT + 650).between(FIRST_SLOT - 999, FIRST_SLOT + 999)
    assert train(padded, "y", 4, "auto").to_bytes() == model.to_bytes()


def test_a_forecast_reads_only_its_window_and_its_variables_in_any_order(plant, model):
    late = replace(plant, values=plant.values.copy())
    late.values[680:, 0] = np.nan
    origin = late.origin("y")
    window = late.between(origin - model.lookback + 1, late.last_slot).select(model.reads[::-1])
    before = window.values.copy()

    assert np.array_equal(numbers(forecast(model, late)), numbers(forecast(model, window)))
    np.testing.assert_array_equal(window.values, before)


def test_no_horizon_depends_on_which_others_are_asked_for(plant, model):
    late = replace(plant, values=plant.values.copy())
    late.values[690:, 0] = np.nan
    together = numbers(forecast(model, late, [1, 4, 9, 30]))
    apart = np.hstack([numbers(forecast(model, late, [horizon])) for horizon in (1, 4, 9, 30)])
    assert together == pytest.approx(apart, abs=1e-9)


def test_only_inputs_count_after_the_origin(plant, model):
    def issued(*newer):
        history = plant.until(FIRST_SLOT + 680).between(FIRST_SLOT, FIRST_SLOT + 682)
        for name in newer:
            history.column(name)[-2:] = plant.column(name)[681:683]
        return numbers(forecast(model, history))

    assert set(model.reads) == {"y", "sister", "tag"}
    assert np.array_equal(issued("sister"), issued())
    assert not np.allclose(issued("tag"), issued())


def test_held_out_forecasts_saw_nothing_after_their_origins(plant, model):
    changed = replace(plant, values=plant.values.copy())
    changed.values[600:] *= 1.05
    held_out = train(changed.until(FIRST_SLOT + 650), "y", 4, "auto").held_out
    earlier = held_out.slots < FIRST_SLOT + 600
    assert earlier.sum() > 300
    assert held_out.blind[earlier] == pytest.approx(model.held_out.blind[earlier], abs=1e-6)


def test_scores_compare_the_held_out_forecasts_with_the_assays(plant, model):
    rows = model.held_out.slots - FIRST_SLOT
    y = np.append(plant.column("y")[:651], [np.nan] * 2)
    errors = y[rows] + model.held_out.blind[:, 1] - y[rows + 2]
    score = model.summary().scores[1]

    assert (score.horizon, score.count) == (2, (~np.isnan(errors)).sum())
    assert (score.mae, score.bias) == pytest.approx((np.nanmean(np.abs(errors)), np.nanmean(errors)))
    assert score.last_value_rmse == pytest.approx(np.sqrt(np.nanmean((y[rows] - y[rows + 2]) ** 2)))
    assert 0.8 < score.coverage < 0.98


def test_contributions_add_up_and_point_at_the_cause():
    y, feed = driven_plant(0, 400)
    model = train(history_of(y, feed=feed), "y", 2, "auto")
    feed[-30:] = 40 + np.linspace(0, 0.001, 30)  # at rest, but not frozen
    feed[-1] = 43  # one swing of the feed, which moves the assay by 0.4 two slots later
    y[-28:] = 11.2 + np.linspace(0, 0.001, 28)
    issued = forecast(model, history_of(y, feed=feed))
    parts = issued.contributions()
    assert sum(parts.values()) == pytest.approx(issued.values - issued.last_value)
    assert parts["feed"] == pytest.approx([0, 0.4], abs=0.08)


@pytest.mark.parametrize("method", ["auto", "paper", "pem"])
@pytest.mark.parametrize("constant", [0.0, 11.2])
def test_a_constant_series_forecasts_its_constant(method, constant):
    history = history_of(np.full(60, constant), tag=np.random.default_rng(0).random(60))
    issued = forecast(train(history, "y", 3, method), history)
    assert np.array([issued.values, *issued.interval()]) == pytest.approx(constant, abs=1e-9)
    assert not issued.doubts


@pytest.mark.parametrize("method", ["auto", "auto-all", "paper", "wilks"])
@pytest.mark.parametrize("gap", [1, 24])
def test_a_first_model_needs_12_assays_whatever_the_other_variables_do(method, gap):
    random = np.random.default_rng(0)
    slots = np.arange(11 * gap + 1)
    y = np.where(slots % gap, np.nan, 11 + random.random(len(slots)))
    history = history_of(
        y,
        empty=slots * np.nan,
        constant=slots * 0 + 0.1,
        huge=random.choice([-1e308, 1e308, 1], len(slots)),
        dead=np.where(slots < 3, slots, np.nan),
        new=np.where(slots == slots[-1], 1, np.nan),
    )
    early = history.until(history.last_slot - 1)

    assert [assays_needed(known, "y", 8, method) for known in (history.until(0), early, history)] == [12, 1, 0]
    with pytest.raises(ValueError, match="has 11 assays"):
        train(early, "y", 8, method)
    issued = forecast(train(history, "y", 8, method), history)
    assert np.abs(issued.values - 11.5).max() < 2
    assert np.isfinite(issued.interval()).all()


def test_a_horizon_longer_than_the_history_has_values_and_intervals():
    history = history_of(driven_plant(0, 60)[0])
    issued = forecast(train(history, "y", 168, "auto"), history)
    assert np.abs(issued.values - 11.2).max() < 2
    assert 0.5 < np.ptp(issued.interval(), axis=0)[-1] < 3


@pytest.mark.parametrize("seed", range(25))
def test_any_ragged_history_gives_finite_forecasts(seed):
    random = np.random.default_rng(seed)
    slots = int(random.integers(60, 400))
    shapes = [
        random.standard_cauchy(slots),
        random.poisson(0.3, slots),
        np.arange(slots),
        random.lognormal(0, 3, slots),
    ]
    shapes.append(np.where(np.arange(slots) < 7, 11 + random.random(slots), 0))
    values = random.permutation(shapes)[:3] * 10.0 ** random.choice([-200, -9, 0, 0, 9, 200], (3, 1))
    values[:, 40:][random.random((3, slots - 40)) < random.random((3, 1))] = np.nan
    history = history_of(values[0], a=values[1], b=values[2])

    model = train(history.until(FIRST_SLOT + slots - 15), "y", int(random.integers(1, 12)), "auto")
    issued = forecast(model, history)

    json.dumps(asdict(model.summary()), allow_nan=False)
    assert np.isfinite([issued.values, *issued.contributions().values()]).all()


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_change_of_units_changes_nothing_else(plant, model, unit):
    scaled = replace(plant, values=plant.values * unit)
    issued = forecast(train(scaled.until(FIRST_SLOT + 650), "y", 4, "auto"), scaled)
    assert issued.values / unit == pytest.approx(forecast(model, plant).values, abs=1e-4)


@pytest.mark.parametrize(
    ("horizon", "method", "cause"), [(0, "auto", "horizon"), (169, "auto", "horizon"), (8, "arima", "no method")]
)
def test_bad_settings_are_named(plant, horizon, method, cause):
    with pytest.raises(ValueError, match=cause):
        train(plant, "y", horizon, method)


def test_a_replay_trains_when_due_and_forecasts_each_new_assay():
    y, sparse = driven_plant(0, 80)
    y[[60, 65]] = sparse[1::2] = np.nan
    history = history_of(y, targets=["sparse"], sparse=sparse)

    replayed = list(replay(history, FIRST_SLOT + 60, horizon=1, method="auto", retrain_after=12))

    def seen(target):
        return [(issued.origin - FIRST_SLOT, model.rows) for model, issued in replayed if model.target == target]

    # Slot 65 has no assay, so the twelfth new slot is 73.
    assert seen("y") == [(slot, 60 if slot < 73 else 72) for slot in range(59, 80) if slot not in (60, 65)]
    assert seen("sparse") == [(slot, 31 if slot < 73 else 37) for slot in range(60, 80, 2)]


def test_a_young_model_is_trained_again_each_time_its_assays_grow_by_a_third():
    replayed = replay(history_of(driven_plant(0, 80)[0]), FIRST_SLOT, horizon=1, method="auto", retrain_after=1000)
    assert sorted({model.rows for model, _ in replayed}) == [12, 16, 22, 30, 40]


@pytest.mark.parametrize("lab_delay", [0, 2])
def test_a_replay_never_looks_ahead(plant, lab_delay):
    cut = plant.between(FIRST_SLOT, FIRST_SLOT + 130 + lab_delay)
    cut.values[131:, :2] = np.nan
    short, long = (
        trial(history, 120, retrain_after=6, lab_delay=lab_delay) for history in (cut, plant.until(FIRST_SLOT + 137))
    )
    assert len(short.forecasts) > 6
    for early, late in zip(short.forecasts, long.forecasts, strict=False):
        assert np.array_equal(numbers(early), numbers(late))


def test_issuing_forecasts_loads_neither_scipy_nor_scikit_learn():
    code = "import sys, app.forecasting; print({'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_an_input_is_refused_as_a_target():
    y, feed = driven_plant(0, 30)
    with pytest.raises(ValueError, match="'feed' is an input"):
        train(history_of(y, feed=feed), "feed", 1, "auto")


@pytest.mark.parametrize("horizons", [[0, 1], [-1]])
def test_a_horizon_that_is_not_ahead_is_refused(model, plant, horizons):
    with pytest.raises(ValueError, match="at least 1 slot"):
        forecast(model, plant, horizons)
