"""How the reader says what is wrong. A whole input is refused; a single value or row is rejected."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice

from app.labfiles.arrays import Indices

MAX_PROBLEMS = 1_000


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


def option(name: str) -> str:
    """An option as a message names it, for both a query and a command line."""
    return f"the option {name} (--{name.replace('_', '-')})"


def quoted(text: str) -> str:
    """A user's text as a message shows it: short, and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:60] + "…")


def listed(texts: Iterable[str]) -> str:
    shown = [quoted(text) for text in islice(texts, 9)]
    return ", ".join(shown[:8]) + (", …" if len(shown) > 8 else "")
