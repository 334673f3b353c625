"""The estimate of the present, however late the lab, and the record of what stood just before each assay."""

import csv
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.signal import lfilter

from app.service.admin.upkeep import prune_record
from app.storage.database import Database
from app.times import HOUR, MINUTE, SECOND, iso, now
from tests.harness import Site, Stream, ok, pages, wait_for

VARIABLES = [{"name": "CaO", "spec_high": 21}, {"name": "tag", "role": "input"}]
FROM_NOW = {"from": "now"}
NUMBERS = ("value", "lower", "upper", "p_off_spec")


class Plant:
    """Its assay is twice a wandering tag, one slot later. Slots count from the present, which is 0 and just begun."""

    def __init__(self, api, interval=HOUR, slots=600, **settings):
        self.interval, self.present = interval, now() // SECOND * SECOND + interval * 2 // 5 // SECOND * SECOND
        anchor = f"{datetime.fromtimestamp(self.present / 1000, UTC):%H:%M:%S}"
        self.stream = Stream(api, VARIABLES, interval=f"PT{interval // SECOND}S", anchor=anchor, **settings)
        chance, level, self.tag = np.random.default_rng(0), 0, {}
        for slot in range(-slots, 20):
            level = 0.95 * level + chance.normal(0, 0.3)
            self.tag[slot] = round(10 + level, 3)
        self.assay = {slot + 1: round(2 * tag + chance.normal(0, 0.05), 3) for slot, tag in self.tag.items()}

    def time(self, slot):
        return iso(self.present + slot * self.interval)

    def post(self, assays=(), tags=()):
        samples = [{"time": self.time(slot), "values": {"CaO": self.assay[slot]}} for slot in assays]
        self.stream.post(*samples, *({"time": self.time(slot), "values": {"tag": self.tag[slot]}} for slot in tags))

    def load(self, last_assay, last_tag):
        self.post(range(-500, last_assay + 1), range(-500, last_tag + 1))
        self.stream.trained()
        return self.stream


@pytest.mark.parametrize("late", [1, 3, 9, 100])
def test_while_tags_arrive_the_present_and_a_horizon_after_it_have_numbers(api, late):
    plant = Plant(api)
    stream = plant.load(last_assay=-late, last_tag=-1)
    rows = stream.predict(**FROM_NOW)
    assert [(row["time"], row["horizon"]) for row in rows] == [(plant.time(slot), late + slot) for slot in range(9)]
    assert all(row["lower"] < row["value"] < row["upper"] and row["p_off_spec"] is not None for row in rows)
    assert rows[0]["value"] == pytest.approx(plant.assay[0], abs=0.3)
    assert {row["status"] for row in rows} == {"stale" if late > 4 else "ok"}
    assert stream.predict(time="now") == rows[:1]
    assert stream.get()["outlook"][0]["p_off_spec"] == max(row["p_off_spec"] for row in rows)

    plain = stream.predict()
    assert [row["horizon"] for row in plain] == list(range(1, 9))
    assert plain[late - 1 :] == rows[: max(9 - late, 0)]
    assert [row["horizon"] for row in stream.get("forecasts")] == list(range(1, 9))

    for usual, told in zip(rows, stream.predict(**FROM_NOW, level=0.5, explain=True), strict=True):
        assert usual["lower"] < told["lower"] < told["value"] == usual["value"]
        assert sum(told["contributions"].values()) == pytest.approx(told["value"] - told["last_value"])


@pytest.mark.parametrize(
    ("last_assay", "last_tag", "reached"), [(-20, -4, 6), (-20, -9, 1), (-20, -10, 0), (-3, -9, 6)]
)
def test_a_slot_that_neither_assays_nor_tags_reach_has_a_reason_and_no_numbers(api, last_assay, last_tag, reached):
    rows = Plant(api).load(last_assay, last_tag).predict(**FROM_NOW, explain=True)
    assert [row["value"] is not None for row in rows] == [True] * reached + [False] * (9 - reached)
    for row in rows[reached:]:
        assert [row[name] for name in (*NUMBERS, "status", "contributions")] == [None] * 4 + ["stale", {}]
        assert "reach this slot" in row["reason"]


def test_the_present_is_always_one_row_and_is_the_assay_once_there_is_one(api):
    plant = Plant(api)

    def present():
        (row,) = plant.stream.predict(time="now")
        assert row["time"] == plant.time(0)
        return row["horizon"], row["value"], row["status"]

    assert present() == (None, None, "warming_up")
    plant.post([-20])
    assert present() == (20, None, "warming_up")
    plant.post([-2])
    assert present() == (2, plant.assay[-2], "warming_up")
    plant.load(last_assay=0, last_tag=0)
    assert present() == (0, plant.assay[0], "ok")
    assert [row["horizon"] for row in plant.stream.predict(**FROM_NOW, level=0.5)] == list(range(9))
    assert api.get("/predict?from=yesterday").status_code == 422


def test_an_assay_dated_ahead_of_the_clock_leaves_the_present_its_own(api):
    plant = Plant(api, interval=10 * MINUTE)
    plant.post([0, 2])
    rows = plant.stream.predict(**FROM_NOW)[:4]
    expected = [(0, plant.assay[0]), (-1, None), (0, plant.assay[2]), (1, plant.assay[2])]
    assert [(row["horizon"], row["value"]) for row in rows] == expected


def test_the_present_moves_with_the_clock_between_writes(api):
    plant = Plant(api, interval=2 * SECOND)
    stream = plant.load(last_assay=-30, last_tag=-1)
    present = (now() - plant.present + SECOND) // plant.interval
    plant.tag |= {slot: 10.0 + slot % 2 for slot in range(present + 1)}
    plant.post(tags=range(present + 1))
    first = stream.predict(time="now")[0]
    # The last of those tags counts once its slot is over, and reaches nine slots on.
    later = wait_for(lambda: (row := stream.predict(time="now")[0])["horizon"] >= first["horizon"] + 2 and row)
    assert (later["revision"], later["value"] is None) == (first["revision"], False)
    assert stream.get()["outlook"][0]["risk_time"] >= later["time"]


@pytest.fixture
def awaited(api):
    """The lab reports for a slot within the horizon, for one that is beyond it and past, and for the present."""
    plant = Plant(api, retrain_after=1000)
    stream, plant.stood = plant.load(last_assay=-43, last_tag=-1), []
    assert stream.get("forecasts", issued="last") == []
    plant.stood += stream.predict(horizon=3)
    plant.post([-40])
    plant.post([-20])
    plant.stood += stream.predict(time="now")
    plant.post([0], tags=[0])
    return plant


def test_the_estimate_that_stood_just_before_each_assay_is_kept_and_scored(awaited):
    rows = awaited.stream.get("forecasts", issued="last")
    assert [(row["origin"], row["horizon"], row["time"], row["actual"]) for row in rows] == [
        (awaited.time(origin), slot - origin, awaited.time(slot), awaited.assay[slot])
        for origin, slot in ((-43, -40), (-40, -20), (-20, 0))
    ]
    for kept, stood in zip(rows[::2], awaited.stood, strict=True):
        assert [kept[name] for name in (*NUMBERS, "model")] == [stood[name] for name in (*NUMBERS, "model")]
    errors = [abs(row["value"] - row["actual"]) for row in rows]
    assert max(errors) < 0.3
    (scores,) = awaited.stream.get("accuracy", issued="last")
    assert (scores["count"], scores["mae"], scores["tentative"]) == (3, pytest.approx(np.mean(errors)), True)


def test_no_estimate_has_seen_its_assay(awaited):
    stream = awaited.stream
    before = [row["value"] for row in stream.get("forecasts", issued="last")]
    stream.post({"time": awaited.time(-20), "values": {"CaO": 20.0}})
    awaited.post([-10])  # it was overtaken, so nothing stood for it
    ok(stream.client.delete(f"{stream.path}/assays", params={"time": awaited.time(0), "variable": "CaO"}))
    stream.trained()
    stream.post({"time": awaited.time(0), "values": {"CaO": 20.5}})
    rows = stream.get("forecasts", issued="last")
    assert [row["value"] for row in rows] == before
    assert [row["actual"] for row in rows[1:]] == [20.0, 20.5]


def test_loading_history_keeps_only_the_estimates_that_were_being_served(api):
    plant = Plant(api)
    served = plant.load(last_assay=-100, last_tag=-1).predict()
    plant.post(range(-99, 0))
    assert [row["value"] for row in plant.stream.get("forecasts", issued="last")] == [row["value"] for row in served]


def test_estimates_page_filter_export_and_are_backed_up_and_pruned(awaited, tmp_path):
    stream, site = awaited.stream, awaited.stream.client.site
    whole, path = stream.get("forecasts", issued="last"), f"{stream.path}/forecasts?issued=last"
    assert list(pages(stream.client, f"{path}&limit=2")) == [whole[:2], whole[2:]]
    assert stream.get("forecasts", issued="last", horizon=20, to=awaited.time(0)) == whole[1:2]
    assert len(list(csv.DictReader(stream.client.get(f"{path}&format=csv").text.splitlines()))) == 3

    site.run("backup", tmp_path / "backup.db")
    with Site(f"sqlite:///{tmp_path}/restored.db", tmp_path) as other:
        other.run("restore", tmp_path / "backup.db")
        client = other.serve("--no-worker")
        assert ok(client.get(path)) == whole
        with closing(Database(other.url)) as database:
            prune_record(database, keep_days=1)
        assert ok(client.get(path)) == whole[1:]


def test_a_slow_lab_on_a_fine_grid_is_not_late_while_it_warms_up(api):
    plant = Plant(api, interval=MINUTE, slots=1700)
    plant.post(range(-1600, 0, 480))
    shown = plant.stream.get()
    assert (shown["reason"], shown["outlook"][0]["usual_gap_seconds"]) == (
        "CaO needs 8 more assays for a model.",
        28800,
    )


def test_a_grid_of_minutes_with_an_assay_a_shift_gets_a_model_and_knows_the_present(api):
    """The lab reports two hours after each sample."""
    shift, chance = 480, np.random.default_rng(1)
    plant = Plant(api, interval=MINUTE, slots=1)
    slots = np.arange(-50 * shift, 10)
    slow = lfilter([1], [1, -0.997], chance.normal(0, 0.08, len(slots)))
    plant.tag = dict(
        zip(slots.tolist(), (10 + slow + chance.normal(0, 0.2, len(slots))).round(3).tolist(), strict=True)
    )
    truth = 20 + 2 * np.convolve(slow, np.ones(60) / 60)[: len(slots)]
    plant.assay = dict(zip(slots.tolist(), (truth + chance.normal(0, 0.1, len(slots))).round(3).tolist(), strict=True))

    samples = range(-49 * shift + 180, 0, shift)
    plant.post(samples[:-8], range(-50 * shift, samples[-9] + 120))
    assert plant.stream.trained()[0]["model"] is not None
    for sample in samples[-8:]:
        plant.post(tags=range(sample - shift + 120, sample + 120))
        plant.post([sample])
    (scores,) = plant.stream.get("accuracy", issued="last")
    assert scores["count"] == 8
    assert scores["skill"] > 0.6

    plant.post(tags=range(samples[-1] + 120, 10))
    (row,) = plant.stream.predict(time="now")
    assert row["status"] == "ok"
    assert row["value"] == pytest.approx(plant.assay[samples[-1] + row["horizon"]], abs=0.8)
