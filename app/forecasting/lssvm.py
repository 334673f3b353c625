"""The least-squares support vector machine: in the dual for few rows, and in the primal for many."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.history import Floats
from app.forecasting.series import TINY

PASSES = 4  # of reweighting; each costs a Gram matrix for every output
HUBER_CORNER = 0.35  # residuals below this share of the mean one count as squares, so that no weight is infinite
SMALLEST_RESIDUAL = 1e-4  # of the mean output, so that a perfect fit keeps some penalty
OVERLAP_POWER = 0.7  # n overlapping rows count as n^0.3, since they share only part of their errors
NOISE_VARIANCE = 2.0  # in squared mean absolute residuals, as for Laplace noise
PRIOR_COEFFICIENTS = 0.25  # what a starting penalty counts as, so that it matters only while the evidence is thin


def rbf_kernel(a: Floats, b: Floats, width: float) -> Floats:
    """exp(−‖a − b‖² / width²) for every pair of rows."""
    # In place, as the passes over this matrix are most of a fit.
    exponents: Floats = (2 / width**2 * a) @ b.T
    exponents -= np.einsum("ij,ij->i", a, a)[:, None] / width**2
    exponents -= np.einsum("ij,ij->i", b, b) / width**2
    return np.exp(exponents, out=exponents)


def solve_dual(kernel: Floats, y: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Solve [[0, 1ᵀ], [1, K + I/γ]] [b; α] = [0; y] for (α, b). `y` is (rows,) or (rows, outputs)."""
    system = np.ones((len(y) + 1, len(y) + 1))
    system[0, 0] = 0
    system[1:, 1:] = kernel + np.eye(len(y)) / gamma
    solution = np.linalg.solve(system, np.concatenate([np.zeros_like(y[:1]), y]))
    return solution[1:], solution[0]


def leave_one_out(kernel: Floats, y: Floats, gammas: Floats) -> Floats:
    """The (gammas, rows) errors y − ŷ of fits that each leave one row out, from one eigendecomposition.

    With A = K + I/γ, eliminating the bias gives α = C y for C = A⁻¹ − A⁻¹11ᵀA⁻¹ / 1ᵀA⁻¹1, and row i's error is
    αᵢ / Cᵢᵢ (Cawley and Talbot's identity).
    """
    eigenvalues, vectors = np.linalg.eigh(kernel)
    inverse = 1 / (np.maximum(eigenvalues, 0) + 1 / gammas[:, None])
    of_ones = (inverse * vectors.sum(axis=0)) @ vectors.T
    of_y = (inverse * (y @ vectors)) @ vectors.T
    total = of_ones.sum(axis=1, keepdims=True)
    alpha = of_y - of_ones * of_y.sum(axis=1, keepdims=True) / total
    return np.asarray(alpha / (inverse @ (vectors**2).T - of_ones**2 / total))


@dataclass(frozen=True)
class FeatureGroup:
    """Features whose penalty is learned together, and the value that it starts from."""

    table: Floats  # (rows, features)
    penalty: Floats | float


def side_by_side(groups: list[FeatureGroup]) -> Floats:
    return np.hstack([group.table for group in groups])


def solve_primal(
    groups: list[FeatureGroup], outputs: Floats, weights: Floats, overlap: Floats, guess: Floats | float = 0.0
) -> Floats:
    """A weighted LS-SVM for each output, given its feature map. `outputs` is (rows, outputs), with NaN gaps.

    Each pass minimises Σ weight · residual² + Σ penalty · coefficient², and two things change between passes:

    - Rows are reweighted by 1 / |residual|, which tends to the least absolute error, so wild assays tilt nothing.
    - Each group of features gets the penalty under which the data are most probable (MacKay's evidence rule),
      starting from its own. Outputs of similar `overlap` pool their evidence.

    `overlap` says how many neighbouring rows share the same surprises, as forecasts many steps ahead do. Those rows
    count for less. `guess` is an earlier fit to start the weights from.
    Returns (features, outputs) coefficients, which are zero for an output with no rows.
    """
    # By columns, as weighting the rows of a table is then several times faster.
    features, evidence = np.asfortranarray(side_by_side(groups)), _EvidenceRule(groups, overlap)
    identity = np.eye(features.shape[1])
    weights = np.where(np.isnan(outputs), 0, weights[:, None])
    shares = weights / np.maximum(weights.sum(axis=0), TINY)
    # Each output is brought to a mean size of 1, so that the penalties do not depend on its units.
    outputs = np.nan_to_num(outputs)
    output_sizes = np.maximum((np.abs(outputs) * shares).sum(axis=0), TINY)
    outputs = outputs / output_sizes

    residuals = outputs - guess / output_sizes
    penalties = np.tile(evidence.starting_penalties, (len(overlap), 1))
    for _ in range(PASSES):
        mean_residual = np.maximum((np.abs(residuals) * shares).sum(axis=0), SMALLEST_RESIDUAL)
        robust_weights = weights * mean_residual / np.maximum(np.abs(residuals), HUBER_CORNER * mean_residual)
        gram, moments = _normal_equations(features, outputs, robust_weights)
        noise = (mean_residual**2 * overlap**OVERLAP_POWER)[:, None]

        inverse = np.linalg.inv(gram + identity * (penalties * noise)[:, None])
        determined = 1 - np.diagonal(inverse, axis1=1, axis2=2) * penalties * noise
        penalties = evidence.penalties(determined, coefficients=(inverse @ moments)[:, :, 0])

        coefficients = np.linalg.solve(gram + identity * (penalties * noise)[:, None], moments)[:, :, 0].T
        residuals = outputs - features @ coefficients
    return np.asarray(coefficients * output_sizes)


def pooling(overlap: Floats) -> Floats:
    """The weights with which each output averages the evidence of all: the more, the closer their overlaps."""
    likeness = np.minimum(overlap[:, None] / overlap, overlap / overlap[:, None])
    return np.asarray(likeness / likeness.sum(axis=1, keepdims=True))


def _normal_equations(features: Floats, outputs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """XᵀWX as (outputs, features, features) and XᵀWy as (outputs, features, 1), each output with its own weights."""
    scaled = np.empty_like(features)
    grams = [np.multiply(features, roots[:, None], out=scaled).T @ scaled for roots in np.sqrt(weights.T.copy())]
    return np.stack(grams), ((weights * outputs).T @ features)[:, :, None]


class _EvidenceRule:
    """MacKay's update: a group's penalty is its number of well-determined coefficients over their sum of squares."""

    def __init__(self, groups: list[FeatureGroup], overlap: Floats) -> None:
        widths = [group.table.shape[1] for group in groups]
        self.starting_penalties = np.concatenate(
            [np.broadcast_to(group.penalty, width) for group, width in zip(groups, widths, strict=True)]
        )
        group_numbers = np.repeat(np.arange(len(groups)), widths)
        self._same_group = (group_numbers[:, None] == group_numbers).astype(np.float64)
        self._pooling = pooling(overlap)

    def penalties(self, determined: Floats, coefficients: Floats) -> Floats:
        """All are (outputs, features). `determined` is how far, from 0 to 1, the data settle each coefficient."""
        count = self._pooled(determined) + PRIOR_COEFFICIENTS
        squares = self._pooled(coefficients**2 / NOISE_VARIANCE) + PRIOR_COEFFICIENTS / self.starting_penalties
        return np.asarray(count / squares)

    def _pooled(self, values: Floats) -> Floats:
        """Summed over each group, and averaged over similar outputs."""
        return np.asarray(self._pooling @ values @ self._same_group)
