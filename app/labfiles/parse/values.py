"""What one value, written as text, says."""

import math
import re
from enum import IntEnum
from typing import NamedTuple

from app.labfiles.options import Expected
from app.labfiles.parse.names import fold, tidy
from app.labfiles.parse.units import is_unit
from app.labfiles.problems import option, quoted


class ValueKind(IntEnum):
    NUMBER = 0
    NOT_MEASURED = 1
    MALFORMED = 2


class DecimalMark(IntEnum):
    """The decimal mark that a number shows."""

    NONE = 0
    POINT = 1
    COMMA = 2


class ParsedValue(NamedTuple):
    kind: ValueKind
    value: float = math.nan
    mark: DecimalMark = DecimalMark.NONE
    ambiguous: bool = False  # like 1,234: `value` takes the mark as decimal, but it may group thousands
    qualifier: int = 0
    unit: str | None = None


DECIMAL_MARKS: dict[str | None, DecimalMark] = {"point": DecimalMark.POINT, "comma": DecimalMark.COMMA}
AMBIGUOUS_NUMBER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
DECIMAL_FIX = f"Set {option('decimal')} to point or comma, whichever marks the decimals."

QUALIFIER_SIGNS = {"": 0, "=": 0, "<": 1, "<=": 1, "≤": 1, ">": 2, ">=": 2, "≥": 2}
_PARTS = re.compile(r"([<>]=?|[≤≥]|) ?([+-]?) ?([0-9.,](?:[0-9.,' ]*[0-9])?[.,]?)([eE][+-]?[0-9]+)? ?(.*)")
_GROUPED = r"[1-9][0-9]{0,2}(?P<by>[%s' ])(?:[0-9]{3}(?P=by))*[0-9]{3}|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
_WITH_POINT = re.compile(rf"(?:[0-9]*|{_GROUPED % ','})(?:\.[0-9]*)?")
_WITH_COMMA = re.compile(rf"(?:[0-9]*|{_GROUPED % '.'})(?:,[0-9]*)?")
_TYPOGRAPHY = str.maketrans("−–’", "--'")

# Labs, spreadsheets and historians, in that order; compared without case, spaces or punctuation.
_ABSENT = (
    "nd na nm ns nr nt nn nb ka nv nan null none nil missing pending notmeasured notdetected notdetermined "
    "notanalysed notanalyzed notavailable notsampled notreported nottested nosample noresult novalue lnr is ins "
    "insufficientsample bdl bld lod loq dl mdl lor 未检出 未检 未测 无 缺测 "
    "div0 value ref name num wert zahl "
    "bad badinput badvalue badquality baddata badtotal nodata nogooddata nogooddataforcalculation iotimeout timeout "
    "commfail commfailure commerror calcfailed calcoff ptcreated scanoff shutdown intfshut configure notconnect "
    "notconnected outofserv outofservice overrange underrange offline error err failed fault invalid invaliddata "
    "tagnotfound arcoffline unitdown equipfail"
)
_NOT_MEASURED = frozenset(_ABSENT.split())
_PUNCTUATION = re.compile(r"^\[-\d+\]|[\W_]")  # PI puts an error number first


def read_value(text: str) -> ParsedValue:
    """Read `11.2`, `<0,002`, `1 234.5 t/h` or `n.d.`. A number is exactly what `float` makes of its digits."""
    parts = _PARTS.fullmatch(_plain(text)) if len(text) <= 400 else None
    if parts is None or not parts[3].strip(".,"):
        return ParsedValue(ValueKind.NOT_MEASURED if says_not_measured(text) else ValueKind.MALFORMED)
    qualifier, sign, digits, exponent, unit = parts.groups("")

    ambiguous = not exponent and re.match(AMBIGUOUS_NUMBER, digits) is not None
    if _WITH_POINT.fullmatch(digits) and not (digits.count(",") == 1 and "." not in digits):
        mark = DecimalMark.POINT if "." in digits or "," in digits else DecimalMark.NONE
        digits = re.sub("[,' ]", "", digits)
    elif _WITH_COMMA.fullmatch(digits):
        mark = DecimalMark.COMMA
        digits = re.sub("[.' ]", "", digits).replace(",", ".")
    else:
        return ParsedValue(ValueKind.MALFORMED)

    try:
        value = float(sign + digits + exponent)
    except ValueError:
        return ParsedValue(ValueKind.MALFORMED)
    # A lone letter after a number is more often a lab's flag, or k for thousand, than a unit.
    if not math.isfinite(value) or (unit and (not is_unit(unit) or (len(unit) == 1 and unit.isalpha()))):
        return ParsedValue(ValueKind.MALFORMED)
    return ParsedValue(ValueKind.NUMBER, value, mark, ambiguous, QUALIFIER_SIGNS[qualifier], unit or None)


def is_number(text: str) -> bool:
    return read_value(text).kind == ValueKind.NUMBER


def says_not_measured(text: str) -> bool:
    word = _PUNCTUATION.sub("", tidy(text)).casefold()
    return word in _NOT_MEASURED if word else not set(text) & set("<>∞#")


def missing_markers(variable: Expected) -> tuple[set[float], set[str]]:
    """The numbers, and the folded words, by which this variable's source says "not measured"."""
    words = [marker for marker in variable.missing_values if isinstance(marker, str)]
    numbers = {marker for marker in variable.missing_values if not isinstance(marker, str)}
    numbers |= {read.value for read in map(read_value, words) if read.kind == ValueKind.NUMBER and not read.qualifier}
    return numbers, set(map(fold, words)) - {""}


def malformed_value(text: str) -> tuple[str, str, str]:
    """The code, message and fix for text that is no value."""
    fix = "Correct it, or add it to the variable's missing_values if it means that nothing was measured."
    return "malformed_value", f"{quoted(text)} is not a finite number.", fix


def _plain(text: str) -> str:
    # Tidying would turn 10³ and 1½ into other numbers.
    if re.search("[0-9][⁰¹²³⁴-⁹¼-¾]", text):
        return ""
    return tidy(text).translate(_TYPOGRAPHY).removeprefix("'")
