"""What a sender is told of the values that it sent."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from app.labfiles import Problem, Reading, Understood
from app.service.assays.comparing import Comparison, Mask
from app.service.replies import IsoTime
from app.service.streams.settings import StreamSettings
from app.times import iso

MOST_LISTED = 1000

FlagCode = Literal["impossible", "suspect", "misdated", "superseded"]
Flagged = tuple[str, FlagCode, Mask]  # a variable, and which of its values in the reading have this flag


@dataclass
class Flag:
    time: IsoTime
    variable: str
    code: FlagCode


@dataclass
class Receipt:
    """What became of the values. Each is stored, unchanged, corrected, superseded or rejected."""

    revision: int
    stored: int
    unchanged: int
    corrected: int
    flagged: Annotated[list[Flag], Field(description="The first 1,000.")]
    flagged_count: int
    not_measured: int
    ignored: list[str]
    rejected: Annotated[list[Problem], Field(description="The first 1,000.")]
    rejected_count: int


@dataclass
class VariableSeen:
    name: str
    unit: str | None
    count: int
    first: IsoTime
    last: IsoTime
    min: float
    max: float


@dataclass
class Preview(Receipt):
    """The reply to a `dry_run`: what would become of the values, and how they were read."""

    dry_run: Literal[True]
    understood: Understood
    variables: list[VariableSeen]
    settings: StreamSettings


@dataclass
class Withdrawal:
    revision: int
    withdrawn: int


def make_receipt(reading: Reading, revision: int, comparison: Comparison, flagged: Iterable[Flagged]) -> Receipt:
    superseded: list[Flagged] = [(name, "superseded", chosen) for name, chosen in comparison.superseded.items()]
    listed: list[Flag] = []
    count = 0
    for name, code, chosen in (*superseded, *flagged):
        times = reading.series[name].time[chosen]
        count += len(times)
        listed += [Flag(iso(time), name, code) for time in times[: MOST_LISTED - len(listed)].tolist()]
    return Receipt(
        revision=revision,
        stored=comparison.new,
        unchanged=comparison.unchanged,
        corrected=comparison.corrected,
        flagged=listed,
        flagged_count=count,
        not_measured=reading.not_measured,
        ignored=reading.ignored,
        rejected=reading.rejected,
        rejected_count=reading.rejected_count,
    )


def make_preview(reading: Reading, receipt: Receipt, settings: StreamSettings) -> Preview:
    variables = [
        VariableSeen(
            name=name,
            unit=reading.units.get(name),
            count=len(series.time),
            first=iso(int(series.time[0])),
            last=iso(int(series.time[-1])),
            min=float(series.value.min()),
            max=float(series.value.max()),
        )
        for name, series in reading.series.items()
        if len(series.time)
    ]
    return Preview(**vars(receipt), dry_run=True, understood=reading.understood, variables=variables, settings=settings)
