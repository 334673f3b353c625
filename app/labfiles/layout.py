"""From a table's first rows: where the header is, and what each column holds."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile

from app.labfiles.dates import MIDNIGHT, is_clock, is_date, is_timestamp
from app.labfiles.export import restore_text
from app.labfiles.names import fold, match_names, tidy
from app.labfiles.reading import Expected, ReadOptions, Unreadable, listed, option, quoted, refusal
from app.labfiles.titles import Role, attribute_of, nearness_to_sampling, rank, role_of
from app.labfiles.units import is_unit
from app.labfiles.values import Kind, read_quality, read_value

_SAMPLE_ROWS = 30
_ATTRIBUTES = (Role.QUALITY, Role.STATUS, Role.QUALIFIER, Role.UNIT)


@dataclass
class Layout:
    """Columns are given by their positions."""

    header_row: int
    titles: list[str]
    units_row: int
    units: list[str]  # blanks, if there is no such row
    time: list[int] = field(default_factory=list)  # one column, or a date, a time of day and perhaps a zone
    analyte: int | None = None  # only in a long table
    values: list[int] = field(default_factory=list)
    attributes: dict[int, dict[Role, int]] = field(default_factory=dict)  # for each value column: quality, unit, ...
    samples: dict[int, Role] = field(default_factory=dict)  # the columns that say which sample a row is
    where: dict[int, set[str]] = field(default_factory=dict)

    def title(self, column: int) -> str:
        return self.titles[column].strip() or f"column {column + 1}"

    @property
    def time_title(self) -> str:
        return " + ".join(map(self.title, self.time))


def find_layout(head: dict[int, list[str]], expected: Sequence[Expected] | None, options: ReadOptions) -> Layout:
    header_row = _find_header(head, expected)
    titles = [restore_text(title) for title in head[header_row]]
    width = len(titles)
    below = {row: (cells + [""] * width)[:width] for row, cells in head.items() if row > header_row}
    preamble = takewhile(lambda row: not _is_data(below[row]), below)
    units_row = next((row for row in preamble if _is_units(below[row])), header_row)
    units = below.get(units_row, [""] * width)
    rows = list(islice(filter(_is_data, below.values()), _SAMPLE_ROWS)) or list(below.values())[:_SAMPLE_ROWS]
    if not rows:
        raise refusal("no_rows", "There are no rows under the header.", "Export some samples.", header_row)

    layout = Layout(header_row, titles, units_row, [unit.strip().strip("()[]") for unit in units])
    columns = [[cell.strip() for cell in column if cell.strip()] for column in zip(*rows, strict=True)]
    declared = match_names(titles, expected or ())
    roles = [role_of(title) for title in titles]
    for title, value in options.where:
        layout.where.setdefault(_column_titled(layout, title, "where"), set()).add(value.strip())
    layout.time = _find_time(layout, columns, roles, set(declared), options.time_column)

    free = [column for column in range(len(titles)) if column not in layout.time]
    if long := _find_long(layout, free, columns, roles, expected):
        layout.analyte, layout.values = long[0], [long[1]]
    elif expected is None:
        layout.values = [column for column in free if _may_be_variable(titles[column], roles[column], columns[column])]
        layout.values = [column for column in layout.values if column not in layout.where]
    else:
        layout.values = [column for column in free if titles[column] in declared]
    if not layout.values:
        raise no_variables(titles, expected, header_row)

    free = [column for column in free if column not in layout.values and column != layout.analyte]
    layout.attributes = _find_attributes(layout, free, roles)
    for column in free:
        if (role := roles[column]) in (Role.SAMPLE_ID, Role.SAMPLE, Role.POINT):
            layout.samples[column] = role
    return layout


def no_variables(names: Sequence[str], expected: Sequence[Expected] | None, row: int) -> Unreadable:
    if expected is None:
        return refusal(
            "no_variables", f"None of {listed(names)} holds numbers.", "Check the header and the values.", row
        )
    fix = f"Use the names {listed(variable.name for variable in expected)}, or give the variables aliases."
    return refusal("no_variables", f"None of {listed(names)} is a variable of the stream.", fix, row)


def _is_number(cell: str) -> bool:
    return read_value(cell).kind == Kind.NUMBER


def _is_spelled_date(cell: str) -> bool:
    return not cell.isdecimal() and is_date(cell)


def _mostly(cells: Sequence[str], test: Callable[[str], bool]) -> bool:
    """Whether at least half pass, looking no further than it takes to know."""
    needed, spare = (len(cells) + 1) // 2, len(cells) // 2
    for cell in cells:
        needed, spare = (needed - 1, spare) if test(cell) else (needed, spare - 1)
        if needed == 0 or spare < 0:
            break
    return bool(cells) and needed == 0


def _is_data(cells: list[str]) -> bool:
    return any(is_date(cell) or is_timestamp(cell) for cell in cells)


def _is_units(cells: list[str]) -> bool:
    return any(map(is_unit, cells)) and not any(_is_number(cell) and cell.strip() != "1" for cell in cells)


def _find_header(head: dict[int, list[str]], expected: Sequence[Expected] | None) -> int:
    """The row most like a header that has samples under it. Title rows, which may hold dates too, are less like one."""
    best = pending = None
    for row, cells in head.items():
        filled = [cell for cell in cells if cell.strip()]
        if _is_data(filled):
            if pending and (best is None or pending[0] > best[0]):
                best = pending
            pending = None
            if best and best[0][:2] == (True, True) and any(map(_is_number, filled)):
                break
        elif not all(map(_is_number, filled[1:] or [""])):
            roles = set(map(role_of, filled))
            names = Role.VALUE in roles or (
                len(filled) > 1 if expected is None else bool(match_names(filled, expected))
            )
            likeness = (names, Role.TIME in roles, sum(not is_unit(cell) for cell in filled))
            if pending is None or likeness >= pending[0]:
                pending = (likeness, row)
    if found := best or pending:
        return found[1]
    if not head:
        raise refusal("no_rows", "The file is empty.", "Export some samples.")
    raise refusal("no_header", "No row names the columns.", "Add a header such as time,CaO,SiO2.", next(iter(head)))


def _column_titled(layout: Layout, title: str, option_name: str) -> int:
    for key in (tidy, fold):
        found = [column for column in range(len(layout.titles)) if key(layout.title(column)) == key(title)]
        if found:
            break
    if len(found) != 1:
        message = f"{'More than one' if found else 'No'} column has the title {quoted(title)}."
        fix = f"In {option(option_name)}, name a column whose title is unique. The titles are {listed(layout.titles)}."
        raise refusal("unknown_column", message, fix, layout.header_row)
    return found[0]


def _find_time(
    layout: Layout, columns: list[list[str]], roles: list[Role | None], declared: set[str], chosen: str | None
) -> list[int]:
    titles = layout.titles
    if chosen and "+" in chosen and fold(chosen) not in map(fold, titles):
        return [_column_titled(layout, title, "time_column") for title in chosen.split("+")]

    titled = [column for column, role in enumerate(roles) if role == Role.TIME]
    clocks = [column for column, cells in enumerate(columns) if _mostly(cells, is_clock)]
    spelled = [column for column, cells in enumerate(columns) if _mostly(cells, _is_spelled_date)]
    others = [column for column in spelled if column not in titled and (roles[column] or titles[column] in declared)]
    # A number such as 20260301 or 46082 is a time only under a title that says so.
    candidates = [
        [column for column in spelled if column not in others],
        [column for column in titled if _is_data(columns[column])],
        others,
    ]
    # The time of reporting stands in only where no column claims to be the time of sampling.
    if any(nearness_to_sampling(titles[column]) and column not in clocks for column in titled):
        candidates = [[column for column in some if nearness_to_sampling(titles[column])] for some in candidates]
    dates = next(filter(None, candidates), [])
    clocks = [column for column in clocks if column not in dates]
    if chosen:
        column = _column_titled(layout, chosen, "time_column")
        dates, clocks = (dates, [column]) if column in clocks else ([column], clocks)
    if not dates:
        example = next((f" It starts with {quoted(cell)}." for column in titled for cell in columns[column]), "")
        fix = f"Write the times like 2026-03-01 08:00, or name their column with {option('time_column')}."
        title = layout.title(titled[0]) if titled else None
        raise refusal("no_time_column", f"No column holds dates.{example}", fix, layout.header_row, title)

    found = [_only_time(layout, dates)]
    if all(":" not in cell or re.search(MIDNIGHT, cell) for cell in columns[found[0]]):
        hours = [
            column
            for column in titled
            if titles[column] not in declared and _are_hours(titles[column], columns[column])
        ]
        nearness = min(nearness_to_sampling(titles[found[0]]), 1)
        clocks = [column for column in clocks or hours if nearness_to_sampling(titles[column]) >= nearness]
        if clocks := [column for column in clocks if column != found[0]]:
            found.append(found[0] + 1 if found[0] + 1 in clocks else _only_time(layout, clocks))
    return found + [column for column, role in enumerate(roles) if role == Role.ZONE][:1]


def _are_hours(title: str, cells: list[str]) -> bool:
    """Whether a column beside the dates holds times of day written as numbers, such as 8, 0800 or 08.00."""
    return fold(title) in ("time", "hour", "sampletime", "zeit", "uhrzeit", "时间") and _mostly(cells, _is_number)


def _only_time(layout: Layout, candidates: list[int]) -> int:
    nearness = {column: nearness_to_sampling(layout.titles[column]) for column in candidates}
    best = [column for column in candidates if nearness[column] == max(nearness.values())]
    if len(best) > 1:
        message = f"Each of {listed(map(layout.title, best))} may be the time of sampling."
        raise refusal("ambiguous_time_column", message, f"Name one with {option('time_column')}.", layout.header_row)
    return best[0]


def _find_long(
    layout: Layout,
    free: list[int],
    columns: list[list[str]],
    roles: list[Role | None],
    expected: Sequence[Expected] | None,
) -> tuple[int, int] | None:
    """The analyte and value columns, if the table has a row for each value."""

    def with_role(role: Role) -> list[int]:
        return sorted(
            (column for column in free if roles[column] == role), key=lambda at: rank(layout.titles[at], role)
        )

    declared = match_names(layout.titles, expected or ())
    values, analytes = with_role(Role.VALUE), with_role(Role.ANALYTE)
    if not values and (
        any(layout.titles[column] in declared for column in free) or (expected is None and not analytes)
    ):
        return None
    numeric = [column for column in free if _mostly(columns[column], _is_number)]
    analytes = [
        column for column in analytes if column not in numeric or fold(layout.titles[column]) in ("variable", "tagid")
    ]
    worded = [column for column in free if column not in numeric]
    naming = [column for column in analytes + worded if match_names(set(columns[column]), expected or ())]
    values = values or [column for column in numeric if roles[column] is None]
    if not (naming or analytes) or not values or (roles[values[0]] is None and len(values) > 1):
        return None
    if not naming and any(layout.titles[column] in declared for column in numeric if column not in values):
        return None  # a wide table that happens to have a Name and a Result
    if (
        roles[values[0]] is None
        and not naming
        and fold(layout.titles[analytes[0]]) in ("name", "test", "analysis", "item")
    ):
        return None
    if sum(fold(layout.titles[column]) == fold(layout.titles[values[0]]) for column in values) > 1:
        raise refusal(
            "duplicate_column",
            "Several columns hold the value.",
            "Keep one.",
            layout.header_row,
            layout.title(values[0]),
        )
    return (naming or analytes)[0], values[0]


def _may_be_variable(title: str, role: Role | None, cells: list[str]) -> bool:
    """Whether to try a column as a variable when none is declared. Its whole content decides later."""
    if attribute := attribute_of(title):
        role = attribute[1]
    if role in (Role.QUALITY, Role.STATUS):  # or else it is the product's quality, or a pump's state
        return _mostly(cells, _is_number) and not (
            "192" in cells and all(read_quality(cell) is not None or cell == "0" for cell in cells)
        )
    if role in (Role.ANALYTE, Role.TIME, Role.UNIT, Role.QUALIFIER):
        return _mostly(
            cells, lambda cell: _is_number(cell) and not (role == Role.TIME and len(cell) > 7 and _is_data([cell]))
        )
    return role in (None, Role.VALUE) and not _mostly(cells, _is_spelled_date)


def _find_attributes(layout: Layout, free: list[int], roles: list[Role | None]) -> dict[int, dict[Role, int]]:
    """A lone Quality column is about the whole row. `CaO quality`, or one of several, is about one variable."""
    attributes: dict[int, dict[Role, int]] = defaultdict(dict)
    for column in free:
        role, owners = roles[column], layout.values
        if role in _ATTRIBUTES and roles.count(role) > 1:
            owners = [owner for owner in owners if owner < column][-1:]
        elif role not in _ATTRIBUTES and (attribute := attribute_of(layout.titles[column])):
            name, role = attribute
            owners = [owner for owner in owners if match_names([layout.titles[owner]], [Expected(name)])]
        if role in _ATTRIBUTES:
            for owner in owners:
                attributes[owner][role] = column
    return {column: attributes[column] for column in layout.values}
