"""Read all that a stream's forecasts depend on, as plain data."""

from dataclasses import dataclass

from app.forecasting import LOOKBACK_SLOTS, MAX_LEAD, History
from app.service.assays.values import Period, within
from app.service.forecasts.current import CurrentForecast, from_json
from app.service.streams.settings import StreamSettings
from app.service.streams.transaction import StreamTransaction
from app.service.training import models, windows
from app.service.training.models import ActiveModel

# Targets whose origins are this close to the newest share one read.
ORIGIN_SPREAD = 24


@dataclass(frozen=True)
class TargetSnapshot:
    name: str
    # The target and all that its model reads, around the origin. None if the target has no usable assay.
    history: History | None
    active: ActiveModel | None = None
    assays_needed: int = 0  # for a first model
    origin_is_excluded: bool = False
    last_forecast: CurrentForecast | None = None  # if it was issued under the present settings


@dataclass(frozen=True)
class Snapshot:
    stream: str
    settings: StreamSettings
    targets: list[TargetSnapshot]
    unreadable: list[str]  # the targets whose stored model cannot be read


def read_snapshot(stream: StreamTransaction) -> Snapshot:
    settings = stream.settings
    active, unreadable = models.read_active(stream)
    last = {} if stream.has_new_settings else from_json(stream.issued.forecasts)
    newest = {name: stream.values.newest_slots(name, 1) for name in settings.targets}
    origins = {name: int(slots[0]) for name, slots in newest.items() if len(slots)}
    if origins:
        slot = max(origins.values())
        names = dict.fromkeys([*settings.targets, *(name for each in active.values() for name in each.model.reads)])
        first_slot, last_slot = slot - LOOKBACK_SLOTS - ORIGIN_SPREAD, slot + max(MAX_LEAD, settings.horizon)
        stream.values.prefetch(list(names), first_slot, last_slot)
    targets = [
        _read_target(stream, name, origins.get(name), active.get(name), last.get(name)) for name in settings.targets
    ]
    return Snapshot(stream.name, settings, targets, unreadable)


def _read_target(
    stream: StreamTransaction, name: str, origin: int | None, active: ActiveModel | None, last: CurrentForecast | None
) -> TargetSnapshot:
    if origin is None:
        return TargetSnapshot(name, history=None, assays_needed=windows.assays_still_needed(stream, name))
    excluded = _exclusions_in_force(stream, name, origin)
    reads = active.model.reads if active else [name]
    return TargetSnapshot(
        name,
        history=stream.values.history(reads, origin - LOOKBACK_SLOTS + 1, origin + MAX_LEAD, excluded),
        active=active,
        assays_needed=0 if active else windows.assays_still_needed(stream, name),
        origin_is_excluded=len(excluded) < len(stream.exclusions),
        last_forecast=last,
    )


def _exclusions_in_force(stream: StreamTransaction, name: str, origin: int) -> list[Period]:
    """If the newest assay is excluded, the values of the periods in its slot are all there is to forecast from."""
    start, end = stream.settings.grid.start(origin), stream.settings.grid.start(origin + 1)
    elsewhere = [period for period in stream.excluded if period[1] <= start or period[0] >= end]
    if len(elsewhere) == len(stream.exclusions):
        return elsewhere
    times, _ = stream.values.usable(name, start, end)
    return elsewhere if within(times, stream.excluded)[-1] else stream.excluded
