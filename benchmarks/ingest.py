"""How fast values get in: `import` beside a plain upsert, each way of sending, and one sample after ten years.

python -m benchmarks.ingest
"""

import io
import json
import os
import uuid
from contextlib import closing, redirect_stderr, redirect_stdout
from statistics import median

import numpy as np
import polars as pl
from sqlalchemy import BigInteger, Column, Double, Integer, MetaData, Table
from sqlalchemy.dialects.postgresql import insert

from app.cli import cli
from app.storage.database import Database
from benchmarks.common import MONTH, NAMES, YEAR, new_site, seconds, show, six_oxides
from tests.harness import Stream, as_csv, hours_ago, ok, simulated_samples


def plain_upsert(site, rows):
    keys = Column("variable_id", Integer, primary_key=True), Column("time", BigInteger, primary_key=True)
    table = Table(f"plain_{uuid.uuid4().hex}", MetaData(), *keys, Column("value", Double))
    upsert = insert(table).on_conflict_do_update(index_elements=keys, set_={"value": insert(table).excluded.value})

    def run():
        with database.writing() as connection:
            connection.execute(upsert, rows)

    with closing(Database(site.url)) as database:
        with database.writing() as connection:
            table.create(connection)
        return seconds(run)


def import_a_million():
    hours, columns = 50_000, 20
    values = np.round(10 + np.random.default_rng(0).normal(size=(hours, columns)), 3)
    times = [hours_ago(hours - row) for row in range(hours)]
    rows = [
        {"variable_id": column, "time": int(time.timestamp() * 1000), "value": value}
        for column in range(columns)
        for time, value in zip(times, values[:, column].tolist(), strict=True)
    ]
    with new_site() as site:
        file = site.folder / "history.csv"
        pl.DataFrame(values).insert_column(0, pl.Series("time", times)).write_csv(file, datetime_format="%FT%TZ")
        os.environ["ASSAYCAST_DATABASE_URL"] = site.url

        def load():
            with redirect_stdout(io.StringIO()) as said, redirect_stderr(io.StringIO()):
                cli(["import", str(file), "--stream", uuid.uuid4().hex, "--create"], standalone_mode=False)
            assert "1,000,000 stored" in said.getvalue()

        load()  # start-up aside
        ours, plain = map(median, zip(*[(seconds(load), plain_upsert(site, rows)) for _ in range(3)], strict=True))
    show(
        "import of a million values, over a plain upsert",
        f"{plain / ours:.1f}×",
        f"aim ≥ 2; {ours:.1f} s, {plain:.1f} s",
    )


def bodies(hours):
    samples, workbook = simulated_samples(hours, names=NAMES), io.BytesIO()
    pl.read_csv(as_csv(samples).encode()).write_excel(workbook)
    return {"JSON": json.dumps({"samples": samples}), "CSV": as_csv(samples), "xlsx": workbook.getvalue()}


def over_http(kind, sizes):
    with new_site(kind) as site:
        client = site.serve("--no-worker")

        def upload(body):
            path = Stream(client, NAMES).path
            return seconds(lambda: ok(client.post(f"{path}/assays", content=body)))

        for form in ("JSON", "CSV", "xlsx"):
            year, decade = (median(upload(size[form]) for _ in range(3)) for size in sizes)
            show(
                f"{kind}, POST {form}: a year, ten years",
                f"{year:.2f} s, {decade:.2f} s",
                f"{60 * YEAR / decade:,.0f} values/s",
            )

        site.start("worker")
        pair = [six_oxides(client, f"h{hours}", hours, to_come=100, retrain_after=1000) for hours in (MONTH, 10 * YEAR)]
        turns = [[seconds(lambda each=each: each.post(each.to_come.pop(0))) for each in pair] for _ in range(100)]
        month, decade = map(median, zip(*turns, strict=True))
        note = f"aim ≤ 1.2; {1000 * month:.1f} ms, {1000 * decade:.1f} ms"
        show(f"{kind}, POST one sample: ten years over a month", f"{decade / month:.2f}×", note)


if __name__ == "__main__":
    import_a_million()
    year_and_decade = bodies(YEAR), bodies(10 * YEAR)
    for database_kind in ("postgres", "sqlite"):
        over_http(database_kind, year_and_decade)
