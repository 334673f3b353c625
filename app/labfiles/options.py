"""What the reader is told beside the bytes: the stream's variables, and the user's options."""

from dataclasses import dataclass
from typing import Literal

from app.labfiles.limits import MAX_VALUES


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
