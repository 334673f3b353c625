"""Which sample a row is from: its ID, its sampling point, and whether it is a reference material."""

import re
from functools import partial

import numpy as np

from app.labfiles.arrays import Indices, Mask, Times
from app.labfiles.assemble.table_body import TableBody, TextColumn
from app.labfiles.layout.columns import Layout
from app.labfiles.layout.header import Column
from app.labfiles.layout.roles import Role
from app.labfiles.parse.names import fold
from app.labfiles.problems import Problem, Rejections, listed, option, quoted, refusal

_REFERENCE = re.compile(r"(\s*(oreas|qc)|(.*[\W_])?(crm|srm|std|standard|blank|blk))(?![a-z])|标样|空白", re.IGNORECASE)
_MOST_CATEGORIES = 20  # more different texts than this are remarks


class SampleIdentity:
    """Sample IDs tell replicates apart. Sampling points and reference materials must not be mixed into a stream."""

    def __init__(self, body: TableBody, layout: Layout, time: Times) -> None:
        self.body, self.time = body, time
        self.categories = [
            column for column in layout.categories if len(body.text_columns[column].texts) <= _MOST_CATEGORIES
        ]
        self.id_columns = [
            column for column in layout.sample_columns if _holds_ids(column, body.text_columns[column], time)
        ]
        self.points = [column for column in layout.sample_columns if column not in [*self.id_columns, *layout.where]]
        self.ids: Indices | None = None  # a number for each row, and -1 where it has no ID
        self.references: dict[Column, Mask] = {}
        for column in self.id_columns:
            text_column = body.text_columns[column]
            numbers: dict[str, int] = {"": 0}
            number_of_text = np.array([numbers.setdefault(text.strip(), len(numbers)) for text in text_column.texts])
            ids = number_of_text[text_column.codes]
            if self.ids is not None:  # such as a sample's number and then the replicate's
                ids = np.unique(np.r_[0, (self.ids + 1) * len(numbers) + ids], return_inverse=True)[1][1:]
            self.ids = ids - 1
            reference = text_column.map(lambda text: _REFERENCE.match(text) is not None).astype(bool)
            if reference.any() and not reference[ids > 0].all():
                self.references[column] = reference

    def check_one_point(self, name: str, at: Indices) -> None:
        for column in self.points:
            self._check_one(name, column, at)
        if self.categories and len(at):
            at = at[np.argsort(self.time[at], kind="stable")]
            same_time = np.diff(self.time[at]) == 0
            for column in self.categories:
                category_changes = np.diff(self.body.text_columns[column].codes[at]) != 0
                for index in np.flatnonzero(same_time & category_changes)[:100]:
                    self._check_one(name, column, at[index : index + 2])

    def _check_one(self, name: str, column: Column, at: Indices) -> None:
        text_column = self.body.text_columns[column]
        points = {fold(text_column.texts[code]): text_column.texts[code].strip() for code in text_column.distinct(at)}
        if len(points) > 1:
            message = f"The values of {quoted(name)} come from {listed(points.values())}."
            fix = f"Set {option('where')} to {quoted(column.label + '=…')}. Give it more than once to take several."
            other = at[(text_column.codes[at] != text_column.codes[at[0]]).argmax()]
            raise refusal("mixed_samples", message, fix, *self.body.place(column, other))

    def reject_references(self, at: Indices, rejections: Rejections) -> Mask:
        """Reject the values whose ID is that of a standard or a blank, and tell which to keep."""
        keep = np.ones(len(at), bool)
        for column, reference in self.references.items():
            rejections.add_each(at[reference[at] & keep], partial(self._reference_problem, column))
            keep &= ~reference[at]
        return keep

    def _reference_problem(self, column: Column, position: int) -> Problem:
        message = f"{quoted(self.body.text_columns[column].text(position))} looks like a reference material or a blank."
        fix = f"Leave it out with {option('where')}, or set {option('on_error')} to skip."
        return Problem("reference_material", message, fix, *self.body.place(column, position))


def _holds_ids(column: Column, text_column: TextColumn, time: Times) -> bool:
    """Under the bare title Sample, an ID has a digit and belongs to one time, while a sampling point comes back."""
    if column.role != Role.SAMPLE:
        return column.role == Role.SAMPLE_ID
    some_time = np.zeros(len(text_column.texts), np.int64)
    some_time[text_column.codes] = time
    comes_back = (some_time[text_column.codes] != time) & text_column.map(bool).astype(bool)
    return bool(comes_back.mean() < 0.25) and re.search("[0-9]", "".join(text_column.texts)) is not None
