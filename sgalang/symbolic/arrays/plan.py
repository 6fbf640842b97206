"""Evaluates a graph of arrays in some worlds, a slice at a time wherever it would be large."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sgalang.records import record
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays.axes import (
    CLOSED,
    Axes,
    Axis,
    Numbers,
    axes_of,
    count,
    is_uncertain,
    parts_of,
    spread,
    state_bits,
)
from sgalang.symbolic.arrays.kernels import JOINING, in_sorted_order, kernel_of, reads_of
from sgalang.symbolic.kernels import Kernel
from sgalang.symbolic.vertex import Vertex, rank, reachable

_MOST_VALUES, _MOST_WORLDS = 2**24, 2048  # held at once, and worked on together
_SLICE, _CONSTANT_SLICE = 128, 2**18  # positions
_SMALL = 4096  # positions, for which there is always room
_CALL = 1.5e3  # the cost of one step, however few values it has


@record()
class Schedule:
    """How a recurrence runs along `time`.

    At each time the `turns` are taken in order: a state, and which of its members if not all.
    """

    axes: tuple[Axes, ...]
    time: Axis
    backward: bool
    turns: tuple[tuple[int, Numbers | None], ...]


def work_of(vertex: Vertex) -> float:
    """In one world, roughly in nanoseconds."""
    if not vertex.unit or not is_uncertain(vertex):
        return 0.0
    size = count(axes_of(vertex, *vertex.args))
    if vertex.op is ops.CONTRACT:
        matrix = vertex.args[2]
        each = 0.14 if matrix.op is ops.BY_WORLD else 0.3 if is_uncertain(matrix) else 0.05
        return each * size + 0.5 * count(axes_of(vertex))
    if vertex.op in CLOSED:
        return 0.5 * _room(vertex) * (vertex.op is not ops.RESULT)
    return size * (0.15 if vertex.op in (ops.ELEMENT, ops.REDUCE) else vertex.op.cost(vertex) / 3)


def _room(vertex: Vertex) -> int:
    """The values that it holds for each world."""
    if vertex.op is ops.SCAN:
        return sum(map(count, vertex.data.axes))
    if vertex.op is ops.RESULT:
        return count(vertex.args[0].data.axes[vertex.data[0]])
    if vertex.op is ops.STORED:
        return count(vertex.data)
    return len(vertex.args) if vertex.op is ops.TABLE else count(axes_of(vertex))


def _held(vertex: Vertex) -> int:
    """A scan's values are counted in its results."""
    return _room(vertex) * (is_uncertain(vertex) and vertex.op is not ops.SCAN)


@record()
class _Step:
    kernel: Kernel
    reads: Sequence[Vertex]
    work: float
    calls: float = 1


def _scan_by_scan(steps: Mapping[Vertex, _Step | None]) -> list[Vertex]:
    """An order in which all that can be done with one scan is done before the next begins."""
    after: dict[Vertex, int] = {}
    for at, vertex in enumerate(sorted(steps, key=rank)):
        reads = step.reads if (step := steps[vertex]) else ()
        after[vertex] = at if vertex.op is ops.SCAN else max((after[e] for e in reads), default=0)
    return sorted(after, key=after.__getitem__)


class _Stage:
    """Works out `outputs` by the steps that it is given; what has none is one of its `inputs`."""

    def __init__(
        self, outputs: Sequence[Vertex], step_of: Callable[[Vertex], _Step | None]
    ) -> None:
        found: dict[Vertex, _Step | None] = {}
        pending = list(outputs)
        while pending:
            if (vertex := pending.pop()) not in found:
                step = found[vertex] = step_of(vertex)
                pending += step.reads if step else ()
        order = _scan_by_scan(found)
        slots = {vertex: at for at, vertex in enumerate(order)}
        self.inputs = [v for v in order if not found[v] and not v.constant]
        self._input_slots = [slots[vertex] for vertex in self.inputs]
        self._start: list[Any] = [np.float64(v.data) if v.constant else None for v in order]
        self._outputs = [slots[vertex] for vertex in outputs]
        self._steps: list[tuple[Kernel, int, list[int], set[int]]] = []
        self.work = self.calls = 0.0
        kept, live, self.room = set(outputs), sum(map(_held, set(outputs))), 1
        for vertex, step in ((v, s) for v in reversed(order) if (s := found[v])):
            last = set(step.reads) - kept
            reads = [slots[each] for each in step.reads]
            self._steps.append((step.kernel, slots[vertex], reads, {slots[e] for e in last}))
            kept |= last
            self.work, self.calls = self.work + step.work, self.calls + step.calls
            live += sum(map(_held, last))
            self.room, live = max(self.room, live), live - _held(vertex)
        self._steps.reverse()

    def __call__(self, inputs: Sequence[Any]) -> list[Any]:
        values = self._start.copy()
        for slot, value in zip(self._input_slots, inputs, strict=True):
            values[slot] = value
        for kernel, slot, reads, finished in self._steps:
            values[slot] = kernel(*[values[read] for read in reads])
            for read in finished:
                values[read] = None
        return [values[slot] for slot in self._outputs]


def _slicer(vertices: Sequence[Vertex], axis: Axis) -> Callable[[Sequence[Any], slice], list[Any]]:
    """Takes their values, and cuts those that vary along the axis."""
    along = ((at, axes_of(each)) for at, each in enumerate(vertices))
    cuts = [(at, (slice(None),) * own.index(axis)) for at, own in along if axis in own]

    def sliced(values: Sequence[Any], part: slice) -> list[Any]:
        found = list(values)
        for at, before in cuts:
            found[at] = found[at][(*before, part)]
        return found

    return sliced


class Plan:
    """Takes a row for each of `inputs`, the world values that `outputs` read."""

    def __init__(self, outputs: Sequence[Vertex], blind: bool = False) -> None:
        self._blind, self._outputs = blind, outputs
        self._stage = _Stage(outputs, self._top_step)
        self.inputs = self._stage.inputs
        self.width = min(max(_MOST_VALUES // self._stage.room, 1), _MOST_WORLDS)
        self.overhead = _CALL * self._stage.calls
        self.cost = self._stage.work + self.overhead / self.width

    @np.errstate(all="ignore")
    def __call__(self, inputs: Sequence[Any], size: int) -> list[Any]:
        """Each input has `size` values, or just one."""
        size = size if any(row.size > 1 for row in inputs) else 1
        width, found = math.ceil(size / math.ceil(size / self.width)), list[Any]()
        for start in range(0, size, width):
            worlds = slice(start, start + width)
            parts = self._stage([row[worlds] if row.size > 1 else row for row in inputs])
            found = found or [np.empty((*part.shape[:-1], size)) for part in parts]
            for whole, part in zip(found, parts, strict=True):
                whole[..., worlds] = part
        return found

    def _plain_step(self, vertex: Vertex) -> _Step:
        return _Step(kernel_of(vertex, self._blind), reads_of(vertex), work_of(vertex))

    def _top_step(self, vertex: Vertex) -> _Step | None:
        if not vertex.unit:
            return None
        if vertex.op is ops.SCAN:
            return self._scan(vertex)
        if vertex.op in (ops.REDUCE, ops.CONTRACT, ops.STORED):
            return self._in_slices(vertex) or self._plain_step(vertex)
        step = self._plain_step(vertex)
        if vertex.op is ops.ELEMENT and vertex in self._outputs:  # a view would hold all its array
            return replace(step, kernel=lambda *args: step.kernel(*args).copy())
        return step

    def _in_slices(self, vertex: Vertex) -> _Step | None:
        """Along the longest axis, so that what it is made of stays in the cache."""
        uncertain, own = is_uncertain(vertex), axes_of(*vertex.args)
        parts = [v for v in parts_of(*reads_of(vertex)) if is_uncertain(v) == uncertain]
        if not (every := axes_of(*parts)):
            return None
        axis = max(every, key=lambda each: (each.size, each in own))
        largest = max(count(axes) for axes in map(axes_of, parts) if axis in axes)
        most = _SLICE if uncertain else _CONSTANT_SLICE
        result = vertex.args[0] if vertex.op is ops.STORED else vertex
        if axis not in own or largest <= 2 * most or result.op is ops.NUMBERS:
            return None
        width, bit = max(most * axis.size // largest, 1), axis.leaf.sources

        def step_of(each: Vertex) -> _Step | None:
            inside = each is result or (each.sources & bit and each.op is not ops.NUMBERS)
            return self._plain_step(each) if inside else None

        stage, axes = _Stage([result], step_of), axes_of(result)
        sliced = _slicer(stage.inputs, axis)
        join = JOINING[vertex.data if vertex.op is ops.REDUCE else "sum"]
        finish = kernel_of(vertex, self._blind) if vertex.op is ops.STORED else np.asarray

        def run(*inputs: Any) -> Any:
            found = None
            for part in (slice(start, start + width) for start in range(0, axis.size, width)):
                [values] = stage(sliced(inputs, part))
                if axis not in axes:
                    found = values if found is None else join(found, values)
                    continue
                if found is None:
                    found = np.empty((*(each.size for each in axes), _worlds(inputs)))
                found[(*(slice(None),) * axes.index(axis), part)] = values
            return finish(found)

        calls = (stage.calls + 2) * axis.size / width
        return _Step(run, stage.inputs, stage.work + 0.5 * _room(vertex) * uncertain, calls)

    def _scan(self, scan: Vertex) -> _Step:
        schedule: Schedule = scan.data
        time, small = schedule.time, max(_room(scan) // 4, _SMALL)

        def step_of(each: Vertex) -> _Step | None:
            """What does not read a state is done beforehand, if there is room for it."""
            if each.op in CLOSED or each.op is ops.NUMBERS:
                return None
            axes = axes_of(each)
            inside = each.sources & state_bits() or (time in axes and count(axes) > small)
            return self._plain_step(each) if inside else None

        stages = [_Stage([body], step_of) for body in scan.args]
        read = list(dict.fromkeys(each for stage in stages for each in stage.inputs))
        states = [each for each in read if each.sources & state_bits()]
        outer = [each for each in read if each not in states]
        sliced, times = _slicer(outer, time), self._times(scan)
        turns = []
        for number, members in schedule.turns:
            axes = sorted(schedule.axes[number])
            places = [[*outer, *states].index(each) for each in stages[number].inputs]
            index = spread(axes_of(scan.args[number]), axes)
            before = (slice(None),) * axes.index(time)
            which = True if members is None else members.values[..., None] > 0
            turns.append((number, stages[number], places, index, before, which))

        def run(*inputs: Any) -> list[Any]:
            found = [np.zeros((count(axes), _worlds(inputs))) for axes in schedule.axes]
            views = [in_sorted_order(*pair) for pair in zip(found, schedule.axes, strict=True)]
            held = [found[each.data[0]] for each in states]
            for now in (slice(at, at + 1) for at in times):
                values = sliced(inputs, now) + held
                for number, stage, places, index, before, which in turns:
                    [new] = stage([values[at] for at in places])
                    np.copyto(views[number][(*before, now)], new[index], where=which)
            return found

        work = sum(stage.work for _, stage, *_ in turns) + 1.5 * _room(scan) * is_uncertain(scan)
        calls = sum(stage.calls + 3 for _, stage, *_ in turns)
        return _Step(run, outer, work * len(times) / time.size, calls * len(times))

    def _times(self, scan: Vertex) -> range:
        """Only as far as anything reads."""
        schedule: Schedule = scan.data
        first, last = schedule.time.size, 0
        for each in reachable(self._outputs, lambda vertex: vertex.unit):
            whole = each in self._outputs and each.op is ops.RESULT
            array = each.args[0] if each.op is ops.ELEMENT else each if whole else None
            if array and array.op is ops.RESULT and array.args[0] is scan:
                axes = schedule.axes[array.data[0]]
                places = [0, count(axes) - 1] if whole else _places(each.args[1])
                at = np.unravel_index(places, [a.size for a in axes])[axes.index(schedule.time)]
                first, last = min(first, int(at.min())), max(last, int(at.max()))
        return (
            range(schedule.time.size - 1, first - 1, -1) if schedule.backward else range(last + 1)
        )


def _places(known: Vertex) -> Any:
    return [int(known.data)] if known.constant else known.data.values.ravel()


def _worlds(inputs: Sequence[Any]) -> int:
    return int(max((value.shape[-1] for value in inputs), default=1))
