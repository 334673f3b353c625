"""A stream's cards and charts."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.dashboard.helpers import chart_of, forecasts_of
from tests.harness import HOUR, Stream, hours_ago, iso, sample, simulated_samples


def test_the_chart_shows_the_services_numbers_on_the_plants_clock(visit, kiln):
    page = visit(stream="kiln", level=0.8)
    traces, layout = chart_of(page)
    forecasts = forecasts_of(kiln, level=0.8)
    assert traces["forecast"]["y"] == [row["value"] for row in forecasts]
    for bound in ("lower", "upper"):
        assert traces[bound]["y"][1:] == [row[bound] for row in forecasts]
    assert traces["past"]["y"] == [row["value"] for row in kiln.get("forecasts", horizon=1) if row["actual"]]
    assays = kiln.get("assays", variable="CaO")[-48:]
    assert traces["assays"]["y"] == [row["value"] for row in assays if not row["flag"]]
    assert 9.5 in [shape["y0"] for shape in layout["shapes"] if shape.get("name") == "spec"]

    # The impossible assay is marked and named, and does not stretch the axis.
    assert traces["flagged"]["y"][0] < layout["yaxis"]["range"][1] < 15
    expect(page.get_by_text("1120 impossible")).to_be_visible()
    worst = datetime.fromisoformat(kiln.get()["outlook"][0]["risk_time"]).astimezone(ZoneInfo("Asia/Kathmandu"))
    expect(page.get_by_text(re.compile(f">99% risk above spec at .*{worst:%H:%M}"))).to_be_visible()


def test_old_assays_are_shown_through_a_change_of_the_clocks(visit, plant):
    stream, start = Stream(plant, timezone="Europe/Berlin"), datetime(2017, 10, 28, 12, tzinfo=UTC)
    stream.post(*({"time": iso(start + hour * HOUR), "values": {"CaO": 11 + hour / 10}} for hour in range(20)))
    page = visit(stream=stream.name, slots=24)
    traces, layout = chart_of(page)
    assert traces["assays"]["x"] == [(start + hour * HOUR).timestamp() * 1000 for hour in range(20)]
    assert len(layout["xaxis"]["tickvals"]) > 3
    for time, text in zip(layout["xaxis"]["tickvals"], layout["xaxis"]["ticktext"], strict=True):
        assert text.startswith(f"{datetime.fromtimestamp(time / 1000, ZoneInfo('Europe/Berlin')):%H:00}")
    expect(page.get_by_text("the last assay of CaO is for 29 Oct 2017 08:00")).to_be_visible()
    lists = [url for url in page.asked if re.search(r"/(assays|forecasts|accuracy)\?", url)]
    assert len(lists) >= 3
    assert all("from=" in url and "to=" in url for url in lists)


def test_the_chart_reads_past_the_first_page_of_a_long_list(visit, plant):
    stream, newest = Stream(plant), int(hours_ago(0).timestamp() * 1000)
    stream.post(*({"time": newest - 10_000 * step, "values": {"CaO": 11 + step % 2}} for step in range(10_050)))
    assert "next" in plant.get(f"{stream.path}/assays").links
    times = chart_of(visit(stream=stream.name))[0]["assays"]["x"]
    assert (len(times), times[-1]) == (10_050, newest)


@pytest.mark.parametrize("way", ["Models", "See the model"])
def test_the_choices_outlast_a_visit_to_the_models(visit, kiln, way):
    page = visit(stream="kiln")
    choices = {"Period": "24", "Past forecasts": "2", "Band": "0.5"}
    for label, value in choices.items():
        page.get_by_label(label).select_option(value)
    page.get_by_text("Numbers and causes").click()
    page.get_by_role("link", name=way).click()
    page.locator(".lags").wait_for()
    page.get_by_role("link", name="Forecasts").click()
    for label, value in choices.items():
        expect(page.get_by_label(label)).to_have_value(value)


def test_each_tooltip_names_the_level_of_its_own_bounds(visit, kiln):
    traces, _ = chart_of(visit(stream="kiln", level=0.5))
    coming, recorded = kiln.predict(level=0.5)[0], kiln.get("forecasts", horizon=1)[0]
    assert f"50% band: {coming['lower']:.2f} to {coming['upper']:.2f}" in traces["forecast"]["hovertext"][0]
    assert (
        f"90% band, as recorded: {recorded['lower']:.2f} to {recorded['upper']:.2f}" in traces["past"]["hovertext"][0]
    )


def test_trouble_on_another_page_of_cards_is_shown_and_leads_there(visit, plant):
    calm = [f"calm {number}" for number in range(12)]
    stream = Stream(plant, [*calm, "late", {"name": "CaO", "spec_high": 9.5}, "fine"], horizon=1)
    stream.post(*simulated_samples(100, names=["CaO"]), sample(150, late=1), sample(151, late=2))
    stream.trained()
    page = visit(stream=stream.name)
    notices = page.get_by_role("region", name="On other pages").locator(".notice")
    alarm = re.compile("■CaO.*>99% risk above spec at .* · Last assay above spec")
    expect(notices).to_have_text([alarm, re.compile("▲late.*Lab late")])
    page.get_by_role("link", name="CaO").click()
    expect(page.locator(".target h2")).to_have_text(["late", "CaO", "fine"])
    expect(notices).to_have_count(0)
