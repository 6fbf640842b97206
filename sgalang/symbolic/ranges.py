"""Interval arithmetic: what is known of each operation's value, from its arguments alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.symbolic.functions import ALL_FUNCTIONS
from sgalang.symbolic.vertex import ANYTHING, TINY, Range, RangeRule, Vertex

Args = Sequence[Vertex]
UNBOUNDED: Range = (-math.inf, math.inf, False, False)


def always(known: Range) -> RangeRule:
    return lambda _args, _data: known


def of_first(args: Args, _: Any) -> Range:
    return args[0].low, args[0].high, args[0].whole, True


def of_summary(args: Args, _: Any) -> Range:
    return args[0].low, args[0].high, False, True


def over_worlds(args: Args, data: tuple[str, float]) -> Range:
    return (0, math.inf, False, True) if data[0] == "sd" else of_summary(args, data)


def constant(_: Args, value: float) -> Range:
    if math.isnan(value):
        return UNBOUNDED
    return value, value, value.is_integer(), math.isfinite(value)


def _scaled(a: float, b: float) -> float:
    """The product of two ends of ranges: 0 times infinity is 0, and nothing else rounds to 0."""
    if not a or not b:
        return 0.0
    product = a * b
    return math.copysign(TINY, product) if -TINY < product < TINY else product


def add(args: Args, data: tuple[float, ...]) -> Range:
    if not all(map(math.isfinite, data)):
        return UNBOUNDED
    low = high = data[0]
    whole = data[0].is_integer()
    for weight, term in zip(data[1:], args, strict=True):
        one, other = _scaled(weight, term.low), _scaled(weight, term.high)
        low, high = low + min(one, other), high + max(one, other)
        whole = whole and term.whole and weight.is_integer()
    return low, high, whole, True


def mul(args: Args, _: None) -> Range:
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
    return low, high, whole, True


def recip(args: Args, _: None) -> Range:
    [divisor] = args
    if 0 < divisor.low <= divisor.high or divisor.low <= divisor.high < 0:
        return 1 / divisor.high or TINY, 1 / divisor.low or -TINY, False, True
    guarded = divisor.op.checks and divisor.data.domain.nonzero
    return 0 if divisor.low >= 0 else -math.inf, math.inf, False, guarded


def power(args: Args, _: None) -> Range:
    base, exponent = args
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
    return low, high, whole, exponent.low >= 0 or base.low > 0 or base.high < 0


def call(args: Args, name: str) -> Range:
    [argument], function = args, ALL_FUNCTIONS[name]
    low, high = function.low, function.high
    if name == "abs":
        high = max(-argument.low, argument.high)
    elif function.increasing and name != "normal_cdf":
        with np.errstate(all="ignore"):
            ends = function.apply(np.array([argument.low, argument.high], dtype=float))
        low, high = min(high, max(low, float(ends[0]))), max(low, min(high, float(ends[1])))
    whole = function.whole or (name == "abs" and argument.whole)
    return low, high, whole, name != "log_or_minus_infinity" or argument.low > 0


def extreme(pick: Any) -> RangeRule:
    def rule(args: Args, _: None) -> Range:
        whole = all(arg.whole for arg in args)
        return pick(arg.low for arg in args), pick(arg.high for arg in args), whole, True

    return rule


def one_of(args: Args, _: None) -> Range:
    return any_of(args[1:], None)


def any_of(entries: Args, _: None) -> Range:
    low, high = min(entry.low for entry in entries), max(entry.high for entry in entries)
    return low, high, all(entry.whole for entry in entries), True


def check(args: Args, demand: Any) -> Range:
    (tested, value), domain = args, demand.domain
    if value is not tested:
        return value.low, value.high, value.whole, True
    low, high = (min(max(end, domain.low), domain.high) for end in (value.low, value.high))
    if tested.constant:  # it fails wherever it is reached, and must not fold away
        low, high = domain.low, domain.high
    return low, high, value.whole or domain.whole, True


def draw(args: Args, family: Any) -> Range:
    low, high = family.ends(args[1:])
    return low, high, family.whole, True


def share(args: Args, cube: Any) -> Range:
    return TINY if all(option.data.mass(cube) for option in args[1:]) else 0, 1, False, True


def unstated(_: Args, values: int | None) -> Range:
    return (0, values - 1, True, True) if values else ANYTHING


def stated(_: Args, data: tuple[int, Range]) -> Range:
    return data[1]


def pack(_: Args, program: Any) -> Range:
    return -math.inf, math.inf, False, program.range[3]


def member(args: Args, _: int) -> Range:
    low, high, whole, _finite = args[0].data.range
    return low, high, whole, True


def reduced(args: Args, function: str) -> Range:
    body, count = args[1], args[0].data[1]
    if function == "sum":
        return _scaled(count, body.low), _scaled(count, body.high), body.whole, True
    if function != "product":
        return of_first([body], None)
    with np.errstate(all="ignore"):
        most = float(np.float64(max(-body.low, body.high)) ** count)
    return 0 if body.low >= 0 else -most, max(most, TINY), body.whole, True


def contracted(args: Args, _: None) -> Range:
    (low, high, whole, _finite), count = mul(args[1:], None), args[0].data[1]
    return _scaled(count, low), _scaled(count, high), whole, True
