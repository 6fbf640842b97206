"""Tempered sequential Monte Carlo from the prior to the posterior, then Markov chains from there.

Each replicate is a population of its own, so their spread shows what the sampler missed.
"""

from __future__ import annotations

import math

import numpy as np

from sgalang.engine.component import Solved
from sgalang.engine.convergence import split_r_hat, unmixed
from sgalang.engine.faults import Names
from sgalang.engine.particles import Particles, State
from sgalang.engine.prior import width_of
from sgalang.engine.rare.levels import movable
from sgalang.engine.shares import each_once, flattened, joined, taken
from sgalang.engine.sobol import REPLICATES, generator
from sgalang.engine.stored import STORED_BYTES, Read, too_far
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import bits_of

_MOST_STAGES = 200
_MOST_R_HAT = 1.15  # among short runs of many chains


class TemperedChains:
    """`work` is what may be spent on it, in the nanoseconds that costs are counted in."""

    method, weighs, cost, efficiency = "sequential Monte Carlo", True, 0.0, 1.0
    is_last_resort = True

    def __init__(self, solved: Solved, seed: int, names: Names, work: float) -> None:
        particles = self.particles = Particles(solved, seed, names, work)
        self._allowed = work / particles.sweep_cost
        # Where a search cannot move the tables, it is vain to move the draw that picks an expert.
        moves_tables = any(name.args for name in movable(particles.leaves))
        self._completed = [each for each in particles.panels if moves_tables or each.is_an_arrow]
        self.unmovable = bits_of(p.variant for p in particles.panels if p not in self._completed)
        self._seed, self.failure = seed, ""
        for stage in range(1, _MOST_STAGES + 1):
            hurried = stage == _MOST_STAGES or particles.sweeps > 4 * max(self._allowed, 20)
            if hurried:
                self.failure = "the sampler did not reach the posterior; narrow any vague priors"
            particles.warm(hurried)
            self._mix()
            if particles.heat == 1:
                break
        self.failure = self.failure or too_far(particles.scalars, particles.scores())
        self._stored: State = {}  # by replicate, then draw
        self._controls: Array | None = None
        self._count = self._thinning = 0
        self.most = particles.each

    def settle(self) -> None:
        """Run in, and find how many sweeps a chain needs between draws."""
        particles, lag = self.particles, 0
        before = particles.features()
        while lag < min(32, max(self._allowed / 20, 2)):
            particles.sweep()
            lag += 1
            if not len(before) or np.median(_memory(before, particles.features())) < 0.5:
                break
        # In many dimensions tempering leaves some chains far out.
        for _ in range(int(min(10 * lag, self._allowed / 8))):
            particles.sweep()
        sweeps = max(self._allowed - particles.sweeps, 24)
        controls = particles.controls()  # a sample holds two more copies of these
        width = (
            sum(map(width_of, particles.leaves))
            + 2
            + (0 if controls is None else 3 * len(controls))
        )
        room = STORED_BYTES / (8 * particles.size * width)
        self._thinning = max(1, min(max(lag, min(4 * lag, int(sweeps / room))), int(sweeps / 32)))
        sweeps /= 1 + 0.5 * (controls is not None) / self._thinning
        self.most = particles.each << int(math.log2(max(min(sweeps / self._thinning, room), 1)))
        self.cost = self._thinning * particles.sweep_cost / particles.size
        # Each replicate is a population of its own, so they disagree if it has not mixed.
        traces = [before := particles.features()]
        for _ in range(3):
            for _ in range(self._thinning):
                particles.sweep()
            traces.append(particles.features())
        by_replicate = np.stack(traces, 1).reshape(-1, 4, REPLICATES, particles.each).swapaxes(1, 2)
        worst = max(
            (split_r_hat(each.reshape(REPLICATES, -1)) for each in by_replicate[:200]), default=1
        )
        self.failure = self.failure or (unmixed(worst) if worst > _MOST_R_HAT else "")

    def block(
        self, replicate: int, start: int, count: int, span: int, read: Read
    ) -> tuple[State, None, Array | None]:
        self.extend(start + count)
        own, stored = np.s_[replicate : replicate + span, start : start + count], self._stored
        wanted = {u: stored[u] for u in read or stored if u in stored}
        worlds = each_once(lambda u: flattened(stored[u][own]), wanted)
        for panel in self._completed if read is None else ():
            rng = generator(self._seed, repr(panel.variant.args[0]), replicate, start)
            worlds |= panel.completed(worlds, rng)
        if self._controls is None:
            return worlds, None, None
        return worlds, None, self._controls[:, *own].reshape(-1, span * count)

    def extend(self, count: int) -> None:
        """Run on until each replicate has `count` draws."""
        if count <= self._count:
            return
        particles = self.particles
        by_replicate = np.arange(particles.size).reshape(REPLICATES, -1)
        worlds = [self._stored] if self._count else []
        controls = [] if self._controls is None else [self._controls]
        while self._count < count:
            for _ in range(self._thinning):
                particles.sweep()
            worlds.append(taken(particles.worlds, by_replicate))
            if (rows := particles.controls()) is not None:
                controls.append(rows[:, by_replicate])
            self._count += particles.each
        self._stored = each_once(
            lambda u: joined([each.pop(u) for each in worlds]), particles.worlds
        )
        self._controls = joined(controls) if controls else None

    def _mix(self) -> None:
        """Move until copies of one world have parted, or the stage's share of the work is spent."""
        particles = self.particles
        before = particles.scores()
        for _ in range(int(min(max(self._allowed / 100, 1), 20 if particles.scalars else 3))):
            particles.sweep()
            if particles.scalars and _memory(before, particles.scores()).max() < 0.3:
                return


def _memory(before: Array, after: Array) -> Array:
    """The correlation of each row with its later self."""
    with np.errstate(all="ignore"):
        one, other = (
            (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
            for x in (before, after)
        )
        return np.asarray(np.nan_to_num((one * other).mean(axis=1)))
