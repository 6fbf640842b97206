"""What `sgalang.load` and its `run` give: the plain data, with methods for people."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sgalang.analysis.conditions import condition
from sgalang.model import Model
from sgalang.report.document import Document
from sgalang.result import Result
from sgalang.run import run
from sgalang.settings import Settings
from sgalang.symbolic.vertex import keeping_leaves

if TYPE_CHECKING:
    import networkx as nx


class LoadedModel(Model):
    @keeping_leaves()
    def run(self, **options: Any) -> RunResult:
        """Answer all that the file asks. The options are the fields of `sgalang.Settings`."""
        conditioned = condition(self, Settings(**options))
        return RunResult(**vars(run(conditioned)), model=conditioned.posterior.model)

    def diagram(self, population: str = "base") -> nx.MultiDiGraph[str]:
        """Each edge's key is `->` or `<->`; its `assumptions` must all hold for it to be there."""
        import networkx as nx

        from sgalang.causal.inspection import population_named

        place = population_named(self, population)
        graph: nx.MultiDiGraph[str] = nx.MultiDiGraph(name=population)
        for name, node in place.nodes.items():
            graph.add_node(
                name, label=node.notes.label, latent=node.latent, differs=name in place.differs
            )
        for arrow in place.arrows:
            key = "<->" if arrow.bidirected else "->"
            graph.add_edge(arrow.tail, arrow.head, key, assumptions=arrow.assumptions)
        return graph


@dataclass(kw_only=True)
class RunResult(Result):
    model: Model = field(repr=False, compare=False, metadata={"private": True})

    def to_frame(self) -> Any:
        """The summary of each query, as a pandas frame. It needs pandas."""
        from sgalang.report.tables import summary_frame

        return summary_frame(self)

    def __str__(self) -> str:
        from sgalang.report.writers.terminal import as_text

        return as_text(self._documents[0])

    def _repr_html_(self) -> str:
        from sgalang.report.writers.templated import html_templates

        return html_templates().get_template("notebook.html").render(document=self._documents[1])

    def __getstate__(self) -> dict[str, Any]:
        """A model holds its files and graphs, so what is worded from it goes in its place."""
        return {**vars(self), "_documents": self._documents, "model": None}

    @cached_property
    def _documents(self) -> tuple[Document, Document]:
        from sgalang.report.build import brief, first_page
        from sgalang.report.subject import Subject

        return brief(self.model, self), first_page(Subject(self.model, self))
