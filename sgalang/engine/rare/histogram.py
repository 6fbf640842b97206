"""A density of levels between 0 and 1, whose cells are as narrow as the points call for."""

from __future__ import annotations

import math

import numpy as np

from sgalang.records import record
from sgalang.symbolic.tape import Array

_WORTH_A_CUT = 7.0  # in log likelihood; chance alone seldom gains so much
_FEWEST_INSIDE = 5  # points, in a cell that reaches neither end
_WINGS = np.array([[1.0], [6.0]])  # beside each cell, in its widths


@record(eq=False)
class Histogram:
    edges: Array
    passed: Array  # the mass below each edge
    log_densities: Array
    cells: int

    def quantile(self, masses: Array) -> Array:
        return np.asarray(np.interp(masses, self.passed, self.edges))

    def cdf(self, levels: Array) -> Array:
        return np.asarray(np.interp(levels, self.edges, self.passed))


def fit_histogram(levels: Array, weights: Array, count: float, slack: float) -> Histogram:
    """By binary segmentation, from `count` effective points.

    About `slack` of the mass goes beside the cells, for what the points have not shown.
    """
    points, which = np.unique(levels, return_inverse=True)
    passed = np.cumsum(np.bincount(which + 1, weights), dtype=float)
    cells, pending = [], [(0.0, 1.0, 0, len(points))]
    while pending:
        low, high, first, last = pending.pop()
        if first == last:
            continue
        gain, cut, at = _best_cut(points[first:last], passed[first : last + 1], low, high)
        if gain * count > _WORTH_A_CUT:
            pending += [(low, cut, first, first + at), (cut, high, first + at, last)]
        else:
            cells.append((low, high, passed[last] - passed[first], last - first))
    lows, highs, masses, counts = np.array(cells).T
    widths = highs - lows
    # The points stop short of a hard edge, by about their spacing.
    reaches = np.vstack([4 / np.clip(masses * count, 1, counts), _WINGS + 0 * widths]) * widths
    starts, stops = (lows - reaches).clip(0, 1).ravel(), (highs + reaches).clip(0, 1).ravel()
    heights = (masses / widths * np.vstack([[1], slack / 4 / _WINGS**1.5])).ravel()
    edges = np.unique(np.r_[0, starts, stops, 1])
    covers = (starts <= edges[:-1, None]) & (edges[1:, None] <= stops)
    densities = (covers * heights).max(axis=1).clip(slack / 8)
    below = np.r_[0, np.cumsum(densities * np.diff(edges))]
    return Histogram(edges, below / below[-1], np.log(densities / below[-1]), len(cells))


def _best_cut(points: Array, passed: Array, low: float, high: float) -> tuple[float, float, int]:
    """The gain for each point, where to cut, and how many points lie before the cut."""
    left, right = passed - passed[0], passed[-1] - passed
    masses = left * np.log(left + 1e-300) + right * np.log(right + 1e-300)
    if low > 0:
        masses[1:_FEWEST_INSIDE] = -np.inf
    if high < 1:
        masses[-_FEWEST_INSIDE:-1] = -np.inf
    before, after = np.log(points - low + 1e-300), np.log(high - points + 1e-300)
    # A cut at a point may leave that point on either side.
    sides = (slice(-1), slice(1, None))
    gains = np.array([masses[at] - left[at] * before - right[at] * after for at in sides])
    gains[:, (points <= low) | (points >= high)] = -np.inf
    side, at = divmod(int(gains.argmax()), len(points))
    uncut = left[-1] * math.log(max(left[-1], 1e-300) / (high - low))
    return float(gains[side, at] - uncut), float(points[at]), at + side
