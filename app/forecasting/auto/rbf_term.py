"""The RBF part of the full LS-SVM's kernel, which lets a response be curved. It is approximated on landmarks."""

from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.auto.own_past import LINEAR_FEATURES
from app.forecasting.history import Floats, Integers
from app.forecasting.lssvm import landmark_basis, rbf_kernel

# Distances mean little in many dimensions, so the kernel sees a short state of the target and a few attributes.
OWN_STATE = ("fast_mean", "medium_mean", "median_24", "level")
MOST_ATTRIBUTES = 6
OWN_EMPHASIS = 0.4  # beside 1 for an attribute, as the own past has nonlinear features already
LANDMARKS = 40  # each is one more feature to solve for
NARROWEST_WIDTH = 1e-3  # for a state that never moves
RBF_PENALTY = 10.0  # low, as the whole group has the size of one other feature


@dataclass(frozen=True)
class RbfTerm:
    columns: Integers  # of the linear features
    emphasis: Floats  # of each of those
    landmarks: Floats
    width: float
    coefficients: Floats  # (landmarks, outputs)

    def predict(self, features: Floats) -> Floats:
        states = _states(features, self.columns, self.emphasis)
        return rbf_kernel(states, self.landmarks, self.width) @ self.coefficients

    def weighted(self, weights: Floats) -> "RbfTerm":
        """The term whose outputs are these (outputs, new outputs) weighted sums of this one's."""
        return replace(self, coefficients=self.coefficients @ weights)


def rbf_feature_map(features: Floats, own_count: int, kept_count: int) -> RbfTerm:
    """The term whose outputs are the kernel's features. In `features`, the kept attributes follow the own past."""
    own_columns = [LINEAR_FEATURES.index(name) for name in OWN_STATE]
    columns = np.r_[own_columns, own_count + np.arange(min(kept_count, MOST_ATTRIBUTES))]
    emphasis = np.where(columns < own_count, OWN_EMPHASIS, 1.0)
    states = _states(features, columns, emphasis)
    landmarks = states[np.linspace(0, len(states) - 1, LANDMARKS).astype(int)]
    width = float(np.sqrt(states.var(axis=0).sum())) + NARROWEST_WIDTH
    return RbfTerm(columns, emphasis, landmarks, width, landmark_basis(landmarks, width))


def _states(features: Floats, columns: Integers, emphasis: Floats) -> Floats:
    """asinh draws outliers in, so that they are still near some landmark."""
    return np.asarray(np.arcsinh(features[:, columns]) * emphasis)
