import io
from datetime import datetime, time

import pytest
import xlsxwriter

from app.labfiles import QUALIFIERS, QUALITIES, Expected, ReadOptions, Unreadable, read_file

OXIDES = [Expected("CaO", "%"), Expected("Al2O3", "%")]


def ms(text):
    return round(datetime.fromisoformat(text if text[-1] == "Z" else text + "Z").timestamp() * 1000)


A, B = "2026-03-01 08:00", "2026-03-01 09:00"
CLEAN = f"time,CaO,Al2O3\n{A},11.2,27.1\n{B},11.4,26.9\n"
RIGHT = {
    "CaO": [(ms(A), 11.2, None, "good"), (ms(B), 11.4, None, "good")],
    "Al2O3": [(ms(A), 27.1, None, "good"), (ms(B), 26.9, None, "good")],
}
ROWS = CLEAN.partition("\n")[2]
LONG = f"{A},CaO,11.2\n{A},Al2O3,27.1\n{B},CaO,11.4\n{B},Al2O3,26.9\n"


def read(content, expected=OXIDES, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_file(data, expected, ReadOptions(**{"timezone": "UTC"} | options))


def refused(content, expected=OXIDES, **options):
    with pytest.raises(Unreadable) as caught:
        read(content, expected, **options)
    (problem,) = caught.value.problems
    return problem


def hourly(*cells, header="time,CaO", delimiter=","):
    """A file with one row for each text, an hour apart."""
    rows = [f"2026-03-01T{hour:02}:00:00Z{delimiter}{cell}" for hour, cell in enumerate(cells)]
    return "\n".join([header.replace(",", delimiter), *rows]) + "\n"


def values(reading, name="CaO"):
    return reading.series[name].value.tolist()


def times(reading, name="CaO"):
    return reading.series[name].time.tolist()


def contents(reading):
    return {
        name: [
            (int(at), float(value), QUALIFIERS[qualifier], QUALITIES[quality])
            for at, value, qualifier, quality in zip(one.time, one.value, one.qualifier, one.quality, strict=True)
        ]
        for name, one in reading.series.items()
    }


def places(reading):
    return [(problem.code, problem.row, problem.column) for problem in reading.rejected]


def workbook(*, start=(0, 0), **sheets):
    """Sheets from rows of cells. A cell may be a pair of a value and its number format."""
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows, start[0]):
                for column, cell in enumerate(cells, start[1]):
                    usual = {datetime: "yyyy-mm-dd hh:mm", time: "hh:mm"}.get(type(cell))
                    value, shown = cell if isinstance(cell, tuple) else (cell, usual)
                    style = shown and book.add_format({"num_format": shown})
                    if isinstance(value, str) and value.startswith("#"):
                        sheet.write_formula(row, column, "=NA()", style, value)
                    else:
                        sheet.write(row, column, value, style)
    return output.getvalue()
