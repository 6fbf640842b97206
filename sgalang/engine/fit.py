"""Choose how to draw a component's worlds: from the prior, from a fitted proposal, or by chains."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sgalang.engine.chains import Chains
from sgalang.engine.component import Solved
from sgalang.engine.faults import Names
from sgalang.engine.function import WorldFunction
from sgalang.engine.prior import PriorDraws
from sgalang.engine.proposal import Proposal, fit_proposal
from sgalang.engine.sample import efficiency
from sgalang.engine.sobol import Sobol, generator
from sgalang.engine.units import UnitDraw
from sgalang.symbolic import operations as ops
from sgalang.symbolic.vertex import Vertex

_PILOT = 4096
_PILOT_UNITS = UnitDraw(0, 0, 128)
_MOST_FITTED = 80  # draws; past this a fitted proposal is seldom any good


@dataclass(frozen=True, eq=False)
class Fit:
    """With neither a proposal nor chains, the prior's own draws are weighted."""

    log_weight: Vertex
    leaves: list[Vertex]
    efficiency: float
    proposal: Proposal | None = None
    chains: Chains | None = None

    @property
    def method(self) -> str:
        if self.chains:
            return "sequential Monte Carlo"
        return "adaptive importance sampling" if self.proposal else "importance sampling"


def fit(solved: Solved, seed: int, names: Names, work: float) -> Fit:
    function = WorldFunction([solved.log_weight], seed, names)
    prior = PriorDraws(function.leaves, seed)
    size = _PILOT
    while size > 256 and size * max(prior.width * 50, function.world_cost) > 1e8:
        size //= 2
    from_prior = efficiency(
        function(prior(0, 0, size)[0], size, _PILOT_UNITS, refine=False).full[0]
    )
    has_shares = any(leaf.op is ops.SHARES for leaf in function.leaves)
    plain = Fit(solved.log_weight, function.leaves, from_prior)
    # Dividing by the chance of selection can favour a corner of the prior that no pilot reaches.
    selected = any(count < 0 for count in solved.counts.values())
    if not selected and (from_prior >= 0.25 or (has_shares and from_prior * size >= 300)):
        return plain
    chains = Chains(solved, seed, names, work)
    if not has_shares and len(function.leaves) <= _MOST_FITTED and not chains.shortfall:
        best = plain
        points = Sobol([f"pilot {at}" for at in range(len(function.leaves) + 2)], seed).points(
            0, 0, size
        )
        for parts in (1, 3, 8, 24):
            proposal = fit_proposal(
                chains.particles.scores(), parts, generator(seed, "proposal", parts)
            )
            levels, correction = proposal.draw(points)
            worlds = dict(zip(function.leaves, levels, strict=True))
            with np.errstate(invalid="ignore"):
                found = efficiency(
                    function(worlds, size, _PILOT_UNITS, refine=False).full[0] + correction
                )
            if found > 1.15 * best.efficiency:
                best = Fit(solved.log_weight, function.leaves, found, proposal)
            if best.efficiency > 0.6:
                break
        # A funnel's weights have a tail that no pilot shows, and its chains mix well.
        if best.efficiency * size >= 200 and (
            best.efficiency > 0.6 or not chains.particles.hierarchy
        ):
            return best
    chains.settle()
    return Fit(solved.log_weight, function.leaves, 1.0, chains=chains)
