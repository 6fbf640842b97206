"""`sum`, `product`, `min` and `max` over an index, or over whole numbers up to an uncertain end."""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.compile import expressions, indexes
from sgalang.compile.context import MOST_TERMS, Place
from sgalang.diagnostics import error
from sgalang.symbolic import build
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast
from sgalang.syntax.members import Position

_JOINED = {
    "sum": lambda terms: build.add(build.ZERO, *terms),
    "product": lambda terms: build.mul(build.ONE, *terms),
    "min": lambda terms: build.least(*terms),
    "max": lambda terms: build.greatest(*terms),
}


def lower_series(series: ast.Series, place: Place) -> Vertex:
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
        if to_come > MOST_TERMS and not expressions.has_subscripts(series.body, place):
            compilation.spend(to_come, series.span)
    pairs = list(zip(included, terms, strict=True))
    neutral = {"sum": build.ZERO, "product": build.ONE}.get(series.function)
    if not (neutral := neutral or next((t for counts, t in pairs if counts is build.ONE), None)):
        hint = "give it a term that is always there, as in `for t in 1 to max(n, 1)`"
        raise error(f"this `{series.function}` may be of nothing", series.span, hint)
    return _JOINED[series.function]([build.select(counts, t, neutral) for counts, t in pairs])


def _counted(series: ast.Series, last: ast.Expr, place: Place) -> tuple[list[Vertex], list[Vertex]]:
    """Each whole number that it may reach, and whether it does."""
    start, end = (_end(each, place) for each in (series.first, last))
    low, high = int(start.low), int(end.high)
    plain = not any(
        isinstance(part, ast.Name) for e in (series.first, last) for part in ast.walk(e)
    )
    if high < low - 1 and plain:
        message = f"this {series.function} runs from {low} down to {high}"
        raise error(message, series.span, "put the lower end first")
    if high - low >= indexes.MOST_IN_AN_INDEX:
        limit = f"{indexes.MOST_IN_AN_INDEX:,}"
        raise error(f"this {series.function} is past the limit of {limit} terms", series.span)
    numbers = [build.const(number) for number in range(low, high + 1)]
    return numbers, [
        build.mul(
            build.ONE if each.data >= start.high else build.compare(">=", each, start),
            build.ONE if each.data <= end.low else build.compare("<=", each, end),
        )
        for each in numbers
    ]


def _end(expr: ast.Expr, place: Place) -> Vertex:
    value = expressions.lower(expr, place.but(across=False))
    if value.constant:
        return build.const(expressions.constant(expr, place, "an end of a sum", indexes.WHOLE))
    if not (value.whole and value.bounded):
        text = expr.span.text if value.whole else f"round({expr.span.text})"
        hint = (
            f"write `{text}`" if value.bounded else f"write `clip({text}, 0, 50)`, with its limits"
        )
        raise error("an uncertain end must be a whole number within limits", expr.span, hint)
    return value
