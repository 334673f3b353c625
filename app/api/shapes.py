"""The shapes of requests and replies, for the API's documentation."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StrictStr

from app.service.streams.health import Status
from app.service.streams.settings import Name, StreamSettings, Text

Qualifier = Literal["<", ">"]
Quality = Literal["good", "uncertain", "bad"]
Time = Annotated[StrictStr | StrictInt, Field(description="ISO 8601, or epoch milliseconds.")]


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class QualifiedValue(_Closed):
    value: float | str | None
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


class Error(BaseModel):
    code: str
    message: str
    fix: str
    row: int | None
    column: str | None
    field: str | None


class Problem(BaseModel):
    type: str
    title: str
    status: int
    detail: str
    errors: list[Error]


class Trouble(BaseModel):
    status: Status
    code: str
    variable: str | None
    message: str


class TargetOutlook(BaseModel):
    variable: str
    origin: datetime | None
    last_value: float | None
    p_off_spec: float | None = Field(description="The highest over the horizons.")


class Stream(StreamSettings):
    name: str
    revision: int
    status: Status
    reason: str | None
    health: list[Trouble]
    training_due: bool
    outlook: list[TargetOutlook]


class Exclusion(BaseModel):
    id: int
    start: datetime = Field(alias="from")
    end: datetime = Field(alias="to")
    reason: str | None
    sender: str
    created_at: datetime


class Flag(BaseModel):
    time: datetime
    variable: str
    code: Literal["impossible", "suspect", "superseded"]


class VariableSeen(BaseModel):
    name: str
    unit: str | None
    count: int
    first: datetime
    last: datetime
    min: float
    max: float


class Receipt(BaseModel):
    """The last four fields come with `dry_run` only."""

    revision: int
    stored: int
    unchanged: int
    corrected: int
    flagged: list[Flag] = Field(description="The first 1,000.")
    flagged_count: int
    not_measured: int
    ignored: list[str]
    rejected: list[Error] = Field(description="The first 1,000.")
    rejected_count: int
    dry_run: bool = False
    understood: dict[str, Any] = {}
    variables: list[VariableSeen] = []
    settings: StreamSettings | None = None


class Withdrawal(BaseModel):
    revision: int
    withdrawn: int


class _Value(BaseModel):
    time: datetime
    variable: str
    value: float
    qualifier: Qualifier | None
    quality: Quality


class Assay(_Value):
    flag: Literal["impossible", "suspect", "excluded"] | None
    received_at: datetime


class AssayVersion(_Value):
    withdrawn: bool
    revision: int
    received_at: datetime
    sender: str


class Prediction(BaseModel):
    stream: str
    variable: str
    unit: str | None
    origin: datetime | None
    last_value: float | None
    horizon: int
    time: datetime | None
    value: float | None
    lower: float | None
    upper: float | None
    level: float
    p_off_spec: float | None
    status: Status
    reason: str | None
    model: int | None
    revision: int
    issued_at: datetime
    contributions: dict[str, float] = Field({}, description="With `explain`. They add up to `value − last_value`.")


class RecordedForecast(BaseModel):
    variable: str
    origin: datetime
    last_value: float
    horizon: int
    time: datetime
    value: float
    lower: float | None
    upper: float | None
    p_off_spec: float | None
    actual: float | None
    model: int
    issued_at: datetime


class Scores(BaseModel):
    horizon: int
    count: int
    mae: float | None
    rmse: float | None
    bias: float | None = Field(description="Forecast minus assay.")
    coverage: float | None
    last_value_mae: float | None
    last_value_rmse: float | None
    skill: float | None = Field(description="1 − mae / last_value_mae.")


class Accuracy(Scores):
    variable: str
    source: Literal["live", "held_out"]


class Attribute(BaseModel):
    variable: str
    lag: int


class Model(BaseModel):
    id: int
    variable: str
    active: bool
    trained_at: datetime
    revision: int
    method: str
    rows: int
    candidates: int
    inputs: list[Attribute]
    scores: list[Scores] = Field(description="Held out, in time order.")


class KeyInfo(BaseModel):
    name: str
    scope: Literal["read", "write", "admin"]
    streams: list[str] | None
