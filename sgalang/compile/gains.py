"""Whether a formula that could be written out is better served as an array."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from sgalang.compile import sizes
from sgalang.compile.context import Compilation
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays.axes import (
    Axis,
    axes_of,
    is_drawn,
    is_uncertain,
    parts_of,
    state_bits,
)
from sgalang.symbolic.arrays.watching import is_gate
from sgalang.symbolic.vertex import Vertex, reachable


def is_gain(
    compilation: Compilation, bodies: Sequence[Vertex], size: int, time: Axis | None = None
) -> bool:
    """Whether arrays should stand in for what could be written out.

    Written out, a value may have an exact mean, and shows each of its gates to the search for rare
    worlds. It has no exact mean where the same uncertain values multiply it step after step.
    """
    parts, opaque = parts_of(*bodies), compilation.cache.get("opaque", ())
    if size * len(compilation.scopes.by_name) > sizes.MOST_TERMS // 4 or size > sizes.AFFORDABLE:
        return True
    if any(map(is_gate, parts)):
        return False
    if not any(map(is_drawn, bodies)) or any(map(opaque.__contains__, _arrays_behind(bodies))):
        return True
    # One short product of powers may yet have an exact mean.
    products = (ops.CONTRACT, ops.MUL) if size > sizes.AFFORDABLE / 5 else (ops.CONTRACT,)
    return bool(time) and any(_compounds(each, time) for each in parts if each.op in products)


def _arrays_behind(bodies: Sequence[Vertex]) -> Iterator[Vertex]:
    return reachable(bodies, lambda vertex: vertex.unit)


def _compounds(product: Vertex, time: Axis | None) -> bool:
    def is_reused(factor: Vertex) -> bool:
        steady = (each for each in parts_of(factor) if time not in axes_of(each))
        return bool(factor.sources & state_bits()) or any(map(is_uncertain, steady))

    pairs = itertools.permutations(product.args, 2)
    return any(one.sources & state_bits() and is_reused(other) for one, other in pairs)


def opaque(compilation: Compilation, array: Vertex) -> Vertex:
    """Note that what reads this loses nothing by being an array too."""
    if is_uncertain(array):
        compilation.cache.setdefault("opaque", set()).add(array)
    return array
