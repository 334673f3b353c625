"""A training is one target's."""

from dataclasses import replace

import numpy as np
import pytest

from app.config import Config
from app.forecasting import Model
from app.service.forecasts.issuing import issue
from app.service.streams.health import assess
from app.service.training import attempts, models
from app.storage import blocks
from app.storage import models as stored_models
from app.times import HOUR, now
from app.worker import jobs
from tests.service.plant import Plant

TARGETS = ["CaO", "SiO2", "Na2O"]
THIS_HOUR = now() // HOUR * HOUR


def loaded(database, name="plant", targets=TARGETS):
    """Each target's last assay is an hour older than that of the one before."""
    plant = Plant(database, name, [*({"name": each} for each in targets), {"name": "feed", "role": "input"}], horizon=2)
    chance = np.random.default_rng(0)
    plant.post(
        {
            THIS_HOUR - back * HOUR: {each: chance.normal(10) for each in ["feed", *targets[:back]]}
            for back in range(1, 60)
        }
    )
    return plant


def state_of(plant):
    with plant.viewing() as stream:
        return stream.stored_state()


def with_models(plant):
    return [target for target, forecast in state_of(plant).forecasts.items() if forecast.model]


def spy(monkeypatch, module, name):
    """The arguments of each call from now on."""
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or function(*given))
    return calls


def test_each_target_serves_as_soon_as_it_is_trained(database):
    plant = loaded(database)
    trainer = attempts.Trainer(database, plant.name)
    for count in (1, 2, 3):
        assert state_of(plant).schedule.asked_at
        trainer.carry_out(trainer.begin())
        assert with_models(plant) == TARGETS[:count]
    assert (trainer.begin(), state_of(plant).schedule.asked_at) == (None, None)


def test_targets_with_different_origins_share_one_read_and_each_ends_at_its_own(database, monkeypatch):
    plant = loaded(database)
    trainer, trained = attempts.Trainer(database, plant.name), spy(monkeypatch, attempts, "train")
    trainer.fit(trainer.begin())
    reads = spy(monkeypatch, blocks, "read")
    while attempt := trainer.begin():
        trainer.fit(attempt)
    assert reads == []
    assert [window.last_slot for window, *_ in trained] == [THIS_HOUR // HOUR - back for back in (1, 2, 3)]


def test_a_request_during_a_turn_is_answered_from_a_new_read(database):
    plant = loaded(database)
    trainer = attempts.Trainer(database, plant.name)
    first = trainer.begin()
    outcome = trainer.fit(first)
    revision = plant.post({THIS_HOUR: dict.fromkeys(TARGETS, 10)}).revision
    with plant.changing() as stream:
        attempts.ask_now(stream)
    assert trainer.publish(first, outcome)
    while attempt := trainer.begin():
        outcome = trainer.fit(attempt)
        assert (outcome.seen.revision, trainer.publish(attempt, outcome)) == (revision, True)
    assert list(state_of(plant).schedule.waiting) == [first.target]


def test_publishing_one_target_leaves_the_forecasts_that_a_whole_issue_gives(database):
    plant = loaded(database)
    attempts.train_if_due(database, plant.name)
    one_by_one = state_of(plant).forecasts
    with plant.changing() as stream:
        issue(stream)
    whole = state_of(plant).forecasts
    assert [(name, replace(each, issued_at=0)) for name, each in one_by_one.items()] == [
        (name, replace(each, issued_at=0)) for name, each in whole.items()
    ]


def test_changed_slots_count_from_the_first_model(database):
    plant = Plant(database, retrain_after=100)
    plant.post({THIS_HOUR - back * HOUR: {"CaO": 10 + back % 7} for back in range(1, 60)})
    attempts.train_if_due(database, plant.name)
    plant.post({THIS_HOUR: {"CaO": 10}})
    assert state_of(plant).schedule.fresh_slots == (THIS_HOUR // HOUR,)


def test_a_target_whose_training_fails_is_degraded_alone_and_backs_off_alone(database, monkeypatch):
    plant, train = loaded(database), attempts.train
    attempts.train_if_due(database, plant.name)
    before = state_of(plant).forecasts
    monkeypatch.setattr(attempts, "train", lambda *given: 1 / 0 if given[1] == "SiO2" else train(*given))
    with plant.changing() as stream:
        attempts.ask_now(stream)
    attempts.train_if_due(database, plant.name)

    state = state_of(plant)
    assert [state.forecasts[each].model > before[each].model for each in TARGETS] == [True, False, True]
    troubles = [each for each in assess(state, now() + HOUR).troubles if each.code.startswith("training")]
    assert [(each.variable, each.message) for each in troubles] == [
        ("SiO2", "Training failed for SiO2. division by zero.")
    ]
    assert (list(state.schedule.waiting), state.schedule.waiting["SiO2"].retry_at > now() - 1000) == (["SiO2"], True)


def test_a_target_that_is_retired_while_it_waits_is_waited_for_no_longer(database):
    plant = loaded(database, targets=["CaO"])
    trainer = attempts.Trainer(database, plant.name)
    attempt = trainer.begin()
    plant.patch(variables=[{"name": "CaO", "retired": True}])
    trainer.carry_out(attempt)
    assert (state_of(plant).schedule.asked_at, attempts.due_streams(database)) == (None, [])


def test_a_large_stream_gives_way_to_a_first_model_after_one_target(database):
    worker, large, small = jobs.Jobs(database, Config()), loaded(database, "large"), loaded(database, "small", ["CaO"])
    for expected, counts in (("large", [1, 0]), ("small", [1, 1]), ("large", [3, 1])):
        assert worker.due()[0].name == expected
        worker.train(expected)
        assert [len(with_models(plant)) for plant in (large, small)] == counts


def test_streams_whose_trainings_are_long_take_turns(database, monkeypatch):
    monkeypatch.setattr(jobs, "TURN_SECONDS", 0)
    worker, turns = jobs.Jobs(database, Config()), []
    for name in ("one", "other"):
        loaded(database, name)
    while due := worker.due():
        turns.append(due[0].name)
        worker.train(due[0].name)
    assert turns == ["one", "other"] * 3


@pytest.mark.parametrize(("room_for", "read_again"), [(3, False), (2, True)])
def test_a_post_reads_no_model_that_is_decoded_while_they_fit_the_bound(database, monkeypatch, room_for, read_again):
    plant = loaded(database)
    attempts.train_if_due(database, plant.name)
    with plant.viewing() as stream:
        sizes = [len(Model.to_bytes(each.model)) for each in models.read_active(stream)[0].values()]
    monkeypatch.setattr(models, "_decoded", models._DecodedModels())
    monkeypatch.setattr(models, "MOST_BYTES_DECODED", sum(sizes[:room_for]))
    plant.post({THIS_HOUR: {"CaO": 10}})
    reads = spy(monkeypatch, stored_models, "arrays")
    plant.post({THIS_HOUR: {"SiO2": 10}})
    assert (bool(reads), with_models(plant)) == (read_again, TARGETS)
