"""Fast tags, a slow lab and a young stream. Every plant here is simulated."""

from dataclasses import replace

import numpy as np
import pytest

from app.forecasting import History, assays_needed, forecast, train
from app.forecasting.auto.levels.selection import select
from app.forecasting.auto.unexplained import Unexplained
from app.forecasting.forecaster import Steps
from app.forecasting.roughsets.reducts import Reduct
from tests.forecasting.plants import FIRST_SLOT, driven_plant, history_of, wander


def estimates(model, history, origins, delay):
    """The value, lower and upper bound `delay` slots after each origin, with the tags up to there."""
    found = []
    for origin in origins:
        known = history.between(FIRST_SLOT, FIRST_SLOT + origin + delay)
        known.values[origin + 1 :, 0] = np.nan
        issued = forecast(model, known, [delay])
        found.append(np.ravel([issued.values, *issued.interval()]))
    return np.transpose(found)


def covered(actual, lower, upper):
    return (lower <= actual) & (actual <= upper)


@pytest.mark.parametrize("delay", [12, 100])
def test_the_present_is_estimated_however_late_the_lab_is(delay):
    errors, hits = [], []
    for seed in range(6):
        y, feed = driven_plant(seed, 700, dead_time=0)
        y += 0.1 * wander(np.random.default_rng([seed, 1]), 700, memory=0.97)
        history, origins = history_of(y, feed=feed), np.arange(400, 600, 10)
        value, *bounds = estimates(train(history.until(FIRST_SLOT + 400), "y", 8, "auto"), history, origins, delay)
        errors.append(np.abs(y[origins + delay] - value))
        hits.append(covered(y[origins + delay], *bounds))
    # The drift and the noise alone give 0.09 to 0.11, and a forecast without the feed 0.33.
    assert np.mean(errors) < 0.14
    assert 0.83 <= np.mean(hits) <= 0.98


def test_beyond_the_newest_tag_the_interval_widens_again():
    y, feed = driven_plant(0, 440, dead_time=0)
    y[400:] = np.nan
    history = history_of(y, feed=feed)
    widths = np.ptp(forecast(train(history, "y", 8, "auto"), history, [1, 40, 41, 48]).interval(), axis=0)
    assert 2 * widths[:2].max() < widths[2] < widths[3]


def test_a_grid_of_minutes_with_an_assay_every_8_hours_works():
    ratios, hits = [], []
    for seed in range(4):
        random, slots = np.random.default_rng(seed), 480 * 90
        feed = wander(random, slots, memory=0.98)
        truth = 11 + 0.4 * np.roll(feed, 20) + 0.05 * random.standard_normal(slots)
        assayed = np.arange(0, slots, 480) + random.integers(0, 20, 90)
        y = np.where(np.isin(np.arange(slots), assayed), truth, np.nan)
        history = replace(history_of(y, feed=feed), slots_per_day=1440)
        assert assays_needed(history.until(FIRST_SLOT + assayed[11]), "y", 8, "auto") == 0

        model, origins = train(history.until(FIRST_SLOT + assayed[70]), "y", 8, "auto"), assayed[70:-1]
        value, *bounds = estimates(model, history, origins, delay=300)
        ratios.append(np.abs(truth[origins + 300] - value).mean() / np.abs(truth[origins + 300] - y[origins]).mean())
        hits.append(covered(truth[origins + 300], *bounds))
    assert np.mean(ratios) < 0.25
    assert np.mean(hits) >= 0.8


def test_an_assay_that_follows_many_weak_tags_is_estimated_from_them_all():
    errors = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        tags = np.array([wander(random, 1400, memory=0.7) for _ in range(16)])
        truth = 10 + random.choice([-0.25, 0.25], 16) @ tags + 0.1 * random.standard_normal(1400)
        history = history_of(np.where(np.arange(1400) % 4, np.nan, truth), **{f"tag{j}": tags[j] for j in range(16)})
        origins = np.arange(1200, 1390, 4)
        value, *_ = estimates(train(history.until(FIRST_SLOT + 1200), "y", 8, "auto"), history, origins, delay=3)
        errors.append(np.abs(truth[origins + 3] - value))
    assert np.mean(errors) < 0.12  # the noise alone gives 0.08, and each tag left out would add 0.2 in quadrature


def test_the_best_tags_are_read_when_there_are_too_many():
    random = np.random.default_rng(0)
    tags = {f"tag{j}": wander(random, 500) for j in range(60)}
    y = 10 + tags["tag59"] + np.abs(np.roll(tags["tag40"], 9)) + 0.1 * random.standard_normal(500)
    model = train(history_of(y, **tags), "y", 2, "auto")
    assert [each.variable for each in model.summary().influences[:2]] == ["tag59", "tag40"]
    assert len(model.reads) < 30


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_neither_the_order_nor_the_names_of_the_columns_matter(method):
    random = np.random.default_rng(0)
    tags = np.array([wander(random, 303) for _ in range(6)])
    y = 10 + np.arange(6) / 6 @ tags + 0.1 * random.standard_normal(303)
    y[300:] = np.nan

    def numbers(order, names):
        history = history_of(y, **dict(zip(names, tags[order], strict=True)))
        history = History(FIRST_SLOT, history.values[:, ::-1], history.variables[::-1], 24.0)
        issued = forecast(train(history, "y", 4, method), history)
        return np.array([issued.values, *issued.interval()])

    assert np.array_equal(numbers([0, 1, 2, 3, 4, 5], "abcdef"), numbers([5, 4, 3, 2, 1, 0], "qzrswt"))


def test_a_model_says_which_variables_matter_in_which_direction_and_with_what_delay():
    told = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        feed, water, ph, sister, idle = (wander(random, 700, memory=0.6) for _ in range(5))
        y = 10 + np.roll(feed, 4) - 0.7 * water + np.abs(np.roll(ph, 2)) - 0.5 * np.roll(sister, 3)
        y += 0.1 * random.standard_normal(700)
        history = history_of(y, targets=["sister"], feed=feed, water=water, ph=ph, sister=sister, idle=idle)
        summary = train(history, "y", 4, "auto").summary()
        told.append({(each.variable, each.direction, each.delay) for each in summary.influences})
        assert summary.influences[0].variable == "feed"
        assert min(kept.lag for kept in summary.inputs) == 0
    truth = {("feed", "up", 4), ("water", "down", 0), ("ph", "both", 2), ("sister", "down", 3)}
    assert sum(each == truth for each in told) >= 5


def test_a_young_stream_has_intervals_that_hold_and_errors_that_fall_smoothly():
    counts, errors, hits = (12, 16, 22, 30, 40, 64), [], []
    for seed in range(25):
        y, feed = driven_plant(seed, 72, dead_time=1)
        history = history_of(y, feed=feed)
        for count in counts:
            model = train(history.until(FIRST_SLOT + count - 1), "y", 1, "auto")
            origins = np.arange(count - 1, count + 3)
            value, *bounds = estimates(model, history, origins, delay=1)
            errors.append(np.abs(y[origins + 1] - value).mean())
            hits.append(covered(y[origins + 1], *bounds).mean())
    errors, hits = (np.reshape(each, (-1, len(counts))).mean(axis=0) for each in (errors, hits))
    assert errors[0] < 0.21  # repeating the last value gives 0.21
    assert (errors[1:] < 1.1 * errors[:-1]).all()
    assert errors[-1] < 0.07
    assert hits.min() >= 0.8


def test_a_check_sample_does_not_lend_its_tags_to_the_assay_after_it():
    """Every fourth slot is assayed, and the slot after some of those is too."""
    slots = np.arange(200)
    rows = np.flatnonzero((slots % 4 == 0) | (slots % 20 == 1))
    history = history_of(np.where(np.isin(slots, rows), slots, np.nan), clock=slots)
    # Each residual is the slot of its own assay, and the tag rises with the slots.
    residuals = Steps(gap=4, count=1).outcomes(rows, rows.astype(float))
    offered = []

    def reducer(conditions, decisions, charges, known):
        offered.extend([conditions(np.array([0]))[:, 0], decisions[:, 0]])
        return Reduct([], np.zeros(len(charges)))

    selection = select(history, rows, 4, Unexplained(rows, residuals, np.empty((len(rows), 0))), reducer)
    tag, assay_slots = offered
    np.testing.assert_allclose(tag, selection.scales.standardise(assay_slots[:, None])[:, 0], atol=1e-9)
