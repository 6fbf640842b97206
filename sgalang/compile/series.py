"""`sum`, `product`, `min` and `max` over an index, or over whole numbers up to an uncertain end."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from sgalang.compile import arrays, expressions, indexes, sizes
from sgalang.compile.context import Argument, Place
from sgalang.compile.frames import Along, Unfit
from sgalang.diagnostics import SgaError, error
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays import contraction, graph
from sgalang.symbolic.arrays.axes import is_known, positions
from sgalang.symbolic.kernels import FAR
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast
from sgalang.syntax.members import Position

_JOINED = {
    "sum": lambda terms: build.add(build.ZERO, *terms),
    "product": lambda terms: build.mul(build.ONE, *terms),
    "min": lambda terms: build.least(*terms),
    "max": lambda terms: build.greatest(*terms),
}
_NEUTRAL = {
    "sum": build.ZERO,
    "product": build.ONE,
    "min": build.const(math.inf),
    "max": build.const(-math.inf),
}


def lower_series(series: ast.Series, place: Place) -> Vertex:
    if place.frame:
        return _as_array(series, place)
    size = place.compilation.formulas.terms(series)
    if size > sizes.FEW_TERMS and (size > 4 * sizes.AFFORDABLE or _reads_large(series, place)):
        found = arrays.as_one_number(series, partial(_as_array, series), place)
        return found or _written_out(series, place)
    return _written_out(series, place)


def _reads_large(expr: ast.Expr, place: Place) -> bool:
    for name in place.compilation.formulas.names_in(expr):
        bound = None if name.owner else place.bound.get(name.id)
        scope = place.compilation.scopes.by_name.get(name.owner or "", place.scope)
        if isinstance(bound, Argument):
            if _reads_large(bound.expr, bound.place):
                return True
        elif (series := scope.series(name.id)) and series.is_large:
            return True
    return False


def _as_array(series: ast.Series, place: Place) -> Vertex:
    assert place.frame
    counts, index = build.ONE, None
    if series.last is None:
        index = indexes.index_named(series.first, place)
        if index.of_sites:
            raise Unfit
        frame = place.frame.along(len(index.labels))
        at = positions(frame.axes[-1])
    else:
        start, end = (_end(each, place) for each in (series.first, series.last))
        first = start if is_known(start) else build.const(start.low)
        reach = place.frame.settled(build.subtract(end, first))
        _check_length(series, int(first.low), int(first.low + reach.high))
        frame = place.frame.along(max(int(reach.high) + 1, 1))
        at = graph.folded(build.add(first, positions(frame.axes[-1])))
        sides = (build.compare(">=", at, start), build.compare("<=", at, end))
        last = end if is_known(end) else build.const(end.high)
        frame = frame.where(graph.folded(build.compare("<=", at, last)))
        counts = graph.folded(build.mul(*sides))
    neutral = _NEUTRAL[series.function]
    if not neutral.finite and counts is not build.ONE:
        sure = build.compare("<=", *(_certain(e, h) for e, h in ((start, True), (end, False))))
        if place.frame.settled(sure) is not build.ONE:
            raise _of_nothing(series)
        neutral = build.const(math.copysign(FAR, neutral.data))
    if not frame.is_reached:
        return neutral
    own = place if is_known(counts) else place.branch()
    bound = {**place.bound, series.index.id: Along(index, at)}
    body = expressions.lower(series.body, own.but(bound=bound, in_series=True, frame=frame))
    if series.function in ("min", "max") and body.bounded:
        neutral = build.const(body.high if series.function == "min" else body.low)
    terms = graph.either(counts, body, neutral) if counts is not build.ONE else body
    if series.function == "sum":
        return contraction.total(frame.axes[-1], terms)
    return graph.reduced(series.function, frame.axes[-1], terms)


def _certain(end: Vertex, is_start: bool) -> Vertex:
    """The end as far in as it may lie."""
    return end if is_known(end) else build.const(end.high if is_start else end.low)


def _of_nothing(series: ast.Series) -> SgaError:
    hint = "give it a term that is always there, as in `for t in 1 to max(n, 1)`"
    return error(f"this `{series.function}` may be of nothing", series.span, hint)


def _written_out(series: ast.Series, place: Place) -> Vertex:
    values: Sequence[Vertex | Position]
    if series.last is None:
        index = indexes.index_named(series.first, place)
        values = [Position(index, at) for at in range(len(index.labels))]
        included = [build.ONE] * len(values)
    else:
        values, included = _counted(series, series.last, place)
    compilation, terms = place.compilation, []
    for at, (value, counts) in enumerate(zip(values, included, strict=True)):
        before, own = compilation.terms, place if counts is build.ONE else place.branch()
        own = own.but(bound={**place.bound, series.index.id: value}, in_series=True)
        terms.append(expressions.lower(series.body, own))
        # The first term may pay for names that it is the first to use, so the second is the guide.
        to_come = (compilation.terms - before) * (len(values) - 2) * (at == 1)
        if to_come > sizes.MOST_TERMS and not expressions.has_subscripts(series.body, place):
            compilation.spend(to_come, series.span)
    pairs = list(zip(included, terms, strict=True))
    neutral = {"sum": build.ZERO, "product": build.ONE}.get(series.function)
    if not (neutral := neutral or next((t for counts, t in pairs if counts is build.ONE), None)):
        raise _of_nothing(series)
    return _JOINED[series.function]([build.select(counts, t, neutral) for counts, t in pairs])


def _counted(series: ast.Series, last: ast.Expr, place: Place) -> tuple[list[Vertex], list[Vertex]]:
    """Each whole number that it may reach, and whether it does."""
    start, end = (_end(each, place) for each in (series.first, last))
    low, high = int(start.low), int(end.high)
    _check_length(series, low, high)
    numbers = [build.const(number) for number in range(low, high + 1)]
    return numbers, [
        build.mul(
            build.ONE if each.data >= start.high else build.compare(">=", each, start),
            build.ONE if each.data <= end.low else build.compare("<=", each, end),
        )
        for each in numbers
    ]


def _check_length(series: ast.Series, low: int, high: int) -> None:
    plain = not any(
        isinstance(part, ast.Name) for e in (series.first, series.last) if e for part in ast.walk(e)
    )
    if high < low - 1 and plain:
        message = f"this {series.function} runs from {low} down to {high}"
        raise error(message, series.span, "put the lower end first")
    if high - low >= sizes.MOST_IN_AN_INDEX:
        limit = f"{sizes.MOST_IN_AN_INDEX:,}"
        raise error(f"this {series.function} is past the limit of {limit} terms", series.span)


def _end(expr: ast.Expr, place: Place) -> Vertex:
    value = expressions.lower(expr, place.but(across=False))
    if value.constant:
        return build.const(expressions.constant(expr, place, "an end of a sum", indexes.WHOLE))
    if value.op is ops.NUMBERS:
        return expressions.demanded(
            value, expr, place.but(in_branch=False), indexes.WHOLE, "an end of a sum"
        )
    if not (value.whole and value.bounded):
        text = expr.span.text if value.whole else f"round({expr.span.text})"
        hint = (
            f"write `{text}`" if value.bounded else f"write `clip({text}, 0, 50)`, with its limits"
        )
        raise error("an uncertain end must be a whole number within limits", expr.span, hint)
    return value
