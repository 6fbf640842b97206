"""Where the extremes along intervals may lie, as starting points for a search."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from sgalang.analysis.search import LEVELS, TEETH, descend, evaluated, lowest_on_line
from sgalang.engine import Job, Posterior, UnitDraw, WorldFunction, generator, normalised, resampled
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.rewrite import transform
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, reachable

_BINS, _FROZEN = 128, 64


def likely_ends(rough: Posterior, value: Vertex, sources: Sequence[Vertex]) -> Array:
    """Where the running mean along each interval is least and greatest, in one sample."""
    sample, ends = rough.sample([value], sources, [True]), []
    values, *levels = np.nan_to_num(sample.values)
    for row in levels:
        bins = np.minimum(row * _BINS, _BINS - 1).astype(int)
        masses = np.bincount(bins, sample.weights, _BINS)
        full = np.flatnonzero(masses > 0.1 / _BINS)
        means = np.bincount(bins, sample.weights * values, _BINS)[full] / masses[full]
        ends.append((full[[means.argmin(), means.argmax()]] + 0.5) / _BINS)
    return np.array(ends)


class FrozenMeans:
    """Means with all else held as it was drawn. They are cheap, and show steps where few worlds
    lie, but not how the intervals move the rest through what is known."""

    def __init__(self, job: Job, sources: Sequence[Vertex]) -> None:
        count, self._sources = min(_FROZEN, job.most), sources
        self._draw = UnitDraw(0, 0, max(32, job.function.fewest_units), 1)
        self._worlds = worlds = job.worlds(0, 0, count)
        logs = job.function(worlds.leaves, count, self._draw, refine=False).full[-1]
        rng = generator(job.seed, "frozen")
        self._picks = resampled(normalised(logs + worlds.log_weights), count, rng)
        self._function = WorldFunction(job.outputs[:1], job.seed, tilt=job.tilts.units, quiet=True)
        self._known: dict[tuple[tuple[Vertex, ...], bytes], Array] = {}

    def __call__(self, points: Array) -> Array:
        return self._means(tuple(self._sources), 1, points)

    def ends(self) -> Array:
        """Where they are least and greatest along each interval."""

        def end(source: Vertex, sign: int) -> float:
            means, line = partial(self._means, (source,), sign), LEVELS[None]
            return float(lowest_on_line(means, line, means(line), TEETH)[1][0])

        return np.array([[end(each, sign) for sign in (1, -1)] for each in self._sources])

    def _means(self, sources: tuple[Vertex, ...], sign: int, points: Array) -> Array:
        if (key := (sources, points.tobytes())) not in self._known:
            count, picks = len(self._picks), np.tile(self._picks, points.shape[1])
            held = {u: row[picks] for u, row in self._worlds.leaves.items()}
            held |= dict(zip(sources, points.repeat(count, axis=1), strict=True))
            found = self._function(held, len(picks), self._draw, refine=False).full[0]
            self._known[key] = np.nan_to_num(found).reshape(-1, count).mean(axis=1)
        return sign * self._known[key]


def turning_points(exact: Vertex, sources: Sequence[Vertex], starts: Array) -> list[Array]:
    """Where each comparison comes nearest to tipping: a claim itself is flat, and gives no lead."""
    margins = sorted(
        (v.args[0] for v in reachable([exact]) if v.op is ops.COMPARE), key=lambda v: v.key
    )
    found = []
    for margin in margins[:8]:
        for signed in (margin, build.scale(-1, margin), build.call("abs", margin)):
            objective = evaluated(signed, sources)
            start = starts[:, np.argmin(np.nan_to_num(objective(starts), nan=np.inf))]
            found.append(descend(objective, start, 1e-6, 8)[1][:, None])
    # Several comparisons may have to tip at once, which a softened claim leads toward.
    for sign in (1, -1) if 1 < len(margins) <= 60 else ():
        point = None
        for softness in (0.3, 0.03, 0.003):
            soft = _softened(exact, sources, starts, softness)
            objective = evaluated(build.scale(sign, soft), sources)
            if point is None:
                point = starts[:, np.argmin(np.nan_to_num(objective(starts), nan=np.inf))]
            point = descend(objective, point, softness / 30, 8)[1]
            found.append(point[:, None])
    return found


def _softened(value: Vertex, sources: Sequence[Vertex], points: Array, softness: float) -> Vertex:
    """With each step a slope, as wide as `softness` times the spread of its margin."""

    def change(old: Vertex, new: Vertex) -> Vertex:
        if old.op is new.op is ops.COMPARE and old.data != "==":
            spread = float(np.std(evaluated(old.args[0], sources)(points))) * softness
            if 0 < spread < math.inf:
                return build.call("logistic", build.scale(1 / spread, new.args[0]))
        if new.op is ops.SELECT:
            condition, then, otherwise = new.args
            return build.add(otherwise, build.mul(condition, build.subtract(then, otherwise)))
        return new

    return transform([value], change)[0]
