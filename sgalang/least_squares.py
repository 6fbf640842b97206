"""Least squares, for columns of any size and in any number of copies."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEAST_EIGENVALUE = 1e-12  # of the greatest: a direction with less is taken to be collinear


def slopes_from(gram: Any, sums: Any, ridge: Any = 0.0) -> NDArray[np.float64]:
    """Solves the normal equations, or a stack of them. `ridge` is added to the diagonal."""
    gram = gram + np.eye(gram.shape[-1]) * ridge
    sizes = np.sqrt(np.einsum("...aa->...a", gram))
    scaling = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    scaling = scaling[..., None] * scaling[..., None, :]
    return np.asarray(
        scaling * np.linalg.pinv(gram * scaling, _LEAST_EIGENVALUE, hermitian=True) @ sums
    )


def residuals_of(design: Any, values: Any, weights: Any) -> tuple[NDArray[np.float64], int]:
    """Those of weighted least squares, and how many of the design's columns are independent."""
    root = np.sqrt(weights)[:, None]
    outcomes = values.reshape(len(values), -1)
    slopes, _, rank, _ = np.linalg.lstsq(design * root, outcomes * root, _LEAST_EIGENVALUE**0.5)
    return values - (design @ slopes).reshape(values.shape), int(rank)
