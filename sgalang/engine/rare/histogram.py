"""A density of levels between 0 and 1, whose cells are as narrow as the points call for."""

from __future__ import annotations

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
    passed = np.r_[0, np.cumsum(np.bincount(which, weights))]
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
    size, whole = len(points), passed[-1] - passed[0]
    cuts, before = np.r_[points, points], np.r_[0:size, 1 : size + 1]
    allowed = (low < cuts) & (cuts < high)
    gains = np.full(2 * size, -whole * np.log(max(whole, 1e-300) / (high - low)))
    left = passed[before] - passed[0]
    sides = (
        (left, cuts - low, before, low == 0),
        (whole - left, high - cuts, size - before, high == 1),
    )
    for masses, widths, counts, is_open in sides:
        gains += masses * np.log(np.maximum(masses, 1e-300) / np.maximum(widths, 1e-300))
        allowed &= (counts == 0) | (counts >= _FEWEST_INSIDE) | is_open
    best = int(np.argmax(np.where(allowed, gains, -np.inf)))
    return float(gains[best]) if allowed[best] else 0.0, float(cuts[best]), int(before[best])
