"""Samples that are dated long after the rest, and restarts, which look the same at first."""

import pytest

from tests.harness import Stream, hours_ago, iso, ok, sample, simulated_samples, simulated_variables
from tests.service.conftest import NAMES

YEARS_AGO = 20_000  # hours, and more than a training reads
SAMPLES = simulated_samples(330, names=NAMES, ending=YEARS_AGO)
VALUES = SAMPLES[0]["values"]


@pytest.fixture
def stream(api):
    stream = Stream(api, simulated_variables(NAMES), retrain_after=1000)
    stream.post(*SAMPLES[:200])
    stream.trained()
    return stream


def flagged(stream):
    return {(row["time"], row["variable"]) for row in stream.get("assays") if row["flag"] == "misdated"}


def codes(stream, variable="CaO"):
    return {each["code"] for each in stream.get()["health"] if each["variable"] == variable}


def retrained(stream):
    ok(stream.client.post(f"{stream.path}/retrain"))
    return stream.trained()[0]


@pytest.mark.parametrize("hours", [[5], [5, 4, 3], [5, 9000, YEARS_AGO - 100]], ids=["one", "a run", "scattered"])
@pytest.mark.parametrize("good_ones", [1, 100])
def test_they_lose_the_origin_to_the_next_good_sample_and_cost_no_model(stream, hours, good_ones):
    strays = [sample(each, **VALUES) for each in hours]
    for each in strays:
        stream.post(each)
    stream.post(*SAMPLES[200 : 200 + good_ones])

    row = retrained(stream)
    assert row["origin"] == SAMPLES[199 + good_ones]["time"]
    assert stream.get("models", variable="CaO", active=True)[0]["rows"] == 200 + good_ones
    assert flagged(stream) == {(each["time"], name) for each in strays for name in NAMES}
    assert "misdated" in codes(stream)
    assert min(each["time"] for each in strays) in row["reason"]

    for each in strays:
        ok(stream.client.delete(f"{stream.path}/assays", params={"time": each["time"]}))
    assert "misdated" not in codes(stream)


@pytest.mark.parametrize("hours", [5, YEARS_AGO + 130 - 8740], ids=["beyond a training's window", "just within it"])
@pytest.mark.parametrize("assays", [15, 200])
def test_a_training_while_it_still_looks_like_a_restart_keeps_the_history(api, hours, assays):
    stream = Stream(api, simulated_variables(NAMES))
    stream.post(*SAMPLES[200 - assays : 200])
    stream.trained()
    for later in range(5):
        stream.post(sample(hours - later, **VALUES))
    assert retrained(stream)["origin"] == iso(hours_ago(hours - 4))
    assert stream.get("models", variable="CaO", active=True)[0]["rows"] == assays


def test_a_tag_so_dated_is_not_the_present(stream):
    stream.post(sample(1, limestone_feed=40.0))
    stream.post({"time": SAMPLES[200]["time"], "values": {"limestone_feed": 41.0}})
    row = stream.predict(time="now")[0]
    assert row["value"] is None
    assert f"limestone_feed from {iso(hours_ago(1))}" in row["reason"]


def test_one_inside_a_file_is_flagged_at_once_and_the_first_model_is_made_without_it(api):
    stream = Stream(api, simulated_variables(NAMES))
    receipt = stream.post(*SAMPLES[:100], sample(5, CaO=11.0), *SAMPLES[100:200])
    assert receipt["flagged"] == [{"time": iso(hours_ago(5)), "variable": "CaO", "code": "misdated"}]
    assert {(row["origin"], row["model"] is None) for row in stream.trained()} == {(SAMPLES[199]["time"], False)}
    assert "misdated" in codes(stream)


def test_it_stays_aside_until_the_good_samples_reach_it(stream):
    stream.post(SAMPLES[220])
    for each in SAMPLES[200:219]:
        stream.post(each)
        assert stream.predict()[0]["origin"] == each["time"]
    stream.post(SAMPLES[219])
    assert (stream.predict()[0]["origin"], flagged(stream)) == (SAMPLES[220]["time"], set())


def test_a_restart_resumes_with_its_first_sample_whatever_is_corrected_or_loaded_of_the_past(stream):
    stream.post(sample(1, **VALUES))
    stream.post(SAMPLES[199] | {"values": {"CaO": 11.5}}, sample(YEARS_AGO + 500, CaO=11.0))
    row = stream.predict()[0]
    assert (row["origin"], row["model"] is None, flagged(stream)) == (iso(hours_ago(1)), False, set())


def test_a_restart_that_a_late_result_puts_in_doubt_is_confirmed_by_its_second_sample(stream):
    for each in (sample(1, **VALUES), SAMPLES[200], sample(0, **VALUES)):
        stream.post(each)
    assert (stream.predict()[0]["origin"], flagged(stream)) == (iso(hours_ago(0)), set())


@pytest.mark.parametrize(
    "writes",
    [
        pytest.param([[sample(0, **VALUES)], SAMPLES], id="history loaded after the first live sample"),
        pytest.param([SAMPLES[:-3], SAMPLES[-1:], SAMPLES[-3:-2]], id="results that overtake each other"),
        pytest.param([[*SAMPLES, sample(YEARS_AGO - 64, **VALUES)]], id="a file that ends after a weekend"),
        pytest.param(
            [[*SAMPLES, *(sample(hours, limestone_feed=40 + hours) for hours in range(9)), sample(0, CaO=11.0)]],
            id="a file in which the tags have resumed",
        ),
    ],
)
def test_what_is_not_misdated(api, writes):
    stream = Stream(api, simulated_variables(NAMES))
    for samples in writes:
        stream.post(*samples)
    assert flagged(stream) == set()
    assert stream.predict()[0]["origin"] == max(each["time"] for samples in writes for each in samples)
