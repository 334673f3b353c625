import stat
import traceback
import uuid
from urllib.parse import quote

import psycopg
import pytest
from psycopg.sql import SQL, Identifier

from app.storage.database import StorageError
from app.storage.schema import open_database
from tests.harness import ADMIN_KEY, PASSWORD, Site, Stream, ok, sample, wait_for
from tests.operations.watching import loaded_stream, sql

AWKWARD_PASSWORD = "hush p@ss/w:rd?#%41+&='\\é$"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://assaycast:hush@{server}/postgres", "password authentication failed"),
        ("postgresql://assaycast@{server}/postgres?password=hush", "password authentication failed"),
        ("postgresql://assaycast:hush %zz/#?hush@{server}/postgres", "password authentication failed"),
        ("postgresql://assaycast:hush@hush@{server}/postgres", "%40"),
        ("postgresql://assaycast:hush@127.0.0.1:{port}?hush@{server}/postgres", "%40"),
        ("postgresql://assaycast:hush@{server}/postgres?colour=red", "colour"),
        ("postgresql://assaycast:hush@{server}/postgres?port=many", "URL"),
        ("postgresql://assaycast:hush@{server}/postgres?connect_timeout=soon", "connect_timeout"),
        ("postgresql://assaycast:hush/postgres", "must be"),
        ("postgresql:/assaycast:hush@{server}/postgres", "must be"),
        ("mysql://assaycast:hush@{server}/postgres", "must be"),
        ("sqlite://assaycast:hush@{server}/postgres", "must be"),
        ("host=127.0.0.1 port={port} password=hush", "must be"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(postgres, url, cause):
    with pytest.raises(StorageError, match=cause) as caught:
        open_database(url.format(server=f"127.0.0.1:{postgres.port}", port=postgres.port))
    assert "hush" not in "".join(traceback.format_exception(caught.value))


def new_role(postgres, owns_database):
    name = f"plant_{uuid.uuid4().hex}"
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute(SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(Identifier(name), AWKWARD_PASSWORD))
        connection.execute(f"CREATE DATABASE {name} OWNER {name if owns_database else 'assaycast'}")
    connection_url = f"postgresql://{name}:{quote(AWKWARD_PASSWORD, safe='')}@127.0.0.1:{postgres.port}/{name}"
    return connection_url, f"postgresql://{name}@127.0.0.1:{postgres.port}/{name}"


@pytest.mark.parametrize("in_url", [True, False], ids=["in the URL", "in PGPASSWORD"])
def test_a_password_of_any_characters_works_for_the_api_and_the_worker(postgres, tmp_path, in_url):
    with_password, without = new_role(postgres, owns_database=True)
    with Site(with_password if in_url else without, tmp_path, PGPASSWORD="" if in_url else AWKWARD_PASSWORD) as site:
        assert loaded_stream(site.serve(ASSAYCAST_LOG_LEVEL="debug")).trained()[0]["model"]
        assert "hush" not in site.logs()


def test_a_user_that_may_not_make_tables_is_told_so(postgres):
    url, _ = new_role(postgres, owns_database=False)
    with psycopg.connect(postgres.url(url.rpartition("/")[2])) as connection:
        connection.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")  # the default from PostgreSQL 15 on
    with pytest.raises(StorageError, match="must own the database"):
        open_database(url)


def test_a_revoked_key_stops_on_every_process_and_no_key_is_logged_or_stored(site):
    key, wrong = site.key("--name", "mes", "--scope", "write"), "ak_a-key-with-a-slip"
    servers = [site.serve("--no-worker", ASSAYCAST_LOG_LEVEL="debug") for _ in range(2)]
    stream = Stream(servers[0])
    senders = [site.client(server.base_url, key) for server in servers]
    replies = []
    for sender in senders:
        ok(sender.post(f"{stream.path}/assays", json={"samples": [sample(0, CaO=11)]}))
        ok(sender.get("/predict"))
        replies += [
            sender.get("/predict", params={"key": key}),
            sender.get(f"/absent/{key}"),
            sender.get("/predict", headers={"Authorization": f"Bearer {wrong}"}),
            sender.get("/predict", headers={"Authorization": key}),
        ]
    assert [reply.status_code for reply in replies] == 2 * [422, 404, 401, 401]

    site.run("keys", "revoke", "mes")
    for sender in senders:
        wait_for(lambda sender=sender: sender.get("/predict").status_code == 401, 15)
        assert sender.post(f"{stream.path}/assays", json={"samples": [sample(0, CaO=12)]}).status_code == 401

    seen = site.logs() + "".join(reply.text for reply in replies) + str(sql(site, "SELECT * FROM keys"))
    assert '"key":"mes"' in seen
    for secret in (key, wrong, ADMIN_KEY, PASSWORD):
        assert secret not in seen


def test_the_embedded_database_and_its_backup_are_private_to_their_owner(tmp_path):
    home = tmp_path / "odd? 100%41 home"
    with Site("", tmp_path, HOME=str(home), XDG_DATA_HOME=str(home)) as site:
        Stream(site.serve("--no-worker"))
        (database,) = home.rglob("assaycast.db")
        site.run("backup", database.with_name("backup?.db"))
        modes = {each.name: stat.S_IMODE(each.stat().st_mode) for each in (database.parent, *database.parent.iterdir())}
    files = ("assaycast.db", "assaycast.db-wal", "assaycast.db-shm", "backup?.db")
    assert modes == {"assaycast": 0o700} | dict.fromkeys(files, 0o600)
