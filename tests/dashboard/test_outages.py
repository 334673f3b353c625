"""Old numbers never look fresh."""

import re

from playwright.sync_api import expect

from tests.harness import Site, Stream, kill_tree, sample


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
