"""A beta draw that only binomial counts read, or a gamma draw that only Poisson counts read, is
updated in closed form. If its shapes are uncertain, the counts' marginal likelihood weighs them.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from sgalang.compile.row_sums import sum_over_rows
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.families import BETA, BINOMIAL, GAMMA, POISSON
from sgalang.symbolic.linear import linear_form
from sgalang.symbolic.rewrite import substitute
from sgalang.symbolic.vertex import Vertex, leaves, rank, reachable

Term = tuple[float, Vertex]  # so many times a log likelihood
Counts = tuple[float, Vertex]  # the events; and the failures, or the exposure


def absorb_draws(terms: Sequence[Term], barred: int) -> tuple[dict[Vertex, Vertex], list[Term]]:
    """The updated draws, and the terms that are left. No draw with a bit in `barred` is updated."""
    draws = [
        vertex
        for vertex in reachable(value for _, value in terms)
        if vertex.op is ops.DRAW and vertex.data in (BETA, GAMMA)
        if vertex.args[0].op is ops.SOURCE and not vertex.args[0].sources & barred
    ]
    readers: dict[Vertex, list[int]] = defaultdict(list)
    for at, (_, value) in enumerate(terms if draws else ()):
        for leaf in leaves(value.sources):
            readers[leaf].append(at)
    updated: dict[Vertex, Vertex] = {}
    left, taken = [], set[int]()
    for draw in sorted(draws, key=lambda draw: (len(readers[draw.args[0]]), rank(draw))):
        places = readers[draw.args[0]]
        if taken.isdisjoint(places) and (found := _updated(draw, [terms[at] for at in places])):
            level, *shapes = draw.args
            updated |= {draw: found[0], level: build.cdf(draw.data, found[0], *shapes)}
            left += found[1]
            taken.update(places)
    return updated, [*(term for at, term in enumerate(terms) if at not in taken), *left]


def _updated(draw: Vertex, terms: Sequence[Term]) -> tuple[Vertex, list[Term]] | None:
    """The evidence is the prior times the likelihood over the posterior, at any one value."""
    events, rest = 0.0, build.ZERO
    for times, value in terms:
        counts = (_binomial if draw.data is BETA else _poisson)(draw, value)
        if counts is None or times < 0:
            return None
        events, rest = events + times * counts[0], build.add(rest, build.scale(times, counts[1]))
    level, shape, other = draw.args
    grown = build.add(shape, build.const(events))
    if draw.data is BETA:
        point, shapes = build.const(0.5), (grown, build.add(other, rest))
        value = build.draw(BETA, level, *shapes)
    else:
        point, shapes = build.ONE, (grown, build.recip(build.add(build.recip(other), rest)))
        value = build.mul(shapes[1], build.draw(GAMMA, level, grown, build.ONE))
    densities = (build.log_density(draw.data, point, *each) for each in ((shape, other), shapes))
    likelihood = ((times, substitute(value, {draw: point})) for times, value in terms)
    return value, [(1, build.weighted([*zip((1, -1), densities, strict=True), *likelihood]))]


def _binomial(draw: Vertex, term: Vertex) -> Counts | None:
    if term.op is ops.LOG_DENSITY and term.data is BINOMIAL:
        events, trials, chance = term.args
        if chance is draw and events.constant and trials.constant and events.data <= trials.data:
            return events.data, build.subtract(trials, events)
    if term is build.log_weight(draw):
        return 1, build.ZERO
    return (0, build.ONE) if term is build.log_weight(build.subtract(build.ONE, draw)) else None


def _poisson(draw: Vertex, term: Vertex) -> Counts | None:
    table, own = term.data if term.op is ops.ROW_SUM else None, draw.args[0].sources
    each = term.args[0] if table else term
    if each.op is not ops.LOG_DENSITY or each.data is not POISSON:
        return None
    events, form = each.args[0], linear_form(each.args[1], own)
    if set(form) != {draw, build.ONE} or form[build.ONE] is not build.ZERO:
        return None
    exposure = form[draw]
    if not table:
        return (events.data, exposure) if events.constant else None
    if events not in table.columns:
        return None
    total = math.fsum(table.weights * table.columns[events])
    if not exposure.unit:
        return total, build.scale(math.fsum(table.weights), exposure)
    columns = {column.data: cells for column, cells in table.columns.items()}
    return total, sum_over_rows(exposure, columns, table.weights, f"{table.name} exposure")[0]
