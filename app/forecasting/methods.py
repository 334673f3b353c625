"""What a forecaster must do, and the table of the methods that fit one."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from app.forecasting.auto import selection
from app.forecasting.auto.fitting import fit_auto
from app.forecasting.history import Floats, History, Integers
from app.forecasting.published import choice
from app.forecasting.published.fitting import fit_as_in_paper, fit_tuned


class Forecaster(Protocol):
    """A fitted method, which gives point forecasts of one target. Screening, intervals and scores are built around it.

    It is a frozen dataclass of arrays and plain values, listed in `model.py` so that it can be stored.
    """

    @property
    def names(self) -> tuple[str, ...]:
        """The variables that it reads, the target first."""

    @property
    def tags(self) -> tuple[str, ...]:
        """The inputs that it also reads after the origin, while the lab is late."""

    @property
    def importance(self) -> Floats:
        """For each of `names`, its share of what the inputs add to the forecast."""

    @property
    def candidates(self) -> int:
        """How many attributes the method had to choose from."""

    @property
    def kept_lags(self) -> tuple[tuple[str, int], ...]:
        """The variable and lag of each attribute that was chosen. A negative lag is a slot after the origin."""

    def predict(self, history: History, rows: Integers, without: str | None = None) -> Floats:
        """The (leads, rows, horizon) forecasts from each of `rows`, having seen 0, 1, … further slots of the tags.

        In the last row, the input `without` is taken to be at rest, which shows how much it moved that forecast.
        """


# A fit takes a screened history whose first column is the target, the time tolerance of each step ahead, and the
# number of bins that the published reductions cut a variable into.
Fit = Callable[[History, Integers, int], Forecaster]


def _auto_with(select: selection.Selector) -> Fit:
    return lambda history, time_tolerance, _bins: fit_auto(history, time_tolerance, select)


FIT_BY_METHOD: dict[str, Fit] = {
    "auto": _auto_with(selection.by_reduction),
    "paper": partial(fit_as_in_paper, choose=choice.by_genetic_reduct),
    "paper-full": partial(fit_as_in_paper, choose=choice.full_space),
    "fnn1": partial(fit_tuned, choose=choice.by_fnn1),
    "fnn2": partial(fit_tuned, choose=choice.by_fnn2),
    "pem": partial(fit_tuned, choose=choice.by_pem),
    "wilks": partial(fit_tuned, choose=choice.by_wilks_lambda),
    # These two show what the reduction adds to `auto`.
    "auto-own": _auto_with(selection.no_variable),
    "auto-all": _auto_with(selection.every_variable),
}
METHODS = tuple(FIT_BY_METHOD)
