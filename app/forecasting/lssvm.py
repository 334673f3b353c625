"""The least-squares support vector forecaster: exact in the dual for few rows, on landmarks in the primal for many."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.history import Floats

PASSES = 4
CORNER = 0.35  # residuals below this share of the typical one are treated as squares
OVERLAP_POWER = 0.7
CAUTION = 2.0  # the noise variance, in squared mean absolute residuals
PRIOR = 0.15  # the starting penalties count as this many observed coefficients
TINY = 1e-100


def squared_distances(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.maximum((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T, 0))


def rbf_kernel(a: Floats, b: Floats, width: float) -> Floats:
    """exp(−‖a − b‖² / width²) for every pair of rows."""
    return np.exp(squared_distances(a, b) / -(width**2))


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


def landmark_basis(landmarks: Floats, width: float) -> Floats:
    """B such that the features `rbf_kernel(x, landmarks) @ B` have the kernel as their inner product (Nyström)."""
    eigenvalues, vectors = np.linalg.eigh(rbf_kernel(landmarks, landmarks, width))
    keep = eigenvalues > 1e-9 * eigenvalues[-1]
    return np.asarray(vectors[:, keep] / np.sqrt(eigenvalues[keep]))


@dataclass(frozen=True)
class Terms:
    """A group of features that share a penalty, and the value that the penalty starts from."""

    table: Floats  # (rows, features)
    penalty: Floats | float


def solve_primal(
    terms: list[Terms], outputs: Floats, weights: Floats, overlap: Floats, guess: Floats | float = 0.0
) -> Floats:
    """A weighted LS-SVM for each output, given its feature map. `outputs` is (rows, outputs), with NaN gaps.

    Each pass minimises Σ weight · residual² + Σ penalty · coefficient², and two things change between passes:

    - Rows are reweighted by 1 / |residual|, which tends to the least absolute error, so wild assays bend nothing.
    - Each group of features gets the penalty under which the data are most probable (MacKay's evidence rule),
      starting from its own. Outputs of similar `overlap` pool their evidence.

    `overlap` says how many neighbouring rows share the same surprises, as forecasts many steps ahead do. Those rows
    count for less. `guess` is an earlier fit to start the weights from.
    Returns (features, outputs) coefficients, which are zero for an output with no rows.
    """
    features = np.hstack([group.table for group in terms])
    penalties = np.concatenate([np.broadcast_to(group.penalty, group.table.shape[1]) for group in terms])
    groups = np.repeat(np.arange(len(terms)), [group.table.shape[1] for group in terms])
    weights = np.where(np.isnan(outputs), 0, weights[:, None])
    outputs = np.nan_to_num(outputs)
    shares = weights / np.maximum(weights.sum(axis=0), TINY)
    size = np.maximum((np.abs(outputs) * shares).sum(axis=0), TINY)
    outputs = outputs / size
    same_group = (groups[:, None] == groups).astype(np.float64)
    pooling = np.minimum(overlap[:, None] / overlap, overlap / overlap[:, None])
    pooling /= pooling.sum(axis=1, keepdims=True)
    diagonal = np.eye(len(groups))

    residuals, learned = outputs - guess / size, np.tile(penalties, (len(overlap), 1))
    for _ in range(PASSES):
        typical = np.maximum((np.abs(residuals) * shares).sum(axis=0), 1e-4)
        robust = weights * typical / np.maximum(np.abs(residuals), CORNER * typical)
        gram = np.stack([(scaled := features * root[:, None]).T @ scaled for root in np.sqrt(robust).T])
        moments = ((robust * outputs).T @ features)[:, :, None]
        noise = (typical**2 * overlap**OVERLAP_POWER)[:, None]
        inverse = np.linalg.inv(gram + diagonal * (learned * noise)[:, None])
        determined = 1 - np.diagonal(inverse, axis1=1, axis2=2) * learned * noise
        energy = (inverse @ moments)[:, :, 0] ** 2 / CAUTION
        learned = (pooling @ determined @ same_group + PRIOR) / (pooling @ energy @ same_group + PRIOR / penalties)
        coefficients = np.linalg.solve(gram + diagonal * (learned * noise)[:, None], moments)[:, :, 0].T
        residuals = outputs - features @ coefficients
    return np.asarray(coefficients * size)
