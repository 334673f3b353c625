"""What goes into the reader and what comes out of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

MAX_FILE_BYTES = 4 * 2**30
MAX_JSON_BYTES = 64 * 2**20
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_ROWS = 50_000_000
MAX_COLUMNS = 2_000
MAX_VALUES = 50_000_000
MAX_NAMES = 20_000  # different ones in a long table or in JSON, declared or not
MAX_PROBLEMS = 1_000

Qualifier = Literal["<", ">"]
Quality = Literal["good", "uncertain", "bad"]
QUALIFIERS: tuple[Qualifier | None, ...] = (None, "<", ">")
QUALITIES: tuple[Quality, ...] = ("good", "uncertain", "bad")
GOOD, UNCERTAIN, BAD = range(3)

Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Times = NDArray[np.int64]  # milliseconds since 1970


@dataclass(frozen=True)
class Expected:
    """A declared variable."""

    name: str
    unit: str | None = None
    aliases: tuple[str, ...] = ()
    missing_values: tuple[float | str, ...] = ()


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about an input that the input cannot say itself."""

    timezone: str | None = None  # of times without an offset
    latest: int | None = None  # epoch ms; later times are rejected
    time_column: str | None = None
    where: tuple[tuple[str, str], ...] = ()
    date_order: Literal["day-first", "month-first"] | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None
    encoding: str | None = None
    max_values: int = MAX_VALUES


@dataclass(frozen=True)
class Problem:
    """What is wrong, where, and what to do about it."""

    code: str
    message: str
    fix: str
    row: int | None = None  # as the user sees it, from 1
    column: str | None = None
    field: str | None = None  # a JSON path, such as samples[3].values.CaO

    def __str__(self) -> str:
        parts = (self.row and f"row {self.row}", self.column and f"column {quoted(self.column)}", self.field)
        place = ", ".join(part for part in parts if part)
        return f"{place}{': ' if place else ''}{self.message} {self.fix}"


class Unreadable(Exception):
    """The whole input is refused."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class TooLarge(Unreadable):
    """The input is past a stated limit."""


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
    understood: dict[str, Any]  # plain JSON, for a dry run


@dataclass
class Rejections:
    """Counts every value or row left out, and keeps the first few."""

    problems: list[Problem] = field(default_factory=list)
    count: int = 0

    def add(self, problem: Problem) -> None:
        self.count += 1
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(problem)

    def add_each(self, places: Indices, describe: Callable[[int], Problem]) -> None:
        """Count all the places, and describe only those that there is room for."""
        self.count += len(places)
        self.problems.extend(map(describe, places[: MAX_PROBLEMS - len(self.problems)].tolist()))


def refusal(code: str, message: str, fix: str, row: int | None = None, column: str | None = None) -> Unreadable:
    return Unreadable([Problem(code, message, fix, row, column)])


def check_limit(amount: int, limit: int, what: str, fix: str = "Send it in parts.") -> None:
    if amount > limit:
        raise TooLarge([Problem("too_large", f"The input has more than {limit:,} {what}.", fix)])


def option(name: str) -> str:
    """An option as a message names it, for both a query and a command line."""
    return f"the option {name} (--{name.replace('_', '-')})"


def quoted(text: str) -> str:
    """A user's text as a message shows it: short, and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:60] + "…")


def listed(texts: Iterable[str]) -> str:
    shown = [quoted(text) for text in islice(texts, 9)]
    return ", ".join(shown[:8]) + (", …" if len(shown) > 8 else "")
