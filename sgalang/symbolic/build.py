"""Make vertices, simplifying as far as is safe."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from sgalang.symbolic import operations as ops
from sgalang.symbolic.domains import ROUNDING, Demand
from sgalang.symbolic.families import BERNOULLI, Family
from sgalang.symbolic.functions import ALL_FUNCTIONS
from sgalang.symbolic.vertex import Operation, Vertex, leaf, make


def const(value: float) -> Vertex:
    value = float(value) + 0.0
    return make(ops.CONST, (), math.nan if math.isnan(value) else value)


ZERO, ONE = const(0), const(1)
_VAST = 1e7


def source(name: str) -> Vertex:
    """The uniform draw, one for each world, behind the value called `name`."""
    return leaf(ops.SOURCE, name)


def noise(name: str) -> Vertex:
    """A uniform draw for each unit."""
    return leaf(ops.NOISE, name)


def _folded(vertex: Vertex) -> Vertex:
    for arg in vertex.args:
        if not arg.constant:
            return vertex
    with np.errstate(all="ignore"):
        return const(vertex.op.kernel(vertex, *(np.float64(arg.data) for arg in vertex.args)))


def _net(numbers: list[float]) -> float:
    if len(numbers) == 1:
        return numbers[0]
    size = sum(map(abs, numbers))
    total = math.fsum(numbers) if math.isfinite(size) else sum(numbers)
    return 0.0 if abs(total) < ROUNDING * size else total


# World values first: they combine once a world, not once a unit.
_by_cost = attrgetter("unit", "key")


def weighted(terms: Iterable[tuple[float, Vertex]], offset: float = 0.0) -> Vertex:
    """`offset` plus each weight times its vertex.

    Inner sums stay whole, so that they are shared. So does the `1e12 * (1 - x)` of a longer sum,
    whose other terms would be taken for rounding where its own two cancel.
    """
    offsets, terms = [float(offset)], list(terms)
    weights: dict[Vertex, list[float]] = {}
    most = _VAST if offset or len(terms) > 1 else math.inf
    for weight, term in terms:
        if term.op is ops.ADD and len(term.args) == 1 and not abs(weight * term.data[0]) > most:
            offsets.append(weight * term.data[0])
            weight, term = weight * term.data[1], term.args[0]
        if term.constant:
            offsets.append(weight * term.data)
        else:
            weights.setdefault(term, []).append(weight)
    offset = _net(offsets)
    args, data = [], [offset]
    for term in sorted(weights, key=_by_cost):
        parts = weights[term]
        # An infinity less itself is undefined, so its terms stay apart.
        for weight in (_net(parts),) if term.finite else sorted(parts):
            if weight or not term.finite:
                args.append(term)
                data.append(float(weight))
    if not args:
        return const(offset)
    if data == [0, 1]:
        return args[0]
    return make(ops.ADD, tuple(args), tuple(data))


def add(*terms: Vertex) -> Vertex:
    kept = [(1.0, term) for term in terms if term is not ZERO]
    return kept[0][1] if len(kept) == 1 else weighted(kept)


def subtract(left: Vertex, right: Vertex) -> Vertex:
    return weighted([(1.0, left), (-1.0, right)])


def scale(weight: float, term: Vertex) -> Vertex:
    return term if weight == 1 else weighted([(weight, term)])


def negation(claim: Vertex) -> Vertex:
    return weighted([(-1.0, claim)], 1.0)


def mul(*factors: Vertex) -> Vertex:
    if len(factors) == 1:
        return factors[0]
    numbers: list[float] = []
    args: list[Vertex] = []
    for factor in factors:
        if factor.op is ops.ADD and len(factor.args) == 1 and not factor.data[0]:
            numbers.append(factor.data[1])
            factor = factor.args[0]
        if not factor.constant:
            if not (factor.whole and factor.binary and factor in args):
                args.append(factor)
        elif factor.finite:
            numbers.append(factor.data)
        else:
            args.append(factor)
    weight = math.prod(sorted(numbers)) if numbers else 1.0
    if not weight and all(arg.finite for arg in args):
        return ZERO
    if len(args) < 2:
        return scale(weight, args[0]) if args else const(weight)
    args.sort(key=_by_cost)
    product = _folded(make(ops.MUL, tuple(args)))
    return product if weight == 1 else scale(weight, product)


def _scale_and_rest(vertex: Vertex) -> tuple[float, Vertex]:
    if vertex.op is ops.ADD and len(vertex.args) == 1 and not vertex.data[0]:
        return vertex.data[1], vertex.args[0]
    return 1.0, vertex


def recip(divisor: Vertex) -> Vertex:
    weight, rest = _scale_and_rest(divisor)
    if rest.op is ops.CALL and rest.data == "exp" and weight:
        return scale(1 / weight, call("exp", scale(-1, rest.args[0])))
    if rest.op is ops.MUL and weight and rest.depth < 20 and all(arg.low > 0 for arg in rest.args):
        return scale(1 / weight, mul(*map(recip, rest.args)))
    return _folded(make(ops.RECIP, (divisor,)))


def divide(top: Vertex, bottom: Vertex) -> Vertex:
    if top.constant and bottom.constant and bottom.data:
        return const(top.data / bottom.data)
    return mul(top, recip(bottom))


def power(base: Vertex, exponent: Vertex) -> Vertex:
    if exponent is ONE or (base.binary and exponent.low > 0 and exponent.safe):
        return base
    if exponent is ZERO and base.finite:
        return ONE
    weight, rest = _scale_and_rest(base)
    if rest.op is ops.CALL and rest.data == "exp" and weight > 0:
        return call("exp", mul(exponent, weighted([(1, rest.args[0])], math.log(weight))))
    if exponent.constant and exponent.data < 0 and not base.constant:
        return recip(power(base, const(-exponent.data)))
    return _folded(make(ops.POW, (base, exponent)))


def call(name: str, argument: Vertex) -> Vertex:
    function = ALL_FUNCTIONS[name]
    if function.apply is np.log and argument.op is ops.CALL and argument.data == "exp":
        return argument.args[0]
    if (function.whole and argument.whole) or (name == "abs" and argument.low >= 0):
        return argument
    return _folded(make(ops.CALL, (argument,), name))


def log_weight(weight: Vertex) -> Vertex:
    """The log of something that may be 0."""
    return call("log_or_minus_infinity", weight)


def extreme(op: Operation, operands: Iterable[Vertex]) -> Vertex:
    args = tuple(sorted(set(operands), key=_by_cost))
    return args[0] if len(args) == 1 else _folded(make(op, args))


def least(*operands: Vertex) -> Vertex:
    return extreme(ops.MIN, operands)


def greatest(*operands: Vertex) -> Vertex:
    return extreme(ops.MAX, operands)


def compare(op: str, left: Vertex, right: Vertex = ZERO) -> Vertex:
    if op == "!=":
        return negation(compare("==", left, right))
    if op[0] == "<":
        op, left, right = op.replace("<", ">"), right, left
    if op == "==" and left.binary and right in (ZERO, ONE):
        return left if right is ONE else negation(left)
    margin = subtract(left, right)
    if op == ">" and margin.binary:
        return margin
    # A range that only nears 0 settles nothing: an interval may be held at its end.
    if margin.safe and (margin.low > 1e-9 or margin.high < -1e-9):
        return ONE if op != "==" and margin.low > 0 else ZERO
    if margin.constant and margin.finite:
        return const({">": margin.data > 0, ">=": margin.data >= 0, "==": margin.data == 0}[op])
    return _folded(make(ops.COMPARE, (margin,), op))


def _one_of(op: Operation, chooser: Vertex, entries: Sequence[Vertex]) -> Vertex:
    if chooser.constant:
        return chooser if not chooser.finite else entries[int(chooser.data)]
    if chooser.finite and all(entry is entries[0] for entry in entries):
        return entries[0]
    return make(op, (chooser, *(entries if op is ops.LOOKUP else reversed(entries))))


def select(condition: Vertex, then: Vertex, otherwise: Vertex) -> Vertex:
    if otherwise is ZERO and then.safe:
        return mul(condition, then)
    if then is ZERO and otherwise.safe:
        return mul(negation(condition), otherwise)
    return _one_of(ops.SELECT, condition, (otherwise, then))


def weighed(weight: Vertex, value: Vertex) -> Vertex:
    """Their product, in which what has no weight raises nothing."""
    if value.safe:
        return mul(weight, value)
    if weight.binary:
        return select(weight, value, ZERO)
    return select(compare("!=", weight), mul(weight, value), ZERO)


def lookup(index: Vertex, entries: Sequence[Vertex]) -> Vertex:
    """The entry at `index`, which counts from 0."""
    if all(entry.constant and entry.data == i for i, entry in enumerate(entries)):
        return index
    if len(entries) == 2 and index.binary:
        return select(index, entries[1], entries[0])
    return _one_of(ops.LOOKUP, index, entries)


def conjunction(claims: Sequence[Vertex]) -> Vertex:
    """A claim is not looked at, and so raises nothing, once an earlier one is false."""
    if all(claim.safe for claim in claims[1:]):
        return mul(ONE, *claims)
    result = claims[-1]
    for claim in reversed(claims[:-1]):
        result = select(claim, result, ZERO)
    return result


def disjunction(claims: Sequence[Vertex]) -> Vertex:
    return negation(conjunction([negation(claim) for claim in claims]))


def check(demand: Demand, tested: Vertex, value: Vertex | None = None) -> Vertex:
    """`value` (by default `tested` itself), so long as `tested` meets the demand."""
    value, domain = value or tested, demand.domain
    if domain.covers(tested) or (tested.constant and math.isnan(tested.data)):
        return value
    if tested.constant and domain.admits(tested.data):
        return const(min(max(value.data, domain.low), domain.high)) if value is tested else value
    return make(ops.CHECK, (tested, value), demand)


def draw(family: Family, u: Vertex, *parameters: Vertex) -> Vertex:
    """The quantile at `u`. `Distribution.at` is the way in: it takes location and scale out."""
    if family is BERNOULLI and parameters[0].binary:
        return parameters[0]
    if family.name == "categorical" and ONE in parameters:
        return const(parameters.index(ONE))
    return _folded(make(ops.DRAW, (u, *parameters), family))


def cdf(family: Family, x: Vertex, *parameters: Vertex) -> Vertex:
    return _folded(make(ops.CDF, (x, *parameters), family))


def log_density(family: Family, x: Vertex, *parameters: Vertex) -> Vertex:
    return _folded(make(ops.LOG_DENSITY, (x, *parameters), family))


def over_units(op: Operation, value: Vertex, *others: Vertex, data: Any = None) -> Vertex:
    """The `average`, or the `quantile` with a weight and a level, of `value` in each world."""
    if not value.unit and not any(other.unit for other in others):
        return value
    return make(op, (value, *others), data)


def average(value: Vertex) -> Vertex:
    return over_units(ops.AVERAGE, value)
