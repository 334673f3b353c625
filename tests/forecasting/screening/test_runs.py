import numpy as np
import pytest

from app.forecasting.screening.runs import NEVER, freezing_run, frozen, repeats, stuck_run
from tests.forecasting.plants import wander


@pytest.mark.parametrize(
    ("values", "run"),
    [
        pytest.param([*range(20), *[5.5] * 6], 6, id="stuck"),
        pytest.param([*range(20), *[5.5] * 5], 0, id="too short to tell"),
        pytest.param([7.0] * 100, 0, id="always constant"),
        pytest.param(np.repeat(range(20), 8), 0, id="reported once a shift"),
    ],
)
def test_a_value_is_stuck_when_it_holds_far_longer_than_usual(values, run):
    assert stuck_run(np.array(values, dtype=float)) == run


@pytest.mark.parametrize("copies", [2, 3, 8])
def test_a_historians_repeats_are_marked_and_the_assays_among_them_are_not(copies):
    assays = np.round(11.2 + 0.3 * np.random.default_rng(0).standard_normal(200), 3)
    marked = repeats(np.append(assays[:100], assays[100:].repeat(copies)))
    assert not marked[:100].any()
    assert not marked[100::copies].any()
    assert marked[130:].mean() == pytest.approx(1 - 1 / copies, abs=0.02)


@pytest.mark.parametrize("resolution", [0.01, 0.1, 0.5])
def test_rounded_assays_may_repeat_by_chance_or_rest_at_the_detection_limit(resolution):
    signals = [0.3 + 0.4 * wander(np.random.default_rng(seed), 400) for seed in range(30)]
    assert np.mean([repeats(np.maximum((each / resolution).round() * resolution, 0)) for each in signals]) < 0.003


def test_a_tag_freezes_but_a_setpoint_only_holds():
    tag = np.round(40 + 3 * wander(np.random.default_rng(0), 300), 1)
    assert freezing_run(tag.repeat(6)) == NEVER
    limit = np.array([freezing_run(tag)])
    tag[100:150], tag[200:250] = tag[100], 0
    assert np.flatnonzero(frozen(tag[:, None], limit)).tolist() == list(range(101, 150))


def test_repeats_are_told_from_chance_in_coarsely_rounded_assays():
    shares = []
    for seed in range(20):
        assays = np.round(8 + 0.3 * wander(np.random.default_rng(seed), 400), 1)
        assays[300:] = assays[300::8].repeat(8)[:100]
        shares.append(repeats(assays)[324:].mean())
    assert np.mean(shares) > 0.75  # seven in eight are repeats
