"""How many units each world needs, so that their noise does not widen or shift what worlds show."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from sgalang.engine.job import Job
from sgalang.engine.sample import Sample, dot, normalised, weighted_quantiles
from sgalang.engine.units import UnitDraw
from sgalang.settings import Settings
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import reachable

_PILOT = 512
_IN_A_LUMP = 3e-4  # of the variance: noise that moves a 5th percentile by 3% of the sd
_BLURRED = 0.45  # of the sd
_WIDEST = 0.04  # of the variance: noise that widens an sd by a fiftieth, which is still sound


def units_needed(job: Job, watched: int, settings: Settings, most: int) -> tuple[int, bool]:
    """The count, and whether it is enough, for the first `watched` outputs."""
    outputs = [output for output in job.outputs[:watched] if output.sampled]
    found = reachable(outputs, lambda vertex: vertex.sampled and not vertex.unit)
    margins = [v.args[0] for v in found if v.op is ops.COMPARE and v.sampled and not v.unit]
    smooth = [output for output in outputs if not output.whole]
    weight = job.function.outputs[-1]
    staked = job.outputs[:watched] if job.tilts.worlds and weight.sampled else []
    function = job.function_of([*staked, *smooth, *margins, weight])
    size = min(_PILOT, job.most)
    worlds, count = job.worlds(0, 0, size), job.function.fewest_units
    while True:
        values = function(
            worlds.leaves, size, UnitDraw(0, 0, count, single=job.single), refine=False
        )
        if settings.progress:
            settings.progress("counting units", count.bit_length(), most.bit_length() + 1)
        if not values.sampled:
            return count, True
        weights = normalised(values.full[-1] + worlds.log_weights)
        pairs = [(row, values.halves(at)) for at, row in enumerate(values.full)][len(staked) :]
        shares = [
            _noise_share(*pair, weights, at >= len(smooth)) for at, pair in enumerate(pairs[:-1])
        ]
        if job.tilts.worlds:  # the tails are then well seen, and may hold all the variance
            shares += (_noise_share(*pair, weights, False, 0) for pair in pairs[: len(smooth)])
        with np.errstate(invalid="ignore"):
            gaps = np.nan_to_num(np.diff(values.halves(-1), axis=0)[0] / 2, posinf=0, neginf=0)
        # Noise in a log weight shifts a mean alike in all replicates, so it counts in full.
        noise = [dot(weights, gaps**2)]
        # A rare loss lies where a likelihood is steep, and noise in its log raises its mean.
        noise += [dot(_stakes(row, weights), gaps**2) for row in values.full[: len(staked)]]
        excess = max([*shares, min(max(noise), 64.0)]) / (4 * settings.tolerance)
        if excess <= 1 or count >= most:
            if any(_blurs_a_lump(*pair, weights) for pair in pairs[: len(smooth)]):
                count = min(4 * count, max(most, count))
            return count, excess <= max(_WIDEST / (4 * settings.tolerance), 1)
        count = min(most, count << min(max(1, int(math.log2(excess) / 1.6)), 4))


def is_blurred(sample: Sample) -> bool:
    """A product of rare averages is 0 throughout a small pilot, which shows none of its noise."""
    return any(drift > _BLURRED * sd > 0 for _, drift, sd in _drifts(sample))


def needs_more_units(sample: Sample, tolerance: float) -> bool:
    """Also where their bias is over the tolerance, which no number of worlds would mend."""
    by_chance = 3 / math.sqrt(sample.effective_size)
    return is_blurred(sample) or any(
        bias > tolerance * sd + by_chance * drift and sd for bias, drift, sd in _drifts(sample)
    )


def _drifts(sample: Sample) -> Iterator[tuple[float, float, float]]:
    """How far halving the units moves each value's mean, and the value itself; and its sd."""
    if sample.unit_errors is not None and sample.unit_drifts is not None:
        for row in np.flatnonzero(sample.unit_drifts).tolist():
            if not sample.outputs[row].whole:
                yield sample.unit_errors[row], sample.unit_drifts[row], sample.sd(row)


def _blurs_a_lump(full: Array, halves: Array, weights: Array) -> bool:
    """Whether the worlds at one end differ mostly by noise, which then moves a quantile in full."""
    if not np.isfinite(halves).all():
        return False
    noise, spread = np.square(halves[0] - halves[1]) / 4, _variance(full, weights)
    low, high = weighted_quantiles(full, weights, (0.15, 0.85))
    for own in (weights * (full <= low), weights * (full >= high)):
        own /= own.sum() or 1
        if dot(own, noise) > max(_IN_A_LUMP * spread, _variance(full, own) / 2):
            return True
    return False


def _variance(values: Array, weights: Array) -> float:
    return dot(weights, np.square(values - dot(weights, values)))


def _stakes(values: Array, weights: Array) -> Array:
    """Each world's part in the mean distance from the mean."""
    values = np.where(np.isfinite(values), values, 0)
    parts = weights * np.abs(values - dot(weights, values))
    return np.asarray(parts / (parts.sum() or 1))


def _noise_share(
    full: Array, halves: Array, weights: Array, about_zero: bool, tail: float = 0.01
) -> float:
    """The variance from units over that among worlds, less each `tail`, which may swamp both."""
    defined = np.isfinite(full) & (weights > 0)
    if not defined.any():
        return 0.0
    weights = weights[defined] / weights[defined].sum()
    full, halves = full[defined], halves[:, defined]
    if weights[~np.isfinite(halves).all(axis=0)].sum() > 0.005:
        return 64.0
    low, high = (
        weighted_quantiles(full, weights, (tail, 1 - tail)) if tail else (full.min(), full.max())
    )
    full, halves = np.clip(full, low, high), np.clip(np.nan_to_num(halves, nan=low), low, high)
    noise = dot(weights, np.square(halves[0] - halves[1])) / 4
    spread = dot(weights, np.square(full - (0 if about_zero else dot(weights, full))))
    return min(noise / spread, 64.0) if 0 < spread < math.inf else 0.0
