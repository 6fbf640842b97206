"""Markov chains in lock step, which work harder for each draw until they pass their checks."""

from __future__ import annotations

import numpy as np

from sgalang.engine.convergence import (
    FEWEST_EFFECTIVE,
    MOST_R_HAT,
    bulk_effective_size,
    split_r_hat,
    unmixed,
)
from sgalang.engine.coordinates import Coordinates
from sgalang.engine.sobol import REPLICATES
from sgalang.engine.stored import StoredPoints
from sgalang.symbolic.tape import Array

_FIRST_SWEEPS = 128
_MOST_EFFORT = 16


class CheckedChains(StoredPoints):
    method, weighs, cost, efficiency = "", True, 0.0, 1.0
    _least_allowed = 4  # effort, whatever the budget

    def __init__(self, space: Coordinates, rng: np.random.Generator, each: int) -> None:
        """With `each` chains in a replicate."""
        super().__init__(space, rng, each * _FIRST_SWEEPS)
        self._size, self._effort = each * REPLICATES, 1
        self._trace: list[Array] = []

    def settle(self, work: float) -> None:
        while True:
            self.extend(self._first)
            fault = self._fault(np.stack(self._trace, axis=2))
            spent = self.cost * self._first * REPLICATES
            most = self._least_allowed if 2 * spent > work else _MOST_EFFORT
            if not fault or self._effort >= most:
                self.failure = self.failure or fault
                return
            self._effort *= 2
            self._batches, self._trace, self._count, self.failure = [], [], 0, ""
            self._warm_up()

    def _fault(self, traces: Array) -> str:
        worst, fewest = max(map(split_r_hat, traces)), min(map(bulk_effective_size, traces))
        return "" if worst < MOST_R_HAT and fewest > FEWEST_EFFECTIVE else unmixed(worst)

    def _drawn(self, start: int, most: int) -> tuple[Array, Array]:
        points, watched = self._advance()
        if not self._batches:
            self._trace.append(watched)
        return points, np.zeros(self._size)

    def _warm_up(self) -> None:
        """Adapt to the present effort, and set `cost`."""
        raise NotImplementedError

    def _advance(self) -> tuple[Array, Array]:
        """Each chain's next point, and the rows that the checks are made on."""
        raise NotImplementedError
