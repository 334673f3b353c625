"""The dashboard is tested against real servers, in headless Chromium or the program that DASHBOARD_BROWSER names."""

import os
import shutil
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.helpers import KILN
from tests.harness import ADMIN_KEY, Site, Stream, simulated_samples, simulated_variables

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
CHROMIUM_FLAGS += ["--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    name = os.environ.get("DASHBOARD_BROWSER", "chromium")
    if not (program := shutil.which(name)):
        pytest.skip(f"{name} is not on the PATH")
    with sync_playwright() as playwright:
        if "firefox" in name:
            # This channel drives a stock Firefox, over WebDriver BiDi. The default needs Playwright's own build.
            browser = playwright.firefox.launch(executable_path=program, channel="moz-firefox")
        else:
            browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        with browser:
            yield browser


@pytest.fixture(scope="session")
def plant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    with Site(f"sqlite:///{folder}/assaycast.db", folder) as site:
        client = site.serve()
        client.site = site
        yield client


@pytest.fixture(scope="session")
def kiln(plant):
    """A trained stream with a short live record, an impossible assay, and no hope of meeting its spec."""
    stream = Stream(plant, simulated_variables(KILN), "kiln", timezone="Asia/Kathmandu", anchor="00:45", horizon=3)
    stream.patch(variables=[{"name": "CaO", "spec_low": 8.0, "spec_high": 9.5}])
    samples = simulated_samples(400, names=KILN)
    samples[-20]["values"]["CaO"] = 1120
    stream.post(*samples[:-6])
    stream.trained()
    for each in samples[-6:]:
        stream.post(each)
    return stream


@pytest.fixture
def visit(browser, plant):
    """Opens a link. The test fails on a script error, a breach of the page's policy or a request to another host.

    With `beside`, it opens as another tab of that page's browser. `prepare` is given the tab before it loads.
    """
    faults = []

    def open_link(server=plant, key=ADMIN_KEY, screen=None, beside=None, prepare=None, **route):
        address = str(getattr(server, "base_url", server)).rstrip("/")
        if beside:
            page = beside.context.new_page()
        else:
            page = contexts.enter_context(browser.new_context(timezone_id="America/Lima", **screen or {})).new_page()
        if prepare:
            prepare(page)
        page.asked = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda said: said.type == "error" and "Failed to load" not in said.text and faults.append(said)
        )
        page.on(
            "request", lambda request: (page.asked if request.url.startswith(address) else faults).append(request.url)
        )
        page.goto(f"{address}/#{urlencode(({'key': key} if key else {}) | route)}")
        return page

    with ExitStack() as contexts:
        yield open_link
    assert faults == []
