"""`~` nodes, which say nothing of how one unit would fare under two settings of its parents."""

from __future__ import annotations

from dataclasses import dataclass, field

from sgalang.diagnostics import Span
from sgalang.symbolic.vertex import Vertex, reachable


@dataclass(frozen=True)
class LooseNode:
    name: str
    equation: Vertex = field(repr=False)
    placeholders: tuple[Vertex, ...] = field(repr=False)  # for its parents, in its equation
    span: Span = field(repr=False)


def read_twice(*parts: Vertex) -> list[LooseNode]:
    """The `~` nodes that these parts of one term read under more than one setting."""
    settings: dict[LooseNode, int] = {}
    for vertex in reachable(parts, lambda vertex: vertex.unit):
        if vertex.op == "reading":
            settings[vertex.data] = settings.get(vertex.data, 0) + 1
    return sorted((node for node, count in settings.items() if count > 1), key=lambda n: n.name)


def undetermined_averages(value: Vertex) -> list[Vertex]:
    """The averages in `value` that the file only bounds. Each has its `LooseNode` as data."""
    found = reachable([value], lambda vertex: vertex.sampled)
    return sorted((v for v in found if v.op == "average" and v.data), key=lambda v: v.key)
