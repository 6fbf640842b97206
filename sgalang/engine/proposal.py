"""A mixture proposal: each part is a t distribution of scores, with independent discrete states.

Weights correct whatever it gets wrong, and one part of it is the prior, so that they are bounded.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sgalang.engine.sample import column_dots, log_total
from sgalang.records import record
from sgalang.symbolic.families import GAMMA, LOG_ROOT_TWO_PI
from sgalang.symbolic.quantile_tables import normal_quantile
from sgalang.symbolic.tape import Array

_PRIOR_PART = 0.02
_MOST_STEPS, _SETTLED = 25, 3e-4  # of EM; and its gain for each point, in nats
_EXPLORED = 0.04  # of each state's chances are spread evenly, unless the states are many
_MANY, _FURTHER, _WIDER, _LIGHT = 8, 1.5, 1.8, 0.15  # of the parts that defend the others


@record(eq=False)
class Proposal:
    """A point has a row for the code of each state, and then its scores."""

    parts: Array  # the last is the prior's
    centres: Array
    roots: Array  # of each part's spread, lower triangular
    chances: Array  # by part, state and code

    @staticmethod
    def flat(sizes: Sequence[int], scores: int) -> Proposal:
        chances = np.tile(_even(sizes), (2, 1, 1))
        return Proposal(np.array([0.5, 0.5]), np.zeros((1, scores)), np.eye(scores)[None], chances)

    @property
    def width(self) -> int:
        """How many uniforms a draw takes."""
        return int(2 + self.chances.shape[1] + self.centres.shape[1])

    @property
    def _freedom(self) -> float:
        return float(8 + 2 * self.centres.shape[1])

    def widened(self, count: int) -> Proposal:
        """With so many more scores, each standard."""
        roots = np.pad(self.roots, ((0, 0), (0, count), (0, count)))
        roots[:, self.roots.shape[1] :, self.roots.shape[1] :] = np.eye(count)
        return replace(self, centres=np.pad(self.centres, ((0, 0), (0, count))), roots=roots)

    def defended(self, scales: int) -> Proposal:
        """With a light copy of each part: further from the others, and wider in the first `scales`.

        Where many states go together, as arrows with one uncertain support do, a few parts do not
        reach the worlds in which nearly all hold or fail. And beside many scores a part is nearly
        normal, which a scale's long tail is not.
        """
        states, scores = self.chances.shape[1], self.centres.shape[1]
        if not (states >= _MANY and len(self.centres) > 1) and not (scales and scores >= _MANY):
            return self
        wider = np.where(np.arange(scores) < scales, _WIDER, 1)[:, None]
        shares, logs = self.parts[:-1] / self.parts[:-1].sum(), np.log(self.chances[:-1] + 1e-300)
        centres, logs = (
            own + _FURTHER * (own - np.tensordot(shares, own, 1)) for own in (self.centres, logs)
        )
        chances = np.exp(logs) / np.exp(logs).sum(axis=2, keepdims=True)
        return Proposal(
            np.r_[self.parts[:-1] * (1 - _LIGHT), self.parts[:-1] * _LIGHT, self.parts[-1]],
            np.vstack([self.centres, centres]),
            np.vstack([self.roots, wider * self.roots]),
            np.vstack([self.chances[:-1], chances, self.chances[-1:]]),
        )

    def draw(self, uniforms: Array) -> Array:
        states = self.chances.shape[1]
        part = np.searchsorted(np.cumsum(self.parts)[:-1], uniforms[-2])
        passed = self.chances.cumsum(axis=2)[part, :, :-1] * (1 + 1e-12)
        codes = (uniforms[:states].T[:, :, None] > passed).sum(axis=2).T
        scores = normal_quantile(uniforms[states:-2])
        stretch = GAMMA.quantile(uniforms[-1], self._freedom / 2, 2 / self._freedom) ** -0.5
        for at, (centre, root) in enumerate(zip(self.centres, self.roots, strict=True)):
            own = part == at
            scores[:, own] = centre[:, None] + root @ scores[:, own] * stretch[own]
        return np.vstack([codes, scores])

    def log_density(self, points: Array) -> Array:
        return log_total(self.log_parts(points))

    def log_parts(self, points: Array) -> Array:
        states, codes = self.chances.shape[1:]
        return self._log_parts(_hits(points[:states], codes), points[states:])

    def _log_parts(self, hits: Array, scores: Array) -> Array:
        count, freedom = len(scores), self._freedom
        logs = np.log(self.chances + 1e-300).reshape(len(self.parts), -1) @ hits
        logs += np.log(self.parts)[:, None]
        constant = math.lgamma((freedom + count) / 2) - math.lgamma(freedom / 2)
        constant -= count / 2 * math.log(freedom * math.pi)
        for log, centre, root in zip(logs, self.centres, self.roots, strict=False):
            white = np.linalg.inv(root) @ (scores - centre[:, None])
            distance = column_dots(white, white)
            log += (
                constant
                - np.log(np.diag(root)).sum()
                - (freedom + count) / 2 * np.log(1 + distance / freedom)
            )
        logs[-1] -= column_dots(scores, scores) / 2 + count * LOG_ROOT_TWO_PI
        return np.asarray(logs)


def fit_proposal(
    points: Array, weights: Array, sizes: Sequence[int], parts: int, rng: np.random.Generator
) -> Proposal:
    """By EM, from slices along a random direction. `sizes` counts each state's codes."""
    points, weights = points.compress(weights > 0, axis=1), weights[weights > 0]
    weights = weights * weights.sum() / np.square(weights).sum()  # their sum: the effective size
    scores, even = points[len(sizes) :], _even(sizes)
    hits = _hits(points[: len(sizes)], even.shape[1])
    along = rng.standard_normal(len(points)) @ (points / (points.std(axis=1, keepdims=True) + 1e-9))
    order, passed = np.argsort(along), np.empty(len(along))
    passed[order] = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    belonging = ((passed * parts).astype(int) == np.arange(parts)[:, None]) * weights
    explored = min(_EXPLORED, 0.3 / max(len(sizes), 1))
    least = min(5 * len(scores) + 10, 0.99 * belonging.sum(axis=1).max())
    jitter = (
        np.square(scores - scores @ weights[:, None] / weights.sum())
        @ weights
        / weights.sum()
        * 1e-13
        + 1e-26
    )
    fit = -math.inf
    for _ in range(_MOST_STEPS):
        belonging = belonging[belonging.sum(axis=1) >= min(least, belonging.sum(axis=1).max())]
        totals = belonging.sum(axis=1)
        shares = belonging / totals[:, None]
        centres = shares @ scores.T
        centred = scores - centres[:, :, None]
        spreads = centred * shares[:, None] @ centred.swapaxes(1, 2)
        spreads += np.eye(len(scores)) * (spreads * 1e-12 + jitter)
        seen = (shares @ hits.T).reshape(len(shares), *even.shape)
        chances = (1 - explored) * seen + explored * even
        mixing = np.r_[totals / totals.sum() * (1 - _PRIOR_PART), _PRIOR_PART]
        proposal = Proposal(
            mixing, centres, np.linalg.cholesky(spreads), np.vstack([chances, even[None]])
        )
        if parts == 1:
            break
        logs = proposal._log_parts(hits, scores)[:-1]
        totals = log_total(logs)
        fit, before = float(np.average(totals, weights=weights)), fit
        if abs(fit - before) < _SETTLED:
            break
        belonging = np.exp(logs - totals) * weights
    return proposal


def _hits(states: Array, codes: int) -> Any:
    """A row for each code of each state."""
    return 1.0 * (states[:, None] == np.arange(codes)[:, None]).reshape(-1, states.shape[1])


def _even(sizes: Sequence[int]) -> Any:
    counts = np.array(sizes, dtype=float)[:, None]
    return (np.arange(max(sizes, default=1)) < counts) / counts
