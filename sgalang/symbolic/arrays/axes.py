"""Named axes, and constants along them."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.vertex import Range, Vertex, leaf, leaf_bits, leaves, make, reachable


class Axis(NamedTuple):
    """Axes are told apart by how deep they are nested, so equal programs are one vertex."""

    level: int
    size: int

    @property
    def leaf(self) -> Vertex:
        return leaf(ops.AXIS, self)


Axes = tuple[Axis, ...]
CLOSED = (ops.TABLE, ops.STORED, ops.SCAN, ops.RESULT, ops.STATE, ops.CHECKED_STATE)


class Numbers:
    """A constant array that can be a vertex's data."""

    def __init__(self, values: Any) -> None:
        self.values = np.ascontiguousarray(values)
        self._digest = hashlib.sha1(self.values.data, usedforsecurity=False).hexdigest()
        low, high = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
        finite = bool(np.isfinite(values).all())
        whole = finite and bool((values == np.floor(values)).all())
        self.range: Range = low, high, whole, finite

    @cached_property
    def steps(self) -> list[int | None]:
        """Along each axis, by how much each exceeds the one before, if that is always the same."""
        rises = (np.diff(self.values, axis=at) for at in range(self.values.ndim))
        return [None if np.ptp(each) else int(each.flat[0]) for each in rises]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Numbers) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __repr__(self) -> str:
        return self._digest


def axes_of(*vertices: Vertex) -> Axes:
    """Those along which any of these varies, in the order in which arrays have them."""
    bits = 0
    for vertex in vertices:
        bits |= vertex.sources
    return tuple(sorted(each.data for each in leaves(bits & leaf_bits(ops.AXIS))))


def count(axes: Iterable[Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def state_bits() -> int:
    return leaf_bits(ops.STATE) | leaf_bits(ops.CHECKED_STATE)


def is_uncertain(vertex: Vertex) -> bool:
    return vertex.sampled or bool(vertex.sources & ~leaf_bits(ops.AXIS))


def is_drawn(vertex: Vertex) -> bool:
    """Whether it is uncertain other than through the states of its own recurrence."""
    return vertex.sampled or bool(vertex.sources & ~leaf_bits(ops.AXIS) & ~state_bits())


def is_known(vertex: Vertex) -> bool:
    return vertex.constant or vertex.op is ops.NUMBERS


def is_open(vertex: Vertex) -> bool:
    """Whether it is an array that is worked out from others with the same names for their axes."""
    return vertex.unit and vertex.op not in CLOSED and vertex.op is not ops.NUMBERS


def parts_of(*roots: Vertex) -> list[Vertex]:
    """Down to the arrays that are read by their elements, which are left out."""
    return [v for v in reachable(roots, is_open) if v.op not in CLOSED and v.op is not ops.AXIS]


def numbers(values: Any, axes: Axes) -> Vertex:
    """Without the axes along which nothing changes."""
    kept, values = [], np.asarray(values)
    for at, axis in reversed(list(enumerate(axes))):
        first = values.take([0], at)
        if values.shape[at] == 1 or (values == first).all():
            values = first.squeeze(at)
        else:
            kept.append(axis.leaf)
    if not kept:
        return build.const(float(values))
    return make(ops.NUMBERS, tuple(reversed(kept)), Numbers(values + 0))


def positions(axis: Axis) -> Vertex:
    return numbers(np.arange(axis.size, dtype=float), (axis,))


def values_of(known: Vertex, axes: Axes) -> Any:
    """With a dimension for each of `axes`, of length 1 where it does not vary."""
    if known.constant:
        return np.full((1,) * len(axes), known.data)
    return known.data.values[spread(axes_of(known), axes)]


def spread(own: Axes, axes: Sequence[Axis]) -> tuple[slice | None, ...]:
    """The index that gives an array with its `own` axes a dimension for each of `axes`."""
    return tuple(slice(None) if axis in own else None for axis in axes)
