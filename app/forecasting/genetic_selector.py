"""The paper's reduction as a scikit-learn selector, for notebooks. Training never imports scikit-learn."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from app.forecasting.genetic import genetic_reduct
from app.forecasting.history import Flags
from app.forecasting.roughsets import DecisionTable, equal_width_bins


class GeneticReducer(SelectorMixin, BaseEstimator):  # type: ignore[misc]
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

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
