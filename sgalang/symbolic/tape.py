"""The one evaluator: an expression graph as a list of array operations."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sgalang.symbolic import operations as ops
from sgalang.symbolic.kernels import Kernel, cancelling_add
from sgalang.symbolic.vertex import Vertex, in_order, reachable

Array = NDArray[np.float64]
Bindings = Mapping[Vertex, Any]
BLOCK = 16_384  # values in an array that stays in the cache

# Until it has freed one large block, glibc hands arrays of that size back to the system, and
# faulting their pages in again takes longer than the arithmetic (mallopt(3), M_MMAP_THRESHOLD).
np.empty(30 << 20, dtype=np.uint8)
_LONG_CHAIN = 24


@dataclass(frozen=True, eq=False)
class RowTable:
    name: str
    columns: Mapping[Vertex, Array] = field(repr=False)
    weights: Array = field(repr=False)


class Tape:
    """Evaluates `outputs` from values for what is `given`, and frees each array once used."""

    def __init__(self, outputs: Sequence[Vertex], given: Collection[Vertex] = ()) -> None:
        def computed(vertex: Vertex) -> bool:
            return bool(vertex.args) and vertex not in given

        inner = {}
        order: list[Vertex] = []
        pending = list(outputs)
        while pending:
            order = in_order([*order, *pending], lambda v: computed(v) and v.op is not ops.ROW_SUM)
            sums = [v for v in order if v.op is ops.ROW_SUM and computed(v) and v not in inner]
            inner.update({v: world_inputs(v.args) for v in sums})
            pending = [read for v in sums for read in inner[v]]
        slots = {vertex: at for at, vertex in enumerate(order)}
        self.inputs = [v for v in order if not computed(v) and not v.constant]
        self._input_slots = [slots[vertex] for vertex in self.inputs]
        self._start: list[Any] = [np.float64(v.data) if v.constant else None for v in order]
        self._outputs = [slots[vertex] for vertex in outputs]
        exacting = _must_cancel(order)
        steps: list[tuple[Kernel, int, list[int], list[int]]] = []
        kept = set(self._outputs)
        self.cost = 0.0
        for vertex in filter(computed, reversed(order)):
            reads = [slots[arg] for arg in inner.get(vertex, vertex.args)]
            if vertex in inner:
                rows = Tape(vertex.args, set(inner[vertex]))
                kernel: Kernel = partial(_row_sum, vertex.data, rows, inner[vertex])
                self.cost += rows.cost * len(vertex.data.weights)
            else:
                kernel = partial(cancelling_add if vertex in exacting else vertex.op.kernel, vertex)
                self.cost += vertex.op.cost(vertex) * (3 if vertex in exacting else 1)
            steps.append((kernel, slots[vertex], reads, [s for s in set(reads) if s not in kept]))
            kept.update(reads)
        self._steps = steps[::-1]
        self.overhead = 3e3 * len(steps)  # of one call, however few values it has

    def __call__(self, bindings: Bindings) -> list[Any]:
        values = self._start.copy()
        for vertex, slot in zip(self.inputs, self._input_slots, strict=True):
            values[slot] = bindings[vertex]
        with np.errstate(all="ignore"):
            for kernel, slot, reads, finished in self._steps:
                values[slot] = kernel(*[values[read] for read in reads])
                for read in finished:
                    values[read] = None
        return [values[slot] for slot in self._outputs]


def world_inputs(roots: Sequence[Vertex]) -> list[Vertex]:
    """The world values that expressions among units read."""
    found = reachable(roots, lambda vertex: vertex.unit)
    return sorted((v for v in found if not v.unit and not v.constant), key=lambda v: v.key)


def _must_cancel(order: Sequence[Vertex]) -> set[Vertex]:
    """The sums that must come to exactly 0 where their terms cancel.

    These are the world values, any of which may be an answer, and what units are compared by.
    """
    tested: set[Vertex] = set()
    for vertex in reversed(order):
        if vertex.op in (ops.COMPARE, ops.QUANTILE) or (
            vertex in tested and vertex.op in (ops.ADD, ops.MUL, ops.CALL)
        ):
            scaling = vertex.op is not ops.ADD or len(vertex.args) == 1
            tested.update(vertex.args if scaling else ())
    sums = (v for v in order if v.op is ops.ADD and not v.whole and (not v.unit or v in tested))
    # Along a recurrence the ranges grow too wide to show that terms are positive.
    return {v for v in sums if (v.depth < _LONG_CHAIN or min(v.data) < 0) and _may_cancel(v)}


def _may_cancel(vertex: Vertex) -> bool:
    offset, *weights = vertex.data
    if len(weights) == 1 and (
        not offset or (vertex.args[0].op is ops.DRAW and not vertex.args[0].whole)
    ):
        return False
    signs = {offset > 0} if offset else set()
    for weight, term in zip(weights, vertex.args, strict=True):
        signs |= {(weight > 0) == (end > 0) for end in (term.low, term.high) if end}
    return len(signs) > 1 and vertex.low < 1e-9 and vertex.high > -1e-9


def _row_sum(table: RowTable, tape: Tape, names: Sequence[Vertex], *values: Any) -> Any:
    worlds = dict(zip(names, values, strict=True))
    shape = np.broadcast_shapes(*(value.shape for value in values))
    step, total = max(1, BLOCK // int(np.prod(shape))), np.zeros(shape)
    for start in range(0, len(table.weights), step):
        rows = (slice(start, start + step), *[None] * len(shape))
        [terms] = tape(worlds | {vertex: cells[rows] for vertex, cells in table.columns.items()})
        total += (table.weights[rows] * terms).sum(axis=0)
    return total
