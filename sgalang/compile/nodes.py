"""Each node's mechanism in each population, and its value under any intervention."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace

from sgalang.compile import (
    attributes,
    distributions,
    edges,
    expressions,
    names,
    stand_ins,
    tables,
    types,
    units,
)
from sgalang.compile.context import Compilation, Place
from sgalang.compile.scopes import Scope
from sgalang.diagnostics import error
from sgalang.model import Node
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import noise
from sgalang.symbolic.domains import Domain
from sgalang.symbolic.loose import LooseNode
from sgalang.symbolic.rewrite import reading, substitute
from sgalang.symbolic.values import possible_values
from sgalang.symbolic.vertex import Vertex, leaf, leaves, make, noise_bits
from sgalang.syntax import ast

Settings = tuple[tuple[str, Vertex], ...]


@record()
class Mechanism:
    declaration: ast.Node
    template: Vertex  # the node's value, with a placeholder for each parent
    parents: tuple[str, ...]
    links: Mapping[str, edges.Link] = field(default_factory=dict)  # by parent, if it has an edge

    def given(self, parents: Mapping[str, Vertex]) -> Vertex:
        return substitute(
            self.template, {placeholder(name): parents[name] for name in self.parents}
        )

    @property
    def own_noise(self) -> int:
        read = leaves(self.template.sources & noise_bits())
        own = f"{self.declaration.name.id}#"
        return sum(u.sources for u in read if u.op is ops.NOISE and u.data.startswith(own))


@record()
class Built:
    node: Node
    mechanism: Mechanism
    value: Vertex  # with no intervention
    generation: int  # more than that of any parent


def placeholder(name: str) -> Vertex:
    return leaf(ops.PARENT, name)


def unstated(name: str, why: str, parents: Iterable[str], values: int = 0) -> Vertex:
    """Some function of its parents and its own noise. No number may depend on it."""
    read = leaf(ops.GAP, (name, why)), *map(placeholder, parents)
    return make(ops.UNSTATED, read, values)


def built(compilation: Compilation, scope: Scope, name: str) -> Built:
    found = scope.find(name)
    assert found and isinstance(found[0], ast.Node)
    declaration, owner = found[0], found[1]

    def work() -> Built:
        place = Place(compilation, scope, "equation", owner=name).within(declaration)
        mechanism = _mechanism(declaration, owner, place)
        parents = {parent: built(compilation, scope, parent) for parent in mechanism.parents}
        value = mechanism.given({parent: each.value for parent, each in parents.items()})
        levels, values = attributes.levels(declaration), None
        if levels and declaration.value:
            values = tuple(map(float, range(len(levels))))
        elif declaration.value:
            values = possible_values(value, compilation.known_values)
            if attributes.form_of(declaration) or (values and set(values) <= {0, 1}):
                values = 0.0, 1.0
        missing = attributes.single(declaration, "missing")
        # An override need not label the node again.
        labels = filter(None, (s.names[name].label for s in scope.lineage() if name in s.names))
        node = Node(
            name,
            declaration,
            replace(expressions.notes_of(declaration, place), label=next(labels, None)),
            declaration.latent,
            levels,
            values,
            names.node_named(missing, place).name.id if missing else None,
            mechanism.parents,
            attributes.flag(declaration, "adjusted"),
        )
        return Built(
            node, mechanism, value, max((p.generation + 1 for p in parents.values()), default=0)
        )

    return compilation.once("node", scope, declaration.name, work)


def ancestors(
    compilation: Compilation, scope: Scope, starts: list[str], stop: Mapping[str, object]
) -> list[Built]:
    """These nodes and their ancestors, parents first, as far as those in `stop`."""
    found: dict[str, Built] = {}
    pending = list(starts)
    while pending:
        name = pending.pop()
        if name not in found and name not in stop:
            found[name] = built(compilation, scope, name)
            pending += found[name].mechanism.parents
    return sorted(found.values(), key=lambda each: (each.generation, each.node.name))


def value_under(compilation: Compilation, scope: Scope, name: str, settings: Settings) -> Vertex:
    if not settings:
        return built(compilation, scope, name).value
    values: dict[str, Vertex] = compilation.cache.setdefault((scope, settings), dict(settings))
    changed: set[str] = compilation.cache.setdefault((scope, settings, "changed"), set(values))
    for each in ancestors(compilation, scope, [name], values):
        compilation.spend(1, each.node.declaration.span)
        reached = not changed.isdisjoint(each.mechanism.parents)
        values[each.node.name] = each.mechanism.given(values) if reached else each.value
        if reached:
            changed.add(each.node.name)
    return values[name]


def said_to_differ(scope: Scope, owner: Scope, name: str) -> bool:
    """Whether `differs` names the node, here or on the way up to where its equation stands."""
    for each in scope.lineage():
        if each is owner:
            break
        if name in each.differing:
            return True
    return False


def _mechanism(declaration: ast.Node, owner: Scope, place: Place) -> Mechanism:
    compilation, scope, name = place.compilation, place.scope, declaration.name.id
    if declaration.form == "from":
        value = units.value_from_row(declaration, place)
        if said_to_differ(scope, owner, name):
            value = _differing(name, scope, ())
        return Mechanism(declaration, value, ())
    heads = dict.fromkeys((declaration.stated_name, name))
    arrows = (arrow for head in heads for arrow in edges.arrows_into(compilation, scope, head))
    stated = [edges.link(compilation, scope, arrow) for arrow in arrows]
    directed = [found for found in stated if not found.bidirected]
    if declaration.value is None:
        for found in directed:
            names.node_or_series(found.stated[0][1].tail, place)
        tails = [tail for found in directed for tail in _tails(found, declaration, scope)]
        links = edges.by_parent(directed, name, tails, scope)
        return Mechanism(declaration, unstated(name, "has no equation", links), tuple(links), links)
    form = attributes.form_of(declaration)
    confounded = [found for found in stated if found.bidirected]
    if form and declaration.form != "~":
        raise error(
            f"`{form}` follows `~`, not `=`", declaration.value.span, f"write `node {name} ~ …`"
        )
    if form == "types":
        named = [part.id for part in ast.walk(declaration.value) if isinstance(part, ast.Name)]
        links = edges.by_parent(directed, name, named, scope)
        raw = types.lower_types(declaration, owner, links, confounded, place)
    else:
        _refuse_confounding(confounded, place)
        raw = (
            tables.lower_table(declaration, owner, place) if form else _equation(declaration, place)
        )
    for found in directed:
        _check_read(found, owner, place)
    parents = tuple(place.parents)
    links = edges.by_parent(directed, name, parents, scope)
    if said_to_differ(scope, owner, name):
        return Mechanism(declaration, _differing(name, scope, parents), parents, links)
    if form == "types":
        return Mechanism(declaration, raw, parents, links)
    read = {
        placeholder(p): edges.as_read(placeholder(p), links[p], declaration, place)
        if p in links
        else placeholder(p)
        for p in parents
    }
    template = substitute(raw, {old: new for old, new in read.items() if old is not new})
    if (
        declaration.form == "~"
        and attributes.word(declaration, "ranks", "fixed") is None
        and parents
    ):
        rising = tuple(at for at, p in enumerate(parents) if p in links and links[p].increasing)
        template = reading(
            LooseNode(name, raw, tuple(read), rising, declaration.span), template, *read.values()
        )
    return Mechanism(declaration, template, parents, links)


def _differing(name: str, scope: Scope, parents: Iterable[str]) -> Vertex:
    why = f"differs in `{scope.name}` in a way that the file does not state"
    return unstated(name, why, parents)


def _equation(declaration: ast.Node, place: Place) -> Vertex:
    assert declaration.value
    levels = attributes.levels(declaration)
    place = place.but(
        bound={**place.bound, **{level: build.const(code) for code, level in enumerate(levels)}}
    )
    if declaration.form == "=":
        names.check_labels(declaration.value, levels, place)
        value = expressions.lower(declaration.value, place)
    else:
        u = noise(f"{place.owner}#{next(place.draws)}")
        value = distributions.declared_distribution(declaration, place).at(u)
    if not levels:
        return value
    one_of = Domain(f"one of {', '.join(levels)}", 0, len(levels) - 1, whole=True)
    return expressions.demanded(value, declaration.value, place, one_of, f"`{place.owner}`")


def _tails(found: edges.Link, head: ast.Node, scope: Scope) -> Sequence[str]:
    """With no equation to say: the same member of a like series, or the one before in its own."""
    tails, heads = scope.series(found.tail), scope.series(found.head)
    if not (tails and heads and tails.indexes == heads.indexes):
        return scope.members(found.tail)
    at = heads.members.index(head.name.id)
    if tails is heads:
        at -= len(heads.members) // len(heads.indexes[0].labels)
    return tails.members[at : at + 1] if at >= 0 else ()


def _check_read(found: edges.Link, owner: Scope, place: Place) -> None:
    """An inherited edge lapses with its parent; one beside the equation is a mistake."""
    if found.tail in place.parents:
        return
    head = place.scope.stated(found.head)
    if (
        isinstance(head, ast.Node)
        and head.value
        and any(map(place.scope.series, (found.tail, found.head)))
    ):
        whole = place.scope.stated(found.tail)
        if whole and stand_ins.reads(whole.stated_name, head.value, place):
            return
    for scope, arrow, _ in found.stated:
        if owner in scope.lineage():
            names.node_or_series(arrow.tail, place)
            hint = f"write `{found.tail}` into the equation, or remove this edge"
            raise error(
                f"the equation of `{found.head}` does not name `{found.tail}`", arrow.span, hint
            )


def _refuse_confounding(confounded: list[edges.Link], place: Place) -> None:
    for found in confounded:
        arrow = found.stated[-1][1]
        if all(names.node_named(end, place).value for end in (arrow.tail, arrow.head)):
            hint = (
                "write the common cause, `latent U ~ normal(0, 1)`, and name it in both equations"
            )
            raise error("`<->` does not say how these equations are confounded", arrow.span, hint)
