"""`auto` on the Ikeda map, against the figures of Vlachos and Kugiumtzis (2008)."""

import numpy as np

from app.forecasting.simulator import ikeda
from tests.forecasting.plants import history_of, quick_trial


def nrmse(points):
    """One step ahead on the last quarter, from a model trained on the rest."""
    result = quick_trial(history_of(points[:, 0], imaginary=points[:, 1]), 3 * len(points) // 4 - 1, horizon=1)
    return np.sqrt(np.nanmean((result.actual - result.values) ** 2)) / np.nanstd(result.actual)


def test_auto_halves_the_published_error_on_one_map_on_average():
    errors = [nrmse(ikeda(512, seed)) for seed in range(12)]
    assert np.mean(errors) <= 0.032 / 2
    assert np.median(errors) <= 0.032 / 10


def test_auto_beats_the_published_error_on_most_sums_of_two_maps():
    # About one run in four does not.
    errors = [nrmse(ikeda(2048, 2 * run) + ikeda(2048, 2 * run + 1)) for run in range(11)]
    assert np.median(errors) < 0.365
