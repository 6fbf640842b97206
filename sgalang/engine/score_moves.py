"""Metropolis moves for many chains at once, on draws whose prior is the standard normal."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from sgalang.engine.tape import Array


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

        # A turn that leaves the chains' own normal fit unchanged: cheap in many dimensions.
        centre = scores.mean(axis=1, keepdims=True)
        spread = np.atleast_2d(np.cov(scores))
        spread += np.diag(np.diag(spread) * (1e-12 if size > 20 * count else count / size) + 1e-24)
        root = np.linalg.cholesky(spread)
        white = np.linalg.solve(root, scores - centre)
        turned = math.sqrt(1 - self._turn**2) * white + self._turn * rng.standard_normal(
            scores.shape
        )
        rate = attempt(
            centre + root @ turned, 0.5 * (np.square(turned) - np.square(white)).sum(axis=0)
        )
        self._turn = min(1.0, self._turn * math.exp(2 * (rate - 0.25)))

        # A step along the gap between two other chains, at any scale: for ridges and modes.
        gaps = scores[:, rng.permutation(size)] - scores[:, rng.permutation(size)]
        moving = rng.random(scores.shape) < rng.choice([1, 2 / count], size)
        attempt(scores + gaps * moving * 10 ** np.minimum(rng.uniform(-2, 0.4, size), 0), 0.0)

        # One draw afresh from its prior: this is how an assumption flips.
        offered = scores.copy()
        offered[rng.integers(count, size=size), np.arange(size)] = rng.standard_normal(size)
        attempt(offered, 0.5 * (np.square(offered) - np.square(scores)).sum(axis=0))
        return scores
