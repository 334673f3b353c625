"""What the service's benchmarks share. All their data is the simulated alumina plant."""

import argparse
import re
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from statistics import median

import numpy as np
import psutil
from sqlalchemy import MetaData, insert, literal, select

from app.forecasting.simulator import OXIDES
from app.storage import tables
from app.storage.database import Database
from app.storage.forecasts import HORIZON
from app.times import HOUR
from tests.harness import ADMIN_KEY, Postgres, Site, Stream, as_csv, ok, simulated_samples, simulated_variables

NAMES = [oxide.name for oxide in OXIDES]
WEEK, MONTH, YEAR = 168, 730, 8760


@contextmanager
def new_site(kind="postgres", **options):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        url = f"sqlite:///{folder}/site.db"
        if kind == "postgres":
            url = stack.enter_context(closing(Postgres())).new_database()
        yield stack.enter_context(Site(url, folder, ASSAYCAST_LOG_LEVEL="info", **options))


def seconds(work, runs=1):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def in_turns(works, runs):
    """The median seconds of each, run in alternation so that all meet the same machine."""
    return [median(times) for times in zip(*([seconds(work) for work in works] for _ in range(runs)), strict=True)]


def parser_for(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", nargs="+", choices=["postgres", "sqlite"], default=["postgres", "sqlite"])
    return parser


def show(what, figure, note=""):
    print(f"{what:62} {figure:>14}  {note}", flush=True)


def six_oxides(client, name, hours, to_come=0, **settings):
    """A trained stream. `stream.to_come` has the newest samples, which are still to be posted."""
    samples = simulated_samples(hours + to_come, names=NAMES)
    stream = Stream(client, simulated_variables(NAMES), name, **settings)
    ok(client.post(f"{stream.path}/assays", content=as_csv(samples[:hours])))
    stream.trained(600)
    stream.to_come = samples[hours:]
    return stream


def clone(site, name, copies):
    """Copy a stream's rows as `name-1`, `name-2`, …, which spares training each copy."""
    with closing(Database(site.url)) as database, database.writing() as connection:
        found = MetaData()  # as they are in this database, which may be another release's
        found.reflect(connection, only=lambda name, _: name in tables.metadata.tables)
        streams, variables, revisions = (found.tables[name] for name in ("streams", "variables", "revisions"))

        def copy(table, where, **changed):
            columns = [column for column in table.c if column.name != "id"]
            values = [literal(changed[each.name]) if each.name in changed else each for each in columns]
            statement = insert(table).from_select(columns, select(*values).where(where))
            return (
                connection.scalar(statement.returning(table.c.id)) if "id" in table.c else connection.execute(statement)
            )

        original = connection.scalar(select(streams.c.id).where(streams.c.name == name))
        own = list(connection.scalars(select(variables.c.id).where(variables.c.stream_id == original)))
        for number in range(1, copies + 1):
            stream = copy(streams, streams.c.id == original, name=f"{name}-{number}")
            copy(revisions, revisions.c.stream_id == original, stream_id=stream)
            for variable in own:
                new = copy(variables, variables.c.id == variable, stream_id=stream)
                for table in (each for each in found.sorted_tables if "variable_id" in each.c):
                    copy(table, table.c.variable_id == variable, variable_id=new)
        if database.is_postgres:
            connection.exec_driver_sql("ANALYZE")


def backdate_record(site, name, hours):
    """Give a stream `hours` more of record, and of daily model summaries, by copying its oldest of each."""
    forecasts, models = tables.forecasts, tables.models
    of_stream = select(tables.variables.c.id).join(tables.streams).where(tables.streams.c.name == name)
    with closing(Database(site.url)) as database, database.writing() as connection:
        recorded = connection.execute(select(forecasts).where(forecasts.c.variable_id.in_(of_stream))).mappings().all()
        oldest = [row for row in recorded if row["origin"] == min(each["origin"] for each in recorded)]
        rows = []
        for back in range(hours, 0, -1):
            for row in oldest:
                horizons = np.frombuffer(row["horizons"], HORIZON).copy()
                for time_field in ("time", "start", "end"):
                    horizons[time_field] -= back * HOUR
                rows.append({**row, "origin": row["origin"] - back * HOUR, "horizons": horizons.tobytes()})
        connection.execute(insert(forecasts), rows)
        summary = select(models.c["variable_id", "revision", "trained_at", "summary"])
        active = connection.execute(summary.where(models.c.variable_id.in_(of_stream), models.c.arrays.is_not(None)))
        connection.execute(insert(models), [dict(row) for row in active.mappings()] * (hours // 24))


def start_wrk(url, duration=5, connections=32, script=None):
    """`script` is the path of a Lua file."""
    command = ["wrk", "-t1", f"-c{connections}", f"-d{duration}s", "--latency", "--timeout", "60s"]
    command += ["-H", f"Authorization: Bearer {ADMIN_KEY}", *(["-s", script] if script else []), str(url)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def wrk_result(process):
    """Requests a second, and the 99th percentile of latency in milliseconds."""
    report = process.communicate()[0]
    assert "Non-2xx" not in report, report
    assert "Socket errors" not in report, report
    latency, unit = re.search(r"99%\s+([\d.]+)(\w+)", report).groups()
    return float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1]), float(latency) * {"us": 1e-3, "ms": 1, "s": 1e3}[
        unit
    ]


def polling_script(site, name, copies, pause_ms=0):
    path = site.folder / f"poll-{copies}-{pause_ms}.lua"
    pause = f"function delay() return {pause_ms} end" if pause_ms else ""
    path.write_text(f"""
        local requests = {{}}
        function init() for n = 1, {copies} do requests[n] = wrk.format("GET", "/predict?stream={name}-" .. n) end end
        function request() return requests[math.random({copies})] end
        {pause}
    """)
    return path


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6
