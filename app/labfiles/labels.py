"""What the text beside a value says about it: its qualifier, its quality, and which sample it is from."""

import re
from functools import partial

import numpy as np
from numpy.typing import NDArray

from app.labfiles.body import Body, Labels
from app.labfiles.header import Column
from app.labfiles.layout import Layout
from app.labfiles.names import fold, tidy
from app.labfiles.reading import (
    BAD,
    GOOD,
    UNCERTAIN,
    Indices,
    Mask,
    Problem,
    Rejections,
    Times,
    listed,
    option,
    quoted,
    refusal,
)
from app.labfiles.titles import Role
from app.labfiles.values import QUALIFIER_SIGNS, says_not_measured

_UNKNOWN = -1
_QUALITY_WORDS = {  # how they start, as in OPC's Bad_NotConnected
    GOOD: "good|ok|valid|normal|approved|accepted|gut|正常|(-|n/?a|none|null|)$",
    UNCERTAIN: "uncertain|questionable|suspect|doubtful|substituted|estimated|可疑",
    BAD: "bad|invalid|rejected|cancell?ed|void|deleted|discarded|withdrawn|schlecht|storniert|ungültig|无效",
}
_REFERENCE = re.compile(r"(\s*(oreas|qc)|(.*[\W_])?(crm|srm|std|standard|blank|blk))(?![a-z])|标样|空白", re.IGNORECASE)
_VALIDITY = dict.fromkeys(["", "true", "yes", "y", "1", "ja"], GOOD) | dict.fromkeys(
    ["false", "no", "n", "0", "nein"], BAD
)
_MOST_KINDS = 20  # more different texts than this are remarks


def read_attributes(
    body: Body, columns: dict[Column, Role], at: Indices, qualifier: NDArray[np.int8], rejections: Rejections
) -> tuple[NDArray[np.int8], NDArray[np.int8], Mask]:
    """The qualifier and the quality of the values in the rows `at`, and which of the values to keep."""
    quality, keep = np.zeros(len(at), np.int8), np.ones(len(at), bool)
    for column, role in columns.items():
        labels = body.labels[column]
        if role in (Role.QUALIFIER, Role.STATUS):
            stated = labels.map(partial(_qualifier, role=role), at)
            wrong = (stated == _UNKNOWN) | ((stated != 0) & (qualifier != 0) & (stated != qualifier))
            _reject(body, column, at[wrong & keep], "qualifier", "Use <, > or nothing.", rejections)
            qualifier, keep = np.maximum(qualifier, stated), keep & ~wrong
        if role in (Role.QUALITY, Role.VALID, Role.STATUS):
            stated = labels.map(partial(_quality, role=role, opc_da="192" in labels.texts), at)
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


def _reject(body: Body, column: Column, at: Indices, what: str, fix: str, rejections: Rejections) -> None:
    def describe(position: int) -> Problem:
        message = f"{quoted(body.labels[column].text(position))} is not a {what} for this value."
        return Problem(f"malformed_{what}", message, fix, *body.place(column, position))

    rejections.add_each(at, describe)


class SampleLabels:
    """Sample IDs tell replicates apart. Sampling points and reference materials must not be mixed into a stream."""

    def __init__(self, body: Body, layout: Layout, time: Times) -> None:
        self.body, self.time = body, time
        self.kinds = [column for column in layout.kinds if len(body.labels[column].texts) <= _MOST_KINDS]
        self.id_columns = [column for column in layout.samples if _holds_ids(column, body.labels[column], time)]
        self.points = [column for column in layout.samples if column not in [*self.id_columns, *layout.where]]
        self.ids: Indices | None = None  # a number for each row, and -1 where it has no ID
        self.references: dict[Column, Mask] = {}
        for column in self.id_columns:
            labels = body.labels[column]
            numbers: dict[str, int] = {"": 0}
            ids = np.array([numbers.setdefault(text.strip(), len(numbers)) for text in labels.texts])[labels.codes]
            if self.ids is not None:  # such as a sample's number and then the replicate's
                ids = np.unique(np.r_[0, (self.ids + 1) * len(numbers) + ids], return_inverse=True)[1][1:]
            self.ids = ids - 1
            reference = labels.map(lambda text: _REFERENCE.match(text) is not None).astype(bool)
            if reference.any() and not reference[ids > 0].all():
                self.references[column] = reference

    def check_one_point(self, name: str, at: Indices) -> None:
        for column in self.points:
            self._check_one(name, column, at)
        if self.kinds and len(at):
            at = at[np.argsort(self.time[at], kind="stable")]
            same_time = np.diff(self.time[at]) == 0
            for column in self.kinds:
                for index in np.flatnonzero(same_time & (np.diff(self.body.labels[column].codes[at]) != 0))[:100]:
                    self._check_one(name, column, at[index : index + 2])

    def _check_one(self, name: str, column: Column, at: Indices) -> None:
        labels = self.body.labels[column]
        points = {fold(labels.texts[code]): labels.texts[code].strip() for code in labels.distinct(at)}
        if len(points) > 1:
            message = f"The values of {quoted(name)} come from {listed(points.values())}."
            fix = f"Set {option('where')} to {quoted(column.label + '=…')}. Give it more than once to take several."
            other = at[(labels.codes[at] != labels.codes[at[0]]).argmax()]
            raise refusal("mixed_samples", message, fix, *self.body.place(column, other))

    def reject_references(self, at: Indices, rejections: Rejections) -> Mask:
        """Reject the values whose ID is that of a standard or a blank, and tell which to keep."""
        keep = np.ones(len(at), bool)
        for column, reference in self.references.items():
            rejections.add_each(at[reference[at] & keep], partial(self._reference_problem, column))
            keep &= ~reference[at]
        return keep

    def _reference_problem(self, column: Column, position: int) -> Problem:
        message = f"{quoted(self.body.labels[column].text(position))} looks like a reference material or a blank."
        fix = f"Leave it out with {option('where')}, or set {option('on_error')} to skip."
        return Problem("reference_material", message, fix, *self.body.place(column, position))


def _holds_ids(column: Column, labels: Labels, time: Times) -> bool:
    """Under the bare title Sample, an ID has a digit and belongs to one time, while a sampling point comes back."""
    if column.role != Role.SAMPLE:
        return column.role == Role.SAMPLE_ID
    some_time = np.zeros(len(labels.texts), np.int64)
    some_time[labels.codes] = time
    comes_back = (some_time[labels.codes] != time) & labels.map(bool).astype(bool)
    return bool(comes_back.mean() < 0.25) and re.search("[0-9]", "".join(labels.texts)) is not None
