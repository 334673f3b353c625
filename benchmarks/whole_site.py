"""A thousand streams that report on the hour, how training scales with workers, and how the database grows.

python -m benchmarks.whole_site
"""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

import psutil
from sqlalchemy import func, insert, select

from app.service.streams import catalog
from app.service.streams.transaction import changing
from app.service.training import attempts
from app.storage import tables
from app.storage.database import Database
from app.times import HOUR
from benchmarks.common import (
    MONTH,
    YEAR,
    backdate_record,
    clone,
    megabytes,
    new_site,
    polling_script,
    seconds,
    show,
    six_oxides,
    start_wrk,
    wrk_result,
)
from tests.harness import kill_tree, ok, wait_for

STREAMS, POLLERS, TRAININGS = 1000, 200, 16


def on_the_hour():
    with new_site() as site:
        client = site.serve()
        stream = six_oxides(client, "plant", MONTH, to_come=2)
        kill_tree(client.process)
        clone(site, "plant", STREAMS)
        for workers, sample in enumerate(stream.to_come, 1):
            client = site.serve("--no-worker", "--workers", workers)
            pollers = start_wrk(client.base_url, 600, POLLERS, polling_script(site, "plant", STREAMS, pause_ms=1000))
            try:
                took = seconds(lambda client=client, sample=sample: report(client, sample))
            finally:
                pollers.send_signal(signal.SIGINT)
            memory = sum(map(megabytes, [client.process, *psutil.Process(client.process.pid).children()]))
            note = f"{memory:.0f} MB; polls p99 {wrk_result(pollers)[1]:.0f} ms"
            show(f"{STREAMS:,} streams all fresh, {POLLERS} pollers, API processes: {workers}", f"{took:.1f} s", note)
            kill_tree(client.process)


def report(client, sample, streams=STREAMS):
    def post(number):
        ok(client.post(f"/streams/plant-{number}/assays", json={"samples": [sample]}))

    def fresh():
        rows = [row for row in ok(client.get("/predict?horizon=1")) if row["stream"].startswith("plant-")]
        return sum(row["origin"] == sample["time"] for row in rows) == 6 * streams

    with ThreadPoolExecutor(16) as senders:
        list(senders.map(post, range(1, streams + 1)))
    wait_for(fresh)


def training():
    with new_site() as site, closing(Database(site.url)) as database:
        client, worker = site.serve("--no-worker"), site.start("worker")
        six_oxides(client, "plant", YEAR)
        kill_tree(client.process)
        clone(site, "plant", TRAININGS - 1)
        streams = tables.streams.c

        def waiting():
            with database.reading() as connection:
                return connection.scalar(select(func.count()).where(streams.asked_at.is_not(None)))

        def train_all():
            for name in catalog.names(database):
                with changing(database, name) as stream:
                    attempts.ask_now(stream)
            wait_for(lambda: not waiting(), 1800, every=0.1)

        one = median(seconds(train_all) for _ in range(2))
        site.start("worker")
        train_all()  # while the second worker starts
        two = median(seconds(train_all) for _ in range(2))
        show("Training six oxides on a year, one worker", f"{one / TRAININGS:.2f} s", f"{megabytes(worker):.0f} MB")
        show("  two workers over one", f"{one / two:.2f}×", "aim ≥ 1.7")


def growth(kind):
    """A year of rows, written in the order of time as a live stream writes them."""
    with new_site(kind) as site, closing(Database(site.url)) as database:
        six_oxides(site.serve(), "plant", MONTH)

        def size():
            with database.reading() as connection:
                if database.is_postgres:
                    return connection.scalar(select(func.pg_database_size(func.current_database())))
                query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                return connection.exec_driver_sql(query).scalar()

        before = size()
        backdate_record(site, "plant", YEAR)
        with database.writing() as connection:
            newest = connection.execute(select(tables.assays).order_by(tables.assays.c.time.desc()).limit(6))
            sample, revision = (
                newest.mappings().all(),
                connection.execute(select(tables.revisions)).mappings().all()[-1],
            )
            later = range(1, YEAR + 1)
            assays = [{**row, "time": row["time"] + n * HOUR, "revision": 2 + n} for n in later for row in sample]
            connection.execute(insert(tables.assays), assays)
            connection.execute(insert(tables.revisions), [{**revision, "revision": 2 + n} for n in later])
        show(f"{kind}, growth of a six-oxide stream in a year", f"{(size() - before) / 1e6:.0f} MB")


if __name__ == "__main__":
    on_the_hour()
    training()
    growth("postgres")
    growth("sqlite")
