"""The likelihood of clustered rows, adjusted to their robust spread in each direction.

The aim is that of Chandler and Bate (2007). A node's likelihood is first tempered by its greatest
design effect. Each direction of its regression then gets back what it lost beyond its own, as a
normal term in its score. Those terms are never above 0, so they can make no false peak.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sgalang.compile.row_sums import column, sum_over_rows
from sgalang.compile.rows import RowLikelihood
from sgalang.data.clusters import Directions, OneCluster, directions_of
from sgalang.data.design import effective_counts, measured_causes
from sgalang.data.rows import row_place
from sgalang.diagnostics import SgaError, error
from sgalang.model import Node, Population
from sgalang.model.dataset import DataSet
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.rewrite import substitute
from sgalang.symbolic.tape import Array, Tape, world_inputs
from sgalang.symbolic.vertex import Vertex, leaf_bits, reachable

_MOST_DIRECTIONS = 100
_PATIENCE = 12  # tries that show no new direction
_WORTHWHILE = 1.02  # times the precision


def adjusted(dataset: DataSet, population: Population, rows: RowLikelihood) -> DataSet:
    """With its design effects, and the term that restores each direction's precision."""
    effects, terms = {}, list[Vertex]()
    for name, values in dataset.columns.items():
        if name in rows.given or np.isnan(values).all():
            continue
        node, causes = population.nodes[name], measured_causes(name, dataset, population)
        seen = ~np.isnan(values)
        cells = {cause: dataset.columns[cause][seen] for cause in causes}
        moments = None
        if not (dataset.selected or node.levels[2:] or np.isnan([*cells.values()]).any()):
            with suppress(SgaError):  # it needs a node that has no equation
                moments = rows.moments(name, {each: column(each) for each in (name, *causes)})
                moments = moments or _by_cell(rows, name, cells)
        if moments and not any(each.sources & ~leaf_bits(ops.COLUMN) for each in moments):
            continue  # there is nothing to learn
        design = _span_of(moments[0], cells, seen.sum()) if moments else None
        if design is None:
            design = _plain(cells, population, seen.sum())
        found = _directions(dataset, node, seen, design, not (moments and moments[1].unit))
        effects[name] = float(found.effects.max(initial=1))
        if moments:
            terms += _restoring(found, moments[0], cells, values[seen], f"{dataset.name} {name}")
    return replace(dataset, design_effects=effects, restored=build.add(build.ZERO, *terms))


def _by_cell(
    rows: RowLikelihood, name: str, cells: Mapping[str, Array]
) -> tuple[Vertex, Vertex] | None:
    """The mean and variance, where they have a closed form only at given values of the causes."""
    kinds = np.unique([*cells.values()], axis=1).T.tolist() if cells else []
    means, variances = [], []
    for kind in kinds if len(kinds) <= _MOST_DIRECTIONS else ():
        row = dict(zip(cells, map(build.const, kind), strict=True))
        if not (moments := rows.moments(name, {name: column(name), **row})):
            return None
        here = build.conjunction([build.compare("==", column(n), at) for n, at in row.items()])
        means.append(build.mul(here, moments[0]))
        variances.append(build.mul(here, moments[1]))
    return (build.add(*means), build.add(*variances)) if means else None


def _directions(
    dataset: DataSet, node: Node, seen: np.ndarray, design: Array, is_even: bool
) -> Directions:
    assert dataset.clusters is not None
    y, cases = dataset.columns[node.name][seen], effective_counts(dataset)[seen]
    try:
        return directions_of(design, y, cases, dataset.clusters[seen], is_even and not node.values)
    except OneCluster as alone:
        span, place = row_place(dataset, int(np.flatnonzero(seen)[alone.row]))
        raise error(
            f"{place}: only this row's cluster shows some part of how `{node.name}` comes about, "
            "so chance cannot be told from an effect",
            span,
            "each arm and level needs two clusters or more: merge levels, or add clusters",
        ) from None


def _restoring(
    found: Directions, mean: Vertex, cells: Mapping[str, Array], y: Array, name: str
) -> Iterator[Vertex]:
    greatest = found.effects.max(initial=1)
    for at, (weights, effect) in enumerate(zip(found.rows, found.effects, strict=True)):
        if greatest > _WORTHWHILE * effect:
            expected, _ = sum_over_rows(mean, cells, weights, f"{name} score {at}")
            score = build.subtract(build.const(float(weights @ y)), expected)
            yield build.scale((1 / greatest - 1 / effect) / 2, build.power(score, build.const(2)))


def _span_of(mean: Vertex, cells: Mapping[str, Array], size: int) -> Array | None:
    """Columns that span the linear predictor, found by trying values for what worlds move."""
    predictor = mean
    while predictor.op is ops.CHECK or (predictor.op is ops.CALL and predictor.unit):
        predictor = predictor.args[-1]
    inputs, rng = world_inputs([predictor]), np.random.default_rng(0)
    columns = {column(name): values for name, values in cells.items()}
    tries = min(4 * len(inputs) + 4 * sum(1 for _ in reachable([predictor])), 2 * _MOST_DIRECTIONS)
    basis, is_seen = np.full((1, size), size**-0.5), not predictor.unit
    most, fruitless = min(len(inputs) * 4 + 2, _MOST_DIRECTIONS), 0
    patience = _PATIENCE << sum(each.whole for each in inputs)  # some need several arrows to hold
    for _ in range(tries if predictor.unit else 0):
        values = {each: build.const(_some_value(each, rng)) for each in inputs}
        with suppress(SgaError), np.errstate(all="ignore"):
            [tried] = Tape([substitute(predictor, values)], columns)(columns)
            if np.isfinite(tried).all():
                grown, is_seen = _extended(basis, np.broadcast_to(tried, size)), True
                basis, fruitless = grown, fruitless + 1 if grown is basis else 0
        if len(basis) > most or fruitless > patience:
            break
    return basis.T if is_seen and len(basis) <= most else None


def _extended(basis: Array, column: Array) -> Array:
    """By Gram-Schmidt, done twice so that rounding leaves nothing of the known directions."""
    rest = column - basis @ column @ basis
    if np.linalg.norm(rest) <= 1e-11 * np.linalg.norm(column):
        return basis
    rest -= basis @ rest @ basis
    return np.vstack([basis, rest / np.linalg.norm(rest)])


def _some_value(vertex: Vertex, rng: np.random.Generator) -> float:
    if vertex.whole and vertex.high - vertex.low < 64:
        return float(rng.integers(int(vertex.low), int(vertex.high) + 1))
    low = max(vertex.low, min(0.1, vertex.high - 1))
    return rng.uniform(low, min(vertex.high, low + 1))


def _plain(cells: Mapping[str, Array], population: Population, size: int) -> Array:
    """A constant, a line in each cause or a step for each of its levels, and its empty cells."""
    columns = [np.ones(size)]
    for name, values in cells.items():
        levels, filled = population.nodes[name].levels, np.nan_to_num(values)
        columns += [1.0 * (filled == at) for at in range(1, len(levels))] or [
            filled - filled.mean()
        ]
        columns.append(1.0 * np.isnan(values))
    return np.column_stack(columns)
