"""Turn `a + noise > b` into a Bernoulli draw from the same source, which has exact averages."""

from __future__ import annotations

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO
from sgalang.symbolic.compound_families import is_discrete
from sgalang.symbolic.families import BERNOULLI, NORMAL, UNIFORM
from sgalang.symbolic.linear import from_form, linear_form
from sgalang.symbolic.log_scale import with_logs_compared
from sgalang.symbolic.rewrite import transform
from sgalang.symbolic.vertex import Vertex, bits_of, leaves, reachable, shared_bits


def is_plain_noise(term: Vertex) -> bool:
    if term.op is ops.DRAW:
        fixed = not bits_of(term.args[1:]) & term.args[0].sources
        return fixed and not term.args[0].args and not is_discrete(term.data)
    return term.op in (ops.SOURCE, ops.NOISE)


def _source_of(term: Vertex) -> Vertex:
    return term.args[0] if term.args else term


def _crossing(form: dict[Vertex, Vertex], u: Vertex) -> Vertex | None:
    """The one term that reads `u`, if the sum plainly rises or falls with it."""
    terms = [term for term in form if term.sources & u.sources]
    if len(terms) != 1 or not is_plain_noise(terms[0]) or _source_of(terms[0]) is not u:
        return None
    slope = form[terms[0]]
    return terms[0] if slope.low > 0 or slope.high < 0 else None


def _as_draw(comparison: Vertex, u: Vertex) -> Vertex:
    form = linear_form(comparison.args[0], u.sources)
    term = _crossing(form, u) if comparison.op is ops.COMPARE else None
    if term is None:
        return comparison
    slope = form.pop(term)
    cut = build.divide(build.scale(-1, from_form(form)), slope)
    if term.data is NORMAL:
        above = build.call("normal_cdf", build.scale(-1, cut))
    else:
        family = term.data if term.args else UNIFORM
        parameters = term.args[1:] if term.args else (ZERO, ONE)
        above = build.negation(build.cdf(family, cut, *parameters))
    past = build.draw(BERNOULLI, u, above)
    return past if slope.low > 0 else build.negation(past)


def with_thresholds_as_draws(root: Vertex, over: int) -> Vertex:
    def moves(vertex: Vertex) -> int:
        return vertex.sources & over

    def cancelled(_: Vertex, new: Vertex) -> Vertex:
        if new.op is not ops.COMPARE or not moves(new) or new.args[0].whole:
            return new
        simpler = from_form(linear_form(new.args[0], over))
        return build.compare(new.data, simpler) if simpler.sources != new.sources else new

    if not any(vertex.op is ops.COMPARE and moves(vertex) for vertex in reachable([root], moves)):
        return root
    [root] = transform([with_logs_compared(root, over)], cancelled, moves)
    # A source serves if nothing reads it but comparisons that it crosses.
    crossers: dict[Vertex, set[Vertex]] = {}
    spoilt, seen, stack = 0, set(), [root]
    while stack:
        vertex = stack.pop()
        if vertex in seen or not moves(vertex):
            continue
        seen.add(vertex)
        spoilt |= 0 if vertex.args else vertex.sources
        if vertex.op is not ops.COMPARE or vertex.data == "==":
            stack += vertex.args
            continue
        form = linear_form(vertex.args[0], over)
        shared = shared_bits(form)
        for term, slope in form.items():
            u = _source_of(term) if is_plain_noise(term) else None
            if u and not u.sources & shared and _crossing({term: slope}, u):
                crossers.setdefault(u, set()).add(vertex)
                stack += term.args[1:]
            else:
                stack.append(term)
    chosen: dict[Vertex, Vertex] = {}
    for u in sorted(leaves(bits_of(crossers) & ~spoilt), key=lambda u: len(crossers[u])):
        if not crossers[u] & chosen.keys():
            chosen |= dict.fromkeys(crossers[u], u)

    def crossed(old: Vertex, new: Vertex) -> Vertex:
        return _as_draw(new, chosen[old]) if old in chosen and new.op is ops.COMPARE else new

    return transform([root], crossed, moves)[0]
