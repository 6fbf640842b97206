"""One part of a proposal: a histogram along each of some orthogonal axes of normal scores."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce

import numpy as np

from sgalang.engine.rare.histogram import Histogram, fit_histogram
from sgalang.records import record
from sgalang.symbolic.quantile_tables import normal_level, normal_quantile
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import BELOW_ONE, Vertex

Scores = dict[Vertex, Array]

_STRONG = 0.3  # nats that one leaf's own axis gains
_THIN = 0.01  # the variance across a slab
_MOST_ROTATED = 6
_WIDE, _SLACK = 3.0, 0.1


def within_reach(levels: Array) -> Array:
    found: Array = np.asarray(np.maximum(levels, 1e-40))
    return np.minimum(found, BELOW_ONE, out=found)


def level_of(scores: Array) -> Array:
    return within_reach(normal_level(scores))


def score_of(levels: Array) -> Array:
    return np.asarray(normal_quantile(within_reach(levels)))


@record(eq=False)
class Axis:
    """The histogram is of levels in a normal distribution with the sd `width`."""

    direction: Mapping[Vertex, float]  # of length 1
    width: float
    histogram: Histogram

    def score(self, scores: Scores) -> Array:
        return _along(self.direction, scores)

    def shifted(self, scores: Scores, step: Array) -> Scores:
        return {leaf: scores[leaf] + part * step for leaf, part in self.direction.items()}

    def reach(self) -> float:
        """The mean square of its scores, if it is of several leaves."""
        scores = self.width * score_of(self.histogram.quantile(np.arange(0.05, 1, 0.1)))
        return float(np.square(scores).mean()) * (len(self.direction) > 1)

    @cached_property
    def _cuts(self) -> Array:
        return self.width * score_of(self.histogram.edges[1:-1])

    def log_density(self, along: Array) -> Array:
        # Among so few cuts, counting those passed takes a tenth of the time of a binary search.
        cells = (along > self._cuts[:, None]).sum(axis=0, dtype=np.min_scalar_type(len(self._cuts)))
        logs: Array = self.histogram.log_densities.take(cells)
        if self.width == 1:
            return logs
        return np.asarray(
            logs + np.square(along) * (0.5 - 0.5 / self.width**2) - math.log(self.width)
        )


@record(eq=False)
class Region:
    """A one-to-one map of scores, which takes ordinary worlds into the region."""

    axes: Sequence[Axis]
    is_bridge: bool = False

    @cached_property
    def leaves(self) -> list[Vertex]:
        return list(dict.fromkeys(leaf for axis in self.axes for leaf in axis.direction))

    def moved(self, scores: Scores, turn: float) -> Scores:
        """`turn` is added to each level first, round the circle."""
        new = dict(scores)
        for axis in self.axes:
            along = axis.score(scores)
            there = axis.width * score_of(axis.histogram.quantile(_turned(level_of(along), turn)))
            new |= axis.shifted(new, there - along)
        return new

    def origins(self, scores: Scores, turns: Sequence[float]) -> list[Scores]:
        """For each turn, the scores that are moved to these."""
        found = [dict(scores) for _ in turns]
        for axis in self.axes:
            along = axis.score(scores)
            levels = axis.histogram.cdf(level_of(along / axis.width))
            for old, turn in zip(found, turns, strict=True):
                old |= axis.shifted(old, score_of(_turned(levels, -turn)) - along)
        return found

    def log_density(self, scores: Scores) -> Array:
        """Of moved standard normals, over that of standard normals."""
        return np.asarray(sum(axis.log_density(axis.score(scores)) for axis in self.axes))


def bridge_along(direction: Mapping[Vertex, float]) -> Region:
    """One score drawn wide, and the rest as ever: the worlds between the ordinary and a region.

    A mean given that score needs them, or it would see its tail only where the loss is.
    """
    flat = Histogram(np.array([0.0, 1.0]), np.array([0.0, 1.0]), np.zeros(1), 1)
    return Region([Axis(direction, _WIDE, flat)], is_bridge=True)


def fit_region(scores: Scores, weights: Array, count: float) -> Region | None:
    """Leaves' own axes suit events that must all happen, and rotated ones suit sums.

    Akaike's criterion chooses: all their own, all rotated, or their own for the strong ones.
    """

    def fitted(directions: Sequence[Mapping[Vertex, float]]) -> list[tuple[float, Axis]]:
        slack = min(_SLACK, 4 * _SLACK / max(len(directions), 1))
        found = (_fitted_axis(each, scores, weights, count, slack) for each in directions)
        return [(gain, axis) for gain, axis in found if gain > 0]

    own = fitted([{leaf: 1.0} for leaf in scores])
    strong = [(gain, axis) for gain, axis in own if gain > _STRONG]
    options = [own]
    for kept in ([], strong)[: 1 + bool(strong)]:
        rest = [leaf for leaf in scores if not any(leaf in axis.direction for _, axis in kept)]
        if len(rest) > 1:
            turned = _directions(np.array([scores[leaf] for leaf in rest]), weights, count)
            options.append(
                kept + fitted([dict(zip(rest, d.tolist(), strict=True)) for d in turned])
            )
    best = max(options, key=lambda axes: sum(gain for gain, _ in axes))
    return Region([axis for _, axis in best]) if best else None


def _turned(levels: Array, turn: float) -> Array:
    return np.asarray(levels + turn - np.floor(levels + turn)) if turn else levels


def _along(direction: Mapping[Vertex, float], scores: Scores) -> Array:
    return np.asarray(reduce(np.add, (part * scores[leaf] for leaf, part in direction.items())))


def _fitted_axis(
    direction: Mapping[Vertex, float], scores: Scores, weights: Array, count: float, slack: float
) -> tuple[float, Axis]:
    """With its gain. Steps in the prior suit a threshold, and in a wider law a smooth rise."""
    along, found = _along(direction, scores), []
    for width in (1.0, _WIDE):
        histogram = fit_histogram(level_of(along / width), weights, count, slack)
        axis, terms = Axis(direction, width, histogram), 3 * histogram.cells + len(direction)
        found.append((float((weights * axis.log_density(along)).sum()) - terms / count, axis))
        if histogram.cells < 3:
            break
    return max(found, key=lambda pair: pair[0])


def _directions(points: Array, weights: Array, count: float) -> Iterator[Array]:
    """Principal axes: across which the points are thin, then along which they lie far out."""
    second, mean = (points * weights) @ points.T, points @ weights
    spreads, axes = np.linalg.eigh(second - np.outer(mean, mean))
    thin = (spreads < _THIN) & (4 * len(points) < count)
    yield from axes.T[thin][:_MOST_ROTATED]
    rest = axes[:, ~thin]
    sizes, axes = np.linalg.eigh(rest.T @ second @ rest)
    by_chance = 1.2 * (1 + math.sqrt(len(points) / count)) ** 2  # Marchenko and Pastur's edge
    yield from (rest @ axes[:, (sizes > by_chance) | (len(points) <= _MOST_ROTATED)]).T[::-1][
        :_MOST_ROTATED
    ]
