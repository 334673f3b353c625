"""What a card and the list say of the present: the risk, the headline and the last assay."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from playwright.sync_api import expect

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
