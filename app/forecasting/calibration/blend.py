"""Weighs a forecaster's forms against each other, by their errors on held-out assays.

    forecast = changes + a · (levels − changes) + b · (rule of thumb − changes) + news

The news is what the tags since the origin have added to the form in levels. The shares a and b are learned for each
step, once for a forecast that is blind to those tags and once for one that is informed of them all.

Beyond the last step that was learned, the forecast fades into the form in levels, with its news.
"""

from dataclasses import dataclass

import numpy as np

from app.forecasting.forecaster import Estimates, Steps
from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.lssvm import HUBER_CORNER, OVERLAP_POWER, pooling
from app.forecasting.series import TINY

# The shares (a, b) before any evidence, and what a young stream adds: a fit on few assays deserves less trust.
BLIND, BLIND_IF_YOUNG = np.array([0.2, 0.0]), np.array([0.3, 0.6])
INFORMED, INFORMED_IF_YOUNG = np.array([0.6, 0.0]), np.array([0.0, 0.3])
HALF_YOUTH_AT = 50  # held-out assays, at which half of that addition is left
HALVED_ABOVE = 50  # origins; each half of more has enough to tell its own size of error
SHARE_SPREAD = 0.2  # the prior's standard deviation
PASSES = 3  # of reweighting towards the least absolute error


@dataclass(frozen=True)
class Blend:
    steps: Steps
    blind: Floats  # (steps, 2)
    informed: Floats

    def apply(self, estimates: Estimates, horizons: Integers, blindness: Floats | float) -> Floats:
        """`blindness` runs from 0, where the tags up to a query's slot are all known, to 1."""
        blind, informed = (self._at(shares, horizons) for shares in (self.blind, self.informed))
        of_levels, of_rule = informed + blindness * (blind - informed)
        # The formula above, written as a distance from the form in levels so that it can fade.
        from_origin = (1 - of_levels - of_rule) * (estimates.changes - estimates.levels)
        from_origin += of_rule * (estimates.rule_of_thumb - estimates.levels)
        # Beyond the last step that was learned, the soft sensor is left more and more to itself.
        fading = np.minimum(self.steps.horizons[-1] / horizons, 1)
        return np.asarray(estimates.levels_with_news + fading * from_origin)

    def _at(self, shares: Floats, horizons: Integers) -> Floats:
        return np.array([np.interp(horizons, self.steps.horizons, share) for share in shares.T])


def learn_blend(steps: Steps, estimates: Estimates, actual: Floats, held_out: int) -> Blend:
    """From (origins, steps) estimates and the assays that came, with NaN where none did, of `held_out` in all."""
    youth = HALF_YOUTH_AT / (HALF_YOUTH_AT + held_out)
    terms = np.stack([estimates.levels, estimates.rule_of_thumb], axis=-1) - estimates.changes[..., None]
    errors, news = actual - estimates.changes, estimates.levels_with_news - estimates.levels
    return Blend(
        steps,
        blind=_shares(terms, errors, prior=BLIND + youth * BLIND_IF_YOUNG),
        informed=_shares(terms, errors - news, prior=INFORMED + youth * INFORMED_IF_YOUNG),
    )


def _shares(terms: Floats, errors: Floats, prior: Floats) -> Floats:
    """A robust ridge regression of each step's errors on its (origins, steps, 2) terms, drawn towards the prior."""
    known, overlap = ~np.isnan(errors), np.arange(1.0, errors.shape[1] + 1)
    unit = np.abs(errors[known]).sum() / max(known.sum(), 1) + TINY
    terms, errors = np.where(known[..., None], terms / unit, 0), np.where(known, errors / unit, 0)
    shares = np.tile(prior, (len(overlap), 1))
    for _ in range(PASSES):
        sizes = known * np.abs(errors - (terms * shares).sum(axis=-1))
        typical = _typical(sizes, known)
        weights = known / (typical * np.maximum(sizes, HUBER_CORNER * typical) * overlap**OVERLAP_POWER)
        gram = np.einsum("ts,os,osa,osb->tab", pooling(overlap), weights, terms, terms, optimize=True)
        moments = pooling(overlap) @ np.einsum("os,osa->sa", weights * (errors - terms @ prior), terms)
        moves = np.linalg.solve(gram + np.eye(len(prior)) / SHARE_SPREAD**2, moments[..., None])
        shares = (prior + moves[..., 0]).clip(0, 1)
    return np.asarray(shares / np.maximum(shares.sum(axis=1, keepdims=True), 1))


def _typical(sizes: Floats, known: Flags) -> Floats:
    """The mean size at each step. With enough origins each half has its own, as the older one had a poorer fit."""
    parts = np.array_split(np.arange(len(sizes)), 2 if len(sizes) > HALVED_ABOVE else 1)
    means = [sizes[part].sum(axis=0) / np.maximum(known[part].sum(axis=0), 1) for part in parts]
    return np.asarray(np.repeat(means, [len(part) for part in parts], axis=0).clip(min=1e-6))
