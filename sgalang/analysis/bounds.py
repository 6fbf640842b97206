"""The least and greatest mean, with each interval held at some value and all else averaged out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, partial
from itertools import zip_longest
from weakref import WeakKeyDictionary

import numpy as np

from sgalang.analysis.interval_leads import frozen_ends, likely_ends
from sgalang.analysis.search import Objective, descend, hollows, lines_through, starting_points
from sgalang.diagnostics import SgaError
from sgalang.engine import (
    Posterior,
    UnitDraw,
    dot,
    normalised,
    power_of_two_below,
    weighted_quantiles,
)
from sgalang.model import Interval
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.linear import size
from sgalang.symbolic.rewrite import substitute_all, transform
from sgalang.symbolic.summaries import summaries_in, summarised
from sgalang.symbolic.tape import Array, Tape
from sgalang.symbolic.vertex import Vertex, bits_of, leaf, reachable

SEARCH_TOLERANCE = 0.02
_FINEST, _FINE, _SHORT = 2e-4, 0.002, 1 / 16
_TRIES = 3
_EACH_POINT = 1 / 16  # of the budget for an answer; a search may try fifty
_FEWEST_FITTING = 100  # effective draws at a point; with fewer, it gets a fit of its own
_FIT_COST, _VERTEX_COST = 1e8, 5e4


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


def held_at(
    posterior: Posterior, intervals: Sequence[Interval], point: Sequence[float]
) -> Posterior:
    """`point` has, for each interval, 0 for its low end and 1 for its high."""
    return posterior.holding(
        {each.source: build.const(x) for each, x in zip(intervals, point, strict=True)}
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
    errors: dict[tuple[float, ...], float] = {}
    descended = partial(descend, errors=errors)
    if exact is not None:
        objective, starts = _evaluated(exact, sources), starting_points(len(sources), 1024)
        starts = np.hstack([starts, *_turning_points(exact, sources, starts)])
        finest, scatter, effort = 1e-8, 32, 1024
    else:
        objective, cost, leads = _sampled(posterior, value, intervals, errors)
        effort = int(min(max(3e8 / cost, 4), 128))
        nearly = np.tile([_FINE, 1 - _FINE], (len(sources), 1))  # a loss may begin at the very end
        even = np.linspace(0, 1, 9)[None] if len(sources) == 1 and effort < 16 else None
        starts = starting_points(len(sources), effort) if even is None else even
        starts = np.hstack([starts, leads, nearly])
        finest, scatter = min(max(0.1 / effort**1.1, _FINEST), 0.05), 0
    values, ends = objective(starts), []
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
        else _sampled(posterior, value, [interval], {})[0]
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


def _sampled(
    posterior: Posterior,
    value: Vertex,
    intervals: Sequence[Interval],
    errors: dict[tuple[float, ...], float],
) -> tuple[Objective, float, Array]:
    """The mean at each point, from the same draws of all else, and what one point costs.

    Also where single draws were most extreme, which may lead to what a scatter of points misses.
    A point that needs draws of its own gets an entry in `errors`.
    """
    sources = [each.source for each in intervals]
    summaries = [
        v for v in summaries_in([value]) if posterior.reach(summarised([v])) & bits_of(sources)
    ]
    watched = [value, *(each.args[0] for each in summaries)]
    job = posterior.job(watched, len(watched), bits_of(sources))
    rough = posterior.at_tolerance(max(posterior.settings.tolerance, SEARCH_TOLERANCE))
    rough = rough.briefly(_EACH_POINT)

    @cache
    def refitted(*point: float) -> float:
        held = held_at(rough, intervals, point)
        try:
            if not held.is_possible():
                return math.nan
            mean, errors[point] = held.sample([value]).mean(0)
        except SgaError:  # what is known rules this point out
            return math.nan
        return mean

    tied = [fit for fit in job.fits if fit.log_weight.sources & bits_of(sources)]
    if any(fit.stored for fit in tied) or job.resamples:
        return (
            lambda points: np.array([refitted(*point) for point in points.T.tolist()]),
            _refit_cost(rough, watched, intervals),
            np.hstack(
                [*(likely_ends(rough, v, sources) for v in watched), frozen_ends(job, sources)]
            ),
        )
    count = min(job.block_size, job.most, 1024 if job.function.averages else 4096)
    count = min(count, max(power_of_two_below(8e7 / job.world_cost), 256))  # they may be dear
    worlds, function = job.worlds(0, 0, count), job.function
    units = max(32 if len(function.leaves) > len(sources) else 4096, function.fewest_units)
    draw = UnitDraw(0, 0, max(32, function.fewest_units))
    order = np.argsort(function(worlds.leaves, count, draw, refine=False).full[:-1])[:, [0, -1]]
    leads = np.array([worlds.leaves.get(u, np.full(count, 0.5))[order.ravel()] for u in sources])
    if not bits_of(function.leaves) & ~bits_of(sources):
        count = 1
    if len(sources) < 3:  # a few dear points would step over teeth
        leads = np.hstack([leads, frozen_ends(job, sources)])
    # Each summary is worked out at the point, from the same draws, before what reads it.
    marks = {each: leaf(ops.MARK, f"summary {at}") for at, each in enumerate(summaries)}
    marked = posterior.resolved(substitute_all([*watched[1:], value], marks))
    marked = posterior.restated(marked, posterior.bearing_on(posterior.resolved(watched)))
    stages = [job.function_of([each, function.outputs[-1]]) for each in marked]

    def mean_at(point: Array) -> float:
        held = {leaf: values[:count] for leaf, values in worlds.leaves.items()}
        held |= {source: np.full(count, x) for source, x in zip(sources, point, strict=True)}
        for stage, summary in zip_longest(stages, summaries):
            values, logs = stage(held, count, UnitDraw(0, 0, units), refine=False).full
            weights = normalised(logs + worlds.log_weights[:count])
            weights[np.isnan(values) & (weights < 1e-6 / count)] = 0  # as a sample excuses them
            if tied and count > 1 and not 0 < dot(weights, weights) < 1 / _FEWEST_FITTING:
                return refitted(*point.tolist())
            found = _summed_up(values, weights, *(summary.data if summary else ("mean", 0)))
            held |= {marks[summary]: np.full(count, found)} if summary else {}
        return found

    cost = sum(count * (each.world_cost + units * each.unit_cost) + 1e5 for each in stages)
    if tied:  # the ends are where what is known is likeliest to leave few draws
        for point in starting_points(len(sources), 4).T:
            mean_at(point)
        if refitted.cache_info().currsize:
            cost = max(cost, _refit_cost(rough, watched, intervals))
    return lambda points: np.array([mean_at(point) for point in points.T]), cost, leads


@np.errstate(invalid="ignore")
def _summed_up(values: Array, weights: Array, kind: str, level: float) -> float:
    if not weights.any():
        return math.nan
    if kind == "percentile":
        return float(weighted_quantiles(values, weights, [level])[0])
    values, weights = values[weights > 0], weights[weights > 0]
    mean = dot(weights, values)
    return mean if kind == "mean" else math.sqrt(dot(weights, np.square(values - mean)))


def _refit_cost(rough: Posterior, values: Sequence[Vertex], intervals: Sequence[Interval]) -> float:
    """With the intervals held, what is left may need no sampler."""
    try:
        job = held_at(rough, intervals, [0.5] * len(intervals)).job(values)
    except SgaError:
        return _FIT_COST
    if job.stored or job.function.averages:
        return _FIT_COST
    return 3e6 + _VERTEX_COST * size(*job.function.outputs) + 4096 * job.world_cost
