"""A lab's CSV, workbook or JSON in, samples out."""

from app.labfiles.export import write_csv
from app.labfiles.first import read_file, read_json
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
    Reading,
    ReadOptions,
    Series,
    TooLarge,
    Unreadable,
)
from app.labfiles.times import parse_time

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
    "ReadOptions",
    "Reading",
    "Series",
    "TooLarge",
    "Unreadable",
    "match_names",
    "parse_time",
    "read_file",
    "read_json",
    "write_csv",
]
