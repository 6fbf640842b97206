"""Regroup sums and products among units, so that less is done for each unit in each world.

What only worlds move is then worked out once a world, and what only noise moves once a unit.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.rewrite import with_args
from sgalang.symbolic.vertex import Vertex, in_order, make, noise_bits


def is_mixed(vertex: Vertex) -> bool:
    """Whether it varies both among units and among worlds."""
    return vertex.unit and bool(vertex.sampled or vertex.sources & ~noise_bits())


def hoisted(roots: Sequence[Vertex]) -> list[Vertex]:
    """The same values but for rounding. They are for a `Tape`: no exact rule can read them."""
    order = in_order(roots, is_mixed)
    reads = Counter([*roots, *(arg for v in order if is_mixed(v) for arg in v.args)])
    done: dict[Vertex, Vertex] = {}

    def factors(old: Vertex) -> Sequence[Vertex]:
        """A product that has one reader can be merged into it."""
        new = done[old]
        return new.args if new.op is ops.MUL and is_mixed(new) and reads[old] == 1 else [new]

    for vertex in order:
        if not is_mixed(vertex):
            done[vertex] = vertex
        elif vertex.op is ops.MUL:
            done[vertex] = _product([part for arg in vertex.args for part in factors(arg)])
        elif vertex.op is ops.ADD:
            terms = map(_term, vertex.data[1:], map(factors, vertex.args))
            done[vertex] = _sum(vertex.data[0], list(terms))
        else:
            done[vertex] = with_args(vertex, [done[arg] for arg in vertex.args])
    return [done[root] if done[root].unit else root for root in roots]


def _sealed(vertex: Vertex) -> Vertex:
    """`build` would take a constant factor or term out of it again."""
    if vertex.op is not ops.ADD:
        return vertex
    return make(ops.SEALED, (vertex,))


def _sum(offset: float, terms: Sequence[Vertex]) -> Vertex:
    of_worlds = build.add(build.const(offset), *(each for each in terms if not each.unit))
    return build.add(_sealed(of_worlds), *(each for each in terms if each.unit))


def _product(factors: Sequence[Vertex]) -> Vertex:
    of_worlds = [each for each in factors if not each.unit]
    of_noise = [each for each in factors if each.unit and not is_mixed(each)]
    groups = (_sealed(build.mul(*group)) for group in (of_worlds, of_noise) if group)
    return build.mul(*groups, *filter(is_mixed, factors))


def _term(weight: float, factors: Sequence[Vertex]) -> Vertex:
    first, *others = factors
    scaled = build.scale(weight, first)
    return build.mul(scaled if is_mixed(first) else _sealed(scaled), *others)
