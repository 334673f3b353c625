import numpy as np
import pytest

from app.service.slots.tally import Tally, slot_means


def summary(readings, without_wild=True):
    return slot_means(np.zeros(len(readings), np.int64), np.array(readings, dtype=float), without_wild)[1][0]


def readings_about(level, count, seed):
    return level * (1 + 0.02 * np.random.default_rng(seed).normal(size=count))


@pytest.mark.parametrize("count", [6, 12, 60, 360, 2880])
@pytest.mark.parametrize("level", [0, 0.004, 10, -35, 1450])
@pytest.mark.parametrize("wild", [99999, -9999, 1e29])
def test_one_wild_reading_does_not_move_a_tags_slot(count, level, wild):
    readings = readings_about(level, count - 1, seed=count)
    for place in (0, count // 2, count - 1):
        assert summary(np.insert(readings, place, wild)) == pytest.approx(readings.mean(), rel=1e-12)


def test_a_short_burst_of_wild_readings_does_not_move_it_even_beside_a_trip():
    readings = readings_about(100, 354, seed=0)
    readings[:90] = 0
    assert summary([*readings, *[99999] * 4, -9999, -9999]) == pytest.approx(readings.mean(), rel=1e-12)


@pytest.mark.parametrize("count", [6, 12, 60, 360])
@pytest.mark.parametrize(("before", "after"), [(100, 0), (0, 100), (100, 130), (10, 20), (0, 1)])
def test_a_step_or_a_trip_counts_by_its_share_wherever_it_falls(count, before, after):
    for place in range(1, count):
        readings = [*readings_about(before, place, place), *readings_about(after, count - place, place)]
        assert summary(readings) == pytest.approx(np.mean(readings), rel=1e-12)


def test_a_step_of_any_size_counts_once_it_lasts():
    assert summary([10] * 355 + [99999] * 5) == pytest.approx((3550 + 5 * 99999) / 360)


def test_a_targets_slot_is_the_plain_mean():
    assert summary([10] * 9 + [99910], without_wild=False) == 10_000


def test_a_frozen_tag_has_the_same_summary_however_many_readings_came():
    assert {summary([10.1] * count) for count in range(1, 400)} == {10.1}


@pytest.mark.parametrize("without_wild", [True, False])
def test_readings_added_in_any_batches_give_what_the_whole_slot_does(without_wild):
    for seed in range(300):
        chance = np.random.default_rng(seed)
        readings = chance.choice([0, 1, 50]) + chance.standard_t(chance.choice([1, 30]), size=chance.integers(1, 120))
        tally = Tally()
        for batch in np.array_split(readings, chance.integers(1, len(readings) + 1)):
            tally = Tally.from_bytes(tally.with_readings(batch.tolist()).to_bytes())
        assert tally.mean(without_wild) == pytest.approx(summary(readings, without_wild), rel=1e-9)
