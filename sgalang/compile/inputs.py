"""Parameters, assumptions and choices, as each population has them."""

from __future__ import annotations

from dataclasses import replace

from sgalang.compile import (
    arrays,
    attributes,
    correlations,
    dirichlet,
    distributions,
    edges,
    expressions,
    lists,
    names,
    subscripts,
)
from sgalang.compile.context import Compilation, Place, Reads
from sgalang.compile.scopes import Scope
from sgalang.compile.whole import Whole
from sgalang.diagnostics import did_you_mean, error
from sgalang.model import Input, Interval
from sgalang.symbolic import build, domains, families
from sgalang.symbolic.build import source
from sgalang.symbolic.values import possible_values
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast
from sgalang.syntax.identity import arrow_name

Declared = ast.Param | ast.Assume | ast.Choice


def input_of(compilation: Compilation, scope: Scope, declaration: Declared) -> Input:
    owner = next(s for s in scope.lineage() if s.own(declaration.name.id) is declaration)
    return _in_population(compilation, scope, owner, declaration, declaration.name)


def edge_input(compilation: Compilation, scope: Scope, owner: Scope, edge: ast.Edge) -> Input:
    """The assumption of an edge that `owner` declares, as `scope` has it."""
    arrow = edge.arrows[0]
    written = f"{arrow.tail.id}{'<->' if arrow.bidirected else '->'}{arrow.head.id}"
    return _in_population(compilation, scope, owner, edge, ast.Name(written, span=arrow.span))


def drawn_in(scope: Scope, owner: Scope, declaration: ast.Declaration) -> Scope:
    """The population whose uniform draw `scope` uses for this declaration of `owner`'s."""
    return scope if attributes.for_each_population(declaration) else owner


def _in_population(
    compilation: Compilation,
    scope: Scope,
    owner: Scope,
    declaration: Declared | ast.Edge,
    name: ast.Name,
) -> Input:
    kind = f"input of {owner.name}"

    def work() -> Input:
        drawer, inherited = drawn_in(scope, owner, declaration), None
        stream, own = drawer.qualified(name.id), name.id
        if scope is not owner and scope.parent:
            inherited = _in_population(compilation, scope.parent, owner, declaration, name)
            reads = compilation.cache["reads", kind, scope, name.id] = compilation.cache[
                "reads", kind, scope.parent, name.id
            ]
            if drawer is not scope and _reads_the_same(reads, Place(compilation, scope)):
                return inherited
            if name.id in scope.edges:  # the population's own edge has the plain name
                own += f" (from {owner.name})"
                stream = scope.qualified(own) if drawer is scope else stream
        place = Place(compilation, scope, owner=stream, reads={}).within(declaration)
        notes = expressions.notes_of(declaration, place)
        made = _lowered(Input(own, "derived", build.ZERO, declaration, scope.name, notes), place)
        compilation.guard(made.value)
        compilation.cache["reads", kind, scope, name.id] = place.reads
        return inherited if inherited and inherited.value is made.value else made

    return compilation.once(kind, scope, name, work)


def _reads_the_same(reads: Reads, place: Place) -> bool:
    """What reads an array is always lowered again, which costs no more than to find out."""
    return all(
        expr and expressions.lower(expr, place.but(tested=expr)) is value
        for expr, value in reads.items()
    )


def _lowered(blank: Input, place: Place) -> Input:
    declaration, u = blank.declaration, source(place.owner)
    if isinstance(declaration, ast.Param):
        made = _parameter(blank, declaration, u, place)
        guessed = attributes.single(declaration, "guess")
        return replace(made, guess=_guess(made, guessed, place)) if guessed else made
    if isinstance(declaration, ast.Choice):
        labels = attributes.alternatives(declaration)
        if len(labels) < 2:
            hint = f"write `choice {declaration.name.id} {{ this: 0.6; that: 0.4 }}`"
            raise error("a choice needs at least two alternatives", declaration.name.span, hint)

        stated = list(filter(None, (attributes.single(declaration, label) for label in labels)))
        weights = distributions.summing_to_one(
            stated, declaration, place, "a weight", "the weights"
        )
        value = build.draw(families.categorical(len(labels)), u, *weights)
        return replace(blank, kind="choice", value=value, source=u, alternatives=labels)
    assert isinstance(declaration, ast.Assume | ast.Edge) and declaration.support
    supporting = place.but(in_support=True)
    support = expressions.within(declaration.support, supporting, domains.PROBABILITY, "a support")
    key = f"{place.owner}.support"
    if key in place.compilation.variation.replaced and not next(place.draws):  # it has no interval
        new = _replacement(key, place)
        support = expressions.demanded(
            new, declaration.support, place, domains.PROBABILITY, "a support"
        )
    value, keep = build.draw(families.BERNOULLI, u, support), attributes.flag(declaration, "keep")
    return replace(blank, kind="assumption", value=value, source=u, support=support, keep=keep)


def _parameter(blank: Input, declaration: ast.Param, u: Vertex, place: Place) -> Input:
    compilation, expr = place.compilation, declaration.value
    if declaration.form == "~" and dirichlet.is_dirichlet(expr, place):
        for entry in filter(None, map(declaration.attribute, ("min", "max"))):
            raise error("shares cannot be cut", entry.span, "rule worlds out with `require`")
        value, own = dirichlet.lower_share(declaration, place)
        return replace(
            blank, kind="derived" if value.constant else "random", value=value, source=own
        )
    if declaration.form == "~":
        distribution = distributions.declared_distribution(declaration, place)
        value = distribution.at(correlations.level_of(declaration, distribution, u, place))
        if not value.constant:
            compilation.ranges[value] = distribution.family.ends(distribution.parameters)
        return replace(
            blank, kind="random", value=value, source=u, description=distribution.describe()
        )
    if place.owner in compilation.variation.replaced:
        return replace(blank, kind="constant", value=_replacement(place.owner, place))
    if declaration.form == "in":
        low, high = interval_ends(expr, place, False)
        value = _interval(place.owner, low, high, place)
        if not value.constant:
            compilation.ranges[value] = low, high
        return replace(
            blank, kind="interval", value=value, source=u, description=f"[{low:g}, {high:g}]"
        )
    if isinstance(expr, ast.Bracketed):
        message = "this lists values, but there is no index for them"
        raise error(message, expr.span, expressions.listing_hint(declaration.stated_name, expr))
    if isinstance(expr, ast.Range) or (
        isinstance(expr, ast.Call)
        and expr.function.id in distributions.NAMES
        and expr.function.id not in compilation.scopes.functions
    ):
        series = place.scope.series(declaration.stated_name)
        stated = getattr(series.declaration, "value", expr) if series else expr
        shown = "[…]" if isinstance(stated, ast.Bracketed) else stated.span.text
        hint = f"write `param {declaration.name.span.text} ~ {shown}`"
        raise error("an uncertain value takes `~`, not `=`", stated.span, hint)
    member = declaration.member
    whole = arrays.whole_of(compilation, place.scope, member.series) if member else None
    # The first member is lowered even if nothing reads it, and most often needs no array.
    later = member and any(position.at for position in member.positions)
    if member and later and isinstance(whole, Whole) and whole.by_members:
        place.note_array()
        return replace(blank, value=whole.member(member.positions))
    value = expressions.lower(expr, place)
    read = (part for part in ast.walk(expr) if isinstance(part, ast.Name))
    derived = not value.constant or any(
        part.owner != "row"
        and (part.owner or place.scope.stated(part.id) or part.id in place.bound)
        for part in read
    )
    return replace(blank, kind="derived" if derived else "constant", value=value)


def interval_ends(expr: ast.Expr, place: Place, of_support: bool) -> tuple[float, float]:
    if not isinstance(expr, ast.Bracketed) or len(expr.items) != 2:
        hint = attributes.comma_hint(expr.span) or "write it as `[low, high]`"
        raise error("an interval has two ends", expr.span, hint)
    domain = domains.PROBABILITY if of_support else domains.ANY
    subject = "a support" if of_support else "an end of an interval"
    low, high = (expressions.constant(end, place, subject, domain) for end in expr.items)
    if low > high:
        hint = f"put the low end first: `[{high:g}, {low:g}]`"
        raise error("this interval runs from high to low", expr.span, hint)
    return low, high


def support_interval(low: float, high: float, place: Place) -> Vertex:
    count = next(place.draws)
    name = f"{place.owner}.support{count + 1 if count else ''}"
    if name in place.compilation.variation.replaced:
        return _replacement(name, place)
    return _interval(name, low, high, place)


def _replacement(name: str, place: Place) -> Vertex:
    value = place.compilation.variation.replaced[name]
    return value if isinstance(value, Vertex) else build.const(value)


def _guess(made: Input, stated: ast.Expr, place: Place) -> float | None:
    member = made.declaration.member
    stated = lists.item(stated, member.positions) if member else stated
    if not made.uncertain:
        if place.owner in place.compilation.variation.replaced or member:
            return None
        raise error("only an uncertain value takes a `guess`", stated.span, "remove it")
    guess = expressions.constant(stated, place, "a guess")
    low, high = place.compilation.ranges.get(made.value, (made.value.low, made.value.high))
    values = possible_values(made.value)
    if values and guess not in values:
        listed = ", ".join(f"{each:g}" for each in values[:8])
        raise error(
            f"its distribution never gives {guess:g}", stated.span, f"guess one of {listed}"
        )
    if not round(low, 200) <= guess <= round(high, 15) or (made.value.whole and guess % 1):
        what = "a whole number" if made.value.whole else "a value"
        hint = f"guess {what} from {round(low, 200):g} to {high:g}, or widen the distribution"
        raise error(
            f"its distribution never gives {guess:g}", stated.span, hint.replace("inf", "infinity")
        )
    return guess


def _interval(name: str, low: float, high: float, place: Place) -> Vertex:
    u = source(name)
    interval = place.compilation.intervals.setdefault(
        name, Interval(name, u, low, high, place.owner)
    )
    if (interval.low, interval.high) != (low, high):  # its ends were overridden: a range of its own
        return _interval(f"{place.scope.name}.{name}", low, high, place)
    return build.weighted([(high - low, u)], low)


def arrow_assumption(arrow: ast.Arrow, place: Place) -> Vertex:
    """The nearest assumption about the arrow; true if the arrow is certain."""
    compilation, scope = place.compilation, place.scope
    if arrow.tail.owner:
        scope = compilation.scopes.population(ast.Name(arrow.tail.owner, span=arrow.tail.span))
    for end in (arrow.tail, arrow.head):
        names.node_or_series(replace(end, owner=None), place.but(scope=scope))
    key = arrow_name(
        replace(arrow, head=subscripts.member_named(arrow.head, place.but(scope=scope)))
    )
    stated = edges.hurdles(scope, key)
    for owner, _, edge in reversed(stated):
        if edge.support:
            compilation.used.add(edge.span)
            return edge_input(compilation, scope, owner, edge).value
    if stated:
        return build.ONE
    elsewhere = next((s.name for s in compilation.scopes.by_name.values() if key in s.edges), None)
    hint = did_you_mean(key, (k for s in scope.lineage() for k in s.edges))
    hint = f"write `({elsewhere}.{arrow.span.text.strip('()')})`" if elsewhere else hint
    hint = hint or f"declare it: `edge {arrow.tail.id} -> {arrow.head.id} support 0.7`"
    raise error(f"`{scope.name}` has no `edge` for {key}", arrow.span, hint)
