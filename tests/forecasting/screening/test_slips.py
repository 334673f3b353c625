import numpy as np
import pytest

from app.forecasting import suspects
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
        pytest.param([0] * 300, [1] * 300, id="a long shutdown"),
        pytest.param([-9999, 11.3, -9999, 99999, 11.1], [1, 0, 1, 1, 0], id="codes for no value"),
        pytest.param([-9999] * 20, [1] * 20, id="a code that lasts"),
        pytest.param([-1], [1], id="below zero"),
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


def test_a_tag_may_fall_to_nothing_but_not_read_99999():
    assert suspects(np.array([*USUAL, 0, 11.1, 1.12, 11.3, 99999]), is_tag=True).nonzero()[0].tolist() == [11]


def test_no_flag_depends_on_a_later_value_or_on_the_slots_between_values():
    random = np.random.default_rng(0)
    values = (11 + 0.2 * random.standard_normal(600)) * random.choice([1, 10, 0], 600, p=[0.8, 0.1, 0.1])
    alone = [suspects(values[: i + 1])[-1] for i in range(600)]
    spaced = np.column_stack([values, np.full((600, 479), np.nan)]).ravel()
    assert suspects(values).tolist() == alone == suspects(spaced)[::480].tolist()
    assert any(alone)
