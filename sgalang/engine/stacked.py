"""Evaluates a wide graph a layer at a time, with like operations stacked into one array.

Sites are copies of one graph, so they become an axis of each array.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from sgalang.engine.linear_rows import StackedRows
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, in_order

_CACHED = 2**18  # values in the table of all vertices
_FEWEST_WORLDS, _MOST_WORLDS = 16, 2048


class StackedTape:
    """Takes a row for each of `inputs` and a column for each world; gives a row for each output."""

    def __init__(self, outputs: Sequence[Vertex], inputs: Sequence[Vertex]) -> None:
        rows = self._rows = {vertex: at for at, vertex in enumerate(inputs)}
        order = [v for v in in_order(outputs, lambda v: v not in rows) if v not in rows]
        read = {*outputs, *(arg for v in order if v.op is ops.LINEAR_ROWS for arg in v.args)}
        constants = [vertex for vertex in order if vertex.constant and vertex in read]
        rows |= {vertex: len(inputs) + at for at, vertex in enumerate(constants)}
        self._constants = np.array([vertex.data for vertex in constants])[:, None]
        levels: dict[Vertex, int] = defaultdict(int)
        layers: dict[int, dict[Hashable, list[Vertex]]] = defaultdict(lambda: defaultdict(list))
        for vertex in (each for each in order if not each.constant):
            levels[vertex] = 1 + max(levels[arg] for arg in vertex.args)
            layers[levels[vertex]][_kind(vertex)].append(vertex)
        self._steps: list[tuple[slice, Callable[[Array], Any]]] = []
        self.cost = float(len(outputs) + len(inputs))
        for group in (group for level in sorted(layers) for group in layers[level].values()):
            start = len(rows)
            self._steps.append((slice(start, start + len(group)), self._step(group)))
            rows |= {vertex: start + at for at, vertex in enumerate(group)}
        self._outputs = np.array([rows[vertex] for vertex in outputs], dtype=np.intp)
        fitting = 1 << (_CACHED // (len(rows) + 1) or 1).bit_length() - 1
        self._width = min(max(fitting, _FEWEST_WORLDS), 64 if read - {*outputs} else _MOST_WORLDS)

    def __call__(self, inputs: Array) -> Array:
        found = np.empty((len(self._outputs), inputs.shape[1]))
        for start in range(0, inputs.shape[1], self._width):
            given = inputs[:, start : start + self._width]
            values = np.empty((len(self._rows), given.shape[1]))
            values[: len(given)] = given
            values[len(given) : len(given) + len(self._constants)] = self._constants
            with np.errstate(all="ignore"):
                for rows, step in self._steps:
                    values[rows] = step(values)
            found[:, start : start + self._width] = values[self._outputs]
        return found

    def _step(self, group: Sequence[Vertex]) -> Callable[[Array], Any]:
        first = group[0]
        if first.op in (ops.ADD, ops.LINEAR_ROWS):
            read = np.array([self._rows[arg] for vertex in group for arg in vertex.args])
            self.cost += len(read) + len(group)
            if first.op is ops.LINEAR_ROWS:
                rows = StackedRows([vertex.data for vertex in group])
                self.cost += rows.cost
                return lambda values: rows(values[read])
            ends = np.cumsum([0, *(len(vertex.args) for vertex in group)])
            weights = [weight for vertex in group for weight in vertex.data[1:]]
            matrix = sparse.csr_array((weights, read, ends), (len(group), len(self._rows)))
            offsets = np.array([vertex.data[0] for vertex in group])[:, None]
            return lambda values: matrix @ values[: matrix.shape[1]] + offsets
        self.cost += len(group) * (first.op.cost(first) + len(first.args))
        readers = [
            self._reader(args) for args in zip(*(vertex.args for vertex in group), strict=True)
        ]
        kernel = partial(first.op.kernel, first)
        return lambda values: kernel(*[read(values) for read in readers])

    def _reader(self, args: Sequence[Vertex]) -> Callable[[Array], Any]:
        """What is the same for the whole group is not repeated."""
        alike = len(set(args)) == 1
        if args[0].constant:
            fixed = np.float64(args[0].data) if alike else np.array([[arg.data] for arg in args])
            return lambda _: fixed
        rows = self._rows[args[0]] if alike else np.array([self._rows[arg] for arg in args])
        return lambda values: values[rows]


def _kind(vertex: Vertex) -> Hashable:
    """The same for vertices that one call of a kernel can serve."""
    if vertex.op is ops.ADD:
        return vertex.op
    if vertex.op is ops.LINEAR_ROWS:
        return vertex.data.template, tuple(vertex.data.designs), tuple(vertex.data.known)
    data = (vertex.data.domain, len(set(vertex.args))) if vertex.op is ops.CHECK else vertex.data
    return vertex.op, data, tuple((arg.constant, arg.safe) for arg in vertex.args)
