"""What the types of replies share.

A reply is a plain dataclass, kept beside the code that fills it. orjson writes its bytes and pydantic describes it in
the OpenAPI document, so the two cannot drift apart. Only a reply that needs pydantic's aliases or inherits the settings
is a pydantic model. Nothing validates a reply as it is made: a long list must stay cheap.
"""

from dataclasses import fields
from typing import Annotated, Any

from pydantic import WithJsonSchema

IsoTime = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]


def number_or_none(number: float) -> float | None:
    """An absent number is NaN in an array, and None in a reply."""
    return number if number == number else None


def columns_of(reply: type[Any]) -> list[str]:
    return [field.name for field in fields(reply)]
