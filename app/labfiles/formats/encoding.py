"""Turning bytes into text."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence

import charset_normalizer

from app.labfiles.options import Expected
from app.labfiles.problems import option, quoted, refusal

_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_RARE_CODE_PAGES = ["big5", "cp932", "cp1250"]  # taken only where a name speaks for them, or nothing else fits
_CODE_PAGES = ["cp1252", "gb18030", "cp1251", *_RARE_CODE_PAGES]
# Words that the reader acts on, and that any plant's file may hold beside the names of its variables.
_LAB_WORDS = [
    *("°C", "µg/", "µm", "m³"),  # units
    *("时间", "時間", "März", "août", "févr", "déc"),  # times
    *("gültig", "GÜLTIG", "无效", "可疑"),  # qualities
    *("未检", "未测", "缺测", "≤", "≥"),  # values
]
_FIX = f"Save it as xlsx or as CSV in UTF-8, or set {option('encoding')} to a name such as cp1252 or gb18030."


def to_utf8(data: bytes, expected: Sequence[Expected], chosen: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, and the encoding that it came in."""
    encoding = chosen or _find_encoding(data, expected)
    try:
        text = data if encoding == "utf_8" and not chosen else data.decode(encoding).encode()
    except (LookupError, ValueError):
        raise refusal("wrong_encoding", f"The file cannot be read as {quoted(encoding)}.", _FIX) from None
    return text.removeprefix(codecs.BOM_UTF8), encoding


def _find_encoding(data: bytes, expected: Sequence[Expected]) -> str:
    """Of the readings that the library leaves, the one that holds the most of the plant's names."""
    matches = charset_normalizer.from_bytes(
        data,
        # With "ascii" among them, it would stop at a plausible reading and drop the others, the right one too.
        cp_isolation=_UNICODE + _CODE_PAGES,
        steps=64,  # samples of 512 bytes, so that it sees the whole of a small file
        threshold=2,  # of mess: a file full of Al₂O₃ scores over 1, and UTF-16 taken for UTF-8 about 4
        language_threshold=2,  # out of reach: English remarks say nothing of a Russian title's code page
        preemptive_behaviour=False,  # a "charset=" in the text may be a remark, or out of date
    )
    tidiest_first = sorted(matches, key=lambda match: match.chaos)
    encodings = [encoding for match in tidiest_first for encoding in match.could_be_from_charset]
    if not encodings:
        raise refusal("unknown_format", "The file is neither text nor an xlsx workbook.", _FIX)
    if "utf_8" in encodings:  # text in a code page is hardly ever valid UTF-8 by chance
        return "utf_8"

    # One search of the bytes for every spelling costs far less than decoding a large file in each encoding.
    declared = [name for variable in expected for name in (variable.name, *variable.aliases)]
    names = [name for name in declared + _LAB_WORDS if not name.isascii()]
    spellings = {page: {name.encode(page, "backslashreplace") for name in names} for page in _CODE_PAGES}
    longest_first = sorted(set().union(*spellings.values()), key=len, reverse=True)
    held = {found[0] for found in re.finditer(b"|".join(map(re.escape, longest_first)), data)}
    names_held = Counter({page: len(spellings[page] & held) for page in _CODE_PAGES})
    return max(encodings, key=lambda encoding: (names_held[encoding], encoding not in _RARE_CODE_PAGES))
