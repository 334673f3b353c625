"""A lab's CSV, workbook or JSON in, samples out.

A file takes three steps, which `files.read` joins:

1. `formats/` turns bytes into a table of cells. A new file format goes there.
2. `layout/` says, from the first rows, which column is what. A new layout or column title goes there.
3. `assemble/` turns the other rows into a series for each variable.

All three ask `parse/` what a text means. A new spelling of a time, a number or a unit goes there.
JSON has no table, so `json_samples` goes straight to series, by the same rules.
"""

from collections.abc import Sequence

from app.labfiles.export import write_csv, write_table
from app.labfiles.json_samples import read_json
from app.labfiles.limits import MAX_COLUMNS, MAX_FILE_BYTES, MAX_JSON_BYTES, MAX_ROWS, MAX_UNPACKED_BYTES, MAX_VALUES
from app.labfiles.options import Expected, ReadOptions
from app.labfiles.parse.iso_time import parse_time
from app.labfiles.parse.names import match_names
from app.labfiles.parse.values import missing_markers
from app.labfiles.problems import Problem, TooLarge, Unreadable
from app.labfiles.result import QUALIFIERS, QUALITIES, Qualifier, Quality, Reading, Series
from app.labfiles.understood import Understood, UnderstoodJson

__all__ = [
    "MAX_COLUMNS",
    "MAX_FILE_BYTES",
    "MAX_JSON_BYTES",
    "MAX_ROWS",
    "MAX_UNPACKED_BYTES",
    "MAX_VALUES",
    "QUALIFIERS",
    "QUALITIES",
    "Expected",
    "Problem",
    "Qualifier",
    "Quality",
    "ReadOptions",
    "Reading",
    "Series",
    "TooLarge",
    "Understood",
    "UnderstoodJson",
    "Unreadable",
    "match_names",
    "missing_markers",
    "parse_time",
    "read_file",
    "read_json",
    "write_csv",
    "write_table",
]


def read_file(data: bytes, expected: Sequence[Expected] | None, options: ReadOptions) -> Reading:
    """Read a CSV, TSV or xlsx file, wide or long. Without `expected`, every numeric column is a variable."""
    from app.labfiles import files  # Polars is slow to import, and a process that sees only JSON never needs it

    return files.read(data, expected, options)
