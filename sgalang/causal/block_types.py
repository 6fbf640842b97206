"""The unknowns of a bound: how many units would respond in each possible way."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sgalang.causal.diagram import Nodes
from sgalang.causal.factors import Factors
from sgalang.causal.rows import Floats, Mask, NoEstimate
from sgalang.symbolic.response_types import response_functions, steps_along

MAX_TYPES = 5_000


class BlockTypes:
    """A type gives each node of the block one function of its parents. Values go by their index."""

    def __init__(self, block: Nodes, factors: Factors, values: Mapping[str, Floats]) -> None:
        self.block = block
        self._sizes = {node: len(each) for node, each in values.items()}
        self._parents = {node: sorted(factors.diagram.parents[node]) for node in sorted(block)}
        self._functions = {node: self._allowed(node, factors) for node in self._parents}
        counts = [len(functions) for functions in self._functions.values()]
        self.count = _within_limit(math.prod(counts))
        choices = np.indices(counts).reshape(len(counts), self.count)
        self._choice = dict(zip(self._parents, choices, strict=True))

    def response(self, node: str, parents: Mapping[str, Any]) -> Any:
        """The node's value in each type."""
        where = (parents[parent] for parent in self._parents[node])
        return self._functions[node][(self._choice[node], *where)]

    def showing(self, nodes: Nodes, cell: Mapping[str, int]) -> Mask:
        """The types in which the nodes are as in the cell, when their parents are."""
        shown: Mask = np.all([self.response(node, cell) == cell[node] for node in nodes], axis=0)
        return shown

    def _allowed(self, node: str, factors: Factors) -> Any:
        shape = [self._sizes[parent] for parent in self._parents[node]]
        cells = math.prod(shape)
        _within_limit(self._sizes[node] ** min(cells, 64))
        whole, parents = factors.situation.diagram, enumerate(self._parents[node])
        rising = [at for at, p in parents if whole.rises(p, node, whole.nodes - factors.kept)]
        functions = response_functions(self._sizes[node], cells, steps_along(shape, rising))
        return functions.reshape(-1, *shape)


def _within_limit(count: int) -> int:
    if count > MAX_TYPES:
        raise NoEstimate(f"units could respond in over {MAX_TYPES:,} ways")
    return count
