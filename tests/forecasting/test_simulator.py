import numpy as np

from app.forecasting.simulator import ALUMINA_VARIABLES, FEEDS, alumina_plant, ikeda


def test_ikeda_points_follow_the_map_and_stay_chaotic():
    for seed in range(20):
        z = ikeda(300, seed) @ [1, 1j]
        np.testing.assert_allclose(z[1:], 1 + 0.9 * z[:-1] * np.exp(0.4j - 6j / (1 + abs(z[:-1]) ** 2)))
        assert z[-100:].std() > 0.5


def test_a_longer_run_starts_with_the_shorter_one_and_seeds_differ():
    short, long, other = alumina_plant(50, seed=3), alumina_plant(500, seed=3), alumina_plant(50, seed=4)
    assert list(short) == [variable["name"] for variable in ALUMINA_VARIABLES]
    for name, values in short.items():
        np.testing.assert_array_equal(values, long[name][:50])
        assert not np.array_equal(values, other[name])


def test_values_are_possible_and_each_oxide_leaves_its_spec_now_and_then():
    plant = alumina_plant(5000, seed=0)
    for variable in ALUMINA_VARIABLES:
        values = plant[variable["name"]]
        assert variable["min"] < values.min() < values.max() < variable["max"]
        if variable["role"] == "target":
            assert 0.01 < np.mean((values < variable["spec_low"]) | (values > variable["spec_high"])) < 0.1


def test_limestone_moves_lime_after_its_dead_time():
    plant = alumina_plant(3000, seed=0)
    feed, lime = np.diff(plant["limestone_feed"]), np.diff(plant["CaO"])
    correlations = [np.corrcoef(feed[: len(feed) - lag], lime[lag:])[0, 1] for lag in range(12)]
    assert np.argmax(correlations) == FEEDS[0].dead_time
