"""Rejection sampling from the prior, for a likelihood whose greatest value is known.

Published figures on a network of uncertain arrows are mostly of this kind. The draws are exact and
independent, and no mode can hide from them.
"""

from __future__ import annotations

import numpy as np

from sgalang.engine.function import WorldFunction
from sgalang.engine.likelihood import Likelihood
from sgalang.engine.prior import PriorDraws
from sgalang.engine.sobol import REPLICATES, generator
from sgalang.engine.stored import StoredLevels
from sgalang.symbolic.build import source
from sgalang.symbolic.tape import Array

_FIRST = 256  # draws in each replicate
_LEAST_ACCEPTED, _FEWEST_ACCEPTED = 0.004, 12  # of a pilot's worlds: a part, and a count
_AT_ONCE = 2**20  # values


def acceptance_in(logs: Array, greatest: float) -> float:
    """The part of the prior's worlds that would be kept; 0 where a pilot shows too few."""
    with np.errstate(invalid="ignore"):
        rate = float(np.nan_to_num(np.exp(logs - greatest)).mean())
    return rate if rate >= max(_LEAST_ACCEPTED, _FEWEST_ACCEPTED / len(logs)) else 0.0


class AcceptedDraws(StoredLevels):
    method, weighs, efficiency = "rejection sampling", True, 1.0

    def __init__(self, function: WorldFunction, acceptance: float) -> None:
        """`function` gives the log weight."""
        leaves, name = function.leaves, function.leaves[0].data
        super().__init__(leaves, generator(function.seed, "rejection", name), _FIRST)
        self._likelihood, self._luck = Likelihood(function), source(f"accepting {name}")
        self._prior = PriorDraws([*leaves, self._luck], function.seed)
        self.cost = (function.world_cost + 3 * len(leaves)) / acceptance
        size = min(max(_AT_ONCE / len(leaves), 256), _FIRST / acceptance / 2, 8192)
        self._size = 1 << int(size).bit_length() - 1
        self._tried = [0] * REPLICATES
        self._waiting = [np.zeros((len(leaves), 0))] * REPLICATES

    def _rows(self, start: int, most: int) -> Array:
        levels = np.hstack([self._next(replicate, most) for replicate in range(REPLICATES)])
        return np.vstack([levels, np.zeros(levels.shape[1])])

    def _next(self, replicate: int, count: int) -> Array:
        parts = [self._waiting[replicate]]
        while sum(each.shape[1] for each in parts) < count:
            worlds = self._prior(replicate, self._tried[replicate], self._size)
            self._tried[replicate] += self._size
            logs = self._likelihood(worlds, self._size) - self._likelihood.log_weight.high
            kept = np.flatnonzero(np.log(worlds[self._luck]) < logs)
            parts.append(np.array([worlds[leaf][kept] for leaf in self._leaves]))
        taken, rest = np.split(np.hstack(parts), [count], axis=1)
        self._waiting[replicate] = rest.copy()
        # Other draws have Sobol points of their own, which these must not be in step with.
        return taken[:, self._rng.permutation(count)]
