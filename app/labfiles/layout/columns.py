"""What each column is for, in a wide table (a column for each variable) or a long one (a row for each value)."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.labfiles.layout.companions import find_companions
from app.labfiles.layout.header import Column, Header, read_header
from app.labfiles.layout.roles import Role, companion_of, may_part_samples, title_rank
from app.labfiles.layout.time_columns import find_time_columns, is_spelled_date
from app.labfiles.options import Expected, ReadOptions
from app.labfiles.parse.names import fold, match_names
from app.labfiles.parse.time_column import holds_time, is_date, is_time_of_day
from app.labfiles.parse.values import ValueKind, is_number, read_value
from app.labfiles.problems import Unreadable, listed, refusal

_EXPORT_TITLES = ["time", "variable", "value", "qualifier", "quality", "flag"]


@dataclass(frozen=True)
class Layout:
    header: Header
    time: list[Column]  # one, or a date and a time of day; then perhaps AM or PM, and a timezone
    analyte: Column | None  # only in a long table
    values: dict[Column, dict[Column, Role]]  # each with the columns that give its quality, qualifier or unit
    sample_columns: list[Column]  # those that say which sample, or which sampling point, a row is
    categories: list[Column]  # others, such as Product or Shift, in which replicates must agree
    where: dict[Column, set[str]]
    is_export: bool  # of our own, whose names are exact whatever they look like

    @property
    def time_label(self) -> str:
        return " + ".join(column.label for column in self.time)


def find_layout(head: dict[int, list[str]], expected: Sequence[Expected] | None, options: ReadOptions) -> Layout:
    header = read_header(head, expected)
    where: dict[Column, set[str]] = {}
    for title, value in options.where:
        where.setdefault(header.column_titled(title, "where"), set()).add(value.strip())
    time = find_time_columns(header, options.time_column)

    free = [column for column in header.columns if column not in time]
    analyte, values = _find_long(header, free, expected)
    if analyte is None and expected is None:
        values = [column for column in free if column not in where and _may_be_variable(column)]
    elif analyte is None:
        values = [column for column in free if column.declared]
    if not values:
        raise no_variables(header.titles, expected, header.row)

    free = [column for column in free if column not in values and column != analyte]
    is_export = header.titles[: len(_EXPORT_TITLES)] == _EXPORT_TITLES
    # An export's flags are our own findings about a value, not the lab's.
    free = [column for column in free if not (is_export and column.title == "flag")]
    companions = find_companions(values, free, is_long=analyte is not None)
    sample_columns = [column for column in free if column.role in (Role.SAMPLE_ID, Role.SAMPLE, Role.POINT)]
    used = {*where, *(column for beside in companions.values() for column in beside)}
    unused = [column for column in free if sample_columns and column not in used]
    categories = [column for column in unused if may_part_samples(column.title, column.mostly(_is_word))]
    return Layout(header, time, analyte, companions, sample_columns, categories, where, is_export)


def _is_word(cell: str) -> bool:
    return read_value(cell).kind == ValueKind.MALFORMED and not is_date(cell) and not is_time_of_day(cell)


def no_variables(names: Sequence[str], expected: Sequence[Expected] | None, row: int) -> Unreadable:
    if expected is None:
        return refusal("no_variables", f"None of {listed(names)} holds numbers.", "Check the header.", row)
    fix = f"Use the names {listed(variable.name for variable in expected)}, or give the variables aliases."
    return refusal("no_variables", f"None of {listed(names)} is a variable of the stream.", fix, row)


def _find_long(
    header: Header, free: list[Column], expected: Sequence[Expected] | None
) -> tuple[Column | None, list[Column]]:
    """The analyte's column and the value's, if the table is long."""
    values, analytes = (
        sorted((column for column in free if column.role == role), key=lambda column: title_rank(column.title, role))
        for role in (Role.VALUE, Role.ANALYTE)
    )
    if not values and (any(column.declared for column in free) or not (expected or analytes)):
        return None, []

    numeric = [column for column in free if column.mostly(is_number)]
    analytes = [column for column in analytes if column not in numeric or fold(column.title) in ("variable", "tagid")]
    worded = [column for column in free if column not in numeric]
    naming = [column for column in analytes + worded if match_names(set(column.cells), expected or ())]
    others = [column for column in numeric if column.role is None]
    if naming and not values and len(others) == 1:
        values = others
    # Without declared names among its cells, a wide table may just happen to have a Name and a Result.
    is_wide = not naming and values and others and (values[0] not in numeric or any(one.declared for one in others))
    if is_wide or not values or not (naming or analytes):
        return None, []
    if sum(fold(column.title) == fold(values[0].title) for column in values) > 1:
        raise refusal("duplicate_column", "Several columns hold the value.", "Keep one.", header.row, values[0].label)
    return (naming or analytes)[0], values[:1]


def _may_be_variable(column: Column) -> bool:
    """Whether to try a column as a variable when none is declared. Its whole content decides later."""
    _, role = companion_of(column.title) or ("", column.role)
    if role in (None, Role.VALUE):
        return not column.mostly(is_spelled_date)
    if role == Role.TIME:  # a residence time, unless it is another form of the sample's time
        return column.mostly(is_number) and not holds_time([cell for cell in column.cells if len(cell) > 7])
    if role in (Role.QUALITY, Role.STATUS):  # the product's quality or a pump's state, unless it is an OPC code
        return column.mostly(is_number) and "192" not in column.cells
    return role in (Role.ANALYTE, Role.QUALIFIER) and column.mostly(is_number)
