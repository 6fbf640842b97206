"""Queries, and the decisions and ranks that are made of them."""

from __future__ import annotations

from sgalang.compile import arrays, attributes, averages, calls, expressions, likelihood, names
from sgalang.compile.context import Compilation, Place, asking
from sgalang.compile.couplings import extremes
from sgalang.compile.fitting import level_named
from sgalang.compile.scopes import Scope, kind_of
from sgalang.diagnostics import did_you_mean, error
from sgalang.model import Case, Outcome, Query, Rank
from sgalang.symbolic import build
from sgalang.symbolic.loose import undetermined_averages
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast


def query_of(compilation: Compilation, declaration: ast.Query, reader: Scope) -> Query:
    """The query; of one that is asked in each site, that of the site which reads it."""
    asked = compilation.scopes.asked_in(declaration)
    scope = reader if declaration.each else asked[0]

    def work() -> Query:
        place = asking(compilation, declaration, scope)
        name = f"{declaration.name.id}.{scope.name}" if declaration.each else declaration.name.id
        notes, expr = expressions.notes_of(declaration, place), declaration.value
        if isinstance(expr, ast.Call) and expr.function.id == "case":
            value, case = _case(expr, place)
            determined(value, expr, "`case`")
            return Query(name, value, False, declaration, scope.name, notes, case=case)
        if isinstance(expr, ast.Call) and expr.function.id == "distribution":
            calls.check_count(expr, "value")
            units = averages.units_of(expr, place)
            value = expressions.lower(expr.arguments[0], units.place)
            outcome = Outcome(*units.whole(value))
            return Query(name, units.mean(value), False, declaration, scope.name, notes, outcome)
        member = declaration.member
        if member and (whole := arrays.of_query(compilation, declaration, scope)):
            traces, value = compilation.traces, whole.member(member.positions)
            traces[declaration.name.id, scope] = traces[member.series, scope]
            claim = value.binary and names.is_claim(expr, place)
        else:
            value = expressions.lower(expr, place)
            claim = names.is_claim(expr, place)
        ends = None
        if undetermined_averages(value):
            ends = extremes(value, expr.span)
        return Query(name, value, claim, declaration, scope.name, notes, ends=ends)

    return compilation.once("query", scope, declaration.name, work)


def usable(
    compilation: Compilation, declaration: ast.Query, reader: Scope, name: ast.Name
) -> Query:
    """The query, if it has a value in each world for something else to use."""
    asked = compilation.scopes.asked_in(declaration)
    if declaration.each and reader not in asked:
        hint = f"name one, as in `{name.id}.{asked[0].name}`" if asked else ""
        raise error(f"`{name.id}` has a value for each site", name.span, hint)
    query = query_of(compilation, declaration, reader)
    if query.case or query.outcome:
        hint = "use `E(…)` or `P(…)`, which have a value in each world"
        raise error(
            f"`{name.id}` already averages over worlds, so nothing can be built on it",
            name.span,
            hint,
        )
    return query


def _case(call: ast.Call, place: Place) -> tuple[Vertex, Case]:
    calls.check_count(call, "event")
    first = call.given[0] if call.given else None
    found = place.scope.find(first.id) if isinstance(first, ast.Name) and not first.owner else None
    if found and isinstance(found[0], ast.Data):
        if len(call.given) > 1:
            raise error("all that is known of this case belongs in its `data`", call.given[1].span)
        return likelihood.own_case(call, found[0], place)
    units = averages.units_of(call, place)
    event = expressions.truth(call.arguments[0], units.place)
    if units.observed:
        hint = "condition on a range, with `<` and `>`"
        raise error(
            "`case` cannot take an exact value of a continuous node",
            units.observed[0][0].span,
            hint,
        )
    return units.mean(event), Case(event, units.total(build.ONE), None)


def determined(value: Vertex, expr: ast.Syntax, what: str) -> Vertex:
    """`value`, unless the file only bounds it."""
    for average in undetermined_averages(value):
        hint = (
            "if units keep their order whatever the parents, "
            f"add `{{ ranks: fixed }}` to `{average.data.name}`"
        )
        raise error(f"{what} needs a number, but the file only bounds this", expr.span, hint)
    return value


def lower_rank(compilation: Compilation, declaration: ast.Rank) -> Rank:
    place = Place(compilation, compilation.scopes.base)
    ranked: list[str] = []
    for name in declaration.queries:
        found, scope = names.declared(name, place)
        if not isinstance(found, ast.Query):
            raise error(f"`{name.id}` is {kind_of(found)}, and `rank` takes queries", name.span)
        for site in [scope] if name.owner else compilation.scopes.asked_in(found):
            query = usable(compilation, found, site, name)
            determined(query.value, name, "a rank")
            ranked.append(query.name)
    if len(set(ranked)) < max(2, len(ranked)):
        raise error("`rank` takes two or more different queries", declaration.name.span)
    by = attributes.single(declaration, "by")
    word = by.id if isinstance(by, ast.Name) else "" if by else "mean"
    if by and word != "mean" and level_named(word) is None:
        hint = (
            did_you_mean(word, ("mean", "median"))
            or "write `mean`, `median` or a percentile such as `p10`"
        )
        raise error(f"queries cannot be ranked by `{by.span.text}`", by.span, hint)
    shrink, notes = attributes.flag(declaration, "shrink"), expressions.notes_of(declaration, place)
    return Rank(declaration.name.id, tuple(ranked), level_named(word), shrink, declaration, notes)
