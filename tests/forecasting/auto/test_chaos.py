"""`auto` on the Ikeda map, against the figures of Vlachos and Kugiumtzis (2008)."""

import numpy as np
import pytest

from app.forecasting.simulator import ikeda
from tests.forecasting.plants import history_of, trial


def nrmse(points):
    """One step ahead on the last quarter, from a model trained on the rest."""
    result = trial(history_of(points[:, 0], imaginary=points[:, 1]), 3 * len(points) // 4 - 1, horizon=1)
    return np.sqrt(np.nanmean((result.actual - result.values) ** 2)) / np.nanstd(result.actual)


@pytest.mark.parametrize("seed", range(2))
def test_auto_halves_the_published_error_on_one_map(seed):
    assert nrmse(ikeda(512, seed)) <= 0.032 / 2


def test_auto_beats_the_published_error_on_the_sum_of_two_maps():
    assert nrmse(ikeda(2048, 0) + ikeda(2048, 1)) < 0.365
