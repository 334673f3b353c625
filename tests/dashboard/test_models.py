"""The page of a target's models."""

import json
import re

from playwright.sync_api import expect

from tests.dashboard.helpers import KILN
from tests.harness import Stream, simulated_samples, simulated_variables
from tests.operations.watching import sql


def test_the_model_page_shows_what_was_kept_and_trains_on_request(visit, kiln):
    page = visit(stream="kiln", view="models")
    [model] = kiln.get("models", active=True)
    expect(page.locator(".influences li")).to_have_text(
        re.compile(r"\d+%More limestone_feed goes with more CaO, about")
    )
    expect(page.locator(".kept")).to_have_count(len(model["inputs"]))
    for kept in model["inputs"]:
        cells = page.locator(".lags tbody tr", has_text=kept["variable"]).locator("td")
        expect(cells.nth(kept["lag"]).locator(".kept")).to_be_visible()
    next_step = kiln.get("accuracy")[0]
    cells = page.get_by_role("region", name="Accuracy by horizon").locator("tbody tr").first.locator("td")
    expect(cells).to_contain_text(["held out", str(next_step["count"]), f"{next_step['skill']:.0%}".replace("-", "−")])
    page.get_by_role("button", name="Train now").click()
    trainings = page.get_by_role("region", name="Trainings").locator("tbody th")
    expect(trainings).to_have_text([re.compile(r"Model \d+serving"), f"Model {model['id']}"])


def test_a_summary_of_the_first_release_shows_no_negative_lag(visit, plant):
    stream = Stream(plant, simulated_variables(KILN))
    stream.post(*simulated_samples(60, names=KILN))
    stream.trained()
    inputs = [{"variable": "limestone_feed", "lag": lag} for lag in (-2, -1, 3)]
    summary = {"rows": 60, "candidates": 30, "inputs": inputs, "scores": [], "method": "auto"}
    sql(plant.site, f"UPDATE models SET summary = '{json.dumps(summary)}' WHERE id = {stream.get('models')[0]['id']}")
    page = visit(stream=stream.name, view="models")
    expect(page.locator(".lags thead th")).to_have_text(["Lag", *map(str, range(13))])
    expect(page.locator(".kept")).to_have_count(2)
    expect(page.get_by_text("does not tell directions or delays")).to_be_visible()
