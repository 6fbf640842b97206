"""The groups of cases in which a data set is compared with what the model predicts."""

from __future__ import annotations

import numpy as np

from sgalang.compile import nodes, populations
from sgalang.compile.averages import Units
from sgalang.compile.context import Compilation, Place
from sgalang.compile.likelihood import rows_of
from sgalang.compile.row_sums import column
from sgalang.compile.tables import row_text
from sgalang.data.design import effective_counts, measured_causes
from sgalang.diagnostics import SgaError
from sgalang.model import Cell, RowPredictions
from sgalang.model.dataset import DataSet
from sgalang.rounding import FEWEST_IN_A_MEAN
from sgalang.symbolic import build
from sgalang.symbolic.tape import Array, RowTable

MOST_CELLS = 24
_MOST_VALUES = 8  # of a cause, for its cases to be grouped by value


def cells_of(compilation: Compilation, dataset: DataSet) -> list[Cell | RowPredictions]:
    """The largest groups that share the values of a node's measured causes.

    A group of a file with few cases is left out, as it would show the rows themselves.
    """
    scope = compilation.scopes.by_name[dataset.population]
    population, given = (
        populations.population_of(compilation, scope),
        rows_of(compilation, dataset).given,
    )
    counts, effects = effective_counts(dataset), dataset.design_effects
    fewest = FEWEST_IN_A_MEAN if dataset.declaration.path else 1
    groups = []
    cells: list[Cell | RowPredictions] = []
    for name, values in dataset.columns.items():
        if by_row := _row_predictions(compilation, dataset, name, counts / effects.get(name, 1)):
            cells.append(by_row)
            continue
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
        sizes = np.bincount(kinds.ravel(), dataset.counts[seen])
        totals = np.bincount(kinds.ravel(), counts[seen] * values[seen])
        for at in np.argsort(-cases, kind="stable")[:MOST_CELLS]:
            if cases[at] and sizes[at] >= fewest:
                groups.append(
                    (cases[at], name, by, distinct[at, 1:].tolist(), totals[at] / cases[at])
                )
    largest = sorted(range(len(groups)), key=lambda at: -groups[at][0])[:MOST_CELLS]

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


def _row_predictions(
    compilation: Compilation, dataset: DataSet, name: str, weights: Array
) -> RowPredictions | None:
    scope = compilation.scopes.by_name[dataset.population]
    population, rows = populations.population_of(compilation, scope), rows_of(compilation, dataset)
    causes = measured_causes(name, dataset, population)
    continuous = (dataset.columns[cause] for cause in causes if not population.nodes[cause].values)
    if name in rows.given or not any(len(np.unique(each)) > _MOST_VALUES for each in continuous):
        return None
    if any(
        b.node.name == name for b in nodes.ancestors(compilation, scope, [*dataset.selected], {})
    ):
        return None
    seen = ~np.isnan([dataset.columns[each] for each in (name, *causes)]).any(axis=0)
    try:
        moments = rows.moments(name, {each: column(each) for each in (name, *causes)})
    except SgaError:  # it needs a node that has no equation, so there is no prediction
        return None
    if moments is None or dataset.counts[seen].sum() < FEWEST_IN_A_MEAN:
        return None
    table = RowTable(name, {column(c): dataset.columns[c][seen] for c in causes}, weights[seen])
    is_share = population.nodes[name].values == (0, 1)
    return RowPredictions(
        dataset.name,
        name,
        table,
        dataset.counts[seen],
        dataset.columns[name][seen],
        *moments,
        is_share,
    )
