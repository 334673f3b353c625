"""The dashboard, in headless Chromium against real servers."""

import re
import shutil
from contextlib import ExitStack
from datetime import UTC, datetime
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import (
    ADMIN_KEY,
    HOUR,
    Site,
    Stream,
    free_port,
    hours_ago,
    iso,
    kill_tree,
    ok,
    sample,
    simulated_samples,
    simulated_variables,
    wait_for,
)

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
FLAGS += ["--disable-background-networking", "--disable-component-update"]
KILN = ["CaO", "limestone_feed"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=FLAGS) as browser:
        yield browser


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    with Site(f"sqlite:///{folder}/assaycast.db", folder) as site:
        client = site.serve()
        client.site = site
        yield client


@pytest.fixture(scope="module")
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
    """Opens a link. The test fails on a script error, a breach of the page's policy or a request to another host."""
    faults = []

    def open_link(server=plant, key=ADMIN_KEY, screen=None, **route):
        address = str(getattr(server, "base_url", server)).rstrip("/")
        page = contexts.enter_context(browser.new_context(timezone_id="America/Lima", **screen or {})).new_page()
        page.asked = []
        page.on("pageerror", faults.append)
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


def chart_of(page):
    """The first chart's traces by name, and its layout."""
    page.locator(".main-svg").first.wait_for()
    drawn = page.locator(".chart").first.evaluate("chart => ({data: chart.data, layout: chart.layout})")
    return {trace.get("name"): trace for trace in drawn["data"]}, drawn["layout"]


def choose_file(page, name, text):
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def test_the_files_need_no_key_and_are_compressed_and_cached(plant):
    anyone = plant.site.client(plant.base_url, key=None)
    assert "script-src 'self';" in anyone.get("/").headers["content-security-policy"]
    script = anyone.get("/dashboard/plotly.min.js")
    assert int(script.headers["content-length"]) < len(script.content) / 2
    assert anyone.get(script.url, headers={"Accept-Encoding": "identity"}).content == script.content
    assert anyone.get(script.url, headers={"If-None-Match": script.headers["etag"]}).status_code == 304
    assert anyone.get("/dashboard/missing.js").status_code == 404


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


def test_the_overview_puts_trouble_first_in_words(visit, plant, kiln):
    Stream(plant, name="a-new-point")
    Stream(plant, name="b-late-lab").post(sample(51, CaO=11.0), sample(50, CaO=11.1))
    key = plant.site.key("--scope", "read", *(f"--stream={n}" for n in ("a-new-point", "b-late-lab", "kiln")))
    page = visit(key=key)
    rows = [re.compile(words, re.S) for words in ("kiln.*>99% off-spec", "b-late.*lab is late", "a-new.*Warming up")]
    expect(page.locator(".streams > li")).to_have_text(rows)
    expect(page.get_by_role("link", name="Load a file")).to_be_hidden()


def test_the_chart_shows_the_services_numbers_on_the_plants_clock(visit, kiln):
    page = visit(stream="kiln", level=0.8)
    traces, layout = chart_of(page)
    forecasts = kiln.predict(level=0.8)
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
    next_hour = hours_ago(-1).astimezone(ZoneInfo("Asia/Kathmandu"))
    expect(page.get_by_text(re.compile(f"Above spec at .*{next_hour:%H:%M}: >99% risk"))).to_be_visible()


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


def test_the_model_page_shows_what_was_kept_and_trains_on_request(visit, kiln):
    page = visit(stream="kiln", view="models")
    [model] = kiln.get("models", active=True)
    expect(page.locator(".kept")).to_have_count(len(model["inputs"]))
    for kept in model["inputs"]:
        cells = page.locator(".lags tbody tr", has_text=kept["variable"]).locator("td")
        expect(cells.nth(kept["lag"]).locator(".kept")).to_be_visible()
    next_step = kiln.get("accuracy")[0]
    cells = page.get_by_role("region", name="Accuracy by horizon").locator("tbody tr").first.locator("td")
    expect(cells).to_contain_text(["live", "6", f"{next_step['skill']:.0%}".replace("-", "−")])
    page.get_by_role("button", name="Train now").click()
    trainings = page.get_by_role("region", name="Trainings").locator("tbody th")
    expect(trainings).to_have_text([re.compile(r"Model \d+serving"), f"Model {model['id']}"])


def test_a_newcomer_gets_from_a_lab_file_to_forecasts(visit, plant):
    start, lines = datetime(2024, 5, 1), ["Datum;CaO [%];Kalk [t/h]"]
    for hour, each in enumerate(simulated_samples(200, names=KILN)):
        values = [str(value).replace(".", ",") for value in each["values"].values()]
        lines.append(";".join([f"{start + hour * HOUR:%d/%m/%Y %H:%M}", *values]))
    lines[7] = "01/05/2024 06:00;11,2x?;40,1"
    page = visit(view="upload")
    file = page.evaluate_handle(
        "text => { const drag = new DataTransfer(); drag.items.add(new File([text], 'labor.csv')); return drag }",
        "\n".join(lines),
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": file})
    expect(page.get_by_label("Date order")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Date order").select_option("day-first")
    expect(page.get_by_label("Time zone")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Time zone").fill("Europe/Berlin")
    page.keyboard.press("Enter")
    expect(page.get_by_role("rowheader", name="Row 8, CaO")).to_be_visible()
    page.get_by_label("Leave out what can’t be read").check()
    expect(page.get_by_text("1 May 2024 00:00 to 9 May 2024 07:00")).to_be_visible()
    page.get_by_label("Forecast Kalk").uncheck()
    page.get_by_label("Spec high of CaO").fill("12.1")
    assert plant.get("/streams/labor").status_code == 404

    page.get_by_role("button", name="Create the stream").click()
    expect(page.get_by_text("Held-out error (not live)")).to_be_visible()
    declared = ok(plant.get("/streams/labor"))
    assert declared["timezone"] == "Europe/Berlin"
    assert [(each["role"], each["spec_high"]) for each in declared["variables"]] == [("target", 12.1), ("input", None)]
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("cell", name="held out")).to_have_count(8)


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


def test_each_page_fits_a_phone_and_the_charts_follow_the_theme(visit, kiln):
    page = visit(screen={"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"})
    for link, ready in (("Streams", ".latest"), ("kiln", ".main-svg"), ("Models", ".lags")):
        page.get_by_role("link", name=link).click()
        page.locator(ready).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert chart_of(page)[1]["paper_bgcolor"] < "#444444"
    page.get_by_role("button", name="Light").click()
    wait_for(lambda: chart_of(page)[1]["paper_bgcolor"] == "#ffffff")
