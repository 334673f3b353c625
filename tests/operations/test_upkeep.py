from contextlib import closing

import pytest

from app.service.admin import keys, upkeep
from app.storage.database import StorageError
from app.storage.schema import open_database
from tests.harness import Site, Stream, hours_ago, iso, ok, sample, wait_for
from tests.operations.watching import loaded_stream, sql

ROUTES = ("", "assays", "assays/history", "exclusions", "forecasts", "accuracy", "models")


def stream_with_a_past(client):
    stream = loaded_stream(client, 80, ("CaO", "SiO2"), ending=3, name="Rückgut 返料")
    stream.trained()
    stream.post(sample(2, CaO=11.0, SiO2="<0.5"), sample(90, CaO={"value": 27.1, "quality": "bad"}))
    stream.post(sample(1, CaO=0.1 + 0.2 + 11, SiO2=8.4))
    stream.post(sample(2, CaO=11.1))
    stream.withdraw(10)
    period = {"from": iso(hours_ago(30)), "to": iso(hours_ago(25)), "reason": "Shutdown"}
    ok(client.post(f"{stream.path}/exclusions", json=period))
    stream.trained()
    return stream


def everything(stream):
    return {route: stream.get(route) for route in ROUTES} | {"predict": stream.predict(explain=True)}


@pytest.mark.parametrize(
    ("site", "into"), [("sqlite", "sqlite"), ("postgres", "postgres"), ("sqlite", "postgres")], indirect=["site"]
)
def test_a_backup_of_a_running_service_restores_whole_and_takes_writes(request, site, into, tmp_path):
    key = site.key("--scope", "write")
    stream = stream_with_a_past(site.serve())
    before = everything(stream)
    assert all(before.values())
    site.run("backup", tmp_path / "backup.db")

    url = request.getfixturevalue("postgres").new_database() if into == "postgres" else f"sqlite:///{tmp_path}/new.db"
    with Site(url, tmp_path) as restored:
        restored.run("restore", tmp_path / "backup.db")
        admin = restored.serve()
        stream.client = restored.client(admin.base_url, key)
        assert everything(stream) == before

        assert stream.post(sample(0, CaO=11.3))["revision"] == before[""]["revision"] + 1
        assert stream.post(sample(2, CaO=11.0))["flagged"][0]["code"] == "superseded"
        ok(admin.post(f"{stream.path}/retrain"))
        assert stream.trained()[0]["model"] > before["models"][0]["id"]
        Stream(admin).post(sample(0, CaO=11.0))
        restored.key()


def ignore(_):
    pass


def test_backup_and_restore_overwrite_nothing_and_refuse_what_is_not_whole(site, tmp_path):
    backup = tmp_path / "backup.db"
    with closing(open_database(site.url)) as database:
        with pytest.raises(StorageError, match="no streams and no keys"):
            upkeep.backup(database, backup, ignore)
        keys.create(database, "mes", "read")
        upkeep.backup(database, backup, ignore)
        whole = backup.read_bytes()
        with pytest.raises(StorageError, match="exists"):
            upkeep.backup(database, backup, ignore)
        with pytest.raises(StorageError, match="Use an empty one"):
            upkeep.restore(database, backup, ignore)
        assert backup.read_bytes() == whole

        for broken in (whole[: len(whole) // 2], whole[:-4096] + bytes(4096), b"", b"time,CaO\n" * 100):
            backup.write_bytes(broken)
            with pytest.raises(StorageError, match="damaged, or is not an assaycast backup"):
                upkeep.restore(database, backup, ignore)


def test_replaced_models_drop_their_arrays_and_the_record_is_dropped_only_by_a_setting(site):
    client, worker = site.serve("--no-worker"), site.start("worker")
    stream = loaded_stream(client, ending=72)
    stream.trained()
    (first,) = stream.get("models")
    stream.post(sample(1, CaO=11.0))
    ok(client.post(f"{stream.path}/retrain"))
    stream.trained()
    newer, replaced = stream.get("models")
    assert replaced == first | {"active": False}
    assert sql(site, "SELECT id FROM models WHERE arrays IS NOT NULL") == [(newer["id"],)]

    def origins():
        return {row["origin"] for row in stream.get("forecasts")}

    assays = stream.get("assays/history")
    assert origins() == {iso(hours_ago(72)), iso(hours_ago(1))}
    worker.terminate()
    site.start("worker", ASSAYCAST_KEEP_FORECASTS_DAYS="2")
    wait_for(lambda: origins() == {iso(hours_ago(1))})
    assert stream.get("assays/history") == assays
