"""A backtest gives what the service gives when the same values reach it one after another."""

import csv
import json

import numpy as np
import pytest
from scipy.signal import lfilter

from app.times import HOUR, MINUTE, iso, now
from tests.harness import Stream, as_csv, ok, simulated_samples, simulated_variables
from tests.service.conftest import NAMES

FIELDS = ("value", "lower", "upper")


def backtest(api, folder, stream, samples, start, *options):
    """The rows of its output, with the stream's settings."""
    file, settings, output = folder / "plant.csv", folder / "settings.json", folder / "forecasts.csv"
    file.write_text(as_csv(samples))
    shown = stream.get()
    settings.write_text(
        json.dumps({name: shown[name] for name in ("interval", "anchor", "horizon", "retrain_after", "variables")})
    )
    api.site.run("backtest", file, "--settings", settings, "--start", start, "--output", output, *options)
    return list(csv.DictReader(output.read_text().splitlines()))


def assert_same(served, replayed):
    def by_key(rows):
        return {(row["variable"], row["origin"], int(row["horizon"])): row for row in rows}

    served, replayed = by_key(served), by_key(replayed)
    assert served.keys() == replayed.keys()
    for key, row in served.items():
        assert [row[name] for name in FIELDS] == pytest.approx([float(replayed[key][name]) for name in FIELDS]), key
        assert row["status"] == replayed[key]["status"], key


def minute_plant(hours):
    """A tag each minute. CaO is sampled on the hour, and SiO2 ten minutes later. One CaO has slipped."""
    chance, first = np.random.default_rng(0), (now() // HOUR - hours - 5) * HOUR
    tag = 10 + lfilter([1], [1, -0.98], chance.normal(0, 0.2, 60 * hours))
    mixed = np.convolve(tag - 10, np.ones(70) / 70)
    samples = []
    for minute in range(60 * hours):
        values = {"CaO": None, "SiO2": None, "tag": round(tag[minute], 3)}
        if name := {0: "CaO", 10: "SiO2"}.get(minute % 60):
            values[name] = round(20 + mixed[minute] + chance.normal(0, 0.05), 3)
        samples.append({"time": iso(first + minute * MINUTE), "values": values})
    samples[60 * (hours - 6)]["values"]["CaO"] *= 10
    return samples


def only(names, samples):
    return [{"time": each["time"], "values": {name: each["values"][name] for name in names}} for each in samples]


def minute_stream(api):
    targets = [{"name": name, "stale_after": "P30D"} for name in ("CaO", "SiO2")]
    return Stream(api, [*targets, {"name": "tag", "role": "input"}], horizon=3, retrain_after=3)


def test_with_minute_tags_and_each_assay_posted_at_its_own_time(api, tmp_path):
    samples, stream, start = minute_plant(110), minute_stream(api), 60 * 102 + 10
    stream.post(*samples[: start + 1])
    served, sent = stream.trained(), start + 1
    for place in range(start + 1, len(samples)):
        for name in ("CaO", "SiO2"):
            if samples[place]["values"][name] is not None:
                stream.post(*samples[sent : place + 1])
                served += [row for row in stream.trained() if row["variable"] == name]
                sent = place + 1
    assert {row["status"] for row in served} == {"ok", "degraded"}
    assert len({row["model"] for row in served}) > 4
    assert_same(served, backtest(api, tmp_path, stream, samples, samples[start]["time"]))


def test_with_minute_tags_and_a_lab_that_is_two_slots_late(api, tmp_path):
    samples, stream, served = minute_plant(110), minute_stream(api), []
    for hour in range(102, 110):
        over = 60 * hour + 30
        stream.post(*only(["tag"], samples[: over + 120]), *only(["CaO", "SiO2"], samples[:over]))
        served += stream.trained()
    assert_same(served, backtest(api, tmp_path, stream, samples, samples[60 * 102]["time"], "--lab-delay", 2))


def test_a_young_stream_has_an_interval_from_its_twelfth_assay_and_is_trained_as_it_grows(api, tmp_path):
    variables = [each | {"stale_after": "P30D"} for each in simulated_variables(NAMES[::2])]
    stream, samples = (
        Stream(api, variables, horizon=2, retrain_after=100),
        simulated_samples(45, names=NAMES[::2], ending=2),
    )
    stream.post(*samples[:11])
    assert stream.trained()[0]["reason"] == "CaO needs 1 more assay for a model."
    served = []
    for each in samples[11:]:
        stream.post(each)
        served += stream.trained()
    assert all(row["lower"] < row["value"] < row["upper"] for row in served)
    trained_on = [model["rows"] for model in stream.get("models")][::-1]
    assert trained_on[0] == 12
    assert len(trained_on) > 4
    assert_same(served, backtest(api, tmp_path, stream, samples, samples[0]["time"]))


def test_a_young_model_is_not_trained_without_end_for_assays_that_are_excluded(api):
    stream, samples = Stream(api), simulated_samples(30, names=["CaO"])
    stream.post(*samples[:15])
    ok(api.post(f"{stream.path}/exclusions", json={"from": samples[15]["time"], "to": iso(now() + HOUR)}))
    stream.post(*samples[15:])
    stream.trained(seconds=20)
    assert {model["rows"] for model in stream.get("models")} == {15}


@pytest.mark.parametrize("lab_delay", [0, 5])
def test_the_estimates_just_before_each_assay_score_as_they_do_live(api, tmp_path, lab_delay):
    variables = [{"name": "CaO"}, {"name": "tag", "role": "input"}]
    stream = Stream(api, variables, interval="PT1M", horizon=3, retrain_after=3)
    samples, start = only(["CaO", "tag"], minute_plant(50)), 60 * 40
    stream.post(*samples[: start + 1])
    for place in range(start + 60, len(samples), 60):
        stream.trained()
        # A lab on time posts while its slot is running, and a late one when further slots of tags are over.
        tags_end = place + lab_delay + 1 if lab_delay else place
        stream.post(*only(["tag"], samples[place - 60 : tags_end]))
        stream.post(samples[place])
    [live] = stream.get("accuracy", issued="last")
    assert (live["count"], live["left_out"]) == (7, 2)

    file, report = tmp_path / "plant.csv", tmp_path / "report.html"
    file.write_text(as_csv(samples))
    settings = "--targets", "CaO", "--interval", "PT1M", "--horizon", 3, "--retrain-after", 3
    options = "--start", samples[start]["time"], "--lab-delay", lab_delay, "--report", report
    printed = api.site.run("backtest", file, *settings, *options).stdout
    _, _, count, mae, rmse, _, _, coverage, skill = printed.split("just before each assay")[1].splitlines()[3].split()
    assert (count, mae, rmse) == ("7", f"{live['mae']:.4g}", f"{live['rmse']:.4g}")
    assert (coverage, skill) == (f"{live['coverage']:.1%}", f"{live['skill']:+.1%}")
    assert f"<td>{mae}</td>" in report.read_text(encoding="utf-8")
