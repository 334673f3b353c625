"""Which columns give the time of sampling."""

import re

from app.labfiles.layout.header import Column, Header
from app.labfiles.layout.roles import Role, nearness_to_sampling
from app.labfiles.parse.names import fold
from app.labfiles.parse.time_column import MIDNIGHT, holds_time, is_date, is_time_of_day
from app.labfiles.parse.values import is_number
from app.labfiles.problems import listed, option, quoted, refusal

_HOUR_TITLE = re.compile(
    r"(sampl(e|ed|ing)|collection)?(time|hour|hr)(sampled|collected|ofday)?(\(?hhmm\)?)?|hhmm"
    r"|(uhr)?zeit|stunde|hora|heure|([取采]样)?时间"
)


def find_time_columns(header: Header, chosen: str | None) -> list[Column]:
    if chosen and "+" in chosen and fold(chosen) not in map(fold, header.titles):
        return [header.column_titled(title, "time_column") for title in chosen.split("+")]

    clocks = [column for column in header.columns if column.mostly(is_time_of_day)]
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
    spelled = [column for column in header.columns if column.mostly(is_spelled_date)]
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


def is_spelled_date(cell: str) -> bool:
    return not cell.isdecimal() and is_date(cell)
