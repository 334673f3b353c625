"""The record: forecasts kept as issued, and joined to their assays when they are read."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from app.forecasting.grid import Grid, Ints
from app.forecasting.history import Flags, Floats
from app.forecasting.scores import Scores, score
from app.service.assays.flags import stretches
from app.service.forecasts.current import CurrentForecast
from app.service.forecasts.scoring import FEWEST_LIVE_FORECASTS, is_left_out
from app.service.forecasts.snapshot import Snapshot
from app.service.streams.settings import StreamSettings
from app.service.streams.transaction import StreamTransaction
from app.service.training.models import ActiveModel
from app.storage import forecasts
from app.storage.forecasts import HORIZON, RecordRow

SKILL_SLOTS = 100


@dataclass(frozen=True)
class Record:
    """Some of one target's recorded forecasts. Each array has an entry for each origin and horizon."""

    origin: Ints
    model: Ints
    issued_at: Ints
    last_value: Floats
    forecast: NDArray[np.void]  # of HORIZON
    actual: Floats  # NaN until it is known
    left_out: Flags  # of the scores, though the assay is known; `sifted` finds these

    def where(self, chosen: NDArray[np.bool_]) -> "Record":
        if chosen.all():
            return self
        places = np.flatnonzero(chosen)
        return Record(*(column.take(places) for column in vars(self).values()))

    def for_times(self, start: int, end: int) -> "Record":
        return self.where((self.forecast["time"] >= start) & (self.forecast["time"] < end))

    def at_horizon(self, horizon: int) -> "Record":
        return self.where(self.forecast["horizon"] == horizon)

    def scores(self) -> Scores:
        made, actual = self.forecast, np.where(self.left_out, np.nan, self.actual)
        return score(actual, made["value"], self.last_value, made["lower"], made["upper"])


@dataclass(frozen=True)
class RecentRecord:
    """What issuing a target's forecast needs of its record."""

    next_step: Record  # from the origins before this one
    times_known_ahead: Ints  # of the target's values after the origin, which are withdrawn, bad or impossible


def read_origins(stream: StreamTransaction, target: str, start: int, end: int) -> Record:
    """The forecasts from the origins from `start` up to `end`."""
    return _from_storage(stream, target, forecasts.between(stream.connection, stream.variable_ids[target], start, end))


def _from_storage(stream: StreamTransaction, target: str, recorded: forecasts.Recorded) -> Record:
    heads, forecast = recorded
    origin, model, issued_at, last_value = (
        heads[name].copy() for name in ("origin", "model_id", "issued_at", "last_value")
    )
    return joined(stream, target, origin, model, issued_at, last_value, forecast)


def joined(
    stream: StreamTransaction,
    target: str,
    origin: Ints,
    model: Ints,
    issued_at: Ints,
    last_value: Floats,
    forecast: NDArray[np.void],
) -> Record:
    """These forecasts, with their assays as they stand now."""
    actual = _read_actuals(stream, target, forecast)
    return Record(origin, model, issued_at, last_value, forecast, actual, np.zeros(len(actual), dtype=bool))


def sifted(stream: StreamTransaction, target: str, recorded: Record) -> Record:
    """Mark the forecasts that the scores leave out."""
    grid, met = stream.settings.grid, ~np.isnan(recorded.actual)
    origins, slots = grid.slots(recorded.origin), grid.slots(recorded.forecast["time"])
    left_out = np.zeros(len(met), dtype=bool)
    for first, last in stretches(np.union1d(origins[met], slots[met])):
        history = stream.values.history_in_context(target, first, last, excluded=())
        assays = history.values[:, 0]
        marks, inside = is_left_out(assays), met & (slots >= first) & (slots <= last)
        left_out[inside] |= marks[slots[inside] - history.first_slot]
        # A slip that was corrected since is still the last value that its forecasts started from.
        inside = met & (origins >= first) & (origins <= last)
        rows = origins[inside] - history.first_slot
        if (assays[rows] != recorded.last_value[inside]).any():
            assays[rows] = recorded.last_value[inside]
            marks = is_left_out(assays)
        left_out[inside] |= marks[rows]
    return replace(recorded, left_out=left_out)


def read_period(stream: StreamTransaction, target: str, start: int, end: int) -> Record:
    """The forecasts for the times from `start` up to `end`."""
    return read_origins(stream, target, start - stream.issued.furthest_ahead, end).for_times(start, end)


def read_recent(stream: StreamTransaction, snapshot: Snapshot) -> dict[str, RecentRecord]:
    """For each target that has an origin."""
    grid, horizon, recent = snapshot.settings.grid, snapshot.settings.horizon, {}
    by_origin = defaultdict(list)
    for target in snapshot.targets:
        if target.history is not None:
            by_origin[target.history.origin(target.name)].append(target.name)
    for slot, names in by_origin.items():
        origin, ids = grid.time(slot), [stream.variable_ids[name] for name in names]
        before = forecasts.first_horizons(stream.connection, ids, origin - SKILL_SLOTS * grid.interval, origin)
        for name, recorded in zip(names, before, strict=True):
            next_step = _from_storage(stream, name, recorded).at_horizon(1)
            recent[name] = RecentRecord(
                sifted(stream, name, next_step),
                stream.values.times_known(name, grid.start(slot + 1), grid.start(slot + horizon + 1)),
            )
    return recent


def _read_actuals(stream: StreamTransaction, target: str, forecast: NDArray[np.void]) -> Floats:
    """The mean of the usable assays in each forecast's slot."""
    return stream.values.means_between(target, forecast["start"], forecast["end"])


def skill(recent: RecentRecord, active: ActiveModel | None) -> float | None:
    """At the next step. Until the live figure means something, the model's held-out one stands in."""
    live = recent.next_step.scores()
    if live.count >= FEWEST_LIVE_FORECASTS:
        return live.skill
    held_out = active.model.scores if active else ()
    return held_out[0].skill if held_out else None


def new_rows(
    snapshot: Snapshot, current: Mapping[str, CurrentForecast], recent: Mapping[str, RecentRecord]
) -> dict[str, RecordRow]:
    """A row for each forecast that an active model has just made. A fallback is no model's work, and gets none."""
    rows = {}
    for target in snapshot.targets:
        made = current[target.name]
        if target.active and made.model is not None and made.origin is not None and made.last_value is not None:
            horizons = _horizons(made, made.origin, snapshot.settings.grid, recent[target.name].times_known_ahead)
            rows[target.name] = RecordRow(made.origin, made.model, made.issued_at, made.last_value, horizons.tobytes())
    return rows


def _horizons(made: CurrentForecast, origin: int, grid: Grid, times_known: Ints) -> NDArray[np.void]:
    horizons = np.empty(len(made.values) - len(made.later_horizons), HORIZON)
    horizons["horizon"] = np.arange(1, len(horizons) + 1)
    slots = grid.slot(origin) + np.arange(1, len(horizons) + 2)
    bounds = grid.starts(slots)
    horizons["time"], horizons["start"], horizons["end"] = grid.times(slots[:-1]), bounds[:-1], bounds[1:]
    numbers = np.array([made.values, made.lower, made.upper, made.p_off_spec], dtype=float)[:, : len(horizons)]
    horizons["value"], horizons["lower"], horizons["upper"], horizons["p_off_spec"] = numbers
    # After a withdrawal the origin moves back, to before assays that were known. Those are no forecasts.
    return horizons.compress(np.diff(np.searchsorted(times_known, bounds)) == 0)


def furthest_ahead(settings: StreamSettings, rows: Mapping[str, RecordRow]) -> int:
    """The longest time from one of these origins to its last horizon."""
    grid, origins = settings.grid, {row.origin for row in rows.values()}
    return max((grid.time(grid.slot(origin) + settings.horizon) - origin for origin in origins), default=0)


def keep(stream: StreamTransaction, rows: Mapping[str, RecordRow]) -> None:
    """Only the first forecast from each origin is kept."""
    forecasts.keep_first(stream.connection, {stream.variable_ids[target]: row for target, row in rows.items()})
