"""A fitted `auto`: its forms side by side."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.auto.changes.forecaster import ChangeForecaster
from app.forecasting.auto.levels.soft_sensor import SoftSensor
from app.forecasting.auto.rule_of_thumb import rule_of_thumb
from app.forecasting.auto.target_scale import TargetScale
from app.forecasting.forecaster import ErrorGrowth, Estimates, Influence, Queries, Steps
from app.forecasting.history import Floats, History


@dataclass(frozen=True)
class AutoForecaster:
    """A `Forecaster` of two forms and a rule of thumb, which `calibration.blend` weighs against each other."""

    scale: TargetScale
    steps: Steps
    changes: ChangeForecaster
    levels: SoftSensor
    roughness: float  # how far the rule of thumb applies

    names: tuple[str, ...]
    effects: Floats
    error_growth: ErrorGrowth
    candidates: int
    kept_lags: tuple[tuple[str, int], ...]
    influences: tuple[Influence, ...]

    def predict(self, history: History, queries: Queries) -> Estimates:
        origins, which, horizons = queries
        target = self.scale.to_working(history.column(self.names[0]))
        own_past, by_step = self.changes.predict(history, origins)

        # Changes are learned for whole steps only. At other horizons, they keep their distance from the soft sensor.
        # So it is also asked for every whole step, from each origin that has such a horizon.
        off_step = (horizons % self.steps.gap > 0) | (horizons > self.steps.horizons[-1])
        off_step_origins = np.unique(which[off_step])
        with_steps = Queries(
            origins,
            np.append(which, off_step_origins.repeat(self.steps.count)),
            np.append(horizons, np.tile(self.steps.horizons, len(off_step_origins))),
        )
        levels, with_news = self.levels.estimate(history, target, with_steps)
        levels, levels_by_step = np.split(levels, [len(which)])
        distances = np.zeros_like(by_step)
        distances[off_step_origins] = by_step[off_step_origins] - levels_by_step.reshape(-1, self.steps.count)
        changes = np.where(
            off_step, levels + self.steps.at(distances[which], horizons), self.steps.at(by_step[which], horizons)
        )

        rule = rule_of_thumb(target, origins[which], horizons / self.steps.gap)
        forms = Estimates(
            own_past=self.steps.at(own_past[which], horizons),
            rule_of_thumb=changes + self.roughness * (rule - changes),
            changes=changes,
            levels=levels,
            levels_with_news=with_news[: len(which)],
        )
        return Estimates(*self.scale.from_working(np.array(forms)))
