"""The LS-SVM and the two reductions, `auto`'s and the paper's, as scikit-learn estimators for a notebook.

The service never imports this module, so that it never pays for loading scikit-learn.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from app.forecasting.history import Flags, Floats
from app.forecasting.lssvm import rbf_kernel, solve_dual
from app.forecasting.published.exact_lssvm import PAPER_TUNING
from app.forecasting.roughsets.decision_table import DecisionTable, equal_width_bins
from app.forecasting.roughsets.genetic import genetic_reduct
from app.forecasting.roughsets.reducts import reduce


class LSSVMRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A least-squares SVM with the kernel exp(−‖a − b‖² / width²). A larger `gamma` fits more closely.

    The defaults are those of Kong et al. (2012), and suit standardised attributes.
    """

    def __init__(self, width: float = PAPER_TUNING.width, gamma: float = PAPER_TUNING.gamma) -> None:
        self.width = width
        self.gamma = gamma

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if not (self.width > 0 and self.gamma > 0):
            raise ValueError(f"width and gamma must be positive, not {self.width} and {self.gamma}.")
        table, outputs = validate_data(self, X, y, dtype=np.float64, y_numeric=True, copy=True)
        self.support_vectors_ = table
        self.dual_coef_, self.intercept_ = solve_dual(rbf_kernel(table, table, self.width), outputs, self.gamma)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        table = validate_data(self, X, dtype=np.float64, reset=False)
        return rbf_kernel(table, self.support_vectors_, self.width) @ self.dual_coef_ + self.intercept_


class _Reducer(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    support_: Flags

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class DynamicReducer(_Reducer):
    """Keeps the attributes that tell about a numeric decision, by the evidence for their lower approximations.

    Rows are taken to be in time order. `caution` is added to what each attribute must gain, in nats.
    """

    def __init__(self, caution: float = 0.0) -> None:
        self.caution = caution

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        table, decision = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        charges = np.full(table.shape[1], np.log(table.shape[1]) + self.caution)
        decisions = (decision - np.median(decision))[:, None]
        centred = table - np.median(table, axis=0)
        reduct = reduce(lambda numbers: centred[:, numbers], decisions, charges, known=np.empty((len(table), 0)))
        self.support_ = np.isin(np.arange(table.shape[1]), reduct.kept)
        return self


class GeneticReducer(_Reducer):
    """Keeps the columns of `X` that a genetic search finds enough to settle `y`, each cut into `bins` equal widths.

    After `fit`, `support_` marks the columns kept and `dependency_` is their rough-set dependency.
    """

    def __init__(self, bins: int = 5, seed: int = 0) -> None:
        self.bins = bins
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        conditions, outcomes = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        table = DecisionTable(equal_width_bins(conditions, self.bins), equal_width_bins(outcomes, self.bins))
        self.support_ = genetic_reduct(table, seed=self.seed)
        self.dependency_ = float(table.dependency(self.support_[None])[0])
        return self
