"""Choose how to draw a component's worlds. Where a route fails its checks, the next is tried."""

from __future__ import annotations

from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from sgalang.engine.component import Solved, terms_of
from sgalang.engine.convergence import MOST_PARETO_K, pareto_k
from sgalang.engine.faults import Names
from sgalang.engine.function import WorldFunction
from sgalang.engine.likelihood import Likelihood
from sgalang.engine.prior import PriorDraws
from sgalang.engine.rejection import accepted_draws
from sgalang.engine.sample import efficiency
from sgalang.engine.sobol import generator
from sgalang.engine.stored import Stored
from sgalang.engine.tempering import TemperedChains
from sgalang.engine.units import UnitDraw
from sgalang.records import record
from sgalang.symbolic import operations as ops
from sgalang.symbolic.network import outcome_count
from sgalang.symbolic.vertex import Vertex, reachable

if TYPE_CHECKING:
    from sgalang.engine.laplace import Laplace
    from sgalang.engine.nesting import Nesting

_FIRST_PILOT, _PILOT, _HOPELESS = 256, 4096, 0.015
_PILOT_UNITS = UnitDraw(0, 0, 128)
_FEW = 8  # draws, whose posterior is quickly fitted, and then sampled more evenly than by rejection
_WORTH_KEEPING = 0.5  # of the draws: shares are dear to draw again for each analysis
_TO_START, _DRAWS, _TRIED = 2e8, 8192, 1e6  # work; draws; evaluations of the likelihood
_MOST_TEMPERED = 80  # draws; with more, no mixture fits them


@record(eq=False)
class Fit:
    """Without `stored` draws, the prior's own are weighted."""

    function: WorldFunction  # of the log weight
    efficiency: float
    stored: Stored | None = None

    @property
    def log_weight(self) -> Vertex:
        return self.function.outputs[0]

    @property
    def leaves(self) -> list[Vertex]:
        return self.function.leaves

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.function)

    @cached_property
    def nesting(self) -> Nesting | None:
        """If it is a hierarchy that a nested Laplace fit has followed."""
        laplace: Laplace | None = getattr(self.stored, "laplace", None)
        if not (laplace and laplace.scales and laplace.model.blocks.size):
            return None
        from sgalang.engine.nesting import Nesting

        return Nesting(laplace, self.leaves)

    @property
    def unmovable(self) -> int:
        """The bits of draws that a search for rare worlds would move in vain."""
        return self.stored.unmovable if isinstance(self.stored, TemperedChains) else 0

    @property
    def cost(self) -> float:
        """About the work of making it. Before chains or tempering, other routes have failed."""
        if not self.stored:
            return 0.0
        tried = self.stored.is_last_resort and all(leaf.op is ops.SOURCE for leaf in self.leaves)
        return _TO_START + _DRAWS * self.stored.cost + _TRIED * self.function.world_cost * tried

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
    draws, prior, most = function.leaves, PriorDraws(function.leaves, seed), _PILOT
    while most > 16 and most * max(prior.width * 50, function.world_cost) > 5e7:
        most //= 2
    for size in sorted({min(most, _FIRST_PILOT), most}):
        logs = function(worlds := prior(0, 0, size), size, _PILOT_UNITS, refine=False).full[0]
        if efficiency(logs) < _HOPELESS:
            break
    share, has_shares = efficiency(logs), any(leaf.op is ops.SHARES for leaf in draws)
    # Dividing by the chance of selection can favour a corner of the prior that no pilot reaches.
    serves = size >= 256 and not any(count < 0 for count in solved.counts.values())
    # Rules alone have no slopes to follow, and a world that breaks one costs little to pass over.
    only_rules = not weight.sampled and all(each.is_a_rule for each in terms_of(weight, log=True))
    serves &= share >= (_HOPELESS if only_rules else 0.25) or (has_shares and share * size >= 300)
    serves = serves and pareto_k(logs) < MOST_PARETO_K
    # Where an arrow fails, every draw may fit a little, and hide the few that fit far better.
    vertices = list(reachable([weight]))
    hides = (
        any(map(outcome_count, vertices)) and np.ptp(logs[np.isfinite(logs)] if share else 0) > 12
    )
    are_few = not has_shares and len(draws) <= _MOST_TEMPERED
    tempered = cache(partial(_tempered, solved, function, work, are_few))
    is_smooth = not (has_shares or weight.sampled)
    is_wanted = share < _WORTH_KEEPING if has_shares else hides or not serves
    accepted = accepted_draws(function, worlds, logs, work) if is_wanted and draws[_FEW:] else None
    if accepted and not is_smooth:
        return Fit(function, 1, accepted)
    if is_smooth and is_wanted:
        from sgalang.engine.smooth import MANY, fit_smooth

        rng = generator(seed, "laplace", draws[0].data)
        found = fit_smooth(weight, rng, work, tempered if are_few else None, accepted)
        # Where slopes were no help, a random walk may be only if steps stood in their way.
        steps = (each.whole and each.args for each in vertices)
        if found and (not found.failure or len(draws) > (_MOST_TEMPERED if any(steps) else MANY)):
            return Fit(function, found.efficiency, found)
    if serves and (has_shares or not hides):
        return Fit(function, share)
    if has_shares and (scaled := _by_scaled_shares(solved, function)):
        return scaled
    return Fit(function, tempered().efficiency, tempered())


def _tempered(solved: Solved, function: WorldFunction, work: float, are_few: bool) -> Stored:
    chains = None
    if are_few:
        from sgalang.engine.tempered_weights import TemperedWeights

        weights = TemperedWeights(solved, function, work)
        if weights.passes():
            return weights
        chains = weights.chains
    chains = chains or TemperedChains(solved, function.seed, function.names, work)
    chains.settle()
    return chains


def _by_scaled_shares(solved: Solved, function: WorldFunction) -> Fit | None:
    from sgalang.engine.scaled_shares import ScaledShares

    if not ScaledShares.may_serve(solved):
        return None
    draws = ScaledShares(solved, function.seed)
    worlds, logs, _ = draws.block(0, 0, _PILOT // 2, 1)
    logs += function(worlds, len(logs), _PILOT_UNITS).full[0]
    share = draws.efficiency = efficiency(logs)
    return Fit(function, share, draws) if share >= 0.25 and pareto_k(logs) < MOST_PARETO_K else None
