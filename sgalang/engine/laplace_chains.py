"""Metropolis-within-Gibbs in the coordinates of a nested Laplace approximation, in lock step.

There the posterior is nearly a standard normal, so independent proposals are mostly accepted. Each
block is accepted on its own merits: the approximation's errors do not add up over sites, as they
do in an importance weight.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sgalang.engine.checked_chains import CheckedChains
from sgalang.engine.laplace import Laplace
from sgalang.engine.proposal import Proposal, fit_proposal
from sgalang.engine.score_moves import gaps_between_others
from sgalang.symbolic.tape import Array

_FREEDOM = 8.0  # of the proposal for each score of a block
_FREE = 0.75  # above this rate of acceptance, the proposal is left as it is
_DEAR = 3e5  # work for one chain's sweep
_STICKY = 0.35  # below this rate of acceptance, random-walk steps are added


class LaplaceChains(CheckedChains):
    """`rate` is the share of independent proposals that were accepted as it warmed up."""

    method = "Markov chains on a nested Laplace fit"

    def __init__(self, laplace: Laplace, outer: Proposal, rng: np.random.Generator) -> None:
        model = self._model = laplace.model
        self.laplace, self._outer, self._walks = laplace, outer, False
        self._sweep_cost = (
            laplace.cost + model.cost * (1 + bool(model.blocks.size)) + 120 * model.size
        )
        each = 2 if self._sweep_cost > _DEAR else 4 if self._sweep_cost > 1e4 else 8
        super().__init__(model.space, rng, each)
        self._start()
        self._warm_up()

    @property
    def points(self) -> Array:
        return self._model.points(self._points[: len(self._model.hyper)], self._latent)

    def _start(self) -> None:
        """From the approximation's own draws, so that the chains start apart."""
        model, size = self._model, self._size
        self._local = np.zeros((*model.blocks.shape, size))
        self._points = self._proposed()
        self._given = self.laplace.given(self._points[: len(model.hyper)])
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
        seen, self._walks = [self._points], self._walks or self._effort > 2
        for sweeps in (6, 10, 16):
            rates = []
            for _ in range(sweeps * self._effort):
                rates.append(self._sweep())
                seen.append(self._points)
            if np.mean(rates) > _FREE and (sweeps > 6 or self._sweep_cost > _DEAR):
                break
            self._walks |= bool(np.mean(rates) < _STICKY and sweeps > 6)
            points = np.hstack(seen[len(seen) // 3 :])
            parts = min(points.shape[1] // (150 * len(points) + 1), 3) or 1
            if np.mean(rates) <= _FREE and points.shape[1] > 20 * len(points):
                fitted = fit_proposal(
                    points, np.ones(points.shape[1]), self.laplace.sizes, parts, self._rng
                )
                self._outer = replace(fitted, roots=1.05 * fitted.roots)
        self.rate, walk = float(np.mean(rates)), self.laplace.cost + self._model.cost
        self.cost = self._effort * (self._sweep_cost + self._walks * walk)

    def _advance(self) -> tuple[Array, Array]:
        for _ in range(self._effort):
            self._sweep()
        hyper = self._points[: len(self._model.hyper)][-64:]
        latent = self._latent[: len(self._model.common) + 8]
        return self.points, np.vstack([hyper, latent, self._terms.sum(axis=0)])

    def _sweep(self) -> float:
        """Gives the share of the independent proposals that were accepted."""
        rng, states = self._rng, len(self.laplace.sizes)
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
                offered[rows, flips] = rng.integers(np.array(self.laplace.sizes)[rows])
            self._try_outer(offered, np.zeros(self._size))
        return rate

    def _proposed(self) -> Array:
        return self._outer.draw(self._rng.uniform(1e-12, 1, (self._outer.width, self._size)))

    def _standard(self, points: Array, local: Array) -> Array:
        return np.vstack([points[len(self._model.hyper) :], local.reshape(-1, self._size)])

    def _try_outer(self, offered: Array, bias: Array) -> float:
        model, count = self._model, len(self._model.hyper)
        given = self.laplace.given(offered[:count])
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
        self._given.adopt_where(taken, given)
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
