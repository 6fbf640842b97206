"""Where the extremes along intervals may lie, found cheaply for a search whose points are dear."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine import Job, Posterior, UnitDraw, WorldFunction, generator, normalised, resampled
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex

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


def frozen_ends(job: Job, sources: Sequence[Vertex]) -> Array:
    """The same with all else held as it was drawn, which shows steps where few worlds lie."""
    count, levels = min(_FROZEN, job.most), (np.arange(_BINS) + 0.5) / _BINS
    worlds, draw = job.worlds(0, 0, count), UnitDraw(0, 0, max(32, job.function.fewest_units), 1)
    logs = job.function(worlds.leaves, count, draw, refine=False).full[-1]
    picks = resampled(normalised(logs + worlds.log_weights), count, generator(job.seed, "frozen"))
    function = WorldFunction(job.outputs[:1], job.seed, tilt=job.tilts.units, quiet=True)
    tiled, ends = {u: row[np.tile(picks, _BINS)] for u, row in worlds.leaves.items()}, []
    for each in sources:
        found = function(tiled | {each: levels.repeat(count)}, count * _BINS, draw, refine=False)
        means = np.nan_to_num(found.full[0]).reshape(_BINS, count).mean(axis=1)
        ends.append(levels[[means.argmin(), means.argmax()]])
    return np.array(ends)
