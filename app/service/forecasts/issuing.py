"""Turn the active models and recent history into each target's forecast.

Every change to a stream issues its forecasts in the same transaction, so they are never behind the data.
"""

import logging
import threading
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from app.forecasting import LOOKBACK_SLOTS, MAX_LEAD, Forecast, History, Model, assays_needed, forecast, suspects
from app.forecasting.history import Floats
from app.service.assays.gridding import lay_out, limits
from app.service.forecasts import current as outlook
from app.service.forecasts import record
from app.service.forecasts.current import LEVEL, Outlook
from app.service.streams.transaction import Ledger, changing, viewing
from app.service.training import schedule
from app.storage import models
from app.storage.database import Database
from app.storage.streams import StreamRow
from app.times import now

log = logging.getLogger(__name__)

# Targets whose origins are this close to the newest share one read.
ORIGIN_SPREAD = 24
SHORTEST_STUCK_RUN = 6

# A forecast is many small NumPy calls. Threads that make them at once lose a third of their time passing the GIL.
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class ActiveModel:
    id: int
    trained_at: int
    arrays: bytes


def active_models(ledger: Ledger) -> dict[str, ActiveModel]:
    names = {ledger.ids[name]: name for name in ledger.settings.targets}
    return {names[row.variable_id]: ActiveModel(*row[1:]) for row in models.active(ledger.connection, names)}


def issue(ledger: Ledger) -> None:
    issuer = _Issuer(ledger, now())
    outlooks = issuer.outlooks()
    record.keep(ledger, outlooks)
    for target, each in outlooks.items():
        each.live_skill = record.recent_skill(ledger, target, each.origin)
    if not schedule.is_waiting(ledger.row) and any(
        each.model is None and not each.assays_needed for each in outlooks.values()
    ):
        schedule.ask(ledger.row)
    ledger.row.outlooks = outlook.dump(outlooks)
    ledger.row.issue_at = issuer.again_at


def issue_if_due(database: Database, name: str) -> StreamRow:
    """Inputs after the origin count once their slot is over, so the clock alone can change a forecast."""
    with changing(database, name) as ledger:
        if ledger.row.issue_at is not None and ledger.row.issue_at <= now():
            issue(ledger)
    return ledger.row


def at_level(database: Database, name: str, level: float) -> tuple[StreamRow, dict[str, Outlook]]:
    """The current forecasts worked out again, at any level and with what moved them. Nothing is stored."""
    with viewing(database, name) as ledger:
        stored = outlook.load(ledger.row.outlooks)
        issued_at = max((each.issued_at for each in stored.values()), default=0)
        return ledger.row, _Issuer(ledger, issued_at, level, explain=True).outlooks()


class _Issuer:
    def __init__(self, ledger: Ledger, now: int, level: float = LEVEL, explain: bool = False) -> None:
        self.ledger, self.now, self.level, self.explain = ledger, now, level, explain
        self.settings = ledger.settings
        self.grid = ledger.settings.grid
        self.again_at: int | None = None

    def outlooks(self) -> dict[str, Outlook]:
        targets = self.settings.targets
        active = active_models(self.ledger)
        newest = self.ledger.newest_times(targets)
        if newest:
            slot = self.grid.slot(max(newest.values()))
            names = list(dict.fromkeys([*targets, *(name for each in active.values() for name in reads(each))]))
            first, last = slot - LOOKBACK_SLOTS - ORIGIN_SPREAD, slot + max(MAX_LEAD, self.settings.horizon)
            self.ledger.hold(names, first, last)
        outlooks = {}
        for target in targets:
            with _one_at_a_time:
                outlooks[target] = self._outlook(target, newest.get(target), active.get(target))
        return outlooks

    def _outlook(self, target: str, newest: int | None, active: ActiveModel | None) -> Outlook:
        absent: list[float | None] = [None] * self.settings.horizon
        result = Outlook(self.now, absent, absent, absent, absent)
        last_time = self.ledger.last_usable_time(target, newest)
        if last_time is None or active is None:
            result.assays_needed = self._assays_needed(target)
        if last_time is None:
            return result

        origin = self.grid.slot(last_time)
        # Inside an excluded period, its values are all there is to forecast from.
        excluded = [(start, end) for start, end in self.ledger.excluded if not start <= last_time < end]
        slots, values = self.ledger.slotted(target, origin - LOOKBACK_SLOTS + 1, origin, excluded)
        result.origin, result.last_value = self.grid.time(origin), float(values[-1])
        result.usual_gap = self.grid.interval * (int(np.median(np.diff(slots[-50:]))) if len(slots) > 1 else 1)
        result.values = [result.last_value] * self.settings.horizon
        if len(excluded) < len(self.ledger.excluded):
            result.doubts["excluded"] = f"The newest assay of {target} is in a period that is excluded from the models."
        if active is None:
            return result

        result.model, result.trained_at = active.id, active.trained_at
        history = self.ledger.history(
            reads(active) or [target], origin - LOOKBACK_SLOTS + 1, origin + MAX_LEAD, excluded
        )
        self._hide_unfinished_slots(history, origin)
        try:
            self._fill(result, target, history, forecast(_decode(active.arrays), history))
        except Exception:  # whatever is wrong with a model, the assays must still be stored
            log.exception("forecast failed", extra={"stream": self.ledger.row.name, "variable": target})
            result.doubts["forecast_failed"] = f"The model of {target} failed, so the last assay is repeated."
        return result

    def _assays_needed(self, target: str) -> int:
        origin = schedule.training_origin(self.ledger, target)
        if origin is None:
            history = lay_out(self.settings, {target: (np.empty(0, np.int64), np.empty(0))}, 0, 0)
        else:
            history = schedule.training_history(self.ledger, [target], origin)
        return assays_needed(history, target, self.settings.horizon, self.settings.method)

    def _hide_unfinished_slots(self, history: History, origin: int) -> None:
        first_hidden = max(origin + 1, self.grid.slot(self.now))
        hidden = history.values[first_hidden - history.first_slot :]
        waiting = np.isfinite(hidden[:, [not variable.is_target for variable in history.variables]]).any(axis=1)
        if waiting.any():
            over = self.grid.start(first_hidden + int(waiting.argmax()) + 1)
            self.again_at = min(over, self.again_at or over)
        hidden[:] = np.nan

    def _fill(self, result: Outlook, target: str, history: History, made: Forecast) -> None:
        variable = self.settings.by_name[target]
        if not np.isfinite(made.values).all():
            raise ArithmeticError("the forecast is not a number")
        result.lower, result.upper = map(_numbers, made.interval(self.level))
        if (variable.spec_low, variable.spec_high) != (None, None):
            result.p_off_spec = _numbers(made.probability_outside(*limits(variable.spec_low, variable.spec_high)))
        if self.explain:
            result.contributions = {name: moves.tolist() for name, moves in made.contributions().items()}
        result.values = _numbers(made.values)
        result.doubts |= _doubts(target, history, made)


@lru_cache(maxsize=64)
def _decode(arrays: bytes) -> Model:
    return Model.from_bytes(arrays)


def reads(active: ActiveModel) -> tuple[str, ...]:
    try:
        return _decode(active.arrays).reads
    except Exception:  # reported when its forecast is made
        return ()


def _numbers(values: Floats) -> list[float | None]:
    return [value if value == value else None for value in values.tolist()]


def _doubts(target: str, history: History, made: Forecast) -> dict[str, str]:
    doubts = {}
    own = history.values[:, [variable.name for variable in history.variables].index(target)]
    if run := stuck_run(own[np.isfinite(own)]):
        doubts["stuck"] = f"{target} is stuck: its last {run} assays are all {made.last_value:g}."
    if suspects(own)[made.origin - history.first_slot]:
        doubts["suspect_assay"] = f"The newest assay of {target}, {made.last_value:g}, looks like a slip or a shutdown."
    if made.dead_inputs:
        doubts["dead_input"] = f"The model of {target} needs {', '.join(made.dead_inputs)}, which stopped arriving."
    if made.unfamiliar_inputs:
        names = ", ".join(made.unfamiliar_inputs)
        doubts["unfamiliar_inputs"] = f"The model of {target} saw nothing in training like the present {names}."
    if made.loses_to_last_value:
        doubts["loses_to_last_value"] = f"Lately the model of {target} does worse than repeating the last value."
    return doubts


def stuck_run(values: Floats) -> int:
    """How long the newest value has repeated, if that is far longer than this variable otherwise holds still."""
    runs = np.diff(np.flatnonzero(np.diff(values, prepend=np.nan, append=np.nan) != 0))
    unusual = len(runs) > SHORTEST_STUCK_RUN and runs[-1] >= max(SHORTEST_STUCK_RUN, 2 * runs[:-1].max())
    return int(runs[-1]) if unusual else 0
