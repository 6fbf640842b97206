"""Lays the worlds that a counterfactual reads side by side, sharing what they agree on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from sgalang.causal.diagram import Diagram
from sgalang.causal.formula import Slot
from sgalang.model.quantity import Fact, Variable
from sgalang.model.trees import Tree, leaves, replaced
from sgalang.records import record


@dataclass(frozen=True, order=True)
class Number:
    """An instance's place in the list of them. It is no int, lest arithmetic take it for one."""

    place: int

    def __index__(self) -> int:
        return self.place


Reading: TypeAlias = Slot | Number  # a value that the question gives, or an instance
Readings: TypeAlias = Any  # a `Tree` of readings


@record()
class Instance:
    """A node's own mechanism on the given readings of its parents, or a policy in its place."""

    node: str
    reads: tuple[tuple[str, Reading], ...]
    policy: Readings | None = None


class ParallelWorlds:
    """Whatever reads a variable whose value is a fact reads that value: the rule of consistency."""

    def __init__(self, diagram: Diagram, facts: Iterable[Fact]) -> None:
        self.diagram = diagram
        self.instances: list[Instance] = []
        self.known: dict[Number, Slot] = {}
        self.clashes: list[tuple[Slot, Slot]] = []  # two values for one instance
        self._numbers: dict[Instance, Number] = {}
        for variable, value in sorted(facts, key=lambda f: (diagram.position[f[0].node], repr(f))):
            reading, slot = self.read(variable), Slot(variable.node, value)
            if isinstance(reading, Number):
                self.known[reading] = slot
            elif reading != slot:
                self.clashes.append((reading, slot))

    def read(self, variable: Variable) -> Reading:
        settings = dict(variable.settings)
        natural = self.diagram.nodes - settings.keys()
        causes = self.diagram.ancestors([variable.node], natural)
        readings = {
            node: self._setting(node, settings[node])
            for node in self.diagram.ordered(self.diagram.parents_of(causes))
        }
        for node in self.diagram.ordered(causes):
            reads = tuple(
                (parent, readings[parent]) for parent in sorted(self.diagram.parents[node])
            )
            readings[node] = self._number(Instance(node, reads))
        return readings[variable.node]

    def needed(self, readings: Iterable[Reading]) -> list[Number]:
        """The instances behind the facts and these readings, causes first."""
        found = {reading for reading in (*self.known, *readings) if isinstance(reading, Number)}
        for number in reversed(self._numbers.values()):
            if number in found:
                found.update(r for _, r in self.instances[number].reads if isinstance(r, Number))
        return sorted(found)

    def slot(self, reading: Reading) -> Slot:
        if isinstance(reading, Slot):
            return reading
        return self.known.get(reading, Slot(self.instances[reading].node))

    def in_nodes(self, tree: Readings) -> Tree[str]:
        def leaf(reading: Reading) -> Tree[str]:
            node, value = self.slot(reading)
            return node if value is None else value

        return replaced(tree, leaf)

    def _setting(self, node: str, setting: Tree[Variable] | None) -> Reading:
        if setting is None or isinstance(setting, float):
            return Slot(node, setting)
        if isinstance(setting, Variable) and setting.node == node:
            return self.read(setting)
        policy: Readings = replaced(setting, self.read)
        reads = tuple((self.slot(reading).node, reading) for reading in leaves(policy))
        return self._number(Instance(node, reads, policy))

    def _number(self, instance: Instance) -> Reading:
        number = self._numbers.setdefault(instance, Number(len(self.instances)))
        if number.place == len(self.instances):
            self.instances.append(instance)
        return self.known.get(number, number)
