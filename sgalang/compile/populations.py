"""Each population's diagram, inputs and differences from `base`."""

from __future__ import annotations

from dataclasses import replace

from sgalang.compile import arrays, attributes, edges, expressions, inputs, names, nodes
from sgalang.compile.context import Compilation, Place
from sgalang.compile.scopes import Scope
from sgalang.diagnostics import error
from sgalang.model import Arrow, Input, Population
from sgalang.symbolic import build
from sgalang.syntax import ast


def inputs_of(compilation: Compilation, scope: Scope) -> dict[str, Input]:
    """By their names in the population: parameters, assumptions, choices, uncertain edges."""
    declared = [d for d in scope.visible().values() if isinstance(d, inputs.Declared)]
    found = compilation.problems.each(declared, lambda d: inputs.input_of(compilation, scope, d))
    by_name = {d.name.id: each for d, each in zip(declared, found, strict=True)}
    for link in links_of(compilation, scope):
        for assumption in link.assumptions:
            by_name[str(assumption.local)] = assumption
    return by_name


def links_of(compilation: Compilation, scope: Scope) -> list[edges.Link]:
    """What edges say of the population's arrows, without those that have lapsed."""
    links: dict[tuple[str, str, bool], edges.Link] = {}
    for name in dict.fromkeys(name for s in reversed(list(scope.lineage())) for name in s.edges):
        link = edges.link(compilation, scope, name)
        names.node_or_series(link.stated[0][1].head, Place(compilation, scope))
        own, tails = [link], set(scope.members(link.tail))
        if not link.bidirected:
            heads = (nodes.built(compilation, scope, head) for head in scope.members(link.head))
            own = [
                one for each in heads for tail, one in each.mechanism.links.items() if tail in tails
            ]
        links |= {(each.tail, each.head, each.bidirected): each for each in own}
    return list(links.values())


def population_of(compilation: Compilation, scope: Scope) -> Population:
    def work() -> Population:
        declared = [name for name, d in scope.visible().items() if isinstance(d, ast.Node)]
        built = compilation.problems.each(
            declared, lambda name: nodes.built(compilation, scope, name)
        )
        built.sort(key=lambda each: (each.generation, each.node.name))
        arrows = [_arrow(parent, each) for each in built for parent in each.mechanism.parents]
        confounding = [link for link in links_of(compilation, scope) if link.bidirected]
        arrows += [_stated_arrow(link, None) for link in confounding]
        return Population(
            scope.name,
            scope.declaration,
            scope.parent.name if scope.parent else None,
            {each.node.name: each.node for each in built},
            tuple(arrows),
            _differing(compilation, scope, built),
            scope.table,
            {name: each.name for name, each in inputs_of(compilation, scope).items()},
        )

    span = scope.declaration.name.span if scope.declaration else compilation.start
    return compilation.once("population", scope, ast.Name(scope.name, span=span), work)


def check_statement(compilation: Compilation, scope: Scope, declaration: ast.Declaration) -> None:
    """Faults in a statement that nothing else might come to read."""
    place = Place(compilation, scope).within(declaration)
    if isinstance(declaration, ast.Edge):
        edges.check_edge(declaration, place)
    elif isinstance(declaration, ast.Differs):
        compilation.problems.each(declaration.names, lambda name: names.node_named(name, place))
    elif isinstance(declaration, inputs.Declared):
        inputs.input_of(compilation, scope, declaration)
        if (series := scope.indexed.get(declaration.stated_name)) and series.is_lazy:
            arrays.check_members(compilation, scope, series)
    elif isinstance(declaration, ast.Node):
        nodes.built(compilation, scope, declaration.name.id)
        if declaration.latent and (entry := declaration.attribute("missing")):
            raise error(
                "whether a value is missing is always known", entry.span, "declare it with `node`"
            )
    expressions.notes_of(declaration, place)


def _arrow(parent: str, child: nodes.Built) -> Arrow:
    link, declaration = child.mechanism.links.get(parent), child.node.declaration
    arrow = Arrow(parent, child.node.name, False, (), build.ONE, False, None, ())
    types = attributes.form_of(declaration) == "types"
    if link:
        reads = link.assumptions and declaration.value and not types
        arrow = _stated_arrow(link, link.stand_in_text if reads else None)
    rising = attributes.names(declaration, "increasing") if types else ()
    return replace(arrow, increasing=True) if any(each.id == parent for each in rising) else arrow


def _stated_arrow(link: edges.Link, stand_in: str | None) -> Arrow:
    stated = tuple(edge for _, _, edge in link.stated)
    assumptions = tuple(assumption.name for assumption in link.assumptions)
    return Arrow(
        link.tail,
        link.head,
        link.bidirected,
        assumptions,
        link.holds,
        link.increasing,
        stand_in,
        stated,
    )


def _differing(compilation: Compilation, scope: Scope, built: list[nodes.Built]) -> frozenset[str]:
    if scope.parent is None:
        return frozenset()
    inherited = population_of(compilation, scope.parent)
    differing = scope.differing | inherited.differs
    for each in built:
        name = each.node.name
        if (
            name in scope.names
            or name not in inherited.nodes
            or each.mechanism.template
            is not nodes.built(compilation, scope.parent, name).mechanism.template
        ):
            differing.add(name)
    for link in links_of(compilation, scope):
        owners = [owner for owner, _, _ in link.stated]
        if scope in owners or any(each.population == scope.name for each in link.assumptions):
            differing |= {link.head, link.tail} if link.bidirected else {link.head}
    return frozenset(differing)
