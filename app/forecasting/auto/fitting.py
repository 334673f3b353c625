"""Fits `auto`, stage by stage."""

import numpy as np

from app.forecasting.auto import findings
from app.forecasting.auto.changes.fitting import fit_changes, fit_own_past
from app.forecasting.auto.changes.own_past import OWN_LAGS
from app.forecasting.auto.changes.selection import candidates
from app.forecasting.auto.forecaster import AutoForecaster
from app.forecasting.auto.levels import describing
from app.forecasting.auto.levels.fitting import fit_soft_sensor
from app.forecasting.auto.rule_of_thumb import roughness
from app.forecasting.auto.target_scale import learn_target_scale
from app.forecasting.auto.unexplained import Reducer
from app.forecasting.forecaster import Steps
from app.forecasting.history import History


def fit_auto(history: History, steps: Steps, reduce: Reducer) -> AutoForecaster:
    """Fit on a history whose first column is the target."""
    target, assays = history.names[0], history.values[:, 0]
    scale = learn_target_scale(assays)

    # What the target's own past leaves unexplained is the decision for a reduction in each form.
    own = fit_own_past(history, scale, steps)
    changes, found_in_changes = fit_changes(history, own, steps, reduce)
    levels = fit_soft_sensor(history, scale.to_working(assays), steps.gap, own.unexplained(), reduce)

    names = tuple(dict.fromkeys([*changes.names, *levels.sensor.tags]))
    found = describing.findings(levels) + found_in_changes
    lags = {(each.variable, lag) for each in found for lag in each.kept_lags}
    lags |= {(target, lag * steps.gap) for lag in range(OWN_LAGS)}
    return AutoForecaster(
        scale=scale,
        steps=steps,
        changes=changes,
        levels=levels.sensor,
        roughness=roughness(own.features.last),
        names=names,
        effects=scale.usual_unit * np.sqrt(findings.variances(names, found)),
        error_growth=describing.error_growth(levels, scale.usual_unit if np.ptp(own.features.last) else 0),
        candidates=OWN_LAGS + len(candidates(history.names)) + levels.selection.candidates,
        kept_lags=tuple(sorted(lags, key=lambda pair: (names.index(pair[0]), pair[1]))),
        influences=findings.influences(names, found),
    )
