"""Keys: in the form, in a link, and nowhere else."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.helpers import chart_of
from tests.harness import ADMIN_KEY, Site, free_port, wait_for


def test_the_demo_link_opens_on_a_moving_plant_and_its_key_reaches_no_log(visit, tmp_path):
    with Site("", tmp_path, ASSAYCAST_ADMIN_KEY="", ASSAYCAST_LOG_LEVEL="debug") as site:
        demo = site.start("demo", "--port", free_port())
        address, key, stream = wait_for(
            lambda: re.search(r"(http://\S+)/#key=(\S+)&stream=(\S+)\n", demo.log.read_text()), 180
        ).groups()
        page = visit(address, key, stream=stream)
        expect(page.get_by_text("Live error")).to_have_count(6)
        assert len(chart_of(page)[0]["past"]["y"]) > 40
        last_assay = page.locator(".readings dt").first
        expect(last_assay).not_to_have_text(last_assay.inner_text())
        logged = [line for line in site.logs().splitlines() if line.startswith("{")]
    assert any("/predict" in line for line in logged)
    assert not any(key in text for text in [page.url, *page.asked, *logged])


def test_the_keyboard_alone_signs_in_and_opens_a_stream(visit, kiln):
    page = visit(key=None)
    for key in ("a-wrong-key", ADMIN_KEY):
        expect(page.get_by_label("API key")).to_be_focused()
        page.keyboard.type(f"{key}\n")
        expect(page.get_by_text("not in force")).to_have_count(0 if key == ADMIN_KEY else 1)
    page.get_by_role("link", name="kiln").wait_for()
    page.keyboard.press("Tab")
    page.keyboard.type("kiln")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="CaO")).to_be_visible()
    page.get_by_role("button", name="Sign out").press("Enter")
    page.reload()
    expect(page.get_by_label("API key")).to_be_visible()


def sign_in(page, key, lasting):
    page.get_by_label("API key").fill(key)
    page.get_by_label("Stay signed in").set_checked(lasting)
    page.get_by_role("button", name="Sign in").click()


def test_a_link_with_an_old_key_signs_out_no_other_tab(visit):
    wall = visit(key=None)
    sign_in(wall, ADMIN_KEY, lasting=True)
    wall.get_by_text("Connected").wait_for()
    tab = visit(key="an-old-key", beside=wall)
    expect(tab.get_by_text("That key is not in force")).to_be_visible()
    wall.reload()
    for page in (wall, tab):
        expect(page.get_by_role("heading", name="Streams", exact=True)).to_be_visible()


@pytest.mark.parametrize("linked", ["an-old-key", "ключ", "+"], ids=["refused", "unsendable", "blank"])
def test_a_link_with_a_bad_key_leaves_the_tab_its_own(visit, linked):
    page = visit()
    page.get_by_text("Connected").wait_for()
    page.evaluate("key => { location.hash = `key=${key}&view=upload` }", linked)
    expect(page.get_by_role("heading", name="Load a lab file")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="Load a lab file")).to_be_visible()


def test_a_key_of_spaces_is_named_as_such_and_the_form_still_works(visit):
    page = visit(key=None)
    sign_in(page, "   ", lasting=False)
    expect(page.get_by_role("alert")).to_contain_text("only spaces")
    sign_in(page, f" {ADMIN_KEY} ", lasting=True)
    expect(page.get_by_text("Connected")).to_be_visible()
