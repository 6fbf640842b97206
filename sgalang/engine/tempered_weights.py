"""Importance sampling from a mixture fitted to tempered particles: for ridges and several modes."""

from __future__ import annotations

import numpy as np

from sgalang.engine.convergence import MOST_PARETO_K, pareto_k
from sgalang.engine.coordinates import Coordinates
from sgalang.engine.function import WorldFunction
from sgalang.engine.proposal import Proposal, fit_proposal
from sgalang.engine.sample import efficiency
from sgalang.engine.score_moves import levels_at
from sgalang.engine.sobol import REPLICATES, Sobol, generator
from sgalang.engine.stored import StoredPoints
from sgalang.engine.units import UnitDraw
from sgalang.symbolic.families import LOG_ROOT_TWO_PI
from sgalang.symbolic.tape import Array

_FIRST, _FEWEST_EFFECTIVE = 256, 200


class TemperedWeights(StoredPoints):
    method, weighs = "adaptive importance sampling", False

    def __init__(self, scores: Array, function: WorldFunction, seed: int) -> None:
        name, self.cost = function.leaves[0].data, 60.0 * len(scores)
        super().__init__(
            Coordinates(function.outputs[0], discrete=False),
            generator(seed, "proposal", name),
            _FIRST,
        )
        self._sobol = Sobol([f"{name} fitted {at}" for at in range(len(scores) + 2)], seed)
        self.efficiency, self._is_light = 0.0, False
        pilot = self._rng.uniform(1e-12, 1, (len(scores) + 2, _FIRST * REPLICATES))
        for parts in (1, 3, 8, 24):
            proposal = fit_proposal(scores, np.ones(scores.shape[1]), (), parts, self._rng)
            points, logs = _weighed(proposal, pilot)
            worlds = dict(zip(function.leaves, levels_at(points), strict=True))
            with np.errstate(invalid="ignore"):
                logs += function(worlds, len(logs), UnitDraw(0, 0, 128), refine=False).full[0]
            if (found := efficiency(logs)) > 1.15 * self.efficiency:
                self._proposal, self.efficiency = proposal, found
                self._is_light = pareto_k(logs) < MOST_PARETO_K
            if self.efficiency > 0.6:
                break

    def passes(self) -> bool:
        return self._is_light and self.efficiency * _FIRST * REPLICATES >= _FEWEST_EFFECTIVE

    def _drawn(self, start: int, most: int) -> tuple[Array, Array]:
        return _weighed(self._proposal, self._shuffled(self._sobol, start, min(most, 2048)))


def _weighed(proposal: Proposal, uniforms: Array) -> tuple[Array, Array]:
    """Scores, and the log of the prior's density over the proposal's."""
    scores = proposal.draw(uniforms)
    return scores, -(np.square(scores) / 2 + LOG_ROOT_TWO_PI).sum(0) - proposal.log_density(scores)
