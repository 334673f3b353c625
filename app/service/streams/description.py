"""A stream as `/streams` shows it: its settings, its health and its outlook."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from app.service.replies import IsoTime
from app.service.streams.health import Health, Status, Trouble
from app.service.streams.settings import StreamSettings
from app.service.streams.state import StreamState
from app.times import iso_or_none


@dataclass
class TargetOutlook:
    variable: str
    origin: IsoTime | None
    last_value: float | None
    p_off_spec: Annotated[float | None, Field(description="The highest over the horizons.")]


class _Named(BaseModel):
    name: str


# The fields of the last base come first, so the name leads.
class Stream(StreamSettings, _Named):
    revision: int
    status: Status
    reason: str | None
    health: list[Trouble]
    training_due: bool
    outlook: list[TargetOutlook]


def describe(state: StreamState, health: Health) -> Stream:
    status, reason = health.verdict()
    return Stream.model_construct(
        name=state.name,
        **{name: getattr(state.settings, name) for name in StreamSettings.model_fields},
        revision=state.revision,
        status=status,
        reason=reason,
        health=health.troubles,
        training_due=state.schedule.asked_at is not None,
        outlook=[
            TargetOutlook(target, iso_or_none(forecast.origin), forecast.last_value, forecast.highest_p_off_spec)
            for target, forecast in state.forecasts.items()
        ],
    )
