"""The page of a target's models."""

import re

from playwright.sync_api import expect


def test_the_model_page_shows_what_was_kept_and_trains_on_request(visit, kiln):
    page = visit(stream="kiln", view="models")
    [model] = kiln.get("models", active=True)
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
