"""Repeat the Ikeda experiments of Vlachos and Kugiumtzis (2008): `python benchmarks/ikeda.py`."""

from collections import Counter
from statistics import fmean

import numpy as np

from app.forecasting.published import dimensions
from app.forecasting.published.dimensions import Dimensions
from app.forecasting.roughsets.decision_table import unit_range
from app.forecasting.simulator import ikeda

NEIGHBOURS = {512: 10, 2048: 25, 8192: 50}


def trials(maps: int, points: int, runs: int) -> dict[str, tuple[Counter[Dimensions], float]]:
    """For each method, the vectors chosen on three quarters of a sum of `maps` maps, and the mean NRMSE on the rest."""
    depth, neighbours = dimensions.MAX_DIMENSION + 1, NEIGHBOURS[points]
    results: dict[str, list[tuple[Dimensions, float]]] = {"fnn1": [], "fnn2": [], "pem": []}
    for run in range(runs):
        series = unit_range(np.sum([ikeda(points, seed=run * maps + part) for part in range(maps)], axis=0))
        delays, outcomes = series[np.arange(depth, points)[:, None] - 1 - np.arange(depth)].mT, series[depth:]
        known = slice(3 * len(delays) // 4)
        chosen = {
            "fnn1": dimensions.fnn1(delays[known]),
            "fnn2": dimensions.fnn2(delays[known]),
            "pem": dimensions.pem(delays[known], outcomes[known], neighbours),
        }
        for method, vector in chosen.items():
            error = dimensions.held_out_nrmse(dimensions.embed(delays, vector), outcomes, neighbours)
            results[method].append((vector, error))
    return {
        method: (Counter(vector for vector, _ in found), fmean(error for _, error in found))
        for method, found in results.items()
    }


if __name__ == "__main__":
    for maps, points in [(1, 512), (1, 8192), (2, 512), (2, 2048)]:
        for method, (vectors, error) in trials(maps, points, runs=100).items():
            print(f"{maps} map(s), {points:4} points, {method:4}  NRMSE {error:.4f}  {vectors.most_common(2)}")
