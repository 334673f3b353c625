"""What the types of replies share.

A reply is a plain dataclass, kept beside the code that fills it. orjson writes its bytes and pydantic describes it in
the OpenAPI document, so the two cannot drift apart. Only a reply that needs pydantic's aliases or inherits the settings
is a pydantic model. Nothing validates a reply as it is made: a long list must stay cheap. The longest are made as
tables, with a column for each field, so that their CSV needs no object for each row.
"""

from dataclasses import fields
from itertools import starmap
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import WithJsonSchema

if TYPE_CHECKING:
    import polars as pl

Row = TypeVar("Row")

IsoTime = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]


def number_or_none(number: float) -> float | None:
    """An absent number is NaN in an array, and None in a reply."""
    return number if number == number else None


def columns_of(reply: type[Any]) -> list[str]:
    return [field.name for field in fields(reply)]


def rows_of(table: "pl.DataFrame", reply: type[Row]) -> list[Row]:
    return list(starmap(reply, zip(*(table[name].to_list() for name in columns_of(reply)), strict=True)))


def iso_column(times: NDArray[np.int64]) -> "pl.Series":
    """What `times.iso` gives for each."""
    import polars as pl  # slow to import, and a worker never needs it

    distinct, places = np.unique(times, return_inverse=True)
    return pl.Series(distinct).cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ").gather(places)
