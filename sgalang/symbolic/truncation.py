"""Draw noise only where a condition holds, weighted by its chance: rare ones cost no more."""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO, const, mul
from sgalang.symbolic.compound_families import OPEN_END, truncated
from sgalang.symbolic.distribution import is_standard_normal
from sgalang.symbolic.families import NORMAL, UNIFORM, Family
from sgalang.symbolic.linear import from_form, linear_form
from sgalang.symbolic.rewrite import substitute
from sgalang.symbolic.thresholds import is_plain_noise
from sgalang.symbolic.vertex import Vertex, bits_of, rank

Slopes = dict[Vertex, Vertex]  # by noise term


def within_condition(factors: Sequence[Vertex], over: int) -> Vertex | None:
    """A product with the same average, and one range condition fewer; nothing if there is none."""
    required: dict[Vertex, bool] = {}
    for factor in sorted(factors, key=rank):
        claim = factor.args[0] if factor.op is ops.SELECT and factor.args[2] is ZERO else factor
        for part in claim.args if claim.op is ops.MUL else (claim,):
            for comparison, holds in ((part, True), (build.negation(part), False)):
                if (
                    comparison.op is ops.COMPARE
                    and comparison.data != "=="
                    and comparison.sources & over
                ):
                    required[comparison] = holds
    margins = {c: build.scale(1 if holds else -1, c.args[0]) for c, holds in required.items()}
    slopes = next(filter(None, (_free_noise(margin, over) for margin in margins.values())), None)
    if slopes is None:
        return None
    # All the conditions that limit this same sum of noise are met at once.
    starts: list[Vertex] = []
    ends: list[Vertex] = []
    met = {}
    opposite = {term: build.scale(-1, slope) for term, slope in slopes.items()}
    for comparison, margin in margins.items():
        form = linear_form(margin, bits_of(slopes))
        rest = form.pop(ONE)
        if form in (slopes, opposite):
            starts += [build.scale(-1, rest)] if form == slopes else []
            ends += [] if form == slopes else [rest]
            met[comparison] = const(required[comparison])
    if not met:
        return None
    chance, drawn = _kept(slopes, starts, ends)
    return build.weighed(chance, substitute(mul(*factors), met | drawn))


def _free_noise(margin: Vertex, over: int) -> Slopes | None:
    """The normal terms that only add to `margin`, or else one term of another family that does."""
    form = linear_form(margin, over)
    tangled = bits_of(t for t in form if not is_plain_noise(t) or bits_of(t.args[1:]) & over)
    signed = (t for t, slope in form.items() if slope.low > 0 or slope.high < 0)
    free = sorted((t for t in signed if is_plain_noise(t) and not t.sources & tangled), key=rank)
    chosen = [term for term in free if is_standard_normal(term)] or free[:1]
    return {term: form[term] for term in chosen} or None


def _kept(
    slopes: Slopes, starts: Sequence[Vertex], ends: Sequence[Vertex]
) -> tuple[Vertex, dict[Vertex, Vertex]]:
    """The chance that the sum lies within all these, and what to put for its terms so it does."""
    (term, slope), *others = slopes.items()
    if others:
        slope = build.power(build.add(*(mul(each, each) for each in slopes.values())), const(0.5))
    if slope.high < 0:
        starts, ends = ends, starts
    low, high = (
        build.extreme(op, [build.divide(cut, slope) for cut in cuts] or [const(sign * OPEN_END)])
        for op, cuts, sign in ((ops.MAX, starts, -1), (ops.MIN, ends, 1))
    )
    family, parameters = (term.data, term.args[1:]) if term.args else (UNIFORM, (ZERO, ONE))
    chance = _chance_between(family, parameters, low, high)
    if not others:
        u = term.args[0] if term.args else term
        value = build.draw(truncated(family), u, low, high, *parameters)
        return chance, {u: build.cdf(family, value, *parameters), term: value}
    score = build.divide(from_form(slopes), slope)
    inside = build.draw(truncated(NORMAL), build.call("normal_cdf", score), low, high, ZERO, ONE)
    shift = build.divide(build.subtract(inside, score), slope)
    moved = {each: build.add(each, mul(own, shift)) for each, own in slopes.items()}
    return chance, moved | {
        each.args[0]: build.call("normal_cdf", new) for each, new in moved.items()
    }


def _chance_between(
    family: Family, parameters: Sequence[Vertex], low: Vertex, high: Vertex
) -> Vertex:
    def between(start: Vertex, end: Vertex) -> Vertex:
        gap = build.subtract(*(build.cdf(family, x, *parameters) for x in (end, start)))
        return build.greatest(gap, ZERO)

    if family is not NORMAL:
        return between(low, high)
    # Far above the mean the CDF rounds to 1, but its mirror image is exact.
    mirrored = between(build.scale(-1, high), build.scale(-1, low))
    return build.select(build.compare(">", low), mirrored, between(low, high))
