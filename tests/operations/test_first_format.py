"""What the first release stored must open whole in every later one.

first_format/ has a backup of two simulated streams, and what the API of that release showed of them. Never renew them.
"""

import json
import lzma
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, insert, select

from app.service.streams.transaction import viewing
from app.storage.database import Database
from app.storage.schema import MIGRATIONS
from tests.harness import ok, sample, wait_for
from tests.operations.watching import sql
from tests.service.slots.twin import assert_summaries_are_true

FIXTURE = Path(__file__).with_name("first_format")
CHANGED_BY_THE_CLOCK = {"status", "reason", "health"}
RECOMPUTED = "/predict?explain=true"  # from the models, which are only a cache


def assert_holds(shown, then):
    """Later releases may show more fields, and other processors may round differently."""
    if isinstance(then, dict):
        # An outlook's risk is over the slots that are not past, and all of these are.
        then = then | ({"p_off_spec": None} if "risk_time" in shown else {})
        for name in then.keys() - CHANGED_BY_THE_CLOCK:
            assert_holds(shown[name], then[name])
    elif isinstance(then, list):
        for one, other in zip(shown, then, strict=True):
            assert_holds(one, other)
    else:
        assert shown == (pytest.approx(then, rel=1e-7, abs=1e-9) if isinstance(then, float) else then)


@pytest.fixture
def then(site):
    """Gives the site the first release's database, and returns what that release showed of it."""
    stored = site.folder / "assaycast.db"  # on SQLite, this is the site's own database
    stored.write_bytes(lzma.decompress((FIXTURE / "plant.db.xz").read_bytes()))
    if site.url.startswith("postgresql"):
        site.run("restore", stored)
    return json.loads(lzma.decompress((FIXTURE / "shown.json.xz").read_bytes()))


def test_the_first_format_opens_whole(site, then):
    # With no worker and no write, nothing is retired or trained, whether or not this release can read the models.
    client = site.client(site.serve("--no-worker").base_url, then["key"])
    for path, reply in then["replies"].items():
        if path != RECOMPUTED:
            # That release showed live figures from the first one on.
            live = {"source": "live"} if path.endswith("/accuracy") and reply[0]["source"] == "live" else None
            assert_holds(ok(client.get(path, params=live)), reply)


def test_the_first_format_gains_the_summaries_of_its_slots(site, then):
    site.run("keys", "list")
    with closing(Database(site.url)) as database:
        for each in then["replies"]["/streams"]:
            with viewing(database, each["name"]) as stream:
                assert_summaries_are_true(stream)


def test_a_database_of_the_first_format_is_migrated_in_place_and_its_due_training_is_done(site, tmp_path):
    """A restore migrates a copy in SQLite, so here the rows are put into the site's database as they were."""
    (tmp_path / "first.db").write_bytes(lzma.decompress((FIXTURE / "plant.db.xz").read_bytes()))
    first, tables = Database(f"sqlite:///{tmp_path}/first.db"), MetaData()
    with closing(first), closing(Database(site.url)) as database:
        with first.reading() as reader, database.writing() as writer:
            config = Config(attributes={"connection": writer})
            config.set_main_option("script_location", str(MIGRATIONS))
            command.upgrade(config, "0001")
            tables.reflect(reader, only=lambda name, _: name != "alembic_version")
            for table in tables.sorted_tables:
                writer.execute(insert(table), [dict(row) for row in reader.execute(select(table)).mappings()])
            writer.exec_driver_sql("UPDATE streams SET trainings_asked = trainings_done + 1, asked_at = 1 WHERE id = 1")
            if database.is_postgres:
                writer.exec_driver_sql("SELECT setval('models_id_seq', max(id)) FROM models")

        client = site.serve("--no-worker")
        for each in ok(client.get("/streams")):
            with viewing(database, each["name"]) as stream:
                assert_summaries_are_true(stream)
                assert list(stream.schedule.waiting) == (stream.settings.targets if stream.id == 1 else [])
                assert each["training_due"] == (stream.id == 1)
    site.start("worker")
    wait_for(lambda: not any(each["training_due"] for each in ok(client.get("/streams"))))


@pytest.mark.parametrize("damaged", [False, True], ids=["models as stored", "models damaged"])
def test_the_first_format_forecasts_from_the_first_poll_and_goes_on(site, then, damaged):
    if damaged:
        sql(site, "UPDATE models SET arrays = substr(arrays, 1, 100)")
    client = site.client(site.serve().base_url, then["key"])

    def forecasts(path):
        rows = ok(client.get(path))
        assert len(rows) == len(then["replies"]["/predict"])
        assert all(row["model"] and row["value"] is not None for row in rows)
        return rows

    forecasts("/predict")
    forecasts("/predict?level=0.5")
    # Only a model that can be read explains its forecasts. Nothing has been written to ask for one.
    wait_for(lambda: all(row["contributions"] for row in forecasts(RECOMPUTED)))

    # Every summary is still there, behind those of any new models.
    for stream in then["replies"]["/streams"]:
        path = f"/streams/{stream['name']}/models"
        summaries = [{name: model[name] for name in model.keys() - {"active"}} for model in then["replies"][path]]
        assert_holds(ok(client.get(path))[-len(summaries) :], summaries)

    assert ok(client.post("/streams/kiln/assays", json={"samples": [sample(0, CaO=11.3)]}))["stored"] == 1
    assert forecasts("/predict")[0]["last_value"] == 11.3
    ok(client.post("/streams/kiln/retrain"))
    wait_for(lambda: not ok(client.get("/streams/kiln"))["training_due"])
