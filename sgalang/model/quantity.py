"""What a graph question asks for: arithmetic on averages of counterfactual variables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from sgalang.model.trees import Tree, leaves
from sgalang.records import record
from sgalang.syntax import ast


@record()
class Variable:
    """A node, had others been set. A setting of None stands for every value, as in `do(X)`."""

    node: str
    settings: tuple[tuple[str, Tree[Variable] | None], ...] = ()

    def within(self) -> Iterator[Variable]:
        """This variable, and those that its settings read."""
        yield self
        for _, setting in self.settings:
            if setting is not None:
                for variable in leaves(setting):
                    yield from variable.within()


Fact: TypeAlias = tuple[Variable, float | None]  # None stands for every value


@record()
class Average:
    """The mean of `value` times the indicator of `event`, among the units with `given`."""

    value: Tree[Variable] = 1.0
    event: frozenset[Fact] = frozenset()
    given: frozenset[Fact] = frozenset()

    @property
    def outcomes(self) -> set[Variable]:
        return {*leaves(self.value), *(variable for variable, _ in self.event)}

    @property
    def variables(self) -> set[Variable]:
        named = self.outcomes | {variable for variable, _ in self.given}
        return {inner for variable in named for inner in variable.within()}


Quantity: TypeAlias = Tree[Average]


@record()
class Identifiable:
    """The question of an `identify`."""

    name: str
    declaration: ast.Identify
    population: str
    quantity: Quantity
    regress: bool  # to adjust by regression, even for discrete covariates

    @property
    def text(self) -> str:
        return " ".join(self.declaration.value.span.text.split())


def nodes_of(quantity: Quantity) -> frozenset[str]:
    return outcomes_of(quantity) | set_in(quantity) | {v.node for v in _variables(quantity)}


def outcomes_of(quantity: Quantity) -> frozenset[str]:
    return frozenset(v.node for average in leaves(quantity) for v in average.outcomes)


def set_in(quantity: Quantity) -> frozenset[str]:
    return frozenset(node for v in _variables(quantity) for node, _ in v.settings)


def symbols_of(quantity: Quantity) -> frozenset[str]:
    """The nodes that the question leaves without a value."""
    facts = (fact for average in leaves(quantity) for fact in average.event | average.given)
    settings = (setting for v in _variables(quantity) for setting in v.settings)
    return frozenset(v.node for v, value in facts if value is None) | {
        node for node, value in settings if value is None
    }


def _variables(quantity: Quantity) -> Iterator[Variable]:
    return (variable for average in leaves(quantity) for variable in average.variables)


def under(node: str, settings: Mapping[str, Tree[Variable] | None]) -> Variable:
    return Variable(node, tuple(sorted(settings.items())))


def probability(*event: Fact, given: tuple[Fact, ...] = ()) -> Average:
    return Average(1.0, frozenset(event), frozenset(given))
