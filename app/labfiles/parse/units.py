"""Telling a unit from a name, and one unit from another. Nothing is ever converted."""

import re
import unicodedata

_SPELLINGS = {
    "%": "pct percent wt% wt.% wt-% %wt w% %w/w w/w% %m/m m/m% mass% masse% ma% ma.-% gew% gew.-% weight% g/100g",
    "ppm": "mg/kg g/t gpt g/tonne ug/g ppmw",
    "ppb": "ug/kg mg/t ng/g",
    "t/h": "tph t/hr tonne/h tonnes/h",
    "m3/h": "m3/hr",
    "kg/h": "kg/hr",
    "g/l": "gpl kg/m3",
    "mg/l": "g/m3",
    "°c": "c degc oc celsius",
    "°f": "f degf",
    "um": "micron microns",
    "": "- – — 1 none n/a",
}
_USUAL = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}

_SIMPLE = (
    r"(?:[numcdhkg]?(?:g|m|l|s|pa|bar|mol|v|a|w|wh|j|hz|n|t|cal|eq)|(?:vol|mol|at|v/v)?\.?-?[%‰](?:v/v|vol|rh)?"
    r"|pp[mbt]v?|°[cf]?|k|h|hr|min|sec|d|day|rpm|psi|[bp]\w\w[ga]|atm|mmhg|mmh2o|oz|lbs?|tons?|tonnes?|ft|in|gal"
    r"|gpm|tpd|ntu|cp|cst|ph|btu|mesh|fraction|ratio)(?:-?[1-3])?"
)
_UNIT = re.compile(rf"(?:1/)?{_SIMPLE}(?:[/·*.]{_SIMPLE}){{0,3}}")

# Without brackets, only what could not be part of a name is taken for a unit: "ph s" keeps its "s".
_NAME_AND_UNIT = [
    re.compile(r"(?P<name>.*\S)\s*[(\[（【](?P<unit>[^()\[\]]+)[)\]）】]", re.DOTALL),
    re.compile(r"(?P<name>.*?[^\s,/])(?:[\s,/]+|(?=[%％]))(?P<unit>\S*[%％‰°℃/]\S*|pp[mb]|pct)", re.DOTALL | re.I),
    re.compile(r"(?P<unit>%)\s*(?P<name>.+)"),
]


def usual_unit(text: str) -> str:
    """One spelling for units that are the same, and "" for no unit."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("μ", "u")
    text = re.sub(r"[\s^()\[\]]", "", text)
    return _USUAL.get(text, text)


def is_unit(text: str) -> bool:
    return len(text) <= 30 and _UNIT.fullmatch(usual_unit(text)) is not None


def split_unit(title: str, also: frozenset[str] = frozenset()) -> tuple[str, str | None]:
    """Split `CaO (%)` in two, but not `CaO (free)`, which is another analyte. `also` holds further usual units."""
    title = title.strip()
    for pattern in _NAME_AND_UNIT:
        found = pattern.fullmatch(title) if len(title) <= 300 else None
        if found and (is_unit(found["unit"]) or usual_unit(found["unit"]) in {"", *also}):
            return found["name"], found["unit"].strip() if usual_unit(found["unit"]) else None
    return title, None
