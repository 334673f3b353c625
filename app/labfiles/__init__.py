"""A lab's CSV, workbook or JSON in, samples out."""

from collections.abc import Sequence

from app.labfiles.export import write_csv
from app.labfiles.names import match_names
from app.labfiles.reading import (
    MAX_COLUMNS,
    MAX_FILE_BYTES,
    MAX_JSON_BYTES,
    MAX_ROWS,
    MAX_UNPACKED_BYTES,
    MAX_VALUES,
    QUALIFIERS,
    QUALITIES,
    Expected,
    Problem,
    Qualifier,
    Quality,
    Reading,
    ReadOptions,
    Series,
    TooLarge,
    Unreadable,
)
from app.labfiles.samples import read_json
from app.labfiles.times import parse_time
from app.labfiles.values import missing_markers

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
    "Unreadable",
    "match_names",
    "missing_markers",
    "parse_time",
    "read_file",
    "read_json",
    "write_csv",
]


def read_file(data: bytes, expected: Sequence[Expected] | None, options: ReadOptions) -> Reading:
    """Read a CSV, TSV or xlsx file, wide or long. Without `expected`, every numeric column is a variable."""
    from app.labfiles import files  # Polars is slow to import, and a process that sees only JSON never needs it

    return files.read(data, expected, options)
