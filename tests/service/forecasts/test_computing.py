"""A current forecast is a function of plain data."""

from dataclasses import replace

import numpy as np
import pytest

from app.forecasting import History, Variable, train
from app.service.forecasts.computing import current_forecasts, next_change
from app.service.forecasts.snapshot import Snapshot, TargetSnapshot
from app.service.streams.settings import parse_settings
from app.service.training.models import ActiveModel
from app.times import HOUR

SETTINGS = parse_settings({"horizon": 2, "variables": [{"name": "CaO"}, {"name": "tag", "role": "input"}]})
ORIGIN = 398
SLOT_ENDS = SETTINGS.grid.start(ORIGIN + 2)


@pytest.fixture(scope="module")
def target():
    """The assay is twice the tag, which has arrived for one slot past the origin."""
    tag = np.append(np.random.default_rng(0).normal(10, 1, ORIGIN + 1), 11.9)
    values = np.column_stack([np.append(2 * tag[:-1], np.nan), tag])
    history = History(0, values, (Variable("CaO"), Variable("tag", is_target=False)), 24)
    return TargetSnapshot("CaO", history, ActiveModel(7, 0, train(history, "CaO", 2, "auto")))


def snapshot(target):
    return Snapshot("plant", SETTINGS, [target], unreadable=[])


def computed(target, now=SLOT_ENDS):
    return current_forecasts(snapshot(target), now)["CaO"]


def test_an_input_counts_from_the_moment_that_its_slot_is_over(target):
    without_it = replace(target, history=target.history.until(ORIGIN))
    assert computed(target, SLOT_ENDS - 1) == computed(without_it, SLOT_ENDS - 1)
    assert computed(target, SLOT_ENDS).values[0] == pytest.approx(23.8, abs=0.5)
    assert [next_change(snapshot(target), now) for now in (SLOT_ENDS - 1, SLOT_ENDS)] == [SLOT_ENDS, None]


@pytest.mark.parametrize(
    ("then", "assays_needed", "serves"),
    [
        pytest.param({}, 0, True, id="from the same assay"),
        pytest.param({"origin": (ORIGIN - 1) * HOUR}, 0, False, id="a newer assay has come"),
        pytest.param({"origin": (ORIGIN + 1) * HOUR}, 0, False, id="its assay was withdrawn"),
        pytest.param({"last_value": 99.0}, 0, False, id="its assay was corrected"),
        pytest.param({}, 3, False, id="no new model is on its way"),
    ],
)
def test_when_a_retired_models_last_forecast_serves(target, then, assays_needed, serves):
    last = replace(computed(target), **then)
    now = computed(replace(target, active=None, last_forecast=last, assays_needed=assays_needed))
    repeated = [target.history.column("CaO")[ORIGIN]] * 2
    assert (now.model, now.values) == ((7, last.values) if serves else (None, repeated))
    assert ("model_retired" in now.doubts) == serves
