"""Runs a backtest. Each forecast and its status come from the functions that issue the service's own."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from app.forecasting import History, Model, assays_needed, training_slots
from app.forecasting.replaying import Arrival, Trainer, unfold
from app.labfiles import Series
from app.service.assays import gridding, misdated
from app.service.assays.reading import moment
from app.service.backtest import arrivals, estimates
from app.service.backtest.tracks import LeftOut, Log, Track, runs_left_out
from app.service.errors import refuse_field
from app.service.forecasts.computing import current_forecasts
from app.service.forecasts.current import CurrentForecast
from app.service.forecasts.snapshot import Snapshot, TargetSnapshot
from app.service.replies import number_or_none
from app.service.streams.health import Status, assess
from app.service.streams.settings import StreamSettings
from app.service.streams.state import StreamState
from app.service.training.models import ActiveModel
from app.storage.streams import Schedule
from app.times import iso

MAX_CELLS = 100_000_000


@dataclass
class ReplayedForecast:
    """A row of `backtest --output`."""

    origin: str
    variable: str
    horizon: int
    time: str
    value: float | None
    lower: float | None
    upper: float | None
    actual: float | None
    status: Status


def start_time(settings: StreamSettings, series: Mapping[str, Series], given: str | None) -> int:
    """The `given` time, or else the median time of the targets' samples, which a mistyped year barely moves."""
    times = np.unique(np.concatenate([series[name].time for name in _targets_present(settings, series)]))
    start = int(times[(len(times) - 1) // 2]) if given is None else moment(given, settings.timezone, "start")
    if start < times[0]:
        message = f"The start is before the first assay, at {iso(int(times[0]))}."
        raise refuse_field("invalid", "start", message, "Give a later one, or none to start from the middle.")
    return start


class Backtest:
    """A file's history, to be replayed from the time `start`."""

    def __init__(self, settings: StreamSettings, series: Mapping[str, Series], start: int, lab_delay: int = 0) -> None:
        self.settings, self.lab_delay = settings, lab_delay
        self.targets = _targets_present(settings, series)
        grid = settings.grid
        series, self._misdated = _without_misdated(settings, series)
        self.history = _history(settings, gridding.slotted(settings, series), grid.slot(start))
        start = min(max(start, grid.start(self.history.first_slot)), _newest_time(settings, series))
        self.start = grid.slot(start)
        if lab_delay:
            self._arrivals = arrivals.from_a_late_lab(settings, self.history, self.start, lab_delay)
        else:
            self._arrivals = arrivals.from_a_lab_on_time(settings, series, self.history, start)

    def run(self, method: str, progress: Callable[[float], None] = lambda share: None) -> dict[str, Track]:
        """The track of each target that had enough assays for a model. `progress` hears the share that is done."""
        settings, logs = self.settings, dict[str, Log]()
        trainer = Trainer(settings.horizon, method, settings.retrain_after, settings.bins)
        estimated = {
            name for name in self.targets if name in self.history.names and estimates.are_wanted(self.history, name)
        }
        unfolding = unfold(self.history, (arrival for _, arrival in self._arrivals), self.lab_delay)
        for done, ((time, _), (arrival, known)) in enumerate(zip(self._arrivals, unfolding, strict=True)):
            # Before any training that these assays set off.
            for name in estimated.intersection(arrival.targets, logs):
                self._estimate(logs[name], trainer.models[name], known, arrival.slot, time)
            trainer.meet(arrival, known)
            for model in filter(None, map(trainer.models.get, arrival.targets)):
                origin = known.origin(model.target)
                made = self._issue(model, known.since(origin - model.lookback + 1), self._clock(arrival, time))
                logs.setdefault(model.target, Log(model)).note(model, origin, made, self._status(model, made, time))
            progress(done / len(self._arrivals))
        return {name: logs[name].track(self.history, name in estimated) for name in self.targets if name in logs}

    def left_out(self) -> list[LeftOut]:
        """The values that the scores leave out, in time order."""
        runs = [
            run for name in self.targets for run in runs_left_out(self.history, name, self.settings.grid, self.start)
        ]
        return sorted(runs + self._misdated, key=lambda run: run.first)

    def assays_needed(self, target: str) -> int:
        return assays_needed(self.history, target, self.settings.horizon, self.settings.method)

    def rows(self, tracks: Mapping[str, Track]) -> Iterator[ReplayedForecast]:
        """One for each target, origin and horizon, in that order."""
        for name, track in tracks.items():
            times = self.settings.grid.times(track.origins[:, None] + np.arange(self.settings.horizon + 1))
            numbers = np.stack([track.value, track.lower, track.upper, track.actual], axis=2)
            for (origin, *later), steps, status in zip(times.tolist(), numbers, track.status, strict=True):
                for step, (time, cells) in enumerate(zip(later, steps.tolist(), strict=True), start=1):
                    value, lower, upper, actual = map(number_or_none, cells)
                    yield ReplayedForecast(iso(origin), name, step, iso(time), value, lower, upper, actual, status)

    def _clock(self, arrival: Arrival, time: int) -> int:
        """The time as of which to issue. It decides which slots of tags count, and which later horizons are wanted."""
        if arrival.so_far is not None or self.lab_delay > self.settings.horizon:
            return time
        # Every tag that is known counts, and is read for the stream's own horizons. No later one need be forecast.
        return self.settings.grid.time(arrival.slot + 2 * self.settings.horizon + 2)

    def _estimate(self, log: Log, model: Model, known: History, slot: int, now: int) -> None:
        """Note what stood for `slot` just before its assay came, if the assay before or the tags reached that far."""
        origin = log.newest_origin
        if slot > origin:
            recent = known.since(origin - model.lookback + 1).select(model.reads)
            made = self._issue(model, estimates.without_assay(recent, model.target, slot), now, also=[slot - origin])
            if made.model is not None and (step := made.steps.get(slot - origin)):
                log.last_estimates[origin] = step

    def _issue(self, model: Model, known: History, now: int, also: Collection[int] = ()) -> CurrentForecast:
        target = TargetSnapshot(model.target, known.select(model.reads), ActiveModel(0, now, model))
        snapshot = Snapshot("backtest", self.settings, [target], [])
        return current_forecasts(snapshot, now, also={model.target: also})[model.target]

    def _status(self, model: Model, made: CurrentForecast, now: int) -> Status:
        state = StreamState("backtest", 0, 0, self.settings, {model.target: made}, Schedule())
        return assess(state, now).verdict(model.target)[0]


def _targets_present(settings: StreamSettings, series: Mapping[str, Series]) -> list[str]:
    present = [name for name in settings.targets if name in series and len(series[name].time)]
    if not present:
        raise refuse_field("invalid", "targets", "The file has no value of any target.", "Name them with --targets.")
    return present


def _without_misdated(
    settings: StreamSettings, series: Mapping[str, Series]
) -> tuple[dict[str, Series], list[LeftOut]]:
    kept, runs = {name: series[name] for name in settings.in_use if name in series}, []
    for name, times in misdated.in_file(kept, settings.grid.interval).items():
        kept[name] = Series(*(part[: -len(times)] for part in vars(kept[name]).values()))
        runs.append(LeftOut(name, "misdated", len(times), int(times[0]), int(times[-1])))
    return kept, runs


def _newest_time(settings: StreamSettings, series: Mapping[str, Series]) -> int:
    usable = (gridding.usable(each, settings.by_name[name])[0] for name, each in series.items())
    return max(int(times[-1]) for times in usable if len(times))


def _history(settings: StreamSettings, columns: Mapping[str, gridding.Slotted], start: int) -> History:
    """Lay out all that a replay from the slot `start` can read, which leaves out a sample mistyped decades back."""
    slots = np.concatenate([slots for slots, _ in columns.values()])
    if not len(slots):
        raise refuse_field("invalid", "file", "Every value is bad or impossible.", "Check min and max in the settings.")
    # A training window ends at its target's last assay, which may itself be a window before the start.
    window = max(training_slots(its[its <= start], len(columns)) for its, _ in columns.values())
    first, last = int(slots[slots > min(start, slots.max()) - 2 * window].min()), int(slots.max())
    if (last - first + 1) * len(columns) > MAX_CELLS:
        since, until = (iso(settings.grid.time(slot)) for slot in (first, last))
        message = f"{len(columns)} variables from {since} to {until} make a grid of over {MAX_CELLS:,} values."
        raise refuse_field(
            "too-large", "file", message, "Check those times, or give a later start or a longer interval."
        )
    return gridding.lay_out(settings, columns, first, last)
