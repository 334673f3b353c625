"""A fitted `auto`, and how its parts combine into a forecast."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.auto.attributes import AttributeSeries, Scales
from app.forecasting.auto.delay_embedding import DelayEmbedding
from app.forecasting.auto.guards import WATCHED_ASSAYS, last_value_share, own_past_share
from app.forecasting.auto.input_features import InputFeatures
from app.forecasting.auto.late_lab import LateLab
from app.forecasting.auto.own_past import OwnPast
from app.forecasting.auto.rbf_term import RbfTerm
from app.forecasting.history import Floats, History, Integers
from app.forecasting.series import ages


@dataclass(frozen=True)
class AutoForecaster:
    """Two LS-SVMs of the change from the last value: one on the target's own past, and the full one.

    The fields without a comment are those of `methods.Forecaster`, or have a module of their own.
    """

    names: tuple[str, ...]
    own_past: OwnPast
    own_coefficients: Floats  # (own features, horizon)
    scales: Scales
    inputs: InputFeatures
    full_coefficients: Floats  # (own features + input features, horizon)
    rbf_term: RbfTerm
    late_lab: LateLab | None
    delay_embedding: DelayEmbedding | None
    disagreement: float  # the mean squared difference between the two LS-SVMs, one step ahead, in training
    longest_silences: Integers  # for each variable, the slots without a value after which it is dead
    importance: Floats
    candidates: int
    kept_lags: tuple[tuple[str, int], ...]

    @property
    def tags(self) -> tuple[str, ...]:
        return self.late_lab.tags if self.late_lab else ()

    def predict(self, history: History, rows: Integers, without: str | None = None) -> Floats:
        """See `methods.Forecaster.predict`."""
        history = history.select(self.names)
        # The guards judge by the newest errors, so the origins just before `rows` are forecast too.
        assayed = history.measured(self.names[0])
        origins = np.append(assayed[assayed < rows[0]][-WATCHED_ASSAYS:], rows)

        last, own_changes, full_changes = self._unguarded(history, origins, without)
        changes = self._guarded(history, origins, last, own_changes, full_changes)
        return self.own_past.scale.from_working(last[:, None] + changes)[:, -len(rows) :]

    def _unguarded(self, history: History, origins: Integers, without: str | None) -> tuple[Floats, Floats, Floats]:
        """The last values, the own past's (origins, horizon) changes, and the full (leads, origins, horizon) ones."""
        own, own_count = self.own_past.features(history, origins), len(self.own_coefficients)
        series = AttributeSeries.of(history, self.scales)
        features = np.hstack([*own.tables.values(), self.inputs.table(series, origins)])
        own_changes = features[:, :own_count] @ self.own_coefficients

        corrections = np.zeros((1, *own_changes.shape))  # at lead 0 no tag is ahead of the lab
        if self.late_lab:
            corrections = np.vstack([corrections, self.late_lab.corrections(series, origins, features, without)])
        if without:
            features[-1, own_count:][self.inputs.of_variable(without)] = 0
        full_changes = features @ self.full_coefficients + self.rbf_term.predict(features) + corrections

        if self.delay_embedding:
            levels = self.delay_embedding.lssvm.predict(history, origins, without)
            self.delay_embedding.blend_into(full_changes, self.own_past.scale.to_working(levels) - own.last[:, None])
        return own.last, own_changes, full_changes

    def _guarded(self, history: History, origins: Integers, last: Floats, own: Floats, full: Floats) -> Floats:
        """Move the `full` changes towards the `own` past's, and then towards no change, as far as the guards ask."""
        next_assay_on_time = np.diff(origins) <= self.own_past.gap
        observed = np.where(next_assay_on_time, np.diff(last), np.nan)
        dead_share = (ages(history.values)[origins] > self.longest_silences) @ self.importance
        # The guards judge, and scale, the forecast at lead 0. What the later tags add is left as it is.
        own_share = np.maximum(own_past_share(observed, own[:, 0], full[0, :, 0], self.disagreement), dead_share)
        changes: Floats = full + own_share[:, None] * (own - full[0])
        changes -= last_value_share(observed, changes[0]) * changes[0]
        return changes
