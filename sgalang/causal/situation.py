"""What is known for one question in one model: the target's diagram, and the studies."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import field, replace
from functools import cached_property

from sgalang.causal.diagram import Diagram, Link, Nodes
from sgalang.records import record


@record(eq=False)
class Study:
    """One `data` declaration."""

    name: str
    population: str
    natural: Diagram  # of its population, before any randomizing
    measured: Nodes  # the randomized nodes among them
    randomized: Nodes = frozenset()
    differs: Nodes = frozenset()  # from the target
    selected: Nodes = frozenset()
    indicators: Mapping[str, str] = field(default_factory=dict)  # of each node that goes missing
    has_rows: bool = False

    @cached_property
    def diagram(self) -> Diagram:
        return self.natural.intervened(self.randomized) if self.randomized else self.natural

    def indicators_of(self, nodes: Set[str]) -> Nodes:
        return frozenset(self.indicators[node] for node in nodes if node in self.indicators)


@record(eq=False)
class Situation:
    population: str
    diagram: Diagram
    studies: tuple[Study, ...]
    latent: Nodes = frozenset()
    many_valued: Nodes = frozenset()  # known to take values other than 0 and 1
    continuous: Nodes = frozenset()

    @cached_property
    def measured(self) -> Nodes:
        return frozenset().union(*(study.measured for study in self.studies))

    def without(
        self, arrows: Set[Link] = frozenset(), confounded: Set[Link] = frozenset()
    ) -> Situation:
        """The same, with these arrows gone from every population."""
        studies = (replace(s, natural=s.natural.without(arrows, confounded)) for s in self.studies)
        diagram = self.diagram.without(arrows, confounded)
        return replace(self, diagram=diagram, studies=tuple(studies))

    def idealised(self) -> Situation:
        """Better data, for which the method is complete: what fails there cannot be known.

        Nothing is missing or selected, and each study also has the causes of what it measures.
        """
        studies = (
            replace(
                study,
                measured=study.diagram.ancestors(study.measured | study.selected) & self.measured,
                selected=frozenset(),
                indicators={},
            )
            for study in self.studies
        )
        return replace(self, studies=tuple(studies))
