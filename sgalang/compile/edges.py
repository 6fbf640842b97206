"""The edges into each node, and what the node reads where they fail."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sgalang.compile import attributes, distributions, inputs, names
from sgalang.compile.context import Compilation, Place
from sgalang.compile.scopes import Scope
from sgalang.diagnostics import error
from sgalang.model import Input
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic.build import noise
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast
from sgalang.syntax.printer import format_expression

Stated = tuple[Scope, ast.Arrow, ast.Edge]


@record()
class Link:
    """All that one population's edges say of one arrow, inherited ones first."""

    tail: str
    head: str
    bidirected: bool
    stated: tuple[Stated, ...]
    assumptions: tuple[Input, ...]

    @property
    def holds(self) -> Vertex:
        return build.mul(build.ONE, *(assumption.value for assumption in self.assumptions))

    @property
    def increasing(self) -> bool:
        return any(attributes.flag(edge, "increasing") for _, _, edge in self.stated)

    @property
    def stand_ins(self) -> list[tuple[ast.Edge, ast.StandIn | None]]:
        """For each uncertain edge, its own `else` or the one that it inherits."""
        found, latest = [], None
        for _, _, edge in self.stated:
            if edge.support:
                latest = edge.stand_in or latest
                found.append((edge, latest))
        return found

    @property
    def stand_in_text(self) -> str:
        stand_in = self.stand_ins[-1][1]
        return format_expression(stand_in.value) if stand_in else "0"


def hurdles(scope: Scope, arrow: str) -> list[Stated]:
    """The edges for one arrow that `scope` has, from `base` down."""
    found: list[Stated] = []
    for owner in reversed(list(scope.lineage())):
        own = [(owner, written, edge) for written, edge in owner.edges.get(arrow, ())]
        if any(attributes.flag(edge, "independent") for _, _, edge in own):
            found = []
        found += own
    return found


def arrows_into(compilation: Compilation, scope: Scope, head: str) -> list[str]:
    """The names of the arrows that edges state into `head`; a `<->` leads into both its ends."""
    key = "arrows", scope
    if key not in compilation.cache:
        into: dict[str, dict[str, None]] = {}
        for owner in scope.lineage():
            for name, ((arrow, _), *_) in owner.edges.items():
                for end in (arrow.head, arrow.tail) if arrow.bidirected else (arrow.head,):
                    into.setdefault(end.id, {})[name] = None
        compilation.cache[key] = into
    return sorted(compilation.cache[key].get(head, ()))


def link(compilation: Compilation, scope: Scope, arrow: str) -> Link:
    stated = hurdles(scope, arrow)
    uncertain = [
        inputs.edge_input(compilation, scope, s, edge) for s, _, edge in stated if edge.support
    ]
    first = stated[0][1]
    return Link(first.tail.id, first.head.id, first.bidirected, tuple(stated), tuple(uncertain))


def by_parent(
    stated: Sequence[Link], head: str, parents: Iterable[str], scope: Scope
) -> dict[str, Link]:
    """The link from each parent that has one. An edge between series serves all their members."""
    tails: dict[str, list[Link]] = {}
    for each in stated:
        tails.setdefault(each.tail, []).append(each)
    found = {}
    for parent in parents:
        whole = declared.stated_name if (declared := scope.stated(parent)) else parent
        if own := [each for tail in dict.fromkeys((whole, parent)) for each in tails.get(tail, ())]:
            edges = tuple(edge for each in own for edge in each.stated)
            assumptions = tuple(one for each in own for one in each.assumptions)
            found[parent] = Link(parent, head, False, edges, assumptions)
    return dict(sorted(found.items(), key=lambda pair: f"{pair[0]}->"))


def check_edge(edge: ast.Edge, place: Place) -> None:
    for arrow in edge.arrows:
        place.compilation.problems.each(
            (arrow.tail, arrow.head), lambda n: names.node_or_series(n, place)
        )
        if arrow.bidirected and arrow.tail == arrow.head:
            raise error("a node cannot be confounded with itself", arrow.span)
        for end in (
            e for e in (arrow.tail, arrow.head) if arrow.bidirected and place.scope.series(e.id)
        ):
            hint = (
                f"name a member, such as `{place.scope.members(end.id)[0]}`, or use a `latent` node"
            )
            raise error("`<->` joins two nodes, and this is a series", end.span, hint)
    if edge.support and len(edge.arrows) > 1:
        raise error(
            "a chain takes no support", edge.support.span, "give each uncertain arrow its own line"
        )
    for key in ("shared", "keep", "increasing"):
        attributes.flag(edge, key)
    if attributes.for_each_population(edge) and attributes.flag(edge, "shared"):
        raise error(
            "an edge cannot be both shared and drawn for each population", edge.span, "keep one"
        )
    if stand_in := edge.stand_in:
        arrow = edge.arrows[0]
        head = names.node_or_series(arrow.head, place)
        if not edge.support:
            raise error("a certain arrow takes no `else`", stand_in.span, "give it a `support`")
        if arrow.bidirected or head.value is None or attributes.form_of(head) == "types":
            raise error(
                "where this arrow fails it is simply absent", stand_in.span, "remove the `else`"
            )
        if stand_in.name != arrow.tail:
            hint = f"write `else {arrow.tail.id} {stand_in.form} …`"
            raise error("`else` gives a stand-in for the arrow's parent", stand_in.name.span, hint)


def as_read(parent: Vertex, found: Link, child: ast.Node, place: Place) -> Vertex:
    """The parent, or its stand-in in the worlds where the arrow fails."""
    levels = attributes.levels(names.node_or_series(found.stated[0][1].tail, place))
    for assumption, (_, stand_in) in zip(found.assumptions, found.stand_ins, strict=True):
        value = build.ZERO
        if stand_in:
            own = Place(
                place.compilation, place.scope, "equation", owner=f"{found.tail}->{found.head}"
            ).within(child)
            if stand_in.form == "=":
                value = names.among(stand_in.value, levels, own)
            else:
                own = own.but(
                    bound={**own.bound, **{level: build.const(i) for i, level in enumerate(levels)}}
                )
                value = distributions.lower_distribution(stand_in.value, own).at(noise(own.owner))
            for node in own.parents.values():
                hint = "write a number, a parameter or a distribution"
                raise error("a stand-in cannot read a node", node.span, hint)
        parent = build.select(assumption.value, parent, value)
    return parent
