"""A log weight on its own, for whatever moves a posterior's worlds or resamples them."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from sgalang.engine.function import WorldFunction
from sgalang.engine.units import UnitDraw
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Array, Bindings
from sgalang.symbolic.vertex import reachable


class Likelihood:
    """With the same units in every world, so that its ratios are precise."""

    def __init__(self, function: WorldFunction) -> None:
        """`function` gives the log weight."""
        [self.log_weight], self._function = function.outputs, copy(function)
        self._function.quiet = True
        self._draw, self.leaves = UnitDraw(0, 0, 128, 1), self._function.leaves
        self.cost = self._function.world_cost + self._draw.count * self._function.unit_cost

    @cached_property
    def _by_matrices(self) -> Callable[[Array], Array] | None:
        """Sums over rows are several times as quick that way."""
        weight = self.log_weight
        if weight.sampled or not all(leaf.op is ops.SOURCE for leaf in self.leaves):
            return None
        if not any(vertex.op is ops.ROW_SUM for vertex in reachable([weight])):
            return None
        from sgalang.engine.linear_rows import with_linear_rows
        from sgalang.engine.stacked import StackedTape

        return StackedTape([with_linear_rows(weight)], self.leaves)

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name != "_by_matrices"}

    def __call__(self, worlds: Bindings, size: int) -> Array:
        if self._by_matrices:
            return np.asarray(self._by_matrices(np.array([worlds[u] for u in self.leaves]))[0])
        return np.asarray(self._function(worlds, size, self._draw, refine=False).full[0])
