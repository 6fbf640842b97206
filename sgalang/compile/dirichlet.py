"""Shares that add up to 1, by stick-breaking: each takes a beta part of what is left."""

from __future__ import annotations

from sgalang.compile import expressions, lists
from sgalang.compile.context import Place
from sgalang.diagnostics import error
from sgalang.symbolic import build, domains, families
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast
from sgalang.syntax.members import Member, Position, member_name


def is_dirichlet(expr: ast.Expr, place: Place) -> bool:
    named = isinstance(expr, ast.Call) and expr.function.id == "dirichlet"
    return named and "dirichlet" not in place.compilation.scopes.functions


def lower_share(declaration: ast.Param, place: Place) -> tuple[Vertex, Vertex | None]:
    """One member's share, and its own draw, which the last share lacks."""
    call, member = declaration.value, declaration.member
    assert isinstance(call, ast.Call)
    if not member or call.given:
        hint = f"write `index state = …` and `param {declaration.stated_name}[state] ~ …`"
        raise error("`dirichlet` gives a share to each member of an index", call.span, hint)
    *row, own = member.positions
    rows, prefix = tuple(each.label for each in row), place.owner.removesuffix(declaration.name.id)
    key, cache = ("shares", place.scope, call.span, prefix, rows), place.compilation.cache
    if key not in cache:
        names = (prefix + member_name(member.series, (*rows, each)) for each in own.index.labels)
        counts = _counts(call, member, place)
        cache[key] = (
            _broken(counts, [build.source(name) for name in names]),
            dict(place.reads or {}),
        )
    shares, reads = cache[key]
    if place.reads is not None:
        place.reads.update(reads)
    found: tuple[Vertex, Vertex | None] = shares[own.at]
    return found


def _broken(counts: list[Vertex], draws: list[Vertex]) -> list[tuple[Vertex, Vertex | None]]:
    left, last = build.ONE, max(at for at, count in enumerate(counts) if count is not build.ZERO)
    shares = []
    for at, (count, u) in enumerate(zip(counts, draws, strict=True)):
        drawn = at < last and count is not build.ZERO
        part = build.const(at == last)
        if drawn:
            part = build.draw(families.BETA, u, count, build.add(*counts[at + 1 :]))
        shares.append((build.mul(left, part), u if drawn else None))
        left = build.mul(left, build.negation(part))
    return shares


def _counts(call: ast.Call, member: Member, place: Place) -> list[Vertex]:
    *row, own = member.positions
    index, stated, variable = own.index, call.arguments, member.variables[-1]
    if len(stated) == 1 and len(index.labels) > 1:
        stated = (_count_of_member(stated[0], member, place),) * len(index.labels)
    elif len(stated) != len(index.labels):
        message = f"this lists {len(stated)}, but `{index.name}` has {len(index.labels)} members"
        raise error(message, call.span, f"give a count for each: it {index.extent}")
    counts = []
    for at, expr in enumerate(stated):
        position = Position(index, at)
        if isinstance(expr, ast.Bracketed):
            rows = row if isinstance(expr.items[0], ast.Bracketed) else []
            expr = lists.item(expr, [*rows, position])
        here = place.but(bound={**place.bound, variable: position})
        count = expressions.lower(expr, here)
        domain = domains.NOT_NEGATIVE if count.constant else domains.POSITIVE
        counts.append(expressions.demanded(count, expr, here, domain, "a count of `dirichlet`"))
    if all(count is build.ZERO for count in counts):
        hint = "give some member a count; a state that nobody leaves has its count on itself"
        raise error(
            f"every count is 0 for {member_name(member.series, (p.label for p in row))}",
            call.span,
            hint,
        )
    return counts


def _count_of_member(expr: ast.Expr, member: Member, place: Place) -> ast.Expr:
    """An indexed name, with the subscripts that it leaves out: the declaration's own last ones."""
    if not isinstance(expr, ast.Name):
        return expr
    scope = place.compilation.scopes.by_name.get(expr.owner or "", place.scope)
    missing = len(series.indexes) - len(expr.subscripts) if (series := scope.series(expr.id)) else 0
    own = (ast.Name(each, span=expr.span) for each in member.variables[-missing:] if missing > 0)
    return ast.Name(expr.id, expr.owner, (*expr.subscripts, *own), span=expr.span)
