"""Tempered sequential Monte Carlo from the prior to the posterior, then Markov chains from there.

Each replicate is a population of its own, so their spread shows what the sampler missed. Scalar
draws move as normal scores, by Metropolis steps; shares move by Gibbs steps. Cases are brought in
whole, a few at a time, and all other weights by degrees.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sgalang.diagnostics import SgaError, error
from sgalang.engine.circuit import is_circuit
from sgalang.engine.component import Solved
from sgalang.engine.faults import Names
from sgalang.engine.function import WorldFunction
from sgalang.engine.gibbs import Gibbs
from sgalang.engine.prior import PriorDraws, width_of
from sgalang.engine.sample import normalised, resampled
from sgalang.engine.score_moves import ScoreMoves
from sgalang.engine.shares import Shares, joined
from sgalang.engine.sobol import REPLICATES, generator
from sgalang.engine.tape import Array
from sgalang.engine.units import UnitDraw
from sgalang.symbolic import build, special
from sgalang.symbolic.vertex import Vertex, bits_of, leaves, rank

_UNITS = 512
_MOST_STAGES = 150
_STORED_BYTES = 120e6


def no_world_left() -> SgaError:
    hint = "look for a `require`, `--fix`, observation or row of data that contradicts the rest"
    return error("no world fits all that is stated as known", hint=hint)


class Chains:
    """`work` is what may be spent on it, in the nanoseconds that costs are counted in."""

    def __init__(self, solved: Solved, seed: int, names: Names, work: float) -> None:
        self.leaves = leaves(solved.log_weight.sources)
        self._rng = generator(seed, "chains", repr(self.leaves[0].data))
        shares = [leaf for leaf in self.leaves if leaf.op == "shares"]
        bits = bits_of(shares)
        chances = [
            c for c in sorted(solved.counts, key=rank) if c.sources & bits and is_circuit(c, bits)
        ]
        self._counts = np.array([solved.counts[chance] for chance in chances])
        self._whole = np.rint(self._counts.clip(0))
        whole = dict(zip(chances, self._whole.tolist(), strict=True))
        left = ((count - whole.get(chance, 0), chance) for chance, count in solved.counts.items())
        rest = build.weighted(
            [(1, solved.other), *((n, build.log_weight(c)) for n, c in left if n)]
        )
        self._rest = WorldFunction([rest], seed, names)
        self._chances = WorldFunction(chances, seed, names)
        self._gibbs = Gibbs(chances, shares) if shares else None
        outside = [solved.other, *(chance for chance in solved.counts if chance not in whole)]
        self.has_controls = bool(chances) and not bits_of(outside) & bits
        by_gibbs = self._gibbs.moved_sources if self._gibbs else 0
        self.scalars = [
            leaf for leaf in self.leaves if leaf.op == "source" and not leaf.sources & by_gibbs
        ]

        evaluation = (
            self._rest.world_cost + _UNITS * self._rest.unit_cost + self._chances.world_cost
        )
        self._cost = (self._gibbs.cost if self._gibbs else 0) + 3 * bool(self.scalars) * (
            evaluation + 60 * len(self.scalars) + len(self.scalars) ** 2 / 8
        )
        self._work = work
        self.each = 1 << int(math.log2(min(max(work / (self._cost * REPLICATES * 400), 16), 256)))
        self._size = REPLICATES * self.each
        self._moves = ScoreMoves(self._rng)
        self._heat = 0.0
        self.shortfall = ""
        self._start(seed)
        self._temper()
        self._stored: list[tuple[dict[Vertex, Any], Array | None]] = []
        self._thinning = 0
        self.most = self.each

    def scores(self) -> Array:
        return special.ndtri(np.array([self._worlds[leaf] for leaf in self.scalars]))

    def settle(self) -> None:
        """Run in, and find how many sweeps a chain needs between draws."""
        before, lag = self._features(), 0
        while lag < 32 and (lag < 2 or self._spent() < 0.4):
            self._sweep()
            lag += 1
            with np.errstate(all="ignore"):
                memory = np.nan_to_num(
                    (_standard(before) * _standard(self._features())).mean(axis=1)
                )
            if np.quantile(memory, 0.5) < 0.5:
                break
        for _ in range(int(min(8 * lag, 0.15 * self._work / (self._cost * self._size)))):
            self._sweep()
        sweeps = max(self._work * (1 - self._spent()) / (self._cost * self._size), 16)
        room = _STORED_BYTES / (8 * self._size * (sum(map(width_of, self.leaves)) + 1))
        self._thinning = max(1, min(lag, int(sweeps / 32)))
        self.most = self.each << int(math.log2(max(min(sweeps / self._thinning, room), 1)))

    def block(
        self, replicate: int, start: int, count: int
    ) -> tuple[dict[Vertex, Any], Array | None]:
        """Stored worlds, and their controls."""
        self.extend(start + count)
        parts = []
        for at in range(start // self.each, -(-(start + count) // self.each)):
            first = replicate * self.each + start % self.each
            parts.append((*self._stored[at], slice(first, first + min(count, self.each))))
        worlds = {leaf: joined([each[leaf][own] for each, _, own in parts]) for leaf in self.leaves}
        controls = [rows[:, own] for _, rows, own in parts if rows is not None]
        return worlds, np.concatenate(controls, axis=1) if controls else None

    def extend(self, count: int) -> None:
        while len(self._stored) * self.each < count:
            for _ in range(self._thinning):
                self._sweep()
            controls = None
            if self._gibbs and self.has_controls:
                controls = self._gibbs.controls(self._worlds, self._size, self._counts.tolist())
            self._stored.append((dict(self._worlds), controls))

    def _spent(self) -> float:
        return self._sweeps * self._cost * self._size / self._work

    def _features(self) -> Array:
        rows = [self.scores()] if self.scalars else []
        return np.concatenate(
            [*rows, self._chances(self._worlds, self._size, UnitDraw(0, 0, 0)).full]
        )

    def _start(self, seed: int) -> None:
        """Draws from the prior, among the worlds that are possible at all."""
        self._sweeps = 0
        prior, self._worlds, found = PriorDraws(self.leaves, seed), {}, []
        for replicate in range(REPLICATES):
            for count in (self.each, 4096, 2**16):
                worlds, _ = prior(replicate, 0, count)
                draw = UnitDraw(replicate, 0, _UNITS, 1)
                logs = self._rest(worlds, count, draw, refine=False).full[0]
                chances = self._chances(worlds, count, draw).full[self._whole > 0]
                possible = (logs > -np.inf) & (chances > 0).all(axis=0)
                if possible.sum() >= self.each / 4 or count * prior.width > 2e6:
                    break
            if not possible.any():
                raise no_world_left()
            picked = resampled(possible * 1.0, self.each, self._rng)
            found.append({leaf: values[picked] for leaf, values in worlds.items()})
        self._worlds = {leaf: joined([worlds[leaf] for worlds in found]) for leaf in self.leaves}

    def _log_rest(self, worlds: dict[Vertex, Any]) -> Array:
        if not self._rest.averages:
            return self._rest(worlds, self._size, UnitDraw(0, 0, 0)).full[0]
        logs = []
        for replicate in range(REPLICATES):
            own = slice(replicate * self.each, (replicate + 1) * self.each)
            part = {leaf: values[own] for leaf, values in worlds.items()}
            logs.append(
                self._rest(part, self.each, UnitDraw(replicate, 0, _UNITS, 1), refine=False).full[0]
            )
        return np.concatenate(logs)

    def _log_chances(self, worlds: dict[Vertex, Any]) -> Array:
        return np.log(np.maximum(self._chances(worlds, self._size, UnitDraw(0, 0, 0)).full, 1e-300))

    def _cases(self, heat: float) -> Array:
        """How many of each kind of case count at this heat. Single cases come in at different times."""
        stagger = (np.arange(len(self._whole)) * 0.6180339887) % 1
        return np.floor(heat * self._whole + stagger * (heat > 0))

    def _log_target(self, scores: Array) -> Array:
        levels = special.ndtr(scores).clip(1e-300, 1 - 1e-16)
        worlds = self._worlds | dict(zip(self.scalars, levels, strict=True))
        return self._heat * self._log_rest(worlds) + self._cases(self._heat) @ self._log_chances(
            worlds
        )

    def _temper(self) -> None:
        for stage in range(1, _MOST_STAGES + 1):
            rest, chances = self._log_rest(self._worlds), self._log_chances(self._worlds)

            def weights(heat: float, rest: Array = rest, chances: Array = chances) -> Array:
                gain = (heat - self._heat) * rest + (
                    self._cases(heat) - self._cases(self._heat)
                ) @ chances
                return normalised(gain.reshape(REPLICATES, self.each))

            step = 1 - self._heat
            hurried = stage == _MOST_STAGES or self._spent() > 2
            while (
                not hurried
                and step > 1e-18
                and np.square(weights(self._heat + step)).sum() * self.each > 1.6 * REPLICATES
            ):
                step /= 1.5
            step = max(step, min(self._heat / 20, 1 - self._heat))
            if hurried:
                self.shortfall = "the sampler did not reach the posterior within its budget"
            heat = 1.0 if step == 1 - self._heat else self._heat + step
            picks = [
                at * self.each + resampled(each, self.each, self._rng)
                for at, each in enumerate(weights(heat))
            ]
            self._worlds = {
                leaf: values[np.concatenate(picks)] for leaf, values in self._worlds.items()
            }
            self._heat = heat
            self._mix()
            if heat == 1:
                return

    def _mix(self) -> None:
        """Move until copies of one world have parted, or the stage's share of the work is spent."""
        before = self.scores() if self.scalars else None
        for sweep in range(int(min(max(self._work / (self._cost * self._size * 100), 2), 20))):
            self._sweep()
            if before is None and sweep:
                return
            with np.errstate(all="ignore"):
                if (
                    before is not None
                    and np.nan_to_num(_standard(before) * _standard(self.scores()))
                    .mean(axis=1)
                    .max()
                    < 0.3
                ):
                    return

    def _sweep(self) -> None:
        self._sweeps += 1
        if self._gibbs:
            cases = self._cases(self._heat).astype(int).tolist()
            moved = self._gibbs.proposal(self._worlds, self._size, cases, self._rng)
            if self._rest.outputs[0].sources & bits_of(moved):
                with np.errstate(invalid="ignore"):
                    gain = self._heat * (
                        self._log_rest(self._worlds | moved) - self._log_rest(self._worlds)
                    )
                taken = np.log(self._rng.random(self._size)) < gain
                moved = {
                    leaf: _where(taken, new, self._worlds[leaf]) for leaf, new in moved.items()
                }
            self._worlds = self._worlds | moved
        if self.scalars:
            levels = special.ndtr(self._moves.sweep(self.scores(), self._log_target))
            self._worlds = self._worlds | dict(
                zip(self.scalars, levels.clip(1e-300, 1 - 1e-16), strict=True)
            )


def _where(taken: Any, new: Any, old: Any) -> Any:
    if not isinstance(new, Shares):
        return np.where(taken, new, old)
    lines = None if new.lines is None else np.where(taken, new.lines, old.lines)
    return Shares(new.prior, np.where(taken, new.weights, old.weights), lines)


def _standard(rows: Array) -> Array:
    return (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True)
