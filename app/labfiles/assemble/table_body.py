"""The rows under the header, reduced batch by batch to compact arrays."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.labfiles.arrays import Indices, Mask
from app.labfiles.formats.table import Batch, Table
from app.labfiles.layout.columns import Layout
from app.labfiles.layout.header import Column
from app.labfiles.layout.roles import SUMMARY_ROW, Role
from app.labfiles.limits import check_limit
from app.labfiles.options import ReadOptions
from app.labfiles.parse.names import fold, tidy
from app.labfiles.parse.time_column import LONGEST_TIME, MIDNIGHT
from app.labfiles.parse.value_column import Spellings, ValueCellReader, ValueCells
from app.labfiles.problems import listed, option, refusal


@dataclass(frozen=True)
class TextColumn:
    """A column of text, as its distinct texts and each row's position among them."""

    texts: list[str]
    codes: Indices

    def text(self, at: int) -> str:
        return self.texts[int(self.codes[at])]

    def distinct(self, at: Indices | slice = slice(None)) -> list[int]:
        """The codes in these rows."""
        return [int(code) for code in np.flatnonzero(np.bincount(self.codes[at]))]

    def map(self, read: Callable[[str], int], at: Indices | slice = slice(None)) -> NDArray[np.int8]:
        """What `read` gives for each of these rows, calling it once for each text."""
        meanings, codes = np.zeros(len(self.texts), np.int8), self.distinct(at)
        meanings[codes] = [read(self.texts[code]) for code in codes]
        return meanings[self.codes[at]]


@dataclass(frozen=True)
class TableBody:
    row_numbers: Indices  # as the user sees them
    ragged: Mask
    time: TextColumn
    text_columns: dict[Column, TextColumn]
    cells: dict[Column, ValueCells]
    spellings: Spellings
    filled: set[int]  # the indices of the columns that hold anything
    filtered_out: int

    def place(self, column: Column, at: int) -> tuple[int, str]:
        return int(self.row_numbers[at]), column.label


class _TextColumnReader:
    def __init__(self) -> None:
        self.dtype = pl.Categorical(pl.Categories.random())
        self.parts: list[pl.Series] = []

    def add(self, text: pl.Series) -> None:
        self.parts.append(text.fill_null("").cast(self.dtype))

    def finish(self, chosen: Mask) -> TextColumn:
        """Rows that are not chosen still lend their texts: any date in a column may settle the order of all."""
        column, self.parts = pl.concat(self.parts), []
        distinct = column.unique(maintain_order=True)
        categories = distinct.to_physical().to_numpy()
        code_of = np.zeros(categories.max() + 1, np.min_scalar_type(len(distinct)))
        code_of[categories] = np.arange(len(distinct))
        return TextColumn(distinct.cast(pl.String).to_list(), code_of[column.to_physical().to_numpy()][chosen])


def read_body(table: Table, layout: Layout, options: ReadOptions) -> TableBody:
    companions = [column for columns in layout.values.values() for column in columns]
    text_readers = {
        column: _TextColumnReader()
        for column in (layout.analyte, *companions, *layout.sample_columns, *layout.categories, *layout.where)
        if column
    }
    time, reader = _TextColumnReader(), ValueCellReader()
    cells: dict[Column, list[ValueCells]] = defaultdict(list)
    rows, ragged, choices, filled = [], [], [], set()
    height = count = 0

    for whole in table.batches(layout.header.row, len(layout.header.columns)):
        _check_repeated_headers(whole, layout)
        filled |= {index for index, text in enumerate(whole.text) if text.null_count() < len(text)}
        time.add(_time_text(whole, layout))
        for column, text_reader in text_readers.items():
            text_reader.add(whole.text[column.index])
        choices.append(_chosen_rows(whole, layout))
        batch = whole.filter(choices[-1])
        if len(batch.row_numbers):
            texts = [batch.text[column.index] for column in layout.values]
            numbers = batch.numbers and [batch.numbers[column.index] for column in layout.values]
            parts = reader.read(texts, numbers, height)
            for column, part in zip(layout.values, parts, strict=True):
                cells[column].append(part)
                count += len(part.at)
            check_limit(count, options.max_values, "values")
            rows.append(batch.row_numbers)
            ragged.append(batch.ragged)
            height += len(batch.row_numbers)

    if not choices:
        raise refusal("no_rows", "There are no rows under the header.", "Export some samples.", layout.header.row)
    chosen = np.concatenate(choices)
    finished = {column: text_reader.finish(chosen) for column, text_reader in text_readers.items()}
    if not height:
        held = "; ".join(f"{column.label} holds {listed(finished[column].texts)}" for column in layout.where)
        raise refusal("no_rows", f"No row passes the filter: {held}.", f"Correct {option('where')}.")
    return TableBody(
        row_numbers=np.concatenate(rows),
        ragged=np.concatenate(ragged),
        time=time.finish(chosen),
        text_columns=finished,
        cells={column: ValueCells.join(cells.pop(column)) for column in layout.values},
        spellings=Spellings(reader),
        filled=filled,
        filtered_out=len(chosen) - height,
    )


def _chosen_rows(batch: Batch, layout: Layout) -> Mask:
    chosen = np.ones(len(batch.row_numbers), bool)
    for column, wanted in layout.where.items():
        chosen &= batch.text[column.index].fill_null("").str.strip_chars().is_in(list(wanted)).to_numpy()
    return chosen


def _time_text(batch: Batch, layout: Layout) -> pl.Series:
    """Each row's time as one text."""
    text = batch.text[layout.time[0].index].str.strip_chars()
    for column in layout.time[1:]:
        part = batch.text[column.index].str.strip_chars().fill_null("")
        if column.role != Role.ZONE:
            text = text.str.replace(MIDNIGHT, "")
            part = part.str.replace(r"^(\d\d?)$", "${1}h").str.replace(r"^(\d)(\d\d)$", "${1}:${2}")
            part = part.replace("", "(no time of day)")  # which must not pass for midnight
        text = text + " " + part
    if text.null_count():  # a summary row has its name in the first column, wherever the time is
        first = batch.text[0]
        text = text.fill_null(first.set(~first.str.contains(SUMMARY_ROW).fill_null(False), None))
    return text.str.head(LONGEST_TIME + 1) if (text.str.len_bytes() > LONGEST_TIME).any() else text


def _check_repeated_headers(batch: Batch, layout: Layout) -> None:
    """Exports that were joined repeat their header. That is harmless, unless the columns change with it."""
    time = layout.time[0]
    for at in batch.text[time.index].str.contains(time.label, literal=True).arg_true():
        cells = [text[at] or "" for text in batch.text]
        is_header = tidy(cells[time.index]) == tidy(time.title)
        if is_header and (batch.ragged[at] or list(map(fold, cells)) != list(map(fold, layout.header.titles))):
            message = "A second header starts here, with other columns than the first."
            raise refusal("second_header", message, "Send each table as a file of its own.", int(batch.row_numbers[at]))
