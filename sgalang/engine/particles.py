"""A population of worlds for each replicate, and the moves that keep it at a tempered posterior.

Scalar draws move as normal scores, by Metropolis steps; shares move by Gibbs steps. As the heat
rises from 0 to 1, cases come in whole, a few at a time, and all other weights by degrees.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sgalang.diagnostics import SgaError, error
from sgalang.engine.component import Solved
from sgalang.engine.faults import Names
from sgalang.engine.function import WorldFunction
from sgalang.engine.prior import width_of
from sgalang.engine.sample import normalised, resampled
from sgalang.engine.score_moves import ScoreMoves, levels_at
from sgalang.engine.shares import Shares, at_random, joined, taken
from sgalang.engine.sobol import REPLICATES, generator
from sgalang.engine.units import UnitDraw
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.quantile_tables import normal_quantile
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of, leaves, rank

_UNITS = 512
_SWEEPS = 300  # that the work should allow, which sets the size of a population
State = dict[Vertex, Any]


def no_world_left() -> SgaError:
    hint = (
        "look for a `require`, `--fix`, observation or row of data that contradicts the rest;\n"
        "if none does, the worlds that fit are too rare to be drawn, so loosen or merge the rules"
    )
    return error("no world was found that fits all that is stated as known", hint=hint)


class Particles:
    def __init__(self, solved: Solved, seed: int, names: Names, work: float) -> None:
        self.leaves = leaves(solved.log_weight.sources)
        self._rng = generator(seed, "chains", repr(self.leaves[0].data))
        shares = [leaf for leaf in self.leaves if leaf.op is ops.SHARES]
        self._gibbs, chances = None, []
        if shares:
            from sgalang.engine.circuit import is_circuit
            from sgalang.engine.gibbs import Gibbs

            chances = [chance for chance in sorted(solved.counts, key=rank) if is_circuit(chance)]
            self._gibbs = Gibbs(chances, shares)
        self._counts = np.array([solved.counts[chance] for chance in chances])
        self._whole = np.rint(self._counts.clip(0))
        whole = dict(zip(chances, self._whole.tolist(), strict=True))
        left = ((count - whole.get(chance, 0), chance) for chance, count in solved.counts.items())
        rest = build.weighted(
            [(1, solved.other), *((n, build.log_weight(c)) for n, c in left if n)]
        )
        self._rest = WorldFunction([rest], seed, names)
        outside = [solved.other, *(chance for chance in solved.counts if chance not in whole)]
        self._has_controls = bool(chances) and not bits_of(outside) & bits_of(shares)
        self.panels = self._gibbs.panels if self._gibbs else []
        by_gibbs = self._gibbs.moved_sources if self._gibbs else 0
        self.scalars = [u for u in self.leaves if u.op is ops.SOURCE and not u.sources & by_gibbs]

        count, gibbs = len(self.scalars), self._gibbs
        cost = self._rest.world_cost + _UNITS * self._rest.unit_cost
        cost = cost * (2 * bool(gibbs) + 4 * bool(count)) + count * (200 + count)
        cost += gibbs.cost + gibbs.circuit.cost * bool(count) if gibbs else 0
        self.each = 1 << int(math.log2(min(max(work / (cost * REPLICATES * _SWEEPS), 16), 256)))
        self.size = REPLICATES * self.each
        self.sweep_cost = (
            cost * self.size + 6 * self._rest.overhead + (gibbs.overhead if gibbs else 0) + 3e5
        )
        self.sweeps, self.heat = 0, 0.0
        self._moves = ScoreMoves(self._rng)
        self._values: Array | None = None  # the circuit's, in the present worlds
        self.worlds = self._possible_prior_worlds()

    def scores(self) -> Array:
        levels = np.array([self.worlds[leaf] for leaf in self.scalars])
        return np.asarray(normal_quantile(levels.reshape(-1, self.size)))

    def features(self) -> Array:
        """Rows by which to tell how far the chains have moved."""
        return np.concatenate([self.scores(), self._log_chances(self.worlds)])

    def controls(self) -> Array | None:
        if not (self._gibbs and self._has_controls):
            return None
        return self._gibbs.controls(self.worlds, self._circuit_values(self.worlds), self._counts)

    def warm(self, to_the_end: bool) -> None:
        """Raise the heat as far as leaves most worlds with some weight, and resample."""
        rest, chances = self._log_rest(self.worlds), self._log_chances(self.worlds)

        def weights(step: float) -> Array:
            gain = step * rest + (self._cases(self.heat + step) - self._cases(self.heat)) @ chances
            return normalised(gain.reshape(REPLICATES, self.each))

        step = 1 - self.heat
        while (
            not to_the_end
            and step > 1e-18
            and np.square(weights(step)).sum() * self.each > 1.6 * REPLICATES
        ):
            step /= 1.5
        # Cases that come in one by one may weigh heavily however small the step.
        step = max(step, min(self.heat / (4 if len(chances) else 50), 1 - self.heat))
        picks = [
            at * self.each + resampled(own, self.each, self._rng)
            for at, own in enumerate(weights(step))
        ]
        self._set(taken(self.worlds, np.concatenate(picks)))
        self.heat = 1.0 if step == 1 - self.heat else self.heat + step

    def sweep(self) -> None:
        self.sweeps += 1
        if self._gibbs:
            values = self._circuit_values(self.worlds)
            moved = self._gibbs.proposal(self.worlds, values, self._cases(self.heat), self._rng)
            if self._rest.outputs[0].sources & bits_of(moved):
                with np.errstate(invalid="ignore"):
                    gain = self._log_rest(self.worlds | moved) - self._log_rest(self.worlds)
                accepted = np.log(self._rng.random(self.size)) < self.heat * gain
                moved = {
                    leaf: _where(accepted, new, self.worlds[leaf]) for leaf, new in moved.items()
                }
            self._set(self.worlds | moved)
        if self.scalars:
            scores = self._moves.sweep(self.scores(), self._log_likelihood)
            self._set(self._at(scores))

    def _set(self, worlds: State) -> None:
        self.worlds, self._values = worlds, None

    def _at(self, scores: Array) -> State:
        return self.worlds | dict(zip(self.scalars, levels_at(scores), strict=True))

    def _possible_prior_worlds(self) -> State:
        rng, found, count = self._rng, [], 0
        self.worlds = {}
        for _ in range(int(min(256, 2e7 / (self.size * sum(map(width_of, self.leaves))) + 1))):
            worlds = {
                leaf: at_random(leaf.data, self.size, rng)
                if leaf.op is ops.SHARES
                else rng.uniform(1e-16, 1, self.size)
                for leaf in self.leaves
            }
            possible = self._log_rest(worlds) > -np.inf
            possible &= (self._log_chances(worlds)[self._whole > 0] > math.log(1e-299)).all(axis=0)
            found.append({leaf: values[possible] for leaf, values in worlds.items()})
            if (count := count + int(possible.sum())) >= self.size:
                break
        if not count:
            raise no_world_left()
        picked = np.arange(self.size) * min(count, self.size) // self.size
        return {leaf: joined([each[leaf] for each in found])[picked] for leaf in self.leaves}

    def _log_rest(self, worlds: State) -> Array:
        if not self._rest.averages:
            return np.asarray(self._rest(worlds, self.size, UnitDraw(0, 0, 0)).full[0])
        logs = []
        for replicate in range(REPLICATES):  # each has its own units, so their error shows
            own = slice(replicate * self.each, (replicate + 1) * self.each)
            part, draw = (
                {leaf: values[own] for leaf, values in worlds.items()},
                UnitDraw(replicate, 0, _UNITS, 1),
            )
            logs.append(self._rest(part, self.each, draw, refine=False).full[0])
        return np.concatenate(logs)

    def _circuit_values(self, worlds: State) -> Array:
        assert self._gibbs
        if worlds is not self.worlds:
            return self._gibbs.circuit.values(worlds, self.size)
        if self._values is None:
            self._values = self._gibbs.circuit.values(worlds, self.size)
        return self._values

    def _log_chances(self, worlds: State) -> Array:
        if self._gibbs is None:
            return np.zeros((0, self.size))
        return np.log(np.maximum(self._gibbs.circuit.chances(self._circuit_values(worlds)), 1e-300))

    def _cases(self, heat: float) -> Array:
        """How many of each kind of case count at this heat.

        Single cases come in at different times.
        """
        stagger = (np.arange(len(self._whole)) * 0.6180339887 + 0.5) % 1
        return np.asarray(np.floor(heat * self._whole + stagger))

    def _log_likelihood(self, scores: Array) -> Array:
        worlds = self._at(scores)
        return self.heat * self._log_rest(worlds) + self._cases(self.heat) @ self._log_chances(
            worlds
        )


def _where(taken: Any, new: Any, old: Any) -> Any:
    if not isinstance(new, Shares):
        return np.where(taken, new, old)
    lines = (
        None if new.lines is None or old.lines is None else np.where(taken, new.lines, old.lines)
    )
    return Shares(new.prior, np.where(taken, new.weights, old.weights), lines)
