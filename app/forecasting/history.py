"""What every forecasting function reads: a stream's values on its slot grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Variable:
    name: str
    is_target: bool = True
    minimum: float = -np.inf
    maximum: float = np.inf

    def possible(self, values: Floats) -> Floats:
        return np.clip(values, self.minimum, self.maximum)


@dataclass(frozen=True)
class History:
    """Row `i` of `values` is slot `first_slot + i`, column `j` is `variables[j]`, and NaN is "not measured".

    Slots are numbered from 1970, so a slot's number gives its place in the day and the week.
    """

    first_slot: int
    values: Floats
    variables: tuple[Variable, ...]
    slots_per_day: float

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @property
    def last_slot(self) -> int:
        return self.first_slot + len(self.values) - 1

    def index(self, name: str) -> int:
        if name not in self.names:
            raise ValueError(f"The history has no variable named {name!r}.")
        return self.names.index(name)

    def column(self, name: str) -> Floats:
        return self.values[:, self.index(name)]

    def measured(self, name: str) -> Integers:
        """The rows in which a variable has a value."""
        return np.flatnonzero(~np.isnan(self.column(name)))

    def origin(self, name: str) -> int:
        """The newest slot in which a variable has a value."""
        rows = self.measured(name)
        if not len(rows):
            raise ValueError(f"{name!r} has no assay to forecast from.")
        return self.first_slot + int(rows[-1])

    def select(self, names: Sequence[str]) -> "History":
        """Just these variables, in this order. It may share its values with this history."""
        if tuple(names) == self.names:
            return self
        columns = [self.index(name) for name in names]
        return replace(self, values=self.values[:, columns], variables=tuple(self.variables[j] for j in columns))

    def between(self, first: int, last: int) -> "History":
        """A copy of slots `first` to `last` inclusive, with NaN where this history does not reach."""
        values = np.full((last - first + 1, len(self.variables)), np.nan)
        start, stop = max(first, self.first_slot), min(last, self.last_slot) + 1
        if start < stop:
            values[start - first : stop - first] = self.values[start - self.first_slot : stop - self.first_slot]
        return replace(self, first_slot=first, values=values)

    def since(self, first: int) -> "History":
        """A view without the slots before `first`."""
        first = max(first, self.first_slot)
        return replace(self, first_slot=first, values=self.values[first - self.first_slot :])

    def since_first_value(self) -> "History":
        return self.since(self.first_slot + int(np.isnan(self.values).all(axis=1).argmin()))

    def until_last_value(self) -> "History":
        return self.until(self.last_slot - int(np.isnan(self.values[::-1]).all(axis=1).argmin()))

    def until(self, last: int) -> "History":
        """A view without the slots after `last`."""
        return replace(self, values=self.values[: max(0, last - self.first_slot + 1)])
