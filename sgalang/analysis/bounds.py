"""The least and greatest mean, with each interval held at some value and all else averaged out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from sgalang.analysis.interval_means import IntervalMeans, held_at
from sgalang.analysis.search import Objective, descend, hollows, lines_through, starting_points
from sgalang.engine import (
    Posterior,
)
from sgalang.model import Interval
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.rewrite import transform
from sgalang.symbolic.summaries import summarised
from sgalang.symbolic.tape import Array, Tape
from sgalang.symbolic.vertex import Vertex, bits_of, reachable

_FINEST, _FINE, _SHORT = 2e-4, 0.002, 1 / 16
_TRIES = 3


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


def mean_and_error(posterior: Posterior, value: Vertex) -> tuple[float, float]:
    if (exact := posterior.exact_mean(value)) is not None:
        return exact, 0.0
    sample = posterior.sample([value])
    if sample.share(np.isinf(sample.values[0])):
        with np.errstate(invalid="ignore"):
            return float(sample.values[0][sample.weights > 0].sum()), 0.0
    return sample.mean(0)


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
        ends = _searched(posterior, core, intervals, missing)
        known |= {(core, sign): end for sign, end in zip(missing, ends, strict=True)}
    return [
        End(offset + factor * end.value, abs(factor) * end.error, end.at)
        for end in (known[core, sign] for sign in wanted)
    ]


def _searched(
    posterior: Posterior, value: Vertex, intervals: Sequence[Interval], signs: Sequence[int]
) -> list[End]:
    sources = [each.source for each in intervals]
    exact = posterior.expectation(value, keep=bits_of(sources))
    if exact is not None:
        objective, starts = _evaluated(exact, sources), starting_points(len(sources), 1024)
        starts = np.hstack([starts, *_turning_points(exact, sources, starts)])
        finest, scatter, effort, errors = 1e-8, 32, 1024, {}
    else:
        objective = means = IntervalMeans(posterior, value, intervals)
        effort, errors = int(min(max(3e8 / means.cost, 4), 128)), means.errors
        nearly = np.tile([_FINE, 1 - _FINE], (len(sources), 1))  # a loss may begin at the very end
        even = np.linspace(0, 1, 9)[None] if len(sources) == 1 and effort < 16 else None
        starts = starting_points(len(sources), effort) if even is None else even
        starts = np.hstack([starts, means.leads, nearly])
        finest, scatter = min(max(0.1 / effort**1.1, _FINEST), 0.05), 0
    values, ends, descended = objective(starts), [], partial(descend, errors=errors)
    for sign in signs:

        def signed(points: Array, sign: int = sign) -> Array:
            return np.nan_to_num(
                sign * objective(points), nan=np.inf, posinf=np.inf, neginf=-np.inf
            )

        heights = np.nan_to_num(sign * values, nan=np.inf)
        if exact is None:  # along one interval, the starts have done the work of the long steps
            tried = hollows(starts, heights)[:_TRIES]
            steps = [1 if len(sources) > 1 else _SHORT, *[_SHORT] * _TRIES]
        else:
            tried, steps = np.argsort(heights, kind="stable")[:_TRIES].tolist(), [1] * _TRIES
        found, point = min(
            (
                descended(signed, starts[:, at], finest, scatter, step)
                for at, step in zip(tried, steps, strict=False)
            ),
            key=lambda pair: pair[0],
        )
        if len(sources) > 1 and (count := effort // len(sources)) >= 8:
            lines = lines_through(point, count)
            if (along := signed(lines)).min() < found:
                found, point = descended(
                    signed, lines[:, along.argmin()], finest, scatter, 1 / count
                )
        # An end inside the intervals may lie on the very edge of a step.
        if finest > _FINEST and len(sources) < 3 and (point % 1).any():
            found, point = descended(signed, point, _FINEST, 0, finest)
        mean, error = sign * found, 0.0
        if exact is None and math.isfinite(found):
            mean, error = mean_and_error(held_at(posterior, intervals, point.tolist()), value)
        at = {
            each.name: each.low + (each.high - each.low) * float(x)
            for each, x in zip(intervals, point, strict=True)
        }
        ends.append(End(mean + 0.0, error, at))
    return ends


def profile(
    posterior: Posterior, value: Vertex, interval: Interval, steps: int = 8
) -> list[tuple[float, float]]:
    """The mean at some values across one interval, with the other intervals averaged out."""
    points = np.linspace(0, 1, steps + 1)
    exact = posterior.expectation(value, keep=interval.source.sources)
    objective = (
        _evaluated(exact, [interval.source])
        if exact is not None
        else IntervalMeans(posterior, value, [interval])
    )
    values = interval.low + (interval.high - interval.low) * points
    return list(zip(values.tolist(), objective(points[None]).tolist(), strict=True))


def _evaluated(exact: Vertex, sources: Sequence[Vertex]) -> Objective:
    tape = Tape([exact])
    return lambda points: np.broadcast_to(
        tape(dict(zip(sources, points, strict=True)))[0], points.shape[1]
    )


def _turning_points(exact: Vertex, sources: Sequence[Vertex], starts: Array) -> list[Array]:
    """Where each comparison comes nearest to tipping: a claim itself is flat, and gives no lead."""
    margins = sorted(
        (v.args[0] for v in reachable([exact]) if v.op is ops.COMPARE), key=lambda v: v.key
    )
    found = []
    for margin in margins[:8]:
        for signed in (margin, build.scale(-1, margin), build.call("abs", margin)):
            objective = _evaluated(signed, sources)
            start = starts[:, np.argmin(np.nan_to_num(objective(starts), nan=np.inf))]
            found.append(descend(objective, start, 1e-6, 8)[1][:, None])
    # Several comparisons may have to tip at once, which a softened claim leads toward.
    for sign in (1, -1) if 1 < len(margins) <= 60 else ():
        point = None
        for softness in (0.3, 0.03, 0.003):
            soft = _softened(exact, sources, starts, softness)
            objective = _evaluated(build.scale(sign, soft), sources)
            if point is None:
                point = starts[:, np.argmin(np.nan_to_num(objective(starts), nan=np.inf))]
            point = descend(objective, point, softness / 30, 8)[1]
            found.append(point[:, None])
    return found


def _softened(value: Vertex, sources: Sequence[Vertex], points: Array, softness: float) -> Vertex:
    """With each step a slope, as wide as `softness` times the spread of its margin."""

    def change(old: Vertex, new: Vertex) -> Vertex:
        if old.op is new.op is ops.COMPARE and old.data != "==":
            spread = float(np.std(_evaluated(old.args[0], sources)(points))) * softness
            if 0 < spread < math.inf:
                return build.call("logistic", build.scale(1 / spread, new.args[0]))
        if new.op is ops.SELECT:
            condition, then, otherwise = new.args
            return build.add(otherwise, build.mul(condition, build.subtract(then, otherwise)))
        return new

    return transform([value], change)[0]
