"""Replays a history as the live service would have met it, through the same training and forecasting code."""

from collections.abc import Iterator

import numpy as np

from app.forecasting.history import History
from app.forecasting.model import Model
from app.forecasting.prediction import Forecast, forecast
from app.forecasting.training import assays_needed, train


def replay(
    history: History, start: int, *, horizon: int, method: str, retrain_after: int, bins: int = 5, lab_delay: int = 0
) -> Iterator[tuple[Model, Forecast]]:
    """Train on the slots up to `start`, then forecast from it and from every later assay, in time order.

    All targets are retrained once `retrain_after` slots have gained an assay. Each forecast also sees `lab_delay`
    further slots of the inputs.
    """
    is_target = np.array([variable.is_target for variable in history.variables])
    targets = [variable.name for variable in history.variables if variable.is_target]
    models: dict[str, Model] = {}
    new_slots = 0
    for slot in range(start, max(start, history.last_slot) + 1):
        assayed = ~np.isnan(history.between(slot, slot).values[0, is_target])
        due = [name for name, is_new in zip(targets, assayed, strict=True) if is_new or slot == start]
        if not due:
            continue
        known = history.until(slot)
        new_slots += slot > start
        retrain = new_slots >= retrain_after
        if retrain:
            new_slots = 0
        for name in targets:
            outgrown = name not in models or models[name].is_outgrown(known.first_slot + known.measured(name))
            if (retrain or outgrown) and not assays_needed(known, name, horizon, method):
                models[name] = train(known, name, horizon, method, bins)
        if lab_delay:
            known = history.between(history.first_slot, slot + lab_delay)
            known.values[-lab_delay:, is_target] = np.nan
        for name in due:
            if name in models:
                yield models[name], forecast(models[name], known)
