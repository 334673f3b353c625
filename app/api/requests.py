"""The JSON that requests carry. A stream's settings are in `service/streams/settings.py`."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StrictStr

from app.labfiles import Qualifier, Quality
from app.service.streams.settings import Name, StreamSettings, Text

Time = Annotated[StrictStr | StrictInt, Field(description="ISO 8601, or epoch milliseconds.")]


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


# These three only describe. `labfiles` reads samples itself, to place each fault and to go on past it. A test holds
# the two together.
class QualifiedValue(_Closed):
    value: float | str | None
    qualifier: Qualifier | None = None
    quality: Quality = "good"


class Sample(_Closed):
    time: Time
    values: dict[str, float | str | QualifiedValue | None]


class Samples(_Closed):
    samples: list[Sample]


class VariableChange(BaseModel):
    """A variable's name, and any of its settings."""

    model_config = ConfigDict(extra="allow")
    name: Name


class StreamChange(BaseModel):
    """Any of a stream's settings. Variables are matched by name, and those not named stay as they are."""

    model_config = ConfigDict(extra="allow")
    variables: list[VariableChange] = []


class NewExclusion(_Closed):
    start: Time = Field(alias="from")
    end: Time = Field(alias="to")
    reason: Text | None = None


BODIES = (StreamSettings, StreamChange, Samples, NewExclusion)
