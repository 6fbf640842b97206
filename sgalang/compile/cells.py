"""The groups of cases in which a data set is compared with what the model predicts."""

from __future__ import annotations

import numpy as np

from sgalang.compile import nodes, populations
from sgalang.compile.averages import Units
from sgalang.compile.context import Compilation, Place
from sgalang.compile.likelihood import rows_of
from sgalang.compile.tables import row_text
from sgalang.data.dataset import DataSet
from sgalang.data.design import design_effects, effective_counts, measured_causes
from sgalang.diagnostics import SgaError
from sgalang.model import Cell
from sgalang.symbolic import build

MOST_CELLS = 24


def cells_of(compilation: Compilation, dataset: DataSet) -> list[Cell]:
    """The largest groups that share the values of a node's measured causes."""
    scope = compilation.scopes.by_name[dataset.population]
    population, given = (
        populations.population_of(compilation, scope),
        rows_of(compilation, dataset).given,
    )
    counts, effects = effective_counts(dataset), design_effects(dataset, population)
    groups = []
    for name, values in dataset.columns.items():
        upstream = {each.node.name for each in nodes.ancestors(compilation, scope, [name], {})}
        fixed = {*dataset.selected, *(given & upstream & dataset.columns.keys())}
        few = {c for c in measured_causes(name, dataset, population) if population.nodes[c].values}
        by = [other for other in dataset.columns if other in fixed | few]
        keys = np.column_stack([np.zeros(len(values)), *(dataset.columns[other] for other in by)])
        seen = ~np.isnan(values) & ~np.isnan(keys).any(axis=1)
        if name in fixed or any(
            not population.nodes[other].values and other not in given for other in by
        ):
            continue
        distinct, kinds = np.unique(keys[seen], axis=0, return_inverse=True)
        cases = np.bincount(kinds.ravel(), counts[seen])
        totals = np.bincount(kinds.ravel(), counts[seen] * values[seen])
        for at in np.argsort(-cases, kind="stable")[:MOST_CELLS]:
            if cases[at]:
                groups.append(
                    (cases[at], name, by, distinct[at, 1:].tolist(), totals[at] / cases[at])
                )
    largest = sorted(range(len(groups)), key=lambda at: -groups[at][0])[:MOST_CELLS]

    cells = []
    for size, name, by, key, observed in (groups[at] for at in sorted(largest)):
        stated = dict(zip(by, map(build.const, key), strict=True))
        settings = tuple(
            sorted((other, value) for other, value in stated.items() if other in given)
        )
        value, *causes = (nodes.value_under(compilation, scope, n, settings) for n in (name, *by))
        alike = [build.compare("==", *pair) for pair in zip(causes, stated.values(), strict=True)]
        units = Units(
            Place(compilation, scope, "units"), dataset.declaration.span, build.conjunction(alike)
        )
        try:
            mean = units.mean(value)
            square = mean if value.binary else units.mean(build.mul(value, value))
        except SgaError:  # it needs a node that has no equation, so there is no prediction
            continue
        text = row_text([population.nodes[other] for other in by], tuple(key))
        spread = build.subtract(square, build.mul(mean, mean))
        cells.append(
            Cell(
                dataset.name,
                name,
                text,
                float(size) / effects.get(name, 1),
                float(observed),
                mean,
                spread,
                value.binary,
            )
        )
    return cells
