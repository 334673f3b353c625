"""Replays a history as the live service would have met it, through the same training and forecasting code."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.history import Floats, History
from app.forecasting.issuing.prediction import Forecast, forecast
from app.forecasting.model import Model
from app.forecasting.screening.restarts import settled
from app.forecasting.training import assays_needed, train


@dataclass(frozen=True)
class Arrival:
    """Assays of some targets in one slot, which come together."""

    slot: int
    targets: tuple[str, ...]
    so_far: Floats | None = None  # each variable's value in that slot, if not all of its readings have come yet


def replay(
    history: History, start: int, *, horizon: int, method: str, retrain_after: int, bins: int = 5, lab_delay: int = 0
) -> Iterator[tuple[Model, Forecast]]:
    """Train on the slots up to `start`, then forecast from it and from every later assay, in time order.

    All targets are retrained once `retrain_after` slots have gained an assay. Each forecast also sees `lab_delay`
    further slots of the inputs.
    """
    trainer = Trainer(horizon, method, retrain_after, bins)
    for arrival, known in unfold(history, slot_by_slot(history, start), lab_delay):
        trainer.meet(arrival, known)
        for model in filter(None, map(trainer.models.get, arrival.targets)):
            yield model, forecast(model, known)


def slot_by_slot(history: History, start: int) -> Iterator[Arrival]:
    """Every target at `start`, and then each later slot that has an assay, whole."""
    targets = _targets(history)
    yield Arrival(start, targets)
    later = history.since(start + 1).select(targets)
    assayed = ~np.isnan(later.values)
    for row in np.flatnonzero(assayed.any(axis=1)).tolist():
        yield Arrival(later.first_slot + row, tuple(targets[column] for column in np.flatnonzero(assayed[row])))


def unfold(history: History, arrivals: Iterable[Arrival], lab_delay: int) -> Iterator[tuple[Arrival, History]]:
    """What is known at each arrival. It is filled in as time passes, so each is good only until the next."""
    known = replace(history, values=np.full_like(history.values, np.nan))
    is_input = [not variable.is_target for variable in history.variables]
    whole_rows = 0
    for arrival in arrivals:
        row = arrival.slot - history.first_slot
        known.values[whole_rows : row + 1] = history.values[whole_rows : row + 1]
        whole_rows = max(row, 0)
        if arrival.so_far is not None:
            known.values[row] = arrival.so_far
        ahead = slice(row + 1, row + 1 + lab_delay)
        known.values[ahead, is_input] = history.values[ahead, is_input]
        yield arrival, known.until(arrival.slot + lab_delay)


class Trainer:
    """Trains when the service would, and holds each target's newest model."""

    def __init__(self, horizon: int, method: str, retrain_after: int, bins: int) -> None:
        self.models: dict[str, Model] = {}
        self._horizon, self._method, self._retrain_after, self._bins = horizon, method, retrain_after, bins
        self._fresh_slots: set[int] = set()  # since the first model, or since all were trained

    def meet(self, arrival: Arrival, known: History) -> None:
        self._fresh_slots = self._fresh_slots | {arrival.slot} if self.models else set()
        all_are_due = len(self._fresh_slots) >= self._retrain_after
        if all_are_due:
            self._fresh_slots = set()
        for target in _targets(known):
            model = self.models.get(target)
            if model and model.outgrown_after is None and not all_are_due:
                continue
            slots = settled(known.first_slot + known.measured(target), len(known.names))
            if len(slots) and (all_are_due or model is None or model.is_outgrown(slots)):
                self._train(known.until(int(slots[-1])), target)

    def _train(self, window: History, target: str) -> None:
        if not assays_needed(window, target, self._horizon, self._method):
            self.models[target] = train(window, target, self._horizon, self._method, self._bins)


def _targets(history: History) -> tuple[str, ...]:
    return tuple(variable.name for variable in history.variables if variable.is_target)
