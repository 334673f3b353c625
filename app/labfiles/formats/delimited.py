"""CSV and TSV: bytes in, a table of text out."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from app.labfiles.formats.encoding import to_utf8
from app.labfiles.formats.table import BATCH_CELLS, HEAD_ROWS, Batch, Table
from app.labfiles.limits import MAX_COLUMNS, MAX_ROWS, check_limit
from app.labfiles.options import Expected, ReadOptions
from app.labfiles.parse.time_column import holds_time
from app.labfiles.problems import refusal
from app.labfiles.understood import CsvSource

_DELIMITERS = ",;\t|"
_BLOCK_BYTES = 4 * 2**20
_QUOTE_FIX = 'Close the quotation mark, or remove it. Inside quotes, write one as "".'


def read_csv(data: bytes, expected: Sequence[Expected] | None, options: ReadOptions) -> Table:
    data, encoding = to_utf8(data, expected or (), options.encoding)
    if b"\r" in data and re.search(rb"\r(?!\n)", data):
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    lines = data.count(b"\n")
    check_limit(lines, MAX_ROWS, "rows")

    start = data[:_BLOCK_BYTES]
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter.encode() in start] or [","]
    heads = {delimiter: _head(start, delimiter) for delimiter in candidates}
    delimiter = max(heads, key=lambda delimiter: _fit(heads[delimiter])) if len(heads) > 1 else candidates[0]
    width = max(map(len, heads[delimiter].values()), default=0)
    check_limit(width, MAX_COLUMNS, "columns")
    check_limit(lines * width, max(40 * options.max_values, BATCH_CELLS), "cells")
    source = CsvSource(format="csv", encoding=encoding, delimiter=delimiter)
    return Table(heads[delimiter], partial(_batches, data, delimiter), source)


def _records(data: bytes, delimiter: str, position: int, row: int, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows from a byte on, each with the number of its first line."""
    stream = io.BytesIO(data)
    stream.seek(position)
    lines = (line.decode(errors="replace") for line in stream)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    first = row
    try:
        for cells in reader:
            yield row, cells
            row = first + reader.line_num
    except csv.Error as error:
        if strict:
            raise refusal("malformed_row", f"The row cannot be split into cells: {error}.", _QUOTE_FIX, row) from None


def _head(start: bytes, delimiter: str) -> dict[int, list[str]]:
    records = _records(start, delimiter, 0, 1, strict=False)
    return dict(islice(((row, cells) for row, cells in records if "".join(cells).strip()), HEAD_ROWS))


def _fit(head: dict[int, list[str]]) -> tuple[int, int]:
    """The right delimiter sets the times apart, and cuts the header into as many cells as the rows."""
    rows = [cells for cells in head.values() if len(cells) > 1]
    timed = [holds_time(cells[:20]) for cells in rows]
    titles = [len(cells) for cells, has_time in zip(rows, timed, strict=True) if not has_time]
    return sum(timed) if titles else 0, max(titles, default=0)


def _batches(data: bytes, delimiter: str, header_row: int, width: int) -> Iterator[Batch]:
    """Polars splits blocks of whole lines, until one has quotes that it might read wrongly."""
    stream = io.BytesIO(data)
    for _ in range(header_row - 1):
        stream.readline()
    header = stream.readline()
    if header.count(b'"') % 2:
        yield from _careful_batches(data, delimiter, stream.tell() - len(header), header_row, width, skip=1)
        return

    position, row = stream.tell(), header_row + 1
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{re.escape(delimiter)}]*)'
    regular = rf"\A(?:{cell}(?:{re.escape(delimiter)}|\r?\n))*{cell}\z"
    while position < len(data):
        block = _next_block(data, position, width)
        if b'"' in block and not pl.Series([block.decode()]).str.contains(regular).item():
            yield from _careful_batches(data, delimiter, position, row, width, skip=0)
            return
        *text, beyond = pl.read_csv(
            block,
            has_header=False,
            separator=delimiter,
            schema={str(column): pl.String for column in range(width + 1)},
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        ).get_columns()
        ragged = np.zeros(len(beyond), bool)
        if beyond.null_count() < len(beyond):
            ragged |= (beyond.str.strip_chars().fill_null("") != "").to_numpy()
        if not block.endswith(b"\n") and len(ragged):
            ragged[-1] |= _is_cut_off(block, delimiter, width)
        yield Batch(np.arange(row, row + len(ragged), dtype=np.int32), text, ragged)
        position, row = position + len(block), row + len(ragged)


def _next_block(data: bytes, position: int, width: int) -> bytes:
    size = _BLOCK_BYTES
    while data.count(b"\n", position, position + size) * width > 2 * BATCH_CELLS:
        size //= 2
    return data[position : data.find(b"\n", position + size) + 1 or len(data)]


def _is_cut_off(block: bytes, delimiter: str, width: int) -> bool:
    """Whether the unfinished last line is the first to lack cells, as when a copy stopped half-way."""
    *others, last = (line.count(delimiter.encode()) + 1 for line in block[-100_000:].split(b"\n")[-5:])
    return last < min([width, *others])


def _careful_batches(data: bytes, delimiter: str, position: int, row: int, width: int, skip: int) -> Iterator[Batch]:
    """The standard library reads what is slower but legal: a cell of several lines, or an inch mark in a remark."""
    records = islice(_records(data, delimiter, position, row, strict=True), skip, None)
    while batch := list(islice(records, BATCH_CELLS // 4 // width)):
        for row, cells in batch:
            if any("\n" in cell and _holds_row(cell, delimiter, width) for cell in cells):
                raise refusal("malformed_row", "A quotation mark swallows the rows that follow.", _QUOTE_FIX, row)
        columns = zip(*(cells[:width] + [""] * (width - len(cells)) for _, cells in batch), strict=True)
        yield Batch(
            np.array([row for row, _ in batch], np.int32),
            [pl.Series([cell or None for cell in column], dtype=pl.String) for column in columns],
            np.array([bool("".join(cells[width:]).strip()) for _, cells in batch]),
        )


def _holds_row(cell: str, delimiter: str, width: int) -> bool:
    return cell.count(delimiter) >= width - 1 and holds_time(cell.replace("\n", delimiter).split(delimiter))
