"""Columns of values, read a batch at a time and kept as numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.labfiles.reading import Indices, Mask, quoted, refusal
from app.labfiles.table import Batch
from app.labfiles.values import AMBIGUOUS, DECIMAL_FIX, Kind, Mark, Written, read_value

# Polars reads the bare numbers, and only their mark is kept: a spelling's position here is mark + 2 * ambiguous.
_BARE = [
    Written(Kind.NUMBER),
    Written(Kind.NUMBER, mark=Mark.POINT),
    Written(Kind.NUMBER, mark=Mark.COMMA),
    Written(Kind.NUMBER, mark=Mark.POINT, ambiguous=True),
    Written(Kind.NUMBER, mark=Mark.COMMA, ambiguous=True),
]


@dataclass
class Cells:
    """The cells of a column that are not blank."""

    at: Indices  # positions among the table's rows
    value: NDArray[np.float64]
    spelling: Indices  # positions in the arrays of `Spellings`

    def take(self, index: Indices | Mask | slice) -> "Cells":
        return Cells(self.at[index], self.value[index], self.spelling[index])

    @staticmethod
    def join(parts: list["Cells"]) -> "Cells":
        return Cells(
            np.concatenate([part.at for part in parts]),
            np.concatenate([part.value for part in parts]),
            np.concatenate([part.spelling for part in parts]),
        )


class CellReader:
    """Reads bare numbers in bulk, and every other distinct text once."""

    def __init__(self) -> None:
        self.positions: dict[str, int] = {}
        self.written = list(_BARE)

    def read(self, batch: Batch, columns: list[int], first: int) -> list[Cells]:
        """Read these columns as one, since a call to Polars costs as much as a thousand cells."""
        height = len(batch.rows)
        text = pl.concat([batch.text[column] for column in columns])
        filled = np.flatnonzero(text.is_not_null().to_numpy())
        text = text.drop_nulls()
        if batch.numbers is None:
            value, spelling = self._read_text(text)
        else:
            value = pl.concat([batch.numbers[column] for column in columns]).to_numpy()[filled]
            spelling = np.zeros(len(filled), np.int32)
            untyped = np.flatnonzero(np.isnan(value))
            value[untyped], spelling[untyped] = self._read_text(text.gather(untyped))
        cells = Cells((filled % height + first).astype(np.int32), value, spelling)
        ends = np.searchsorted(filled, np.arange(len(columns) + 1) * height)
        return [cells.take(slice(ends[column], ends[column + 1])) for column in range(len(columns))]

    def _read_text(self, text: pl.Series) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        value = text.cast(pl.Float64, strict=False).to_numpy(writable=True)
        spelling = _bare_spelling(text, ".", Mark.POINT)
        rest = np.flatnonzero(~np.isfinite(value))
        if len(rest):
            text = text.gather(rest).str.strip_chars()
            value[rest] = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
            spelling[rest] = np.maximum(_bare_spelling(text, ".", Mark.POINT), _bare_spelling(text, ",", Mark.COMMA))
            unread = np.flatnonzero(~np.isfinite(value[rest]))
            positions = [self._position(cell) for cell in text.gather(unread).to_list()]
            spelling[rest[unread]] = positions
            value[rest[unread]] = [self.written[position].value for position in positions]
        return value, spelling

    def _position(self, text: str) -> int:
        if text not in self.positions:
            self.positions[text] = len(self.written)
            self.written.append(read_value(text))
        return self.positions[text]


def _bare_spelling(text: pl.Series, character: str, mark: Mark) -> NDArray[np.int32]:
    marked = text.str.contains(character, literal=True).to_numpy()
    ambiguous = marked & text.str.contains(AMBIGUOUS).to_numpy() if marked.any() else marked
    return np.where(marked, mark + 2 * ambiguous, Mark.NONE).astype(np.int32)


class Spellings:
    """What each of a table's spellings says, as arrays that `Cells.spelling` indexes."""

    def __init__(self, reader: CellReader) -> None:
        self.texts = [""] * len(_BARE) + list(reader.positions)
        kinds, _, marks, ambiguous, qualifiers, self.units = zip(*reader.written, strict=True)
        self.kind, self.mark = np.array(kinds, np.int8), np.array(marks, np.int8)
        self.ambiguous, self.qualifier = np.array(ambiguous), np.array(qualifiers, np.int8)

    def used(self, cells: Cells) -> Indices:
        return np.flatnonzero(np.bincount(cells.spelling))

    def proven_marks(self, cells: Cells) -> set[Mark]:
        used = self.used(cells)
        return {Mark(mark) for mark in self.mark[used][~self.ambiguous[used]].tolist()} - {Mark.NONE}


def settle_thousands(
    cells: Cells,
    spellings: Spellings,
    chosen: Mark | None,
    file_marks: set[Mark],
    delimiter: str,
    place: Callable[[int], tuple[int, str]],
) -> None:
    """Scale the numbers like 1,234 whose mark groups thousands, or refuse if nothing settles it.

    The option decides, or else the column's other numbers, or else the file's. Between commas, 1.234 needs no proof,
    and is never taken for 1234 without the option. The same goes for a column of three decimals throughout, unless
    something points to a locale with decimal commas, as semicolons do.
    """
    used = spellings.used(cells)
    marks = spellings.proven_marks(cells) or file_marks
    three_decimals = spellings.ambiguous[used][spellings.kind[used] == Kind.NUMBER].all()
    point_is_usual = delimiter == "," or (delimiter != ";" and three_decimals and not marks)
    for mark in set(spellings.mark[used][spellings.ambiguous[used]].tolist()):
        usual = mark == Mark.POINT and point_is_usual
        if mark == chosen or (not chosen and (marks == {mark} or (usual and marks != {Mark.COMMA}))):
            continue
        doubtful = (spellings.ambiguous & (spellings.mark == mark))[cells.spelling]
        others = np.abs(cells.value[~doubtful & np.isfinite(cells.value)])
        # Among values near 1.2, a 1,234 is more likely a slip of the finger than a thousand times the rest.
        a_slip = len(others) and 0 < others.max() < 3 * np.abs(cells.value[doubtful]).min()
        if not chosen and (len(marks) != 1 or usual or a_slip):
            first = int(doubtful.argmax())
            decimal = f"{cells.value[first]:.3f}"
            text = spellings.texts[cells.spelling[first]] or decimal.replace(".", "." if mark == Mark.POINT else ",")
            message = f"{quoted(text)} may be {decimal} or {decimal.replace('.', '')}, and no other number settles it."
            raise refusal("ambiguous_number", message, DECIMAL_FIX, *place(int(cells.at[first])))
        cells.value[doubtful] = np.rint(cells.value[doubtful] * 1000)
