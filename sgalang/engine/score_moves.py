"""Metropolis moves for many chains at once, on draws whose prior is the standard normal."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from sgalang.symbolic.quantile_tables import normal_level
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import BELOW_ONE, TINY


def levels_at(scores: Array) -> Array:
    return np.asarray(normal_level(scores).clip(TINY, BELOW_ONE))


class ScoreMoves:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._turn = 0.5  # how far the first move goes toward an independent draw, from 0 to 1

    def sweep(self, scores: Array, log_likelihood: Callable[[Array], Array]) -> Array:
        """Three moves. `scores` has a row for each draw and a column for each chain."""
        rng, (count, size) = self._rng, scores.shape
        current = log_likelihood(scores) - 0.5 * np.square(scores).sum(axis=0)

        def attempt(offered: Array, bias: Array | float) -> float:
            nonlocal scores, current
            target = log_likelihood(offered) - 0.5 * np.square(offered).sum(axis=0)
            with np.errstate(invalid="ignore"):
                taken = np.log(rng.random(size)) < target - current + bias
            scores, current = np.where(taken, offered, scores), np.where(taken, target, current)
            return float(taken.mean())

        # Preconditioned Crank–Nicolson, which is cheap in many dimensions. Each half of the
        # chains takes the other half's fit, since a fit that a chain is part of would bias it.
        halves = np.split(scores, 2, axis=1)
        turns = [self._turned(own, other) for own, other in (halves, halves[::-1])]
        rate = attempt(*(np.concatenate(parts, axis=-1) for parts in zip(*turns, strict=True)))
        self._turn = min(1.0, self._turn * math.exp(2 * (rate - 0.25)))

        # A step along the gap between two other chains, at any scale: for ridges and modes.
        gaps = gaps_between_others(scores, rng)
        moving = rng.random(scores.shape) < rng.choice([1, 2 / count], size)
        attempt(scores + gaps * moving * 10 ** np.minimum(rng.uniform(-2, 0.4, size), 0), 0.0)

        # One draw afresh from its prior: this is how an assumption flips.
        offered = scores.copy()
        offered[rng.integers(count, size=size), np.arange(size)] = rng.standard_normal(size)
        attempt(offered, 0.5 * (np.square(offered) - np.square(scores)).sum(axis=0))
        return scores

    def _turned(self, scores: Array, others: Array) -> tuple[Array, Array]:
        """The offer, and what it adds to the log of the acceptance ratio."""
        count, size = others.shape
        centre, spread = others.mean(axis=1, keepdims=True), np.atleast_2d(np.cov(others))
        spread += np.diag(np.diag(spread) * (1e-12 if size > 20 * count else count / size) + 1e-24)
        root = np.linalg.cholesky(spread)
        white = np.linalg.inv(root) @ (scores - centre)
        fresh = self._rng.standard_normal(scores.shape)
        turned = math.sqrt(1 - self._turn**2) * white + self._turn * fresh
        return centre + root @ turned, 0.5 * (np.square(turned) - np.square(white)).sum(axis=0)


def gaps_between_others(scores: Array, rng: np.random.Generator) -> Array:
    """For each chain, the gap between two in the other half of the population."""
    half = scores.shape[1] // 2
    one, other = (np.r_[half + rng.permutation(half), rng.permutation(half)] for _ in range(2))
    gaps: Array = scores[:, one] - scores[:, other]
    return gaps
