"""Minimal d-separators, and the independencies that a diagram implies."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from sgalang.causal.diagram import Diagram, Nodes, closure

_START, _END = "<start>", "<end>"  # names that no node can have


def separator(diagram: Diagram, one: str, other: str, allowed: Nodes) -> Nodes | None:
    """A set of allowed nodes that separates the two, with none to spare; None if there is none."""
    found = (diagram.ancestors([one, other]) & allowed) - {one, other}
    found &= diagram.connected({other}, found)
    if not diagram.separated({one}, {other}, found):
        return None
    for node in diagram.ordered(found):
        if diagram.separated({one}, {other}, found - {node}):
            found -= {node}
    return found


def independencies(diagram: Diagram, measured: Nodes) -> Iterator[tuple[str, str, Nodes]]:
    """One for each pair of nodes that some set of measured nodes separates."""
    for one, other in combinations(diagram.ordered(measured), 2):
        if (given := separator(diagram, one, other, measured)) is not None:
            yield one, other, given


def minimal_separators(
    diagram: Diagram, one: Nodes, other: Nodes, allowed: Nodes, included: Nodes = frozenset()
) -> Iterator[Nodes]:
    """Every minimal set of allowed nodes that holds `included` and separates `one` from `other`.

    They are the minimal vertex cuts of the ancestors' moral graph, which Kloks and Kratsch's method
    lists with polynomial delay. A node of `other` that is allowed may itself be in the set.
    """
    if diagram.separated(one, other, included):
        yield included
        return
    ancestors = diagram.ancestors(one | other | included)
    if not diagram.separated(one, other, included | (ancestors & allowed)):
        return
    import networkx as nx

    moral = nx.moral_graph(diagram.as_dag(ancestors))
    moral.add_edges_from([*((_START, node) for node in one), *((_END, node) for node in other)])
    moral.remove_nodes_from(included)
    near = {node: set(moral[node]) for node in moral}

    def rim(side: Nodes) -> Nodes:
        return frozenset(nx.node_boundary(moral, side))

    def part(end: str, cut: Nodes) -> Nodes:
        return closure([end], near, near.keys() - cut)

    sides, seen = [frozenset([_START])], set()
    for side in sides:
        side = closure(side, near, near.keys() - allowed)
        if _END not in side and (cut := rim(part(_END, rim(side)))) not in seen:
            seen.add(cut)
            yield included | cut
            behind = part(_START, cut)
            sides += (behind | {node} for node in diagram.ordered(cut))
