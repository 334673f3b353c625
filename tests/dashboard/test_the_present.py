"""What a card and the list say of the present: the risk, the headline and the last assay."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.dashboard.helpers import chart_of
from tests.harness import HOUR, Stream, iso

NOW = datetime.now(UTC).replace(second=0, microsecond=0)  # a slot of these streams, so that none ends in a test


def hourly(plant, variables, hours_late=0, settings=None, **columns):
    stream = Stream(plant, variables, anchor=f"{NOW:%H:%M}", **settings or {})
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    times = [iso(NOW - (hours_late + back) * HOUR) for back in reversed(range(len(rows)))]
    stream.post(*({"time": time, "values": row} for time, row in zip(times, rows, strict=True)))
    stream.trained()
    return stream


def cycle(peak_in):
    """A swing of twelve hours between 10 and 12, which peaks so many hours after its last assay."""
    hours = np.arange(-399, 1) - peak_in
    return (11 + np.cos(2 * np.pi * hours / 12) + np.random.default_rng(0).normal(0, 0.05, 400)).round(2).tolist()


def clock(hours):
    return f"{NOW + hours * HOUR:%H:%M}"


def in_list(visit, stream):
    page = visit()
    page.get_by_label("Find a stream").fill(stream.name)
    return page.locator(".streams > li", has_text=stream.name)


def test_a_risk_that_is_past_raises_no_alarm_and_the_headline_is_the_present(visit, plant):
    stream = hourly(plant, [{"name": "CaO", "spec_high": 11.9}], hours_late=3, CaO=cycle(peak_in=1.5))
    assert stream.predict()[0]["p_off_spec"] > 0.5
    card = visit(stream=stream.name).locator(".target")
    expect(card.locator(".ahead dt").first).to_have_text(f"Now, {clock(0)}")
    expect(card.locator(".ahead .value").first).to_contain_text(f"{stream.predict(time='now')[0]['value']:.2f}")
    expect(card).to_have_class(re.compile("calm"))


def test_a_coming_risk_is_an_alarm_however_late_the_lab(visit, plant):
    stream = hourly(plant, [{"name": "CaO", "spec_high": 11.7}], hours_late=5, CaO=cycle(peak_in=6))
    assert stream.get()["status"] == "stale"
    expect(visit(stream=stream.name).locator(".target .title .badge.alarm")).to_contain_text("risk above spec")


def test_a_card_with_no_estimate_of_the_present_says_so(visit, plant):
    stream = hourly(plant, [{"name": "CaO", "spec_high": 11.7}], hours_late=30, CaO=cycle(peak_in=5))
    card = visit(stream=stream.name).locator(".target")
    expect(card.locator(".ahead")).to_have_text(re.compile("Now–no recent assay or tags"))
    expect(card.locator(".title")).to_contain_text("Off-spec risk not known")


@pytest.mark.parametrize(("spec", "side"), [({"spec_high": 11.85}, "above"), ({"spec_low": 5, "spec_high": 20}, "")])
def test_the_badge_gives_the_highest_risk_with_its_time_and_side_at_any_level(visit, plant, spec, side):
    stream = hourly(plant, [{"name": "CaO", **spec}], CaO=cycle(peak_in=4))
    rows, (outlook,) = stream.predict(), stream.get()["outlook"]
    worst = max(rows, key=lambda row: row["p_off_spec"])
    shown = f"{worst['p_off_spec']:.0%}" if 0.01 <= worst["p_off_spec"] <= 0.99 else "(<1|>99)%"
    side = side or {"low": "below", "high": "above"}[outlook["risk_side"]]
    words = re.compile(f"{shown} risk {side} spec at .*{clock(worst['horizon'])}")
    expect(visit(stream=stream.name).locator(".target .title")).to_contain_text(words)
    if "spec_low" not in spec:
        assert 0.2 < rows[2]["p_off_spec"] < worst["p_off_spec"]  # an earlier slot is at risk too
        expect(in_list(visit, stream)).to_contain_text(words)


def test_the_last_assay_is_what_the_lab_reported_and_the_list_is_not_ok_beside_it(visit, plant):
    variables = [{"name": "CaO", "spec_high": 12.1}, "Cl", {"name": "LSF", "spec_high": 100}]
    stream = hourly(plant, variables, CaO=cycle(peak_in=-3), Cl=[each / 500 for each in cycle(0)], LSF=[99.0] * 400)
    taken = NOW + timedelta(minutes=11)
    stream.post({"time": iso(taken), "values": {"CaO": 12.5, "Cl": "<0.02", "LSF": 100.04}})
    assert stream.get()["outlook"][0]["last_value"] < 12.1

    readings = ["12.5■above spec", "<0.02last assay", "100.04■above spec"]
    expect(visit(stream=stream.name).locator(".last")).to_have_text(
        [re.compile(f"{taken:%H:%M}{each}") for each in readings]
    )
    row = in_list(visit, stream)
    expect(row.locator(".value")).to_have_text(["12.5", "100.04", "<0.02"])
    expect(row).to_have_class(re.compile("alarm"))
    expect(row.locator(".health")).to_contain_text("Last assay off spec")


def test_sound_forecasts_are_not_called_ok_beside_an_assay_that_is_off_spec(visit, plant):
    stream = hourly(plant, [{"name": "CaO", "spec_high": 11.7}], settings={"horizon": 2}, CaO=cycle(peak_in=-1))
    assert (stream.get()["status"], stream.get()["outlook"][0]["p_off_spec"] < 0.2) == ("ok", True)
    expect(in_list(visit, stream).locator(".health")).to_have_text("■Last assay off spec")
    expect(visit(stream=stream.name).locator(".heading .badge")).to_have_text("■Last assay off spec")


def with_a_tag(plant, interval, gap, late):
    """An assay every `gap` slots, the last of them `late` slots ago, and a tag that tells it up to now."""
    stream = Stream(
        plant, ["CaO", {"name": "tag", "role": "input"}], interval=f"PT{interval.seconds}S", anchor=f"{NOW:%H:%M}"
    )
    slots = np.arange(-60 * gap - late, 60)
    tags = 10 + np.sin(slots / gap) + np.sin(slots / gap / 3.7)
    samples = {
        slot: {"time": iso(NOW + slot * interval), "values": {"tag": round(tag, 3)}}
        for slot, tag in zip(slots.tolist(), tags.tolist(), strict=True)
    }
    present = (datetime.now(UTC) - NOW) // interval
    assayed = range(slots[0], 1 - late, gap)
    assays = [samples[slot] | {"values": {"CaO": round(2 * samples[slot]["values"]["tag"], 2)}} for slot in assayed]
    stream.post(*(each for slot, each in samples.items() if slot <= present), *assays[:-3])
    stream.trained()
    for each in assays[-3:]:
        stream.post(each)
    return stream


@pytest.mark.parametrize(("late", "shows_the_last_assay"), [(40, True), (900, False)])
def test_the_chart_of_a_very_late_lab_runs_on_to_the_present(visit, plant, late, shows_the_last_assay):
    stream = with_a_tag(plant, HOUR, gap=1, late=late)
    traces, layout = chart_of(visit(stream=stream.name))
    assert traces["present course"]["y"] == [row["value"] for row in stream.predict(**{"from": "now"})]
    assert len(traces["course"]["y"]) == 1 + 8  # nothing is drawn across the slots between
    start, end = layout["xaxis"]["range"]
    assert start < traces["present course"]["x"][0] < traces["present course"]["x"][-1] < end
    assert (start < traces["assays"]["x"][-1]) == shows_the_last_assay


def test_a_slow_lab_on_a_fine_grid_is_shown_beside_the_estimates_that_stood_before_it(visit, plant):
    stream = with_a_tag(plant, HOUR / 60, gap=120, late=100)
    page = visit(stream=stream.name)
    traces, _ = chart_of(page)
    assert len(traces["assays"]["y"]) == 48
    assert traces["past"]["y"] == [row["value"] for row in stream.get("forecasts", issued="last")]
    expect(page.locator(".trust")).to_contain_text("just before each assay, too few to judge by (n = 3)")
    expect(page.locator(".ahead dt").first).to_contain_text("Now")
