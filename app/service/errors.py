"""Why the service refuses a request, in words that its sender can act on."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from app.labfiles import Problem

Kind = Literal["invalid", "unauthorized", "forbidden", "not-found", "conflict", "too-large"]


class Refusal(Exception):
    def __init__(self, kind: Kind, detail: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(detail)
        self.kind = kind
        self.detail = detail
        self.problems = list(problems)


def refuse_field(kind: Kind, field: str, message: str, fix: str) -> Refusal:
    return Refusal(kind, message, [Problem(kind, message, fix, field=field)])


def no_such_stream(name: str) -> Refusal:
    return Refusal("not-found", f"There is no stream “{name}”.")


def refuse_invalid(errors: Iterable[Mapping[str, Any]]) -> Refusal:
    """Restate pydantic's errors. The input is left out, since it may be huge, secret or not valid JSON."""
    problems = []
    for error in errors:
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
        unknown = error["type"] == "extra_forbidden"
        message = "There is no such field" if unknown else error["msg"].removeprefix("Value error, ")
        fix = "Check its spelling, or leave it out." if unknown else "Correct it and try again."
        problems.append(Problem(error["type"], f"{message.rstrip('.')}.", fix, field=field or None))
    first = problems[0]
    return Refusal("invalid", f"{first.field}: {first.message}" if first.field else first.message, problems)
