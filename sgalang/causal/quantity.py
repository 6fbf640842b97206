"""What a graph question asks for: arithmetic on averages of counterfactual variables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from sgalang.causal.arithmetic import Apply, Tree, apply, leaves
from sgalang.causal.diagram import Nodes


@dataclass(frozen=True)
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


@dataclass(frozen=True)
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


def nodes_of(quantity: Quantity) -> Nodes:
    return outcomes_of(quantity) | set_in(quantity) | {v.node for v in _variables(quantity)}


def outcomes_of(quantity: Quantity) -> Nodes:
    return frozenset(v.node for average in leaves(quantity) for v in average.outcomes)


def set_in(quantity: Quantity) -> Nodes:
    return frozenset(node for v in _variables(quantity) for node, _ in v.settings)


def symbols_of(quantity: Quantity) -> Nodes:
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


def ate(x: str, y: str, given: tuple[Fact, ...] = ()) -> Quantity:
    return _contrast(_arm(y, x, 1.0), _arm(y, x, 0.0), given)


def att(x: str, y: str) -> Quantity:
    return ate(x, y, given=((Variable(x), 1.0),))


def nde(x: str, m: str, y: str) -> Quantity:
    return _contrast(under(y, {x: 1.0, m: _arm(m, x, 0.0)}), _arm(y, x, 0.0))


def nie(x: str, m: str, y: str) -> Quantity:
    return _contrast(under(y, {x: 0.0, m: _arm(m, x, 1.0)}), _arm(y, x, 0.0))


def pn(x: str, y: str) -> Average:
    return probability((_arm(y, x, 0.0), 0.0), given=((Variable(x), 1.0), (Variable(y), 1.0)))


def ps(x: str, y: str) -> Average:
    return probability((_arm(y, x, 1.0), 1.0), given=((Variable(x), 0.0), (Variable(y), 0.0)))


def pns(x: str, y: str) -> Average:
    return probability((_arm(y, x, 1.0), 1.0), (_arm(y, x, 0.0), 0.0))


def helped(x: str, y: str) -> Average:
    """`P(Y[X=1] > Y[X=0])`, which for an outcome of 0 or 1 is `pns`."""
    return Average(Apply(">", (_arm(y, x, 1.0), _arm(y, x, 0.0))))


def _arm(y: str, x: str, value: float) -> Variable:
    return under(y, {x: value})


def _contrast(one: Variable, other: Variable, given: tuple[Fact, ...] = ()) -> Quantity:
    sides = (Average(side, given=frozenset(given)) for side in (one, other))
    difference: Quantity = apply("-", *sides)
    return difference
