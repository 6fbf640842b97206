"""A mixture of t distributions over normal scores, fitted to a posterior, to draw Sobol points
from.

Weights correct whatever it gets wrong, and one part of it is the prior, so that they are bounded.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from sgalang.engine.sample import normalised
from sgalang.engine.score_moves import levels_at
from sgalang.symbolic import special
from sgalang.symbolic.families import GAMMA
from sgalang.symbolic.tape import Array

_FREEDOM = 12.0
_PRIOR_PART = 0.02


@dataclass(frozen=True, eq=False)
class Proposal:
    parts: Array
    centres: Array
    roots: Array  # of each part's spread, lower triangular

    def draw(self, uniforms: Array) -> tuple[Array, Array]:
        """From two more uniforms than draws: the draws' levels, and log prior over proposal."""
        normal = special.ndtri(uniforms[:-2])
        part = np.searchsorted(np.cumsum(self.parts) * (1 - _PRIOR_PART), uniforms[-2])
        stretch = GAMMA.quantile(uniforms[-1], _FREEDOM / 2, 2 / _FREEDOM) ** -0.5
        scores = normal.copy()
        for at, (centre, root) in enumerate(zip(self.centres, self.roots, strict=True)):
            own = part == at
            scores[:, own] = centre[:, None] + root @ normal[:, own] * stretch[own]
        prior = -0.5 * np.square(scores).sum(axis=0) - len(scores) * 0.5 * math.log(2 * math.pi)
        fitted = np.logaddexp.reduce(self.log_parts(scores), axis=0) + math.log1p(-_PRIOR_PART)
        correction = prior - np.logaddexp(fitted, prior + math.log(_PRIOR_PART))
        return levels_at(scores), correction

    def log_parts(self, scores: Array) -> Array:
        count = len(scores)
        constant = math.lgamma((_FREEDOM + count) / 2) - math.lgamma(_FREEDOM / 2)
        constant -= count / 2 * math.log(_FREEDOM * math.pi)
        logs = []
        for part, centre, root in zip(self.parts, self.centres, self.roots, strict=True):
            distance = np.square(np.linalg.inv(root) @ (scores - centre[:, None])).sum(axis=0)
            height = math.log(part) + constant - np.log(np.diag(root)).sum()
            logs.append(height - (_FREEDOM + count) / 2 * np.log1p(distance / _FREEDOM))
        return np.array(logs)


def fit_proposal(scores: Array, parts: int, rng: np.random.Generator) -> Proposal:
    """By EM, from slices along a random direction."""
    count, size = scores.shape
    along = rng.standard_normal(count) @ (scores / (scores.std(axis=1, keepdims=True) + 1e-300))
    belonging = (np.argsort(np.argsort(along)) * parts // size == np.arange(parts)[:, None]) * 1.0
    for _ in range(25 if parts > 1 else 1):
        belonging = belonging[belonging.sum(axis=1) >= min(5 * count + 10, size / parts)]
        sizes = belonging.sum(axis=1)
        centres = belonging @ scores.T / sizes[:, None]
        roots = []
        for weights, centre, total in zip(belonging, centres, sizes, strict=True):
            centred = scores - centre[:, None]
            spread = centred * weights @ centred.T / total
            roots.append(
                np.linalg.cholesky(
                    spread + np.diag(np.diag(spread) * 1e-12 + scores.var(axis=1) * 1e-13 + 1e-26)
                )
            )
        proposal = Proposal(sizes / sizes.sum(), centres, np.array(roots))
        belonging = normalised(proposal.log_parts(scores).T).T
    return proposal
