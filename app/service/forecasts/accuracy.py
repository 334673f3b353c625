"""How accurate a stream's forecasts have been."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from app.service.forecasts import estimates, record
from app.service.forecasts.record import Record
from app.service.forecasts.scoring import FEWEST_LIVE_FORECASTS
from app.service.streams.transaction import StreamTransaction
from app.service.training.summaries import Figures, StepScores, figures_of, model_reports
from app.storage import forecasts
from app.times import FAR_FUTURE, FAR_PAST

ORIGINS_OF_A_YOUNG_RECORD = 500  # at most; a longer one is not read through to see what it has scored


@dataclass
class _Subject:
    variable: str
    horizon: Annotated[int | None, Field(description="Null for `issued=last`, which pools them.")]
    source: Literal["live", "held_out"]


@dataclass
class Accuracy(Figures, _Subject):
    """One target's errors at one horizon."""

    left_out: Annotated[int, Field(description="Live forecasts for or from a suspect assay, a zero or a repeat.")]
    tentative: Annotated[bool, Field(description="The figures rest on too few forecasts to judge by.")]


def by_horizon(
    stream: StreamTransaction, variable: str | None, start: int, end: int, only_live: bool
) -> list[Accuracy]:
    """The record's errors. Until they mean something, the model's held-out ones stand in."""
    rows = []
    for target in _targets(stream, variable):
        recorded = record.sifted(stream, target, record.read_period(stream, target, start, end))
        held_out = {} if only_live else _standing_in(stream, target)
        for horizon in range(1, stream.settings.horizon + 1):
            rows.append(_row(target, horizon, recorded.at_horizon(horizon), held_out.get(horizon)))
    return rows


def of_last_estimates(
    stream: StreamTransaction, variable: str | None, start: int, end: int, horizon: int | None
) -> list[Accuracy]:
    """A row for each target. Training holds out no such estimates, so the figures are always live."""
    rows = []
    for target in _targets(stream, variable):
        stood = record.sifted(stream, target, estimates.read_period(stream, target, start, end))
        rows.append(_row(target, horizon, stood if horizon is None else stood.at_horizon(horizon)))
    return rows


def _targets(stream: StreamTransaction, variable: str | None) -> list[str]:
    return [name for name in stream.settings.chosen(variable) if name in stream.settings.targets]


def _row(target: str, horizon: int | None, live: Record, held_out: StepScores | None = None) -> Accuracy:
    scores = held_out or live.scores()
    return Accuracy(
        target,
        horizon,
        "held_out" if held_out else "live",
        **figures_of(scores),
        left_out=int(live.left_out.sum()),
        tentative=scores.count < FEWEST_LIVE_FORECASTS,
    )


def _standing_in(stream: StreamTransaction, target: str) -> dict[int, StepScores]:
    """The held-out scores of the horizons at which the whole record is still too short, whatever period is asked."""
    id = stream.variable_ids[target]
    origins = forecasts.origins(stream.connection, id, FAR_PAST, FAR_FUTURE, ORIGINS_OF_A_YOUNG_RECORD + 1)
    if len(origins) > ORIGINS_OF_A_YOUNG_RECORD:
        return {}
    whole = record.sifted(stream, target, record.read_origins(stream, target, FAR_PAST, FAR_FUTURE))
    return {
        scores.horizon: scores
        for model in model_reports(stream, target, before=None, only_active=True, limit=1)
        for scores in model.scores
        if whole.at_horizon(scores.horizon).scores().count < FEWEST_LIVE_FORECASTS
    }
