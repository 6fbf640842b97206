"""What a reader is to call each thing: its label, made distinct where several share one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

from sgalang.model import Input, Model, NodePart, Population, qualified
from sgalang.model.series import collapsed
from sgalang.report.document import Run
from sgalang.rounding import interval_ends, interval_name
from sgalang.syntax import ast

T = TypeVar("T")
_MOST_BRIEF = 8
_TYPES = {
    "0": "is false",
    "1": "is true",
    "00": "is never true",
    "11": "is always true",
    "01": "follows its cause",
    "10": "goes against its cause",
}


class Labels:
    """The `brief` form, for the terminal, speaks in the names that options take."""

    def __init__(self, model: Model, brief: bool = False) -> None:
        self.model, self.brief = model, brief
        self.level = model.presentation.interval
        self.interval, self.interval_ends = interval_name(self.level), interval_ends(self.level)

    def called(self, name: str, label: str | None) -> str:
        return name if self.brief else label or name

    def titled(self, name: str, label: str | None) -> str:
        return f"{name}: {label}" if self.brief and label else label or name

    def aside(self, text: T) -> T | str:
        """What the brief form leaves out."""
        return "" if self.brief else text

    def worded(self, text: str) -> str:
        return text if self.brief else with_arrows(text)

    def most(self, rows: int) -> int:
        return min(rows, _MOST_BRIEF) if self.brief else rows

    def input_link(self, name: str) -> Run:
        return Run(self.input_label(name))

    def input_label(self, name: str) -> str:
        if self.brief:
            return name
        each = self.model.inputs.get(name)
        if each is None:
            return with_arrows(name)
        if not (label := self.own_label(each)):
            where = f" ({self.population_label(each.population)})" * (each.population != "base")
            return with_arrows(str(each.local)) + where
        if self._input_labels[label] == 1:
            return label
        by_name = each.population == "base" or isinstance(each.declaration, ast.Node)
        return (
            f"{label} ({with_arrows(name) if by_name else self.population_label(each.population)})"
        )

    def own_label(self, each: Input) -> str | None:
        if isinstance(each.declaration, ast.Edge) and not each.notes.label:
            return self.arrow_label(each.population, each.name)
        if isinstance(each.local, NodePart):
            return self._part_label(each.population, each.local)
        base = self.model.inputs.get(each.local)  # which an override need not label again
        label = each.notes.label or (base.notes.label if base else None)
        member = each.declaration.member if each.is_member else None
        return f"{label}, {member.title}" if label and member else label

    def _part_label(self, population: str, part: NodePart) -> str:
        nodes = self.model.populations[population].nodes

        def called(name: str) -> str:
            return f"“{nodes[name].notes.label or name}”" if name in nodes else name

        subject = called(part.node)
        if part.kind == "units":
            return f"How well the rows of {part.node} stand for everybody"
        if part.kind == "expert":
            return f"Which expert is right about {subject}"
        if part.kind == "row":
            return (
                f"The chance of {subject}"
                + f" where {self.in_labels(part.row, population)}" * bool(part.row)
            )
        causes = part.node in nodes and nodes[part.node].parents
        words = [f"How {subject} responds to its causes" if causes else f"How common {subject} is"]
        words += [f"if {called(parent)} has no effect" for parent in part.without]
        words += [
            f"among those for whom {called(n)} {_TYPES.get(t, f'is of type {t}')}"
            for n, t in part.among
        ]
        return ", ".join(words)

    def group_name(self, group: Sequence[Input]) -> str:
        if len(group) == 1:
            return group[0].name
        population = self.model.populations[group[0].population]
        return qualified(population.site_of or population.name, str(group[0].local))

    def group_label(self, group: Sequence[Input]) -> str:
        if len(group) == 1:
            return self.input_label(group[0].name)
        return self.own_label(group[0]) or with_arrows(self.group_name(group))

    def arrow_label(self, population: str, name: str) -> str:
        """By the labels of its ends."""
        if self.brief:
            return name
        place = collapsed(self._population(population))
        for arrow in place.arrows:
            if name in (arrow.name, *arrow.assumptions):
                ends = (place.nodes[end].notes.label or end for end in arrow.ends)
                return (" ↔ " if arrow.bidirected else " → ").join(ends)
        return (name in place.nodes and place.nodes[name].notes.label) or with_arrows(name)

    def part_label(self, name: str, place: str = "base") -> str:
        """Of an input or a node, as a comparison names it."""
        if self.brief:
            return name
        own = self.model.populations[place].inputs.get(name, name)
        if each := self.model.inputs.get(own):
            return self.own_label(each) or with_arrows(name)
        return self.arrow_label(place, name)

    def query_label(self, name: str) -> str:
        if self.brief:
            return name
        query = self.model.queries[name]
        label, member = query.notes.label or query.declaration.name.id, query.declaration.member
        if member and query.notes.label:
            label += f", {member.title}"
        if query.declaration.each or self._query_labels[label] > 1:
            several = query.declaration.population
            return f"{label}, {self.population_label(query.population) if several else name}"
        return label

    def axis_title(self, name: str) -> str:
        unit = self.model.queries[name].notes.unit
        return self.query_label(name) + (f" ({unit})" if unit else "")

    def population_label(self, name: str) -> str:
        if self.brief:
            return name
        population = self._population(name)
        declared = population.declaration if population.block == name else None
        return (declared and declared.label) or name

    def decision_label(self, name: str) -> str:
        decision = self.model.decisions[name]
        if decision.declaration.each and not self.brief:
            label = decision.notes.label or decision.declaration.name.id
            return f"{label}, {self.population_label(decision.population)}"
        return self.called(name, decision.notes.label)

    def observation_label(self, name: str) -> str:
        observed = self.model.observations[name]
        own, _, site = name.partition(".") if observed.declaration.each else (name, "", "")
        return self.called(name, observed.notes.label or own + f" ({site})" * bool(site))

    def option_label(self, decision: str, option: str) -> str:
        if self.brief:
            return option
        options = self.model.decisions[decision].declaration.options
        return next((o.label for o in options if o.name.id == option and o.label), option)

    def in_labels(self, text: str, population: str = "base") -> str:
        """Text that names nodes and their values, as `X=1` does, with the nodes' labels."""
        nodes = self._population(population).nodes

        def label(found: re.Match[str]) -> str:
            node, value = nodes.get(found[1]), found[2]
            if not node or not (node.notes.label or value):
                return found[0]
            value = (
                {"0": "false", "1": "true"}.get(value, value)
                if node.values in (None, (0, 1))
                else value
            )
            return f"“{node.notes.label or node.name}”" + (f" is {value}" if value else "")

        return text if self.brief else re.sub(r"([^\W\d]\w*)(?:=([\w.]+))?", label, text)

    def described(self, design: str) -> str:
        """A plan's description, in labels."""
        if self.brief or design.startswith(("observe ", "settle ")):
            return self.worded(design)
        data = self.model.datasets
        studies = {
            name: each.declaration.label or f"the data “{name}”" for name, each in data.items()
        }
        design = re.sub(r"(?<= in )\w+(?=:)", lambda name: studies.get(name[0], name[0]), design)
        before, colon, cases = with_arrows(design).partition(": ")
        cases = re.sub(r"\b(\d+) with", lambda n: f"{n[1]} case{'s' * (n[1] != '1')} where", cases)
        return self.in_labels(before) + colon + self.in_labels(cases)

    def labelled(self, message: str) -> str:
        """A message, with the queries and decisions that it names called by their labels."""

        if self.brief:
            return message

        def label(found: re.Match[str]) -> str:
            if found[1] in self.model.queries:
                return f"“{self.query_label(found[1])}”"
            if found[1] in self.model.observations:
                return f"“{self.observation_label(found[1])}”"
            return f"“{self._stated_labels.get(found[1]) or self.input_label(found[1])}”"

        return re.sub("`([^`]*)`", label, message)

    def _population(self, name: str) -> Population:
        """A table's first site stands for it."""
        every = self.model.populations
        return every.get(name) or next(each for each in every.values() if each.block == name)

    @cached_property
    def _stated_labels(self) -> dict[str, str | None]:
        model = self.model
        asked = {q.declaration.name.id: q.notes.label for q in model.queries.values()}
        decided = {d.declaration.name.id: d.notes.label for d in model.decisions.values()}
        stated = (d for d in model.declarations if isinstance(d, ast.Population | ast.Data))
        nodes = {name: node.notes.label for name, node in model.populations["base"].nodes.items()}
        return asked | decided | {each.name.id: each.label for each in stated} | nodes

    @cached_property
    def _query_labels(self) -> Counter[str | None]:
        return Counter(query.notes.label for query in self.model.queries.values())

    @cached_property
    def _input_labels(self) -> Counter[str | None]:
        return Counter(map(self.own_label, self.model.inputs.values()))


def with_arrows(name: str) -> str:
    return re.sub(" ?-> ?", " → ", re.sub(" ?<-> ?", " ↔ ", name))
