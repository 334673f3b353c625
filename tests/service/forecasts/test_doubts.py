import numpy as np
import pytest

from app.service.forecasts.doubts import stuck_run


@pytest.mark.parametrize(
    ("values", "run"),
    [
        pytest.param([*range(20), *[5.5] * 6], 6, id="stuck"),
        pytest.param([*range(20), *[5.5] * 5], 0, id="too short to tell"),
        pytest.param([7.0] * 100, 0, id="always constant"),
        pytest.param(np.repeat(range(20), 8), 0, id="reported once a shift"),
    ],
)
def test_a_value_is_stuck_when_it_holds_far_longer_than_usual(values, run):
    assert stuck_run(np.array(values, dtype=float)) == run
