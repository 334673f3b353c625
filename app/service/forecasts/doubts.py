"""Reasons to doubt a forecast, each as a code and the words for it. Any of them makes the target `degraded`."""

from app.forecasting import Forecast

FORECAST_FAILED = "forecast_failed"


def of_forecast(target: str, made: Forecast) -> dict[str, str]:
    found, newest, doubts = made.doubts, f"{made.last_value:g}", {}
    if found.stuck_for:
        doubts["stuck"] = f"{target} is stuck: its last {found.stuck_for} assays are all {newest}."
    elif found.repeats:
        doubts["stuck"] = f"Assays of {target} arrive again in later slots. Repeats are not used: send each one once."
    if found.suspect_assay:
        doubts["suspect_assay"] = f"The newest assay of {target}, {newest}, looks like a slip or a shutdown."
    if found.shifted:
        doubts["level_shift"] = f"{target} has stepped to another level or unit, and its model is catching up."
    elif found.surprised:
        doubts["surprising_assay"] = f"A new assay of {target} was far further from its forecast than earlier ones."
    if found.loses_to_last_value:
        doubts["loses_to_last_value"] = f"Lately the model of {target} does worse than repeating the last value."

    of_inputs = {
        "dead_input": (found.dead, "needs {}, which stopped arriving"),
        "frozen_input": (found.frozen, "needs {}, which has frozen at one value"),
        "suspect_input": (found.suspect, "has set aside a recent value of {} as no measurement"),
        "unfamiliar_inputs": (found.unfamiliar, "saw nothing in training like the present {}"),
    }
    for code, (names, words) in of_inputs.items():
        if names:
            doubts[code] = f"The model of {target} {words.format(', '.join(names))}."
    return doubts


def excluded(target: str) -> dict[str, str]:
    return {"excluded": f"The newest assay of {target} is in a period that is excluded from the models."}


def forecast_failed(target: str) -> dict[str, str]:
    return {FORECAST_FAILED: f"The model of {target} failed, so the last assay is repeated."}


def model_retired(target: str) -> dict[str, str]:
    return {"model_retired": f"The model of {target} must be trained again. Its last forecasts stand until then."}
