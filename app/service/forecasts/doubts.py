"""Reasons to doubt a forecast, each as a code and the words for it. Any of them makes the target `degraded`."""

import numpy as np

from app.forecasting import Forecast, History, suspects
from app.forecasting.history import Floats

SHORTEST_STUCK_RUN = 6
FORECAST_FAILED = "forecast_failed"


def of_forecast(target: str, history: History, made: Forecast) -> dict[str, str]:
    doubts = {}
    own = history.column(target)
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


def excluded(target: str) -> dict[str, str]:
    return {"excluded": f"The newest assay of {target} is in a period that is excluded from the models."}


def forecast_failed(target: str) -> dict[str, str]:
    return {FORECAST_FAILED: f"The model of {target} failed, so the last assay is repeated."}


def model_retired(target: str) -> dict[str, str]:
    return {"model_retired": f"The model of {target} must be trained again. Its last forecasts stand until then."}


def stuck_run(values: Floats) -> int:
    """How long the newest value has repeated, if that is far longer than this variable otherwise holds still."""
    runs = np.diff(np.flatnonzero(np.diff(values, prepend=np.nan, append=np.nan) != 0))
    unusual = len(runs) > SHORTEST_STUCK_RUN and runs[-1] >= max(SHORTEST_STUCK_RUN, 2 * runs[:-1].max())
    return int(runs[-1]) if unusual else 0
