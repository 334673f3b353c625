"""A backtest's last estimates: what stood for each assay's slot just before that assay arrived."""

from dataclasses import dataclass, replace

import numpy as np

from app.forecasting import History
from app.forecasting.grid import Ints
from app.forecasting.history import Floats
from app.forecasting.scores import Scores, score
from app.forecasting.series import usual_gap
from app.service.forecasts import scoring
from app.service.forecasts.current import Step


@dataclass(frozen=True)
class LastEstimates:
    """One target's, beside its assays. Those for or from a value that the scores leave out are not among them."""

    slots: Ints
    last_value: Floats
    value: Floats
    lower: Floats
    upper: Floats
    actual: Floats

    @staticmethod
    def of(history: History, target: str, by_origin: dict[int, Step]) -> "LastEstimates":
        table = np.array(list(by_origin.values()), dtype=float).reshape(-1, len(Step._fields))  # None becomes NaN
        horizons, value, lower, upper, _ = table.T
        origin_rows = np.array(list(by_origin), dtype=np.int64) - history.first_slot
        rows = origin_rows + horizons.astype(np.int64)
        assays = history.column(target)
        is_left_out = scoring.is_left_out(assays)
        counts = ~(is_left_out[rows] | is_left_out[origin_rows])
        columns = assays[origin_rows], value, lower, upper, assays[rows]
        return LastEstimates(history.first_slot + rows[counts], *(column[counts] for column in columns))

    def scores(self) -> Scores:
        return score(self.actual, self.value, self.last_value, self.lower, self.upper)


def are_wanted(history: History, target: str) -> bool:
    """Whether tags arrive between the target's assays. If not, the forecast from the assay before is all there is."""
    has_tags = any(not variable.is_target for variable in history.variables)
    return has_tags and usual_gap(history.measured(target)) > 1


def without_assay(history: History, target: str, slot: int) -> History:
    values = history.values.copy()
    values[slot - history.first_slot, history.index(target)] = np.nan
    return replace(history, values=values)
