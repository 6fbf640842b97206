"""The least and greatest mean, with each interval held at some value and all else averaged out."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
from weakref import WeakKeyDictionary

import numpy as np

from sgalang.analysis.held_means import SampledMeans
from sgalang.analysis.interval_leads import turning_points
from sgalang.analysis.search import (
    Objective,
    descend,
    evaluated,
    hollows,
    lines_through,
    lowest_as_guided,
    lowest_on_line,
    starting_points,
)
from sgalang.engine import Posterior
from sgalang.model import Interval
from sgalang.records import record
from sgalang.rounding import Reading
from sgalang.symbolic import operations as ops
from sgalang.symbolic.summaries import summarised
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of

_FINEST, _FINE, _SHORT = 2e-4, 0.002, 1 / 16
_TRIES, _BY_AN_EDGE = 3, 0.03


@record()
class End:
    value: float
    error: float
    at: dict[str, float]  # the intervals' values that give it


_found: WeakKeyDictionary[Posterior, dict[tuple[Vertex, int], End]] = WeakKeyDictionary()


def intervals_behind(posterior: Posterior, value: Vertex) -> list[Interval]:
    bits = posterior.reach([value, *summarised([value])])
    return sorted(
        (each for each in posterior.model.intervals.values() if each.source.sources & bits),
        key=lambda each: each.name,
    )


def interval_bounds(
    posterior: Posterior, value: Vertex, signs: Sequence[int] = (1, -1)
) -> list[End] | None:
    """The low end, for the sign 1, and the high end. Nothing if no interval bears on `value`."""
    intervals = intervals_behind(posterior, value)
    if not intervals:
        return None
    # An option, and its lead over another, are often just a query less a price.
    offset, factor, core = 0.0, 1.0, value
    if value.op is ops.ADD and len(value.args) == 1 and value.data[1]:
        (offset, factor), [core] = value.data, value.args
    known, wanted = _found.setdefault(posterior, {}), [s if factor > 0 else -s for s in signs]
    if missing := [sign for sign in wanted if (core, sign) not in known]:
        search = _Search(posterior, core, intervals)
        known |= {(core, sign): search.end(sign) for sign in missing}
    return [
        End(offset + factor * end.value, abs(factor) * end.error, end.at)
        for end in (known[core, sign] for sign in wanted)
    ]


class _Search:
    """Both ends share its starting points. The dearer a point is, the less `effort` it makes."""

    def __init__(self, posterior: Posterior, value: Vertex, intervals: Sequence[Interval]) -> None:
        self._intervals = intervals
        sources, count = [each.source for each in intervals], len(intervals)
        self._means: SampledMeans | None = None
        self._monotone = np.zeros(count, dtype=bool)
        if (exact := posterior.expectation(value, keep=bits_of(sources))) is not None:
            self._objective, starts = evaluated(exact, sources), starting_points(count, 1024)
            self._starts = np.hstack([starts, *turning_points(exact, sources, starts)])
            self._effort, self._finest, self._scatter = 1024, 1e-8, 32
        else:
            self._objective = self._means = means = SampledMeans(posterior, value, intervals)
            self._effort = effort = int(min(max(3e8 / means.cost(), 4), 128))
            is_sparse = count == 1 and effort < 16
            starts = np.linspace(0, 1, 9)[None] if is_sparse else starting_points(count, effort)
            nearly = np.tile([_FINE, 1 - _FINE], (count, 1))  # a loss may begin at the very end
            self._monotone[:] = means.supports.monotone
            starts = np.hstack([starts, *([] if self._monotone.all() else [means.leads(), nearly])])
            # What is known may rule out nearly every corner, but seldom the centre.
            is_snapped = self._monotone[:, None] & (starts != 0.5).any(axis=0)
            self._starts = np.where(is_snapped, starts.round(), starts)
            self._finest, self._scatter = min(max(0.1 / effort**1.1, _FINEST), 0.05), 0
        self._errors = self._means.errors if self._means else {}
        self._values = self._objective(self._starts)

    def end(self, sign: int) -> End:
        signed, count = _signed(self._objective, sign), len(self._intervals)
        descended = partial(
            descend,
            signed,
            finest=self._finest,
            scatter=self._scatter,
            errors=self._errors,
            monotone=self._monotone,
        )
        heights = np.nan_to_num(sign * self._values, nan=np.inf)
        tries = (descended(self._starts[:, at], step=step) for at, step in self._tries(heights))
        found, point = min(tries, key=itemgetter(0))
        lowest, there = min([(found, point), *self._scans(sign, found, point)], key=itemgetter(0))
        if lowest < found:
            found, point = descended(there, step=1 / max(self._effort // count, 64))
        # An end inside the intervals may lie on the very edge of a step.
        if self._finest > _FINEST and count < 3 and (point % 1).any():
            found, point = descended(point, finest=_FINEST, step=self._finest)
        mean, error = sign * found, 0.0
        if self._means and math.isfinite(found):
            (mean, error), point = self._afresh(self._means, sign, point)
        at = {
            each.name: each.low + (each.high - each.low) * float(x)
            for each, x in zip(self._intervals, point, strict=True)
        }
        return End(mean + 0.0, error, at)

    def _tries(self, heights: Array) -> list[tuple[int, float]]:
        """The starting points to descend from, each with its first step."""
        if not self._means:
            return [(at, 1.0) for at in np.argsort(heights, kind="stable")[:_TRIES].tolist()]
        if len(self._intervals) == 1:  # the starts and their scan do most of the work
            return [(int(heights.argmin()), _SHORT)]
        first, *others = hollows(self._starts, heights)[:_TRIES]
        return [(first, 1.0), *((at, _SHORT) for at in others)]

    def _scans(self, sign: int, found: float, point: Array) -> Iterator[tuple[float, Array]]:
        """The lowest points on the axes through the best so far."""
        signed, count = _signed(self._objective, sign), self._effort // len(point)
        error = self._errors.get(tuple(point.tolist()), 0)
        if not (axes := np.flatnonzero(~self._monotone).tolist()):
            return
        if len(point) == 1:
            lines, along = [self._starts], [np.nan_to_num(sign * self._values, nan=np.inf)]
        else:
            lines = list(np.array(lines_through(point, count if count >= 8 else 0))[axes])
            along = np.split(signed(np.hstack(lines)), len(lines))
        for axis, line, own in zip(axes, lines, along, strict=True):
            if len(own):
                yield lowest_on_line(signed, line, own, max(count // 8, _TRIES), found - error)
            if self._means and len(point) < 3:
                guide, margin = _signed(self._means.frozen, sign), error + _FINE * abs(found)
                tried = np.c_[line, point], np.r_[own, found]
                yield lowest_as_guided(signed, guide, axis, *tried, margin)

    def _afresh(self, means: SampledMeans, sign: int, point: Array) -> tuple[Reading, Array]:
        """The mean at the point, or at an edge of which noise has left the search just short."""
        edge = np.where(np.abs(point - point.round()) < _BY_AN_EDGE, point.round(), point)
        is_other = (edge != point).any() and np.isfinite(self._objective(edge[:, None])[0])
        readings = [
            (means.closely(each), each) for each in ((point, edge) if is_other else (point,))
        ]
        return min(readings, key=lambda pair: sign * pair[0][0])


def _signed(objective: Objective, sign: int) -> Objective:
    return lambda points: np.nan_to_num(
        sign * objective(points), nan=np.inf, posinf=np.inf, neginf=-np.inf
    )


def profile(
    posterior: Posterior, value: Vertex, interval: Interval, steps: int = 8
) -> list[tuple[float, float]]:
    """The mean at some values across one interval, with the other intervals averaged out."""
    points = np.linspace(0, 1, steps + 1)
    exact = posterior.expectation(value, keep=interval.source.sources)
    objective = (
        evaluated(exact, [interval.source])
        if exact is not None
        else SampledMeans(posterior, value, [interval])
    )
    values = interval.low + (interval.high - interval.low) * points
    return list(zip(values.tolist(), objective(points[None]).tolist(), strict=True))
