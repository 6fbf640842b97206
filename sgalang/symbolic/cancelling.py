"""Which sums are worked out so that terms which cancel leave exactly 0."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from sgalang.symbolic import operations as ops
from sgalang.symbolic.vertex import Vertex

_LONG_CHAIN = 24


def must_cancel(order: Sequence[Vertex], outputs: Sequence[Vertex]) -> set[Vertex]:
    """The sums that must come to exactly 0 where their terms cancel.

    These are the world values, any of which may be an answer, and what units are compared by.
    """
    tested: set[Vertex] = set()
    for vertex in reversed(order):
        if vertex.op in (ops.COMPARE, ops.QUANTILE) or (
            vertex in tested and vertex.op in (ops.ADD, ops.MUL, ops.CALL)
        ):
            scaling = vertex.op is not ops.ADD or len(vertex.args) == 1
            tested.update(vertex.args if scaling else ())
    sums = (v for v in order if v.op is ops.ADD and not v.whole and (not v.unit or v in tested))
    # Along a recurrence the ranges grow too wide to show that terms are positive.
    found = {v for v in sums if (v.depth < _LONG_CHAIN or min(v.data) < 0) and may_cancel(v)}
    # These take a trace of rounding as they do 0.
    readers = (v for v in order if not (v.op is ops.CALL and v.data in ("exp", "logistic")))
    return found and found.intersection(chain(outputs, *(each.args for each in readers)))


def may_cancel(vertex: Vertex) -> bool:
    offset, *weights = vertex.data
    if len(weights) == 1 and (
        not offset or (vertex.args[0].op is ops.DRAW and not vertex.args[0].whole)
    ):
        return False
    if len(weights) == 1 and vertex.args[0].op is ops.CALL and not vertex.low <= 0 <= vertex.high:
        return False
    if len(weights) == 2 and not offset and any(map(_has_own_draw, vertex.args, vertex.args[::-1])):
        return False
    signs = {offset > 0} if offset else set()
    for weight, term in zip(weights, vertex.args, strict=True):
        signs |= {(weight > 0) == (end > 0) for end in (term.low, term.high) if end}
    return len(signs) > 1 and vertex.low < 1e-9 and vertex.high > -1e-9


def _has_own_draw(term: Vertex, other: Vertex) -> bool:
    """Whether it is a multiple of a normal draw that the other does not read."""
    factors = term.args if term.op is ops.MUL else ()
    return any(
        each.op is ops.DRAW and each.data.name == "normal" and each.args[0].sources & ~other.sources
        for each in factors
    )
