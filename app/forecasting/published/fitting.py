"""Fits a published method: its choice of lagged values, and then an exact LS-SVM on them."""

from dataclasses import replace

from app.forecasting.forecaster import Steps
from app.forecasting.history import History
from app.forecasting.published.choice import DEPTH, PAPER_WINDOW, Chooser, choose_attributes
from app.forecasting.published.exact_lssvm import PAPER_TUNING, ExactLSSVM, fit_exact, tune


def fit_as_in_paper(history: History, steps: Steps, bins: int, choose: Chooser) -> ExactLSSVM:
    """With the width, γ and window that Kong et al. (2012) print."""
    chosen = choose_attributes(choose, history.values, target_column=0, bins=bins)
    lssvm = fit_exact(history, steps, chosen, PAPER_TUNING, PAPER_WINDOW)
    return replace(lssvm, candidates=len(history.names) * DEPTH)


def fit_tuned(history: History, steps: Steps, bins: int, choose: Chooser) -> ExactLSSVM:
    """With the width and γ tuned by leave-one-out, for the methods that say only how to choose."""
    chosen = choose_attributes(choose, history.values, target_column=0, bins=bins)
    lssvm = fit_exact(history, steps, chosen, tune(history, steps, chosen))
    return replace(lssvm, candidates=len(history.names) * DEPTH)
