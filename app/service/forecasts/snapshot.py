"""Read all that a stream's forecasts depend on, as plain data."""

from dataclasses import dataclass

from app.forecasting import LOOKBACK_SLOTS, MAX_LEAD, History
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
    newest = stream.values.newest_times(settings.targets)
    if newest:
        slot = settings.grid.slot(max(newest.values()))
        names = dict.fromkeys([*settings.targets, *(name for each in active.values() for name in each.model.reads)])
        first_slot, last_slot = slot - LOOKBACK_SLOTS - ORIGIN_SPREAD, slot + max(MAX_LEAD, settings.horizon)
        stream.values.prefetch(list(names), first_slot, last_slot)
    targets = [
        _read_target(stream, name, newest.get(name), active.get(name), last.get(name)) for name in settings.targets
    ]
    return Snapshot(stream.name, settings, targets, unreadable)


def _read_target(
    stream: StreamTransaction, name: str, newest: int | None, active: ActiveModel | None, last: CurrentForecast | None
) -> TargetSnapshot:
    last_time = stream.values.last_usable_time(name, newest)
    if last_time is None:
        return TargetSnapshot(name, history=None, assays_needed=windows.assays_still_needed(stream, name))
    origin = stream.settings.grid.slot(last_time)
    # Inside an excluded period, its values are all there is to forecast from.
    excluded = [(start, end) for start, end in stream.excluded if not start <= last_time < end]
    reads = active.model.reads if active else [name]
    return TargetSnapshot(
        name,
        history=stream.values.history(reads, origin - LOOKBACK_SLOTS + 1, origin + MAX_LEAD, excluded),
        active=active,
        assays_needed=0 if active else windows.assays_still_needed(stream, name),
        origin_is_excluded=len(excluded) < len(stream.exclusions),
        last_forecast=last,
    )
