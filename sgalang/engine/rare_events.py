"""Set some worlds aside for events that no single stated chance shows to be rare.

In those worlds one event is made to happen, and all worlds are weighted to match.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from sgalang.engine.prior import PriorDraws
from sgalang.engine.rare import RARE, SET_ASIDE
from sgalang.engine.tape import Tape
from sgalang.symbolic import build
from sgalang.symbolic.build import ONE, ZERO, const
from sgalang.symbolic.compound_families import components
from sgalang.symbolic.families import BERNOULLI
from sgalang.symbolic.linear import factors_of
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.vertex import BELOW_ONE, Vertex, in_order, leaves, source

_MOST_EVENTS = 16
_MOST_SEARCHED = 600  # vertices, for products
_PILOT = 256
Tail = tuple[Vertex, bool, Vertex]  # a source; whether its top or its bottom; and how much of it
Event = tuple[Tail, ...]


def with_rare_events(roots: Sequence[Vertex], over: int) -> tuple[list[Vertex], Vertex]:
    """The roots with the sources in `over` drawn anew, and the log weight."""
    found = [v for v in in_order(roots, lambda v: v.sources & over) if not v.unit]
    events: list[Event] = [(tail,) for vertex in found for tail in _rare_tails(vertex, over)]
    joint = dict.fromkeys(_conjunctions(found, over) if len(found) <= _MOST_SEARCHED else ())
    events += joint if len(events) + len(joint) <= _MOST_EVENTS else ()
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
                inside = build.extreme("min", [build.negation(inside), const(BELOW_ONE)])
            # An event that cannot happen in a world leaves that world as it is.
            possible = build.compare(">", size, const(1e-14))
            moved[u] = build.select(build.mul(picked, possible), inside, moved.get(u, u))
            met = build.compare("<=", from_end, size)
            density = build.divide(met, build.extreme("max", [size, const(1e-14)]))
            factors.append(build.select(possible, density, ONE))
        densities.append((share, build.mul(*factors)))
    log_weight = build.scale(-1, build.log_weight(build.weighted(densities, 1 - SET_ASIDE)))
    *outputs, log_weight = substitute_all([*roots, log_weight], moved)
    return outputs, log_weight


def _is_free(draw: Vertex, over: int) -> bool:
    return draw.op == "draw" and draw.args[0].op == "source" and bool(draw.args[0].sources & over)


def _rare_tails(draw: Vertex, over: int) -> Iterator[Tail]:
    if not _is_free(draw, over) or draw.sampled:
        return
    u, *parameters = draw.args
    if draw.data.name == "mixture":
        for _, weight, _ in components(draw.data.parts, parameters):
            if _is_small(weight):
                size = build.extreme("min", [build.scale(2, weight), ONE])
                yield from ((u, top, size) for top in (False, True))
    elif draw.data.name in ("bernoulli", "poisson", "binomial"):
        none = build.cdf(draw.data, ZERO, *parameters)
        for top, size in ((True, build.negation(none)), (False, none)):
            if (top or draw.data is BERNOULLI) and _is_small(size):
                yield u, top, size


def _is_small(chance: Vertex) -> bool:
    """On average before any data."""
    if chance.low >= RARE or chance.high <= 0:
        return False
    worlds, _ = PriorDraws(leaves(chance.sources), 0)(0, 0, _PILOT)
    return bool(0 < np.mean(Tape([chance])(worlds)[0]) < RARE)


def _conjunctions(found: Sequence[Vertex], over: int) -> Iterator[Event]:
    """Assumptions that are multiplied, and rare only together, as in a fault tree."""
    for product in (vertex for vertex in found if vertex.op == "mul"):
        tails: dict[Vertex, Tail] = {}
        for factor in (factor for factor in factors_of(product) if factor.binary):
            for draw, top in ((factor, True), (build.negation(factor), False)):
                if _is_free(draw, over) and draw.data is BERNOULLI and draw.args[1].constant:
                    u, chance = draw.args
                    tails[u] = u, top, chance if top else build.negation(chance)
        if len(tails) > 1 and math.prod(size.data for _, _, size in tails.values()) < RARE:
            yield tuple(tails[u] for u in leaves(sum(u.sources for u in tails)))
