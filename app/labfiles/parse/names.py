"""Which declared variable a name means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from app.labfiles.options import Expected
from app.labfiles.parse.units import split_unit, usual_unit

# Between digits a separator matters (TI_1_12, TI_11_2), and before one a hyphen may be a sign (size -40).
_SEPARATOR = re.compile(r"(?<!\d) | (?!\d)|(?<=[^\W\d])-(?=\w)")
_INVISIBLE = dict.fromkeys(map(ord, "\0\x1a\ufeff\u200b\u200e\u200f\u2060\u00ad"))


def tidy(text: str) -> str:
    """Plain characters for subscripts and full-width forms, and single spaces."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return " ".join(text.split())


def fold(text: str) -> str:
    """A name without its case, its separators and a closing full stop."""
    return _SEPARATOR.sub("", tidy(text.replace("_", " "))).casefold().rstrip(".:")


def is_symbol(name: str) -> bool:
    """Whether the name is so short that its case is its meaning."""
    return len(name) <= 2


def match_names(names: Iterable[str], expected: Sequence[Expected]) -> dict[str, str]:
    """Map each given name to the declared name that it means, leaving out those that mean none or several."""
    names = list(names)
    declared = {variable.name for variable in expected}
    matched = {name: name for name in names if name in declared}
    if len(matched) == len(names):
        return matched

    units = declared_units(expected)
    forms = {name: (name, split_unit(name, units)[0], split_unit(name.replace("_", " "), units)[0]) for name in names}
    for key in (tidy, fold):
        owners = _owners(expected, key)
        # Once Co has been found as written, CO is something else.
        symbols = set(filter(is_symbol, matched.values())) if key is fold else set()
        for name in forms.keys() - matched.keys():
            found = next((owners[key(form)] for form in forms[name] if key(form) in owners), set())
            if len(found) == 1 and not found & symbols:
                (matched[name],) = found
    return {name: matched[name] for name in names if name in matched}


def declared_units(expected: Sequence[Expected]) -> frozenset[str]:
    return frozenset(usual_unit(variable.unit) for variable in expected if variable.unit)


def _owners(expected: Sequence[Expected], key: Callable[[str], str]) -> dict[str, set[str]]:
    owners = defaultdict(set)
    for variable in expected:
        for spelling in (variable.name, *variable.aliases):
            owners[key(spelling)].add(variable.name)
    return owners
