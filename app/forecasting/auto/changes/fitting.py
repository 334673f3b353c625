"""Fits the forecaster of changes. Each assay is an origin and gives one row: what was known, and what followed."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.auto.changes.attributes import Attribute, AttributeSeries, learn_scales
from app.forecasting.auto.changes.delay_embedding import fit_delay_embedding
from app.forecasting.auto.changes.forecaster import ChangeForecaster
from app.forecasting.auto.changes.input_features import learn_input_features
from app.forecasting.auto.changes.own_past import OwnFeatures, OwnPast, learn_own_past
from app.forecasting.auto.changes.selection import select
from app.forecasting.auto.findings import Finding
from app.forecasting.auto.target_scale import TargetScale
from app.forecasting.auto.unexplained import Reducer, Unexplained
from app.forecasting.forecaster import Steps
from app.forecasting.history import Floats, History, Integers
from app.forecasting.lssvm import FeatureGroup, side_by_side, solve_primal
from app.forecasting.series import TINY

FITTED_ASSAYS = 3000  # older ones would weigh under a quarter of the newest, and cost as much
HALF_LIFE = 1500  # assays over which a row's weight halves, because plants drift
LARGEST_KNOWN = 4  # typical sizes; a reduction takes out what is known by least squares, which an outlier would tilt


@dataclass(frozen=True)
class OwnFit:
    """The first LS-SVM, with the rows that it was fitted on."""

    own_past: OwnPast
    origins: Integers
    features: OwnFeatures
    changes: Floats  # (origins, steps) from the last assay, in working units
    coefficients: Floats

    @property
    def fitted(self) -> Floats:
        return side_by_side(self.features.groups) @ self.coefficients

    def unexplained(self) -> Unexplained:
        known = self.features.linear.clip(-LARGEST_KNOWN, LARGEST_KNOWN)
        return Unexplained(self.origins, self.changes - self.fitted, known)


def fit_own_past(history: History, scale: TargetScale, steps: Steps) -> OwnFit:
    assays, origins = history.values[:, 0], history.measured(history.names[0])[-FITTED_ASSAYS:]
    own_past = learn_own_past(assays, scale, steps.gap)
    features = own_past.features(history, origins)
    changes = steps.outcomes(origins, scale.to_working(assays[origins])) - features.last[:, None]
    return OwnFit(own_past, origins, features, changes, _solve(features.groups, changes))


def fit_changes(history: History, own: OwnFit, steps: Steps, reduce: Reducer) -> tuple[ChangeForecaster, list[Finding]]:
    """Add the attributes that tell about what the own past leaves, and fit again."""
    scales, unexplained = learn_scales(history), own.unexplained()
    series = AttributeSeries.of(history, scales)
    kept = select(series, unexplained, reduce)
    inputs, input_groups = learn_input_features(series, own.origins, kept, int(steps.horizons[-1]))
    groups = own.features.groups + input_groups
    coefficients = _solve(groups, own.changes, guess=own.fitted)

    names = tuple(dict.fromkeys([history.names[0], *(attribute.variable for attribute in kept)]))
    fitted = own.own_past.scale.from_working(own.features.last[:, None] + side_by_side(groups) @ coefficients)
    read = history.select(names).between(history.first_slot + own.origins[0], history.last_slot)
    forecaster = ChangeForecaster(
        names=names,
        own_past=own.own_past,
        own_coefficients=own.coefficients,
        scales=scales.of([history.index(name) for name in names]),
        inputs=inputs,
        full_coefficients=coefficients,
        delay_embedding=fit_delay_embedding(read, steps, rival=fitted),
    )
    variances = inputs.variances(names, side_by_side(input_groups), coefficients[len(own.coefficients) :])
    findings = [
        _finding(series, unexplained, steps, [each for each in kept if each.variable == name], variance)
        for name, variance in zip(names, variances.tolist(), strict=True)
        if any(each.variable == name for each in kept)
    ]
    return forecaster, findings


def _solve(groups: list[FeatureGroup], changes: Floats, guess: Floats | float = 0.0) -> Floats:
    origins, steps = changes.shape
    weights = 0.5 ** (np.arange(origins)[::-1] / HALF_LIFE)
    return solve_primal(groups, changes, weights, overlap=np.arange(1.0, steps + 1), guess=guess)


def _finding(
    series: AttributeSeries, unexplained: Unexplained, steps: Steps, kept: list[Attribute], variance: float
) -> Finding:
    """A variable's delay and direction are those at which its first attribute goes best with the residuals."""
    residuals = np.nan_to_num(unexplained.residuals)
    sizes = np.maximum(np.linalg.norm(residuals, axis=0), TINY)
    agreement = series.table(unexplained.origins, kept[:1])[:, 0] @ residuals / sizes
    step = int(np.abs(agreement).argmax())
    return Finding(
        variable=kept[0].variable,
        variance=variance,
        direction="up" if agreement[step] > 0 else "down",
        delay=kept[0].lag + int(steps.horizons[step]),
        kept_lags=tuple(attribute.lag for attribute in kept),
    )
