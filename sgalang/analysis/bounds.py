"""The least and greatest mean, with each interval held at some value and all else averaged out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from sgalang.analysis.held_means import SampledMeans, held_at, mean_and_error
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
        objective, starts = evaluated(exact, sources), starting_points(len(sources), 1024)
        starts = np.hstack([starts, *turning_points(exact, sources, starts)])
        finest, scatter, effort = 1e-8, 32, 1024
    else:
        objective = means = SampledMeans(posterior, value, intervals)
        effort = int(min(max(3e8 / means.cost(), 4), 128))
        nearly = np.tile([_FINE, 1 - _FINE], (len(sources), 1))  # a loss may begin at the very end
        even = np.linspace(0, 1, 9)[None] if len(sources) == 1 and effort < 16 else None
        starts = starting_points(len(sources), effort) if even is None else even
        starts = np.hstack([starts, means.leads(), nearly])
        finest, scatter = min(max(0.1 / effort**1.1, _FINEST), 0.05), 0
    errors = means.errors if exact is None else {}
    descended = partial(descend, errors=errors)
    values, ends = objective(starts), []
    for sign in signs:
        signed = _signed(objective, sign)
        heights = np.nan_to_num(sign * values, nan=np.inf)
        if exact is not None:
            tried, steps = np.argsort(heights, kind="stable")[:_TRIES].tolist(), [1.0] * _TRIES
        elif len(sources) > 1:
            tried, steps = hollows(starts, heights)[:_TRIES], [1, *[_SHORT] * _TRIES]
        else:  # the starts and their scan do most of the work
            tried, steps = [int(heights.argmin())], [_SHORT]
        found, point = min(
            (
                descended(signed, starts[:, at], finest, scatter, step)
                for at, step in zip(tried, steps, strict=False)
            ),
            key=lambda pair: pair[0],
        )
        guide = _signed(means.frozen, sign) if exact is None and len(sources) < 3 else None
        count, error = effort // len(sources), errors.get(tuple(point.tolist()), 0)
        if len(sources) == 1:
            lines, along = [starts], [heights]
        else:
            lines = lines_through(point, count if count >= 8 else 0)
            along = np.split(signed(np.hstack(lines)), len(lines))
        scans = [(found, point)]
        for axis, (line, own) in enumerate(zip(lines, along, strict=True)):
            if len(own):
                most = max(count // 8, _TRIES)
                scans.append(lowest_on_line(signed, line, own, most, found - error))
            if guide:
                tried_so_far = np.c_[line, point], np.r_[own, found]
                margin = error + _FINE * abs(found)
                scans.append(lowest_as_guided(signed, guide, axis, *tried_so_far, margin))
        lowest, there = min(scans, key=lambda pair: pair[0])
        if lowest < found:
            found, point = descended(signed, there, finest, scatter, 1 / max(count, 64))
        # An end inside the intervals may lie on the very edge of a step.
        if finest > _FINEST and len(sources) < 3 and (point % 1).any():
            found, point = descended(signed, point, _FINEST, 0, finest)
        mean, error = sign * found, 0.0
        if exact is None and math.isfinite(found):
            (mean, error), point = _afresh(posterior, value, intervals, signed, sign, point)
        at = {
            each.name: each.low + (each.high - each.low) * float(x)
            for each, x in zip(intervals, point, strict=True)
        }
        ends.append(End(mean + 0.0, error, at))
    return ends


def _afresh(
    posterior: Posterior,
    value: Vertex,
    intervals: Sequence[Interval],
    signed: Objective,
    sign: int,
    point: Array,
) -> tuple[Reading, Array]:
    """The mean at the point, or at an edge of which the search's noise has left it just short."""
    edge = np.where(np.abs(point - point.round()) < _BY_AN_EDGE, point.round(), point)
    is_other = (edge != point).any() and np.isfinite(signed(edge[:, None])[0])
    readings = [
        (mean_and_error(held_at(posterior, intervals, each.tolist()), value), each)
        for each in ((point, edge) if is_other else (point,))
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
