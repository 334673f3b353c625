"""Companion columns give a value's quality, qualifier or unit. Which belongs to which column of values?"""

from collections import defaultdict

from app.labfiles.layout.header import Column
from app.labfiles.layout.roles import Role, companion_of
from app.labfiles.limits import MAX_COLUMNS
from app.labfiles.options import Expected
from app.labfiles.parse.names import fold, match_names
from app.labfiles.parse.values import QUALIFIER_SIGNS, is_number

_COMPANION_ROLES = (Role.QUALITY, Role.VALID, Role.STATUS, Role.QUALIFIER, Role.UNIT)


def find_companions(values: list[Column], free: list[Column], is_long: bool) -> dict[Column, dict[Column, Role]]:
    """A lone Quality column is about the whole row. `CaO quality`, or one of several, is about one variable."""
    companions: dict[Column, dict[Column, Role]] = {column: {} for column in values}
    alike = defaultdict(list)
    for column in free:
        alike[fold(column.title)].append(column.index)
    # Columns of other analytes, which the stream does not have, may stand before the first variable.
    others = [column for column in free if not column.role and (not column.cells or column.mostly(is_number))]
    first_measured = min(column.index for column in values + others)
    named = {column: found for column in free if (found := companion_of(column.title))}
    prefixes = match_names((column.title for column in values), [Expected(name) for name, _ in named.values()])
    for column in free:
        if column.role in _COMPANION_ROLES:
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
            companions[owner][column] = role
    return companions


def _beside(place: int, places: list[int], values: list[Column], leads: bool) -> list[Column]:
    """The nearest value on one side, unless another of the like-titled `places` comes first."""
    if leads:
        end = min((other for other in places if other > place), default=MAX_COLUMNS)
        return [column for column in values if place < column.index < end][:1]
    start = max((other for other in places if other < place), default=-1)
    return [column for column in values if start < column.index < place][-1:]
