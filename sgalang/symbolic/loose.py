"""`~` nodes, which say nothing of how one unit would fare under two settings of its parents."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import field

from sgalang.diagnostics import Span
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.linear import factors_of, opened
from sgalang.symbolic.vertex import Vertex, rank, reachable

_MOST_TERMS = 200


@record()
class LooseNode:
    name: str
    equation: Vertex = field(repr=False)
    placeholders: tuple[Vertex, ...] = field(repr=False)  # for its parents, in its equation
    increasing: tuple[int, ...] = field(repr=False)  # the parents that lower it in no unit
    span: Span = field(repr=False)


def read_twice(*parts: Vertex) -> list[LooseNode]:
    """The `~` nodes that these parts of one term read under more than one setting."""
    settings = Counter(reading.data for reading in _readings(parts))
    return sorted((node for node, count in settings.items() if count > 1), key=lambda n: n.name)


def splits_apart(term: Vertex, beside: Sequence[Vertex]) -> bool:
    """Whether `term` multiplies out into terms none of which reads a `~` node twice."""
    pending = [term]
    for _ in range(_MOST_TERMS):
        if not pending:
            return True
        if read_twice(part := pending.pop(), *beside):
            factors = sorted(factors_of(part), key=rank, reverse=True)
            sums = ((at, opened(f)) for at, f in enumerate(factors) if _readings([f]))
            at, terms = next((found for found in sums if found[1]), (0, None))
            if terms is None:
                return False
            pending += (build.mul(each, *factors[:at], *factors[at + 1 :]) for each in terms)
    return False


def _readings(parts: Sequence[Vertex]) -> list[Vertex]:
    return [v for v in reachable(parts, lambda vertex: vertex.unit) if v.op is ops.READING]


def undetermined_averages(value: Vertex) -> list[Vertex]:
    """The averages in `value` that the file only bounds. Each has its `LooseNode` as data."""
    found = reachable([value], lambda vertex: vertex.sampled)
    return sorted((v for v in found if v.op is ops.AVERAGE and v.data), key=lambda v: v.key)
