"""PostgreSQL as a site's IT runs it: with a standby, behind PgBouncer, and with defaults of its own."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from app.storage.database import Database
from app.storage.schema import open_database
from tests.harness import PASSWORD, Postgres, Site, Stream, free_port, listening, sample, wait_for
from tests.operations.watching import events, frozen, loaded_stream, sql


def on_either(url, first, second):
    return f"postgresql://assaycast:{PASSWORD}@/{url.rpartition('/')[2]}?" + "&".join(
        f"host=127.0.0.1:{server.port}" for server in (first, second)
    )


def takes(stream, *samples):
    return stream.client.post(f"{stream.path}/assays", json={"samples": samples}).is_success


def last_value(stream):
    return stream.predict()[0]["last_value"]


def test_the_pool_never_settles_on_a_standby_and_follows_a_switchover(own_postgres, tmp_path):
    primary, url = own_postgres, own_postgres.new_database()
    open_database(url).close()
    with closing(Postgres(standby_of=primary)) as standby, Site(on_either(url, primary, standby), tmp_path) as site:
        client = site.serve("--no-worker")
        stream = Stream(client)
        primary.kill()
        wait_for(lambda: client.get("/readyz").status_code == 503, 10)
        primary.start()
        wait_for(lambda: client.get("/readyz").is_success)
        assert all(takes(stream, sample(hours, CaO=11.0)) for hours in range(20))

        # The old primary is demoted where it stands, and so keeps its connections.
        primary.execute("ALTER SYSTEM SET default_transaction_read_only = on")
        primary.execute("SELECT pg_reload_conf()")
        wait_for(lambda: client.get("/readyz").status_code == 503, 10)
        standby.execute("SELECT pg_promote()")
        wait_for(lambda: client.get("/readyz").is_success)
        assert takes(Stream(client), sample(0, CaO=11.0))


def test_what_a_promoted_standby_lacks_is_not_served_though_no_request_failed(own_postgres, tmp_path):
    primary, url = own_postgres, own_postgres.new_database()
    with Site(url, tmp_path) as site:
        first = site.serve("--no-worker")
        for name in ("behind", "level"):
            Stream(first, name=name).post(sample(3, CaO=11.0))
        with closing(Postgres(standby_of=primary)) as standby:
            site.url = site.environment["ASSAYCAST_DATABASE_URL"] = on_either(url, primary, standby)
            client = site.serve("--no-worker")
            behind, level = Stream(client, name="behind"), Stream(client, name="level")
            for stream in (behind, level):
                stream.post(sample(2, CaO=12.0))
                assert last_value(stream) == 12.0
            ((version,),) = sql(site, "SELECT version FROM streams WHERE name = 'level'")

            standby.execute("SELECT pg_promote()")
            with frozen(client.process):
                primary.kill()
                # As if other processes had written meanwhile, up to the very version that this one knows.
                sql(site, f"UPDATE streams SET version = {version} WHERE name = 'level'")
            wait_for(lambda: last_value(behind) == last_value(level) == 11.0, 10)
            wait_for(lambda: takes(behind, sample(1, CaO=13.0)))
            assert last_value(behind) == 13.0


@pytest.fixture
def pooled_url(postgres, program):
    """Through PgBouncer in transaction mode, which hands each transaction another of a few sessions."""
    port, settings, users = free_port(), postgres.folder / "pgbouncer.ini", postgres.folder / "pgbouncer.users"
    users.write_text(f'"assaycast" "{PASSWORD}"\n')
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = scram-sha-256\nauth_file = {users}\n"
        "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
    )
    not_as_root = ["--user", "postgres"] if os.geteuid() == 0 else []
    with listening([program("pgbouncer"), "--quiet", *not_as_root, settings], port):
        yield postgres.new_database().replace(f":{postgres.port}/", f":{port}/")


def post_at_once_and_train(site):
    stream = loaded_stream(site.serve(), ending=40)
    with ThreadPoolExecutor(8) as senders:
        assert all(senders.map(lambda hours: takes(stream, sample(hours, CaO=11 + hours / 100)), range(40)))
    assert stream.trained()[0]["model"]
    assert sql(site, "SELECT count(*) FROM assays WHERE revision > 2") == [(40,)]
    assert not events(site, level="WARNING") + events(site, level="ERROR")


def test_everything_works_through_pgbouncer_and_leaves_nothing_in_its_sessions(pooled_url, tmp_path):
    with Site(pooled_url, tmp_path) as site:
        post_at_once_and_train(site)
    with closing(Database(pooled_url)) as database:
        for transaction in (database.reading, database.writing):
            with transaction() as connection:
                assert connection.exec_driver_sql("SHOW lock_timeout").scalar() == "30s"
    with psycopg.connect(pooled_url, autocommit=True, prepare_threshold=None) as other_program:
        left = "SELECT current_setting('lock_timeout'), count(*) FROM pg_prepared_statements"
        assert {other_program.execute(left).fetchone() for _ in range(8)} == {("0", 0)}


def test_writes_take_turns_whatever_the_default_isolation(postgres, postgres_site):
    name = postgres_site.url.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'")
    post_at_once_and_train(postgres_site)


def test_a_database_with_no_encoding_takes_any_name(postgres, tmp_path):
    with Site(postgres.new_database("ENCODING 'SQL_ASCII' TEMPLATE template0"), tmp_path) as site:
        stream = Stream(site.serve(), ["氧化钙"], "返料")
        stream.post(*(sample(hours, 氧化钙=11 + hours * 7 % 10 / 10) for hours in range(60)))
        assert stream.trained(20)[0]["model"]
