"""Closed forms for single draws and for functions of a normal sum."""

from __future__ import annotations

import math

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO, add, call, const, divide, mul, power, weighted
from sgalang.symbolic.compound_families import components
from sgalang.symbolic.distribution import Distribution, is_standard_normal
from sgalang.symbolic.families import NORMAL
from sgalang.symbolic.linear import from_form, linear_form
from sgalang.symbolic.vertex import Vertex, bits_of


def _rising(start: Vertex, count: int) -> Vertex:
    return mul(*(weighted([(1, start)], i) for i in range(count)))


def draw_moment(draw: Vertex, order: int) -> Vertex | None:
    """E(draw^order) given its parameters, which may then still read the draw's own source."""
    if not draw.args:
        return const(1 / (order + 1)) if draw.op in (ops.SOURCE, ops.NOISE) else None
    if draw.op is not ops.DRAW or draw.args[0].args:
        return None
    u, *parameters = draw.args
    match draw.data.name, parameters:
        case "normal", _:
            return const(0 if order % 2 else math.prod(range(1, order, 2)))
        case "bernoulli", [p]:
            return p
        case "categorical", _:
            return weighted((float(i**order), p) for i, p in enumerate(parameters))
        case "beta", [a, b]:
            return divide(_rising(a, order), _rising(add(a, b), order))
        case "gamma", [shape, _]:
            return _rising(shape, order)
        case "exponential", _:
            return const(math.factorial(order))
        case "student_t", [df, _, _] if order <= 2 and df.low > order:
            return ZERO if order == 1 else divide(df, weighted([(1, df)], -2))
        case "poisson", [mean] if order <= 2:
            return mean if order == 1 else add(mean, mul(mean, mean))
        case "geometric", [p] if order <= 2:
            return _count_moment(divide(build.negation(p), p), ONE, order)
        case "negative_binomial", [mean, size] if order <= 2:
            return _count_moment(mean, size, order)
        case "weibull", [shape, scale] if shape.constant and order / shape.data < 100:
            return build.scale(math.gamma(1 + order / shape.data), power(scale, const(order)))
        case "pareto", [scale, shape] if shape.low > order:
            return divide(mul(shape, power(scale, const(order))), weighted([(1, shape)], -order))
        case "logistic_distribution", [loc, scale] if order <= 2:
            variance = build.scale(math.pi**2 / 3, mul(scale, scale))
            return loc if order == 1 else add(mul(loc, loc), variance)
        case "loguniform", [a, b] if a.high < b.low:
            span = weighted([(1, power(b, const(order))), (-1, power(a, const(order)))])
            return divide(span, build.scale(order, call("log", divide(b, a))))
        case "binomial", [n, p] if order <= 2:
            return mul(n, p) if order == 1 else mul(n, p, add(mul(n, p), build.negation(p)))
        case "triangular", [a, b, c] if order <= 2:
            pairs = add(mul(a, a), mul(b, b), mul(c, c), mul(a, b), mul(a, c), mul(b, c))
            return build.scale(1 / 3, add(a, b, c)) if order == 1 else build.scale(1 / 6, pairs)
        case "mixture", _:
            parts = components(draw.data.parts, parameters)
            draws = ((w, Distribution(family, tuple(own)).at(u)) for family, w, own in parts)
            return add(*(mul(weight, *[value] * order) for weight, value in draws))
        case "truncated", [low, high, mean, sd] if draw.data.parts[0] is NORMAL and order <= 2:
            if all(parameter.constant for parameter in parameters) and sd.data:
                return const(_truncated_normal(low.data, high.data, mean.data, sd.data)[order - 1])
    return None


def _count_moment(mean: Vertex, size: Vertex, order: int) -> Vertex:
    """The first or second moment of a negative binomial."""
    square = mul(mean, mean)
    return mean if order == 1 else add(mean, square, divide(square, size))


def _truncated_normal(low: float, high: float, mean: float, sd: float) -> tuple[float, float]:
    a, b = (low - mean) / sd, (high - mean) / sd
    near, far = (a, b) if a > 0 else (-b, -a)
    mass = (math.erfc(near / 2**0.5) - math.erfc(far / 2**0.5)) / 2
    at_a, at_b = (math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / mass for z in (a, b))
    first = at_a - at_b
    second = 1 + (a * at_a if at_a else 0) - (b * at_b if at_b else 0)
    return mean + sd * first, mean * mean + 2 * mean * sd * first + sd * sd * second


def without_normals(function: Vertex, private: int) -> Vertex | None:
    """exp(s) or Φ(s), averaged over the normal draws in `private` that only add to the sum s."""
    if function.op is not ops.CALL or function.data not in ("exp", "normal_cdf"):
        return None
    form = linear_form(function.args[0], private)
    tangled = bits_of(term for term in form if not is_standard_normal(term))
    normals = [term for term in form if is_standard_normal(term) and not term.sources & tangled]
    if not normals:
        return None
    variance = add(*(power(form.pop(term), const(2)) for term in normals))
    if function.data == "exp":
        return call("exp", weighted([(1, from_form(form)), (0.5, variance)]))
    return call("normal_cdf", mul(from_form(form), power(add(ONE, variance), const(-0.5))))
