import csv
import io

import numpy as np
import polars as pl

from app.labfiles import write_csv, write_table
from app.service.replies import iso_column
from app.times import VALID_FROM, VALID_UNTIL, iso

TEXTS = ["CaO", "=1+1", " @x", "'=1", "''-2", "＋1", "a=b", "\tx", 'say "a,b"', "返料", "two\nlines", None]


def test_a_table_is_written_as_its_rows_would_be():
    chance = np.random.default_rng(0)
    numbers = chance.normal(size=len(TEXTS)) * 10.0 ** chance.integers(-20, 20, len(TEXTS))
    table = pl.DataFrame({"text": TEXTS, "flag": numbers > 0, "count": range(len(TEXTS)), "value": numbers})
    write_table(table, file := io.BytesIO())

    def cells(text):
        return [[*others, float(number)] for *others, number in csv.reader(io.StringIO(text, newline=""))]

    assert cells(file.getvalue().decode()) == cells(write_csv(table.columns, table.to_dicts()).partition("\r\n")[2])


def test_a_column_of_times_is_written_as_each_would_be():
    times = np.random.default_rng(0).integers(VALID_FROM, VALID_UNTIL, 500)
    times = np.concatenate([times, times // 10 * 10, times // 1000 * 1000, [0, -1, VALID_FROM]])
    assert iso_column(times).to_list() == list(map(iso, times.tolist()))
