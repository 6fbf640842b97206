"""The mean of a value with some intervals held at a point, and all else averaged out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import zip_longest

import numpy as np

from sgalang.analysis.common_draws import SEARCH_TOLERANCE, Pool, PriorPool, fitted_pool
from sgalang.analysis.interval_leads import FrozenMeans, likely_ends
from sgalang.analysis.search import starting_points
from sgalang.analysis.support_intervals import SupportIntervals
from sgalang.diagnostics import SgaError
from sgalang.engine import Fit, Job, Posterior, UnitDraw, dot, weighted_quantiles
from sgalang.model import Interval
from sgalang.rounding import Reading
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.linear import size
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.summaries import summaries_in, summarised
from sgalang.symbolic.tape import Array, Tape
from sgalang.symbolic.vertex import Vertex, bits_of, leaf

_EACH_POINT = 1 / 16  # of the budget for an answer; a search may try fifty
_FIT_COST, _VERTEX_COST, _REWEIGHTING = 1e8, 5e4, 5e5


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
    mean, error = sample.mean(0)
    has_no_hits = not (error or sample.listed) and sample.outputs[0].binary
    return mean, 3 / sample.effective_size if has_no_hits and sample.outputs[0].sources else error


class SampledMeans:
    """The mean at each point: from the same draws of all else, or else from a fit of its own."""

    def __init__(self, posterior: Posterior, value: Vertex, intervals: Sequence[Interval]) -> None:
        self._posterior, self._value, self._intervals = posterior, value, intervals
        self._sources = [each.source for each in intervals]
        bits = bits_of(self._sources)
        self._summaries = [
            v for v in summaries_in([value]) if posterior.reach(summarised([v])) & bits
        ]
        self._watched = [value, *(each.args[0] for each in self._summaries)]
        rough = posterior.at_tolerance(max(posterior.settings.tolerance, SEARCH_TOLERANCE))
        self._rough = (rough.for_means() if value.binary else rough).briefly(_EACH_POINT)
        self.supports = SupportIntervals(posterior, self._rough, value, self._sources)
        self.errors: dict[tuple[float, ...], float] = {}  # at the points with draws of their own
        self._known: dict[tuple[float, ...], float] = {}
        self._is_dear = False  # whether some point has needed draws of its own
        self._pool: Pool | None = None
        self._tied: list[Fit] = []
        self._is_fitted, self._is_weighed = False, self.supports.serve_alone()
        if not self._is_weighed:
            self._choose_a_pool()

    def _choose_a_pool(self) -> None:
        posterior, job = self._posterior, self._job
        self._tied = [fit for fit in job.fits if fit.log_weight.sources & bits_of(self._sources)]
        self._is_fitted = any(fit.stored for fit in self._tied) or job.resamples
        if not self._is_fitted:
            self._pool = PriorPool(job)
        elif self._tied and len(self._sources) < 3:  # with more, cheap points only widen the search
            roaming = posterior.job(self._watched, len(self._watched))
            tied = build.add(build.ZERO, *(fit.log_weight for fit in self._tied))
            self._pool = fitted_pool(job, self._sources, tied, roaming)
        if self._pool:
            self._share_draws(posterior, self._pool)

    def __call__(self, points: Array) -> Array:
        mean_at = partial(self._reweighted, self._pool) if self._pool else self._refitted
        asked = list(map(tuple, points.T.tolist()))
        self._known |= {p: mean_at(p) for p in dict.fromkeys(asked) if p not in self._known}
        return np.array([self._known[point] for point in asked])

    def closely(self, point: Array) -> Reading:
        """From draws of its own, unless those would need a fit that weights can spare."""
        held = held_at(self._posterior, self._intervals, point.tolist())
        if self._posterior.is_costly([self._value]):
            if self._is_weighed and (found := self.supports.reading(point)):
                return found
            held = held.for_chances() if self._is_weighed and self._value.binary else held
        return mean_and_error(held, self._value)

    @cached_property
    def _job(self) -> Job:
        return self._posterior.job(self._watched, len(self._watched), bits_of(self._sources))

    @cached_property
    def frozen(self) -> FrozenMeans:
        return FrozenMeans(self._job, self._sources)

    def cost(self) -> float:
        """Of one point."""
        if not self._pool:
            return _REWEIGHTING * len(self._sources) if self._is_weighed else self._refit_cost()
        each = (stage.world_cost + self._units * stage.unit_cost for stage in self._stages)
        cost = sum(self._count * own + 1e5 for own in each)
        if self._tied:  # the ends are where what is known is likeliest to leave few draws
            self(starting_points(len(self._sources), 4))
        return max(cost, self._refit_cost()) if self._is_dear else cost

    def leads(self) -> Array:
        """Points that may lead to what a scatter of them misses."""
        job, sources = self._job, self._sources
        if self._is_fitted or not self._pool:
            likely = (likely_ends(self._rough, each, sources) for each in self._watched)
            return np.hstack([*likely, self.frozen.ends()])
        drawn, count = self._pool.leaves, self._pool.size
        draw = UnitDraw(0, 0, max(32, job.function.fewest_units))
        extremes = np.argsort(job.function(drawn, count, draw, refine=False).full[:-1])[:, [0, -1]]
        found = np.array([drawn.get(u, np.full(count, 0.5))[extremes.ravel()] for u in sources])
        # A few dear points would step over teeth.
        return np.hstack([found, self.frozen.ends()]) if len(sources) < 3 else found

    def _share_draws(self, posterior: Posterior, pool: Pool) -> None:
        job, function, watched = self._job, self._job.function, self._watched
        read = bits_of(function.leaves)
        self._count = pool.size if self._is_fitted or read & ~bits_of(self._sources) else 1
        units = 32 if self._is_fitted or len(function.leaves) > len(self._sources) else 4096
        self._units = max(units, function.fewest_units)
        # Each summary is worked out at the point, from the same draws, before what reads it.
        self._marks = {v: leaf(ops.MARK, f"summary {at}") for at, v in enumerate(self._summaries)}
        marked = posterior.resolved(substitute_all([*watched[1:], self._value], self._marks))
        marked = posterior.restated(marked, posterior.bearing_on(posterior.resolved(watched)))
        # What no point moves is worked out once. A domain error is traced from the draws.
        moving = bits_of([*self._sources, *self._marks.values()])

        def is_still(vertex: Vertex) -> bool:
            return not (vertex.sources & moving or vertex.sampled or vertex.checked)

        self._stages = [job.function_of([each, pool.log_likelihood], is_still) for each in marked]
        still = [each for stage in self._stages for each in stage.inputs if is_still(each)]
        self._still = {leaf: values[: self._count] for leaf, values in pool.leaves.items()}
        self._still |= zip(still, Tape(still)(self._still), strict=True)

    def _reweighted(self, pool: Pool, point: tuple[float, ...]) -> float:
        count = self._count
        held = self._still | {
            u: np.full(count, x) for u, x in zip(self._sources, point, strict=True)
        }
        for stage, summary in zip_longest(self._stages, self._summaries):
            values, logs = stage(held, count, UnitDraw(0, 0, self._units), refine=False).full
            weights = pool.weights(logs)
            if self._tied and count > 1 and not pool.serves(logs, weights, values):
                return self._refitted(point)
            weights[np.isnan(values) & (weights < 1e-6 / count)] = 0  # as a sample excuses them
            found = _summed_up(values, weights, *(summary.data if summary else ("mean", 0)))
            held |= {self._marks[summary]: np.full(count, found)} if summary else {}
        return found

    def _refitted(self, point: tuple[float, ...]) -> float:
        if (found := self.supports.mean_at(point)) is not None:
            return found
        held, mean = held_at(self._rough, self._intervals, point), math.nan
        with suppress(SgaError):  # what is known rules this point out
            if held.is_possible():
                self._is_dear = True
                mean, self.errors[point] = held.sample([self._value]).mean(0)
        return mean

    def _refit_cost(self) -> float:
        """With the intervals held, what is left may need no sampler."""
        middle = [0.5] * len(self._intervals)
        try:
            job = held_at(self._rough, self._intervals, middle).job(self._watched)
        except SgaError:
            return _FIT_COST
        if job.stored or job.function.averages:
            return _FIT_COST
        return 3e6 + _VERTEX_COST * size(*job.function.outputs) + 4096 * job.world_cost


@np.errstate(invalid="ignore")
def _summed_up(values: Array, weights: Array, kind: str, level: float) -> float:
    if not weights.any():
        return math.nan
    if kind == "percentile":
        return float(weighted_quantiles(values, weights, [level])[0])
    values, weights = values[weights > 0], weights[weights > 0]
    mean = dot(weights, values)
    return mean if kind == "mean" else math.sqrt(dot(weights, np.square(values - mean)))
