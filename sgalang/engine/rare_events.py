"""Set some worlds aside for events that no single stated chance shows to be rare.

In those worlds one event is made to happen, and all worlds are weighted to match.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from sgalang.engine.prior import PriorDraws
from sgalang.engine.rare import RARE, SET_ASIDE
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO, const, source
from sgalang.symbolic.compound_families import components
from sgalang.symbolic.families import BERNOULLI
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.tape import Tape
from sgalang.symbolic.vertex import BELOW_ONE, Vertex, bits_of, in_order, leaves

_MOST_CONJUNCTIONS = 40
_MOST_SEARCHED = 600  # vertices, for conjunctions
_PILOT = 256
Tail = tuple[Vertex, bool, Vertex]  # a source; whether its top or its bottom; and how much of it
Event = tuple[Tail, ...]


def with_rare_events(roots: Sequence[Vertex], over: int) -> tuple[list[Vertex], Vertex]:
    """The roots with the sources in `over` drawn anew, and the log weight."""
    found = [v for v in in_order(roots, lambda v: v.sources & over) if not v.unit]
    events: list[Event] = [(tail,) for vertex in found for tail in _rare_tails(vertex, over)]
    if len(found) <= _MOST_SEARCHED:
        events += _conjunctions(found, over)
    if not events:
        return list(roots), ZERO
    share, picker = SET_ASIDE / len(events), source("the rare event")
    moved: dict[Vertex, Vertex] = {}
    densities = []
    for at, event in enumerate(events):
        picked = build.mul(
            build.compare(">", picker, const(at * share)),
            build.compare("<=", picker, const((at + 1) * share)),
        )
        factors = []
        for u, top, size in event:
            from_end = build.negation(u) if top else u
            inside = build.mul(size, from_end)
            if top:
                inside = build.least(build.negation(inside), const(BELOW_ONE))
            # An event that cannot happen in a world leaves that world as it is.
            possible = build.compare(">", size, const(1e-14))
            moved[u] = build.select(build.mul(picked, possible), inside, moved.get(u, u))
            met = build.compare("<=", from_end, size)
            density = build.divide(met, build.greatest(size, const(1e-14)))
            factors.append(build.select(possible, density, ONE))
        densities.append((share, build.mul(*factors)))
    log_weight = build.scale(-1, build.log_weight(build.weighted(densities, 1 - SET_ASIDE)))
    *outputs, log_weight = substitute_all([*roots, log_weight], moved)
    return outputs, log_weight


def _is_free(draw: Vertex, over: int) -> bool:
    return (
        draw.op is ops.DRAW and draw.args[0].op is ops.SOURCE and bool(draw.args[0].sources & over)
    )


def _rare_tails(draw: Vertex, over: int) -> Iterator[Tail]:
    if not _is_free(draw, over) or draw.sampled:
        return
    u, *parameters = draw.args
    truncated = draw.data.name == "truncated"
    family, own = (draw.data.parts[0], parameters[2:]) if truncated else (draw.data, parameters)
    if family.name == "mixture":
        for _, weight, _ in components(family.parts, own):
            if _is_small(weight):
                size = build.least(build.scale(2, weight), ONE)
                yield from ((u, top, size) for top in (False, True))
    elif draw.data.name in ("bernoulli", "poisson", "binomial"):
        none = build.cdf(draw.data, ZERO, *parameters)
        for top, size in ((True, build.negation(none)), (False, none)):
            if (top or draw.data is BERNOULLI) and _is_small(size):
                yield u, top, size


def _is_small(chance: Vertex) -> bool:
    return chance.low < RARE and 0 < _typical(chance) < RARE


@lru_cache(maxsize=4096)
def _typical(chance: Vertex) -> float:
    """Its mean before any data, roughly."""
    if chance.constant or chance.sampled:
        return chance.high
    worlds = PriorDraws(leaves(chance.sources), 0)(0, 0, _PILOT)
    return float(np.mean(Tape([chance])(worlds)[0]))


def _conjunctions(found: Sequence[Vertex], over: int) -> list[Event]:
    """Assumptions that are rare only together: multiplied, or tested one inside another."""
    gates: dict[Vertex, frozenset[Tail]] = {}  # the rarest way through each vertex
    events: dict[frozenset[Tail], None] = {}

    def chance(tails: frozenset[Tail]) -> float:
        return math.prod(sorted(_typical(size) for _, _, size in tails))

    def gate(vertex: Vertex) -> frozenset[Tail]:
        for draw, top in ((vertex, True), (build.negation(vertex), False)) if vertex.binary else ():
            if _is_free(draw, over) and draw.data is BERNOULLI and not draw.sampled:
                u, support = draw.args
                return frozenset([(u, top, support if top else build.negation(support))])
        return gates.get(vertex, frozenset())

    for vertex in found:
        if vertex.op is ops.SELECT:
            test, then, otherwise = vertex.args
            ways = [gate(test) | gate(then), gate(build.negation(test)) | gate(otherwise)]
        elif vertex.op is ops.MUL or (
            vertex.op is ops.ADD and vertex.data[0] == 0 and not vertex.args[1:]
        ):
            ways = [frozenset().union(*map(gate, vertex.args))]
        else:
            continue
        ways = [tails for tails in ways if _can_be_forced(tails)]
        gates[vertex] = min(ways, key=chance, default=frozenset())
        events |= dict.fromkeys(way for way in ways if len(way) > 1 and 0 < chance(way) < RARE)
    kept = [
        way
        for way in events
        if len(events) <= _MOST_CONJUNCTIONS or not any(map(way.__lt__, events))
    ]
    likeliest = sorted(kept, key=chance, reverse=True)[:_MOST_CONJUNCTIONS]
    return [tuple(sorted(way, key=lambda tail: tail[0].data)) for way in likeliest]


def _can_be_forced(tails: frozenset[Tail]) -> bool:
    """Each source stands once, and moving it changes no other's chance."""
    own = bits_of(u for u, _, _ in tails)
    return own.bit_count() == len(tails) and not own & bits_of(size for _, _, size in tails)
