"""A nested Laplace approximation, used as a change of variables.

The hyperparameters get a mixture, fitted to their Laplace evidence by adaptive importance sampling.
Given them, independent standard normals map to the latent scores. The true likelihood then corrects
the draws, by weights or by Metropolis steps.
"""

from __future__ import annotations

import math
from itertools import count, product

import numpy as np

from sgalang.engine.conditional import Conditional, Conditioner
from sgalang.engine.latent import LatentModel
from sgalang.engine.proposal import Proposal, fit_proposal
from sgalang.engine.sample import efficiency, normalised
from sgalang.engine.stand_in import Quadratic, StandIns
from sgalang.symbolic.tape import Array

_MOST_SCORES, _MOST_WIDTH = 40, 300  # among the hyperparameters; of the common scores and a block
_FEW_REGIMES, _MOST_REGIMES = 4, 64
_MOST_STEPS, _MOST_STAGES, _MOST_ROUNDS = 80, 60, 6
_SEARCHED = 12  # latent scores: with more, a search along rays would show little


class NoApproximation(Exception):
    """The posterior is not of a shape that this method can follow."""


class Laplace:
    """There is a stand-in for each *regime*: a setting of the states that switch a term's form."""

    def __init__(self, model: LatentModel, rng: np.random.Generator, most: float) -> None:
        """`most` is the work allowed for a fit by Gauss–Newton at each draw's hyperparameters."""
        self.model, self._rng, self.sizes = model, rng, model.space.sizes
        self._switches = (
            list(range(len(self.sizes)))
            if math.prod(self.sizes) <= _FEW_REGIMES
            else model.switches
        )
        codes = [range(self.sizes[at]) for at in self._switches]
        self.scales = len(model.hyper) - len(self.sizes)  # the hyperparameters that are no states
        width = len(model.common) + len(model.blocks)
        if (
            self.scales > _MOST_SCORES
            or width > _MOST_WIDTH
            or math.prod(map(len, codes)) > _MOST_REGIMES
        ):
            raise NoApproximation
        self._regimes = list(product(*codes))
        self._stand_ins = StandIns(model)
        self._conditioner = Conditioner(model, self._stand_ins, rng)
        self.cost, self.is_linear = self._conditioner.cost, self._conditioner.is_linear
        if self.cost > most and len(model.hyper) and not self.is_linear:
            raise NoApproximation
        self.hyper = Proposal.flat(self.sizes, self.scales)
        self._fits: list[tuple[Quadratic, Array]] = []  # with the latent scores at its centre
        self._fit()

    def given(self, hyper: Array) -> Conditional:
        if len(hyper) == len(self.sizes):  # few of them differ
            hyper, kinds = (
                np.unique(hyper, axis=1, return_inverse=True)
                if len(hyper)
                else (hyper[:, :1], np.zeros(hyper.shape[1], int))
            )
            return self._given(hyper).at(kinds.ravel())
        return self._given(hyper)

    def _given(self, hyper: Array) -> Conditional:
        regimes = np.zeros(hyper.shape[1], int)
        for at in self._switches:
            regimes = regimes * self.sizes[at] + hyper[at].astype(int)
        present = np.unique(regimes)
        parts = [
            self._conditioner(self._fits[r][0], hyper[:, regimes == r], self._fits[r][1])
            for r in present
        ]
        found = Conditional.joined(parts)
        return found.at(np.argsort(np.argsort(regimes, kind="stable"))) if parts[1:] else found

    def _fit(self) -> None:
        model, hyper = self.model, np.zeros(len(self.model.hyper))
        hyper[: len(self.sizes)] = np.array(self.sizes) - 1  # every arrow in place
        start = np.zeros(len(model.latent))
        for regime in self._regimes:
            hyper[self._switches] = regime
            self._fits.append(self._mode(hyper[:, None], start))
        for _ in range(_MOST_ROUNDS):
            population = self._fit_hyper()
            if not len(start) or self._recentre(population) < 0.2:
                break
        if len(start):
            self._fit_hyper(closely=True)

    def _heights(self, hyper: Array, latent: Array) -> Array:
        """By the terms that read latent scores alone, since these states may be ruled out."""
        hyper = np.repeat(hyper, latent.shape[1], axis=1)
        return self.model.log_posterior(hyper, latent, self.model.terms(hyper, latent)[:-1])

    def _mode(self, hyper: Array, latent: Array) -> tuple[Quadratic, Array]:
        if np.isinf(self._heights(hyper, latent[:, None])[0]):
            tried = self._rng.standard_normal((len(latent), 64))
            latent = tried[:, np.argmax(self._heights(hyper, tried))]
        quadratic, mode = self._climb(hyper, latent)
        for start in self._past_valleys(hyper, mode).T if 0 < len(mode) <= _SEARCHED else ():
            other = self._climb(hyper, start)[1]
            between = mode[:, None] + (other - mode)[:, None] * np.linspace(0, 1, 9)
            heights = self._heights(hyper, between)
            if heights.min() < min(heights[0], heights[-1]) - 0.1 and heights[-1] > heights[0] - 50:
                raise NoApproximation
        return quadratic, mode

    def _climb(self, hyper: Array, latent: Array) -> tuple[Quadratic, Array]:
        """Newton's method with a line search."""
        lengths, quadratic = np.r_[0, 2, 0.4 ** np.arange(12)], None
        for step in count():
            centre = self.model.predictors(hyper, latent[:, None])[:, 0]
            steps = quadratic.steps if quadratic else 1e-4 * (abs(centre) + 0.1)
            if (quadratic := self._stand_ins.around(centre, steps)) is None:
                break
            ahead = self._conditioner(quadratic, hyper, latent).mean
            tried = latent[:, None] + (ahead - latent[:, None]) * lengths
            found = self._heights(hyper, tried)
            if step == _MOST_STEPS or (step and not found.max() > found[0] + 1e-3):
                return quadratic, latent
            latent = tried[:, np.argmax(found)]
        raise NoApproximation

    def _past_valleys(self, hyper: Array, mode: Array) -> Array:
        """A few points at which the posterior has risen again, on rays from the mode."""
        ends = 2.5 * self._rng.standard_normal((len(mode), 12, 1))
        along = np.r_[0, np.geomspace(1e-3, 0.1, 6), np.linspace(0.15, 1, 18)]
        points = (mode[:, None, None] * (1 - along) + np.hstack([ends, -ends]) * along).reshape(
            len(mode), -1
        )
        found = self._heights(hyper, points).reshape(-1, len(along))
        drops = found[:, :1] - np.where(found > -1e12, found, np.nan)  # further down is overflow
        risen = np.flatnonzero(drops < 0.95 * np.fmax.accumulate(drops, axis=1) - 0.3)
        return np.asarray(points[:, risen[np.argsort(drops.flat[risen])[:4]]])

    def _fit_hyper(self, closely: bool = False) -> Array:
        """Population Monte Carlo with tempered weights. Gives a last population, resampled."""
        rng, rows = self._rng, len(self.model.hyper)
        if not rows:
            return np.zeros((0, 1))
        size = int(min(max(5e7 / self.cost, 128 + 48 * rows), 128 + 192 * rows)) * (1 + closely)
        for _ in range(_MOST_STAGES):
            points = self.hyper.draw(rng.uniform(1e-12, 1, (self.hyper.width, size)))
            logs = self.given(points).log_evidence - self.hyper.log_density(points)
            possible = np.isfinite(logs)
            if possible.sum() < 8 + 2 * (rows - len(self.sizes)):
                raise NoApproximation
            heat = 1.0
            while efficiency(heat * logs[possible]) < 0.3:
                heat *= 0.7
            weights = normalised(heat * logs)
            parts = (
                1
                if efficiency(logs) > 0.75 and len(self.hyper.centres) == 1
                else 1 + min(size // (128 * rows), 3)
            )
            self.hyper = fit_proposal(points, weights, self.sizes, parts, rng)
            if heat == 1:
                break
        return np.asarray(points[:, rng.choice(size, 128, p=weights)])

    def _recentre(self, population: Array) -> float:
        """Moves each stand-in to its predictors' posterior mean. Gives how far, in sds."""
        model, moves = self.model, []
        for at, regime in enumerate(self._regimes):
            hyper, (old, start) = population.copy(), self._fits[at]
            hyper[self._switches] = np.array(regime)[:, None]
            given = self._conditioner(old, hyper, start)
            usable = np.flatnonzero(np.isfinite(given.log_evidence))
            if not usable.size:
                continue
            worlds = np.resize(usable, 128).repeat(2)
            given, standard = (
                given.at(worlds),
                self._rng.standard_normal((len(start), 128)).repeat(2, axis=1),
            )
            standard[:, ::2] *= -1  # antithetic, so that the mean has no noise where all is linear
            values = model.predictors(hyper[:, worlds], given.latent(standard))
            centre, spreads = (
                np.where(model.is_smooth, values.mean(axis=1), old.centre),
                values.std(axis=1),
            )
            if new := self._stand_ins.around(centre, old.steps, spreads):
                self._fits[at] = new, given.mean.mean(axis=1)
                moves.append(np.mean(np.square((centre - old.centre) / (spreads + old.steps))))
        return float(np.sqrt(max(moves, default=0)))
