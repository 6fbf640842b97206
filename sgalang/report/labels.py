"""What a reader is to call each thing: its label, made distinct where several share one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from sgalang.model import Input, Model, Population
from sgalang.syntax import ast

_TYPES = {
    "0": "is false",
    "1": "is true",
    "00": "is never true",
    "11": "is always true",
    "01": "follows its cause",
    "10": "goes against its cause",
}


class Labels:
    def __init__(self, model: Model) -> None:
        self.model = model

    def input_label(self, name: str) -> str:
        each = self.model.inputs.get(name)
        if each is None or not (label := self.own_label(each)):
            return with_arrows(name)
        if self._input_labels[label] == 1:
            return label
        by_name = each.population == "base" or isinstance(each.declaration, ast.Node)
        return (
            f"{label} ({with_arrows(name) if by_name else self.population_label(each.population)})"
        )

    def own_label(self, each: Input) -> str | None:
        if isinstance(each.declaration, ast.Edge) and not each.notes.label:
            return self.arrow_label(each.population, each.name)
        if isinstance(each.declaration, ast.Node):
            return self._unknown_label(each, each.declaration)
        base = self.model.inputs.get(local_name(each))  # which an override need not label again
        return each.notes.label or (base.notes.label if base else None)

    def _unknown_label(self, each: Input, node: ast.Node) -> str:
        """Of what a node leaves unknown: its expert, a row of its table, or its types' shares."""
        nodes = self.model.populations[each.population].nodes

        def called(name: str) -> str:
            return f"“{nodes[name].notes.label or name}”" if name in nodes else name

        subject, rest = called(node.name.id), local_name(each).removeprefix(node.name.id)
        if rest == ".expert":
            return f"Which expert is right about {subject}"
        if not rest.startswith(".types"):
            return f"The chance of {subject}" + f" where {rest[1:-1]}" * bool(rest.strip("[]"))
        rest = re.sub(r" without (\w+)", lambda m: f", if {called(m[1])} has no effect", rest)
        rest = re.sub(
            r" given (\w+) type (\d+)",
            lambda m: (
                f", among those for whom {called(m[1])} {_TYPES.get(m[2], f'is of type {m[2]}')}"
            ),
            rest,
        )
        causes = node.name.id in nodes and nodes[node.name.id].parents
        what = f"How {subject} responds to its causes" if causes else f"How common {subject} is"
        return what + rest.removeprefix(".types")

    def group_name(self, group: Sequence[Input]) -> str:
        if len(group) == 1:
            return group[0].name
        population = self.model.populations[group[0].population]
        owner = population.site_of or population.name
        return f"{owner}.{local_name(group[0])}".removeprefix("base.")

    def group_label(self, group: Sequence[Input]) -> str:
        if len(group) == 1:
            return self.input_label(group[0].name)
        return self.own_label(group[0]) or with_arrows(self.group_name(group))

    def arrow_label(self, population: str, name: str) -> str:
        """By the labels of its ends."""
        nodes = self._population(population).nodes
        ends = re.split("(<?->)", name.removeprefix(f"{population}."))
        return with_arrows(
            "".join((nodes[end].notes.label or end) if end in nodes else end for end in ends)
        )

    def part_label(self, name: str, place: str = "base") -> str:
        """Of an input or a node, as a comparison names it."""
        owner, _, local = name.rpartition(".")
        population = self.model.populations.get(owner or place)
        if population is None:
            return self.input_label(name)
        if each := self.model.inputs.get(population.inputs.get(local, "")):
            return self.own_label(each) or with_arrows(name)
        return self.arrow_label(population.name, name)

    def query_label(self, name: str) -> str:
        query = self.model.queries[name]
        label = query.notes.label or query.declaration.name.id
        if query.declaration.each or self._query_labels[label] > 1:
            several = query.declaration.population
            return f"{label}, {self.population_label(query.population) if several else name}"
        return label

    def axis_title(self, name: str) -> str:
        unit = self.model.queries[name].notes.unit
        return self.query_label(name) + (f" ({unit})" if unit else "")

    def population_label(self, name: str) -> str:
        population = self._population(name)
        declared = population.declaration if population.block == name else None
        return (declared and declared.label) or name

    def decision_label(self, name: str) -> str:
        return self.model.decisions[name].notes.label or name

    def option_label(self, decision: str, option: str) -> str:
        options = self.model.decisions[decision].declaration.options
        return next((o.label for o in options if o.name.id == option and o.label), option)

    def labelled(self, message: str) -> str:
        """A message, with the queries and decisions that it names called by their labels."""

        def label(found: re.Match[str]) -> str:
            if found[1] in self.model.queries:
                return f"“{self.query_label(found[1])}”"
            asked = {query.declaration.name.id: query for query in self.model.queries.values()}
            named = self.model.decisions.get(found[1]) or asked.get(found[1])
            return f"“{(named and named.notes.label) or self.input_label(found[1])}”"

        return re.sub("`([^`]*)`", label, message)

    def _population(self, name: str) -> Population:
        """A table's first site stands for it."""
        every = self.model.populations
        return every.get(name) or next(each for each in every.values() if each.block == name)

    @cached_property
    def _query_labels(self) -> Counter[str | None]:
        return Counter(query.notes.label for query in self.model.queries.values())

    @cached_property
    def _input_labels(self) -> Counter[str | None]:
        return Counter(map(self.own_label, self.model.inputs.values()))


def local_name(each: Input) -> str:
    return each.name.removeprefix(f"{each.population}.")


def with_arrows(name: str) -> str:
    return re.sub(" ?-> ?", " → ", re.sub(" ?<-> ?", " ↔ ", name))
