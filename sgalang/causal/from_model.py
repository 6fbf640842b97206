"""The diagrams and studies of a compiled file, in any one model of its ensemble."""

from __future__ import annotations

from collections.abc import Set

import numpy as np

from sgalang.causal.diagram import Diagram, Nodes
from sgalang.causal.rows import Rows
from sgalang.causal.situation import Situation, Study
from sgalang.model import Model, Node, Population
from sgalang.model.dataset import DataSet
from sgalang.syntax import ast


def diagram_of(population: Population, failing: Set[str] = frozenset()) -> Diagram:
    """With every arrow but those that rest on a failing assumption."""
    arrows = [arrow for arrow in population.arrows if failing.isdisjoint(arrow.assumptions)]
    return Diagram.of(
        population.nodes,
        ((a.tail, a.head) for a in arrows if not a.bidirected),
        ((a.tail, a.head) for a in arrows if a.bidirected),
        ((a.tail, a.head) for a in arrows if a.increasing and not a.bidirected),
    )


def visible(population: Population) -> Nodes:
    return frozenset(name for name, node in population.nodes.items() if not node.latent)


class Knowledge:
    """A target population, and all the data that might speak of it."""

    def __init__(self, model: Model, target: Population) -> None:
        self.model, self.target = model, target
        places = dict.fromkeys(
            [*(data.population for data in model.datasets.values()), target.name]
        )
        self._populations = [model.populations[name] for name in places]
        self.nodes = {n: node for p in self._populations for n, node in p.nodes.items()} | {
            **target.nodes
        }
        self.rows = Rows.of(model.datasets.values(), self.nodes)
        self.assumptions = sorted(
            {name for p in self._populations for arrow in p.arrows for name in arrow.assumptions}
        )
        stated = model.declarations
        self._declares_data = any(isinstance(each, ast.Data) for each in stated)
        self._differs = {p.name: _differences(p, target) for p in self._populations}
        self._indicators = {name: self._indicators_in(d) for name, d in model.datasets.items()}
        self._continuous = frozenset(self.rows.columns.keys() - self.rows.values.keys())
        self._many_valued = self._continuous | {
            name for name, node in self.nodes.items() if self._is_many_valued(node)
        }

    def situation(self, failing: Set[str] = frozenset()) -> Situation:
        """The model in which these assumptions fail and all others hold."""
        target = self.target
        diagrams = {p.name: diagram_of(p, failing) for p in self._populations}
        studies = tuple(
            Study(
                name,
                data.population,
                diagrams[data.population],
                frozenset((*data.measured, *data.randomized, *self._indicators[name].values())),
                frozenset(data.randomized),
                self._differs[data.population],
                frozenset(data.selected),
                self._indicators[name],
                has_rows=data.cases > 0,
            )
            for name, data in self.model.datasets.items()
        )
        diagram, seen = diagrams[target.name], visible(target)
        survey = Study(
            target.name, target.name, diagram, seen, indicators=_indicators(target, seen)
        )
        latent = diagram.nodes - seen
        # Leaving data out must not bring in the survey that a file with none is taken to have.
        studies = studies if self._declares_data else (survey,)
        return Situation(target.name, diagram, studies, latent, self._many_valued, self._continuous)

    def _indicators_in(self, data: DataSet) -> dict[str, str]:
        nodes = set(data.measured) - set(data.randomized)
        if data.cases:
            nodes = {node for node in nodes if np.isnan(data.columns[node]).any()}
        return _indicators(self.model.populations[data.population], nodes)

    def _is_many_valued(self, node: Node) -> bool:
        if node.values is None and node.declaration.form:
            return True
        seen = self.rows.values.get(node.name, ())
        return not {*range(len(node.levels)), *(node.values or ()), *seen} <= {0, 1}


def _indicators(population: Population, nodes: Set[str]) -> dict[str, str]:
    return {
        node.missing: name
        for name, node in population.nodes.items()
        if node.missing is not None and node.missing in nodes and not node.latent
    }


def _differences(source: Population, target: Population) -> Nodes:
    if source.name == target.name:
        return frozenset()
    one, other = (
        {(arrow.tail, arrow.head, arrow.bidirected, arrow.assumptions) for arrow in place.arrows}
        for place in (source, target)
    )
    # Confounding that only one of them has changes how both of its ends come about.
    ends = ((tail, head) if both else (head,) for tail, head, both, _ in one ^ other)
    return source.differs.union(target.differs, *ends)
