"""CSV for people and their spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

# Text that already starts with apostrophes gets one more, so that taking one off always restores it.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@＝＋－＠])")


def write_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Write numbers at full precision, and text so that a spreadsheet cannot run it."""
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return output.getvalue()


def write_table(table: "pl.DataFrame", file: IO[bytes]) -> None:
    """The rows of a long table, by the rules of `write_csv`."""
    import polars as pl  # slow to import, and a process that only takes JSON and trains never needs it

    text, flags = pl.col(pl.String), pl.col(pl.Boolean)
    safe = pl.when(text.str.contains(f"^{_FORMULA.pattern}")).then("'" + text).otherwise(text).name.keep()
    cells = table.with_columns(safe, flags.cast(pl.String).str.to_titlecase())
    file.write(cells.write_csv(include_header=False, line_terminator="\r\n").encode())


def restore_text(text: str) -> str:
    """Undo what `write_csv` does to text that looks like a formula."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _cell(value: object) -> object:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) else value
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return value
