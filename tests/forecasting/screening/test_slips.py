import numpy as np
import pytest

from app.forecasting import SCREEN_SLOTS, suspects
from app.forecasting.screening.slips import never_near_zero

USUAL = [11.2, 11.0, 11.4, np.nan, 11.1, 11.3, 11.2]


@pytest.mark.parametrize(
    ("newest", "flags"),
    [
        pytest.param([112, 11.3], [1, 0], id="point slipped right"),
        pytest.param([1.12, 11.3], [1, 0], id="point slipped left"),
        pytest.param([1120, np.nan], [1, 0], id="point left out"),
        pytest.param([112, 113, 111, 112], [1, 1, 0, 0], id="the third in a row is a step"),
        pytest.param([14, 30], [0, 0], id="an upset"),
        pytest.param([0, 0, np.nan, 0, 11.2], [1, 1, 0, 1, 0], id="a shutdown"),
    ],
)
def test_what_is_suspect_after_steady_assays(newest, flags):
    assert suspects(np.array(USUAL + newest)).tolist() == [0] * len(USUAL) + flags


@pytest.mark.parametrize("values", [[], [np.nan], [0, 0], [11.2, 112, 0]])
def test_nothing_is_suspect_without_a_past(values):
    assert not suspects(np.array(values, dtype=float)).any()


@pytest.mark.parametrize("around", [[0, 0, 0.01], [-1, 0, 0, 1, 2]], ids=["trace element", "either sign"])
def test_zeros_are_measurements_in_a_variable_that_lives_near_zero(around):
    values = np.random.default_rng(0).choice(around, 400)
    assert not suspects(values)[40:].any()
    assert not never_near_zero(values)


def test_a_flag_depends_only_on_the_screens_slots_before_it():
    random = np.random.default_rng(0)
    values = (11 + 0.2 * random.standard_normal(1500)) * random.choice([1, 10, 0], 1500, p=[0.8, 0.1, 0.1])
    values[random.random(1500) < np.linspace(0, 0.99, 1500) ** 0.1] = np.nan
    alone = [suspects(values[max(0, i - SCREEN_SLOTS) : i + 1])[-1] for i in range(1500)]
    assert suspects(values).tolist() == alone
    assert any(alone)
