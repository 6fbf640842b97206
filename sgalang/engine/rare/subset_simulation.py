"""Subset simulation (Au and Beck, 2001): keep the worlds nearest to a suspect, and breed them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sgalang.engine.rare.guide import ARRIVED, Guide
from sgalang.engine.rare.pilot import Pilot
from sgalang.engine.rare.regions import level_of, score_of
from sgalang.engine.rare.subject import Reader
from sgalang.engine.rare.suspects import Suspect
from sgalang.engine.rare.worth import Find
from sgalang.engine.sample import efficiency, normalised, resampled
from sgalang.records import record
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of

Corner = Mapping[Vertex, float]  # the worlds that are past all these scores
RAREST = 1e-13  # levels near 1 have few digits left there
_KEPT = 1 / 6  # at each level
_LEVELS = 10  # in a typical search
_MOST_STEPS = 12  # of annealing
_ACCEPTED = 0.45
_FAR = 7.9
_FEWEST, _MOST, _EACH_MOVE = 128, 2048, 6e6  # worlds, and work
_DEAR = 3e3  # a posterior's density that costs more is left for the fit of the regions to weigh


@record(eq=False)
class Particles:
    scores: Array  # a row for each leaf that is moved
    places: Any  # in the pool, which gives all else
    guide: Array
    logs: Array  # of the density over that of standard normal scores

    def at(self, picks: Any) -> Particles:
        return Particles(
            self.scores[:, picks], self.places[picks], self.guide[picks], self.logs[picks]
        )


class Climb:
    def __init__(
        self,
        pilot: Pilot,
        suspect: Suspect,
        rng: np.random.Generator,
        blind: bool = False,
        barred: Sequence[Corner] = (),
        end: float = RAREST,
        crowd: int = 1,
        weighs: bool = False,
    ) -> None:
        """If it is `blind`, it heeds what is known only once it has arrived.

        It keeps out of the `barred` corners, and goes no further than the chance `end`.
        It has `crowd` times the usual worlds. With `weighs`, it heeds even a dear density.
        """
        self._pilot, self._end = pilot, end
        self._subject = subject = pilot.subject
        self._heed, self._log_evidence = float(not blind), pilot.log_evidence
        self._guide, self._rng, self._only_gates = (
            Guide(pilot, suspect),
            rng,
            suspect.rising.constant,
        )
        self.may_miss_steps = bool(self._guide.noise) and not suspect.steps_first
        bits = suspect.bits | subject.log_likelihood.sources
        self.space = subject.space.within(
            bits if suspect.bits & subject.log_likelihood.sources else suspect.bits
        )
        self.weighs = weighs or not self.space.fitted or self.space.cost < _DEAR
        self._bits = bits | (self.space.bits if self.weighs else bits_of(self.space.moving))
        self.is_informed = self.weighs and bool(
            self.space.fitted or suspect.bits & subject.log_likelihood.sources
        )
        count, rows = len(self.space.leaves), {u: at for at, u in enumerate(self.space.leaves)}
        self._barred = [
            ([rows[leaf] for leaf in corner], np.array(list(corner.values()))[:, None])
            for corner in barred
            if corner.keys() <= rows.keys()
        ]
        # Bound methods would make a cycle, and keep the pilot's rows until a full collection.
        self._moves = [Climb._nudged, Climb._swapped, Climb._nudged, Climb._nudged]
        self._moves += [Climb._crossed] * (count > 1) + [Climb._refreshed] * (count > 4)
        # A smooth tail has no narrow ways in, and the fit of the regions finds the rest of it.
        self._ways = count if suspect.is_abrupt or suspect.gates else 0
        self._moves *= 1 + min(self._ways // 16, 1)
        self._moves += [Climb._placed] * bool(
            suspect.bits & ~self.space.bits or subject.among_units
        )
        each = self._guide.cost + min(self.space.cost, _DEAR) + 30 * count + 1
        self._size = crowd * int(max(min(384 + 16 * count, _MOST, _EACH_MOVE / each), _FEWEST))
        each += max(self.space.cost - _DEAR, 0) * self.weighs
        self._move_cost = self._size * each + self._guide.overhead + 1e5 + 8e3 * len(self._barred)
        self.cost = _LEVELS * len(self._moves) * self._move_cost
        self.spent = 3 * self._guide.overhead  # in making the guide
        self.arrived: Particles | None = None  # the last worlds, if all the gates hold in them
        self._step, self._floor, self._spreads = 2.0, -np.inf, np.ones((count, 1))

    def found(self, reader: Reader) -> Find | None:
        """The worlds on its way that are far from ordinary, by the values that `reader` gives."""
        levels = list(self._levels())
        count = sum(len(each.places) for each, _ in levels)
        if not count:
            return None
        step = slice(None, None, int(count * reader.cost / 5e7) + 1)
        scores = np.hstack([each.scores for each, _ in levels])[:, step]
        places = np.concatenate([each.places for each, _ in levels])[step]
        chances = np.concatenate([np.full(len(each.places), chance) for each, chance in levels])
        excess = self._pilot.excess(reader(self.worlds(scores, places), len(places)))
        self.spent += len(places) * reader.cost + reader.overhead
        if not (kept := excess.any(axis=0)).any():
            return None
        named = dict(zip(self.space.leaves, scores[:, kept], strict=True))
        chances = chances[step][kept] * step.step
        return Find(named, chances, excess[:, kept], places[kept], self.weighs)

    def _levels(self) -> Iterator[tuple[Particles, float]]:
        """Worlds past the first level, and the chance that each of them stands for."""
        size, rng = self._size, self._rng
        pool = self._subject.worlds(slice(None), self._bits)
        ordinary = self.space.scores(pool)
        self._offsets = self.space.log_density(pool, ordinary)[0] if self.weighs else 0
        places = rng.integers(self._subject.size, size=size)
        scores = np.array([ordinary[leaf][places] for leaf in self.space.leaves])
        scores[: len(self.space.free)] = rng.standard_normal((len(self.space.free), size))
        now = self._at(scores, places)
        if not (weights := normalised(self._heeded(now))).any():
            return
        now, chance, stalls = now.at(resampled(weights, size, rng)), 1.0, 0
        while chance > self._end and stalls < 3:
            level = np.sort(now.guide)[int(size * (1 - _KEPT))]
            above = now.guide > level
            above = above if above.any() else now.guide >= level
            if self._only_gates and now.guide.min() > ARRIVED:
                break
            stalls += bool(above.all())
            if chance < 1 and self._heed:
                yield now.at(~above & (now.guide > ARRIVED)), chance / size
            # Taken before the choice, as the survivors may all be copies of one world.
            self._spreads = np.maximum(now.scores.std(axis=1, keepdims=True), self._spreads / 8)
            chance *= above.mean()
            self._floor = np.nextafter(level, np.inf) if now.guide[above].min() > level else level
            now = now.at(resampled(1.0 * above, size, rng))
            for move in self._moves:
                now = move(self, now)
        if not self._heed:
            if now.guide.min() <= ARRIVED:
                return
            now, fit = self._annealed(now)
            chance *= fit
        self.arrived = now if now.guide.min() > ARRIVED else None
        # With many leaves, there are more ways to arrive than the survivors' ancestors took.
        copies = 1 + min(self._ways // 8, 6) * bool(self.arrived)
        for left in reversed(range(copies)):
            yield now.at(now.guide > ARRIVED), chance / size / copies
            for move in [*self._moves, *[Climb._swapped] * 4] * bool(left):
                now = move(self, now)

    def worlds(self, scores: Array, places: Any, bits: int = -1) -> dict[Vertex, Any]:
        named = dict(zip(self.space.leaves, scores, strict=True))
        return self.space.moved(self._subject.worlds(places, bits), named)

    def _heeded(self, now: Particles) -> Array:
        return np.where(now.logs > -np.inf, self._heed * now.logs, -np.inf)

    def _annealed(self, now: Particles) -> tuple[Particles, float]:
        """Sequential Monte Carlo among those that arrived, and how well they fit what is known."""
        self._floor, log_fit = ARRIVED, -self._log_evidence
        for left in reversed(range(_MOST_STEPS)):
            step = 1 - self._heed
            while left and step > 1e-9 and efficiency(step * now.logs) < _KEPT:
                step /= 2
            logs = step * now.logs
            log_fit += logs.max() + np.log(np.exp(logs - logs.max()).mean())
            self._spreads = np.maximum(now.scores.std(axis=1, keepdims=True), self._spreads / 8)
            now = now.at(resampled(normalised(logs), self._size, self._rng))
            self._heed += step
            for move in self._moves:
                now = move(self, now)
            if self._heed > 1 - 1e-9:
                break
        return now, float(np.exp(min(log_fit, 0)))

    def _at(self, scores: Array, places: Any) -> Particles:
        worlds = self.worlds(scores, places, self._bits)
        self.spent += self._move_cost
        guide, logs = self._guide(worlds, len(places))
        if self.space.fitted and self.weighs:
            named = dict(zip(self.space.leaves, scores, strict=True))
            logs = logs + self.space.log_density(worlds, named)[0] - np.take(self._offsets, places)
        possible = (np.abs(scores) < _FAR).all(axis=0) & (logs < np.inf)
        for rows, ends in self._barred:
            possible &= (scores[rows] / ends < 1).any(axis=0)
        return Particles(scores, places, guide, np.where(possible, logs, -np.inf))

    def _tried(self, now: Particles, offered: Particles, bias: Any = 0) -> tuple[Particles, Any]:
        luck = -self._rng.exponential(size=self._size)
        gain = self._heeded(offered) - self._heeded(now) + bias
        taken = (offered.guide >= self._floor) & (luck < gain)
        rows = zip(vars(offered).values(), vars(now).values(), strict=True)
        return Particles(*(np.where(taken, new, old) for new, old in rows)), taken

    def _nudged(self, now: Particles) -> Particles:
        """Preconditioned Crank-Nicolson steps, of many sizes, which leave normal scores normal."""
        sizes = self._step * 10 ** self._rng.uniform(-1, 0, self._size)
        steps = np.minimum(sizes * self._spreads, 1)
        scores = np.sqrt(1 - steps**2) * now.scores
        scores += steps * self._rng.standard_normal(scores.shape)
        now, taken = self._tried(now, self._at(scores, now.places))
        self._step = min(self._step * max(taken.mean() / _ACCEPTED, 0.03), 4)
        return now

    def _crossed(self, now: Particles) -> Particles:
        """Differential evolution. Short steps run along a thin slab, whole ones between peaks."""
        one, other = self._rng.integers(self._size, size=(2, self._size))
        sizes = 2 * 10 ** self._rng.uniform(-1, 0, self._size) / len(now.scores) ** 0.5
        sizes[::3] = 1
        scores = now.scores + sizes * (now.scores[:, one] - now.scores[:, other])
        bias = (np.square(now.scores) - np.square(scores)).sum(axis=0) / 2
        return self._tried(now, self._at(scores, now.places), bias)[0]

    def _swapped(self, now: Particles) -> Particles:
        """A far score goes to another leaf or changes sign, and so may reach a separate region."""
        rng, scores, each = self._rng, now.scores.copy(), np.arange(self._size)
        pulls = np.cumsum(np.square(np.square(np.square(scores))), axis=0)
        one = (pulls < rng.random(self._size) * pulls[-1]).sum(axis=0)
        other = rng.integers(len(scores), size=self._size)
        far, signs = scores[one, each], np.where(rng.random(self._size) < 0.3, -1, 1)
        scores[one, each] = signs * scores[other, each]
        scores[other, each] = signs * far
        return self._tried(now, self._at(scores, now.places))[0]

    def _refreshed(self, now: Particles) -> Particles:
        """The scores within some distance of 0 are drawn anew, and the far ones kept."""
        near = self._rng.uniform(0.5, 3.5, self._size)
        levels = 0.5 + (level_of(near) - 0.5) * self._rng.uniform(-1, 1, now.scores.shape)
        scores = np.where(np.abs(now.scores) < near, score_of(levels), now.scores)
        return self._tried(now, self._at(scores, now.places))[0]

    def _placed(self, now: Particles) -> Particles:
        places = self._rng.integers(self._subject.size, size=self._size)
        return self._tried(now, self._at(now.scores, places))[0]
