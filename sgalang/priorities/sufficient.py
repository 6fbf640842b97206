"""The few numbers through which alone a model reads some draws: a sufficient statistic.

A regression on a sum sees steps and tails that one on its terms would smooth over.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.vertex import Vertex, in_order, rank

_CONTINUOUS = 3  # is as hard to regress on as so many whole numbers
_UNCUT = 2**30


def sufficient(bits: int, values: Sequence[Vertex], weights: Sequence[Vertex]) -> list[Vertex]:
    """A minimum cut between these draws and all else that the values and the weights read."""
    from scipy.sparse import csgraph, csr_array

    reads, ends = _own_graph(bits, values, weights)
    if not ends:
        return []
    # Each vertex is an edge from its place to the next. The flow runs from 0 to 1.
    place = {vertex: 2 * at for at, vertex in enumerate(reads, 1)}
    edges = {(place[vertex] + 1, 1): _UNCUT for vertex in ends}
    for vertex, at in place.items():
        edges[at, at + 1] = (1 if vertex.whole else _CONTINUOUS) * (1 if vertex.args else 2)
        edges |= {(start, at): _UNCUT for start in [place[a] + 1 for a in reads[vertex]] or [0]}
    size, limits = 2 * len(place) + 2, np.array(list(edges.values()), dtype=np.int32)
    graph = csr_array((limits, np.array(list(edges), dtype=np.int32).T), shape=(size, size))
    spare = (graph - csgraph.maximum_flow(graph, 0, 1).flow) > 0
    near = set(csgraph.breadth_first_order(spare, 0, return_predecessors=False).tolist())
    return sorted((v for v, at in place.items() if at in near and at + 1 not in near), key=rank)


def combinations_of(bits: int, values: Sequence[Vertex], signals: Sequence[Vertex]) -> list[Vertex]:
    """What the values make of several continuous signals together, the most derived first.

    They tell nothing more, but a loss that lies across the signals lies along one of these.
    """
    smooth = [each.sources for each in signals if not each.whole]
    ends = _own_graph(bits, values)[1] - set(signals)
    mixed = (each for each in ends if sum(bool(each.sources & own) for own in smooth) > 1)
    return sorted(mixed, key=rank, reverse=True)


def _own_graph(
    bits: int, values: Sequence[Vertex], weights: Sequence[Vertex] = ()
) -> tuple[dict[Vertex, Sequence[Vertex]], set[Vertex]]:
    """The values of these draws alone, with their arguments; and those that anything else reads."""

    def is_own(vertex: Vertex) -> bool:
        return bool(vertex.sources and not vertex.sources & ~bits and not vertex.sampled)

    reads: dict[Vertex, Sequence[Vertex]] = {}
    ends = set(filter(is_own, values))
    for vertex in in_order([*values, *weights], lambda vertex: vertex.sources & bits):
        own = list(filter(is_own, vertex.args))
        if is_own(vertex):
            reads[vertex] = own
        elif len(own) > 1 and (part := _part_of(vertex, own)) and is_own(part):
            reads.setdefault(part, own)
            ends.add(part)
        else:
            ends.update(own)
    return reads, ends


def _part_of(vertex: Vertex, own: Sequence[Vertex]) -> Vertex | None:
    """What these arguments come to together, where the order of its arguments does not matter."""
    if vertex.op is ops.ADD:
        kept = set(own)
        terms = zip(vertex.data[1:], vertex.args, strict=True)
        return build.weighted((weight, term) for weight, term in terms if term in kept)
    if vertex.op is ops.MUL:
        return build.mul(*own)
    return build.extreme(vertex.op, own) if vertex.op in (ops.MIN, ops.MAX) else None
