"""The cluster-robust spread of a regression's scores, direction by direction.

It is the CR2 form of Bell and McCaffrey (2002), with Satterthwaite's degrees of freedom.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sgalang.records import record
from sgalang.symbolic.tape import Array

_COVERED = 0.975  # the spread is widened to Student's variance, or at most to this quantile
_NEGLIGIBLE = 1e-9


class OneCluster(Exception):
    """Some direction is informed by this row's cluster alone."""

    def __init__(self, row: int) -> None:
        self.row = row


@record()
class Directions:
    """Among independent rows, each score `rows @ (y - mean)` has a variance of 1."""

    rows: Array  # a row for each direction, and a column for each row of data
    effects: Array  # how many times as much among the clusters; never under 1


def directions_of(
    design: Array, y: Array, cases: Array, clusters: NDArray[np.int64], is_even: bool
) -> Directions:
    """`is_even` says that the model gives every row the same variance."""
    from scipy.special import ndtri, stdtrit

    roots = np.sqrt(cases)
    scaled = design / (np.abs(design).max(axis=0) + 1e-300) * roots[:, None]
    basis, sizes, _ = np.linalg.svd(scaled, full_matrices=False)
    basis = basis[:, sizes > _NEGLIGIBLE * sizes[0]]
    residuals = y * roots - basis @ (basis.T @ (y * roots))
    order = np.argsort(clusters, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(clusters[order])) + 1)
    leverages = np.array([basis[rows].T @ basis[rows] for rows in groups])
    shares, axes = np.linalg.eigh(leverages)
    if shares.max() > 1 - 1e-7:
        raise OneCluster(int(groups[int(shares.max(axis=1).argmax())][0]))
    lifts = axes / np.sqrt(1 - shares)[:, None] @ axes.transpose(0, 2, 1)
    scores = np.einsum("gab,gb->ga", lifts, [residuals[rows] @ basis[rows] for rows in groups])
    even = np.full(len(y), residuals @ residuals / max(cases.sum() - basis.shape[1], 1))
    variances, axes = np.linalg.eigh(basis.T * (even if is_even else residuals**2 / cases) @ basis)
    kept = (
        variances
        > _NEGLIGIBLE**2 * float(cases @ y**2 / cases.sum()) + _NEGLIGIBLE * variances.max()
    )
    whitening = axes[:, kept] / np.sqrt(variances[kept])
    effects, axes = np.linalg.eigh((scores @ whitening).T @ (scores @ whitening))
    contrasts = (whitening @ axes).T
    freedoms = [_freedom(lifts @ each, leverages) for each in contrasts]
    widening = np.minimum(
        np.divide(freedoms, np.maximum(np.subtract(freedoms, 2), _NEGLIGIBLE)),
        (stdtrit(freedoms, _COVERED) / ndtri(_COVERED)) ** 2,
    )
    return Directions(contrasts @ basis.T * roots, np.maximum(effects * widening, 1))


def _freedom(lifted: Array, leverages: Array) -> float:
    pulled = np.einsum("gab,gb->ga", leverages, lifted)
    own, shared = (lifted * pulled).sum(axis=1), np.square(pulled).sum(axis=1)
    squares = own @ own - 2 * own @ shared + np.square(pulled.T @ pulled).sum()
    return float((own - shared).sum() ** 2 / squares)
