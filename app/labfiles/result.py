"""What comes out of the reader."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from app.labfiles.arrays import Times
from app.labfiles.problems import Problem
from app.labfiles.understood import Understood

Qualifier = Literal["<", ">"]
Quality = Literal["good", "uncertain", "bad"]
QUALIFIERS: tuple[Qualifier | None, ...] = (None, "<", ">")
QUALITIES: tuple[Quality, ...] = ("good", "uncertain", "bad")
GOOD, UNCERTAIN, BAD = range(3)


@dataclass(frozen=True)
class Series:
    """One variable's values, sorted by time, each time once."""

    time: Times  # UTC
    value: NDArray[np.float64]  # finite
    qualifier: NDArray[np.int8]  # index into QUALIFIERS
    quality: NDArray[np.int8]  # index into QUALITIES


@dataclass(frozen=True)
class Reading:
    """All that was read from one input."""

    series: dict[str, Series]
    units: dict[str, str]
    rejected: list[Problem]  # the first MAX_PROBLEMS of the values and rows left out
    rejected_count: int
    ignored: list[str]  # columns, or a long file's analytes, that were not used
    not_measured: int
    understood: Understood
