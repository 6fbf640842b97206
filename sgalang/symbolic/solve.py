"""Solve an equation for its own noise, given its value."""

from __future__ import annotations

from dataclasses import field

from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO, call, compare, const, divide, mul, select
from sgalang.symbolic.compound_families import is_discrete
from sgalang.symbolic.distribution import Distribution, standard_normal
from sgalang.symbolic.families import NORMAL, UNIFORM
from sgalang.symbolic.vertex import Vertex, leaves

NEVER = const(float("-inf"))


@record()
class Solution:
    """What stands for the solved noise, and the log density of the value given all else."""

    log_density: Vertex
    replacements: dict[Vertex, Vertex] = field(default_factory=dict)


def solve(equation: Vertex, value: Vertex, own: int) -> Solution | None:
    """`own` has the bits of the draws that may be solved for; the first that serves is taken."""
    if equation.op is ops.SELECT and not equation.args[0].sources & own:
        return _by_branch(equation, value, own)
    for unknown in leaves(equation.sources & own):
        if found := _unwind(equation, value, unknown.sources, own):
            return found
    return None


def _by_branch(choice: Vertex, value: Vertex, own: int) -> Solution | None:
    condition, then, otherwise = choice.args
    taken, other = solve(then, value, own), solve(otherwise, value, own)
    if taken is None or other is None:
        return None
    either = {
        old: select(condition, taken.replacements.get(old, old), other.replacements.get(old, old))
        for old in taken.replacements | other.replacements
    }
    return Solution(select(condition, taken.log_density, other.log_density), either)


def _unwind(vertex: Vertex, value: Vertex, unknown: int, own: int) -> Solution | None:
    possible: list[Vertex] = []
    stretches: list[Vertex] = []
    replacements: dict[Vertex, Vertex] = {}
    while True:
        if vertex.op in (ops.SOURCE, ops.NOISE):
            log_density = Distribution(UNIFORM, (ZERO, ONE)).log_density(value)
            replacements[vertex] = build.least(build.greatest(value, ZERO), ONE)
            break
        if vertex.op is ops.SELECT and not vertex.args[0].sources & own:
            if (branches := _by_branch(vertex, value, own)) is None:
                return None
            log_density, replacements = branches.log_density, branches.replacements
            break
        holders = [arg for arg in vertex.args if arg.sources & unknown]
        if vertex.op in (ops.CHECK, ops.READING):
            vertex = vertex.args[vertex.op is ops.CHECK]
            continue
        if len(holders) != 1:
            return None
        if vertex.op is ops.DRAW:
            u, *parameters = vertex.args
            if holders[0] is not u or is_discrete(vertex.data):
                return None
            density = Distribution(vertex.data, tuple(parameters)).log_density(value)
            level = build.cdf(vertex.data, value, *parameters)
            if not u.args:
                log_density, replacements = density, {vertex: value, u: level}
                break
            stretches.append(build.scale(-1, density))
            vertex, value = u, level
            continue
        if (step := _invert(vertex, holders[0], value)) is None:
            return None
        value, slope, reached = step
        stretches.append(build.log_weight(call("abs", slope)))
        possible.append(reached)
        vertex = holders[0]
    log_density = build.weighted([(1, log_density), *((-1, stretch) for stretch in stretches)])
    return Solution(select(build.conjunction(possible), log_density, NEVER), replacements)


def _invert(vertex: Vertex, inner: Vertex, value: Vertex) -> tuple[Vertex, Vertex, Vertex] | None:
    """The value that `inner` needs, the slope there, and whether `value` can be reached at all."""
    positive = compare(">", value)
    match vertex.op, vertex.data:
        case ops.ADD, (offset, *weights):
            terms = dict(zip(vertex.args, weights, strict=True))
            slope = const(terms.pop(inner))
            rest = build.weighted([(weight, term) for term, weight in terms.items()], offset)
            return divide(build.subtract(value, rest), slope), slope, ONE
        case ops.MUL, _:
            slope = mul(*(arg for arg in vertex.args if arg is not inner))
            clear = slope.low > 0 or slope.high < 0
            return divide(value, slope), slope, ONE if clear else compare("!=", slope)
        case ops.RECIP, _:
            return build.recip(value), mul(value, value), compare("!=", value)
        case ops.POW, _ if inner is vertex.args[0] and inner.low >= 0:
            root = build.power(value, build.recip(vertex.args[1]))
            return root, divide(mul(vertex.args[1], value), root), positive
        case ops.CALL, "exp":
            return call("log", value), value, positive
        case ops.CALL, "log":
            return call("exp", value), call("exp", build.scale(-1, value)), ONE
        case ops.CALL, "logistic":
            slope = mul(value, build.negation(value))
            return call("logit", value), slope, compare(">", slope)
        case ops.CALL, "logit":
            chance = call("logistic", value)
            return chance, build.recip(mul(chance, build.negation(chance))), ONE
        case ops.CALL, "normal_cdf":
            score = standard_normal(value)
            slope = call("exp", Distribution(NORMAL, (ZERO, ONE)).log_density(score))
            return score, slope, compare(">", mul(value, build.negation(value)))
        case ops.CALL, "tanh":
            slope = build.negation(mul(value, value))
            half = build.scale(0.5, call("logit", build.weighted([(0.5, value)], 0.5)))
            return half, slope, compare(">", slope)
    return None
