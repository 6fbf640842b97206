"""World values that tell what happens inside an array, for passes that see only its pack.

A failed check is traced to its place through them, the search for rare worlds finds its gates,
and a divisor that takes both signs is seen.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays import graph
from sgalang.symbolic.arrays.axes import Axes, axes_of, count, is_open, is_uncertain, parts_of
from sgalang.symbolic.arrays.packing import member, pack
from sgalang.symbolic.build import ONE, ZERO
from sgalang.symbolic.kernels import FAR
from sgalang.symbolic.vertex import Vertex, in_order, make, rank, reachable

_MOST_APART = 24  # members whose gates are each watched
_NONE = build.const(-FAR)


def watched_pack(array: Vertex) -> Vertex:
    watched: set[Vertex] = set()
    for closed in reachable([array], lambda vertex: vertex.unit):
        if closed.op in (ops.STORED, ops.SCAN) and any(map(_is_watched, parts_of(*closed.args))):
            bodies = _finished(closed) if closed.op is ops.SCAN else closed.args
            watched.update(each for part in _ways(bodies) for each in _watches(*part))
    return pack(array, sorted((each for each in watched if not each.constant), key=rank))


def is_gate(vertex: Vertex) -> bool:
    """Whether worlds differ in which way it goes, so that a rare loss could hide behind it."""
    steps = vertex.binary or vertex.op in (ops.MIN, ops.MAX)
    steps = steps or (vertex.op is ops.CALL and vertex.data == "abs")
    return steps and vertex.unit and is_uncertain(vertex)


def _is_pole(vertex: Vertex) -> bool:
    crosses = vertex.op is ops.RECIP and vertex.args[0].low < 0 < vertex.args[0].high
    return crosses and vertex.unit and is_uncertain(vertex)


def _is_watched(vertex: Vertex) -> bool:
    product = (
        vertex.op is ops.MUL and sum(arg.binary and is_uncertain(arg) for arg in vertex.args) > 1
    )
    product = product or len(_soft_gates(vertex)) > 1
    return vertex.unit and (
        vertex.op is ops.CHECK or product or is_gate(vertex) or _is_pole(vertex)
    )


def _soft_gates(vertex: Vertex) -> list[Vertex]:
    """Factors such as logistic curves, which may seldom all be far from 0 together."""
    curves = (arg for arg in vertex.args if vertex.op is ops.MUL and arg.op in (ops.CALL, ops.CDF))
    return [arg for arg in curves if arg.low >= 0 and arg.high <= 1 and is_uncertain(arg)]


def _finished(scan: Vertex) -> Sequence[Vertex]:
    """Its bodies, reading its results in place of its states."""
    results, done = graph.results_of(scan), dict[Vertex, Vertex]()
    for vertex in in_order(scan.args, is_open):
        if vertex.op in (ops.STATE, ops.CHECKED_STATE):
            done[vertex] = results[vertex.data[0]]
        elif is_open(vertex) and vertex.args:
            done[vertex] = make(vertex.op, tuple(done[arg] for arg in vertex.args), vertex.data)
        else:
            done[vertex] = vertex
    return [done[body] for body in scan.args]


def _ways(bodies: Sequence[Vertex]) -> Iterator[tuple[Vertex, Vertex]]:
    """Each watched vertex, and where its branch is taken."""
    order = in_order(bodies, is_open)
    leading = set[Vertex]()
    for vertex in filter(is_open, order):
        if _is_watched(vertex) or not leading.isdisjoint(vertex.args):
            leading.add(vertex)
    ways: dict[Vertex, list[Vertex]] = {body: [ONE] for body in bodies}
    for vertex in filter(leading.__contains__, reversed(order)):
        here = ONE if ONE in ways[vertex] else graph.folded(build.greatest(*ways[vertex]))
        if _is_watched(vertex):
            yield vertex, here
        for at, arg in ((at, arg) for at, arg in enumerate(vertex.args) if arg in leading):
            taken = here
            if at and vertex.op.chooses:
                code = build.const(2 - at if vertex.op is ops.SELECT else at - 1)
                taken = build.conjunction([here, build.compare("==", vertex.args[0], code)])
            for axis in sorted(set(axes_of(taken)) - set(axes_of(arg))):
                taken = graph.reduced("max", axis, taken)
            ways.setdefault(arg, []).append(graph.folded(taken))


def _watches(vertex: Vertex, taken: Vertex) -> Iterator[Vertex]:
    def greatest(value: Vertex, apart: int = _MOST_APART) -> list[Vertex]:
        return _greatest(graph.either(taken, value, _NONE), apart)

    if vertex.op is ops.CHECK:
        demand, tested = vertex.data, vertex.args[0]
        [worst] = _greatest(make(ops.OFFENCE, (tested, taken), demand), 1)
        fitting = build.const(min(max(1, demand.domain.low), demand.domain.high))
        yield build.check(demand, build.select(_is_any(worst), worst, fitting))
    elif _is_pole(vertex):
        for sign in (1, -1):
            for end in greatest(build.scale(sign, vertex.args[0])):
                yield build.recip(build.select(_is_any(end), end, ZERO))
    elif vertex.op is ops.COMPARE and vertex.data != "==":
        margin = vertex.args[0]
        yield from (build.compare(vertex.data, each) for each in greatest(margin))
        fails = ">" if vertex.data == ">=" else ">="
        yield from (build.compare(fails, each) for each in greatest(build.scale(-1, margin)))
    elif vertex.op in (ops.MIN, ops.MAX):
        for arg in vertex.args:
            rest = build.extreme(vertex.op, (each for each in vertex.args if each is not arg))
            lead = build.scale(1 if vertex.op is ops.MAX else -1, build.subtract(arg, rest))
            if is_uncertain(arg):
                yield from (build.greatest(each, ZERO) for each in greatest(lead))
            else:  # a fixed limit seldom hides anything, so all its members share one search
                yield from (build.compare(">", each) for each in greatest(lead, 1))
    elif vertex.op is ops.CALL:
        ends = (greatest(build.scale(sign, vertex.args[0]), 1) for sign in (1, -1))
        yield from (build.compare(">", end) for [end] in ends)
    elif len(soft := _soft_gates(vertex)) > 1:
        yield from greatest(build.mul(*soft, *(arg for arg in vertex.args if arg.binary)))
    elif vertex.op in (ops.MUL, ops.COMPARE):
        claims = [arg for arg in vertex.args if arg.binary] if vertex.op is ops.MUL else [vertex]
        yield build.mul(ONE, *(each for each in claims if not each.unit))
        yield from (build.compare(">", each) for each in greatest(build.mul(*claims)))


def _is_any(greatest: Vertex) -> Vertex:
    return build.compare(">", greatest, build.const(-FAR / 2))


def _greatest(value: Vertex, apart: int) -> list[Vertex]:
    """Along its longest axes, until no more than so many are left."""
    axes: Axes = tuple(sorted(axes_of(value), key=lambda axis: axis.size))
    while count(axes) > apart:
        value, axes = graph.reduced("max", axes[-1], value), axes[:-1]
    if not value.unit:
        return [value]
    packed = pack(graph.stored(value, axes))
    return [member(packed, place) for place in range(count(axes))]
