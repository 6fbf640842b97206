"""Metropolis-within-Gibbs in the coordinates of a nested Laplace approximation, in lock step.

There the posterior is nearly a standard normal, so independent proposals are mostly accepted. Each
block is accepted on its own merits: the approximation's errors do not add up over sites, as they
do in an importance weight.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sgalang.engine.convergence import (
    FEWEST_EFFECTIVE,
    MOST_R_HAT,
    bulk_effective_size,
    split_r_hat,
    unmixed,
)
from sgalang.engine.laplace import Laplace
from sgalang.engine.proposal import Proposal, fit_proposal
from sgalang.engine.score_moves import gaps_between_others
from sgalang.engine.sobol import REPLICATES
from sgalang.engine.stored import StoredPoints
from sgalang.symbolic.tape import Array

_FREEDOM = 8.0  # of the proposal for each score of a block
_FIRST_SWEEPS = 128
_MOST_THINNING = 16
_FREE = 0.75  # above this rate of acceptance, the proposal is left as it is
_STICKY = 0.35  # below this rate of acceptance, random-walk steps are added


class LaplaceChains(StoredPoints):
    method, weighs = "Markov chains on a nested Laplace fit", True

    def __init__(
        self, laplace: Laplace, outer: Proposal, rng: np.random.Generator, work: float
    ) -> None:
        model = self._model = laplace.model
        self._laplace, self._outer = laplace, outer
        self._sweep_cost = (
            laplace.cost + model.cost * (1 + bool(model.blocks.size)) + 120 * model.size
        )
        self._each = (
            2 if self._sweep_cost > 3e5 else 4 if self._sweep_cost > 1e4 else 8
        )  # chains in a replicate
        super().__init__(model.space, rng, self._each * _FIRST_SWEEPS)
        self._size, self._thinning, self._walks = self._each * REPLICATES, 1, False
        self._start()
        self._warm_up()
        while True:
            self.cost = self._thinning * (
                self._sweep_cost + self._walks * (laplace.cost + model.cost)
            )
            self._trace: list[Array] = []
            self.extend(self._first)
            traces = np.stack(self._trace, axis=2)
            worst = max(map(split_r_hat, traces))
            fewest = min(map(bulk_effective_size, traces))
            sound = worst < MOST_R_HAT and fewest > FEWEST_EFFECTIVE
            spent = self.cost * self._first * REPLICATES
            if (
                sound
                or self._thinning >= _MOST_THINNING
                or (self._thinning > 2 and 2 * spent > work)
            ):
                break
            self._thinning, self._walks = 2 * self._thinning, self._walks or self._thinning > 1
            self._batches, self._count, self.failure = [], 0, ""
            self._warm_up()
        if not sound:
            self.failure = self.failure or unmixed(worst)

    def _start(self) -> None:
        """From the approximation's own draws, so that the chains start apart."""
        model, size = self._model, self._size
        self._local = np.zeros((*model.blocks.shape, size))
        self._points = self._proposed()
        self._given = self._laplace.given(self._points[: len(model.hyper)])
        self._latent, self._terms = (
            np.zeros((len(model.latent), size)),
            np.full((len(model.reads) + 1, size), -np.inf),
        )
        for _ in range(3):
            self._try_outer(self._proposed(), np.zeros(size))
        for _ in range(3):
            self._move_blocks()

    def _warm_up(self) -> None:
        """Windows of sweeps, after each of which the proposal is fitted to the chains."""
        seen = [self._points]
        for sweeps in (6, 10, 16):
            rates = []
            for _ in range(sweeps * self._thinning):
                rates.append(self._sweep())
                seen.append(self._points)
            if np.mean(rates) > _FREE and sweeps > 6:
                break
            self._walks |= bool(np.mean(rates) < _STICKY and sweeps > 6)
            points = np.hstack(seen[len(seen) // 3 :])
            parts = min(points.shape[1] // (150 * len(points) + 1), 3) or 1
            if np.mean(rates) <= _FREE and points.shape[1] > 20 * len(points):
                fitted = fit_proposal(
                    points, np.ones(points.shape[1]), self._laplace.sizes, parts, self._rng
                )
                self._outer = replace(fitted, roots=1.05 * fitted.roots)

    def _drawn(self, start: int, most: int) -> tuple[Array, Array]:
        for _ in range(self._thinning):
            self._sweep()
        hyper = self._points[: len(self._model.hyper)]
        if not self._batches:
            watched = self._latent[: len(self._model.common) + 8]
            self._trace.append(np.vstack([hyper[-64:], watched, self._terms.sum(axis=0)]))
        return self._model.points(hyper, self._latent), np.zeros(self._size)

    def _sweep(self) -> float:
        """Gives the share of the independent proposals that were accepted."""
        rng, states = self._rng, len(self._laplace.sizes)
        self._move_blocks()
        offered = self._proposed()
        rate = self._try_outer(
            offered, self._outer.log_density(self._points) - self._outer.log_density(offered)
        )
        if self._walks:  # differential evolution for the scores, or one state afresh
            offered = self._points.copy()
            flips = rng.random(self._size) < (0.5 if len(offered) > states else 1) * bool(states)
            steps = gaps_between_others(offered[states:], rng) * 10 ** rng.uniform(
                -1.3, 0, self._size
            )
            offered[states:] += steps * ~flips
            if states:
                rows = rng.integers(states, size=flips.sum())
                offered[rows, flips] = rng.integers(np.array(self._laplace.sizes)[rows])
            self._try_outer(offered, np.zeros(self._size))
        return rate

    def _proposed(self) -> Array:
        return self._outer.draw(self._rng.uniform(1e-12, 1, (self._outer.width, self._size)))

    def _standard(self, points: Array, local: Array) -> Array:
        return np.vstack([points[len(self._model.hyper) :], local.reshape(-1, self._size)])

    def _try_outer(self, offered: Array, bias: Array) -> float:
        model, count = self._model, len(self._model.hyper)
        given = self._laplace.given(offered[:count])
        latent = given.latent(self._standard(offered, self._local))
        terms = model.terms(offered[:count], latent)
        gain = model.log_posterior(offered[:count], latent, terms) + given.log_volume + bias
        gain -= model.log_posterior(
            self._points[:count], self._latent, self._terms
        ) + np.nan_to_num(self._given.log_volume)
        taken = -self._rng.exponential(size=self._size) < gain
        self._points = np.where(taken, offered, self._points)
        np.copyto(self._latent, latent, where=taken)
        np.copyto(self._terms, terms, where=taken)
        self._given.adopt(taken, given.at(taken))
        return float(taken.mean())

    def _move_blocks(self) -> None:
        model, shape = self._model, self._local.shape
        if not model.blocks.size:
            return
        offered = np.asarray(self._rng.standard_t(_FREEDOM, shape))
        latent = self._given.latent(self._standard(self._points, offered))
        terms = model.terms(self._points[: len(model.hyper)], latent)
        new, old = (each[len(model.common) :].reshape(shape) for each in (latent, self._latent))
        back = (_FREEDOM + 1) / 2 * np.log((_FREEDOM + offered**2) / (_FREEDOM + self._local**2))
        gain = model.by_block @ (terms - self._terms)[:-1] + (back + (old**2 - new**2) / 2).sum(
            axis=0
        )
        taken = -self._rng.exponential(size=gain.shape) < gain
        np.copyto(self._local, offered, where=taken)
        np.copyto(old, new, where=taken)
        own = model.block_of_term
        np.copyto(self._terms[:-1], terms[:-1], where=taken[own] & (own >= 0)[:, None])
