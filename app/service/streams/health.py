"""Whether to trust a stream's forecasts, in plain words. `/predict` and `/streams` both read it from here."""

from dataclasses import dataclass
from typing import Literal

from app.service.forecasts.doubts import FORECAST_FAILED
from app.service.streams.state import StreamState
from app.service.training.schedule import waits_for_worker
from app.times import FAR_FUTURE, MINUTE, SECOND, iso, milliseconds

Status = Literal["warming_up", "stale", "degraded", "ok"]
STATUSES: tuple[Status, ...] = ("warming_up", "stale", "degraded", "ok")  # the first that applies is shown

USUAL_GAPS_TO_STALE = 4
OVERDUE_AFTER = 15 * MINUTE


@dataclass(frozen=True)
class Trouble:
    status: Status
    code: str
    variable: str | None  # None for the whole stream
    message: str


@dataclass(frozen=True)
class Health:
    troubles: list[Trouble]  # gravest first
    holds_until: int  # when the clock alone will change it

    def verdict(self, target: str | None = None) -> tuple[Status, str | None]:
        """The status and the reason for one target, or for the whole stream."""
        troubles = [each for each in self.troubles if target is None or each.variable in (None, target)]
        return (troubles[0].status, " ".join(each.message for each in troubles)) if troubles else ("ok", None)


def assess(state: StreamState, now: int) -> Health:
    troubles, deadlines = [], [FAR_FUTURE]
    for target, forecast in state.forecasts.items():
        if forecast.model is None and FORECAST_FAILED not in forecast.doubts:
            count = forecast.assays_needed
            need = f"needs {count} more assay{'s' * (count > 1)} for a model" if count else "is waiting for its model"
            troubles.append(Trouble("warming_up", "warming_up", target, f"{target} {need}."))
        if forecast.origin is not None and forecast.usual_gap is not None:
            given = state.settings.by_name[target].stale_after
            stale_at = (
                forecast.origin + (milliseconds(given) if given else USUAL_GAPS_TO_STALE * forecast.usual_gap) + 1
            )
            deadlines.append(stale_at)
            if now >= stale_at:
                message = f"The lab is late: the last assay of {target} is for {iso(forecast.origin)}."
                troubles.append(Trouble("stale", "lab_late", target, message))
        troubles += [Trouble("degraded", code, target, message) for code, message in forecast.doubts.items()]

    for target, waiting in state.schedule.waiting.items():
        if waiting.failure is not None:
            message = f"Training failed for {target}. {waiting.failure}"
            troubles.append(Trouble("degraded", "training_failed", target, message))
    if state.schedule.asked_at is not None and waits_for_worker(state.schedule):
        deadlines.append(state.schedule.asked_at + OVERDUE_AFTER)
        if now >= deadlines[-1]:
            since = iso(state.schedule.asked_at // SECOND * SECOND)
            message = f"Training is overdue: it has waited for a worker since {since}."
            troubles.append(Trouble("degraded", "training_overdue", None, message))
    if state.database_away:
        message = "The database is away, so these are the last forecasts known."
        troubles.append(Trouble("degraded", "database_away", None, message))
    troubles.sort(key=lambda trouble: STATUSES.index(trouble.status))
    return Health(troubles, min(deadline for deadline in deadlines if deadline > now))
