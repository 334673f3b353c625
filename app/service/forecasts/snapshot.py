"""Read all that a stream's forecasts depend on, as plain data."""

from dataclasses import dataclass, field

import numpy as np

from app.forecasting import History
from app.forecasting.grid import Ints
from app.forecasting.model import SHORTEST_LOOKBACK
from app.labfiles import QUALIFIERS
from app.service.assays import gridding, misdated
from app.service.assays.misdated import End
from app.service.assays.values import Period
from app.service.assays.versions import as_series, standing
from app.service.forecasts.current import CurrentForecast, Reported, from_json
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
    last_assay: Reported | None = None
    misdated: dict[str, Ints] = field(default_factory=dict)  # the times of the values that the history is without

    @property
    def awaits_model(self) -> bool:
        """Whether it has enough assays for a first model, or has outgrown a young one."""
        if self.active is None or self.history is None:
            return self.active is None and not self.assays_needed
        return self.active.model.is_outgrown(self.history.first_slot + self.history.measured(self.name))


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
    names = list(dict.fromkeys([*settings.targets, *(name for each in active.values() for name in each.model.reads)]))
    ends = misdated.read_ends(stream, names)
    newest = {name: misdated.newest_slots(stream, name, ends.get(name), 1, excluded=()) for name in settings.targets}
    origins = {name: int(slots[0]) for name, slots in newest.items() if len(slots)}
    if origins:
        slot = max(origins.values())
        lookback = max((each.model.lookback for each in active.values()), default=SHORTEST_LOOKBACK)
        first_slot, last_slot = slot - lookback - ORIGIN_SPREAD, slot + settings.horizon
        stream.values.prefetch(names, first_slot, last_slot)
    targets = [
        _read_target(stream, name, origins.get(name), active.get(name), last.get(name), ends)
        for name in settings.targets
    ]
    return Snapshot(stream.name, settings, targets, unreadable)


def _read_target(
    stream: StreamTransaction,
    name: str,
    origin: int | None,
    active: ActiveModel | None,
    last: CurrentForecast | None,
    ends: dict[str, End],
) -> TargetSnapshot:
    if origin is None:
        return TargetSnapshot(name, history=None, assays_needed=windows.assays_still_needed(stream, name))
    last_assay = _last_reported(stream, name, origin)
    excluded = _exclusions_in_force(stream, origin, last_assay.time)
    reads, lookback = (active.model.reads, active.model.lookback) if active else ([name], SHORTEST_LOOKBACK)
    history = stream.values.history(reads, origin - lookback + 1, origin + stream.settings.horizon, excluded)
    set_aside = {each: ends[each].misdated for each in reads if each in ends and len(ends[each].misdated)}
    for each in set_aside:
        first_row = stream.settings.grid.slot(ends[each].newest) + 1 - history.first_slot
        history.column(each)[max(first_row, 0) :] = np.nan
    return TargetSnapshot(
        name,
        history=history,
        active=active,
        assays_needed=0 if active else windows.assays_still_needed(stream, name),
        origin_is_excluded=len(excluded) < len(stream.exclusions),
        last_forecast=last,
        last_assay=last_assay,
        misdated=set_aside,
    )


def _last_reported(stream: StreamTransaction, name: str, origin: int) -> Reported:
    """The newest usable value in the origin's slot."""
    grid = stream.settings.grid
    ((_, versions),) = stream.values.versions([name], grid.start(origin), grid.start(origin + 1))
    series = as_series(standing(versions))
    times, _ = gridding.usable(series, stream.settings.by_name[name])
    place = series.time.searchsorted(times[-1])
    return Reported(int(times[-1]), float(series.value[place]), QUALIFIERS[series.qualifier[place]])


def _exclusions_in_force(stream: StreamTransaction, origin: int, last_time: int) -> list[Period]:
    """If the newest assay is excluded, the values of the periods in its slot are all there is to forecast from."""
    if not any(start <= last_time < end for start, end in stream.excluded):
        return stream.excluded
    start, end = stream.settings.grid.start(origin), stream.settings.grid.start(origin + 1)
    return [period for period in stream.excluded if period[1] <= start or period[0] >= end]
