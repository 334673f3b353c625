"""A stream's settings, as users declare them."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from app.forecasting import METHODS
from app.forecasting.grid import Grid
from app.forecasting.training import LONGEST_HORIZON
from app.labfiles import Expected
from app.service.errors import refuse_field, refuse_invalid
from app.times import EPOCH, from_datetime, milliseconds

MAX_NAME_LENGTH = 200
MAX_VARIABLES = 1000

_timezones = cache(available_timezones)


def _printable(text: str) -> str:
    if not text.isprintable() or text != text.strip():
        raise ValueError("Use printable characters, with no space at either end")
    return text


def _iso_duration(text: Any) -> Any:
    # Pydantic alone would take 60 for a minute, and P1M (a slip for PT1M) for thirty days.
    if not isinstance(text, timedelta) and not re.fullmatch(r"P(\d+W)?(\d+D)?(T(\d+H)?(\d+M)?(\d+S)?)?", str(text)):
        raise ValueError("Write an ISO 8601 duration, such as PT15M, PT1H or P1D")
    return text


def _known_timezone(name: str) -> str:
    if name not in _timezones() or name == "localtime":  # which differs between machines, and some lack
        raise ValueError("Use an IANA time zone, such as Europe/Berlin, Asia/Shanghai or UTC")
    return name


def _since_epoch(anchor: str) -> int:
    moment = datetime.fromisoformat(anchor) if "T" in anchor else datetime.combine(EPOCH, time.fromisoformat(anchor))
    return from_datetime(moment)


def _real_anchor(anchor: str) -> str:
    _since_epoch(anchor)
    return anchor


Text = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(_printable)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), AfterValidator(_printable)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Duration = Annotated[timedelta, Field(ge=timedelta(seconds=1), le=timedelta(days=364)), BeforeValidator(_iso_duration)]
Timezone = Annotated[str, AfterValidator(_known_timezone)]
Anchor = Annotated[str, Field(pattern=r"^(\d{4}-\d\d-\d\dT)?\d\d:\d\d(:\d\d)?$"), AfterValidator(_real_anchor)]

if TYPE_CHECKING:
    Method = str
else:
    Method = Literal[METHODS]


class VariableSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Name
    unit: Text | None = None
    role: Literal["target", "input"] = Field("target", description="A target is forecast; an input only informs.")
    min: Number | None = Field(None, description="The least that is physically possible.")
    max: Number | None = Field(None, description="The most that is physically possible.")
    spec_low: Number | None = Field(None, description="The least that the plant aims for.")
    spec_high: Number | None = Field(None, description="The most that the plant aims for.")
    aliases: tuple[Name, ...] = Field((), max_length=50, description="Other names, such as a historian's tags.")
    missing_values: tuple[Number | Name, ...] = Field((), max_length=50, description="These mean “not measured”.")
    stale_after: Duration | None = Field(None, description="By default, four of the variable's usual gaps.")
    retired: bool = Field(False, strict=True, description="Its values are stored but not used.")

    @model_validator(mode="after")
    def _limits_are_in_order(self) -> Self:
        for low, high in (("min", "max"), ("spec_low", "spec_high")):
            limits = getattr(self, low), getattr(self, high)
            if None not in limits and limits[0] > limits[1]:
                raise ValueError(f"{low} is above {high}")
        return self


class StreamSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    interval: Annotated[Duration, Field(le=timedelta(days=31))] = Field(
        timedelta(hours=1), description="The step of the grid."
    )
    anchor: Anchor = Field("00:00", description="The local time of any one slot; with its date for weekly samples.")
    timezone: Timezone | None = Field(None, description="For the anchor, and for times without an offset.")
    horizon: int = Field(8, strict=True, ge=1, le=LONGEST_HORIZON, description="How many slots ahead to forecast.")
    retrain_after: int = Field(24, strict=True, ge=1, le=10_000, description="Changed slots between trainings.")
    method: Method = "auto"
    bins: int = Field(5, strict=True, ge=2, le=50, description="Bins a variable, for the published methods.")
    variables: tuple[VariableSettings, ...] = Field(min_length=1, max_length=MAX_VARIABLES)

    @field_validator("horizon", "retrain_after", "bins", mode="before")
    @classmethod
    def _whole(cls, number: Any) -> Any:
        """Some JSON writers have only one kind of number, and send 8 as 8.0."""
        return int(number) if isinstance(number, float) and number.is_integer() else number

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        names = Counter(name for variable in self.variables for name in {variable.name, *variable.aliases})
        name, count = names.most_common(1)[0]
        if count > 1:
            raise ValueError(f"“{name}” names more than one variable")
        return self

    @cached_property
    def grid(self) -> Grid:
        interval = milliseconds(self.interval)
        return Grid(interval, _since_epoch(self.anchor) % interval, self.timezone)

    @cached_property
    def by_name(self) -> dict[str, VariableSettings]:
        return {variable.name: variable for variable in self.variables}

    @cached_property
    def in_use(self) -> list[str]:
        return [variable.name for variable in self.variables if not variable.retired]

    @cached_property
    def targets(self) -> list[str]:
        return [name for name in self.in_use if self.by_name[name].role == "target"]

    @cached_property
    def expected(self) -> list[Expected]:
        return [Expected(each.name, each.unit, each.aliases, each.missing_values) for each in self.variables]

    def variable(self, name: str) -> VariableSettings:
        if name not in self.by_name:
            raise refuse_field("not-found", "variable", f"There is no variable “{name}”.", "Use its declared name.")
        return self.by_name[name]

    def chosen(self, variable: str | None) -> list[str]:
        """The names that a request's `variable` filter selects."""
        return list(self.by_name) if variable is None else [self.variable(variable).name]

    def basis(self, names: Sequence[str]) -> object:
        """All that a model of these variables depends on. If it changes, the model no longer fits the stream."""
        fields = {"name", "role", "min", "max", "missing_values", "retired"}
        variables = [self.by_name[name].model_dump(include=fields) for name in names if name in self.by_name]
        return self.grid, self.horizon, self.method, self.bins, variables


def check_stream_name(name: str) -> str:
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable() or name != name.strip():
        fix = f"Use 1 to {MAX_NAME_LENGTH} printable characters, with no space at either end."
        raise refuse_field("invalid", "stream", "That is not a name for a stream.", fix)
    if "/" in name or name in (".", ".."):
        raise refuse_field("invalid", "stream", "A stream's name must fit in a URL path.", "Leave out the slash.")
    return name


def parse_settings(document: Any) -> StreamSettings:
    try:
        return StreamSettings.model_validate(document)
    except ValidationError as error:
        raise refuse_invalid(error.errors()) from None


@lru_cache(maxsize=4096)
def stored_settings(document: str) -> StreamSettings:
    return StreamSettings.model_validate_json(document)


def patched(settings: StreamSettings, changes: dict[str, Any]) -> StreamSettings:
    """Change only what `changes` names. Variables are matched by name, and new ones go last."""
    document = settings.model_dump(mode="json")
    variables = {variable["name"]: variable for variable in document["variables"]}
    for change in changes.get("variables", []):
        variables[change["name"]] = variables.get(change["name"], {}) | change
    return parse_settings(document | changes | {"variables": list(variables.values())})
