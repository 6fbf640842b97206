"""Hamiltonian Monte Carlo on the normal scores, with many chains in lock step.

All the chains take one number of leapfrog steps, which is jittered from draw to draw, so that each
step is one evaluation of arrays. They adapt together while warming up, and are independent after.
Between steps each is offered a change of one discrete state, as in Zhou's Metropolis-augmented
method (2022): an arrow can fail only where a path passes values that fit without it.
"""

from __future__ import annotations

import math

import numpy as np

from sgalang.engine.checked_chains import CheckedChains
from sgalang.engine.coordinates import Coordinates
from sgalang.engine.flips import Flips
from sgalang.engine.metric import Metric, fit_metric, principal_axes
from sgalang.engine.sobol import REPLICATES
from sgalang.engine.stacked import StackedTape
from sgalang.symbolic import build
from sgalang.symbolic.tape import Array

_EACH = 2  # chains in a replicate
CHAINS = _EACH * REPLICATES
GRADIENT = 3.5  # times the cost of a value
_FROM_AFAR, _WINDOWS = (10, 10, 15, 15), (15, 25, 40, 15)  # of warm-up; the last keeps its metric
_MOST_STEPS = 32  # on average, for each unit of effort
_DIVERGENT, _MOST_DIVERGENT = 100, 0.002  # an error in the energy; and the share that may have it
_WATCHED = 48
_SELDOM = 0.02  # of the draws: one chain that is stuck in a state has more
_DIVERGED = (
    "the sampler's paths diverge, as where a scale may be near 0 or a tail is very heavy; "
    "narrow any vague priors"
)


class NoStart(Exception):
    """Rules forbid so much of the prior that paths would mostly end at them."""


class HamiltonianChains(CheckedChains):
    method, _least_allowed = "Hamiltonian Monte Carlo", 2

    def __init__(self, space: Coordinates, rng: np.random.Generator, start: Array | None) -> None:
        """Without a `start` near the posterior, the chains start from the prior."""
        super().__init__(space, rng, _EACH)
        self._tape = StackedTape([build.add(space.log_weight, space.log_chance)], space.inputs)
        self._flips, count = Flips(space.sizes, rng), len(space.scalars)
        if space.states:  # each state has a ridge of its own, and one metric must serve them all
            self._effort, self._least_allowed = 2, 8
        first = self._from_the_prior() if start is None else start
        self._codes, self._points = np.split(first, [len(space.states)])
        self._heights, self._gradients = self._at(self._codes, self._points)
        if not np.isfinite(self._heights).all():
            raise NoStart
        sizes = np.sqrt(np.median(abs(self._gradients), axis=1, keepdims=True) + 1)
        self._metric = Metric(1 / sizes, np.zeros((count, 0)), np.zeros((0, 1)))
        self._strides, self._steps, self._turn, self._widest = np.full(CHAINS, 0.02), 6.0, 0.0, 1.0
        self._diverged, self._watched = 0, np.arange(min(count, _WATCHED))
        for length in _FROM_AFAR if start is None else ():
            self._adapt(length)
        self._warm_up()

    def _from_the_prior(self) -> Array:
        codes = self._flips.at_random(8 * CHAINS)
        points = self._rng.standard_normal((len(self._space.scalars), 8 * CHAINS))
        return np.vstack([codes, points])[:, np.argsort(-self._at(codes, points)[0])[:CHAINS]]

    def _at(self, codes: Array, points: Array) -> tuple[Array, Array]:
        """The log density, and its gradient."""
        whole = np.vstack([codes, points])
        heights, slopes = self._tape.with_gradient(self._space.given(whole))
        heights -= np.square(points).sum(axis=0) / 2
        gradients = self._space.by_scores(slopes, whole)[len(codes) :] - points
        lost = ~np.isfinite(heights + gradients.sum(axis=0))
        heights[lost], gradients[:, lost] = -np.inf, 0
        return heights, gradients

    def _warm_up(self) -> None:
        for length in _WINDOWS[:-1]:
            self._adapt(length)
        strides = []
        for _ in range(_WINDOWS[-1]):
            self._tuned_move(0.3)
            strides.append(self._strides)
        stride = float(np.exp(np.median(np.log(strides[5:]))))
        self._strides, self._diverged = np.full(CHAINS, stride), 0
        self._set_steps()
        self.cost = (self._steps + 1) * (GRADIENT * self._tape.cost + 25 * len(self._points))
        self.cost *= 1 + bool(len(self._codes))

    def _adapt(self, length: int) -> None:
        seen = []
        for _ in range(length):
            self._tuned_move(1.0)
            seen.append((self._points, self._gradients))
        points, gradients = map(np.hstack, zip(*seen[length // 3 :], strict=True))
        # A chain stranded so far below the rest is in no mode that counts.
        lowest = np.median(self._heights) - 50 - 10 * math.sqrt(len(points))
        stranded = ~(self._heights > lowest)
        if not stranded.all():
            others = np.arange(CHAINS)
            others[stranded] = self._rng.choice(others[~stranded], stranded.sum())
            self._points, self._gradients = self._points[:, others], self._gradients[:, others]
            self._heights, self._strides = self._heights[others], self._strides[others]
            self._codes = self._codes[:, others]
            kept = np.resize(~stranded, points.shape[1])
            points, gradients = points[:, kept], gradients[:, kept]
        self._flips.adapt()
        self._metric = fit_metric(points, gradients, self._rng)
        white = self._metric.whitened(points - points.mean(axis=1, keepdims=True))
        self._widest = float((principal_axes(white, 1, self._rng).T @ white).std())
        self._set_steps()
        # Scales mix most slowly, and the scores that the metric ties to many others are those.
        self._watched = np.argsort(-np.square(self._metric.axes * self._metric.stretches.T).sum(1))
        self._watched = self._watched[:_WATCHED]

    def _set_steps(self) -> None:
        """Enough for a quarter turn along the widest direction."""
        steps = math.pi / 2 * self._widest * math.sqrt(self._effort) / np.median(self._strides)
        self._steps = float(np.clip(steps, 1, _MOST_STEPS * self._effort))

    def _tuned_move(self, rate: float) -> None:
        aim = 1 - 0.2 / self._effort
        self._strides = self._strides * np.exp(rate * (self._move() - aim))

    def _move(self) -> Array:
        """Gives each chain's chance of acceptance."""
        self._turn = (self._turn + 0.6180339887) % 1
        metric, strides = self._metric, self._strides * self._rng.uniform(0.7, 1.1, CHAINS)
        momenta = self._rng.standard_normal(self._points.shape)
        codes, points = self._codes, self._points
        heights, gradients = self._heights, self._gradients
        before = heights - np.square(momenta).sum(axis=0) / 2
        half = strides / 2 * metric.force(gradients)
        steps = math.ceil(self._steps * (0.3 + 1.4 * self._turn)) + bool(len(codes))
        for left in reversed(range(steps)):
            momenta += half
            points = points + strides * metric.step(momenta)
            if left and len(codes):
                codes, heights, gradients, earlier, jump = self._flipped(codes, points)
                momenta += strides / 2 * metric.force(earlier)
                half, before = strides / 2 * metric.force(gradients), before + jump
            else:
                heights, gradients = self._at(codes, points)
                momenta += (half := strides / 2 * metric.force(gradients))
        jolt = np.square(momenta).sum(axis=0) / 2
        gain = np.nan_to_num(heights - jolt - before, nan=-np.inf, neginf=-np.inf)
        # A path that only ends where a rule forbids has not diverged.
        errors = np.where(np.isfinite(heights), -gain, jolt - len(points))
        self._diverged += int(np.count_nonzero(~(errors < _DIVERGENT)))
        taken = -self._rng.exponential(size=CHAINS) < gain
        self._codes = np.where(taken, codes, self._codes)
        self._points = np.where(taken, points, self._points)
        self._heights = np.where(taken, heights, self._heights)
        self._gradients = np.where(taken, gradients, self._gradients)
        return np.asarray(np.exp(np.minimum(gain, 0)))

    def _flipped(self, codes: Array, points: Array) -> tuple[Array, Array, Array, Array, Array]:
        """After a Metropolis step: the codes, heights and gradients; the gradients before; and the
        rise, which that step has paid for."""
        offered, rows = self._flips.offered(codes)
        both = self._at(np.hstack([codes, offered]), np.hstack([points, points]))
        (low, high), (earlier, later) = (np.split(each, 2, axis=-1) for each in both)
        taken = (-self._rng.exponential(size=CHAINS) < high - low) & np.isfinite(low)
        self._flips.note(rows, taken)
        pairs = (offered, codes), (high, low), (later, earlier)
        codes, heights, gradients = (np.where(taken, *pair) for pair in pairs)
        return codes, heights, gradients, earlier, np.where(taken, high - low, 0)

    @np.errstate(all="ignore")
    def _advance(self) -> tuple[Array, Array]:
        self._move()
        watched = np.vstack([self._codes, self._points[self._watched], self._heights])
        return np.vstack([self._codes, self._points]), watched

    def _fault(self, traces: Array) -> str:
        diverged = self._diverged > _MOST_DIVERGENT * traces[0].size
        # A state that seldom changes has few effective draws, and yet a small error.
        varying = [
            at >= len(self._codes) or (trace != np.median(trace)).mean() > _SELDOM
            for at, trace in enumerate(traces)
        ]
        return _DIVERGED if diverged else super()._fault(traces[varying])
