"""The fitted forecaster of changes."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.auto.changes.attributes import AttributeSeries, Scales
from app.forecasting.auto.changes.delay_embedding import DelayEmbedding
from app.forecasting.auto.changes.input_features import InputFeatures
from app.forecasting.auto.changes.own_past import OwnPast
from app.forecasting.history import Floats, History, Integers


@dataclass(frozen=True)
class ChangeForecaster:
    """Two LS-SVMs for each step ahead: one on the target's own past, and a full one that adds what was kept."""

    names: tuple[str, ...]  # the variables that it reads, the target first
    own_past: OwnPast
    own_coefficients: Floats  # (own features, steps)
    scales: Scales
    inputs: InputFeatures
    full_coefficients: Floats  # (own features + input features, steps)
    delay_embedding: DelayEmbedding | None

    def predict(self, history: History, origins: Integers) -> tuple[Floats, Floats]:
        """The own past's forecasts and the full ones, each (origins, steps) and in working units."""
        history = history.select(self.names)
        own = self.own_past.features(history, origins)
        own_features = np.hstack(list(own.tables.values()))
        features = np.hstack([own_features, self.inputs.table(AttributeSeries.of(history, self.scales), origins)])
        full = own.last[:, None] + features @ self.full_coefficients
        if self.delay_embedding:
            chaotic = self.delay_embedding.lssvm.by_step(history, origins)
            self.delay_embedding.blend_into(full, self.own_past.scale.to_working(chaotic))
        return own.last[:, None] + own_features @ self.own_coefficients, full
