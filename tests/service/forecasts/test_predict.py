"""What `/predict` says, and when it changes."""

import csv
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.harness import (
    Stream,
    as_csv,
    hours_ago,
    iso,
    ok,
    sample,
    simulated_samples,
    simulated_variables,
    wait_for,
)
from tests.service.conftest import NAMES


def test_a_stream_without_data_warms_up_and_says_what_it_needs(api):
    stream = Stream(api, horizon=2)
    empty = stream.predict()
    assert [(row["status"], row["value"], row["model"], row["origin"]) for row in empty] == [
        ("warming_up", None, None, None)
    ] * 2
    needed = int(empty[0]["reason"].split()[2])

    samples = simulated_samples(needed, names=["CaO"])
    stream.post(*samples[:-1])
    row = stream.trained()[0]
    assert (row["value"], row["reason"]) == (samples[-2]["values"]["CaO"], "CaO needs 1 more assay for a model.")
    stream.post(samples[-1])
    assert stream.trained()[0]["model"] is not None


def test_rows_come_by_target_and_horizon_and_can_be_filtered(live):
    rows = live.predict()
    assert [(row["variable"], row["horizon"]) for row in rows] == [(name, h) for name in NAMES[:2] for h in range(1, 9)]
    assert [row["time"] for row in rows[:8]] == [iso(hours_ago(-h)) for h in range(1, 9)]
    assert all(row["lower"] < row["value"] < row["upper"] and 0 <= row["p_off_spec"] <= 1 for row in rows)
    assert live.predict(variable="SiO2", horizon=3) == [rows[10]]
    assert live.predict(time=iso(hours_ago(-2))) == [rows[1], rows[9]]
    assert [row for row in ok(live.client.get("/predict")) if row["stream"] == live.name] == rows


def test_time_now_picks_the_slot_that_a_late_lab_has_not_reported(api):
    stream = Stream(api)
    stream.post(sample(2, CaO=11))
    (row,) = stream.predict(time="now")
    assert abs((datetime.fromisoformat(row["time"]) - datetime.now(UTC)).total_seconds()) <= 1805


def test_a_constant_series_forecasts_its_constant(api):
    stream = Stream(api)
    stream.post(*(sample(hours, CaO=11.2) for hours in range(100)))
    rows = stream.trained()
    assert [row["value"] for row in rows] == pytest.approx([11.2] * 8, abs=1e-12)
    assert rows[0]["status"] == "ok"


def test_each_assay_moves_the_forecast_at_once_and_enough_of_them_replace_the_model(api):
    stream, samples = Stream(api, simulated_variables(NAMES), retrain_after=5), simulated_samples(205, names=NAMES)
    stream.post(*samples[:200])
    first = last = stream.trained()[0]
    for each in samples[200:]:
        assert (last["model"], stream.get()["training_due"]) == (first["model"], False)
        stream.post({"time": each["time"], "values": {"SiO2": each["values"]["SiO2"]}})  # a slot counts once
        revision = stream.post(each)["revision"]
        row = stream.predict()[0]
        assert (row["origin"], row["revision"]) == (each["time"], revision)
        assert row["value"] != last["value"]
        last = row
    assert stream.trained()[0]["model"] > first["model"]
    assert [model["active"] for model in stream.get("models", variable="CaO")][:2] == [True, False]


@pytest.mark.parametrize("method", ["auto", "paper"])
def test_the_service_gives_the_numbers_of_the_backtest(api, tmp_path, method):
    samples, chance = simulated_samples(700, names=NAMES, ending=5), np.random.default_rng(0)
    for each in samples[:-1]:
        each["values"] |= {name: None for name in NAMES if chance.random() < 0.1}
    samples[-1]["values"]["SiO2"] = None  # so that the two targets have different origins
    file, output, name = tmp_path / "plant.csv", tmp_path / "forecasts.csv", f"backtested-{method}"
    file.write_text(as_csv(samples[:300] + samples[320:]))
    options = ["--targets", "CaO,SiO2", "--horizon", 5, "--method", method]
    api.site.run("import", file, "--stream", name, "--create", *options)
    api.site.run("backtest", file, "--start", samples[-1]["time"], "--output", output, *options)

    wait_for(lambda: not ok(api.get(f"/streams/{name}"))["training_due"])
    served = {(row["variable"], row["horizon"], row["origin"]): row for row in ok(api.get(f"/predict?stream={name}"))}
    replayed = {
        (row["variable"], int(row["horizon"]), row["origin"]): row
        for row in csv.DictReader(output.read_text().splitlines())
    }
    assert served.keys() == replayed.keys()
    for key, row in served.items():
        for field in ("value", "lower", "upper"):
            assert row[field] == pytest.approx(float(replayed[key][field]), abs=1e-9, rel=0)


def test_levels_nest_and_contributions_add_up(live):
    usual, explained, narrow = live.predict(), live.predict(explain=True), live.predict(level=0.5)
    for plain, told, half in zip(usual, explained, narrow, strict=True):
        assert told == plain | {"contributions": told["contributions"]}
        assert sum(told["contributions"].values()) == pytest.approx(plain["value"] - plain["last_value"], abs=1e-9)
        assert plain["lower"] < half["lower"] <= half["value"] == plain["value"] <= half["upper"] < plain["upper"]
    assert live.client.get("/predict?level=90").status_code == 422


def test_the_etag_changes_with_the_data_the_model_and_the_status(live):
    def changed(tag):
        reply = live.client.get(f"/predict?stream={live.name}", headers={"If-None-Match": tag})
        assert reply.status_code == (304 if reply.headers["etag"] == tag else 200)
        return reply.status_code == 200 and reply.headers["etag"]

    tag = changed('"none"')
    assert not changed(tag)
    live.post(sample(0, CaO=11.0))
    tag = changed(tag)
    assert tag
    assert live.client.post(f"{live.path}/retrain").status_code == 202
    live.trained()
    tag = changed(tag)
    assert tag

    age = (datetime.now(UTC) - hours_ago(0)).total_seconds()
    live.patch(variables=[{"name": "CaO", "stale_after": f"PT{age + 4:.0f}S"}])
    tag = changed(tag)
    wait_for(lambda: changed(tag))
    row, shown = live.predict()[0], live.get()
    assert (row["status"], shown["status"], shown["health"][0]["code"]) == ("stale", "stale", "lab_late")
    assert row["reason"].startswith(shown["health"][0]["message"])


def test_staleness_goes_by_the_variables_own_usual_gap(api):
    stream = Stream(api, ["CaO", "SiO2"])
    stream.post(
        *(sample(hours, CaO=11 + hours % 7, SiO2=None if hours % 4 else 8 + hours % 5) for hours in range(8, 400))
    )
    rows = stream.trained()
    assert (rows[0]["status"], rows[-1]["status"] == "stale") == ("stale", False)


def test_inputs_after_the_origin_count_once_their_slot_is_over(api):
    # The tag drives the assay with no lag, on a grid of four seconds so that a slot ends while we watch.
    stream = Stream(api, ["CaO", {"name": "tag", "role": "input"}], interval="PT4S", horizon=2)
    tags, origin = np.random.default_rng(0).normal(10, 1, 400).tolist(), time.time() // 4 + 3
    stream.post(
        *({"time": int(origin - back) * 4000, "values": {"CaO": 2 * tag, "tag": tag}} for back, tag in enumerate(tags))
    )
    before = stream.trained()[0]["value"]

    over = (origin + 1.5) * 4
    stream.post({"time": int(origin + 1) * 4000, "values": {"tag": 11.9}})
    early = stream.predict()[0]["value"]
    assert early == before or time.time() >= over
    after = wait_for(lambda: (value := stream.predict()[0]["value"]) != before and value)
    assert time.time() >= over
    assert after == pytest.approx(23.8, abs=0.5)


def test_a_stuck_value_is_reported(live):
    live.post(*(sample(hours, CaO=11.11) for hours in range(9)))
    assert live.predict()[0]["status"] == "degraded"
    assert "CaO is stuck: its last 9 assays are all 11.11." in live.predict()[0]["reason"]
    assert ("stuck", "CaO") in [(each["code"], each["variable"]) for each in live.get()["health"]]


def test_an_input_that_dies_or_goes_wild_is_reported(api):
    samples = simulated_samples(900, names=NAMES, ending=1)
    for code, feed in (("dead_input", None), ("unfamiliar_inputs", 0.0), ("frozen_input", 42.0)):
        stream = Stream(api, simulated_variables(["CaO", "limestone_feed"]), retrain_after=1000)
        rows = [
            {"time": each["time"], "values": {name: each["values"][name] for name in NAMES[::2]}} for each in samples
        ]
        stream.post(*rows[:-20])
        stream.trained()
        stream.post(
            *({"time": each["time"], "values": each["values"] | {"limestone_feed": feed}} for each in rows[-20:])
        )
        told = {each["code"]: each["message"] for each in stream.get()["health"]}
        assert "limestone_feed" in told[code]
        assert told[code] in stream.predict()[0]["reason"]
