"""A mass matrix for Hamiltonian chains: diagonal, with a correction of low rank.

It is the geometric mean of the draws' covariance and the inverse of their gradients' covariance,
which minimises the Fisher divergence from a standard normal (Seyboldt and others, in nutpie).
"""

from __future__ import annotations

import numpy as np

from sgalang.records import record
from sgalang.symbolic.tape import Array

_RANK = 24  # directions from the draws, and as many from the gradients
_RIDGE = 1e-9


@record(eq=False)
class Metric:
    scales: Array
    axes: Array  # orthonormal columns
    stretches: Array  # along each, less 1

    def step(self, momenta: Array) -> Array:
        return self.scales * self._stretched(momenta, self.stretches)

    def force(self, gradients: Array) -> Array:
        return self._stretched(self.scales * gradients, self.stretches)

    def whitened(self, steps: Array) -> Array:
        return self._stretched(steps / self.scales, 1 / (1 + self.stretches) - 1)

    def _stretched(self, rows: Array, stretches: Array) -> Array:
        return np.asarray(rows + self.axes @ (stretches * (self.axes.T @ rows)))


def fit_metric(points: Array, gradients: Array, rng: np.random.Generator) -> Metric:
    points, gradients = (each - each.mean(axis=1, keepdims=True) for each in (points, gradients))
    spreads = [each.std(axis=1, keepdims=True) + 1e-12 for each in (points, gradients)]
    scales = np.sqrt(spreads[0] / spreads[1])
    scaled = points / scales, gradients * scales
    basis = np.linalg.qr(np.hstack([principal_axes(each, _RANK, rng) for each in scaled]))[0]
    spread, sharpness = (
        np.atleast_2d(np.cov(basis.T @ each)) + _RIDGE * np.eye(basis.shape[1]) for each in scaled
    )
    root, inverse_root = _power(sharpness, 0.5), _power(sharpness, -0.5)
    sizes, turn = np.linalg.eigh(inverse_root @ _power(root @ spread @ root, 0.5) @ inverse_root)
    return Metric(scales, basis @ turn, np.sqrt(sizes.clip(_RIDGE))[:, None] - 1)


def principal_axes(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """Roughly, by subspace iteration."""
    axes = rng.standard_normal((len(rows), min(count, len(rows))))
    for _ in range(3):
        axes = np.linalg.qr(rows @ (rows.T @ axes))[0]
    return axes


def _power(matrix: Array, exponent: float) -> Array:
    sizes, axes = np.linalg.eigh(matrix)
    return np.asarray(axes * sizes.clip(1e-15 * sizes.max()) ** exponent @ axes.T)
