"""`types` nodes: unknown shares of response types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sgalang.compile import attributes, edges, expressions, names, nodes, tables
from sgalang.compile.context import Place
from sgalang.compile.scopes import Scope
from sgalang.data.values import table_values
from sgalang.diagnostics import did_you_mean, error
from sgalang.model import Input, NodePart, Notes
from sgalang.symbolic import build, domains
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import noise
from sgalang.symbolic.dirichlet import LIGHT_PRIOR, MOST_LISTED, Dirichlet, response, share, shares
from sgalang.symbolic.response_types import MOST_RESTRICTED, TypeSpace
from sgalang.symbolic.rewrite import substitute
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast

MOST_PARENTS = 7
MOST_VARIANTS = 512  # sets of shares: one for each way arrows may fail and confounders may be typed
_DEFAULT_WEIGHT = 4


def lower_types(
    declaration: ast.Node,
    owner: Scope,
    links: Mapping[str, edges.Link],
    confounded: list[edges.Link],
    place: Place,
) -> Vertex:
    name, span = declaration.name.id, declaration.name.span
    parents = tables.listed_parents(declaration, place)
    if attributes.levels(declaration):
        raise error("a `types` node is 0 or 1", span, "for a node with levels, use a `table`")
    if len(parents) > MOST_PARENTS:
        raise error(f"a `types` node is limited to {MOST_PARENTS} parents", span, "use a `table`")
    for parent in parents:
        if table_values(parent) != (0, 1):
            hint = "use a `table`, or a node that is true or false"
            raise error(
                "the parents of a `types` node are 0 or 1", place.parents[parent.name].span, hint
            )
    row = build.weighted((2.0**i, tables.position(p, place)) for i, p in enumerate(parents))

    variants = [NodePart("types", name)]
    variant = build.ZERO
    for parent in parents:
        if parent.name in links and links[parent.name].assumptions:
            variant = build.weighted(
                [(1, variant), (len(variants), build.negation(links[parent.name].holds))]
            )
            variants += [replace(v, without=(*v.without, parent.name)) for v in variants]
    for found in confounded:
        other = found.tail if found.head == name else found.head
        if names.node_named(ast.Name(other, span=span), place).value and _carries(
            found, name, other, place
        ):
            kind, kinds = _type_of(other, found, place)
            outcomes = (f"{code:0{kinds.bit_length() - 1}b}"[::-1] for code in range(kinds))
            groups: list[tuple[tuple[str, str], ...]] = [((other, each),) for each in outcomes]
            if found.assumptions:
                kind, groups = build.mul(found.holds, build.add(kind, build.ONE)), [(), *groups]
            variant = build.weighted([(1, variant), (len(variants), kind)])
            variants = [replace(v, among=v.among + more) for more in groups for v in variants]
            if len(variants) > MOST_VARIANTS:
                hint = "confound nodes with fewer parents, or write the common cause as a `latent`"
                raise error(f"this needs more than {MOST_VARIANTS} sets of type shares", span, hint)

    options = []
    by_edge = {at for at, p in enumerate(parents) if p.name in links and links[p.name].increasing}
    for at in by_edge:
        _check_restricted_with(owner, declaration, links[parents[at].name])
    for part in variants:
        gone = tuple(at for at, parent in enumerate(parents) if parent.name in part.without)
        prior = _prior(owner.qualified(name) + part.variant, declaration, gone, by_edge, place)
        options.append(shares(prior))
        always = tuple((at, 1) for at in range(2 ** len(parents)))
        summary = share(always, build.ZERO, options[-1])
        unknown = Input(part, "shares", summary, declaration, owner.name, Notes(), options[-1])
        place.compilation.list_unknown(unknown, place.scope)
    return response(noise(f"{name}#0"), row, variant, *options)


def _check_restricted_with(owner: Scope, declaration: ast.Node, link: edges.Link) -> None:
    """Fewer types would be other shares, of which the data on the node say nothing."""
    rising = [
        (scope, edge) for scope, _, edge in link.stated if attributes.flag(edge, "increasing")
    ]
    listed = any(each.id == link.tail for each in attributes.names(declaration, "increasing"))
    if not listed and not any(scope in owner.lineage() for scope, _ in rising):
        scope, edge = rising[0]
        message = f"`{scope.name}` shares the types of `{link.head}`, so it cannot restrict them"
        hint = f"say `increasing` where `{link.head}` is declared, or declare it again here"
        raise error(message, edge.span, hint)


def _prior(
    name: str, declaration: ast.Node, ignored: tuple[int, ...], by_edge: set[int], place: Place
) -> Dirichlet:
    order, span = list(place.parents), declaration.name.span

    def listed(key: str) -> tuple[int, ...]:
        for parent in attributes.names(declaration, key):
            if parent.id not in order:
                hint = did_you_mean(parent.id, order) or "add it to `types(…)`"
                raise error(f"`{parent.id}` is not a parent of this node", parent.span, hint)
        return tuple(
            sorted(order.index(parent.id) for parent in attributes.names(declaration, key))
        )

    rising, falling = tuple(sorted({*listed("increasing"), *by_edge})), listed("decreasing")
    if both := set(rising) & set(falling):
        raise error(f"`{order[min(both)]}` cannot be both increasing and decreasing", span)
    space = TypeSpace(
        len(order), rising, falling, attributes.flag(declaration, "interactions", True), ignored
    )
    if space.interactions and len(space.restricted) > MOST_RESTRICTED:
        hint = "add `interactions: false`, or combine some parents in a node of their own"
        raise error(
            f"at most {MOST_RESTRICTED} parents can be increasing or decreasing", span, hint
        )
    weight = min(1.0, _DEFAULT_WEIGHT / space.size)
    entry, world = declaration.attribute("prior"), Place(place.compilation, place.scope)
    if entry and len(entry.values) > 1:
        return Dirichlet(name, _weights_by_type(entry, space, world), space)
    if stated := attributes.single(declaration, "prior"):
        weight = expressions.constant(stated, world, "the prior weight", domains.POSITIVE)
        total, subject = build.const(weight * space.size), "the weight of all the types together"
        expressions.demanded(total, stated, world, domains.CASES_WORTH, subject)
        if space.size > MOST_LISTED and weight * space.size > LIGHT_PRIOR:
            message = (
                f"on each of {space.size:.3g} types, "
                f"this prior is worth {weight * space.size:.3g} cases"
            )
            raise error(message, stated.span, "leave `prior` out, so that the data can speak")
    return Dirichlet(name, (weight,), space)


def _weights_by_type(entry: ast.Attribute, space: TypeSpace, world: Place) -> tuple[float, ...]:
    """In the order of `space.listing`. Where an arrow fails, the types left keep theirs."""
    whole = replace(space, ignored=())
    if len(entry.values) != whole.size:
        hint = "give one weight for all the types"
        if whole.size <= 16:
            hint += f", or one for each of {', '.join(sorted(whole.names()))}"
        message = f"this node has {whole.size:,} types, and `prior` has {len(entry.values)} weights"
        raise error(message, entry.span, hint)
    stated = (
        expressions.constant(each, world, "a prior weight", domains.CASES_WORTH)
        for each in entry.values
    )
    by_name = dict(zip(sorted(whole.names()), stated, strict=True))
    return tuple(by_name[name] for name in space.names())


def _carries(found: edges.Link, name: str, other: str, place: Place) -> bool:
    """Whether `name` is the one with separate shares: the descendant, else the right one."""

    def descends(child: str, parent: str) -> bool:
        seen: set[str] = set()
        pending = [child]
        while pending:
            declared = place.scope.find(pending.pop())
            equation = getattr(declared and declared[0], "value", None)
            if declared and isinstance(declared[0], ast.Node) and equation:
                read = {part.id for part in ast.walk(equation) if isinstance(part, ast.Name)} - seen
                seen |= read
                pending += read
        return parent in seen

    return descends(name, other) or (found.head == name and not descends(other, name))


def _type_of(other: str, found: edges.Link, place: Place) -> tuple[Vertex, int]:
    """A code for the unit's type of the node `other`, and how many codes there are."""
    mechanism = nodes.built(place.compilation, place.scope, other).mechanism
    if mechanism.template.op is not ops.RESPONSE:
        hint = "write the common cause as a `latent`, and name it as a parent of both"
        raise error(
            "`<->` joins two `types` nodes, or two with no equation", found.stated[-1][1].span, hint
        )
    rows = 2 ** len(mechanism.parents)
    if 2**rows > MOST_VARIANTS:
        hint = "write the common cause as a `latent`, and name it as a parent of both"
        raise error(
            f"`{other}` has too many types for each to have shares", found.stated[-1][1].span, hint
        )

    def outcome(row: int) -> Vertex:
        setting = {
            nodes.placeholder(p): build.const(row >> i & 1) for i, p in enumerate(mechanism.parents)
        }
        return substitute(mechanism.template, setting)

    return build.weighted((2.0**row, outcome(row)) for row in range(rows)), 2**rows
