"""What kind of values an expression takes among units."""

from __future__ import annotations

import itertools
import math

from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import const
from sgalang.symbolic.compound_families import is_discrete
from sgalang.symbolic.rewrite import with_args
from sgalang.symbolic.vertex import Vertex, in_order, reachable

MOST_VALUES = 64
Values = frozenset[float] | None


def possible_values(
    root: Vertex, known: dict[Vertex, Values] | None = None
) -> tuple[float, ...] | None:
    """A few numbers that include every value of `root`, if there are such. `known` is a cache."""
    known = {} if known is None else known

    def enter(vertex: Vertex) -> bool:
        return vertex not in known and not vertex.binary and vertex.op is not ops.DRAW

    for vertex in in_order([root], enter):
        if vertex not in known:
            known[vertex] = _values(vertex, [known.get(arg) for arg in vertex.args])
    found = known[root]
    return None if found is None else tuple(sorted(found))


def _values(vertex: Vertex, of_args: list[Values]) -> Values:
    if vertex.constant:
        return frozenset([vertex.data])
    if vertex.binary:
        return frozenset([0.0, 1.0])
    if vertex.op.chooses:
        of_args = of_args[1:]
    sets = [values for values in of_args if values is not None]
    found: set[float] | None = None
    if vertex.op is ops.READING and of_args[0] is not None:
        return of_args[0]
    if len(sets) == len(of_args):
        if vertex.op.chooses:
            found = set().union(*sets)
        elif vertex.op in _POINTWISE and math.prod(map(len, sets)) <= 4 * MOST_VALUES:
            results = (with_args(vertex, list(map(const, xs))) for xs in itertools.product(*sets))
            found = {result.data for result in results if result.constant and result.finite}
    if found is None and vertex.whole and vertex.high - vertex.low < MOST_VALUES:
        found = set(map(float, range(math.ceil(vertex.low), math.floor(vertex.high) + 1)))
    return frozenset(found) if found and len(found) <= MOST_VALUES else None


_POINTWISE = (ops.ADD, ops.MUL, ops.POW, ops.RECIP, ops.CALL, ops.MIN, ops.MAX, ops.CHECK)


def _is_continuous_noise(vertex: Vertex) -> bool:
    return vertex.op is ops.NOISE or (vertex.op is ops.DRAW and not is_discrete(vertex.data))


def _passes_noise(vertex: Vertex) -> bool:
    return vertex.unit and not vertex.whole and vertex.op is not ops.DRAW


def is_partly_continuous(root: Vertex) -> bool:
    """Whether continuous noise reaches the value other than through a whole number."""

    def enter(vertex: Vertex) -> bool:
        return _passes_noise(vertex) and vertex.op is not ops.READING

    pending = [root]
    while pending:
        found = list(reachable(pending, enter))
        if any(vertex.unit and _is_continuous_noise(vertex) for vertex in found):
            return True
        pending = [vertex.args[0] for vertex in found if vertex.op is ops.READING]
    return False


def is_continuous(root: Vertex) -> bool:
    """Whether no single value is shared by a part of the units."""
    smooth: dict[Vertex, bool] = {}
    for vertex in in_order([root], _passes_noise):
        of_args = [smooth.get(arg, False) for arg in vertex.args]
        if not vertex.unit or vertex.whole:
            smooth[vertex] = False
        elif vertex.op in (ops.NOISE, ops.DRAW):
            smooth[vertex] = _is_continuous_noise(vertex)
        elif vertex.op is ops.MUL:
            pairs = zip(of_args, vertex.args, strict=True)
            smooth[vertex] = any(of_args) and all(s or not a.unit or a.low > 0 for s, a in pairs)
        elif vertex.op in (ops.SELECT, ops.LOOKUP, ops.CHECK):
            smooth[vertex] = all(of_args[1:])
        elif vertex.op in (ops.MIN, ops.MAX):
            smooth[vertex] = all(of_args)
        else:
            smooth[vertex] = of_args[0] if vertex.op is ops.READING else any(of_args)
    return smooth[root]
