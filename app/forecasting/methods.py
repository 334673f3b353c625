"""What a forecaster must do, and the table of the methods that fit one."""

from typing import Protocol

from app.forecasting.auto.forecaster import fit_auto
from app.forecasting.history import Floats, History, Integers
from app.forecasting.published.exact_lssvm import fit_published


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

    def kept_lags(self) -> list[tuple[str, int]]:
        """The variable and lag of each attribute that was chosen. A negative lag is a slot after the origin."""

    def predict(self, history: History, rows: Integers, without: str | None = None) -> Floats:
        """The (leads, rows, horizon) forecasts from each of `rows`, having seen 0, 1, … further slots of the tags.

        In the last row, the input `without` is taken to be at rest, which shows how much it moved that forecast.
        """


METHODS = ("auto", "paper", "paper-full", "fnn1", "fnn2", "pem", "wilks", "auto-own", "auto-all")


def fit_forecaster(method: str, history: History, time_tolerance: Integers, bins: int) -> Forecaster:
    if method.startswith("auto"):
        return fit_auto(history, time_tolerance, method)
    return fit_published(history, time_tolerance, method, bins)
