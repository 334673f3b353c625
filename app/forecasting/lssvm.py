"""The least-squares support vector machine: exact in the dual for few rows, on landmarks in the primal for many."""

import numpy as np

from app.forecasting.history import Floats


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


def solve_primal(features: Floats, y: Floats, weights: Floats, penalties: Floats) -> Floats:
    """Minimise Σ weight · (y − features · w)² + Σ penalty · w²: the weighted LS-SVM, given its feature map."""
    root = np.sqrt(weights)
    scaled = features * root[:, None]
    return np.asarray(np.linalg.solve(scaled.T @ scaled + np.diag(penalties), scaled.T @ (y * root)), dtype=np.float64)
