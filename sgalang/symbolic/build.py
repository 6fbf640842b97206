"""Make vertices, simplifying as far as is safe and working out each one's range."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from sgalang.symbolic.domains import ROUNDING, Demand
from sgalang.symbolic.families import BERNOULLI, Family
from sgalang.symbolic.functions import ALL_FUNCTIONS
from sgalang.symbolic.kernels import KERNELS
from sgalang.symbolic.vertex import TINY, Vertex, make


def const(value: float) -> Vertex:
    value = float(value) + 0.0
    if math.isnan(value):
        return make("const", (), math.nan, finite=False)
    return make("const", (), value, value, value, value.is_integer(), math.isfinite(value))


ZERO, ONE = const(0), const(1)


def _folded(vertex: Vertex) -> Vertex:
    for arg in vertex.args:
        if arg.op != "const":
            return vertex
    with np.errstate(all="ignore"):
        return const(KERNELS[vertex.op](vertex, *(np.float64(arg.data) for arg in vertex.args)))


def _net(numbers: list[float]) -> float:
    if len(numbers) == 1:
        return numbers[0]
    size = sum(map(abs, numbers))
    total = math.fsum(numbers) if math.isfinite(size) else sum(numbers)
    return 0.0 if abs(total) < ROUNDING * size else total


def _scaled(a: float, b: float) -> float:
    """The product of two ends of ranges: 0 times infinity is 0, and nothing else rounds to 0."""
    if not a or not b:
        return 0.0
    product = a * b
    return math.copysign(TINY, product) if -TINY < product < TINY else product


# World values first: they combine once a world, not once a unit.
_by_cost = attrgetter("unit", "key")


def weighted(terms: Iterable[tuple[float, Vertex]], offset: float = 0.0) -> Vertex:
    """`offset` plus each weight times its vertex.

    Inner sums stay whole, so that they are shared.
    """
    offsets = [float(offset)]
    weights: dict[Vertex, list[float]] = {}
    for weight, term in terms:
        if term.op == "add" and len(term.args) == 1:
            offsets.append(weight * term.data[0])
            weight, term = weight * term.data[1], term.args[0]
        if term.op == "const":
            offsets.append(weight * term.data)
        else:
            weights.setdefault(term, []).append(weight)
    offset = _net(offsets)
    args, data = [], [offset]
    low = high = offset
    whole = offset.is_integer()
    for term in sorted(weights, key=_by_cost):
        parts = weights[term]
        # An infinity less itself is undefined, so its terms stay apart.
        for weight in (_net(parts),) if term.finite else sorted(parts):
            if weight or not term.finite:
                args.append(term)
                data.append(float(weight))
                one, other = _scaled(weight, term.low), _scaled(weight, term.high)
                low, high = low + min(one, other), high + max(one, other)
                whole = whole and term.whole and float(weight).is_integer()
    if not args:
        return const(offset)
    if data == [0, 1]:
        return args[0]
    if not all(map(math.isfinite, data)):
        return make("add", tuple(args), tuple(data), finite=False)
    return make("add", tuple(args), tuple(data), low, high, whole)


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
        if factor.op == "add" and len(factor.args) == 1 and not factor.data[0]:
            numbers.append(factor.data[1])
            factor = factor.args[0]
        if factor.op != "const":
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
    low, high, whole = args[0].low, args[0].high, args[0].whole
    for arg in args[1:]:
        whole = whole and arg.whole
        if low >= 0 and arg.low >= 0:
            low, high = _scaled(low, arg.low), _scaled(high, arg.high)
        else:
            corners = [_scaled(a, b) for a in (low, high) for b in (arg.low, arg.high)]
            low, high = min(corners), max(corners)
    if len(args) == 2 and args[0] is args[1]:
        low = max(low, 0.0)
    product = _folded(make("mul", tuple(args), None, low, high, whole))
    return product if weight == 1 else scale(weight, product)


def _scale_and_rest(vertex: Vertex) -> tuple[float, Vertex]:
    if vertex.op == "add" and len(vertex.args) == 1 and not vertex.data[0]:
        return vertex.data[1], vertex.args[0]
    return 1.0, vertex


def recip(divisor: Vertex) -> Vertex:
    weight, rest = _scale_and_rest(divisor)
    if rest.op == "call" and rest.data == "exp" and weight:
        return scale(1 / weight, call("exp", scale(-1, rest.args[0])))
    if rest.op == "mul" and weight and rest.depth < 20 and all(arg.low > 0 for arg in rest.args):
        return scale(1 / weight, mul(*map(recip, rest.args)))
    if 0 < divisor.low <= divisor.high or divisor.low <= divisor.high < 0:
        ends = 1 / divisor.high or TINY, 1 / divisor.low or -TINY
        return _folded(make("recip", (divisor,), None, *ends))
    guarded = divisor.op == "check" and divisor.data.domain.nonzero
    low = 0 if divisor.low >= 0 else -math.inf
    return _folded(make("recip", (divisor,), None, low, finite=guarded))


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
    if rest.op == "call" and rest.data == "exp" and weight > 0:
        return call("exp", mul(exponent, weighted([(1, rest.args[0])], math.log(weight))))
    if exponent.constant and exponent.data < 0 and not base.constant:
        return recip(power(base, const(-exponent.data)))
    low, high = -math.inf, math.inf
    if base.low >= 0:
        with np.errstate(all="ignore"):
            corners = np.power(
                [[base.low], [base.high]], [exponent.low, exponent.high], dtype=float
            )
        low, high = max(float(corners.min()), TINY * (base.low > 0)), float(corners.max())
    elif exponent.constant and exponent.data % 2 == 0:
        low = 0
    whole = base.whole and exponent.whole and exponent.low >= 0
    finite = exponent.low >= 0 or base.low > 0 or base.high < 0
    return _folded(make("pow", (base, exponent), None, low, high, whole, finite))


def call(name: str, argument: Vertex) -> Vertex:
    function = ALL_FUNCTIONS[name]
    if function.apply is np.log and argument.op == "call" and argument.data == "exp":
        return argument.args[0]
    if (function.whole and argument.whole) or (name == "abs" and argument.low >= 0):
        return argument
    low, high = function.low, function.high
    if name == "abs":
        high = max(-argument.low, argument.high)
    elif function.increasing and name != "normal_cdf":
        with np.errstate(all="ignore"):
            ends = function.apply(np.array([argument.low, argument.high], dtype=float))
        low, high = min(high, max(low, float(ends[0]))), max(low, min(high, float(ends[1])))
    whole = function.whole or (name == "abs" and argument.whole)
    finite = name != "log_or_minus_infinity" or argument.low > 0
    return _folded(make("call", (argument,), name, low, high, whole, finite))


def log_weight(weight: Vertex) -> Vertex:
    """The log of something that may be 0."""
    return call("log_or_minus_infinity", weight)


def extreme(op: str, operands: Iterable[Vertex]) -> Vertex:
    """The `min` or the `max`."""
    args = tuple(sorted(set(operands), key=_by_cost))
    if len(args) == 1:
        return args[0]
    pick = min if op == "min" else max
    low, high = pick(arg.low for arg in args), pick(arg.high for arg in args)
    return _folded(make(op, args, None, low, high, all(arg.whole for arg in args)))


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
    return _folded(make("compare", (margin,), op, 0, 1, True))


def _one_of(op: str, chooser: Vertex, entries: Sequence[Vertex]) -> Vertex:
    if chooser.constant:
        return chooser if not chooser.finite else entries[int(chooser.data)]
    if chooser.finite and all(entry is entries[0] for entry in entries):
        return entries[0]
    low, high = min(entry.low for entry in entries), max(entry.high for entry in entries)
    args = entries if op == "lookup" else reversed(entries)
    return make(op, (chooser, *args), None, low, high, all(entry.whole for entry in entries))


def select(condition: Vertex, then: Vertex, otherwise: Vertex) -> Vertex:
    if otherwise is ZERO and then.safe:
        return mul(condition, then)
    if then is ZERO and otherwise.safe:
        return mul(negation(condition), otherwise)
    return _one_of("select", condition, (otherwise, then))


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
    return _one_of("lookup", index, entries)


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
    low, high, whole = value.low, value.high, value.whole
    if value is tested:
        low, high = (min(max(end, domain.low), domain.high) for end in (low, high))
        whole |= domain.whole
        if tested.constant:  # it fails wherever it is reached, and must not fold away
            low, high = domain.low, domain.high
    return make("check", (tested, value), demand, low, high, whole)


def draw(family: Family, u: Vertex, *parameters: Vertex) -> Vertex:
    """The quantile at `u`. `Distribution.at` is the way in: it takes location and scale out."""
    if family is BERNOULLI and parameters[0].binary:
        return parameters[0]
    if family.name == "categorical" and ONE in parameters:
        return const(parameters.index(ONE))
    return _folded(make("draw", (u, *parameters), family, *family.ends(parameters), family.whole))


def cdf(family: Family, x: Vertex, *parameters: Vertex) -> Vertex:
    return _folded(make("cdf", (x, *parameters), family, 0, 1))


def log_density(family: Family, x: Vertex, *parameters: Vertex) -> Vertex:
    return _folded(make("log_density", (x, *parameters), family, finite=False))


def over_units(op: str, value: Vertex, *others: Vertex, data: Any = None) -> Vertex:
    """The `average`, or the `quantile` with a weight and a level, of `value` in each world."""
    if not value.unit and not any(other.unit for other in others):
        return value
    return make(op, (value, *others), data, value.low, value.high)


def average(value: Vertex) -> Vertex:
    return over_units("average", value)
