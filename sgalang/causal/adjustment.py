"""Which covariates to adjust for, and which nodes are instruments, in one study's rows.

This is the adjustment criterion of Correa, Tian and Bareinboim for selected rows. Using
only the rows in which a value is present is one more selection, on that value's indicator.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import StrEnum
from itertools import chain, islice

from sgalang.causal.diagram import Nodes
from sgalang.causal.separation import minimal_separators
from sgalang.causal.situation import Study

MAX_SETS = 20
_MAX_CANDIDATES = 200


class Flaw(StrEnum):
    """Why adjusting for a set does not give the effect."""

    UNMEASURED = "unmeasured"
    ON_THE_PATH = "on the path"  # or a consequence of a node that is
    OPEN_PATH = "open path"
    SELECTION = "selection"


class Adjustment:
    """For the effect of `causes` on `effects`, where the nodes `usable` can be adjusted for."""

    def __init__(self, study: Study, causes: Nodes, effects: Nodes, usable: Nodes) -> None:
        self._study, self._causes, self._effects, self._usable = study, causes, effects, usable
        diagram = study.diagram
        others = diagram.nodes - causes
        self._on_paths = diagram.descendants(causes, others) & diagram.ancestors(effects, others)
        self._barred = causes | effects | diagram.descendants(self._on_paths, others)
        self._back_doors = diagram.without((c, node) for c in causes for node in self._on_paths)

    def sets(self) -> tuple[list[Nodes], bool]:
        """The minimal sets, smallest first, and whether there may be more."""
        return self._blocking(self._causes, self._usable - self._barred, lambda _: True)

    def instruments(self) -> Iterator[tuple[str, list[Nodes], bool]]:
        """Each node that moves with the cause and meets the effect only through it.

        With it come the minimal sets given which it does, and whether there may be more.
        """
        diagram = self._study.diagram
        allowed = self._usable - self._effects - diagram.descendants(self._causes)
        for node in diagram.ordered(allowed) if self._on_paths and len(self._causes) == 1 else ():

            def moves(given: Nodes, node: str = node) -> bool:
                conditions = given, given | self._filters(given | {node}) - {node} - self._causes
                return not any(diagram.separated({node}, self._causes, c) for c in conditions)

            yield node, *self._blocking(frozenset([node]), allowed - {node}, moves)

    def flaw(self, nodes: Nodes) -> tuple[Flaw, Nodes] | None:
        """What is wrong with adjusting for these nodes, and which nodes are at fault."""
        if barred := nodes & self._barred:
            return Flaw.ON_THE_PATH, barred
        if unmeasured := nodes - self._usable:
            return Flaw.UNMEASURED, unmeasured
        reached = self._back_doors.connected(self._effects, nodes) - nodes
        if causes := reached & self._causes:
            return Flaw.OPEN_PATH, causes
        filters = reached & self._filters(nodes)
        return (Flaw.SELECTION, filters) if filters else None

    def weighted_by(self, nodes: Nodes) -> Nodes:
        """Those of a valid set whose distribution must be the population's, and not the rows'."""
        filters = self._filters(nodes)
        return next(minimal_separators(self._back_doors, self._effects, filters, nodes))

    def _filters(self, nodes: Nodes) -> Nodes:
        """What decides whether a unit has a row with the cause, the effect and these nodes."""
        study = self._study
        return study.selected | study.indicators_of(self._causes | self._effects | nodes)

    def _blocking(
        self, sources: Nodes, allowed: Nodes, is_wanted: Callable[[Nodes], bool]
    ) -> tuple[list[Nodes], bool]:
        """Minimal sets that cut the effects off from `sources` and from what selects the rows."""
        diagram = self._back_doors

        def holding(included: Nodes) -> Iterator[Nodes]:
            others = sources | self._filters(sources | included)
            return minimal_separators(diagram, self._effects, others, allowed, included)

        searches, found = [holding(frozenset())], set()
        candidates = chain.from_iterable(searches)
        for nodes in islice(candidates, _MAX_CANDIDATES):
            if not diagram.separated(self._effects, self._filters(nodes), nodes):
                searches.append(holding(nodes))  # a covariate's own gaps need more covariates
            elif is_wanted(nodes):
                found.add(nodes)
                if len(found) > MAX_SETS:
                    break
        minimal = sorted(
            (nodes for nodes in found if not any(other < nodes for other in found)),
            key=lambda nodes: (len(nodes), sorted(diagram.position[node] for node in nodes)),
        )
        return minimal[:MAX_SETS], len(minimal) > MAX_SETS or next(candidates, None) is not None
