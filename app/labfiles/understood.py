"""How an input was read, for a person to check in a dry run. These types are both the reply's JSON and its schema."""

from typing import Literal

from typing_extensions import TypedDict  # Pydantic takes the one in `typing` only from Python 3.12


class CsvSource(TypedDict):
    format: Literal["csv"]
    encoding: str
    delimiter: str


class SheetSource(TypedDict):
    format: Literal["xlsx"]
    sheet: str


class TableFacts(TypedDict):
    decimal: str  # point, comma, or "point and comma"
    header_row: int
    layout: Literal["wide", "long"]
    time_column: str
    time_form: str
    timezone: str | None  # what local times were read in, if there were any
    first_time: str | None
    last_time: str | None
    variables: dict[str, str]  # by the names that the file gives them
    rows: int
    rows_filtered_out: int
    rows_skipped: list[int]  # the first few notes and summaries
    replicates_averaged: int


class UnderstoodCsv(CsvSource, TableFacts):
    """How a CSV or TSV file was read."""


class UnderstoodSheet(SheetSource, TableFacts):
    """How a sheet of a workbook was read."""


class UnderstoodJson(TypedDict):
    """How samples in JSON were read."""

    format: Literal["json"]
    samples: int
    variables: dict[str, str]


Understood = UnderstoodCsv | UnderstoodSheet | UnderstoodJson
