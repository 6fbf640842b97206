"""`mean`, `sd` and `percentile`: a world value, summed up over worlds."""

from __future__ import annotations

from sgalang.compile import calls, expressions, queries
from sgalang.compile.context import Place
from sgalang.diagnostics import SgaError, error
from sgalang.symbolic import build, domains
from sgalang.symbolic.summaries import summary
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast

NAMES = ("mean", "sd", "percentile")


def lower_summary(call: ast.Call, place: Place) -> Vertex:
    name = call.function.id
    if not place.across:
        raise misplaced(call)
    calls.check_count(call, *["value", "level"][: 1 + (name == "percentile")])
    value = expressions.lower(call.arguments[0], place.but(kind="query", settings=()))
    level = 0.0
    if name == "percentile":
        level = expressions.constant(
            call.arguments[1], place, "the level", domains.OPEN_PROBABILITY
        )
    if value.constant:
        return build.ZERO if name == "sd" else value
    return summary(name, queries.determined(value, call, f"`{name}`"), level)


def misplaced(expr: ast.Expr) -> SgaError:
    message = f"`{expr.span.text}` sums up over worlds, so only a query or an option can read it"
    return error(message, expr.span, "use the uncertain value itself; among units, write `E(…)`")
