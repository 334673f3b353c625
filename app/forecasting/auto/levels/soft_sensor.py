"""A fitted soft sensor, and how it estimates: assay = response(tags) + what the newest assays say that this misses."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.forecasting.auto.levels.kernel import Distances, Kernel, discounting_outliers
from app.forecasting.auto.levels.tags import TagAttributes, TagScales, TagSeries
from app.forecasting.auto.target_scale import BOUNDING_ASSAYS, FURTHEST_ASSAY
from app.forecasting.forecaster import Queries
from app.forecasting.history import Floats, History, Integers
from app.forecasting.series import row_medians

RECENT_ASSAYS = 40  # before a batch's first origin correct the response; older ones add nothing measurable
ORIGINS_AT_ONCE = 40  # make a batch, and share one factorisation, whose cost is cubic in the assays


@dataclass(frozen=True)
class Response:
    """The lasting part of the fit: an LS-SVM with a linear and an RBF kernel."""

    kernel: Kernel
    gains: Floats  # of the linear part, for each weighted attribute
    support_vectors: NDArray[np.float32]  # (assays, attributes), weighted; they are most of a stored model
    alpha: Floats

    def at(self, inputs: Floats) -> Floats:
        return inputs @ self.gains + self.kernel.curved(inputs, self.support_vectors.astype(np.float64)) @ self.alpha


@dataclass(frozen=True)
class SoftSensor:
    """It takes and gives the target in working units."""

    tags: tuple[str, ...]
    scales: TagScales
    attributes: TagAttributes
    gap: int  # the usual slots between assays
    spread: float  # of the target, which is the kernel's unit
    response: Response

    def inputs(self, series: TagSeries, rows: Integers, known_until: Integers | None = None) -> Floats:
        return series.table(rows, self.attributes, known_until) * self.response.kernel.weights

    def estimate(self, history: History, target: Floats, queries: Queries) -> tuple[Floats, Floats]:
        """Each query's estimate from the tags up to its origin, and from all the tags up to its slot."""
        series = TagSeries(history.select(self.tags).values, self.scales)
        estimates = np.zeros((2, len(queries.which)))
        batches = queries.which // ORIGINS_AT_ONCE
        for batch in np.unique(batches):
            asked = batches == batch
            origins = queries.origins[queries.which[asked]]
            estimates[:, asked] = self._estimate(series, target, origins, origins + queries.horizons[asked])
        return estimates[0], estimates[1]

    def _estimate(self, series: TagSeries, target: Floats, origins: Integers, slots: Integers) -> Floats:
        assayed = np.flatnonzero(~np.isnan(target[: origins.max() + 1]))
        rows = assayed[max(0, np.searchsorted(assayed, origins.min()) - RECENT_ASSAYS) :]

        # The response is wanted at each assay, and twice for each query: with the tags up to its origin, and its slot.
        wanted = np.concatenate([rows, slots, slots])
        tags_until = np.minimum(np.concatenate([rows, origins, slots]), series.newest_rows.max(initial=0))
        # Many of those are the same, and are worked out once.
        _, distinct, places = np.unique(wanted * len(target) + tags_until, return_index=True, return_inverse=True)
        known, asked = np.split(places, [len(rows)])
        inputs = self.inputs(series, wanted[distinct], tags_until[distinct])
        responses = self.spread * self.response.at(inputs)
        if not len(rows):
            return responses[asked].reshape(2, -1)

        # What the response missed at the assays is a Gaussian process with the same kernel.
        misses = _bounded(target[rows] - responses[known])
        first_miss, misses = misses[0], (misses - misses[0]) / self.spread
        kernel = self.response.kernel
        alike = kernel.between(inputs[known], inputs, Distances.between(rows, wanted[distinct], self.gap))
        factor = np.linalg.cholesky(discounting_outliers(alike[:, known] + kernel.noise * np.eye(len(rows)), misses))

        # A query adds up what each assay's surprise says about it, as far as its origin.
        whitened = np.linalg.inv(factor) @ np.column_stack([misses, alike])
        running = np.cumsum(whitened[:, :1] * whitened[:, 1:], axis=0)
        newest = np.tile(np.searchsorted(rows, origins, side="right") - 1, 2)
        return np.asarray(responses[asked] + first_miss + self.spread * running[newest, asked]).reshape(2, -1)


def _bounded(misses: Floats) -> Floats:
    """No further than `FURTHEST_ASSAY` from the median of itself and the two before it."""
    level = row_medians(misses[np.maximum(np.arange(len(misses))[:, None] - np.arange(BOUNDING_ASSAYS), 0)])
    return misses.clip(level - FURTHEST_ASSAY, level + FURTHEST_ASSAY)
