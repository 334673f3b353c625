"""What each column is for, in a wide table (a column for each variable) or a long one (a row for each value)."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from app.labfiles.dates import MIDNIGHT, holds_time, is_clock, is_date
from app.labfiles.header import Column, Header, read_header
from app.labfiles.names import fold, match_names
from app.labfiles.reading import MAX_COLUMNS, Expected, ReadOptions, Unreadable, listed, option, quoted, refusal
from app.labfiles.titles import Role, attribute_of, may_part_samples, nearness_to_sampling, rank
from app.labfiles.values import QUALIFIER_SIGNS, Kind, is_number, read_value

_ATTRIBUTES = (Role.QUALITY, Role.VALID, Role.STATUS, Role.QUALIFIER, Role.UNIT)
_EXPORT_TITLES = ["time", "variable", "value", "qualifier", "quality", "flag"]
_HOUR_TITLE = re.compile(
    r"(sampl(e|ed|ing)|collection)?(time|hour|hr)(sampled|collected|ofday)?(\(?hhmm\)?)?|hhmm"
    r"|(uhr)?zeit|stunde|hora|heure|([取采]样)?时间"
)


@dataclass(frozen=True)
class Layout:
    header: Header
    time: list[Column]  # one, or a date and a time of day; then perhaps AM or PM, and a timezone
    analyte: Column | None  # only in a long table
    values: dict[Column, dict[Column, Role]]  # each with the columns that give its quality, qualifier or unit
    samples: list[Column]  # those that say which sample, or which sampling point, a row is
    kinds: list[Column]  # others, such as Product or Shift, in which replicates must agree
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
    time = _find_time(header, options.time_column)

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
    attributes = _find_attributes(values, free, is_long=analyte is not None)
    samples = [column for column in free if column.role in (Role.SAMPLE_ID, Role.SAMPLE, Role.POINT)]
    used = {*where, *(column for beside in attributes.values() for column in beside)}
    unused = [column for column in free if samples and column not in used]
    kinds = [column for column in unused if may_part_samples(column.title, column.mostly(_is_word))]
    return Layout(header, time, analyte, attributes, samples, kinds, where, is_export)


def _is_word(cell: str) -> bool:
    return read_value(cell).kind == Kind.MALFORMED and not is_date(cell) and not is_clock(cell)


def no_variables(names: Sequence[str], expected: Sequence[Expected] | None, row: int) -> Unreadable:
    if expected is None:
        return refusal("no_variables", f"None of {listed(names)} holds numbers.", "Check the header.", row)
    fix = f"Use the names {listed(variable.name for variable in expected)}, or give the variables aliases."
    return refusal("no_variables", f"None of {listed(names)} is a variable of the stream.", fix, row)


def _find_time(header: Header, chosen: str | None) -> list[Column]:
    if chosen and "+" in chosen and fold(chosen) not in map(fold, header.titles):
        return [header.column_titled(title, "time_column") for title in chosen.split("+")]

    clocks = [column for column in header.columns if column.mostly(is_clock)]
    named = header.column_titled(chosen, "time_column") if chosen else None
    if named is None or named in clocks:
        date, clocks = _find_date(header, clocks), [named] if named else clocks
    else:
        date = named

    time = [date]
    if all(":" not in cell or re.search(MIDNIGHT, cell) for cell in date.cells):
        # Times of day may also be numbers, such as 8, 0800 or 08.00.
        hours = [column for column in header.columns if _HOUR_TITLE.fullmatch(fold(column.title))]
        clocks = clocks or [one for one in hours if one != date and not one.declared and one.mostly(is_number)]
        if nearness_to_sampling(date.title) and not named:
            clocks = [column for column in clocks if nearness_to_sampling(column.title)]
        if clocks:
            time.append(_only_time(header, [column for column in clocks if column.index == date.index + 1] or clocks))
    for following in header.columns[time[-1].index + 1 :][:1]:
        if following.mostly(_is_half_day):
            time.append(following)
        elif fold(following.title) in ("minute", "minutes") and time[-1].mostly(is_number) and len(time) > 1:
            message = "The hour and the minute are in two columns."
            raise refusal("split_time", message, "Join them, as in 08:45.", header.row, following.label)
    return time + [column for column in header.columns if column.role == Role.ZONE][:1]


def _is_half_day(cell: str) -> bool:
    return cell.replace(".", "").upper() in ("AM", "PM")


def _find_date(header: Header, clocks: list[Column]) -> Column:
    titled = [column for column in header.columns if column.role == Role.TIME and column not in clocks]
    spelled = [column for column in header.columns if column.mostly(_is_spelled_date)]
    # The time of reporting stands in only where no column claims to be the time of sampling.
    claimed = any(nearness_to_sampling(column.title) for column in titled)
    for candidates in (
        [column for column in spelled if column in titled or not (column.role or column.declared)],
        [column for column in titled if holds_time(column.cells)],  # a bare number is a time only if its title says so
        spelled,
    ):
        if found := [column for column in candidates if nearness_to_sampling(column.title) or not claimed]:
            return _only_time(header, found)

    example = next((f" This one starts with {quoted(cell)}." for column in titled[:1] for cell in column.cells), "")
    fix = f"Write the times like 2026-03-01 08:00, or name their column with {option('time_column')}."
    label = titled[0].label if titled else None
    raise refusal("no_time_column", f"No column holds the dates of sampling.{example}", fix, header.row, label)


def _only_time(header: Header, candidates: list[Column]) -> Column:
    nearest = max(nearness_to_sampling(column.title) for column in candidates)
    best = [column for column in candidates if nearness_to_sampling(column.title) == nearest]
    best = [column for column in best if not any(_abridges(column, other) for other in best)]
    if len(best) > 1:
        message = f"Each of {listed(column.label for column in best)} may be the time of sampling."
        raise refusal("ambiguous_time_column", message, f"Name one with {option('time_column')}.", header.row)
    return best[0]


def _abridges(date: Column, other: Column) -> bool:
    """Whether one column only repeats the date with which the other's times start."""
    pairs = list(zip(date.cells, other.cells, strict=False))
    return bool(pairs) and all(time.startswith((day + " ", day + "T")) for day, time in pairs)


def _is_spelled_date(cell: str) -> bool:
    return not cell.isdecimal() and is_date(cell)


def _find_long(
    header: Header, free: list[Column], expected: Sequence[Expected] | None
) -> tuple[Column | None, list[Column]]:
    """The analyte's column and the value's, if the table is long."""
    values, analytes = (
        sorted((column for column in free if column.role == role), key=lambda column: rank(column.title, role))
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
    _, role = attribute_of(column.title) or ("", column.role)
    if role in (None, Role.VALUE):
        return not column.mostly(_is_spelled_date)
    if role == Role.TIME:  # a residence time, unless it is another form of the sample's time
        return column.mostly(is_number) and not holds_time([cell for cell in column.cells if len(cell) > 7])
    if role in (Role.QUALITY, Role.STATUS):  # the product's quality or a pump's state, unless it is an OPC code
        return column.mostly(is_number) and "192" not in column.cells
    return role in (Role.ANALYTE, Role.QUALIFIER) and column.mostly(is_number)


def _find_attributes(values: list[Column], free: list[Column], is_long: bool) -> dict[Column, dict[Column, Role]]:
    """A lone Quality column is about the whole row. `CaO quality`, or one of several, is about one variable."""
    attributes: dict[Column, dict[Column, Role]] = {column: {} for column in values}
    alike = defaultdict(list)
    for column in free:
        alike[fold(column.title)].append(column.index)
    # Columns of other analytes, which the stream does not have, may stand before the first variable.
    others = [column for column in free if not column.role and (not column.cells or column.mostly(is_number))]
    first_measured = min(column.index for column in values + others)
    named = {column: found for column in free if (found := attribute_of(column.title))}
    prefixes = match_names((column.title for column in values), [Expected(name) for name, _ in named.values()])
    for column in free:
        if column.role in _ATTRIBUTES:
            role, owners, places = column.role, values, alike[fold(column.title)]
            if len(places) > 1:
                owners = _beside(column.index, places, values, leads=places[0] < first_measured and not is_long)
        elif column in named:
            name, role = named[column]
            owners = [owner for owner in values if prefixes.get(owner.title) == name]
        elif is_long and column.cells and set(column.cells) <= QUALIFIER_SIGNS.keys():
            role, owners = Role.QUALIFIER, values  # under a title such as Operator or Sign
        else:
            continue
        for owner in owners:
            attributes[owner][column] = role
    return attributes


def _beside(place: int, places: list[int], values: list[Column], leads: bool) -> list[Column]:
    """The nearest value on one side, unless another of the like-titled `places` comes first."""
    if leads:
        end = min((other for other in places if other > place), default=MAX_COLUMNS)
        return [column for column in values if place < column.index < end][:1]
    start = max((other for other in places if other < place), default=-1)
    return [column for column in values if start < column.index < place][-1:]
