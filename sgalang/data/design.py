"""How much a data set's rows count for, given its weights and clusters."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sgalang.least_squares import residuals_of, slopes_from
from sgalang.model import Population
from sgalang.model.dataset import DataSet


def effective_counts(dataset: DataSet) -> NDArray[np.float64]:
    """Weights are scaled to Kish's effective sample size, so that they add no information."""
    if dataset.weights is None:
        return dataset.counts
    weighted = dataset.counts * dataset.weights
    return weighted * float(weighted.sum() / (weighted @ dataset.weights))


def design_effects(dataset: DataSet, population: Population) -> dict[str, float]:
    """For each node, how many clustered rows are worth one independent row; never under 1.

    The node is regressed on its nearest measured ancestors. The effect is the greatest
    ratio, for its mean or any slope, of the cluster-robust variance to that of independent rows.
    """
    if dataset.clusters is None:
        return {}
    effects = {}
    weights = dataset.counts * (1 if dataset.weights is None else dataset.weights)
    for name, values in dataset.columns.items():
        seen = ~np.isnan(values) & (weights > 0)
        if not seen.any():
            continue
        causes = [dataset.columns[c][seen] for c in measured_causes(name, dataset, population)]
        design = np.nan_to_num(
            np.column_stack([np.ones(seen.sum()), *causes, *map(np.isnan, causes)])
        )
        design[:, 1:] -= np.average(design[:, 1:], axis=0, weights=weights[seen])
        design /= np.abs(design).max(axis=0) + 1e-300  # so that no column is lost for its unit
        residuals, rank = residuals_of(design, values[seen], weights[seen])
        residuals *= weights[seen]
        _, cluster = np.unique(dataset.clusters[seen], return_inverse=True)
        clusters = int(cluster.max()) + 1
        if clusters <= rank:  # too few clusters to estimate from, so each counts as one case
            effects[name] = max(1.0, float(dataset.counts[seen].sum() / clusters))
            continue
        influence = slopes_from(design.T * weights[seen] @ design, design.T)
        ratios = [1.0]
        for each in (residuals, *(residuals * influence)):
            totals, independent = np.bincount(cluster, each), each**2 @ (1 / dataset.counts[seen])
            if (
                np.abs(residuals).max() > 1e-9 * np.abs(values[seen] * weights[seen]).max()
                and independent > 1e-24 * (residuals**2).sum()
            ):
                ratios.append(float(totals @ totals * clusters / (clusters - rank) / independent))
        effects[name] = max(ratios)
    return effects


def measured_causes(name: str, dataset: DataSet, population: Population) -> list[str]:
    """The measured nodes from which a path leads to `name` through unmeasured ones alone."""
    seen, pending = set(), list(population.nodes[name].parents)
    while pending:
        cause = pending.pop()
        if cause not in seen:
            seen.add(cause)
            pending += () if cause in dataset.columns else population.nodes[cause].parents
    return [cause for cause in dataset.columns if cause in seen]
