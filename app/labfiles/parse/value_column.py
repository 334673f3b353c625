"""Columns of values, read a batch at a time and kept as numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.labfiles.arrays import Indices, Mask
from app.labfiles.parse.values import AMBIGUOUS_NUMBER, DECIMAL_FIX, DecimalMark, ParsedValue, ValueKind, read_value
from app.labfiles.problems import quoted, refusal

# Polars reads the bare numbers, and only their mark is kept: a spelling's position here is mark + 2 * ambiguous.
_BARE = [
    ParsedValue(ValueKind.NUMBER),
    ParsedValue(ValueKind.NUMBER, mark=DecimalMark.POINT),
    ParsedValue(ValueKind.NUMBER, mark=DecimalMark.COMMA),
    ParsedValue(ValueKind.NUMBER, mark=DecimalMark.POINT, ambiguous=True),
    ParsedValue(ValueKind.NUMBER, mark=DecimalMark.COMMA, ambiguous=True),
]


@dataclass
class ValueCells:
    """The cells of a column that are not blank."""

    at: Indices  # positions among the table's rows
    value: NDArray[np.float64]
    spelling: Indices  # positions in the arrays of `Spellings`

    def take(self, index: Indices | Mask | slice) -> "ValueCells":
        return ValueCells(self.at[index], self.value[index], self.spelling[index])

    @staticmethod
    def join(parts: list["ValueCells"]) -> "ValueCells":
        return ValueCells(
            np.concatenate([part.at for part in parts]),
            np.concatenate([part.value for part in parts]),
            np.concatenate([part.spelling for part in parts]),
        )


class ValueCellReader:
    """Reads bare numbers in bulk, and every other distinct text once."""

    def __init__(self) -> None:
        self.positions: dict[str, int] = {}
        self.written = list(_BARE)

    def read(self, columns: list[pl.Series], numbers: list[pl.Series] | None, first: int) -> list[ValueCells]:
        """Read these columns as one, since a call to Polars costs as much as a thousand cells.

        `numbers` has the cells that a workbook stores as numbers, and `first` is the position of the first row.
        """
        height = len(columns[0])
        text = pl.concat(columns)
        filled = np.flatnonzero(text.is_not_null().to_numpy())
        text = text.drop_nulls()
        if numbers is None:
            value, spelling = self._read_text(text)
        else:
            value = pl.concat(numbers).to_numpy()[filled]
            spelling = np.zeros(len(filled), np.int32)
            untyped = np.flatnonzero(np.isnan(value))
            value[untyped], spelling[untyped] = self._read_text(text.gather(untyped))
        cells = ValueCells((filled % height + first).astype(np.int32), value, spelling)
        ends = np.searchsorted(filled, np.arange(len(columns) + 1) * height)
        return [cells.take(slice(ends[column], ends[column + 1])) for column in range(len(columns))]

    def _read_text(self, text: pl.Series) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        value = text.cast(pl.Float64, strict=False).to_numpy(writable=True)
        spelling = _bare_spelling(text, ".", DecimalMark.POINT)
        rest = np.flatnonzero(~np.isfinite(value))
        if len(rest):
            text = text.gather(rest).str.strip_chars()
            value[rest] = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
            spelling[rest] = np.maximum(
                _bare_spelling(text, ".", DecimalMark.POINT), _bare_spelling(text, ",", DecimalMark.COMMA)
            )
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


def _bare_spelling(text: pl.Series, character: str, mark: DecimalMark) -> NDArray[np.int32]:
    marked = text.str.contains(character, literal=True).to_numpy()
    ambiguous = marked & text.str.contains(AMBIGUOUS_NUMBER).to_numpy() if marked.any() else marked
    return np.where(marked, mark + 2 * ambiguous, DecimalMark.NONE).astype(np.int32)


class Spellings:
    """What each of a table's spellings says, as arrays that `ValueCells.spelling` indexes."""

    def __init__(self, reader: ValueCellReader) -> None:
        self.texts = [""] * len(_BARE) + list(reader.positions)
        kinds, _, marks, ambiguous, qualifiers, self.units = zip(*reader.written, strict=True)
        self.kind, self.mark = np.array(kinds, np.int8), np.array(marks, np.int8)
        self.ambiguous, self.qualifier = np.array(ambiguous), np.array(qualifiers, np.int8)

    def used(self, cells: ValueCells) -> Indices:
        return np.flatnonzero(np.bincount(cells.spelling))

    def proven_marks(self, cells: ValueCells) -> set[DecimalMark]:
        used = self.used(cells)
        return {DecimalMark(mark) for mark in self.mark[used][~self.ambiguous[used]].tolist()} - {DecimalMark.NONE}


def settle_thousands(
    cells: ValueCells,
    spellings: Spellings,
    chosen: DecimalMark | None,
    file_marks: set[DecimalMark],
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
    three_decimals = spellings.ambiguous[used][spellings.kind[used] == ValueKind.NUMBER].all()
    point_is_usual = delimiter == "," or (delimiter != ";" and three_decimals and not marks)
    for mark in set(spellings.mark[used][spellings.ambiguous[used]].tolist()):
        usual = mark == DecimalMark.POINT and point_is_usual
        proven_decimal = marks == {mark}
        presumed_decimal = usual and marks != {DecimalMark.COMMA}
        is_decimal = mark == chosen if chosen else proven_decimal or presumed_decimal
        if is_decimal:
            continue
        doubtful = (spellings.ambiguous & (spellings.mark == mark))[cells.spelling]
        others = np.abs(cells.value[~doubtful & np.isfinite(cells.value)])
        # Among values near 1.2, a 1,234 is more likely a slip of the finger than a thousand times the rest.
        a_slip = len(others) and 0 < others.max() < 3 * np.abs(cells.value[doubtful]).min()
        if not chosen and (len(marks) != 1 or usual or a_slip):
            first = int(doubtful.argmax())
            decimal = f"{cells.value[first]:.3f}"
            text = spellings.texts[cells.spelling[first]] or decimal.replace(
                ".", "." if mark == DecimalMark.POINT else ","
            )
            message = f"{quoted(text)} may be {decimal} or {decimal.replace('.', '')}, and no other number settles it."
            raise refusal("ambiguous_number", message, DECIMAL_FIX, *place(int(cells.at[first])))
        cells.value[doubtful] = np.rint(cells.value[doubtful] * 1000)
