"""What each site of a study shows alone, so that it can be predicted from the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from sgalang.compile import nodes
from sgalang.compile.averages import Units
from sgalang.compile.context import Compilation, Place
from sgalang.diagnostics import SgaError
from sgalang.model import Observation
from sgalang.model.dataset import DataSet, SiteFinding
from sgalang.rounding import FEWEST_IN_A_MEAN
from sgalang.symbolic import build
from sgalang.symbolic.families import NORMAL


def site_findings(
    compilation: Compilation, studies: Sequence[list[DataSet]], observations: Sequence[Observation]
) -> Iterator[SiteFinding]:
    for each in observations:
        if each.declaration.each and each.likelihood.family is NORMAL:
            (value, spread), study = each.likelihood.parameters, each.declaration.name.id
            if spread.constant:
                site = each.name.removeprefix(f"{study}.")
                yield SiteFinding(study, site, each.name, "", each.value, spread.data, value)
    for dataset in (each for sites in studies for each in sites):
        if dataset.declaration.each and dataset.randomized and not dataset.selected:
            with suppress(SgaError):  # its effect needs a node that has no equation
                yield from _of_trial(compilation, dataset)


def _of_trial(compilation: Compilation, dataset: DataSet) -> Iterator[SiteFinding]:
    """The first randomized node's second value against its first, on its last measured effect."""
    scope, cause = compilation.scopes.by_name[dataset.population], dataset.randomized[0]

    def is_effect(name: str) -> bool:
        *causes, own = nodes.ancestors(compilation, scope, [name], {})
        return not own.node.levels[2:] and any(each.node.name == cause for each in causes)

    outcome = next(filter(is_effect, reversed(list(dataset.columns))), None)
    if outcome is None or not (found := _difference(dataset, cause, outcome)):
        return
    untreated, treated = (
        nodes.value_under(compilation, scope, outcome, ((cause, build.const(arm)),))
        for arm in (0, 1)
    )
    units = Units(Place(compilation, scope, "units"), dataset.declaration.span, build.ONE)
    effect = build.subtract(units.mean(treated), units.mean(untreated))
    study = dataset.declaration.name.id
    yield SiteFinding(study, dataset.population, dataset.name, outcome, *found, effect)


def _difference(dataset: DataSet, cause: str, outcome: str) -> tuple[float, float] | None:
    """Of the arms' means, with its standard error."""
    y, counts = dataset.columns[outcome], dataset.counts
    weights = np.ones(len(y)) if dataset.weights is None else dataset.weights
    difference, influence, floor = 0.0, np.zeros(len(y)), 0.0
    for arm in (0, 1):
        own = (dataset.columns[cause] == arm) & ~np.isnan(y)
        if (cases := counts[own].sum()) < FEWEST_IN_A_MEAN:
            return None
        shares = weights[own] / (counts[own] @ weights[own])
        mean = counts[own] * shares @ y[own]
        difference += (2 * arm - 1) * mean
        influence[own] = (2 * arm - 1) * shares * (y[own] - mean) * (cases / (cases - 1)) ** 0.5
        floor += np.ptp(y[~np.isnan(y)]) ** 2 / cases**2  # as if one case had differed
    variance = float(counts @ influence**2)
    if dataset.clusters is not None:
        variance = max(variance, np.square(np.bincount(dataset.clusters, counts * influence)).sum())
    return (float(difference), float(max(variance, floor)) ** 0.5) if floor else None
