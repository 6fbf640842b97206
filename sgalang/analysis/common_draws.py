"""One sample of worlds that serves many points of some intervals, each by weights of its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine import (
    REPLICATES,
    Job,
    UnitDraw,
    dot,
    normalised,
    power_of_two_below,
    weighted_quantiles,
)
from sgalang.symbolic import special
from sgalang.symbolic.tape import Array, Tape
from sgalang.symbolic.vertex import Vertex

SEARCH_TOLERANCE = 0.02
_SHIFTS, _KOROBOV = 31, 12  # a lattice's points, and its generator
_FEWEST, _MOST, _EACH_POINT = 2048, 32768, 2e7  # fitted draws; and work
_FEWEST_FITTING = 100  # effective draws at a point
_SHARP = 2e-3  # of the draws, which may pin the intervals down more finely than the lattice
_UNLIKELY = 0.02  # times the prior's density at a point
_UNSEEN, _MILD = 0.05, 10  # of the ordinary worlds' variance; and of their sds


class PriorPool:
    """The intervals were drawn evenly, so the likelihood at a point is all that weighs it."""

    def __init__(self, job: Job) -> None:
        count = min(job.block_size, job.most, 1024 if job.function.averages else 4096)
        count = min(count, max(power_of_two_below(8e7 / job.world_cost), 256))  # they may be dear
        worlds = job.worlds(0, 0, count)
        self.leaves, self._logs = worlds.leaves, worlds.log_weights
        self.size, self.log_likelihood = count, job.function.outputs[-1]

    def weights(self, logs: Array) -> Array:
        """At a point, from the log likelihood there."""
        return normalised(logs + self._logs[: len(logs)])

    def serves(self, logs: Array, weights: Array, values: Array) -> bool:
        return _are_enough(weights)


class FittedPool:
    """Each draw of a posterior is weighted by a point's density given the rest of that draw.

    This is the conditional marginal density estimator (Gelfand, Smith and Lee, 1992). A lattice
    through each draw's own point normalises that density, and leaves it unbiased.
    """

    def __init__(
        self, job: Job, sources: Sequence[Vertex], tied: Vertex, size: int, least_density: float
    ) -> None:
        """`tied` is the log likelihood that reads the intervals."""
        self.size, self.log_likelihood, self._least_density = size, tied, least_density
        worlds = job.worlds(0, 0, self.size // REPLICATES, REPLICATES, whole=True)
        self.leaves, likelihood = worlds.leaves, Tape([self.log_likelihood])
        read = [each for each in sources if each in likelihood.inputs]
        steps = {u: pow(_KOROBOV, at, _SHIFTS) / _SHIFTS for at, u in enumerate(read)}
        shifted = (
            self.leaves | {u: (self.leaves[u] + at * step) % 1 for u, step in steps.items()}
            for at in range(_SHIFTS)
        )
        logs = np.array([likelihood(each)[0] for each in shifted])
        self._usual = special.logsumexp(np.where(np.isnan(logs), -np.inf, logs), 0, 1 / _SHIFTS)
        draw = UnitDraw(0, 0, 128)
        unweighed = job.function_of(job.function.outputs[-1:])(self.leaves, self.size, draw, False)
        self._fitted = normalised(unweighed.full[0] + worlds.log_weights)
        self.is_sharp = self._fitted[self._densities(logs[0]) > _SHIFTS / 2].sum() > _SHARP

    def weights(self, logs: Array) -> Array:
        weights = self._fitted * self._densities(logs)
        return np.asarray(weights / (weights.sum() or 1))

    @np.errstate(all="ignore")
    def serves(self, logs: Array, weights: Array, values: Array) -> bool:
        """Where the posterior often goes, the lattice is fine enough, and the replicates agree."""
        densities = self._densities(logs)
        gaps = np.where(weights > 0, values, 0)
        gaps -= dot(weights, gaps)
        misses = (weights * gaps).reshape(REPLICATES, -1).sum(axis=1)
        return bool(
            dot(self._fitted, densities) > self._least_density
            and dot(weights, densities) < _SHIFTS / 4
            and dot(misses, misses) <= SEARCH_TOLERANCE**2 * dot(weights, gaps**2) + 1e-24
            and _are_enough(weights)
        )

    @np.errstate(invalid="ignore")
    def _densities(self, logs: Array) -> Array:
        return np.asarray(np.exp(np.nan_to_num(logs - self._usual, nan=-np.inf).clip(None, 50)))


Pool = PriorPool | FittedPool


def _are_enough(weights: Array) -> bool:
    return bool(0 < dot(weights, weights) < 1 / _FEWEST_FITTING)


def fitted_pool(
    job: Job, sources: Sequence[Vertex], tied: Vertex, roaming: Job
) -> FittedPool | None:
    """Unless its draws are dear, or lack a loss that `roaming` finds by moving the fit too."""
    each = job.world_cost + Tape([tied]).cost + 32 * job.function.unit_cost
    each += job.stored_cost / _SHIFTS
    size = min(_MOST, job.most * REPLICATES, power_of_two_below(max(_EACH_POINT / each, 1)))
    is_unsound = roaming.tilts.shortfall or any(draws.failure for draws in job.stored)
    if size < _FEWEST or tied.sampled or is_unsound:
        return None
    moves_the_fit = roaming.tilts.worlds and roaming.tilts.worlds.space.bits & tied.sources
    unseen = _unseen_variance(roaming, size) if moves_the_fit else 0
    if not unseen < _UNSEEN:
        return None
    # What is slight in the whole may all lie at a point, and weighs more the less likely that is.
    pool = FittedPool(job, sources, tied, size, max(unseen / _UNSEEN, _UNLIKELY))
    return None if pool.is_sharp else pool


@np.errstate(all="ignore")
def _unseen_variance(job: Job, size: int) -> float:
    """Of great losses that so many plain draws would seldom meet, over that of ordinary worlds."""
    worlds = job.worlds(0, 0, _FEWEST // REPLICATES, REPLICATES)
    draw = UnitDraw(0, 0, max(32, job.function.fewest_units))
    *rows, logs = job.function(worlds.leaves, _FEWEST, draw, refine=False).full
    weights, is_far = normalised(logs + worlds.log_weights), worlds.log_pulls > np.log(size / 100)
    shares = []
    for row in np.nan_to_num(rows):
        squares = np.square(row - weighted_quantiles(row, weights, [0.5])[0])
        ordinary = dot(weights * ~is_far, squares) + 1e-300
        shares.append(dot(weights * is_far * (squares > _MILD**2 * ordinary), squares) / ordinary)
    return float(np.max(shares))
