"""A causal diagram, as an acyclic directed mixed graph.

Identification makes thousands of small diagrams and walks each a few times, so these walks use
plain sets: building a NetworkX graph costs more than they do.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from functools import cached_property
from typing import TYPE_CHECKING

from sgalang.records import record

if TYPE_CHECKING:
    import networkx as nx

Nodes = frozenset[str]
Link = tuple[str, str]


@record(eq=False)
class Diagram:
    parents: Mapping[str, Set[str]]  # every node, parents first
    siblings: Mapping[str, Set[str]]  # the other ends of `<->`
    increasing: frozenset[Link] = frozenset()

    @staticmethod
    def of(
        nodes: Iterable[str],
        arrows: Iterable[Link],
        confounded: Iterable[Link] = (),
        increasing: Iterable[Link] = (),
    ) -> Diagram:
        parents: dict[str, set[str]] = {node: set() for node in nodes}
        siblings: dict[str, set[str]] = {node: set() for node in parents}
        for tail, head in arrows:
            parents[head].add(tail)
        for one, other in confounded:
            siblings[one].add(other)
            siblings[other].add(one)
        return Diagram(parents, siblings, frozenset(increasing))

    @cached_property
    def nodes(self) -> Nodes:
        return frozenset(self.parents)

    @cached_property
    def position(self) -> dict[str, int]:
        return {node: index for index, node in enumerate(self.parents)}

    @cached_property
    def children(self) -> dict[str, set[str]]:
        children: dict[str, set[str]] = {node: set() for node in self.parents}
        for head, tails in self.parents.items():
            for tail in tails:
                children[tail].add(head)
        return children

    @cached_property
    def arrows(self) -> list[Link]:
        return [(tail, head) for head in self.parents for tail in self.ordered(self.parents[head])]

    @cached_property
    def confounded(self) -> list[Link]:
        return [
            (one, other)
            for one in self.parents
            for other in self.ordered(self.siblings[one])
            if self.position[one] < self.position[other]
        ]

    def as_dag(self, within: Set[str]) -> nx.DiGraph[str]:
        """These nodes and the arrows among them, with a hidden common cause for each `<->`."""
        import networkx as nx

        dag: nx.DiGraph[str] = nx.DiGraph([a for a in self.arrows if within >= set(a)])
        dag.add_nodes_from(within)
        links = (link for link in self.confounded if within >= set(link))
        dag.add_edges_from((" <-> ".join(link), end) for link in links for end in link)
        return dag

    def ordered(self, nodes: Iterable[str]) -> list[str]:
        return sorted(nodes, key=self.position.__getitem__)

    def ancestors(self, nodes: Iterable[str], within: Set[str] | None = None) -> Nodes:
        """Here and below, each node counts as its own relative."""
        return closure(nodes, self.parents, within)

    def descendants(self, nodes: Iterable[str], within: Set[str] | None = None) -> Nodes:
        return closure(nodes, self.children, within)

    def district(self, nodes: Iterable[str], within: Set[str] | None = None) -> Nodes:
        """The c-component: all that is joined to `nodes` by `<->`."""
        return closure(nodes, self.siblings, within)

    def districts(self, within: Set[str]) -> list[Nodes]:
        found: list[Nodes] = []
        seen: set[str] = set()
        for node in self.ordered(within):
            if node not in seen:
                found.append(self.district([node], within))
                seen |= found[-1]
        return found

    def parents_of(self, nodes: Set[str]) -> Nodes:
        """The parents outside `nodes`."""
        return frozenset(parent for node in nodes for parent in self.parents[node]) - nodes

    def without(self, arrows: Iterable[Link] = (), confounded: Iterable[Link] = ()) -> Diagram:
        gone, unlinked = set(arrows), {frozenset(link) for link in confounded}
        return Diagram.of(
            self.parents,
            (arrow for arrow in self.arrows if arrow not in gone),
            (link for link in self.confounded if frozenset(link) not in unlinked),
            self.increasing - gone,
        )

    def intervened(self, nodes: Set[str]) -> Diagram:
        return self.without(
            (arrow for arrow in self.arrows if arrow[1] in nodes),
            (link for link in self.confounded if not nodes.isdisjoint(link)),
        )

    def first_reached(self, kept: Set[str]) -> dict[str, set[str]]:
        """For each node, the first nodes of `kept` on the paths out of it."""
        reached: dict[str, set[str]] = {}
        for node in reversed(self.position):
            below = (reached[child] for child in self.children[node])
            reached[node] = {node} if node in kept else set().union(*below)
        return reached

    def projected(self, kept: Set[str]) -> Diagram:
        """The latent projection onto the nodes `kept`."""
        reached = self.first_reached(kept)
        parents: dict[str, set[str]] = {node: set() for node in self.parents if node in kept}
        siblings: dict[str, set[str]] = {node: set() for node in parents}
        for node, ends in reached.items():
            if node in kept:
                for head in set().union(*(reached[child] for child in self.children[node])):
                    parents[head].add(node)
            linked = ends.union(*(reached[other] for other in self.siblings[node]))
            for end in ends:
                siblings[end] |= linked - {end}
        return Diagram(parents, siblings)

    def rises(self, cause: str, effect: str, through: Set[str]) -> bool:
        """Whether every path from `cause` to `effect` by way of `through` is `increasing`."""
        way = through | {cause, effect}
        between = self.descendants([cause], way) & self.ancestors([effect], way)
        steps = ((tail, head) for head in between for tail in self.parents[head] & between)
        return all(step in self.increasing for step in steps)

    def connected(self, sources: Set[str], given: Set[str]) -> Nodes:
        """All that an open path reaches from `sources`, given nodes included (Bayes-ball)."""
        seen = {(node, False) for node in sources}
        stack = list(seen)
        while stack:
            node, by_arrowhead = stack.pop()
            steps = [] if node in given else [(child, True) for child in self.children[node]]
            if by_arrowhead == (node in given):
                steps += [(parent, False) for parent in self.parents[node]]
                steps += [(sibling, True) for sibling in self.siblings[node]]
            fresh = [step for step in steps if step not in seen]
            seen.update(fresh)
            stack += fresh
        return frozenset(node for node, _ in seen)

    def separated(self, one: Set[str], other: Set[str], given: Set[str]) -> bool:
        """d-separation. Nodes of `other` that are also given count as separated."""
        rest = other - given
        return not rest or self.connected(one, given).isdisjoint(rest)


def closure(
    start: Iterable[str], steps: Mapping[str, Set[str]], within: Set[str] | None = None
) -> Nodes:
    seen = set(start)
    stack = list(seen)
    while stack:
        fresh = steps[stack.pop()] - seen
        if within is not None:
            fresh = fresh & within
        seen.update(fresh)
        stack.extend(fresh)
    return frozenset(seen)
