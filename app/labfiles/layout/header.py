"""From a table's first rows: which row is the header, and what each column looks like."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from app.labfiles.export import restore_text
from app.labfiles.layout.roles import Role, role_of
from app.labfiles.options import Expected
from app.labfiles.parse.names import fold, match_names, tidy
from app.labfiles.parse.time_column import holds_time, is_date
from app.labfiles.parse.units import is_unit
from app.labfiles.parse.values import is_number
from app.labfiles.problems import listed, option, quoted, refusal

_SAMPLE_ROWS = 30


@dataclass(frozen=True, eq=False)
class Column:
    index: int
    title: str  # as written
    role: Role | None  # going by the title alone
    declared: bool  # whether the title names a declared variable
    unit: str  # from the row under the header
    cells: list[str]  # the first few that are not blank

    @property
    def label(self) -> str:
        return self.title.strip() or f"column {self.index + 1}"

    def mostly(self, test: Callable[[str], bool]) -> bool:
        """Whether at least half of the cells pass, looking no further than it takes to know."""
        needed, spare = (len(self.cells) + 1) // 2, len(self.cells) // 2
        for cell in self.cells:
            needed, spare = (needed - 1, spare) if test(cell) else (needed, spare - 1)
            if needed == 0 or spare < 0:
                return needed == 0
        return False


@dataclass(frozen=True)
class Header:
    row: int
    units_row: int
    columns: list[Column]

    @property
    def titles(self) -> list[str]:
        return [column.title for column in self.columns]

    def column_titled(self, title: str, option_name: str) -> Column:
        found = [column for column in self.columns if tidy(column.label) == tidy(title)]
        found = found or [column for column in self.columns if fold(column.label) == fold(title)]
        if len(found) != 1:
            message = f"{'More than one' if found else 'No'} column has the title {quoted(title)}."
            fix = f"In {option(option_name)}, give a title that occurs once among {listed(self.titles)}."
            raise refusal("unknown_column", message, fix, self.row)
        return found[0]


def read_header(head: dict[int, list[str]], expected: Sequence[Expected] | None) -> Header:
    row = _header_row(head, expected)
    titles = [restore_text(title) for title in head[row]]
    if _continues(titles, lower := head.get(row + 1, [])):
        row, titles = row + 1, [below if below.strip() else above for above, below in zip(titles, lower, strict=True)]
    blank = [""] * len(titles)
    below = {at: [cell.strip() for cell in (cells + blank)[: len(blank)]] for at, cells in head.items() if at > row}
    if not below:
        raise refusal("no_rows", "There are no rows under the header.", "Export some samples.", row)

    preamble = takewhile(lambda at: not holds_time(below[at]), below)
    units_row = next((at for at in preamble if _is_units(below[at])), row)
    rows = list(islice(filter(holds_time, below.values()), _SAMPLE_ROWS)) or list(below.values())
    declared = match_names(titles, expected or ())
    columns = [
        Column(index, title, role_of(title), title in declared, unit.strip("()[]"), list(filter(None, cells)))
        for index, (title, unit, *cells) in enumerate(zip(titles, below.get(units_row, blank), *rows, strict=True))
    ]
    return Header(row, units_row, columns)


def _continues(upper: list[str], lower: list[str]) -> bool:
    """Whether the names are in the lower row, under a merged cell such as Oxides."""
    if len(upper) != len(lower) or holds_time(lower) or _is_units(lower) or any(map(is_number, lower)):
        return False
    return any(below.strip() and not above.strip() for above, below in zip(upper[1:], lower[1:], strict=True))


def _is_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell not in ("", "-", "1")]
    units = sum(map(is_unit, filled))
    return units > 0 and 3 * units >= len(filled) and not any(map(is_number, filled))


class _Likeness(NamedTuple):
    """How much a row looks like a header. Rows compare field by field."""

    names_variables: bool
    names_time: bool
    name_count: int


class _Candidate(NamedTuple):
    likeness: _Likeness
    row: int


def _header_row(head: dict[int, list[str]], expected: Sequence[Expected] | None) -> int:
    """The row most like a header that has samples under it. Title rows may hold dates too, but are less like one."""
    best: _Candidate | None = None  # of those with a time under them
    pending: _Candidate | None = None  # the best since the last row with a time
    samples = 0
    for row, cells in head.items():
        filled = [cell for cell in cells if cell.strip()]
        # Under `time,101,45001` the numbers are tags.
        numbered = role_of(filled[0]) == Role.TIME and not any(map(is_date, filled))
        if holds_time(filled) and not numbered:
            if pending and (best is None or pending.likeness > best.likeness):
                best, samples = pending, 0
            pending = None
            samples += any(map(is_number, filled))
            if best and best.likeness.names_variables and samples > 1:
                break
        elif numbered or len(filled) == 1 or not all(map(is_number, filled[1:])):
            likeness = _likeness(filled, expected)
            if pending is None or likeness >= pending.likeness:
                pending = _Candidate(likeness, row)
    if found := best or pending:
        return found.row
    if not head:
        raise refusal("no_rows", "The file is empty.", "Export some samples.")
    raise refusal("no_header", "No row names the columns.", "Add a header such as time,CaO,SiO2.", min(head))


def _likeness(cells: list[str], expected: Sequence[Expected] | None) -> _Likeness:
    roles = set(map(role_of, cells))
    may_be_wide = len(cells) > 1 if expected is None else bool(match_names(cells, expected))
    return _Likeness(
        names_variables=Role.VALUE in roles or may_be_wide,
        names_time=Role.TIME in roles,
        name_count=sum(not is_unit(cell) and not is_number(cell) for cell in cells),
    )
