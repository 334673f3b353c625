"""Which cells belong to which variable, in a wide or a long table, and in what unit."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.labfiles.body import Body
from app.labfiles.cells import Cells
from app.labfiles.export import restore_text
from app.labfiles.layout import Layout, no_variables
from app.labfiles.names import declared_units, match_names, tidy
from app.labfiles.reading import MAX_COLUMNS, Expected, Indices, check_limit, quoted, refusal
from app.labfiles.titles import Role
from app.labfiles.units import is_unit, split_unit, usual_unit
from app.labfiles.values import Kind

_EXPORT_TITLES = ["time", "variable", "value", "qualifier", "quality"]


@dataclass
class Found:
    """A variable as a table holds it."""

    variable: Expected
    names: list[str]  # as the file spells it
    column: int
    rows: Indices  # positions of the rows in which it could have a value
    cells: Cells


def find_variables(body: Body, layout: Layout, expected: Sequence[Expected] | None) -> tuple[list[Found], list[str]]:
    """The variables, and the names of the columns and analytes that were not used."""
    found, ignored = (
        _wide(body, layout, expected) if layout.analyte is None else _long(body, layout, layout.analyte, expected)
    )
    if not found:
        raise no_variables(ignored or layout.titles, expected, layout.header_row)
    used = {*layout.time, *layout.where, layout.analyte}
    for one in found:
        used |= {one.column, *layout.attributes[one.column].values()}
    unused = [
        column
        for column, title in enumerate(layout.titles)
        if column not in used and (title.strip() or column in body.filled)
    ]
    return found, [*map(layout.title, unused), *ignored]


def _wide(body: Body, layout: Layout, expected: Sequence[Expected] | None) -> tuple[list[Found], list[str]]:
    columns = [column for column in layout.values if expected is not None or _is_numeric(body.cells[column], body)]
    titles = [layout.titles[column] for column in columns]
    variables = _discover(titles) if expected is None else _declared(layout.titles, expected)
    rows = np.arange(len(body.rows))
    found: dict[str, Found] = {}
    for column, title in zip(columns, titles, strict=True):
        variable = variables[title]
        if variable.name in found:
            message = f"Columns {found[variable.name].column + 1} and {column + 1} both hold {quoted(variable.name)}."
            raise refusal("duplicate_column", message, "Rename or remove one.", layout.header_row, layout.title(column))
        found[variable.name] = Found(variable, [title], column, rows, body.cells.pop(column))
    return list(found.values()), []


def _long(
    body: Body, layout: Layout, analyte: int, expected: Sequence[Expected] | None
) -> tuple[list[Found], list[str]]:
    labels, (column,) = body.labels[analyte], layout.values
    names = {code: restore_text(labels.texts[code]) for code in labels.distinct()}
    check_limit(len(names), 50 * MAX_COLUMNS, "analytes")
    names = {code: name for code, name in names.items() if name != layout.titles[analyte] or _is_export(layout)}
    given = [name for name in names.values() if name.strip()]
    if expected is not None:
        variables = _declared(given, expected)
    else:
        variables = {name: Expected(name) for name in given} if _is_export(layout) else _discover(given)
        check_limit(len(variables), MAX_COLUMNS, "variables")

    spelled = defaultdict(list)
    for code, name in names.items():
        if name in variables:
            spelled[variables[name]].append(code)
    group_of = np.full(len(labels.texts), len(spelled), np.min_scalar_type(len(spelled)))
    for group, codes in enumerate(spelled.values()):
        group_of[codes] = group

    cells, groups = body.cells.pop(column), group_of[labels.codes]
    rows_of, cells_of = _split(groups, len(spelled)), _split(groups[cells.at], len(spelled))
    found = [
        Found(variable, [names[code] for code in codes], column, rows, cells.take(index))
        for (variable, codes), rows, index in zip(spelled.items(), rows_of, cells_of, strict=True)
    ]
    if expected is None:
        found = [one for one in found if _is_numeric(one.cells, body)]
    used = {name for one in found for name in one.names}
    nameless = np.array([not text.strip() for text in labels.texts])[labels.codes[cells.at]]
    blank = ["(blank)"] if np.isfinite(cells.value[nameless]).any() else []
    return found, [name.strip() for name in given if name not in used] + blank


def _split(groups: Indices, count: int) -> list[Indices]:
    """The positions of each of the groups 0 to count - 1, in order."""
    ends = np.cumsum(np.bincount(groups, minlength=count))
    return list(np.split(np.argsort(groups, kind="stable").astype(np.int32), ends)[:count])


def _is_export(layout: Layout) -> bool:
    """Our own export gives names exactly, whatever they look like."""
    return layout.titles[: len(_EXPORT_TITLES)] == _EXPORT_TITLES


def _is_numeric(cells: Cells, body: Body) -> bool:
    numbers, _, malformed = np.bincount(body.spellings.kind[cells.spelling], minlength=len(Kind))
    return bool(numbers >= malformed)


def _declared(names: list[str], expected: Sequence[Expected]) -> dict[str, Expected]:
    variables = {variable.name: variable for variable in expected}
    return {given: variables[name] for given, name in match_names(names, expected).items()}


def _discover(names: list[str]) -> dict[str, Expected]:
    """Name each variable without its unit, unless only the unit tells it from another."""
    whole = {name: tidy(name) for name in names}
    bare = {name: tidy(split_unit(name)[0]) for name in names}
    uses = Counter(short for short, _ in {(bare[name], whole[name]) for name in names})
    return {name: Expected(bare[name] if uses[bare[name]] == 1 else whole[name]) for name in names}


def unit_of(found: Found, body: Body, layout: Layout, at: Indices) -> str | None:
    """The unit that the file gives in the rows `at`, wherever it does. Two that disagree are refused."""
    variable, title = found.variable, layout.title(found.column)
    also = declared_units([variable])
    names = [name for name in found.names if name not in variable.aliases]
    if layout.analyte is not None:
        names = [title] if _is_export(layout) else [*names, title]
    stated = [split_unit(name, also)[1] or split_unit(name.replace("_", " "), also)[1] for name in names]
    seen = [(unit, layout.header_row, title) for unit in stated if unit]
    if is_unit(under := layout.units[found.column]) or usual_unit(under) in also:
        seen.append((under, layout.units_row, title))

    if (column := layout.attributes[found.column].get(Role.UNIT)) is not None:
        labels = body.labels[column]
        codes, first = np.unique(labels.codes[at], return_index=True)
        seen += [
            (labels.texts[code].strip(), body.rows[at[index]], layout.title(column))
            for code, index in zip(codes, first, strict=True)
        ]
    in_cells = {body.spellings.units[spelling]: spelling for spelling in body.spellings.used(found.cells)[::-1]}
    for unit, spelling in in_cells.items():
        if unit:
            seen.append((unit, body.rows[found.cells.at[(found.cells.spelling == spelling).argmax()]], title))

    seen = [place for place in seen if usual_unit(place[0])]
    for unit, row, column_title in seen:
        wanted = variable.unit or seen[0][0]
        if usual_unit(unit) != usual_unit(wanted):
            message = f"{quoted(variable.name)} is in {quoted(wanted)}, but here its unit is {quoted(unit)}."
            fix = "Convert the values, or correct the unit in the file or in the stream's settings."
            raise refusal("unit_mismatch", message, fix, int(row), column_title)
    return seen[0][0] if seen else None
