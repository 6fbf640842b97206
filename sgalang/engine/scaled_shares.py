"""Importance sampling of Dirichlet shares from scaled Dirichlets, centred by EM.

They keep the prior's spread, so they serve where the prior is worth a good part of the cases: as
with many types and a weight of 1 for each. A draw then costs far less than a Gibbs sweep.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from sgalang.engine.circuit import is_circuit
from sgalang.engine.component import Solved
from sgalang.engine.gibbs import Gibbs
from sgalang.engine.shares import Shares, at_random
from sgalang.engine.sobol import generator
from sgalang.engine.stored import Read
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, leaves, rank

_MOST_CASES = 12  # for each of the prior's
_STEPS = 60


class ScaledShares:
    method, weighs, failure, most = "importance sampling", False, "", 2**16
    is_last_resort = False
    efficiency = 0.0  # as a pilot finds it

    def __init__(self, solved: Solved, seed: int) -> None:
        self._seed, every = seed, leaves(solved.log_weight.sources)
        self.cost = 10.0 * sum(leaf.data.atoms for leaf in every)
        chances = sorted(solved.counts, key=rank)
        gibbs, counts = Gibbs(chances, every), np.array([solved.counts[c] for c in chances])
        centre = {u: Shares(u.data, u.data.alpha[:, None] / u.data.total) for u in every}
        for _ in range(_STEPS):
            centre = gibbs.em_step(centre, counts)
        self._scales = {
            u: own.weights / np.where(u.data.alpha > 0, u.data.alpha, 1)[:, None]
            for u, own in centre.items()
        }

    @staticmethod
    def may_serve(solved: Solved) -> bool:
        every = leaves(solved.log_weight.sources)
        if solved.other.sources or not all(u.op is ops.SHARES and u.data.listed for u in every):
            return False
        if not all(count > 0 and is_circuit(chance) for chance, count in solved.counts.items()):
            return False
        cases = (sum(n for c, n in solved.counts.items() if c.sources & u.sources) for u in every)
        return all(n <= _MOST_CASES * u.data.total for u, n in zip(every, cases, strict=True))

    def extend(self, count: int) -> None:
        """Nothing is kept: a block depends only on its place."""

    def block(
        self, replicate: int, start: int, count: int, span: int, read: Read = None
    ) -> tuple[dict[Vertex, Any], Array, None]:
        worlds, logs = {}, np.zeros(count * span)
        for leaf, scales in self._scales.items():
            prior, rng = leaf.data, generator(self._seed, leaf.data.name, replicate, start)
            plain = at_random(prior, count * span, rng).weights
            scaled = plain * scales
            total = scaled.sum(axis=0)
            worlds[leaf] = Shares(prior, scaled / total)
            logs -= prior.total * np.log(total * prior.total)
        return worlds, logs, None
