"""Formulas in the distributions that the studies give."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

from sgalang.causal.diagram import Nodes
from sgalang.causal.situation import Study
from sgalang.model.trees import Tree, leaves, replaced
from sgalang.records import record


class Slot(NamedTuple):
    """A node in a formula: at a fixed value, or at that of the nearest sum over it."""

    node: str
    value: float | None = None


Slots: TypeAlias = frozenset[Slot]


def slots(nodes: Iterable[str], value: float | None = None) -> Slots:
    return frozenset(Slot(node, value) for node in nodes)


def names(among: Iterable[Slot]) -> Nodes:
    return frozenset(slot.node for slot in among)


def fixed(among: Iterable[Slot]) -> dict[str, float]:
    return {node: value for node, value in among if value is not None}


@record()
class Term:
    """P(outcomes | given) among a study's rows; or, with `mean`, the mean of that given these."""

    study: Study
    outcomes: Slots
    given: Slots
    mean: Tree[str] | None = None

    @cached_property
    def free(self) -> Nodes:
        return frozenset(node for node, value in self.outcomes | self.given if value is None)

    @cached_property
    def subjects(self) -> Nodes:
        return names(self.outcomes) if self.mean is None else frozenset(leaves(self.mean))

    @cached_property
    def nodes(self) -> Nodes:
        return self.subjects | names(self.given)

    @cached_property
    def under(self) -> Nodes:
        """The study's interventions that bear on this term."""
        return self.study.randomized & self.study.diagram.ancestors(self.nodes)


@record()
class Value:
    """A known function of nodes."""

    tree: Tree[str]

    @cached_property
    def free(self) -> Nodes:
        return frozenset(leaves(self.tree))


@record()
class Sum:
    """Inside, `over` hides any outer use of the same nodes."""

    over: Nodes
    body: Product

    @cached_property
    def free(self) -> Nodes:
        return self.body.free - self.over


Factor: TypeAlias = Term | Value | Sum


@record()
class Product:
    above: tuple[Factor, ...] = ()
    below: tuple[Factor, ...] = ()

    @cached_property
    def free(self) -> Nodes:
        return frozenset().union(*(factor.free for factor in self.above + self.below))

    @cached_property
    def summed(self) -> list[str]:
        return sorted({node for f in self.factors() if isinstance(f, Sum) for node in f.over})

    def __mul__(self, other: Product) -> Product:
        return Product(self.above + other.above, self.below + other.below)

    def __truediv__(self, other: Product) -> Product:
        return self * Product(other.below, other.above)

    def factors(self) -> Iterator[Factor]:
        """At every depth."""
        for factor in self.above + self.below:
            yield factor
            if isinstance(factor, Sum):
                yield from factor.body.factors()

    def terms(self) -> list[Term]:
        return [factor for factor in self.factors() if isinstance(factor, Term)]

    def mapped(self, change: Callable[[Factor], Product]) -> Product:
        result = Product()
        for factor in self.above:
            result *= change(factor)
        for factor in self.below:
            result /= change(factor)
        return result

    def at(self, values: Mapping[str, float]) -> Product:
        """With these values for free nodes."""

        def filled(among: Slots) -> Slots:
            return frozenset(Slot(n, values.get(n) if at is None else at) for n, at in among)

        def change(factor: Factor) -> Product:
            if isinstance(factor, Term):
                outcomes, given = filled(factor.outcomes), filled(factor.given)
                return of(replace(factor, outcomes=outcomes, given=given))
            if isinstance(factor, Value):
                return of(Value(replaced(factor.tree, lambda node: values.get(node, node))))
            outer = {node: at for node, at in values.items() if node not in factor.over}
            return of(Sum(factor.over, factor.body.at(outer)))

        return self.mapped(change)


Formula: TypeAlias = Tree[Product]


def of(*factors: Factor) -> Product:
    return Product(factors)


def summed(over: Iterable[str], body: Product) -> Product:
    nodes = frozenset(over)
    return of(Sum(nodes, body)) if nodes else body


def terms_of(formula: Formula) -> list[Term]:
    return [term for product in leaves(formula) for term in product.terms()]


def free_in(formula: Formula) -> Nodes:
    return frozenset().union(*(product.free for product in leaves(formula)))
