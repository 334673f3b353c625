"""Each value's qualifier and quality, from its companion columns."""

import re
from functools import partial

import numpy as np
from numpy.typing import NDArray

from app.labfiles.arrays import Indices, Mask
from app.labfiles.assemble.table_body import TableBody
from app.labfiles.layout.header import Column
from app.labfiles.layout.roles import Role
from app.labfiles.parse.names import fold, tidy
from app.labfiles.parse.values import QUALIFIER_SIGNS, says_not_measured
from app.labfiles.problems import Problem, Rejections, quoted
from app.labfiles.result import BAD, GOOD, UNCERTAIN

_UNKNOWN = -1
_QUALITY_WORDS = {  # how they start, as in OPC's Bad_NotConnected
    GOOD: "good|ok|valid|normal|approved|accepted|gut|正常|(-|n/?a|none|null|)$",
    UNCERTAIN: "uncertain|questionable|suspect|doubtful|substituted|estimated|可疑",
    BAD: "bad|invalid|rejected|cancell?ed|void|deleted|discarded|withdrawn|schlecht|storniert|ungültig|无效",
}
_VALIDITY = dict.fromkeys(["", "true", "yes", "y", "1", "ja"], GOOD) | dict.fromkeys(
    ["false", "no", "n", "0", "nein"], BAD
)


def read_companions(
    body: TableBody, columns: dict[Column, Role], at: Indices, qualifier: NDArray[np.int8], rejections: Rejections
) -> tuple[NDArray[np.int8], NDArray[np.int8], Mask]:
    """The qualifier and the quality of the values in the rows `at`, and which of the values to keep."""
    quality, keep = np.zeros(len(at), np.int8), np.ones(len(at), bool)
    for column, role in columns.items():
        text_column = body.text_columns[column]
        if role in (Role.QUALIFIER, Role.STATUS):
            stated = text_column.map(partial(_qualifier, role=role), at)
            wrong = (stated == _UNKNOWN) | ((stated != 0) & (qualifier != 0) & (stated != qualifier))
            _reject(body, column, at[wrong & keep], "qualifier", "Use <, > or nothing.", rejections)
            qualifier, keep = np.maximum(qualifier, stated), keep & ~wrong
        if role in (Role.QUALITY, Role.VALID, Role.STATUS):
            stated = text_column.map(partial(_quality, role=role, opc_da="192" in text_column.texts), at)
            wrong = stated == _UNKNOWN
            _reject(body, column, at[wrong & keep], "quality", "Use good, uncertain or bad.", rejections)
            quality, keep = np.maximum(quality, stated), keep & ~wrong
    return qualifier, quality, keep


def _qualifier(text: str, role: Role) -> int:
    return QUALIFIER_SIGNS.get(tidy(text), 0 if role == Role.STATUS else _UNKNOWN)


def _quality(text: str, role: Role, opc_da: bool) -> int:
    word = fold(text)
    if role == Role.VALID and word in _VALIDITY:
        return _VALIDITY[word]
    # Zero is bad in OPC DA but good in OPC UA, so codes count only where DA's 192 for good occurs.
    if opc_da and re.fullmatch("[0-9]{1,3}", word):
        return {0: BAD, 1: UNCERTAIN, 3: GOOD}.get(int(word) // 64, _UNKNOWN)
    for quality, pattern in _QUALITY_WORDS.items():
        if re.match(pattern, word):
            return quality
    # A historian's error text is bad. A LIMS says pending of a result's approval, and failed of its specification.
    if any(map(str.isalpha, word)) and says_not_measured(text) and word not in ("pending", "failed"):
        return BAD
    return GOOD if role == Role.STATUS else _UNKNOWN


def _reject(body: TableBody, column: Column, at: Indices, what: str, fix: str, rejections: Rejections) -> None:
    def describe(position: int) -> Problem:
        message = f"{quoted(body.text_columns[column].text(position))} is not a {what} for this value."
        return Problem(f"malformed_{what}", message, fix, *body.place(column, position))

    rejections.add_each(at, describe)
