"""The table of methods."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol

from app.forecasting.auto.fitting import fit_auto
from app.forecasting.auto.unexplained import Reducer
from app.forecasting.forecaster import Forecaster, Steps
from app.forecasting.history import History
from app.forecasting.published import choice
from app.forecasting.published.fitting import fit_as_in_paper, fit_tuned
from app.forecasting.roughsets import rivals
from app.forecasting.roughsets.reducts import reduce


class Fit(Protocol):
    def __call__(self, history: History, steps: Steps, bins: int) -> Forecaster:
        """`history` is screened, with the target first. `bins` is how the published reductions cut a variable."""


@dataclass(frozen=True)
class Method:
    fit: Fit
    guarded: bool = False  # the published methods are baselines, and are served as they are


def auto_with(reducer: Reducer) -> Method:
    return Method(lambda history, steps, bins: fit_auto(history, steps, reducer), guarded=True)


def _own_past_alone(history: History, steps: Steps, bins: int) -> Forecaster:
    return fit_auto(history.select(history.names[:1]), steps, rivals.keep_none)


METHOD_TABLE = {
    "auto": auto_with(reduce),
    "paper": Method(partial(fit_as_in_paper, choose=choice.by_genetic_reduct)),
    "paper-full": Method(partial(fit_as_in_paper, choose=choice.full_space)),
    "fnn1": Method(partial(fit_tuned, choose=choice.by_fnn1)),
    "fnn2": Method(partial(fit_tuned, choose=choice.by_fnn2)),
    "pem": Method(partial(fit_tuned, choose=choice.by_pem)),
    "wilks": Method(partial(fit_tuned, choose=choice.by_wilks_lambda)),
    # These show what the reduction adds to `auto`.
    "auto-own": Method(_own_past_alone, guarded=True),
    "auto-all": auto_with(rivals.keep_cheapest),
    "auto-correlation": auto_with(rivals.by_correlation),
}
METHODS = tuple(METHOD_TABLE)
