"""A grid of cells, whether it came from text or from a workbook."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from app.labfiles.arrays import Indices, Mask
from app.labfiles.understood import CsvSource, SheetSource

HEAD_ROWS = 200
BATCH_CELLS = 1_000_000


class Batch(NamedTuple):
    """Some consecutive rows."""

    row_numbers: Indices  # as the user sees them
    text: list[pl.Series]  # for each column; null where blank
    ragged: Mask  # the rows whose cells cannot be lined up with the header's
    numbers: list[pl.Series] | None = None  # in a workbook: the cells that are stored as numbers

    def filter(self, chosen: Mask) -> "Batch":
        if chosen.all():
            return self
        mask = pl.Series(chosen)
        numbers = self.numbers and [cells.filter(mask) for cells in self.numbers]
        return Batch(
            self.row_numbers[chosen], [cells.filter(mask) for cells in self.text], self.ragged[chosen], numbers
        )


@dataclass(frozen=True)
class Table:
    head: dict[int, list[str]]  # the first rows that are not empty, by their numbers
    batches: Callable[[int, int], Iterator[Batch]]  # given a row's number and its width, the rows after it
    source: CsvSource | SheetSource
