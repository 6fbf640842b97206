"""An indexed name as an array, or as an array for each arm where its arms are read apart."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from functools import cache

from sgalang.symbolic import build
from sgalang.symbolic.arrays import graph, packing
from sgalang.symbolic.arrays.axes import Axes, Axis
from sgalang.symbolic.arrays.watching import watched_pack
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax.members import Position

_MOST_APART = 8  # members of an index
Held = frozenset[tuple[Axis, int]]  # axes, each held at one position


class Whole:
    """One arm alone reads only its own inputs and costs only its own work; equal arms are one."""

    def __init__(
        self,
        axes: Axes,
        separable: Collection[Axis],
        array_at: Callable[[Held], Vertex],
        by_members: bool = True,
    ) -> None:
        """Unless it is read `by_members`, a member that is named alone is written out."""
        self._axes, self._array_at, self.by_members = axes, array_at, by_members
        self._separable = {axis for axis in separable if axis.size <= _MOST_APART}
        self._packed = cache(lambda held: watched_pack(array_at(held)))
        self._sure = cache(packing.sure_members)

    def element(self, subscripts: Sequence[Vertex]) -> Vertex:
        pairs = zip(self._axes, subscripts, strict=True)
        held = frozenset(
            (a, int(at.data)) for a, at in pairs if at.constant and a in self._separable
        )
        return element_of(self._array_at(held), self._axes, held, subscripts)

    def member(self, positions: Sequence[Position]) -> Vertex:
        place, held = 0, []
        for axis, position in zip(self._axes, positions, strict=True):
            if axis in self._separable:
                held.append((axis, position.at))
            else:
                place = place * axis.size + position.at
        packed = self._packed(frozenset(held))
        sure = self._sure(packed)[place]
        return packing.member(packed, place) if math.isnan(sure) else build.const(sure)


def free_axes(axes: Axes, held: Held) -> Axes:
    return tuple(axis for axis in axes if axis not in dict(held))


def element_of(array: Vertex, axes: Axes, held: Held, subscripts: Sequence[Vertex]) -> Vertex:
    """The array lacks the axes that are held."""
    free = free_axes(axes, held)
    own = [at for axis, at in zip(axes, subscripts, strict=True) if axis in free]
    return graph.element(array, *graph.flat_position(own, [axis.size for axis in free]))
