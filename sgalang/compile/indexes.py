"""Put the members of each indexed name in its place, so that all else sees plain declarations."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sgalang.compile import attributes, expressions, subscripts
from sgalang.compile.context import Compilation, Place
from sgalang.compile.formulas import heading
from sgalang.compile.lists import item
from sgalang.compile.problems import GiveUp
from sgalang.compile.scopes import Indexed, Scope, kind_of
from sgalang.compile.sizes import MOST_IN_AN_INDEX, MOST_MEMBERS
from sgalang.diagnostics import did_you_mean, error
from sgalang.symbolic.arrays.graph import MOST_POSITIONS
from sgalang.symbolic.domains import Domain
from sgalang.syntax import ast
from sgalang.syntax.identity import arrow_name
from sgalang.syntax.members import Index, Member, every_member, member_name

WHOLE = Domain("a whole number", whole=True)
# These name nodes and parameters outside expressions, where nothing would resolve a subscript.
_NAMING = (
    ast.Edge,
    ast.Data,
    ast.Units,
    ast.Plan,
    ast.Identify,
    ast.Correlate,
    ast.Differs,
    ast.Rank,
    ast.Report,
)


def expand_indexes(compilation: Compilation) -> None:
    scopes, problems = compilation.scopes, compilation.problems
    every, faults, count = scopes.by_name.values(), len(problems.errors), 0
    for name, sites in scopes.sites.items():
        title = scopes.base.names[name].label
        scopes.indexes[name] = Index(name, tuple(s.name for s in sites), None, title, True)
    for declaration in (each for each in scopes.base.body if isinstance(each, ast.Index)):
        with problems.caught():
            scopes.indexes[declaration.name.id] = _index(
                declaration, Place(compilation, scopes.base)
            )
    large = compilation.formulas.large()
    for scope in every if len(problems.errors) == faults else ():
        for named in list(scope.names.values()):
            with problems.caught():
                count += _expand(named, Place(compilation, scope), MOST_MEMBERS - count, large)
    if len(problems.errors) > faults:  # each use of what failed would be a further error
        raise GiveUp
    for scope in every:
        _rebuild(scope, Place(compilation, scope))


def index_named(name: ast.Expr, place: Place) -> Index:
    scopes = place.compilation.scopes
    if not isinstance(name, ast.Name) or name.owner or name.subscripts:
        hint = "write `year` or `a in state`; an index is declared as `index year = 0 to 30`"
        raise error("the name of an index is needed here", name.span, hint)
    if name.id in scopes.indexes:
        place.compilation.used.add(scopes.base.names[name.id].name.span)
        scopes.named.update(scopes.sites.get(name.id, ()))
        return scopes.indexes[name.id]
    hint = did_you_mean(name.id, scopes.indexes) or f"declare it: `index {name.id} = 0 to 30`"
    if other := place.scope.stated(name.id):
        hint = f"for whole numbers up to it, write `index t = 1 to {name.id}`"
        raise error(f"`{name.id}` is {kind_of(other)}, not an index", name.span, hint)
    raise error(f"there is no index `{name.id}`", name.span, hint)


def _index(declaration: ast.Index, place: Place) -> Index:
    name, first = declaration.name.id, declaration.members[0]
    if isinstance(first, ast.Range) and not first.level and len(declaration.members) == 1:
        ends = (first.low, first.high)
        low, high = (int(expressions.constant(e, place, "an end of an index", WHOLE)) for e in ends)
        if high < low:
            raise error(
                f"this runs from {low} down to {high}", first.span, "put the lower end first"
            )
        if high - low >= MOST_IN_AN_INDEX:
            message = f"this is past the limit of {MOST_IN_AN_INDEX:,} members"
            raise error(message, first.span, "use longer periods")
        return Index(name, tuple(map(str, range(low, high + 1))), low, declaration.label)
    labels: dict[str, None] = {}
    for member in declaration.members:
        match member:
            case ast.Name(label, None, ()) | ast.Text(label) if label and "," not in label:
                if label in labels:
                    raise error(f"`{label}` is already a member", member.span, "list it once")
                labels[label] = None
            case _:
                hint = f"write `index {name} = 0 to 30` or `index {name} = well, sick, dead`"
                raise error("an index is a range of whole numbers, or names", member.span, hint)
    return Index(name, tuple(labels), None, declaration.label)


def _expand(declaration: ast.Named, place: Place, room: int, large: set[str]) -> int:
    """How many members it is written out as."""
    name, scope = declaration.name, place.scope
    pairs = heading(name)
    indexes = tuple(index_named(index, place) for _, index in pairs)
    variables = tuple(each.id for each, _ in pairs if isinstance(each, ast.Name))
    inherited = scope.parent.stated(name.id) if scope.parent else None
    if inherited and scope.parent:
        series = scope.parent.series(name.id)
        if (series.indexes if series else ()) != indexes:
            hint = f"an override replaces it whole: write `{inherited.name.span.text}`"
            raise error(
                f"`{name.id}` has other indexes where it is first declared", name.span, hint
            )
    if not indexes:
        if isinstance(declaration, ast.Param) and declaration.form == "from":
            hint = (
                f"a file gives a value for each member of an index: `param {name.id}[year] from …`"
            )
            raise error(f"`{name.id}` has no index", name.span, hint)
        return 0
    if len(set(variables)) < len(variables):
        hint = f"name each: `{name.id}[a in {indexes[0].name}, b in {indexes[-1].name}]`"
        raise error("two indexes here have one name", name.span, hint)
    formulas = place.compilation.formulas
    if isinstance(declaration, ast.Query):
        is_large = formulas.is_large_query(declaration, large)
    else:
        is_large = name.id in large and formulas.is_formula(declaration)
    series = Indexed(declaration, indexes, variables, is_large)
    if series.is_lazy and series.count > MOST_POSITIONS:
        message = f"this is past the limit of {MOST_POSITIONS:,} members"
        raise error(message, name.span, "use shorter indexes, or fewer of them together")
    if (count := 1 if series.is_lazy else series.count) > room:
        message = f"with this, the file is past the limit of {MOST_MEMBERS:,} members in all"
        raise error(message, name.span, "use shorter indexes, or fewer of them together")
    del scope.names[name.id]
    members = itertools.islice(_members(declaration, indexes, variables, place), count)
    scope.names |= {member.name.id: member for member in members}
    scope.indexed[name.id] = series
    return count


def _members(
    declaration: ast.Named, indexes: Sequence[Index], variables: tuple[str, ...], place: Place
) -> Iterator[ast.Named]:
    assert isinstance(declaration, ast.Param | ast.Node | ast.Query)
    name, value = declaration.name, declaration.value
    stated: dict[tuple[int, ...], ast.Expr | None] = {}
    if (
        isinstance(declaration, ast.Param)
        and isinstance(value, ast.Text)
        and declaration.form == "from"
    ):
        from sgalang.data.series import read_series

        numbers = read_series(place.compilation.program.files, value, name.id, indexes, variables)
        stated = {at: ast.Number(number, span=value.span) for at, number in numbers.items()}
        declaration = replace(declaration, form="=")
    form = getattr(declaration, "form", "=")
    for positions in every_member(indexes):
        own = stated.get(tuple(p.at for p in positions)) or (value and item(value, positions, form))
        # In a list of distributions, a number is as certain as it is anywhere.
        certain = form != "=" and own is not value and isinstance(own, ast.Number)
        changes: dict[str, Any] = {"form": "="} if certain else {}
        changes["name"] = ast.Name(
            member_name(name.id, (p.label for p in positions)), span=name.span
        )
        changes["value"] = own
        yield replace(declaration, member=Member(name.id, variables, positions), **changes)


def _rebuild(scope: Scope, place: Place) -> None:
    """The scope's tables, with members for indexed names and with their subscripts resolved."""
    body: list[ast.Declaration] = []
    for stated in scope.body:
        own: list[ast.Declaration] = [stated]
        if isinstance(stated, ast.Named) and stated.name.subscripts:
            series = scope.indexed[stated.name.id]
            own = [scope.names[n] for n in ([series.first] if series.is_lazy else series.members)]
        for each in own:
            with place.compilation.problems.caught():
                if isinstance(each, _NAMING) or attributes.form_of(each):
                    each = subscripts.resolved_in(each, place.within(each))
                body.append(each)
            if isinstance(each, ast.Named) and not isinstance(each, ast.Def):
                scope.names[each.name.id] = each
    scope.body, scope.edges = body, {}
    scope.correlations = [each for each in body if isinstance(each, ast.Correlate)]
    differing = (name for each in body if isinstance(each, ast.Differs) for name in each.names)
    scope.differing = {name.id for name in differing}
    for edge in (each for each in body if isinstance(each, ast.Edge)):
        for arrow in edge.arrows:
            scope.edges.setdefault(arrow_name(arrow), []).append((arrow, edge))
