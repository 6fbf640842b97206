"""Evaluates a wide graph a layer at a time, with like operations stacked into one array.

Sites are copies of one graph, so they become an axis of each array.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sgalang.engine.linear_rows import StackedRows
from sgalang.engine.slopes import NUDGE, slope
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays.packing import Joint, read_by
from sgalang.symbolic.quantile_tables import Constants
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Operation, Vertex, rank

_CACHED = 2**18  # values in the table of all vertices
_FEWEST_WORLDS, _MOST_WORLDS = 16, 2048
Rows = dict[Vertex, int]


class StackedTape:
    """Takes a row for each of `inputs` and a column for each world; gives a row for each output."""

    def __init__(self, outputs: Sequence[Vertex], inputs: Sequence[Vertex]) -> None:
        rows = self._rows = {vertex: at for at, vertex in enumerate(inputs)}
        order = [v for v in _needed(outputs, rows) if v not in rows]
        read = {*outputs, *(arg for v in order if v.op is ops.LINEAR_ROWS for arg in v.args)}
        constants = [vertex for vertex in order if vertex.constant and vertex in read]
        rows |= {vertex: len(inputs) + at for at, vertex in enumerate(constants)}
        self._constants = np.array([vertex.data for vertex in constants])[:, None]
        levels: dict[Vertex, int] = defaultdict(int)
        layers: dict[int, dict[Hashable, list[Vertex]]] = defaultdict(lambda: defaultdict(list))
        for vertex in (each for each in order if not each.constant):
            levels[vertex] = 1 + max((levels[arg] for arg in _reads(vertex)), default=0)
            layers[levels[vertex]][_kind(vertex)].append(vertex)
        self._steps: list[tuple[slice, _Sums | _RowSums | _Members | _Alike]] = []
        for group in (group for level in sorted(layers) for group in layers[level].values()):
            start, op = len(rows), group[0].op
            kind = _STEPS.get(op, _Alike)
            self._steps.append((slice(start, start + len(group)), kind(group, rows)))
            rows |= {vertex: start + at for at, vertex in enumerate(group)}
        self.cost = len(outputs) + len(inputs) + sum(step.cost for _, step in self._steps)
        self._outputs = np.array([rows[vertex] for vertex in outputs], dtype=np.intp)
        fitting = 1 << (_CACHED // (len(rows) + 1) or 1).bit_length() - 1
        self._width = min(max(fitting, _FEWEST_WORLDS), 64 if read - {*outputs} else _MOST_WORLDS)

    @np.errstate(all="ignore")
    def __call__(self, inputs: Array) -> Array:
        found = np.empty((len(self._outputs), inputs.shape[1]))
        for start in range(0, inputs.shape[1], self._width):
            worlds = slice(start, start + self._width)
            found[:, worlds] = self._values(inputs[:, worlds])[self._outputs]
        return found

    @np.errstate(all="ignore")
    def with_gradient(self, inputs: Array) -> tuple[Array, Array]:
        """The first output, and its derivative by each input: by reverse mode."""
        values = self._values(inputs)
        adjoints = np.zeros(values.shape)
        adjoints[self._outputs[0]] = 1
        for rows, step in reversed(self._steps):
            step.pass_back(values, values[rows], adjoints, adjoints[rows])
        return values[self._outputs[0]], adjoints[: len(inputs)]

    def _values(self, inputs: Array) -> Array:
        values = np.empty((len(self._rows), inputs.shape[1]))
        values[: len(inputs)] = inputs
        values[len(inputs) : len(inputs) + len(self._constants)] = self._constants
        for rows, step in self._steps:
            values[rows] = step(values)
        return values


class _Reader:
    """Some vertices' rows of the table. What is the same for them all is not repeated."""

    def __init__(
        self,
        vertices: Sequence[Vertex],
        rows: Rows,
        repeated: bool = False,
        kind: type = np.ndarray,
    ) -> None:
        self._alike, self._fixed = not repeated and len(set(vertices)) == 1, None
        if vertices[0].constant and not repeated:
            numbers = np.array([[vertex.data] for vertex in vertices], dtype=float)
            self._fixed = numbers[0, 0] if self._alike else numbers.view(kind)
            return
        self._places = np.array([rows[vertex] for vertex in vertices])
        first = int(self._places[0])
        in_a_run = (self._places == first + np.arange(len(vertices))).all()
        self._at: Any = slice(first, first + len(vertices)) if in_a_run else self._places
        self._at = first if self._alike else self._at

    def __call__(self, values: Array) -> Any:
        return values[self._at] if self._fixed is None else self._fixed

    def add(self, adjoints: Array, shares: Array) -> None:
        if self._alike:
            adjoints[self._at] += shares.sum(axis=0)
        elif self._gathering is None:
            adjoints[self._at] += shares
        else:
            adjoints[self._gathering[0]] += self._gathering[1] @ shares

    @cached_property
    def _gathering(self) -> tuple[Any, Any] | None:
        """The distinct rows, and the matrix that sums into them; unless none is read twice."""
        distinct, kinds = np.unique(self._places, return_inverse=True)
        return (distinct, indicator(kinds, len(distinct))) if len(distinct) < len(kinds) else None


class _Sums:
    def __init__(self, group: Sequence[Vertex], rows: Rows) -> None:
        read = np.array([rows[arg] for vertex in group for arg in vertex.args])
        ends = np.cumsum([0, *(len(vertex.args) for vertex in group)])
        weights = [weight for vertex in group for weight in vertex.data[1:]]
        self._read = slice(read.min(), read.max() + 1)
        self._matrix = sparse.csr_array((weights, read - read.min(), ends))
        self._offsets = np.array([vertex.data[0] for vertex in group])[:, None]
        self.cost = float(len(read) + len(group))

    def __call__(self, values: Array) -> Any:
        totals = self._matrix @ values[self._read]
        return np.add(totals, self._offsets, out=totals)

    @cached_property
    def _back(self) -> tuple[Any, Any]:
        read = np.unique(self._matrix.indices)
        return self._read.start + read, self._matrix.T.tocsr()[read]

    def pass_back(self, values: Array, own: Array, adjoints: Array, shares: Array) -> None:
        adjoints[self._back[0]] += self._back[1] @ shares


class _RowSums:
    def __init__(self, group: Sequence[Vertex], rows: Rows) -> None:
        args = [arg for vertex in group for arg in vertex.args]
        self._read, self._sums = _Reader(args, rows, True), StackedRows([v.data for v in group])
        self.cost = len(args) + len(group) + self._sums.cost

    def __call__(self, values: Array) -> Any:
        return self._sums(self._read(values))

    def pass_back(self, values: Array, own: Array, adjoints: Array, shares: Array) -> None:
        self._read.add(adjoints, self._sums.gradient(self._read(values), shares))


class _Members:
    """Of arrays, whose derivatives are forward differences."""

    def __init__(self, group: Sequence[Vertex], rows: Rows) -> None:
        self._joint = Joint(group)
        self._places = [rows[each] for each in self._joint.inputs]
        self._smooth = [at for at, each in enumerate(self._joint.inputs) if not each.whole]
        self.cost = self._joint.cost

    def __call__(self, values: Array) -> Any:
        return np.column_stack(self._joint(*values[self._places])).T

    def pass_back(self, values: Array, own: Array, adjoints: Array, shares: Array) -> None:
        if not self._smooth:
            return
        nudged = np.repeat(values[self._places, None], len(self._smooth), axis=1)
        turns = np.arange(len(self._smooth))
        steps = -NUDGE * (nudged[self._smooth, turns] + NUDGE)
        nudged[self._smooth, turns] += steps
        rises = np.array(self._joint(*nudged)) - own[:, None]
        adjoints[np.take(self._places, self._smooth)] += (shares[:, None] * rises).sum(
            axis=0
        ) / steps


class _Alike:
    """Vertices that one call of a kernel serves."""

    def __init__(self, group: Sequence[Vertex], rows: Rows) -> None:
        first = self._first = group[0]
        self._group, self._by_place = group, list(zip(*(v.args for v in group), strict=True))
        kind = Constants if first.op is ops.DRAW else np.ndarray
        self._readers = [_Reader(args, rows, kind=kind) for args in self._by_place]
        self.cost = len(group) * (first.op.cost(first) + len(first.args))

    def __call__(self, values: Array) -> Any:
        return self._first.op.kernel(self._first, *[read(values) for read in self._readers])

    @cached_property
    def _smooth(self) -> list[int]:
        places = () if all(vertex.whole for vertex in self._group) else enumerate(self._by_place)
        return [at for at, args in places if not all(arg.constant or arg.whole for arg in args)]

    def pass_back(self, values: Array, own: Array, adjoints: Array, shares: Array) -> None:
        args = [read(values) for read in self._readers]
        for at in self._smooth:
            self._readers[at].add(adjoints, shares * slope(self._first, at, args, own))


_STEPS: dict[Operation, type[_Sums | _RowSums | _Members | _Alike]] = {
    ops.ADD: _Sums,
    ops.LINEAR_ROWS: _RowSums,
    ops.MEMBER: _Members,
}


def _reads(vertex: Vertex) -> Sequence[Vertex]:
    return read_by(vertex.args[0]) if vertex.op is ops.MEMBER else vertex.args


def _needed(outputs: Sequence[Vertex], given: Rows) -> list[Vertex]:
    found, pending = set(outputs), list(outputs)
    while pending:
        if (vertex := pending.pop()) not in given:
            pending += (new := set(_reads(vertex)) - found)
            found |= new
    return sorted(found, key=rank)


def indicator(groups: Any, count: int) -> Any:
    """The matrix that sums rows into their groups. A group of -1 is none."""
    rows = np.flatnonzero(groups >= 0)
    return sparse.csr_array((np.ones(len(rows)), (groups[rows], rows)), (count, len(groups)))


def _kind(vertex: Vertex) -> Hashable:
    """The same for vertices that one call of a kernel can serve."""
    if vertex.op in (ops.ADD, ops.MEMBER):
        return vertex.op
    if vertex.op is ops.LINEAR_ROWS:
        return vertex.data.template, tuple(vertex.data.designs), tuple(vertex.data.known)
    data = (vertex.data.domain, len(set(vertex.args))) if vertex.op is ops.CHECK else vertex.data
    return vertex.op, data, tuple((arg.constant, arg.safe) for arg in vertex.args)
