"""Signs that a mean does not exist, or that no sample of this size can find it."""

from __future__ import annotations

import math
from collections import Counter
from weakref import WeakKeyDictionary

import numpy as np

from sgalang.engine import dot, weighted_quantiles
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, in_order

_FARTHEST = 1e-11
_WELL_SEEN = 300  # draws
_GROWING = (ops.ADD, ops.MUL, ops.POW, ops.SELECT, ops.MEMBER, ops.PACK)
# Along a recurrence, each value would otherwise walk all those before it.
_freedoms: WeakKeyDictionary[Vertex, dict[tuple[int, bool], float]] = WeakKeyDictionary()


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

    def key(vertex: Vertex) -> tuple[int, bool]:
        return vertex.sources & tamed, among_units

    def grows(vertex: Vertex) -> bool:
        passes = vertex.op in _GROWING or vertex.data == "abs"
        return not vertex.bounded and (passes or (among_units and vertex.op is ops.AVERAGE))

    def is_new(vertex: Vertex) -> bool:
        return key(vertex) not in _freedoms.get(vertex, ())

    for vertex in filter(is_new, in_order([value], lambda each: grows(each) and is_new(each))):
        freedom = math.inf
        if vertex.op is ops.DRAW and not vertex.args[0].sources & tamed:
            freedom = vertex.data.tail_index(vertex.args[1:])
        elif grows(vertex) and (power := vertex.args[1].low if vertex.op is ops.POW else 1) > 0:
            times = Counter(vertex.args[: 1 if vertex.op is ops.POW else None])
            each = (_freedoms[arg][key(arg)] / count for arg, count in times.items())
            freedom = min(each, default=math.inf) / power
        _freedoms.setdefault(vertex, {})[key(vertex)] = freedom
    return _freedoms[value][key(value)]


def has_heavy_tails(values: Array, weights: Array) -> bool:
    """Whether much of the mean lies past where worlds are sought; or one draw holds much of the
    variance, in a tail too slow to have one."""
    if share_out_of_reach(values, weights, 1) > 0.03:
        return True
    distances = _distances(values, weights)
    squares = weights * np.square(distances)
    # Where rare worlds were sought, many lie past that draw and show how the tail ends.
    beyond = np.count_nonzero(distances > distances[squares.argmax()])
    if squares.max() <= 0.02 * squares.sum() or (beyond > _WELL_SEEN and weights.min() < _FARTHEST):
        return False
    # A proposal's far draws have next to no weight, and say nothing of the tail's shape.
    distances = distances[weights > 0.01 * weights.mean()]
    count = int(math.sqrt(len(distances)))
    tail = np.partition(distances, -count)[-count:]
    tail = tail[tail > 0]
    # Hill's estimate: above a half, the variance is infinite as far as the sample can tell.
    return bool(tail.size and np.log(tail / tail.min()).mean() > 0.5)


def share_out_of_reach(values: Array, weights: Array, power: int) -> float:
    """Of a moment, that which is still being added where the search for rare worlds ends."""
    if not (faint := (weights > 0) & (weights < _FARTHEST)).any():
        return 0.0
    terms = _distances(values, weights) ** power
    order = np.flatnonzero(faint)[np.argsort(-terms[faint])]
    nearer = order[np.cumsum(weights[order]) >= _FARTHEST]
    reached = max(terms[~faint].max(initial=0), terms[nearer].max(initial=0))
    return dot(weights, (terms - reached).clip(0)) / (dot(weights, terms) or 1)


def _distances(values: Array, weights: Array) -> Array:
    """From the median, as parts of the greatest."""
    some = slice(None, None, len(values) // 4001 | 1)
    [middle] = np.nan_to_num(weighted_quantiles(values[some], weights[some], [0.5]))
    distances = np.where(weights > 0, np.abs(values - middle), 0)
    return np.asarray(distances / (distances.max() or 1))
