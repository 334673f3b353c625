"""Old numbers never look fresh."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.helpers import chart_of, forecasts_of
from tests.harness import Site, Stream, kill_tree, sample, wait_for


def test_the_page_says_when_the_service_is_away_and_catches_up_after(visit, tmp_path):
    with Site(f"sqlite:///{tmp_path}/assaycast.db", tmp_path) as site:
        server = site.serve("--no-worker")
        stream = Stream(server)
        stream.post(sample(1, CaO=11.21))
        page = visit(server, stream=stream.name)
        page.get_by_text("Connected").wait_for()
        kill_tree(server.process)
        expect(page.locator("#outage")).to_have_text(re.compile(r"can’t be reached.\s+These numbers are \d+ s old"))
        expect(page.locator(".last .value")).to_have_text("11.21")

        site.serve("--no-worker", port=server.base_url.port)
        stream.post(sample(0, CaO=11.87))
        expect(page.locator(".last .value")).to_have_text("11.87")
        expect(page.locator("#outage")).to_be_hidden()


@pytest.mark.parametrize("download", ["stalls", "fails"])
def test_the_numbers_stay_true_without_the_chart_library(visit, plant, download):
    stream = Stream(plant)
    stream.post(sample(1, CaO=11.21))
    hold_up = {"stalls": lambda _: None, "fails": lambda route: route.abort()}[download]
    page = visit(stream=stream.name, prepare=lambda page: page.route("**/plotly.min.js", hold_up))
    expect(page.locator(".last .value")).to_have_text("11.21")
    stream.post(sample(0, CaO=11.87))
    expect(page.locator(".last .value")).to_have_text("11.87")
    expect(page.get_by_text("The chart has not arrived")).to_be_visible()
    if download == "fails":
        page.unroute("**/plotly.min.js")
        assert chart_of(page)[0]["assays"]["y"] == [11.21, 11.87]


def test_no_page_says_connected_while_the_database_is_away(visit, own_postgres, tmp_path):
    with Site(own_postgres.new_database(), tmp_path) as site:
        key_to_no_stream = site.key("--stream=none-yet")
        server = site.serve("--no-worker")
        stream = Stream(server)
        stream.post(sample(1, CaO=11.21))
        routes = [{}, {"key": key_to_no_stream}, {"stream": stream.name}, {"stream": stream.name, "view": "models"}]
        pages = [visit(server, **route) for route in routes]
        for page in pages:
            page.get_by_text("Connected").wait_for()

        own_postgres.kill()
        wait_for(lambda: server.get("/readyz").status_code == 503)
        latecomer = visit(server, stream=stream.name)
        for page in [*pages, latecomer]:
            expect(page.locator("#outage")).to_contain_text("database")
            expect(page.get_by_text("Connected")).to_be_hidden()
        expect(latecomer.locator(".last .value")).to_have_text("11.21")

        own_postgres.start()
        for page in [*pages, latecomer]:
            expect(page.get_by_text("Connected")).to_be_visible()


def test_a_choice_made_during_an_outage_waits_and_relabels_nothing(visit, kiln):
    page = visit(stream="kiln")
    before = chart_of(page)[0]
    page.route("**/streams/kiln?*", lambda route: route.abort())
    page.locator("#outage").wait_for()
    choices = {"Band": ("0.9", "0.5"), "Period": ("48", "24"), "Past forecasts": ("1", "2")}
    for label, (old, new) in choices.items():
        page.get_by_label(label).select_option(new)
        expect(page.get_by_label(label)).to_have_value(old)
    expect(page.locator("#outage")).to_contain_text("Your new choice will be shown")
    assert chart_of(page)[0] == before

    page.unroute("**/streams/kiln?*")
    for label, (_, new) in choices.items():
        expect(page.get_by_label(label)).to_have_value(new)
    assert chart_of(page)[0]["upper"]["y"][1:] == [row["upper"] for row in forecasts_of(kiln, level=0.5)]


def test_the_numbers_turn_grey_while_a_new_choice_is_not_answered(visit, kiln):
    page = visit(stream="kiln", view="models")
    page.get_by_text("Connected").wait_for()
    page.route("**/accuracy?*", lambda _: None)
    page.get_by_label("Period").select_option("24")
    expect(page.locator("main")).to_have_attribute("aria-busy", "true")
    expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
