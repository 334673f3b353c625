"""Periods that are kept out of a stream's models."""

from collections.abc import Iterable

from pydantic import BaseModel, Field

from app.service.errors import Refusal, refuse_field
from app.service.forecasts.issuing import issue
from app.service.replies import IsoTime
from app.service.slots import summarising
from app.service.streams.transaction import StreamTransaction
from app.service.training import schedule
from app.storage.streams import ExcludedPeriod
from app.times import iso, now

MAX_EXCLUSIONS = 1000


class Exclusion(BaseModel):
    id: int
    start: IsoTime = Field(serialization_alias="from")
    end: IsoTime = Field(serialization_alias="to")
    reason: str | None
    sender: str
    created_at: IsoTime


def every(stream: StreamTransaction) -> list[Exclusion]:
    return [_shown(period) for period in stream.exclusions]


def add(stream: StreamTransaction, start: int, end: int, reason: str | None, sender: str) -> Exclusion:
    """Asking again for the same period changes nothing."""
    if start >= end:
        raise refuse_field("invalid", "to", "The period ends before it starts.", "Give a `to` later than `from`.")
    for period in stream.exclusions:
        if (period.start, period.end) == (start, end):
            return _shown(period)
    if len(stream.exclusions) >= MAX_EXCLUSIONS:
        raise Refusal("conflict", f"A stream can have {MAX_EXCLUSIONS} exclusions. Merge or delete some.")
    stream.raise_revision(sender, "exclusion")
    period = ExcludedPeriod(stream.revision, start, end, reason, sender, now())
    _replace_all(stream, [*stream.exclusions, period], changed=period)
    return _shown(period)


def delete(stream: StreamTransaction, id: int, sender: str) -> None:
    deleted = next((period for period in stream.exclusions if period.id == id), None)
    if deleted is None:
        raise Refusal("not-found", f"There is no exclusion {id}.")
    stream.raise_revision(sender, "exclusion deleted")
    _replace_all(stream, [period for period in stream.exclusions if period != deleted], changed=deleted)


def _replace_all(stream: StreamTransaction, periods: Iterable[ExcludedPeriod], changed: ExcludedPeriod) -> None:
    stream.exclusions = tuple(sorted(periods, key=lambda period: period.start))
    summarising.follow_exclusion(stream, changed.start, changed.end)
    stream.schedule = schedule.ask_at_once(stream.schedule, stream.settings.targets, now())
    issue(stream)


def _shown(period: ExcludedPeriod) -> Exclusion:
    return Exclusion(
        id=period.id,
        start=iso(period.start),
        end=iso(period.end),
        reason=period.reason,
        sender=period.sender,
        created_at=iso(period.created_at),
    )
