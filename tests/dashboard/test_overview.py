"""The list of streams."""

import re

from playwright.sync_api import expect

from tests.harness import Stream, sample


def test_the_overview_puts_trouble_first_in_words(visit, plant, kiln):
    Stream(plant, name="a-new-point")
    Stream(plant, name="b-late-lab").post(sample(51, CaO=11.0), sample(50, CaO=11.1))
    key = plant.site.key("--scope", "read", *(f"--stream={n}" for n in ("a-new-point", "b-late-lab", "kiln")))
    page = visit(key=key)
    rows = [
        re.compile(words, re.S) for words in ("kiln.*>99% risk above spec", "b-late.*lab is late", "a-new.*Warming up")
    ]
    expect(page.locator(".streams > li")).to_have_text(rows)
    expect(page.get_by_role("link", name="Load a file")).to_be_hidden()
