"""Which cells belong to which variable, in a wide or a long table, and in what unit."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.labfiles.arrays import Indices
from app.labfiles.assemble.table_body import TableBody
from app.labfiles.export import restore_text
from app.labfiles.layout.columns import Layout, no_variables
from app.labfiles.layout.header import Column
from app.labfiles.layout.roles import Role
from app.labfiles.limits import MAX_COLUMNS, MAX_NAMES, check_limit
from app.labfiles.options import Expected
from app.labfiles.parse.names import declared_units, fold, is_symbol, match_names, tidy
from app.labfiles.parse.units import is_unit, split_unit, usual_unit
from app.labfiles.parse.value_column import ValueCells
from app.labfiles.parse.values import ValueKind
from app.labfiles.problems import quoted, refusal


@dataclass
class FoundVariable:
    """A variable as a table holds it."""

    variable: Expected
    names: list[str]  # as the file spells it
    column: Column
    rows: Indices  # positions of the rows in which it could have a value
    cells: ValueCells


def find_variables(
    body: TableBody, layout: Layout, expected: Sequence[Expected] | None
) -> tuple[list[FoundVariable], list[str]]:
    """The variables, and the names of the columns and analytes that were not used."""
    if layout.analyte:
        found, analytes = _long(body, layout, layout.analyte, expected)
    else:
        found, analytes = _wide(body, layout, expected), []
    if not found:
        raise no_variables(analytes or layout.header.titles, expected, layout.header.row)
    used = {*layout.time, *layout.where, layout.analyte}
    for one in found:
        used |= {one.column, *layout.values[one.column]}
    columns = [column for column in layout.header.columns if column.title.strip() or column.index in body.filled]
    return found, [column.label for column in columns if column not in used] + analytes


def _wide(body: TableBody, layout: Layout, expected: Sequence[Expected] | None) -> list[FoundVariable]:
    if expected is None:
        columns = [column for column in layout.values if _is_numeric(body.cells[column], body)]
        variables = _discover([column.title for column in columns])
    else:
        columns, variables = list(layout.values), _declared(layout.header.titles, expected)
    rows = np.arange(len(body.row_numbers))
    found: dict[str, FoundVariable] = {}
    for column in columns:
        variable = variables[column.title]
        if twin := found.get(variable.name):
            message = f"Columns {twin.column.index + 1} and {column.index + 1} both hold {quoted(variable.name)}."
            raise refusal("duplicate_column", message, "Rename or remove one.", layout.header.row, column.label)
        found[variable.name] = FoundVariable(variable, [column.title], column, rows, body.cells.pop(column))
    return list(found.values())


def _long(
    body: TableBody, layout: Layout, analyte: Column, expected: Sequence[Expected] | None
) -> tuple[list[FoundVariable], list[str]]:
    text_column, (column,) = body.text_columns[analyte], layout.values
    cells = body.cells.pop(column)
    names = {code: restore_text(text_column.texts[code]) for code in text_column.distinct()}
    check_limit(len(names), MAX_NAMES, "analytes")
    # A repeated header is no analyte, and neither is a blank unless numbers would be lost with it.
    numbered = set(text_column.distinct(cells.at[np.isfinite(cells.value)]))
    names = {code: name for code, name in names.items() if code in numbered or name.strip() not in ("", analyte.label)}
    given = [name for name in names.values() if name.strip()]
    if expected is None:
        check_limit(len(given), MAX_COLUMNS, "variables")
        variables = {name: Expected(name) for name in given} if layout.is_export else _discover(given, unify=True)
    else:
        variables = _declared(given, expected)

    spelled = defaultdict(list)
    for code, name in names.items():
        if name in variables:
            spelled[variables[name]].append(code)
    group_of = np.full(len(text_column.texts), len(spelled), np.min_scalar_type(len(spelled)))
    for group, codes in enumerate(spelled.values()):
        group_of[codes] = group

    groups = group_of[text_column.codes]
    rows_of, cells_of = _split(groups, len(spelled)), _split(groups[cells.at], len(spelled))
    found = [
        FoundVariable(variable, [names[code] for code in codes], column, rows, cells.take(index))
        for (variable, codes), rows, index in zip(spelled.items(), rows_of, cells_of, strict=True)
    ]
    found = [one for one in found if expected is not None or _is_numeric(one.cells, body)]
    used = {name for one in found for name in one.names}
    return found, [name.strip() or "(blank)" for name in names.values() if name not in used]


def _split(groups: Indices, count: int) -> list[Indices]:
    """The positions of each of the groups 0 to count - 1, in order."""
    ends = np.cumsum(np.bincount(groups, minlength=count))
    return list(np.split(np.argsort(groups, kind="stable").astype(np.int32), ends)[:count])


def _is_numeric(cells: ValueCells, body: TableBody) -> bool:
    numbers, _, malformed = np.bincount(body.spellings.kind[cells.spelling], minlength=len(ValueKind))
    return bool(numbers >= malformed)


def _declared(names: list[str], expected: Sequence[Expected]) -> dict[str, Expected]:
    variables = {variable.name: variable for variable in expected}
    return {given: variables[name] for given, name in match_names(names, expected).items()}


def _discover(names: list[str], unify: bool = False) -> dict[str, Expected]:
    """Name each variable without its unit, unless only the unit tells it from another.

    With `unify`, names that differ only as CaO and CAO do take the first one's spelling.
    """
    parts = {name: split_unit(tidy(name)) for name in names}
    units = Counter(bare for bare, _ in {(bare, usual_unit(unit or "")) for bare, unit in parts.values()})
    first: dict[str, Expected] = {}
    variables = {}
    for name, (bare, _) in parts.items():
        short = bare if units[bare] == 1 else tidy(name)
        variables[name] = first.setdefault(fold(short) if unify and not is_symbol(short) else short, Expected(short))
    return variables


def unit_of(found: FoundVariable, body: TableBody, layout: Layout, at: Indices) -> str | None:
    """The unit that the file gives for the values in the rows `at`, wherever it does. Two that disagree are refused."""
    variable, column, header = found.variable, found.column, layout.header
    seen: list[tuple[str | None, int, str]] = [(column.unit, header.units_row, column.label)]
    if not layout.is_export:
        also = declared_units([variable])
        for name in dict.fromkeys([*found.names, column.title]):
            unit = split_unit(name, also)[1] or split_unit(name.replace("_", " "), also)[1]
            seen.append((unit, header.row, column.label))
    for beside, role in layout.values[column].items():
        if role == Role.UNIT:
            text_column = body.text_columns[beside]
            for code in text_column.distinct(at):
                unit = text_column.texts[code].strip()
                if layout.analyte or is_unit(unit):  # in a wide table it may be a unit of the plant
                    seen.append((unit, *body.place(beside, at[(text_column.codes[at] == code).argmax()])))
    in_cells = {body.spellings.units[spelling]: spelling for spelling in body.spellings.used(found.cells)[::-1]}
    for unit, spelling in in_cells.items():
        if unit:
            seen.append((unit, *body.place(column, found.cells.at[(found.cells.spelling == spelling).argmax()])))

    stated = [(unit, row, label) for unit, row, label in seen if unit and usual_unit(unit)]
    for unit, row, label in stated:
        wanted = variable.unit or stated[0][0]
        if usual_unit(unit) != usual_unit(wanted):
            message = f"{quoted(variable.name)} is in {quoted(wanted)}, but here its unit is {quoted(unit)}."
            fix = "Convert the values, or correct the unit in the file or in the stream's settings."
            raise refusal("unit_mismatch", message, fix, row, label)
    return stated[0][0] if stated else None
