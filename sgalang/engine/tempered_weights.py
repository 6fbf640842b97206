"""Importance sampling from a mixture fitted to tempered particles: for ridges, steps and modes.

Each setting of a few discrete states is tempered on its own. Together, one that fits badly at first
would die out before its own values were found.
"""

from __future__ import annotations

import math
from contextlib import suppress
from itertools import product

import numpy as np

from sgalang.diagnostics import SgaError
from sgalang.engine.component import Solved
from sgalang.engine.convergence import MOST_PARETO_K, pareto_k
from sgalang.engine.coordinates import Coordinates
from sgalang.engine.function import WorldFunction
from sgalang.engine.proposal import Proposal, fit_proposal
from sgalang.engine.sample import efficiency, normalised
from sgalang.engine.sobol import REPLICATES, Sobol, generator
from sgalang.engine.stored import StoredPoints
from sgalang.engine.tempering import TemperedChains
from sgalang.engine.units import UnitDraw
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.families import LOG_ROOT_TWO_PI
from sgalang.symbolic.rewrite import substitute
from sgalang.symbolic.tape import Array

_FIRST, _FEWEST_EFFECTIVE = 256, 200
_MOST_SETTINGS = 32
_PRIOR_PART = 0.1  # for modes too light for the particles to have kept


class TemperedWeights(StoredPoints):
    method, weighs = "adaptive importance sampling", False

    def __init__(self, solved: Solved, function: WorldFunction, work: float) -> None:
        space, name = Coordinates(solved.log_weight), function.leaves[0].data
        if math.prod(space.sizes) > _MOST_SETTINGS:
            space = Coordinates(solved.log_weight, discrete=False)
        super().__init__(space, generator(function.seed, "proposal", name), _FIRST)
        self._function, self.cost = function, 60.0 * len(space.inputs)
        self._sobol = Sobol(
            [f"{name} fitted {at}" for at in range(len(space.inputs) + 2)], function.seed
        )
        self.chains: TemperedChains | None = None  # of all the draws together, if those were run
        self.efficiency, self._is_light = 0.0, False
        settings, populations = list(product(*map(range, space.sizes))), []
        for codes in settings:
            with suppress(SgaError):  # no world fits this setting
                populations += self._tempered(solved, codes, work / len(settings))
        for parts in (1, 3, 8, 24) if populations and not self.failure else ():
            each = [
                fit_proposal(p, np.ones(p.shape[1]), space.sizes, parts, self._rng)
                for p in populations
            ]
            proposal = _mixed(each, np.full(len(each), 1 / len(each)))
            if each[1:]:
                points, logs = self._tried(proposal)
                hits = [
                    (points[: len(space.sizes)] == p[: len(space.sizes), :1]).all(0)
                    for p in populations
                ]
                proposal = _mixed(each, 0.85 * (hits @ normalised(logs)) + 0.15 / len(each))
            logs = self._tried(proposal)[1]
            if (found := efficiency(logs)) > 1.15 * self.efficiency:
                self._proposal, self.efficiency = proposal, found
                self._is_light = pareto_k(logs) < MOST_PARETO_K
            if self.efficiency > 0.6:
                break

    def passes(self) -> bool:
        return self._is_light and self.efficiency * _FIRST * REPLICATES >= _FEWEST_EFFECTIVE

    def _tempered(self, solved: Solved, codes: tuple[int, ...], work: float) -> list[Array]:
        """A population of points with these states, unless they are ruled out."""
        space, function = self._space, self._function
        states = dict(zip(space.states, map(build.const, codes), strict=True))
        weight = substitute(build.add(solved.log_weight, space.log_chance), states)
        scores = {}
        if weight.op is ops.ADD and weight.data[0] == -math.inf:
            return []
        if weight.sources:
            chains = TemperedChains(Solved((), {}, weight), function.seed, function.names, work)
            self.chains, self.failure = None if codes else chains, self.failure or chains.failure
            scores = dict(zip(chains.particles.scalars, chains.particles.scores(), strict=True))
        elif not weight.finite:
            return []
        size = max(map(len, scores.values()), default=1024)
        rows = (
            scores[u] if u in scores else self._rng.standard_normal(size) for u in space.scalars
        )
        return [np.array([*(np.full(size, code) for code in codes), *rows], dtype=float)]

    def _tried(self, proposal: Proposal) -> tuple[Array, Array]:
        points, logs = self._weighed(
            proposal, self._rng.uniform(1e-12, 1, (proposal.width, _FIRST * REPLICATES))
        )
        worlds = dict(zip(self._leaves, self._space.levels(points, self._rng), strict=True))
        with np.errstate(invalid="ignore"):
            return points, logs + self._function(
                worlds, len(logs), UnitDraw(0, 0, 128), refine=False
            ).full[0]

    def _drawn(self, start: int, most: int) -> tuple[Array, Array]:
        return self._weighed(self._proposal, self._shuffled(self._sobol, start, min(most, 2048)))

    def _weighed(self, proposal: Proposal, uniforms: Array) -> tuple[Array, Array]:
        """Points, and the log of the prior's density over the proposal's."""
        points = proposal.draw(uniforms)
        normal = -(np.square(points[len(self._space.states) :]) / 2 + LOG_ROOT_TWO_PI).sum(axis=0)
        return points, normal + self._space.log_chances(points) - proposal.log_density(points)


def _mixed(proposals: list[Proposal], shares: Array) -> Proposal:
    """One mixture of them all. Each ends in the prior's part, which is kept once."""
    parts = np.concatenate(
        [share * each.parts[:-1] for each, share in zip(proposals, shares, strict=True)]
    )
    return Proposal(
        np.r_[(1 - _PRIOR_PART) * parts / parts.sum(), _PRIOR_PART],
        np.concatenate([each.centres for each in proposals]),
        np.concatenate([each.roots for each in proposals]),
        np.concatenate([*(each.chances[:-1] for each in proposals), proposals[0].chances[-1:]]),
    )
