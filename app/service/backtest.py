"""Replays a file through the service's own training and forecasting, and scores the forecasts. Needs no database."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from app.forecasting import History, Model, assays_needed, replay, training_slots
from app.forecasting.grid import Ints
from app.forecasting.history import Floats
from app.forecasting.scores import Scores, score
from app.labfiles import Series
from app.service.assays import gridding
from app.service.assays.reading import moment
from app.service.errors import refuse_field
from app.service.forecasts.current import LEVEL
from app.service.replies import number_or_none
from app.service.streams.settings import StreamSettings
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


@dataclass(frozen=True)
class Track:
    """One target's forecasts. Each table is (origins, horizon), with NaN for an absent assay or bound."""

    origins: Ints
    last_value: Floats  # (origins,)
    value: Floats
    lower: Floats
    upper: Floats
    actual: Floats
    kept: dict[tuple[str, int], float]  # the share of the models that kept each variable and lag

    def scores(self, steps: slice = slice(None)) -> Scores:
        actual, value, lower, upper = (table[:, steps] for table in (self.actual, self.value, self.lower, self.upper))
        return score(actual, value, self.last_value[:, None], lower, upper)


@dataclass
class _Log:
    """Gathers a track without holding on to its models, of which a long replay makes thousands."""

    forecasts: list[tuple[int, float, Floats, Floats, Floats]] = field(default_factory=list)
    attributes: Counter[tuple[str, int]] = field(default_factory=Counter)
    trainings: int = 0
    model: Model | None = None

    def note(self, model: Model) -> None:
        if model is not self.model:
            self.model = model
            self.trainings += 1
            self.attributes.update({(each.variable, each.lag) for each in model.summary().inputs})

    def track(self, assays: Floats, first_slot: int) -> Track:
        origins, last_value, value, lower, upper = map(np.array, zip(*self.forecasts, strict=True))
        horizon = value.shape[1]
        actual = np.append(assays, [np.nan] * horizon)[origins[:, None] - first_slot + np.arange(1, horizon + 1)]
        kept = {attribute: count / self.trainings for attribute, count in self.attributes.items()}
        return Track(origins, last_value, value, lower, upper, actual, kept)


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
        slot = settings.grid.slot(start)
        self.history = _history(settings, gridding.slotted(settings, series), slot)
        self.start = min(max(slot, self.history.first_slot), self.history.last_slot)

    def run(self, method: str, progress: Callable[[float], None] = lambda share: None) -> dict[str, Track]:
        """The track of each target that had enough assays for a model. `progress` hears the share that is done."""
        history, settings = self.history, self.settings
        logs: dict[str, _Log] = defaultdict(_Log)
        for model, forecast in replay(
            history,
            self.start,
            horizon=settings.horizon,
            method=method,
            retrain_after=settings.retrain_after,
            bins=settings.bins,
            lab_delay=self.lab_delay,
        ):
            log = logs[model.target]
            log.note(model)
            log.forecasts.append((forecast.origin, forecast.last_value, forecast.values, *forecast.interval(LEVEL)))
            progress(max(forecast.origin - self.start, 0) / (history.last_slot - self.start + 1))
        return {
            name: logs[name].track(history.column(name), history.first_slot) for name in self.targets if name in logs
        }

    def assays_needed(self, target: str) -> int:
        return assays_needed(self.history, target, self.settings.horizon, self.settings.method)

    def rows(self, tracks: Mapping[str, Track]) -> Iterator[ReplayedForecast]:
        """One for each target, origin and horizon, in that order."""
        for name, track in tracks.items():
            times = self.settings.grid.times(track.origins[:, None] + np.arange(self.settings.horizon + 1))
            numbers = np.stack([track.value, track.lower, track.upper, track.actual], axis=2)
            for (origin, *later), steps in zip(times.tolist(), numbers, strict=True):
                for step, (time, cells) in enumerate(zip(later, steps.tolist(), strict=True), start=1):
                    yield ReplayedForecast(iso(origin), name, step, iso(time), *map(number_or_none, cells))


def _targets_present(settings: StreamSettings, series: Mapping[str, Series]) -> list[str]:
    present = [name for name in settings.targets if name in series and len(series[name].time)]
    if not present:
        raise refuse_field("invalid", "targets", "The file has no value of any target.", "Name them with --targets.")
    return present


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
