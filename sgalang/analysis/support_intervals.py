"""Intervals that only give an assumption its support, as the likelihood words do.

The mean is a ratio of two linear functions of each, so its extremes lie at the ends. And the worlds
at one setting of them are those at another, weighted anew.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, reduce
from itertools import compress
from operator import or_
from typing import Any

import numpy as np

from sgalang.diagnostics import SgaError
from sgalang.engine import Posterior, dot
from sgalang.rounding import Reading
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.families import BERNOULLI
from sgalang.symbolic.rewrite import substitute
from sgalang.symbolic.summaries import reads_summary
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of, in_order

_KEPT = 0.3  # of the effective worlds
_FEWEST, _HEAVIEST = 100, 20  # effective worlds; and times its own weight
_NOTHING = 1e-12  # for the factor of a world that a point rules out, which must be undone later
_FEW = 6  # intervals; among more, evaluating the same draws again is the surer way, if it is open
_ROUGHEST = 0.035  # of the sd


def supported_by(
    posterior: Posterior, value: Vertex, sources: Sequence[Vertex]
) -> dict[Vertex, Vertex]:
    """For the source of each such interval, its assumption."""
    stated = [value, *(factor.value for factor in posterior.factors)]
    if any(map(reads_summary, stated)):
        return {}
    order = in_order(roots := posterior.resolved(stated))
    readers = Counter([*roots, *(arg for vertex in order for arg in vertex.args)])
    # The intervals that each vertex is linear in, but for those that come through an assumption.
    linear = defaultdict(int, {u: u.sources for u in sources})
    bits, used, spoiled, draws = bits_of(sources), 0, 0, {}
    for vertex in (each for each in order if each.args and each.sources & bits):
        first, *others = own = [linear[arg] for arg in vertex.args]
        level, is_draw = vertex.args[0], vertex.op is ops.DRAW and vertex.data is BERNOULLI
        if is_draw and level.op is ops.SOURCE and readers[level] == 1:
            spoiled |= first | used & others[0]
            used, draws[vertex] = used | others[0], others[0]
        elif vertex.op is ops.CHECK:
            linear[vertex] = others[0]
        elif vertex.op in (ops.ADD, ops.SELECT, ops.LOOKUP):
            spoiled |= 0 if vertex.op is ops.ADD else first
            linear[vertex] = reduce(or_, own)
        else:
            spoiled |= reduce(or_, own)
    spoiled |= reduce(or_, (linear[root] for root in roots))
    return {u: v for u in sources for v, own in draws.items() if u.sources & own & ~spoiled}


class SupportIntervals:
    """Those among some intervals. A point has a level for each of them all."""

    def __init__(
        self, posterior: Posterior, rough: Posterior, value: Vertex, sources: Sequence[Vertex]
    ) -> None:
        """Points of the other intervals each get a `rough` sample."""
        self._posterior, self._rough, self._value, self._sources = posterior, rough, value, sources
        self._assumptions = supported_by(posterior, value, sources)
        self.monotone = np.array([each in self._assumptions for each in sources])
        self._samples: dict[tuple[float, ...], _Reweighted | None] = {}  # by the other intervals

    def serve_alone(self) -> bool:
        """Whether one sample serves all points, and is the best way to compare them."""
        is_apt = len(self._sources) <= _FEW or self._posterior.is_costly([self._value])
        return bool(self.monotone.all() and is_apt and self._free.all())

    def mean_at(self, point: Sequence[float]) -> float | None:
        """Nothing where the point needs a sample of its own."""
        sample = self._sample_at(tuple(compress(point, ~self._free)))
        return sample.mean_near(np.array(point)[self._free]) if sample else None

    def reading(self, point: Array) -> Reading | None:
        return self._whole.reading(point)

    @cached_property
    def _whole(self) -> _Reweighted:
        return _Reweighted(self._posterior, self._value, self._assumptions)

    @cached_property
    def _free(self) -> Any:
        """For each interval, whether weights can stand for holding it."""
        free = self.monotone.copy()
        free[self.monotone] = self._whole.serves_each() if free.any() else []
        return free

    def _sample_at(self, others: tuple[float, ...]) -> _Reweighted | None:
        if not (others and self._free.any()):
            return None if others else self._whole
        if others not in self._samples:
            pairs = zip(compress(self._sources, ~self._free), map(build.const, others), strict=True)
            held, self._samples[others] = self._rough.holding(dict(pairs)), None
            free = {each: self._assumptions[each] for each in compress(self._sources, self._free)}
            with suppress(SgaError):  # what is known rules these values out
                if held.is_possible():
                    self._samples[others] = _Reweighted(held, self._value, free)
        return self._samples[others]


class _Reweighted:
    """The value's mean at points of such intervals, from one sample in which they are uniform."""

    def __init__(
        self, posterior: Posterior, value: Vertex, assumptions: Mapping[Vertex, Vertex]
    ) -> None:
        middle = dict.fromkeys(assumptions, build.const(0.5))
        scores = [_score(u, assumption, middle) for u, assumption in assumptions.items()]
        sample = self._sample = posterior.sample([value], scores, [True])
        self._values, *rows = np.where(sample.weights > 0, sample.values, 0)
        self._scores, draws = np.array(rows), list(assumptions.values())
        self._weights, self._nearer = (
            _Weigher(sample.weights, self._scores, draws) for _ in range(2)
        )
        self._losses = np.array([dot(sample.weights, np.square(row / 2)) for row in rows])
        # Over many intervals a corner leaves few worlds, so a nearer point is extrapolated from.
        self._reach = math.sqrt(min(-math.log(_KEPT) / (self._losses.sum() or 1), 1))

    def serves_each(self) -> list[bool]:
        """Whether both ends leave worlds enough: data may refute what one end makes certain."""
        least, ends = _KEPT * self._sample.effective_size, np.eye(len(self._scores)) / 2
        return [all(_count(self._weights(side * end)) > least for side in (-1, 1)) for end in ends]

    def mean_near(self, point: Array) -> float | None:
        """Nothing where too few of the worlds fit."""
        step = point - 0.5
        weights = self._nearer(self._reach * step)
        if self._reach < 1:  # or the search would find the corner that fits one far world
            weights = np.minimum(weights, _HEAVIEST * self._sample.weights)
            weights /= weights.sum() or 1
        expected = self._sample.effective_size * math.exp(-self._losses.sum())
        is_barren = expected > _FEWEST and _count(self._weights(step)) < expected / 10
        if self._sample.failure or is_barren or _count(weights) < _FEWEST:
            return None
        centre, near = (dot(each, self._values) for each in (self._sample.weights, weights))
        return centre + (near - centre) / self._reach

    def reading(self, point: Array) -> Reading | None:
        """Nothing where the point's own weights leave too great an error."""
        weights, sample = self._weights(point - 0.5), self._sample
        if _count(weights) < _FEWEST:
            return None
        mean, error = replace(sample, weights=weights, controls=None).mean(0)
        error = math.hypot(max(error, sample.sd(0) / _count(weights)), self._flattery)
        return (mean, error) if error <= _ROUGHEST * sample.sd(0) else None

    @cached_property
    def _flattery(self) -> float:
        """The winner's curse: where an interval's slope is only noise, the search took its side."""
        sample = self._sample
        terms = self._scores / 2 * (self._values - dot(sample.weights, self._values))
        slopes, errors = np.array(list(map(replace(sample, controls=None).mean_of, terms))).T
        return float(dot(errors, np.exp(-np.square(slopes / (errors + 1e-300)) / 2)))


class _Weigher:
    """A search moves few intervals at a time, so only their factors are worked out again."""

    def __init__(self, weights: Array, scores: Array, draws: Sequence[Vertex]) -> None:
        self._weights, self._scores = weights, scores
        self._firsts = np.array(list(map(draws.index, draws)))  # of those in one support
        self._step, self._logs = np.zeros(len(draws)), np.zeros(len(weights))

    def __call__(self, step: Array) -> Array:
        """The worlds' weights, so far from the middle of each interval."""
        for first in np.unique(self._firsts[step != self._step]):
            own = np.flatnonzero(self._firsts == first)
            new, old = (
                1 + sum(each[at] * self._scores[at] for at in own) for each in (step, self._step)
            )
            self._logs += np.log(np.maximum(new, _NOTHING) / np.maximum(old, _NOTHING))
        self._step = step
        weights = self._weights * np.exp(self._logs) * (self._logs > 0.8 * math.log(_NOTHING))
        return np.asarray(weights / (weights.sum() or 1))


def _score(source: Vertex, assumption: Vertex, middle: Mapping[Vertex, Vertex]) -> Vertex:
    """The slope along one interval of the log of a world's chance, at the middle of them all."""
    chance = substitute(assumption.args[1], middle)
    rise = build.subtract(substitute(assumption.args[1], {**middle, source: build.ONE}), chance)
    own = build.select(assumption, chance, build.subtract(chance, build.ONE))
    return build.divide(build.scale(2, rise), own)


def _count(weights: Array) -> float:
    """Of effective worlds."""
    return 1 / squares if (squares := dot(weights, weights)) > 0 else 0.0
