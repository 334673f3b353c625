"""What holds on every page."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.dashboard.helpers import KILN, chart_of, choose_file
from tests.harness import Stream, as_csv, hours_ago, iso, sample, simulated_samples, wait_for


def test_the_files_need_no_key_and_are_compressed_and_cached(plant):
    anyone = plant.site.client(plant.base_url, key=None)
    policy = anyone.get("/").headers["content-security-policy"]
    assert re.search(r"script-src 'self' 'sha256-[^' ]+';", policy)  # its own files, and the import map
    script = anyone.get("/dashboard/plotly.min.js")
    assert int(script.headers["content-length"]) < len(script.content) / 2
    assert anyone.get(script.url, headers={"Accept-Encoding": "identity"}).content == script.content
    assert anyone.get(script.url, headers={"If-None-Match": script.headers["etag"]}).status_code == 304
    assert anyone.get("/dashboard/missing.js").status_code == 404


def test_names_stay_text_on_every_page_and_never_reach_plotly(visit, plant):
    name, target, feed = "<i>A&amp;B #1?", "<b>Ca</b> %{y} $x^2$", "<a href='#'>feed</a><br>"
    variables = [{"name": target, "unit": "<sup>2</sup>"}, {"name": feed, "role": "input"}]
    stream = Stream(plant, variables, quote(name, safe=""), horizon=2)
    samples = simulated_samples(300, names=KILN)
    stream.post(
        *(each | {"values": dict(zip((target, feed), each["values"].values(), strict=True))} for each in samples)
    )
    wait_for(lambda: not stream.get()["training_due"])

    page = visit()
    expect(page.get_by_text(target)).to_be_visible()
    page.get_by_role("link", name=name).click()
    expect(page.get_by_role("heading")).to_have_text([name, f"{target}<sup>2</sup>"])
    given_to_plotly = str(chart_of(page))
    page.get_by_role("link", name="Models").click()
    expect(page.locator(".lags tbody th")).to_have_text([target, feed])
    given_to_plotly += str(chart_of(page))
    assert not any(part in given_to_plotly for part in ("A&amp;B", "Ca<", "%{y}", "feed", "<sup>"))
    page.get_by_role("link", name="Add data").click()
    choose_file(page, "<u>lab.csv", f"time,{target}\n{iso(hours_ago(400))},<i>x</i>\n{iso(hours_ago(399))},11\n")
    for text in ("<u>lab.csv", "<i>x</i>", target):
        expect(page.get_by_text(text)).to_be_visible()


def test_each_page_fits_a_phone_and_the_charts_follow_the_theme(visit, kiln):
    page = visit(screen={"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"})
    for link, ready in (("Streams", ".latest"), ("kiln", ".main-svg"), ("Models", ".lags")):
        page.get_by_role("link", name=link).click()
        page.locator(ready).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    # Playwright does not pass the dark scheme on to Firefox, so there the test goes from light to dark.
    system_is_dark = page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
    papers = {True: "#1a2027", False: "#ffffff"}
    assert chart_of(page)[1]["paper_bgcolor"] == papers[system_is_dark]
    page.get_by_role("button", name="Light" if system_is_dark else "Dark").click()
    wait_for(lambda: chart_of(page)[1]["paper_bgcolor"] == papers[not system_is_dark])


def test_no_value_is_rounded_onto_a_limit_or_across_it(visit, plant):
    cases = {
        "just above": ({"spec_high": 100}, 100.04, "100.04"),
        "just below": ({"spec_low": -5}, -5.00003, "−5.00003"),
        "just within": ({"spec_high": 11.996}, 11.9957, "11.9957"),
        "large": ({"spec_high": 20000}, 20000.3, "20000.3"),
        "far from it": ({"spec_high": 200}, 100.14, "100.14"),
    }
    stream = Stream(plant, [{"name": name, **spec} for name, (spec, _, _) in cases.items()])
    stream.post(sample(0, **{name: value for name, (_, value, _) in cases.items()}))
    written = [text for _, _, text in cases.values()]
    off_spec_first = [written[place] for place in (0, 1, 3, 2, 4)]
    page = visit()
    expect(page.locator(".streams > li", has_text=stream.name).locator(".value")).to_have_text(off_spec_first)
    page.get_by_role("link", name=stream.name).click()
    expect(page.locator(".last .value")).to_have_text(written)


LONG_NAME = "PLANT1.RAWMILL2.XRF_ANALYSER.FREE_LIME_CORRECTED_DRY_BASIS.PV_HOURLY_AVERAGE"

# Each text that sticks out of its cell, reading, chart or card. What a table's scroller can bring into view is whole.
CLIPPED_TEXTS = """() => {
  const clipped = [];
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const range = document.createRange();
    range.selectNodeContents(texts.currentNode);
    const text = range.getBoundingClientRect();
    const holder = texts.currentNode.parentElement.closest("th, td, .readings > div, .chart, .card, main");
    const room = holder.getBoundingClientRect();
    if (text.width && (text.left < room.left - 1 || text.right > room.right + 1)) clipped.push(texts.currentNode.data);
  }
  return clipped;
}"""


@pytest.mark.parametrize("width", [360, 1400])
def test_long_names_and_long_numbers_are_shown_whole(visit, plant, width):
    scales = {LONG_NAME: 10_234_567.1, "trace": 1.001e-6}
    stream = Stream(plant, [{"name": name, "spec_high": 11 * scale} for name, scale in scales.items()], horizon=2)
    samples = [
        each | {"values": {name: scale * each["values"]["CaO"] for name, scale in scales.items()}}
        for each in simulated_samples(100, names=["CaO"])
    ]
    stream.post(*samples)
    stream.trained()

    page = visit(stream=stream.name, screen={"viewport": {"width": width, "height": 800}})
    page.get_by_text("Numbers and causes").first.click()
    page.locator(".chart").last.locator(".ytick").first.wait_for()
    assert page.evaluate(CLIPPED_TEXTS) == []
    page.get_by_role("link", name="Models").click()
    page.locator(".beside .ytick").first.wait_for()
    assert page.evaluate(CLIPPED_TEXTS) == []
    expect(page.get_by_label("Target")).to_have_attribute("title", LONG_NAME)
    page.get_by_role("link", name="Add data").click()
    choose_file(page, "lab.csv", as_csv(samples))
    page.get_by_role("rowheader", name=LONG_NAME).wait_for()
    assert page.evaluate(CLIPPED_TEXTS) == []
