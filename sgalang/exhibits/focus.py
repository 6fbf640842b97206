"""Which of a result's many answers, inputs and populations to go into, and in what order."""

from __future__ import annotations

from functools import cached_property

from sgalang.analysis.queries import Answer
from sgalang.model import Input, Model, Population, Query
from sgalang.result import Result
from sgalang.syntax import ast

MOST_CHARTED = 4  # queries
MOST_DIAGRAMS = 3


class Focus:
    def __init__(self, model: Model, result: Result) -> None:
        self.model, self.result = model, result

    @cached_property
    def sites(self) -> dict[str, dict[str, Answer]]:
        """The answers to each query that is asked `in each` site, by their names."""
        found: dict[str, dict[str, Answer]] = {}
        for name, answer in self.result.queries.items():
            if self.model.queries[name].declaration.each and not self.model.queries[name].is_point:
                found.setdefault(self.model.queries[name].declaration.name.id, {})[name] = answer
        return found

    @cached_property
    def series(self) -> dict[str, list[Query]]:
        """The points of each query that is told as a line."""
        found: dict[str, list[Query]] = {}
        for query in map(self.model.queries.__getitem__, self.result.queries):
            if query.is_point:
                found.setdefault(query.declaration.stated_name, []).append(query)
        return found

    @cached_property
    def answers(self) -> dict[str, Answer]:
        """Those that are asked once, in the order of `featured`."""
        queries = self.model.queries
        return {n: a for n, a in self.featured.items() if not queries[n].declaration.each}

    @cached_property
    def featured(self) -> dict[str, Answer]:
        """The answers to go into, with three sites for each table. The target's come first."""
        queries = self.model.queries
        found = [
            (name, answer)
            for name, answer in self.result.queries.items()
            if not (queries[name].declaration.each or queries[name].is_point)
            or (queries[name].is_point and name in self.model.presentation.headline)
        ]
        for answers in self.sites.values():
            found += sorted(answers.items(), key=lambda pair: -pair[1].middle)[:3]
        observed = self.model.observations.values()
        named = self._observed_names
        studied = {queries[name].population for name in named & queries.keys()}
        studied |= {place.id for each in observed if (place := each.declaration.population)}
        studied |= {gap.start_population for gap in self.result.gaps}
        studied.discard("base")  # where a query that only reads other queries is asked
        chosen = self.model.presentation.headline

        def precedence(name: str) -> tuple[int, bool, bool]:
            own = {queries[name].declaration.name.id, queries[name].declaration.stated_name}
            at = next((at for at, each in enumerate(chosen) if each in own), len(chosen))
            seen = self._is_measured(queries[name].declaration.value, queries[name].population)
            return at, seen or queries[name].population in studied, name in named

        return dict(sorted(found, key=lambda pair: precedence(pair[0])))

    @cached_property
    def _observed_names(self) -> set[str]:
        """What the published figures are about."""
        return {
            part.id
            for each in self.model.observations.values()
            for part in ast.walk(each.declaration.likelihood)
            if isinstance(part, ast.Name)
        }

    @cached_property
    def charted(self) -> list[str]:
        """A figure that was only observed elsewhere needs no charts of its own."""
        read = self._observed_names
        own = [name for at, name in enumerate(self.featured) if not at or name not in read]
        return own[:MOST_CHARTED]

    @cached_property
    def identified(self) -> list[str]:
        """The graph questions, those about a target first."""
        asked = self.model.identifies
        return sorted(
            self.result.identify,
            key=lambda name: self._is_measured(
                asked[name].declaration.value, asked[name].population
            ),
        )

    def _is_measured(self, asked: ast.Expr, population: str) -> bool:
        """Whether data there have every node that is asked about, as a census does not."""
        nodes = self.model.populations[population].nodes.keys()
        named = nodes & {part.id for part in ast.walk(asked) if isinstance(part, ast.Name)}
        own = (each for each in self.model.datasets.values() if each.population == population)
        return bool(named) and any(named <= set(each.measured) for each in own)

    @cached_property
    def lead(self) -> str | None:
        """The query that page one is about, unless it is about sites."""
        first = next(iter(self.featured), None)
        return first if first in self.answers else None

    @cached_property
    def declared(self) -> list[list[Input]]:
        """The inputs that each declaration gives: one, or one for each of several populations."""
        groups: dict[tuple[object, object], list[Input]] = {}
        for each in self.model.inputs.values():
            # One `table` or `types` node gives many inputs.
            part = "" if each.kind == "assumption" or each.is_member else each.local
            if not each.members:
                groups.setdefault((each.declaration.span, part), []).append(each)
        return list(groups.values())

    @cached_property
    def assumptions(self) -> list[list[Input]]:
        return [group for group in self.declared if group[0].kind == "assumption"]

    @cached_property
    def representatives(self) -> list[Population]:
        """Each population, with the first site standing for its whole table."""
        found: dict[str, Population] = {}
        for each in self.model.populations.values():
            found.setdefault(each.block, each)
        return list(found.values())

    @cached_property
    def diagrams(self) -> list[Population]:
        """The populations whose diagrams differ, those that are asked about first."""
        asked = [each.population for each in self.featured.values()]
        asked += [each.population for each in self.result.identify.values()]
        drawn: list[Population] = []
        for each in [*map(self.model.populations.__getitem__, asked), *self.representatives]:
            if each.nodes and not any(_shows(other, each) for other in drawn):
                drawn.append(each)
        return drawn


def _shows(drawn: Population, other: Population) -> bool:
    """Whether a diagram of `other` would add nothing."""

    def arrows(population: Population) -> set[tuple[str, str, bool]]:
        return {(each.tail, each.head, each.bidirected) for each in population.arrows}

    if drawn.block == other.block:
        return True
    doubts = [{name for a in each.arrows for name in a.assumptions} for each in (drawn, other)]
    same = arrows(drawn) == arrows(other) and drawn.nodes.keys() == other.nodes.keys()
    return same and doubts[1] <= doubts[0] and other.differs <= drawn.differs
