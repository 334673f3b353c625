"""xlsx: bytes in, a table for each sheet out.

fastexcel lays a sheet out as one dense block, and a failed allocation would end the process. So a sheet is surveyed as
a stream first, which also finds the percentages: fastexcel does not tell how a cell is formatted.
"""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Literal
from xml.etree import ElementTree
from xml.parsers import expat

import fastexcel
import numpy as np
import polars as pl

from app.labfiles.formats.table import BATCH_CELLS, HEAD_ROWS, Batch, Table
from app.labfiles.limits import MAX_COLUMNS, MAX_UNPACKED_BYTES, UNPACKED_BYTES_A_CELL, check_limit
from app.labfiles.options import ReadOptions
from app.labfiles.problems import listed, option, quoted, refusal
from app.labfiles.understood import SheetSource

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ElementTree.ParseError, expat.ExpatError, LookupError, ValueError, fastexcel.FastExcelError),
)
_AS_CSV = "Save the sheet as CSV."


def read_sheets(data: bytes, options: ReadOptions) -> Iterator[tuple[str, Table]]:
    """The chosen sheet, or else every visible one, with its name."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        # Every cell is held in memory, about 100 bytes each, so each counts as a value.
        max_cells = max(options.max_values, BATCH_CELLS)
        # The unpacked size is known at once, and tells most that are too large. Sheets of assays pack to about a tenth.
        allowance = min(MAX_UNPACKED_BYTES, UNPACKED_BYTES_A_CELL * max_cells, 32 * 2**20 + 100 * len(data))
        _check_unpacked_size(archive, allowance)
        parts = _sheet_parts(archive, options.sheet)
        percent_styles, longest_text = _percent_styles(archive), _longest_shared_text(archive)
        workbook = fastexcel.read_excel(data)
        survey = _Survey(percent_styles, max_cells)
        for name, part in parts.items():
            percentages = survey.run(archive, part)
            check_limit(survey.shared * longest_text, 8 * allowance, "bytes of repeated text", _AS_CSV)
            if survey.width:
                yield name, _table(name, *_load(workbook, name, percentages, options))
    except _DAMAGE as error:
        message = f"The file is not a readable xlsx workbook: {quoted(str(error))}."
        raise refusal("unknown_format", message, "Save it again as xlsx, or as CSV.") from None


def _check_unpacked_size(archive: zipfile.ZipFile, allowance: int) -> None:
    check_limit(sum(member.file_size for member in archive.infolist()), allowance, "bytes unpacked", _AS_CSV)
    if len({name.lower() for name in archive.namelist()}) < len(archive.namelist()):
        raise zipfile.BadZipFile("a part occurs twice")
    for member in archive.infolist():
        member.file_size += 1  # a member that is longer than it claims now fails its checksum
    if damaged := archive.testzip():
        raise zipfile.BadZipFile(f"{damaged} is damaged")


def _elements(archive: zipfile.ZipFile, part: str, path: str) -> list[ElementTree.Element]:
    check_limit(archive.getinfo(part).file_size, 32 * 2**20, f"bytes in {part}", _AS_CSV)
    return ElementTree.fromstring(archive.read(part)).findall(path)


def _sheet_parts(archive: zipfile.ZipFile, chosen: str | None) -> dict[str, str]:
    """Where in the archive each sheet to be read is."""
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "*")
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    sheets = {sheet.attrib["name"]: sheet for sheet in _elements(archive, "xl/workbook.xml", "{*}sheets/*")}
    parts = {}
    for name, sheet in sheets.items():
        target = targets[next((value for key, value in sheet.items() if key.endswith("}id")), "")]
        wanted = name.casefold() == chosen.casefold() if chosen else sheet.get("state", "visible") == "visible"
        if wanted and "chartsheets/" not in target:
            parts[name] = "xl/" + target.removeprefix("/").removeprefix("xl/")
    if chosen and not parts:
        fix = f"Set {option('sheet')} to one of {listed(sheets)}."
        raise refusal("unknown_sheet", f"There is no sheet {quoted(chosen)}.", fix)
    return parts


def _percent_styles(archive: zipfile.ZipFile) -> set[str]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    formats = {"9", "10"}  # built in
    for custom in _elements(archive, "xl/styles.xml", "{*}numFmts/*"):
        if "%" in re.sub(r'"[^"]*"|[\\_*].', "", custom.attrib["formatCode"]):  # a quoted % does not scale
            formats.add(custom.attrib["numFmtId"])
    styles = _elements(archive, "xl/styles.xml", "{*}cellXfs/*")
    return {str(index) for index, style in enumerate(styles) if style.get("numFmtId") in formats}


def _longest_shared_text(archive: zipfile.ZipFile) -> int:
    """A bound on the bytes in a text that any number of cells may share."""
    xml = b"".join(archive.read(name) for name in archive.namelist() if name.lower().endswith("sharedstrings.xml"))
    # fastexcel reserves memory for as many texts as the part claims to have.
    for claimed in re.findall(rb"uniqueCount\s*=\s*.\+?(\d+)", xml):
        check_limit(int(claimed), max(len(xml), BATCH_CELLS), "shared texts", _AS_CSV)
    return max(map(len, re.split(rb"</(?:\w+:)?si>", xml)))


@cache
def _column_number(letters: str) -> int:
    return _column_number(letters[:-1]) * 26 + int(letters[-1], 36) - 9 if letters else 0


class _Survey:
    """Holds a workbook's sheets, together, to a number of cells."""

    def __init__(self, percent_styles: set[str], max_cells: int) -> None:
        self.percent_styles, self.max_cells = percent_styles, max_cells
        self.filled = self.shared = self.area = 0

    def run(self, archive: zipfile.ZipFile, part: str) -> dict[int, list[int]]:
        """Survey a sheet, and give each column's rows that are shown as percentages, all counted from 0."""
        self.height = self.width = self.row = self.column = 0
        self.percentages: dict[int, list[int]] = defaultdict(list)
        self.cell: dict[str, str] = {}
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        with archive.open(part) as stream:
            while chunk := stream.read(2**20):
                parser.Parse(chunk)
                self._check(self.max_cells)
        parser.Parse(b"", True)
        self._check(BATCH_CELLS + 50 * self.filled)
        self.area += self.height * self.width
        return self.percentages

    def _check(self, cells: int) -> None:
        fix = f"A sheet reaches row {self.height:,} and column {self.width:,}: delete stray cells, or save it as CSV."
        check_limit(self.filled, self.max_cells, "cells", _AS_CSV)
        check_limit(self.width, MAX_COLUMNS, "columns", fix)
        check_limit(self.area + self.height * self.width, cells, "cells, empty ones included", fix)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "c":
            self.cell = attributes
            if place := attributes.get("r"):
                letters = place.rstrip("0123456789")
                self.row, self.column = int(place[len(letters) :]), _column_number(letters[:4])
            else:
                self.column += 1
        elif tag == "v" or tag == "is":
            self.filled += 1
            if self.row > self.height:
                self.height = self.row
            if self.column > self.width:
                self.width = self.column
            if self.cell.get("t") == "s":
                self.shared += 1
            elif self.cell.get("s") in self.percent_styles:
                self.percentages[self.column - 1].append(self.row - 1)
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif ":" in tag:
            self._start(tag.partition(":")[2], attributes)


def _load(
    workbook: fastexcel.ExcelReader, name: str, percentages: dict[int, list[int]], options: ReadOptions
) -> tuple[list[pl.Series], list[pl.Series]]:
    """Each column as text, and as the numbers among its cells."""

    def load(dtype: Literal["string", "float", "boolean"]) -> dict[int, pl.Series]:
        sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
        return dict(zip((column.absolute_index for column in sheet.selected_columns), sheet.to_polars(), strict=True))

    # As text, numbers are rounded to nine decimals. As numbers, TRUE is 1 and the text 1.234 has lost its doubt.
    text, numbers = load("string"), load("float")
    commas = options.decimal == "comma" or any(cells.str.contains(r"^[\d.-]+,\d+$").any() for cells in text.values())
    typed = load("boolean") if commas else text
    for column, cells in text.items():
        untyped = cells.is_in(["true", "false"]) | typed[column].is_null() | ~numbers[column].is_finite()
        numbers[column] = numbers[column].set(untyped.fill_null(True), None)
        text[column] = _show_dates(cells)
        if rows := [row for row in percentages.get(column, []) if numbers[column][row] is not None]:
            shown = [f"{number * 100:.15g} %" for number in numbers[column].gather(rows)]
            # A fourth decimal keeps 1.234 % from looking like thousands.
            text[column].scatter(rows, [re.sub(r"(\.\d{3}) ", r"\g<1>0 ", percent) for percent in shown])
            numbers[column].scatter(rows, None)
    return list(text.values()), list(numbers.values())


def _show_dates(cells: pl.Series) -> pl.Series:
    """Date cells to the second, as Excel shows them: a date alone, a time of day alone, or both."""
    if not cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:").any():
        return cells
    moments = cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="ms", strict=False).dt.round("1s")
    shown = moments.dt.to_string("%Y-%m-%d %H:%M:%S").replace("1900-01-01 00:00:00", "24:00")
    shown = shown.str.strip_prefix("1899-12-31 ").str.strip_suffix(" 00:00:00")
    return shown.fill_null(cells).alias(cells.name)


def _table(name: str, text: list[pl.Series], numbers: list[pl.Series]) -> Table:
    def batches(header_row: int, width: int) -> Iterator[Batch]:
        height, size = len(text[0]), BATCH_CELLS // width
        for start in range(header_row, height, size):
            end = min(start + size, height)
            rows, ragged = np.arange(start + 1, end + 1, dtype=np.int32), np.zeros(end - start, bool)
            yield Batch(rows, [cells[start:end] for cells in text], ragged, [cells[start:end] for cells in numbers])

    filled = np.flatnonzero(np.any([cells.is_not_null().to_numpy() for cells in text], axis=0))[:HEAD_ROWS]
    first = zip(*(cells.gather(filled).fill_null("") for cells in text), strict=True)
    head = {int(row) + 1: list(cells) for row, cells in zip(filled, first, strict=True) if "".join(cells).strip()}
    return Table(head, batches, SheetSource(format="xlsx", sheet=name))
