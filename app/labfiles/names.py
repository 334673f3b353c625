"""Which declared variable a name means, and whether its unit agrees."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from app.labfiles.reading import Expected

_BRACKETED_UNIT = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]+)[)\]]")


def tidy(text: str) -> str:
    """Plain characters for subscripts and full-width forms, and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def fold(text: str) -> str:
    """A name without its case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", tidy(text)).casefold()


def split_unit(name: str) -> tuple[str, str | None]:
    found = _BRACKETED_UNIT.fullmatch(name.strip())
    return (found[1], found[2].strip()) if found else (name.strip(), None)


def match_names(names: Iterable[str], expected: Sequence[Expected]) -> dict[str, str]:
    """Map each given name to the declared name that it means, leaving out those that mean none or several."""
    names = list(names)
    matched: dict[str, str] = {}
    steps: list[Callable[[str], str]] = [str, tidy, fold]
    for key in steps:
        owners = defaultdict(set)
        for variable in expected:
            for spelling in (variable.name, *variable.aliases):
                owners[key(spelling)].add(variable.name)
        taken = set(matched.values())
        for name in names:
            found = owners.get(key(name)) or owners.get(key(split_unit(name)[0]), set())
            if name not in matched and len(found) == 1 and not found & taken:
                (matched[name],) = found
    return {name: matched[name] for name in names if name in matched}
