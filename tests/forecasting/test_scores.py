from dataclasses import asdict

import numpy as np
import pytest

from app.forecasting.scores import Scores, clearly_worse, score

NAN = np.nan


def scored(*rows):
    """Each row is the assay, the forecast, the last value, and the lower and upper bounds."""
    return score(*np.array(rows, dtype=float).T)


def test_scores_equal_those_worked_out_on_paper():
    scores = scored((10, 11, 12, 10, 12), (20, 17, 14, 16, 18))
    assert asdict(scores) == pytest.approx(
        {
            "count": 2,
            "mae": 2,
            "rmse": 5**0.5,
            "bias": -1,
            "e_max": 0.15,
            "e_rms": ((0.1**2 + 0.15**2) / 2) ** 0.5,
            "coverage": 0.5,
            "last_value_mae": 4,
            "last_value_rmse": 20**0.5,
            "skill": 0.5,
        }
    )


def test_a_forecast_without_an_assay_is_not_scored():
    assert scored((10, 11, 12, 10, 12), (NAN, 99, 99, 0, 1)) == scored((10, 11, 12, 10, 12))
    assert scored((NAN, 99, 99, 0, 1)) == Scores()


def test_a_forecast_without_an_interval_counts_for_all_but_coverage():
    scores = scored((10, 11, 12, 10, 12), (10, 13, 12, NAN, NAN))
    assert (scores.mae, scores.coverage) == (2, 1)
    assert scored((10, 13, 12, NAN, NAN)).coverage is None


def test_relative_errors_are_blank_when_an_assay_is_zero():
    scores = scored((0, 1, 2, 0, 2), (10, 11, 12, 10, 12))
    assert (scores.mae, scores.e_max, scores.e_rms) == (1, None, None)


def test_skill_is_blank_when_the_last_value_is_never_wrong():
    assert scored((5, 5, 5, 5, 5)).skill is None


def test_an_equal_rival_rarely_wins_by_chance():
    errors = np.random.default_rng(0).standard_normal((300, 2, 100))
    assert np.mean([clearly_worse(*pair) for pair in errors]) < 0.01
    assert np.mean([clearly_worse(1.6 * ours, theirs) for ours, theirs in errors]) > 0.85
