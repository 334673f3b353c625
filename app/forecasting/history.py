"""What every forecasting function reads: a stream's values on its slot grid."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Variable:
    name: str
    is_target: bool = True
    minimum: float = -np.inf
    maximum: float = np.inf


@dataclass(frozen=True)
class History:
    """Row `i` of `values` is slot `first_slot + i`, column `j` is `variables[j]`, and NaN is "not measured".

    Slots are numbered from 1970, so a slot's number gives its place in the day and the week.
    """

    first_slot: int
    values: Floats
    variables: tuple[Variable, ...]
    slots_per_day: float
