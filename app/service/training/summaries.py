"""What each model kept, and how it scored on held-out assays. A summary outlives its model."""

from dataclasses import dataclass, fields
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from app.forecasting import ModelSummary
from app.forecasting.model import KeptLag
from app.forecasting.scores import HeldOutScores, Scores
from app.service.replies import IsoTime
from app.service.streams.transaction import StreamTransaction
from app.service.training.influences import ToldInfluence, in_words
from app.storage import models
from app.storage.models import SummaryRow
from app.times import iso

# It reads what every release has stored, so a field that is added to a summary needs a default.
_STORED_SUMMARY = TypeAdapter(ModelSummary)


@dataclass
class Figures:
    """The scores that the API shows, for live and held-out forecasts alike."""

    count: int
    mae: float | None
    rmse: float | None
    bias: Annotated[float | None, Field(description="Forecast minus assay.")]
    coverage: float | None
    last_value_mae: float | None
    last_value_rmse: float | None
    skill: Annotated[float | None, Field(description="1 − mae / last_value_mae.")]


@dataclass
class _Step:
    horizon: int


# The fields of the last base come first, so the horizon leads.
@dataclass
class StepScores(Figures, _Step):
    """A model's errors at one horizon."""


@dataclass
class ModelReport:
    id: int
    variable: str
    active: bool
    trained_at: IsoTime
    revision: int
    method: str
    rows: int
    candidates: int
    inputs: tuple[KeptLag, ...]
    scores: Annotated[list[StepScores], Field(description="Held out, in time order.")]
    influences: Annotated[list[ToldInfluence], Field(description="What matters, the most important first.")]


def figures_of(scores: Scores | HeldOutScores | Figures) -> dict[str, Any]:
    """As keywords for a reply that extends `Figures`."""
    return {field.name: getattr(scores, field.name) for field in fields(Figures)}


def model_reports(
    stream: StreamTransaction, variable: str | None, before: int | None, only_active: bool, limit: int
) -> list[ModelReport]:
    """Newest first, from the id below `before`."""
    names = {stream.variable_ids[name]: name for name in stream.settings.chosen(variable)}
    rows = models.newest_first(stream.connection, names, before, only_active, limit)
    return [_report(names[row.variable_id], row, stream.settings.grid.interval) for row in rows]


def _report(target: str, row: SummaryRow, interval: int) -> ModelReport:
    summary = _STORED_SUMMARY.validate_python(row.summary)
    return ModelReport(
        id=row.id,
        variable=target,
        active=row.active,
        trained_at=iso(row.trained_at),
        revision=row.revision,
        method=row.summary["method"],
        rows=summary.rows,
        candidates=summary.candidates,
        inputs=summary.inputs,
        scores=[StepScores(scores.horizon, **figures_of(scores)) for scores in summary.scores],
        influences=[ToldInfluence(**vars(each), words=in_words(each, target, interval)) for each in summary.influences],
    )
