"""An array as the rest of the graph sees it: a `pack` of world values, and its `member`s.

The program is the pack's data, so no pass over a graph meets an array. Substitution changes only
the world values, and the programs of one `Tape` are unpacked together to share their work.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays.axes import Axis, numbers
from sgalang.symbolic.arrays.plan import Plan
from sgalang.symbolic.vertex import Range, Vertex, in_order, leaf, make

_MOST_APART, _KEPT = 32, 6


class Program:
    """Each line has an operation, its data, and the places of its arguments: inputs come first."""

    def __init__(self, array: Vertex, inputs: Sequence[Vertex], lines: Sequence[Vertex]) -> None:
        places = {vertex: at for at, vertex in enumerate([*inputs, *lines])}
        self.inputs = len(inputs)
        self.range: Range = array.low, array.high, array.whole, array.finite
        self._lines = tuple((v.op, v.data, tuple(places[arg] for arg in v.args)) for v in lines)
        self._key = zlib.crc32(repr([(op.name, *rest) for op, *rest in self._lines]).encode())

    def unpacked(self, inputs: Sequence[Vertex]) -> Vertex:
        made = list(inputs)
        for op, data, places in self._lines:
            args = tuple(made[at] for at in places)
            made.append(leaf(op, data) if op.leaf else make(op, args, data))
        return made[-1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self._lines == other._lines

    def __hash__(self) -> int:
        return self._key

    def __repr__(self) -> str:
        return f"program {self._key}"


def pack(array: Vertex, watched: Sequence[Vertex] = ()) -> Vertex:
    """`watched` values are not read. They show other passes what lies inside."""
    order = in_order([array], lambda vertex: vertex.unit)
    inputs = [each for each in order if not each.unit and not each.constant]
    lines = [each for each in order if each.unit or each.constant]
    return make(ops.PACK, (*inputs, *watched) or (build.ZERO,), Program(array, inputs, lines))


def read_by(packed: Vertex) -> Sequence[Vertex]:
    return packed.args[: packed.data.inputs]


def member(packed: Vertex, place: int) -> Vertex:
    if not packed.sources and all(arg.constant for arg in packed.args):
        inputs = tuple(each.data for each in read_by(packed))
        return build.const(_constant_members(packed.data, inputs)[place])
    return make(ops.MEMBER, (packed,), place)


def _in_one_world(array: Vertex, blind: bool) -> Any:
    plan = Plan([array], blind)
    return plan([np.full(1, np.nan)] * len(plan.inputs), 1)[0].ravel()


@lru_cache(maxsize=16)
def _constant_members(program: Program, inputs: tuple[float, ...]) -> Any:
    return _in_one_world(program.unpacked(list(map(build.const, inputs))), False)


def sure_members(packed: Vertex) -> Any:
    """The value of each member that no world moves, as at a cohort's start; else NaN."""
    array = packed.data.unpacked(read_by(packed))
    return _in_one_world(array, not all(each.constant for each in read_by(packed)))


class Joint:
    """Evaluates members together, from values for its `inputs`."""

    def __init__(self, members: Sequence[Vertex]) -> None:
        places: dict[Vertex, list[int]] = {}
        rows = []
        for each in members:
            own = places.setdefault(each.args[0], [])
            rows.append((each.args[0], len(own)))
            own.append(each.data)
        self._plan = Plan([_picked(packed, own) for packed, own in places.items()])
        number = {packed: at for at, packed in enumerate(places)}
        self._rows = [(number[packed], row) for packed, row in rows]
        self.inputs, self.cost = self._plan.inputs, self._plan.cost
        self.overhead = self._plan.overhead

    def __call__(self, *values: Any) -> list[Any]:
        shape = np.broadcast_shapes(*{np.shape(value) for value in values})
        size = math.prod(shape)
        found = self._plan([_row(value, shape) for value in values], size)
        found = [each.reshape(-1, each.shape[-1]) for each in found]
        found = [np.broadcast_to(each, (len(each), size)).reshape(-1, *shape) for each in found]
        return [found[packed][row] for packed, row in self._rows]


def in_brief(values: Sequence[Vertex], some: bool) -> tuple[Vertex, ...]:
    """With many members of one array replaced by a weighted sum, which leaps wherever one does.

    `some` of them may stay too, since the tails of the least of them are lost in that sum.
    """
    places: dict[Vertex, list[int]] = {}
    for each in (each for each in values if each.op is ops.MEMBER):
        places.setdefault(each.args[0], []).append(each.data)
    many = {packed: own for packed, own in places.items() if len(own) > _MOST_APART}
    found = [each for each in values if each.op is not ops.MEMBER or each.args[0] not in many]
    for packed, own in many.items():
        axis, kept = Axis(0, len(own)), np.linspace(len(own) - 1, 0, _KEPT * some).astype(int)
        found += (member(packed, own[at]) for at in kept)
        # Unequal weights, since shares have a constant sum.
        weights = numbers(1 + np.random.default_rng(0).random(len(own)), (axis,))
        total = make(ops.CONTRACT, (axis.leaf, _picked(packed, own), weights))
        watched = packed.args[packed.data.inputs :]
        found.append(member(pack(make(ops.STORED, (total,), ()), watched), 0))
    return tuple(found)


def _row(value: Any, shape: tuple[int, ...]) -> Any:
    """Just one value where all worlds agree, as most do in a tornado."""
    own = np.ravel(value)
    if own[0] == own[-1] and (own == own[0]).all():
        return own[:1]
    return own if value.shape == shape else np.broadcast_to(value, shape).ravel()


def _picked(packed: Vertex, places: Sequence[int]) -> Vertex:
    array = packed.data.unpacked(read_by(packed))
    return make(ops.ELEMENT, (array, numbers(np.array(places), (Axis(0, len(places)),))))
