"""Sums along an axis as matrix products, with what never changes over time taken out of the loop.

A step such as `x[s] * (if b == dead then q[t] else (1 - q[t]) * p[s, b])` would build a matrix
for each time. Written as a few terms, each a small changing part times a fixed matrix, it does not.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cache

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays import graph
from sgalang.symbolic.arrays.axes import Axis, axes_of, count, is_uncertain, parts_of
from sgalang.symbolic.arrays.plan import work_of
from sgalang.symbolic.build import ONE, ZERO
from sgalang.symbolic.vertex import Vertex, make, rank

_MOST_TERMS = 64
_WORTH_BLAS = 144  # entries of a matrix for each world
_NEVER_HUGE = {  # unless what they read is
    *(ops.ADD, ops.MUL, ops.MIN, ops.MAX, ops.SELECT, ops.LOOKUP),
    *(ops.ELEMENT, ops.REDUCE, ops.CONTRACT, ops.BY_WORLD),
}
# The fixed coefficient of each product of changing factors.
Terms = dict[tuple[Vertex, ...], Vertex]


def total(axis: Axis, body: Vertex) -> Vertex:
    others = [each for each in axes_of(body) if each != axis]
    time = max(others, key=lambda each: each.size, default=None)
    ways = [_contracted(axis, _factors(body), time)]
    if time and is_uncertain(body) and body.finite and (terms := _separated(body, time)):
        each = (_contracted(axis, [*term, fixed], time) for term, fixed in terms.items())
        ways.append(build.add(ZERO, *each))
    return min(ways, key=lambda way: sum(map(work_of, parts_of(way))))


def _may_be_masked(value: Vertex) -> bool:
    """Whether 0 times it is 0. A fault in an array that it reads is a fault in any case."""

    others = (part for part in parts_of(value) if part.op not in _NEVER_HUGE)
    return value.finite and all(not e.checked and (e.bounded or not e.unit) for e in others)


def _factors(value: Vertex) -> list[Vertex]:
    if value.unit and value.op is ops.MUL:
        return [factor for arg in value.args for factor in _factors(arg)]
    if value.unit and value.op is ops.ADD and len(value.args) == 1 and not value.data[0]:
        return [build.const(value.data[1]), *_factors(value.args[0])]
    if value.op is ops.SELECT and value.args[0].op is ops.NUMBERS and ZERO in value.args:
        holds, then, otherwise = value.args
        kept = then if otherwise is ZERO else otherwise
        if _may_be_masked(kept):
            return [holds if kept is then else graph.folded(build.negation(holds)), *_factors(kept)]
    return [value]


def _contracted(axis: Axis, factors: Sequence[Vertex], time: Axis | None) -> Vertex:
    outside = [each for each in factors if axis not in axes_of(each)]
    inside = [each for each in factors if axis in axes_of(each)]
    while len(inside) > 2:  # the cheapest product first
        pairs = itertools.combinations(range(len(inside)), 2)
        one, other = min(pairs, key=lambda pair: _size(*(inside[at] for at in pair)))
        inside[one] = graph.folded(build.mul(inside[one], inside.pop(other)))
    if len(inside) < 2 or not all(axis in axes_of(each) for each in inside):
        return build.mul(*outside, graph.reduced("sum", axis, build.mul(ONE, *inside)))
    vector, matrix = sorted(inside, key=lambda e: (not is_uncertain(e), time not in axes_of(e)))
    columns = tuple(each for each in axes_of(matrix) if each not in axes_of(vector))
    reused = time in axes_of(vector) and time not in axes_of(matrix)
    if reused and is_uncertain(matrix) and count(columns) * axis.size >= _WORTH_BLAS:
        matrix = make(ops.BY_WORLD, (matrix,), (*columns, axis)) if columns else matrix
    return build.mul(*outside, graph.folded(make(ops.CONTRACT, (axis.leaf, vector, matrix))))


def _size(*factors: Vertex) -> float:
    return count(axes_of(*factors)) * (1 if any(map(is_uncertain, factors)) else 0.01)


class _TooMany(Exception):
    pass


def _separated(body: Vertex, time: Axis) -> Terms | None:
    @cache
    def terms_of(value: Vertex) -> Terms:
        own = axes_of(value)
        if time not in own:
            return {(): value}
        # `1 - q[t]` stays whole, so that it is exactly 0 where it should be.
        if value.op is ops.ADD and (len(value.args) > 1 or not value.data[0] or own[2:]):
            weighted = zip(value.data, (ONE, *value.args), strict=True)
            return _sum([_times({(): build.const(w)}, terms_of(arg)) for w, arg in weighted if w])
        if value.op is ops.MUL:
            found = terms_of(value.args[0])
            for arg in value.args[1:]:
                found = _times(found, terms_of(arg))
            return found
        if value.op.chooses and (chosen := choice(value)):
            return chosen
        return {(value,): ONE}

    def choice(value: Vertex) -> Terms | None:
        chooser, *entries = value.args
        branches = [terms_of(entry) for entry in entries]
        changing = dict.fromkeys(term for branch in branches for term in branch)
        if not all(_may_be_masked(factor) for term in changing for factor in term):
            return None
        if time not in axes_of(chooser):
            each = {term: [branch.get(term, ZERO) for branch in branches] for term in changing}
            if value.op is ops.SELECT:
                return {term: graph.either(chooser, *fixed) for term, fixed in each.items()}
            return {
                term: graph.folded(build.lookup(chooser, fixed)) for term, fixed in each.items()
            }
        fixed_parts = (fixed for branch in branches for fixed in branch.values())
        if value.op is not ops.SELECT or not all(map(_may_be_masked, (chooser, *fixed_parts))):
            return None
        sides = chooser, graph.folded(build.negation(chooser))
        return _sum([_times({(s,): ONE}, b) for s, b in zip(sides, branches, strict=True)])

    try:
        return terms_of(body)
    except _TooMany:
        return None


def _times(one: Terms, other: Terms) -> Terms:
    pairs = itertools.product(one.items(), other.items())
    return _sum([{tuple(sorted(a + b, key=rank)): build.mul(x, y)} for (a, x), (b, y) in pairs])


def _sum(parts: Sequence[Terms]) -> Terms:
    gathered: dict[tuple[Vertex, ...], list[Vertex]] = {}
    for term, fixed in (pair for part in parts for pair in part.items()):
        gathered.setdefault(term, []).append(fixed)
    if len(gathered) > _MOST_TERMS:
        raise _TooMany
    return {term: graph.folded(build.add(*fixed)) for term, fixed in gathered.items()}
