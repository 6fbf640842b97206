"""A world value's mean, sd or percentile over worlds. The posterior puts a number in its place."""

from __future__ import annotations

from collections.abc import Iterable

from sgalang.symbolic import operations as ops
from sgalang.symbolic.vertex import Vertex, in_order, leaf, make

_MARK = leaf(ops.MARK, "over worlds")  # so that a bit says whether a graph has any


def summary(kind: str, value: Vertex, level: float) -> Vertex:
    return make(ops.OVER_WORLDS, (value, _MARK), (kind, level))


def reads_summary(value: Vertex) -> bool:
    return bool(value.sources & _MARK.sources)


def summaries_in(values: Iterable[Vertex]) -> list[Vertex]:
    """The innermost first."""
    found = in_order(filter(reads_summary, values), reads_summary)
    return [vertex for vertex in found if vertex.op is ops.OVER_WORLDS]


def summarised(values: Iterable[Vertex]) -> list[Vertex]:
    """The values whose summaries these read."""
    return [each.args[0] for each in summaries_in(values)]
