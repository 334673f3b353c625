"""What the first release stored must open whole in every later one.

first_format/ has a backup of two simulated streams, and what the API of that release showed of them. Never renew them.
"""

import json
import lzma
from pathlib import Path

import pytest

from tests.harness import ok, sample, wait_for

FIXTURE = Path(__file__).with_name("first_format")
CHANGED_BY_THE_CLOCK = {"status", "reason", "health"}


def assert_holds(shown, then):
    """Later releases may show more fields, and other processors may round differently."""
    if isinstance(then, dict):
        for name in then.keys() - CHANGED_BY_THE_CLOCK:
            assert_holds(shown[name], then[name])
    elif isinstance(then, list):
        for one, other in zip(shown, then, strict=True):
            assert_holds(one, other)
    else:
        assert shown == (pytest.approx(then, rel=1e-7, abs=1e-9) if isinstance(then, float) else then)


def test_the_first_format_opens_whole_and_takes_writes(site):
    then = json.loads(lzma.decompress((FIXTURE / "shown.json.xz").read_bytes()))
    stored = site.folder / "assaycast.db"  # on SQLite, this is the site's own database
    stored.write_bytes(lzma.decompress((FIXTURE / "plant.db.xz").read_bytes()))
    if site.url.startswith("postgresql"):
        site.run("restore", stored)
    client = site.client(site.serve().base_url, then["key"])

    # With `explain`, forecasts are worked out again from the stored models.
    assert "/predict?explain=true" in then["replies"]
    for path, reply in then["replies"].items():
        assert_holds(ok(client.get(path)), reply)

    assert ok(client.post("/streams/kiln/assays", json={"samples": [sample(0, CaO=11.3)]}))["stored"] == 1
    ok(client.post("/streams/kiln/retrain"))
    wait_for(lambda: not ok(client.get("/streams/kiln"))["training_due"])
