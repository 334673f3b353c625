"""A file, from its bytes to each variable's series: choose the format, find the layout, assemble."""

from collections.abc import Sequence

from app.labfiles.assemble.assembler import Assembler
from app.labfiles.formats.delimited import read_csv
from app.labfiles.formats.table import Table
from app.labfiles.formats.xlsx import read_sheets
from app.labfiles.layout.columns import Layout, find_layout
from app.labfiles.limits import MAX_FILE_BYTES, check_limit
from app.labfiles.options import Expected, ReadOptions
from app.labfiles.parse.timezones import zone_named
from app.labfiles.problems import Unreadable, listed, option, refusal
from app.labfiles.result import Reading

_ZIP, _GZIP, _OLD_OFFICE = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"


def read(data: bytes, expected: Sequence[Expected] | None, options: ReadOptions) -> Reading:
    check_limit(len(data), MAX_FILE_BYTES, "bytes")
    if options.timezone:
        try:
            zone_named(options.timezone)
        except ValueError as error:
            raise refusal("unknown_timezone", str(error), f"Correct {option('timezone')}.") from None
    if data.startswith(_OLD_OFFICE):
        message = "The file is an xls workbook, or one with a password."
        raise refusal("unknown_format", message, "Save it as xlsx without a password, or as CSV.")
    if data.startswith(_GZIP):
        raise refusal("unknown_format", "The file is compressed with gzip.", "Unpack it first.")
    if data.startswith(_ZIP):
        table, layout = _choose_sheet(data, expected, options)
    else:
        table = read_csv(data, expected, options)
        layout = find_layout(table.head, expected, options)
    return Assembler(table, layout, expected, options).assemble()


def _choose_sheet(data: bytes, expected: Sequence[Expected] | None, options: ReadOptions) -> tuple[Table, Layout]:
    """The one sheet that holds samples. Covers and notes are passed over."""
    holding: dict[str, tuple[Table, Layout] | Unreadable] = {}
    passed_over = [(0, refusal("no_rows", "The workbook is empty.", "Export some samples."))]
    for sheet, table in read_sheets(data, options):
        try:
            holding[sheet] = table, find_layout(table.head, expected, options)
        except Unreadable as error:
            passed_over.append((len(table.head), error))
            if error.problems[0].code in ("ambiguous_time_column", "duplicate_column"):
                holding[sheet] = error
    if len(holding) > 1:
        message = f"The sheets {listed(holding)} all hold samples."
        raise refusal("ambiguous_sheet", message, f"Name one with {option('sheet')}.")
    _, of_longest_sheet = max(passed_over, key=lambda refused: refused[0])
    found = next(iter(holding.values()), of_longest_sheet)
    if isinstance(found, Unreadable):
        raise found
    return found
