"""Which member a name with subscripts stands for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TypeVar

from sgalang.compile import calls, expressions, indexes, names
from sgalang.compile.context import Place
from sgalang.compile.frames import Along, Unfit
from sgalang.compile.scopes import Indexed, Scope
from sgalang.diagnostics import Span, did_you_mean, error
from sgalang.syntax import ast
from sgalang.syntax.members import Index, Position, member_name

D = TypeVar("D", bound=ast.Declaration)
_LISTING = ("measured", "measure", "randomized", "selected")


@dataclass(slots=True)
class Subscripted:
    """What a name with subscripts refers to, before they are worked out."""

    key: str
    series: Indexed | None
    subscripts: tuple[ast.Expr, ...]
    scope: Scope
    owner: str | None
    of_site: bool
    span: Span

    def named(self, key: str) -> ast.Name:
        if self.of_site and self.owner:
            return ast.Name(self.owner, key, span=self.span)
        return ast.Name(key, self.owner, span=self.span)


def member_named(name: ast.Name, place: Place) -> ast.Name:
    if not name.subscripts:
        return name
    found = subscripted(name, place)
    if not found.series:
        return found.named(found.key)
    pairs = zip(found.subscripts, found.series.indexes, strict=True)
    labels = [index.labels[position_in(index, each, place)] for each, index in pairs]
    return found.named(member_name(found.key, labels))


def subscripted(name: ast.Name, place: Place) -> Subscripted:
    whole, subscripts, scopes = name, name.subscripts, place.compilation.scopes
    if name.id in place.bound and not name.owner:  # an indexed name that a function was given
        given = names.unwrapped(ast.Name(name.id, span=name.span), place)[0]
        if not isinstance(given, ast.Name) or given.subscripts:
            raise error(
                f"`{name.id}` has no members", given.span, "give the name of an indexed value"
            )
        whole = given
    key, owner = whole.id, whole.owner
    if of_site := bool(owner and isinstance(scopes.base.stated(owner), ast.Query)):
        key, owner = owner or key, key  # `value.Kenya[3]`
    scope = scopes.population(ast.Name(owner, span=name.span)) if owner else place.scope
    series = scope.series(key)
    if len(subscripts) > len(series.indexes if series else ()) and (
        site := _site(subscripts[-1], place)
    ):
        series, subscripts, scope, owner = site.series(key), subscripts[:-1], site, site.name
        of_site = isinstance(site.stated(key), ast.Query)
        scopes.named.add(site)
    if series and len(subscripts) != len(series.indexes):
        stated = series.declaration.name.span.text
        message = f"`{key}` takes {len(series.indexes)} subscript{'s' * (len(series.indexes) > 1)}"
        raise error(message, name.span, f"it is declared as `{stated}`")
    if not series and key in calls.built_in_names() and not scope.find(key):
        raise error("a function takes round brackets", name.span, f"write `{key}(…)`")
    if not series and subscripts and scope.find(key):
        hint = f"declare it as `{key}[year]`, after `index year = …`; to intervene, write `[X=1]`"
        raise error(f"`{key}` has no index", name.span, hint)
    return Subscripted(key, series, subscripts, scope, owner, of_site, name.span)


def position_in(index: Index, expr: ast.Expr, place: Place) -> int:
    inner, at = names.unwrapped(expr, place)
    bound = at.bound.get(inner.id) if isinstance(inner, ast.Name) and not inner.owner else None
    if isinstance(bound, Position) and bound.index is index:
        return bound.at
    if isinstance(bound, Along) and not place.frame:
        raise Unfit
    if index.first is not None:
        if names.labels_of(expr, place):
            message = f"`{index.name}` {index.extent}, but this is a name"
            raise error(message, expr.span, "check the order of the subscripts")
        label = str(int(expressions.constant(expr, place, "a subscript", indexes.WHOLE)))
    elif isinstance(bound, Position) and bound.index.first is None:
        label = bound.label
    elif isinstance(inner, ast.If):
        holds = expressions.constant(inner.condition, at, "a subscript")
        return position_in(index, inner.then if holds else inner.otherwise, at)
    elif isinstance(inner, ast.Text):
        label = inner.value
    elif isinstance(inner, ast.Name) and (
        inner.id in index.places or not (bound or at.scope.stated(inner.id))
    ):
        label = inner.id
    else:
        hint = f"name a member: it {index.extent}; to choose by an uncertain value, use `if`"
        raise error(f"this is not a member of `{index.name}`", expr.span, hint)
    if label not in index.places:
        raise no_member(index, label, expr, place)
    return index.places[label]


def no_member(index: Index, label: str, expr: ast.Expr, place: Place) -> Exception:
    hint = "keep this branch from being taken there, as in `if t == 0 then … else …`"
    if index.first is None or isinstance(expr, ast.Number):
        hint = did_you_mean(label, index.labels) * (index.first is None) or "name one of those"
    message = f"`{index.name}` has no member {label}: it {index.extent}"
    return place.compilation.problems.once_at(expr.span, message, hint)


def resolved_in(declaration: D, place: Place) -> D:
    """With each subscript resolved. In a list of names, a series stands for its members."""

    def member(part: ast.Syntax) -> ast.Syntax | None:
        if isinstance(part, ast.Series):
            return part
        if isinstance(part, ast.StandIn):  # its value is read anew for each member
            return replace(part, name=member_named(part.name, place))
        return member_named(part, place) if isinstance(part, ast.Name) else None

    def spread(values: tuple[ast.Expr, ...]) -> tuple[ast.Expr, ...]:
        found: list[ast.Expr] = []
        for each in values:
            series = isinstance(each, ast.Name) and not each.owner and place.scope.series(each.id)
            found += [ast.Name(m, span=each.span) for m in series.members] if series else [each]
        return tuple(found)

    named = [part for part in ast.walk(declaration) if isinstance(part, ast.Name)]
    if not any(part.subscripts or place.scope.series(part.id) for part in named):
        return declaration
    new = ast.rewritten(declaration, member)
    if isinstance(new, ast.Differs):
        return replace(new, names=spread(new.names))  # type: ignore[arg-type]
    if isinstance(new, ast.Rank):
        return replace(new, queries=spread(new.queries))  # type: ignore[arg-type]
    listed = (
        replace(each, values=spread(each.values)) if each.key.id in _LISTING else each
        for each in new.attributes
    )
    return replace(new, attributes=tuple(listed))


def _site(expr: ast.Expr, place: Place) -> Scope | None:
    expr, place = names.unwrapped(expr, place)
    label = (
        expr.value if isinstance(expr, ast.Text) else expr.id if isinstance(expr, ast.Name) else ""
    )
    if bound := place.bound.get(label):
        label = bound.label if isinstance(bound, Position) and bound.index.of_sites else ""
    scope = place.compilation.scopes.by_name.get(label)
    return scope if scope and scope.site else None
