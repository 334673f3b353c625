"""The rows under the header, reduced batch by batch to compact arrays."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from app.labfiles.cells import CellReader, Cells, Spellings
from app.labfiles.dates import LONGEST, MIDNIGHT
from app.labfiles.layout import Layout
from app.labfiles.names import fold, tidy
from app.labfiles.reading import Indices, Mask, ReadOptions, check_limit, listed, option, refusal
from app.labfiles.table import Batch, Table
from app.labfiles.titles import SUMMARY, Role, role_of


@dataclass(frozen=True)
class Labels:
    """A column of text, as its distinct texts and each row's position among them."""

    texts: list[str]
    codes: Indices

    def distinct(self, at: Indices | slice = slice(None)) -> list[int]:
        """The codes in these rows."""
        return [int(code) for code in np.flatnonzero(np.bincount(self.codes[at]))]


@dataclass(frozen=True)
class Body:
    rows: Indices  # their numbers, as the user sees them
    ragged: Mask
    time: Labels
    labels: dict[int, Labels]
    cells: dict[int, Cells]
    spellings: Spellings
    filled: set[int]  # the columns that hold anything
    filtered_out: int


class _LabelReader:
    def __init__(self) -> None:
        self.categories = pl.Categories.random()
        self.parts: list[pl.Series] = []

    def add(self, text: pl.Series, keep: pl.Series | None) -> None:
        # Rows that are filtered out still lend their texts: any date in the column may settle the order of all.
        codes = text.fill_null("").cast(pl.Categorical(self.categories))
        self.parts.append(codes if keep is None else codes.filter(keep))

    def finish(self) -> Labels:
        texts = self.categories.to_series().drop_nulls().to_list()
        codes = pl.concat(self.parts).to_physical().to_numpy()
        self.parts.clear()
        return Labels(texts, codes.astype(np.min_scalar_type(-len(texts) - 1)))


def read_body(table: Table, layout: Layout, options: ReadOptions) -> Body:
    attributes = {column for roles in layout.attributes.values() for column in roles.values()}
    label_columns = {*attributes, *layout.samples, *layout.where} | ({layout.analyte} - {None})
    time, reader = _LabelReader(), CellReader()
    labels = {column: _LabelReader() for column in label_columns if column is not None}
    cells: dict[int, list[Cells]] = {column: [] for column in layout.values}
    rows, ragged, filled = [], [], set()
    height = count = filtered_out = 0

    for batch in table.batches(layout.header_row, len(layout.titles)):
        _check_repeated_headers(batch, layout)
        filled |= {column for column, text in enumerate(batch.text) if text.null_count() < len(text)}
        keep = _chosen_rows(batch, layout)
        time.add(_time_text(batch, layout), keep)
        for column, labelled in labels.items():
            labelled.add(batch.text[column], keep)
        if keep is not None:
            filtered_out += len(keep) - int(keep.sum())
            batch = _filtered(batch, keep)
        if not len(batch.rows):
            continue

        typed = batch.numbers and [batch.numbers[column] for column in cells]
        for parts, part in zip(
            cells.values(), reader.read([batch.text[column] for column in cells], typed, height), strict=True
        ):
            parts.append(part)
            count += len(part.at)
        check_limit(count, options.max_values, "values")
        rows.append(batch.rows)
        ragged.append(np.zeros(len(batch.rows), bool) if batch.ragged is None else batch.ragged)
        height += len(batch.rows)

    if not height:
        if not filtered_out:
            raise refusal("no_rows", "There are no rows under the header.", "Export some samples.", layout.header_row)
        held = "; ".join(
            f"{layout.title(column)} holds {listed(labels[column].finish().texts)}" for column in layout.where
        )
        raise refusal("no_rows", f"No row passes the filter: {held}.", f"Correct {option('where')}.")
    return Body(
        np.concatenate(rows),
        np.concatenate(ragged),
        time.finish(),
        {column: labelled.finish() for column, labelled in labels.items()},
        {column: Cells.join(cells.pop(column)) for column in layout.values},
        Spellings(reader),
        filled,
        filtered_out,
    )


def _chosen_rows(batch: Batch, layout: Layout) -> pl.Series | None:
    keep = None
    for column, wanted in layout.where.items():
        passes = batch.text[column].fill_null("").str.strip_chars().is_in(list(wanted))
        keep = passes if keep is None else keep & passes
    return keep


def _filtered(batch: Batch, keep: pl.Series) -> Batch:
    mask = keep.to_numpy()
    return Batch(
        batch.rows[mask],
        [text.filter(keep) for text in batch.text],
        batch.numbers and [numbers.filter(keep) for numbers in batch.numbers],
        None if batch.ragged is None else batch.ragged[mask],
    )


def _time_text(batch: Batch, layout: Layout) -> pl.Series:
    """Each row's time as one text."""
    text = batch.text[layout.time[0]].str.strip_chars()
    for column in layout.time[1:]:
        part = batch.text[column].str.strip_chars().fill_null("")
        if role_of(layout.titles[column]) != Role.ZONE:
            # A date whose time of day is blank must not pass for midnight.
            text, part = text.str.replace(MIDNIGHT, ""), part.str.replace(r"^(\d\d?)$", "${1}h").replace("", "?")
            part = part.str.replace(r"^(\d)(\d\d)$", "${1}:${2}")
        text = text + " " + part
    if text.null_count():
        first = batch.text[0]
        text = text.fill_null(first.set(~first.str.contains(SUMMARY).fill_null(False), None))
    return text.str.head(LONGEST + 1) if (text.str.len_bytes() > LONGEST).any() else text


def _check_repeated_headers(batch: Batch, layout: Layout) -> None:
    """Exports that were joined repeat their header. That is harmless, unless the columns change with it."""
    title = layout.titles[layout.time[0]].strip()
    if not title:
        return
    for index in batch.text[layout.time[0]].str.contains(title, literal=True).arg_true():
        cells = [text[index] or "" for text in batch.text]
        if tidy(cells[layout.time[0]]) == tidy(title) and list(map(fold, cells)) != list(map(fold, layout.titles)):
            message = "A second header starts here, with other columns than the first."
            raise refusal("second_header", message, "Send each table as a file of its own.", int(batch.rows[index]))
