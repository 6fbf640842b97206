"""Rejection sampling from the prior, for a likelihood whose greatest value is known.

Published figures on a network of uncertain arrows are mostly of this kind. The draws are exact and
independent, and no mode can hide from them.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from sgalang.engine.function import WorldFunction
from sgalang.engine.likelihood import Likelihood
from sgalang.engine.prior import PriorDraws
from sgalang.engine.shares import joined, taken
from sgalang.engine.sobol import REPLICATES, generator, power_of_two_below
from sgalang.engine.stored import STORED_BYTES, Read
from sgalang.symbolic.build import source
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex

_FIRST = 256  # draws in each replicate
_SHARE_COST = 25.0
_LEAST_ACCEPTED, _FEWEST_ACCEPTED = 0.004, 12  # of a pilot's worlds: a part, and a count
_AT_ONCE = 2**20  # values


def acceptance_in(logs: Array, greatest: float) -> float:
    """The part of the prior's worlds that would be kept; 0 where a pilot shows too few."""
    with np.errstate(invalid="ignore"):
        rate = float(np.nan_to_num(np.exp(logs - greatest)).mean())
    return rate if rate >= max(_LEAST_ACCEPTED, _FEWEST_ACCEPTED / len(logs)) else 0.0


class AcceptedDraws:
    method, weighs, efficiency, failure = "rejection sampling", True, 1.0, ""

    def __init__(self, function: WorldFunction, acceptance: float) -> None:
        """`function` gives the log weight."""
        leaves, name = function.leaves, function.leaves[0].data
        self._likelihood, self._luck = Likelihood(function), source(f"accepting {name}")
        self._prior = PriorDraws([*leaves, self._luck], function.seed)
        self._rng, width = generator(function.seed, "rejection", repr(name)), self._prior.width
        drawing = 3 * width + _SHARE_COST * (width - len(leaves))
        self.cost = (function.world_cost + drawing) / acceptance
        self.most = power_of_two_below(max(STORED_BYTES / (8 * REPLICATES * width), _FIRST))
        self._size = power_of_two_below(
            min(max(_AT_ONCE / width, 256), _FIRST / acceptance / 2, 8192)
        )
        self._tried, self._count = [0] * REPLICATES, 0
        self._kept: list[dict[Vertex, Any]] = [{} for _ in range(REPLICATES)]

    def extend(self, count: int) -> None:
        while self._count < count:
            done, self._count = self._count, 2 * self._count or _FIRST
            for replicate, kept in enumerate(self._kept):
                parts = [kept] if kept else []
                while (size := sum(len(each[self._luck]) for each in parts)) < self._count:
                    parts.append(self._accepted(replicate))
                # Other draws have Sobol points of their own, which these must not be in step with.
                order = np.arange(size)
                self._rng.shuffle(order[done : self._count])
                kept |= taken({u: joined([each[u] for each in parts]) for u in parts[0]}, order)

    def block(
        self, replicate: int, start: int, count: int, span: int, read: Read
    ) -> tuple[dict[Vertex, Any], None, None]:
        self.extend(start + count)
        own, parts = slice(start, start + count), self._kept[replicate : replicate + span]
        wanted = (u for u in (self._likelihood.leaves if read is None else read) if u in parts[0])
        return {u: joined([each[u][own] for each in parts]) for u in wanted}, None, None

    def _accepted(self, replicate: int) -> dict[Vertex, Any]:
        worlds = self._prior(replicate, self._tried[replicate], self._size)
        self._tried[replicate] += self._size
        logs = self._likelihood(worlds, self._size) - self._likelihood.log_weight.high
        return taken(worlds, np.flatnonzero(np.log(worlds[self._luck]) < logs))
