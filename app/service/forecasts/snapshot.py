"""Read all that a stream's forecasts depend on, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from app.forecasting import History, Model
from app.forecasting.grid import Ints
from app.forecasting.model import SHORTEST_LOOKBACK
from app.forecasting.training import FEWEST_ASSAYS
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
# Tags count until the slots since the origin, times the variables read, are this many. Each forecast reads them all.
MOST_CELLS_AFTER_ORIGIN = 1_000_000
LONGEST_LOOKBACK_WITHOUT_MODEL = 100_000


@dataclass(frozen=True)
class TargetSnapshot:
    name: str
    # The target and all that its model reads, up to the newest tag. None if the target has no usable assay.
    history: History | None
    active: ActiveModel | None = None
    assays_needed: int = 0  # for a first model
    origin_is_excluded: bool = False
    last_forecast: CurrentForecast | None = None  # if it was issued under the present settings
    last_assay: Reported | None = None
    misdated: dict[str, Ints] = field(default_factory=dict)  # the times of the values that the history is without
    has_outgrown_model: bool = False

    @property
    def awaits_model(self) -> bool:
        return self.has_outgrown_model if self.active else not self.assays_needed


@dataclass(frozen=True)
class Snapshot:
    stream: str
    settings: StreamSettings
    targets: list[TargetSnapshot]
    unreadable: list[str]  # the targets whose stored model cannot be read


def read_snapshot(stream: StreamTransaction, only: Sequence[str] | None = None) -> Snapshot:
    """Of every target, or `only` of some."""
    settings, targets = stream.settings, only or stream.settings.targets
    active, unreadable = models.read_active(stream, targets)
    serving = {name: active[name].model for name in targets if name in active}
    last = {} if stream.has_new_settings else from_json(stream.issued.forecasts)
    names = list(dict.fromkeys([*targets, *(name for model in serving.values() for name in model.reads)]))
    ends = misdated.read_ends(stream, names)
    origins = {name: slot for name in targets if (slot := _origin(stream, name, ends.get(name))) is not None}
    if origins:
        origin = max(origins.values())
        firsts, lasts = zip(*(_span(settings, origin, serving.get(name), ends) for name in targets), strict=True)
        stream.values.prefetch(names, min(firsts) - ORIGIN_SPREAD, max(lasts))
        # Their newest assays, and the values after those, which the record must not take for forecasts.
        start, end = settings.grid.start(origin), settings.grid.start(origin + settings.horizon + 1)
        stream.values.prefetch_versions([name for name in origins if origins[name] == origin], start, end)
    read = [_read_target(stream, name, origins.get(name), active.get(name), last.get(name), ends) for name in targets]
    return Snapshot(stream.name, settings, read, unreadable)


def _origin(stream: StreamTransaction, name: str, end: End | None) -> int | None:
    if end is not None:
        # The newest value is nearly always usable, and its slot has been read already.
        slot = stream.settings.grid.slot(end.newest)
        if len(stream.values.slotted([name], slot, slot)[name][0]):
            return slot
    slots = misdated.newest_slots(stream, name, end, 1, excluded=())
    return int(slots[0]) if len(slots) else None


def _span(settings: StreamSettings, origin: int, model: Model | None, ends: dict[str, End]) -> tuple[int, int]:
    """The first and the last slot that a forecast from this origin reads."""
    if model is None:
        return origin - SHORTEST_LOOKBACK + 1, origin
    newest_tag = max((ends[name].newest for name in model.tags if name in ends), default=None)
    last = origin if newest_tag is None else max(settings.grid.slot(newest_tag), origin)
    if (last - origin) * len(model.reads) > MOST_CELLS_AFTER_ORIGIN:
        last = origin + settings.horizon
    return origin - model.lookback + 1, last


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
    model = active.model if active else None
    reads = model.reads if model else [name]
    first, last_slot = _span(stream.settings, origin, model, ends)
    if model is None:  # a slow lab's usual gap may be longer than the shortest lookback
        earlier = misdated.newest_slots(stream, name, ends.get(name), FEWEST_ASSAYS, excluded=())
        first = max(min(first, int(earlier[0])), origin - LONGEST_LOOKBACK_WITHOUT_MODEL)
    history = stream.values.history(reads, first, last_slot, excluded)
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
        has_outgrown_model=model is not None and windows.has_outgrown(stream, model),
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
