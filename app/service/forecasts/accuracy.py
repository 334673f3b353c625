"""How accurate a stream's forecasts have been."""

from dataclasses import dataclass
from typing import Literal

from app.service.forecasts import record
from app.service.streams.transaction import StreamTransaction
from app.service.training.summaries import Figures, StepScores, figures_of, model_reports
from app.storage import forecasts
from app.times import FAR_FUTURE, FAR_PAST


@dataclass
class _Subject:
    variable: str
    horizon: int
    source: Literal["live", "held_out"]


@dataclass
class Accuracy(Figures, _Subject):
    """One target's errors at one horizon."""


def accuracy(stream: StreamTransaction, variable: str | None, start: int, end: int) -> list[Accuracy]:
    """By target and horizon. While the record is too young to have any figures, the model's held-out ones stand in."""
    settings, rows = stream.settings, []
    for target in (name for name in settings.chosen(variable) if name in settings.targets):
        recorded = record.read_period(stream, target, start, end)
        held_out = _held_out(stream, target) if _record_is_young(stream, target) else {}
        for horizon in range(1, settings.horizon + 1):
            live = recorded.at_horizon(horizon).scores()
            if not live.count and horizon in held_out:
                rows.append(Accuracy(target, horizon, "held_out", **figures_of(held_out[horizon])))
            else:
                rows.append(Accuracy(target, horizon, "live", **figures_of(live)))
    return rows


def _record_is_young(stream: StreamTransaction, target: str) -> bool:
    """It has too few origins for the last horizon to have met an assay."""
    horizon, id = stream.settings.horizon, stream.variable_ids[target]
    return len(forecasts.origins(stream.connection, id, FAR_PAST, FAR_FUTURE, horizon + 1)) <= horizon


def _held_out(stream: StreamTransaction, target: str) -> dict[int, StepScores]:
    active = model_reports(stream, target, before=None, only_active=True, limit=1)
    return {scores.horizon: scores for model in active for scores in model.scores}
