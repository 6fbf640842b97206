"""How much a data set's rows count for, given its weights."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sgalang.model import Population
from sgalang.model.dataset import DataSet


def effective_counts(dataset: DataSet) -> NDArray[np.float64]:
    return kish_counts(dataset.counts, dataset.weights)


def kish_counts(
    counts: NDArray[np.float64], weights: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    """Weights are scaled to Kish's effective sample size, so that they add no information."""
    if weights is None:
        return counts
    weighted = counts * weights
    return weighted * float(weighted.sum() / (weighted @ weights))


def measured_causes(name: str, dataset: DataSet, population: Population) -> list[str]:
    """The measured nodes from which a path leads to `name` through unmeasured ones alone."""
    seen, pending = set(), list(population.nodes[name].parents)
    while pending:
        cause = pending.pop()
        if cause not in seen:
            seen.add(cause)
            pending += () if cause in dataset.columns else population.nodes[cause].parents
    return [cause for cause in dataset.columns if cause in seen]
