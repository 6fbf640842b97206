"""The formula for a quantity from a chosen set of nodes, or the reason that there is none."""

from __future__ import annotations

from typing import Any, TypeAlias

from sgalang.causal.diagram import Nodes
from sgalang.causal.expansion import CrossWorld, Expansion, Fraction, expanded
from sgalang.causal.factors import Factors, Obstacle
from sgalang.causal.formula import Formula, Product, Slot, Term, Value, fixed, of, slots, summed
from sgalang.causal.identities import restated
from sgalang.causal.polish import with_joints, with_means
from sgalang.causal.recovery import recovered
from sgalang.causal.simplify import in_order, merged
from sgalang.model.quantity import Average, Quantity, nodes_of, set_in
from sgalang.model.trees import Tree, leaves, replaced
from sgalang.records import record


@record()
class Lacking:
    """No study gives this district's factor."""

    district: Nodes
    obstacles: tuple[Obstacle, ...]


Part: TypeAlias = Fraction | CrossWorld | Product
Parts: TypeAlias = Any  # a `Tree` of parts


class Derivation:
    """Deciding is cheap, and done at once. Formulas are written only when they are asked for."""

    def __init__(self, quantity: Quantity, factors: Factors, apart: bool = False) -> None:
        self.factors = factors
        self._apart = apart  # keeps the districts' factors apart, so that each can be pooled
        self.two_valued: set[str] = set()  # the nodes that the formula takes to be 0 or 1
        self._parts: Parts = replaced(quantity, self._expanded)
        self.failure = self._failure(self._parts)

    def formula(self) -> Formula:
        def observable(part: Part) -> Formula:
            # Some version serves, as each district's factor was found to be recoverable.
            versions = self._versions(part)
            if any(term.study.indicators_of(term.nodes) for term in versions[0].terms()):
                # A joint distribution may be easier to recover than its conditionals.
                versions.append(of(*merged(versions[0].above)) / of(*versions[0].below))
                found = filter(None, map(recovered, versions))
                return _finished(min(found, key=lambda product: len(product.terms())))
            return _finished(next(filter(None, map(recovered, versions))))

        return replaced(self._parts, observable)

    def formula_if_complete(self) -> Formula:
        """The formula that would do if no values went missing."""

        def as_it_stands(part: Part) -> Formula:
            return _finished(self._versions(part)[0])

        return replaced(self._parts, as_it_stands)

    def _expanded(self, average: Average) -> Parts:
        direct: Parts = expanded(average, self.factors.diagram)
        if not self._failure(direct):
            return direct
        if other := restated(average, self.factors.situation):
            parts: Parts = replaced(other[0], self._expanded)
            if not self._failure(parts):
                self.two_valued.add(other[1])
                return parts
        return self._read_off(average) or direct

    def _read_off(self, average: Average) -> Product | None:
        """An average that a survey shows though its factors are hidden, as in a case-control."""
        situation = self.factors.situation
        event, given = (
            frozenset(Slot(variable.node, value) for variable, value in facts)
            for facts in (average.event, average.given)
        )
        value: Tree[str] = replaced(average.value, lambda variable: variable.node)
        over = frozenset(leaves(value))
        if set_in(average) or len(nodes_of(average)) < len(over) + len(event) + len(given):
            return None
        for study in situation.studies:
            alike = study.population == situation.population and not study.randomized
            if alike and nodes_of(average) <= study.measured:
                term = Term(study, event | slots(over), given)
                product = summed(over, of(term) if value == 1.0 else of(Value(value), term))
                if recovered(product):
                    return product
        return None

    def _failure(self, parts: Parts) -> Lacking | CrossWorld | None:
        each: list[Part] = list(leaves(parts))
        for part in each:
            if isinstance(part, CrossWorld):
                return part
            if isinstance(part, Fraction):
                for district, _ in part.above.districts + part.below.districts:
                    obstacles = self.factors.obstacles(district)
                    if all(obstacles):
                        return Lacking(district, tuple(filter(None, obstacles)))
        return None

    def _versions(self, part: Part) -> list[Product]:
        """Equal formulas, the handsomest first."""
        assert not isinstance(part, CrossWorld)
        if isinstance(part, Product):
            return [part]
        whole = self._written(part.above) / self._written(part.below)
        if self._apart:
            return [whole]
        short = self.factors.shorten(whole)
        return [with_joints(short), short, whole]

    def _written(self, expansion: Expansion) -> Product:
        body = of(*(Value(value) for value in expansion.values if value != 1.0))
        for district, at in expansion.districts:
            body *= self.factors.best(district).at(fixed(at))
        return summed(expansion.over, in_order(body))


def _finished(product: Product) -> Formula:
    return with_means(product) if product.above or product.below else 1.0
