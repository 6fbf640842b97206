"""A sampled mean at any point of some intervals: on common draws, or else by a fit of its own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest

import numpy as np

from sgalang.analysis.interval_leads import frozen_ends, likely_ends
from sgalang.analysis.search import starting_points
from sgalang.diagnostics import SgaError
from sgalang.engine import (
    REPLICATES,
    Posterior,
    UnitDraw,
    dot,
    normalised,
    power_of_two_below,
    weighted_quantiles,
)
from sgalang.model import Interval
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.linear import size
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.summaries import summaries_in, summarised
from sgalang.symbolic.tape import Array, Bindings
from sgalang.symbolic.vertex import BELOW_ONE, TINY, Vertex, bits_of, leaf

SEARCH_TOLERANCE = 0.02
_EACH_POINT = 1 / 16  # of the budget for an answer; a search may try fifty
_FEWEST_FITTING = 100  # effective draws at a point; with fewer, it gets a fit of its own
_LEAST_LIKELY = 0.1  # of a point's prior density: a fit's draws may miss what would explain it
_FIT_COST, _VERTEX_COST = 1e8, 5e4
_LATTICE, _GENERATOR = 31, 12  # Korobov's


def held_at(
    posterior: Posterior, intervals: Sequence[Interval], point: Sequence[float]
) -> Posterior:
    """`point` has, for each interval, 0 for its low end and 1 for its high."""
    return posterior.holding(
        {each.source: build.const(x) for each, x in zip(intervals, point, strict=True)}
    )


class IntervalMeans:
    """`leads` are points that a scatter may miss, and `cost` is the work for one point."""

    def __init__(self, posterior: Posterior, value: Vertex, intervals: Sequence[Interval]) -> None:
        self._posterior, self._value, self._intervals = posterior, value, intervals
        self._sources = sources = [each.source for each in intervals]
        bits = bits_of(sources)
        self._summaries = [
            v for v in summaries_in([value]) if posterior.reach(summarised([v])) & bits
        ]
        self._watched = watched = [value, *(each.args[0] for each in self._summaries)]
        self._job = job = posterior.job(watched, len(watched), bits)
        tolerance = max(posterior.settings.tolerance, SEARCH_TOLERANCE)
        self._rough = rough = posterior.at_tolerance(tolerance).briefly(_EACH_POINT)
        self._tied = [fit for fit in job.fits if fit.log_weight.sources & bits]
        self._weighed = [fit for fit in self._tied if fit.is_weighed]
        self._refits: dict[tuple[float, ...], float] = {}
        self.errors: dict[tuple[float, ...], float] = {}  # of the points with a fit of their own
        self._shares_draws = True
        if self._weighed or job.resamples:
            likely = [likely_ends(rough, each, sources) for each in watched]
            self.leads, self.cost = np.hstack([*likely, frozen_ends(job, sources)]), self._fit_cost
            # No tilt moves a fit's draws while its intervals are held.
            self._shares_draws = not (
                job.resamples or any(rough.job([each], 1).tilts.worlds for each in watched)
            )
            if self._shares_draws:
                self._draw(REPLICATES)
        else:
            self._draw(1)
            self.leads, self.cost = self._extremes(), self._common_cost()

    def __call__(self, points: Array) -> Array:
        mean_at = self._reweighted if self._shares_draws else self._refitted
        return np.array([mean_at(tuple(point)) for point in points.T.tolist()])

    def _draw(self, span: int) -> None:
        job, posterior, function = self._job, self._posterior, self._job.function
        count = min(job.block_size, job.most, 1024 if function.averages and span == 1 else 4096)
        count = min(count, max(power_of_two_below(8e7 / job.world_cost), 256))  # they may be dear
        worlds = job.worlds(0, 0, count // span, span, whole=bool(self._weighed))
        self._leaves, self._logs = worlds.leaves, worlds.log_weights
        self._units = max(
            32 if len(function.leaves) > len(self._sources) else 4096, function.fewest_units
        )
        varies = self._weighed or bits_of(function.leaves) & ~bits_of(self._sources)
        self._count = count if varies else 1
        # Each summary is worked out at the point, from the same draws, before what reads it.
        self._marks = {v: leaf(ops.MARK, f"summary {at}") for at, v in enumerate(self._summaries)}
        marked = posterior.resolved(substitute_all([*self._watched[1:], self._value], self._marks))
        marked = posterior.restated(marked, posterior.bearing_on(posterior.resolved(self._watched)))
        self._stages = [job.function_of([each, function.outputs[-1]]) for each in marked]

    def _extremes(self) -> Array:
        """Where single draws were least and greatest."""
        function, count = self._job.function, len(self._logs)
        draw = UnitDraw(0, 0, max(32, function.fewest_units))
        order = np.argsort(function(self._leaves, count, draw, refine=False).full[:-1])[:, [0, -1]]
        middle = np.full(count, 0.5)
        return np.array([self._leaves.get(u, middle)[order.ravel()] for u in self._sources])

    def _common_cost(self) -> float:
        each = (stage.world_cost + self._units * stage.unit_cost for stage in self._stages)
        cost = self._count * sum(each) + 1e5 * len(self._stages)
        if self._tied:  # the ends are where what is known is likeliest to leave few draws
            self(starting_points(len(self._sources), 4))
        return max(cost, self._fit_cost) if self._refits else cost

    @cached_property
    def _fit_cost(self) -> float:
        """With the intervals held, what is left may need no sampler."""
        try:
            held = held_at(self._rough, self._intervals, [0.5] * len(self._intervals))
            job = held.job(self._watched)
        except SgaError:
            return _FIT_COST
        if job.stored or job.function.averages:
            return _FIT_COST
        return 3e6 + _VERTEX_COST * size(*job.function.outputs) + 4096 * job.world_cost

    def _fitted_likelihood(self, worlds: Bindings) -> Array:
        return np.asarray(sum(fit.likelihood(worlds, len(self._logs)) for fit in self._weighed))

    @cached_property
    def _already_weighed(self) -> Array:
        """Each draw's log likelihood, averaged over a lattice through its point of the intervals.

        That is the balance heuristic: its own likelihood alone would give far wider weights.
        """
        bits = bits_of(fit.log_weight for fit in self._weighed)
        tied, logs = [u for u in self._sources if u.sources & bits], []
        for step in range(_LATTICE):
            turns = {
                u: step * pow(_GENERATOR, at, _LATTICE) / _LATTICE for at, u in enumerate(tied)
            }
            moved = {u: ((self._leaves[u] + turns[u]) % 1).clip(TINY, BELOW_ONE) for u in tied}
            logs.append(self._fitted_likelihood(self._leaves | moved))
        mean = np.logaddexp.reduce(np.where(np.isnan(logs), -np.inf, logs)) - math.log(_LATTICE)
        return np.where(mean > -np.inf, mean, np.inf)

    def _reweighted(self, point: tuple[float, ...]) -> float:
        count, before = self._count, self._logs[: self._count]
        held = {leaf: values[:count] for leaf, values in self._leaves.items()}
        held |= {u: np.full(count, x) for u, x in zip(self._sources, point, strict=True)}
        if self._weighed:
            gain = self._fitted_likelihood(held) - self._already_weighed
            if not dot(normalised(before), np.exp(gain)) >= _LEAST_LIKELY:
                return self._refitted(point)
            before = before + gain
        for stage, summary in zip_longest(self._stages, self._summaries):
            values, logs = stage(held, count, UnitDraw(0, 0, self._units), refine=False).full
            weights = normalised(logs + before)
            weights[np.isnan(values) & (weights < 1e-6 / count)] = 0  # as a sample excuses them
            if self._tied and count > 1 and not 0 < dot(weights, weights) < 1 / _FEWEST_FITTING:
                return self._refitted(point)
            found = _summed_up(values, weights, *(summary.data if summary else ("mean", 0)))
            held |= {self._marks[summary]: np.full(count, found)} if summary else {}
        return found

    def _refitted(self, point: tuple[float, ...]) -> float:
        if point not in self._refits:
            held, self._refits[point] = held_at(self._rough, self._intervals, point), math.nan
            with suppress(SgaError):  # what is known rules this point out
                if held.is_possible():
                    self._refits[point], self.errors[point] = held.sample([self._value]).mean(0)
        return self._refits[point]


@np.errstate(invalid="ignore")
def _summed_up(values: Array, weights: Array, kind: str, level: float) -> float:
    if not weights.any():
        return math.nan
    if kind == "percentile":
        return float(weighted_quantiles(values, weights, [level])[0])
    values, weights = values[weights > 0], weights[weights > 0]
    mean = dot(weights, values)
    return mean if kind == "mean" else math.sqrt(dot(weights, np.square(values - mean)))
