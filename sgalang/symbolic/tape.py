"""The one evaluator: an expression graph as a list of array operations."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sgalang.records import record
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays.packing import Joint, read_by
from sgalang.symbolic.cancelling import must_cancel
from sgalang.symbolic.kernels import Kernel, cancelling_add, draw, kernel_of
from sgalang.symbolic.vertex import Vertex, bits_of, rank, reachable

Array = NDArray[np.float64]
Bindings = Mapping[Vertex, Any]
BLOCK = 16_384  # values in an array that stays in the cache
_FEWEST_JOINED = 512  # values; fewer are points whose every digit may show, so they get no table

# Until it has freed one large block, glibc hands arrays of that size back to the system, and
# faulting their pages in again takes longer than the arithmetic (mallopt(3), M_MMAP_THRESHOLD).
np.empty(30 << 20, dtype=np.uint8)


@record(eq=False)
class RowTable:
    name: str
    columns: Mapping[Vertex, Array] = field(repr=False)
    weights: Array = field(repr=False)


@record()
class Where:
    """The vertices of which something holds."""

    holds: Callable[[Vertex], bool]

    def __contains__(self, vertex: Any) -> bool:
        return self.holds(vertex)


class Tape:
    """Evaluates `outputs` from values for what is `given`, and frees each array once used.

    `shifts` are added to their vertices on the way.
    """

    def __init__(
        self,
        outputs: Sequence[Vertex],
        given: Container[Vertex] = (),
        shifts: Bindings | None = None,
    ) -> None:
        order, computed, inner, groups = _ordered(outputs, given)
        slots = {vertex: at for at, vertex in enumerate(order)}
        self.inputs = [v for v in order if v not in computed and not v.constant]
        self._input_slots = [slots[vertex] for vertex in self.inputs]
        self._start: list[Any] = [np.float64(v.data) if v.constant else None for v in order]
        self._outputs = [slots[vertex] for vertex in outputs]
        exacting = must_cancel(order, outputs)
        steps: list[tuple[Kernel, int, list[int], Iterable[int]]] = []
        kept = set(self._outputs)
        self.cost = self.overhead = 0.0
        alike = _alike_draws(v for v in order if v.op is ops.DRAW and v in computed and not shifts)
        self._draws = [
            (own[0], [slots[v.args[0]] for v in own], [slots[v] for v in own]) for own in alike
        ]
        drawn = {vertex for own in alike for vertex in own}
        self.cost += sum(own[0].op.cost(own[0]) * len(own) for own in alike)
        schedule = order if groups else _depth_first(outputs, computed, inner)
        for vertex in [v for v in reversed(schedule) if v in computed and v not in drawn]:
            if vertex.op is ops.MEMBER:
                if group := groups.get(vertex):
                    joint = Joint(group)
                    reads = [slots[arg] for arg in joint.inputs]
                    # The rows are handed out from the first member's slot, and its own comes last.
                    steps += (
                        (itemgetter(row), slots[each], [slots[vertex]], [])
                        for row, each in enumerate(group)
                    )
                    steps.append((joint, slots[vertex], reads, set(reads) - kept))
                    kept.update(reads)
                    self.cost += joint.cost
                    self.overhead += joint.overhead
                continue
            reads = list(map(slots.__getitem__, inner.get(vertex, vertex.args)))
            if vertex in inner:
                rows = Tape(vertex.args, set(inner[vertex]))
                kernel: Kernel = partial(_row_sum, vertex.data, rows, inner[vertex])
                self.cost += rows.cost * len(vertex.data.weights)
            else:
                kernel = (
                    partial(cancelling_add, vertex) if vertex in exacting else kernel_of(vertex)
                )
                self.cost += vertex.op.cost(vertex) * (3 if vertex in exacting else 1)
            if shifts and vertex in shifts:
                kernel = partial(_shifted, kernel, shifts[vertex])
            steps.append((kernel, slots[vertex], reads, finished := set(reads) - kept))
            kept |= finished
        self._steps = [(k, slot, _reader(reads), done) for k, slot, reads, done in reversed(steps)]
        self.overhead += 3e3 * (len(steps) + len(drawn))  # of one call, however few values it has

    @cached_property
    def _single_start(self) -> list[Any]:
        return [each if each is None else np.float32(each) for each in self._start]

    def __call__(self, bindings: Bindings, single: bool = False) -> list[Any]:
        """With `single`, its constants do not widen values of single precision."""
        values = (self._single_start if single else self._start).copy()
        for vertex, slot in zip(self.inputs, self._input_slots, strict=True):
            values[slot] = bindings[vertex]
        with np.errstate(all="ignore"):
            for vertex, reads, own in self._draws:
                rows = _drawn_together(vertex, [values[read] for read in reads], single)
                for slot, row in zip(own, rows, strict=True):
                    values[slot] = row
            for kernel, slot, reader, finished in self._steps:
                values[slot] = kernel(*reader(values))
                for read in finished:
                    values[read] = None
        return [values[slot] for slot in self._outputs]


def _reader(slots: Sequence[int]) -> Callable[[list[Any]], Sequence[Any]]:
    if len(slots) > 1:
        return itemgetter(*slots)
    return itemgetter(slice(slots[0], slots[0] + 1) if slots else slice(0))


def _ordered(
    outputs: Sequence[Vertex], given: Container[Vertex]
) -> tuple[list[Vertex], set[Vertex], dict[Vertex, list[Vertex]], dict[Vertex, list[Vertex]]]:
    """All that is read, in order; what of it is worked out; what each row sum reads of the worlds;
    and the groups of members that are worked out together."""
    computed: set[Vertex] = set()
    loops: list[Vertex] = []

    def enters(vertex: Vertex) -> bool:
        if not vertex.args or vertex in computed or vertex in given:
            return False
        computed.add(vertex)
        if is_loop := vertex.op is ops.ROW_SUM or vertex.op is ops.MEMBER:
            loops.append(vertex)
        return not is_loop

    inner: dict[Vertex, list[Vertex]] = {}
    found, packs = set(reachable(outputs, enters)), set[Vertex]()
    while loops:
        if (loop := loops.pop()).op is ops.ROW_SUM:
            inner[loop] = world_inputs(loop.args)
            found.update(reachable(inner[loop], enters))
        elif loop.args[0] not in packs:
            packs.add(loop.args[0])
            found.update(reachable(read_by(loop.args[0]), enters))
    order = sorted(found, key=rank)
    order, groups = _in_generations(order, inner, computed) if packs else (order, {})
    return order, computed, inner, groups


def _depth_first(
    outputs: Sequence[Vertex], computed: set[Vertex], inner: Mapping[Vertex, Sequence[Vertex]]
) -> list[Vertex]:
    """Each soon after what it reads, so that few arrays are held and they stay in the cache."""
    found, waiting = [], set(computed)
    stack: list[tuple[Any, Iterator[Vertex]]] = [(None, iter(outputs))]
    while stack:
        for arg in stack[-1][1]:
            if arg in waiting:
                waiting.remove(arg)
                stack.append((arg, iter(inner.get(arg, arg.args))))
                break
        else:
            found.append(stack.pop()[0])
    return found[:-1]


def world_inputs(roots: Sequence[Vertex]) -> list[Vertex]:
    """The world values that expressions among units read."""
    found = reachable(roots, lambda vertex: vertex.unit)
    return sorted((v for v in found if not v.unit and not v.constant), key=lambda v: v.key)


def _alike_draws(draws: Iterable[Vertex]) -> list[list[Vertex]]:
    """Groups of draws at leaves' levels, each from one distribution."""
    groups: dict[Hashable, list[Vertex]] = defaultdict(list)
    for vertex in (each for each in draws if each.depth == 1):
        if not bits_of(vertex.args[1:]):
            groups[vertex.data, vertex.args[1:]].append(vertex)
    return [group for group in groups.values() if group[1:]]


def _drawn_together(like: Vertex, levels: Sequence[Any], single: bool) -> Iterator[Any]:
    """Short rows are joined, as a call of an inverse CDF costs as much as a thousand values."""
    kind = np.float32 if single else np.float64
    parameters, shape = [kind(each.data) for each in like.args[1:]], np.shape(levels[0])
    size = math.prod(shape)
    joins = _FEWEST_JOINED <= size <= BLOCK / 2 and all(np.shape(u) == shape for u in levels)
    if not joins:
        yield from (draw(like, level, *parameters) for level in levels)
        return
    for at in range(0, len(levels), BLOCK // size):
        joined = np.concatenate(levels[at : at + BLOCK // size])
        yield from draw(like, joined, *parameters).reshape(-1, *shape)


def _in_generations(
    order: Sequence[Vertex],
    inner: Mapping[Vertex, Sequence[Vertex]],
    computed: Container[Vertex],
) -> tuple[list[Vertex], dict[Vertex, list[Vertex]]]:
    """An order in which members that do not need each other stand together; and, by their first,
    those groups."""
    generations: dict[Vertex, int] = {}
    of_packs: dict[Vertex, int] = {}
    groups: dict[int, list[Vertex]] = {}
    for vertex in order:
        if vertex not in computed:
            generations[vertex] = 0
        elif vertex.op is ops.MEMBER:
            if (pack := vertex.args[0]) not in of_packs:
                of_packs[pack] = 1 + max(map(generations.__getitem__, read_by(pack)), default=0)
            generations[vertex] = of_packs[pack]
            groups.setdefault(of_packs[pack], []).append(vertex)
        else:
            generations[vertex] = max(
                (generations[e] for e in inner.get(vertex, vertex.args)), default=0
            )
    order = sorted(order, key=lambda vertex: (generations[vertex], vertex.op is not ops.MEMBER))
    return order, {group[0]: group for group in groups.values()}


def _shifted(kernel: Kernel, shift: Any, *values: Any) -> Any:
    return kernel(*values) + shift


def _row_sum(table: RowTable, tape: Tape, names: Sequence[Vertex], *values: Any) -> Any:
    worlds = dict(zip(names, values, strict=True))
    shape = np.broadcast_shapes(*(value.shape for value in values))
    step, total = max(1, BLOCK // int(np.prod(shape))), np.zeros(shape)
    for start in range(0, len(table.weights), step):
        rows = (slice(start, start + step), *[None] * len(shape))
        [terms] = tape(worlds | {vertex: cells[rows] for vertex, cells in table.columns.items()})
        total += (table.weights[rows] * terms).sum(axis=0)
    return total
