"""Tian's procedure: a district's c-factor, P(district | do(its parents)), from one study."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Literal

from sgalang.causal.diagram import Diagram, Nodes
from sgalang.causal.formula import Product, Term, of, slots, summed
from sgalang.causal.pooling import unselected
from sgalang.causal.recovery import recovered
from sgalang.causal.simplify import simplified
from sgalang.causal.situation import Situation, Study
from sgalang.records import record


@record()
class Obstacle:
    study: Study
    kind: Literal["differs", "randomized", "unmeasured", "confounded", "incomplete"]
    nodes: Nodes


class Factors:
    """The c-factors of a situation in which only the nodes `kept` are used."""

    def __init__(
        self, situation: Situation, kept: Nodes, shorten: Callable[[Product], Product] = simplified
    ) -> None:
        self.situation = situation
        self.kept = kept
        self.shorten = shorten
        self.diagram = situation.diagram.projected(kept)
        self._views: dict[Study, Diagram] = {}
        self._obstacles: dict[Nodes, list[Obstacle | None]] = {}

    @cached_property
    def _reached(self) -> dict[str, set[str]]:
        return self.situation.diagram.first_reached(self.kept)

    def obstacle(self, district: Nodes, study: Study) -> Obstacle | None:
        """Why the study does not give this district's factor, or None if it does."""
        if changed := self.reaching(study.differs, district):
            return Obstacle(study, "differs", changed)
        if changed := self.reaching(study.randomized, district):
            return Obstacle(study, "randomized", changed)
        if unmeasured := (district | self.diagram.parents_of(district)) - study.measured:
            return Obstacle(study, "unmeasured", unmeasured)
        hedge = self._narrowing(district, study)[-1]
        if hedge != district:
            return Obstacle(study, "confounded", hedge)
        partial = study.selected | study.indicators.keys()
        if partial and recovered(self.from_study(district, study)) is None:
            return Obstacle(study, "incomplete", partial)
        return None

    def reaching(self, changed: Nodes, district: Nodes) -> Nodes:
        """The changed nodes that are in the district, or act on it through nodes not kept."""
        return frozenset(
            node for node in changed if not district.isdisjoint(self._reached.get(node, ()))
        )

    def obstacles(self, district: Nodes) -> list[Obstacle | None]:
        """One entry for each study."""
        if district not in self._obstacles:
            studies = self.situation.studies
            self._obstacles[district] = [self.obstacle(district, study) for study in studies]
        return self._obstacles[district]

    def best(self, district: Nodes) -> Product:
        """The shortest formula; among equals, from the target, and from a survey."""

        def cost(choice: tuple[Study, Product]) -> tuple[int, bool, int, bool]:
            study, formula = choice
            elsewhere = study.population != self.situation.population
            return len(formula.terms()), elsewhere, len(study.randomized), bool(study.indicators)

        studies = zip(self.situation.studies, self.obstacles(district), strict=True)
        choices = ((s, self.from_study(district, s)) for s, obstacle in studies if not obstacle)
        return min(choices, key=cost)[1]

    def from_study(self, district: Nodes, study: Study) -> Product:
        own = self._factor(district, study, of)
        if study.selected and recovered(own) is None:
            return self._factor(district, study, lambda term: unselected(term, self.situation))
        return own

    def _factor(self, district: Nodes, study: Study, source: Callable[[Term], Product]) -> Product:
        view = self._view(study)
        ancestors, whole, *steps = self._narrowing(district, study)
        order = view.ordered(ancestors)
        terms = (
            Term(study, slots([node]), slots([*order[:index], *study.randomized]))
            for index, node in enumerate(order)
            if node in whole
        )
        factor = self.shorten(of(*(each for term in terms for each in source(term).above)))
        for ancestral, narrower in zip(steps[::2], steps[1::2], strict=True):
            margin = self.shorten(summed(whole - ancestral, factor))
            factor = (
                margin
                if narrower == ancestral
                else self._part(margin, view.ordered(ancestral), narrower)
            )
            whole = narrower
        return factor

    def _part(self, joint: Product, order: list[str], district: Nodes) -> Product:
        """The district's share of the chain rule for `joint`."""
        part = Product()
        for node in reversed(order):
            earlier = self.shorten(summed([node], joint)) if node != order[0] else Product()
            if node in district:
                part *= joint / earlier
            joint = earlier
        return self.shorten(part)

    def _narrowing(self, district: Nodes, study: Study) -> list[Nodes]:
        """Ancestors and districts in turn, each within the last, until they shrink no more."""
        view = self._view(study)
        steps: list[Nodes] = []
        ancestors = view.ancestors(district) - study.randomized
        while not steps or ancestors != steps[-1]:
            steps += [ancestors, view.district(district, ancestors)]
            ancestors = view.ancestors(district, steps[-1])
        return steps

    def _view(self, study: Study) -> Diagram:
        if study not in self._views:
            seen = (self.kept & study.measured) | study.randomized
            same = study.diagram is self.situation.diagram and seen == self.kept
            self._views[study] = self.diagram if same else study.diagram.projected(seen)
        return self._views[study]
