"""Choose how to draw a component's worlds. Where a route fails its checks, the next is tried."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from sgalang.engine.component import Solved
from sgalang.engine.convergence import MOST_PARETO_K, pareto_k
from sgalang.engine.faults import Names
from sgalang.engine.function import WorldFunction
from sgalang.engine.prior import PriorDraws
from sgalang.engine.sample import efficiency
from sgalang.engine.sobol import generator
from sgalang.engine.stored import Stored
from sgalang.engine.tempering import TemperedChains
from sgalang.engine.units import UnitDraw
from sgalang.symbolic import operations as ops
from sgalang.symbolic.network import outcome_count
from sgalang.symbolic.vertex import Vertex, reachable

_PILOT = 4096
_PILOT_UNITS = UnitDraw(0, 0, 128)
_FEW = 8
_MOST_TEMPERED = 80  # draws; with more, random-walk steps are no help where Laplace has failed


@dataclass(frozen=True, eq=False)
class Fit:
    """Without `stored` draws, the prior's own are weighted."""

    log_weight: Vertex
    leaves: list[Vertex]
    efficiency: float
    stored: Stored | None = None

    @property
    def is_weighed(self) -> bool:
        """Whether its draws already allow for `log_weight`."""
        return bool(self.stored and self.stored.weighs)

    @property
    def method(self) -> str:
        return self.stored.method if self.stored else "importance sampling"


def fit(solved: Solved, seed: int, names: Names, work: float) -> Fit:
    weight = solved.log_weight
    function = WorldFunction([weight], seed, names)
    leaves, prior, size = function.leaves, PriorDraws(function.leaves, seed), _PILOT
    while size > 16 and size * max(prior.width * 50, function.world_cost) > 5e7:
        size //= 2
    logs = function(prior(0, 0, size), size, _PILOT_UNITS, refine=False).full[0]
    share, has_shares = efficiency(logs), any(leaf.op is ops.SHARES for leaf in leaves)
    # Dividing by the chance of selection can favour a corner of the prior that no pilot reaches.
    serves = size >= 256 and not any(count < 0 for count in solved.counts.values())
    serves &= share >= 0.25 or (has_shares and share * size >= 300)
    serves = serves and pareto_k(logs) < MOST_PARETO_K
    # Where an arrow fails, every draw may fit a little, and hide the few that fit far better.
    hides = (
        any(map(outcome_count, reachable([weight])))
        and np.ptp(logs[np.isfinite(logs)] if share else 0) > 12
    )
    found = None
    if not (has_shares or weight.sampled) and (hides or not serves):
        found = _by_laplace(weight, leaves, seed, work)
        if found and found.stored and (not found.stored.failure or len(leaves) > _MOST_TEMPERED):
            return found
    if serves and (has_shares or not hides):
        return Fit(weight, leaves, share)
    chains = None
    if not has_shares and len(leaves) <= _MOST_TEMPERED:
        from sgalang.engine.tempered_weights import TemperedWeights

        weights = TemperedWeights(solved, function, work)
        if weights.passes():
            return Fit(weight, leaves, weights.efficiency, weights)
        chains = weights.chains
    chains = chains or TemperedChains(solved, seed, names, work)
    chains.settle()
    return Fit(weight, leaves, 1.0, chains)


@np.errstate(all="ignore")
def _by_laplace(weight: Vertex, leaves: list[Vertex], seed: int, work: float) -> Fit | None:
    from sgalang.engine.laplace import Laplace, NoApproximation
    from sgalang.engine.laplace_chains import LaplaceChains
    from sgalang.engine.laplace_weights import LaplaceWeights
    from sgalang.engine.latent import LatentModel

    name, model = leaves[0].data, LatentModel(weight)
    rng, fitted = generator(seed, "laplace", name), []
    for one_latent in (False, True)[: 1 + (1 < len(model.latent) <= _FEW // 2)]:
        with suppress(NoApproximation):
            laplace = Laplace(LatentModel(weight, one_latent) if one_latent else model, rng)
            weights = LaplaceWeights(laplace, rng, name)
            if weights.passes():
                return Fit(weight, leaves, weights.efficiency, weights)
            fitted.append((laplace, weights.outer))
    # Chains start from the approximation, so they can all miss the same bend of a ridge.
    # Tempering starts from the prior, and serves where the draws are few.
    if fitted and (len(leaves) > _FEW or model.blocks.shape[1] > 3):
        return Fit(weight, leaves, 1.0, LaplaceChains(*fitted[0], rng, work))
    return None
