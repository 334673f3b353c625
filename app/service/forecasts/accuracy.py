"""How accurate a stream's forecasts have been, and what its models kept."""

from typing import Any

from app.forecasting.scores import score
from app.service.forecasts import record
from app.service.streams.transaction import Ledger
from app.storage import forecasts, models
from app.times import FAR_FUTURE, FAR_PAST, iso

FIGURES = ("count", "mae", "rmse", "bias", "coverage", "last_value_mae", "last_value_rmse")


def accuracy(ledger: Ledger, variable: str | None, start: int, end: int) -> list[dict[str, Any]]:
    """By target and horizon. While the record is too young to have any figures, the model's held-out ones stand in."""
    rows, horizons = [], ledger.settings.horizon
    for target in (name for name in ledger.chosen(variable) if name in ledger.settings.targets):
        kept = record.of_period(ledger, target, start, end)
        origins = forecasts.origins(ledger.connection, ledger.ids[target], FAR_PAST, FAR_FUTURE, horizons + 1)
        young = model_history(ledger, target, None, True, 1) if len(origins) <= horizons else []
        held_out = {scores["horizon"]: scores for model in young for scores in model["scores"]}
        for horizon in range(1, horizons + 1):
            some = kept.where(kept.forecast["horizon"] == horizon)
            made = some.forecast
            figures, source = (
                vars(score(some.actual, made["value"], some.last_value, made["lower"], made["upper"])),
                "live",
            )
            if not figures["count"] and horizon in held_out:
                figures, source = held_out[horizon], "held_out"
            rows.append({"variable": target, "horizon": horizon, "source": source} | _with_skill(figures))
    return rows


def model_history(
    ledger: Ledger, variable: str | None, before: int | None, only_active: bool, limit: int
) -> list[dict[str, Any]]:
    names = {ledger.ids[name]: name for name in ledger.chosen(variable)}
    return [
        {
            "id": row.id,
            "variable": names[row.variable_id],
            "active": bool(row.active),
            "trained_at": iso(row.trained_at),
            "revision": row.revision,
            **{name: row.summary[name] for name in ("method", "rows", "candidates", "inputs")},
            "scores": [{"horizon": scores["horizon"]} | _with_skill(scores) for scores in row.summary["scores"]],
        }
        for row in models.newest_first(ledger.connection, names, before, only_active, limit)
    ]


def _with_skill(figures: dict[str, Any]) -> dict[str, Any]:
    skill = 1 - figures["mae"] / figures["last_value_mae"] if figures["last_value_mae"] else None
    return {name: figures[name] for name in FIGURES} | {"skill": skill}
