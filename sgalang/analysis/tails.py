"""Signs that a mean does not exist, or that no sample of this size can find it."""

from __future__ import annotations

import math

import numpy as np

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, in_order


def _passes_size(vertex: Vertex) -> bool:
    """Whether a huge argument can make it huge."""
    return (
        not vertex.bounded
        and not vertex.unit
        and not (vertex.op is ops.DRAW or vertex.op.over_units)
    )


def divisors(value: Vertex) -> list[Vertex]:
    """The divisors that might take both signs, each 0 where its branch is not taken."""
    taken: dict[Vertex, list[Vertex]] = {value: [build.ONE]}
    found = []
    order = in_order([value], lambda vertex: not vertex.finite and _passes_size(vertex))
    for vertex in reversed(order):
        if vertex.finite or not _passes_size(vertex) or vertex not in taken:
            continue
        here = build.disjunction(taken[vertex])
        if vertex.op is ops.RECIP and vertex.args[0].low < 0 < vertex.args[0].high:
            found.append(build.select(here, vertex.args[0], build.ZERO))
        for at, arg in enumerate(vertex.args):
            branch = (
                build.compare("==", vertex.args[0], build.const(2 - at))
                if vertex.op is ops.SELECT and at
                else build.ONE
            )
            taken.setdefault(arg, []).append(build.mul(here, branch))
    return found


def least_freedom(value: Vertex, tamed: int = 0, among_units: bool = False) -> float:
    """The highest moment that `value` nearly has, by the heavy-tailed draws that it grows with.

    Draws with bits in `tamed` do not count: a likelihood may have cut their tails.
    """
    freedom: dict[Vertex, float] = {}

    def grows(vertex: Vertex) -> bool:
        passes = vertex.op in (ops.ADD, ops.MUL, ops.POW, ops.SELECT) or vertex.data == "abs"
        return not vertex.bounded and (passes or (among_units and vertex.op is ops.AVERAGE))

    for vertex in in_order([value], grows):
        if vertex.op is ops.DRAW and not vertex.args[0].sources & tamed:
            freedom[vertex] = vertex.data.tail_index(vertex.args[1:])
        elif grows(vertex):
            power = vertex.args[1].low if vertex.op is ops.POW else 1
            each = (
                freedom.get(arg, math.inf) / vertex.args.count(arg)
                for arg in vertex.args[: 1 if vertex.op is ops.POW else None]
                if arg in freedom
            )
            freedom[vertex] = min(each, default=math.inf) / power if power > 0 else math.inf
    return freedom.get(value, math.inf)


def has_heavy_tails(values: Array, weights: Array) -> bool:
    """Whether one draw holds much of the variance, in a tail too slow to have one."""
    # A proposal's far draws have next to no weight, and say nothing of the tail.
    kept = weights > 0.01 * np.median(weights[weights > 0])
    values, weights = values[kept], weights[kept]
    distances = np.abs(values - np.median(values[:: max(1, len(values) // 4001)]))
    distances /= distances.max() or 1
    squares = weights * np.square(distances)
    if squares.max() <= 0.02 * squares.sum():
        return False
    count = int(math.sqrt(len(values)))
    tail = np.partition(distances, -count)[-count:]
    tail = tail[tail > 0]
    # Hill's estimate: above a half, the variance is infinite as far as the sample can tell.
    return bool(np.log(tail / tail.min()).mean() > 0.5)
