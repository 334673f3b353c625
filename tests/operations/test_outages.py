import errno
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import psycopg
import pytest

from app.api.application import THREADS
from tests.harness import PASSWORD, Site, Stream, ok, sample, simulated_samples, wait_for
from tests.operations.watching import events, every_page, frozen, loaded_stream, sql

NUMBERS = ("value", "lower", "upper", "model", "revision")


@contextmanager
def killed(postgres):
    postgres.kill()
    try:
        yield
    finally:
        postgres.start()


@pytest.mark.parametrize("outage", [killed, lambda postgres: frozen(postgres.process)], ids=["down", "frozen"])
def test_while_the_database_is_away_writes_get_503_and_the_last_forecasts_are_served(
    own_postgres, fragile_site, outage
):
    key = fragile_site.key()
    client = fragile_site.serve()
    reader, stranger = (fragile_site.client(client.base_url, each) for each in (key, "ak_never-seen"))
    stream = loaded_stream(client, ending=1)
    before = stream.trained()

    def post(_=None):
        return client.post(f"{stream.path}/assays", json={"samples": [sample(0, CaO=11.0)]})

    with outage(own_postgres), ThreadPoolExecutor(2 * THREADS) as senders:
        # These arrive before the outage is noticed, and are more than the server has threads.
        for reply in senders.map(post, range(2 * THREADS)):
            assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
        wait_for(lambda: client.get("/readyz").status_code == 503)
        assert client.get("/healthz").is_success
        assert post().json()["type"] == "urn:assaycast:problem:database-unavailable"
        assert "assaycast_database_up 0" in reader.get("/metrics").text
        assert stranger.get("/predict").status_code == 503
        for then, now in zip(before, ok(reader.get("/predict")), strict=True):
            assert [now[name] for name in NUMBERS] == [then[name] for name in NUMBERS]
            assert now["status"] == "degraded"
            assert "database is away" in now["reason"]

    wait_for(lambda: client.get("/readyz").is_success and post().is_success)
    ok(client.post(f"{stream.path}/retrain"))
    after = stream.trained()[0]
    assert (after["last_value"], after["revision"]) == (11.0, before[0]["revision"] + 1)
    assert after["model"] > before[0]["model"]
    assert PASSWORD not in fragile_site.logs()


def test_processes_that_start_during_an_outage_wait_for_its_end(own_postgres, fragile_site):
    site = fragile_site
    client = site.serve("--workers", "2", "--no-worker")
    wait_for(lambda: len(events(site, "Application startup complete.")) == 2)
    stream = loaded_stream(client)
    with killed(own_postgres):
        worker = site.start("worker")
        psutil.Process(events(site, "Application startup complete.")[0]["process"]).kill()
        wait_for(lambda: len({line["process"] for line in events(site, "waiting for the database")}) == 2)
        assert site.client(client.base_url).get("/healthz").is_success
        refused = site.run("keys", "list", check=False)
        assert refused.stderr.startswith("Error: The database is not available")
    wait_for(lambda: len(events(site, "Application startup complete.")) == 3)
    wait_for(lambda: events(site, "trained", stream=stream.name))
    assert worker.poll() is client.process.poll() is None
    assert PASSWORD not in site.logs() + refused.stderr


@contextmanager
def filled(disk):
    ballast = disk / "ballast"
    with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
        ballast.write_bytes(bytes(shutil.disk_usage(disk).total + 1))
    yield
    ballast.unlink()


def fill_and_recover(site, disk):
    client = site.serve()
    stream = loaded_stream(client)
    forecasts, history = stream.trained(), stream.get("assays/history")
    older = {"samples": simulated_samples(20_000, names=["CaO"], ending=100)}

    with filled(disk):
        reply = client.post(f"{stream.path}/assays", json=older)
        assert (reply.status_code, reply.headers["Retry-After"]) == (507, "60")
        assert "disk is full" in reply.json()["detail"]
        assert stream.predict() == forecasts
        assert stream.get("assays/history") == history
        assert client.get("/metrics").is_success

    stored = ok(client.post(f"{stream.path}/assays", json=older))["stored"]
    assert len(every_page(client, f"{stream.path}/assays/history")) == len(history) + stored > 19_000
    assert stream.trained()[0]["model"] > forecasts[0]["model"]


def test_a_full_disk_under_sqlite_gives_a_clear_error_and_no_damage(small_disk, tmp_path):
    disk = small_disk(tmp_path / "disk")
    with Site(f"sqlite:///{disk}/assaycast.db", tmp_path) as site:
        fill_and_recover(site, disk)
    assert sql(site, "PRAGMA integrity_check") == [("ok",)]
    with filled(disk):
        assert "disk is full" in site.run("keys", "create", check=False).stderr


def test_a_full_disk_under_postgres_gives_a_clear_error_and_no_damage(own_postgres, small_disk, tmp_path):
    disk = small_disk(own_postgres.folder / "disk")
    shutil.chown(disk, own_postgres.folder.owner())
    with psycopg.connect(own_postgres.url(), autocommit=True) as connection:
        connection.execute(f"CREATE TABLESPACE small LOCATION '{disk}'")
        connection.execute("CREATE DATABASE plant TABLESPACE small")
    with Site(own_postgres.url("plant"), tmp_path) as site:
        fill_and_recover(site, disk)


def test_a_backup_that_does_not_fit_leaves_no_file(small_disk, sqlite_site, tmp_path):
    disk = small_disk(tmp_path / "disk")
    sqlite_site.key()
    with filled(disk):
        assert "no room for" in sqlite_site.run("backup", disk / "backup.db", check=False).stderr
        assert [each.name for each in disk.iterdir()] == ["ballast"]


def test_a_database_that_comes_back_older_is_believed(own_postgres, fragile_site):
    stream = Stream(fragile_site.serve("--no-worker"))
    stream.post(sample(2, CaO=11.0))
    data, standby = own_postgres.folder / "data", own_postgres.folder / "standby"
    with killed(own_postgres):
        subprocess.run(["cp", "-a", data, standby], check=True)
    later = {"samples": [sample(1, CaO=12.0)]}
    wait_for(lambda: stream.client.post(f"{stream.path}/assays", json=later).is_success)
    assert stream.predict()[0]["last_value"] == 12.0

    with killed(own_postgres):
        wait_for(lambda: stream.client.get("/readyz").status_code == 503)
        shutil.rmtree(data)
        standby.rename(data)
    wait_for(lambda: stream.client.get("/readyz").is_success)
    assert stream.predict()[0]["last_value"] == 11.0
