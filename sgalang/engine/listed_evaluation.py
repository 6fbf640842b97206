"""Evaluate listed worlds. Only their units, if any are sampled, leave an error."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from sgalang.engine.accuracy import Caution
from sgalang.engine.function import WorldFunction
from sgalang.engine.particles import no_world_left
from sgalang.engine.sample import Sample, dot, normalised
from sgalang.engine.sobol import REPLICATES, power_of_two_below
from sgalang.engine.units import UnitDraw
from sgalang.engine.workers import run_all
from sgalang.settings import Settings
from sgalang.symbolic.tape import Array, Bindings
from sgalang.symbolic.vertex import Vertex

_DOUBT = 2.5  # how many errors the averages are moved by, so that a close comparison shows


def evaluate_listed(
    function: WorldFunction,
    worlds: Bindings,
    prior: Array,
    watched: int,
    settings: Settings,
    label: str,
    budget: float,
) -> Sample:
    """The function's last output is a log weight."""
    size, log_prior = len(prior), np.log(prior)
    if not function.averages:
        values = function(worlds, size, UnitDraw(0, 0, 0)).full
        return _sample(values, log_prior, "exact enumeration")
    cost = size * function.unit_cost * REPLICATES
    most = power_of_two_below(min(budget / cost, 2**20))
    units = min(max(most, 16), max(64, 4096 // power_of_two_below(size)))
    # Beside rare units, the sd among units is no yardstick; so many give what they add to 1%.
    units = max(units, function.fewest_units, min(most, 2**15) if function.tilt else 0)
    spreads: Callable[[], Array] | None = None
    while True:
        tasks = [(worlds, size, UnitDraw(replicate, 0, units)) for replicate in range(REPLICATES)]
        each = run_all(function.averaged, tasks, cost * units, settings, label)
        pooled, moved = {}, {}
        with np.errstate(invalid="ignore"):
            for average in function.averages:
                rows = np.array([found[average][0] for found in each])
                pooled[average] = np.where(
                    (rows == rows[0]).all(axis=0), rows[0], rows.mean(axis=0)
                )
                shifts = (rows - pooled[average]) * (_DOUBT / math.sqrt(REPLICATES - 1))
                moved[average] = np.vstack([pooled[average], pooled[average] + shifts])
        for _, _, draw in tasks:  # a fault is traced among the units that met it
            if any(np.isnan(rows[0]).any() for rows in each[draw.replicate].values()):
                function.finish(worlds, each[draw.replicate], size, draw)
        values = function.finish(worlds, moved, size, tasks[0][2])
        sample = _sample(values[:, 0], log_prior, "exact enumeration, with sampled units")
        spreads = spreads or cache(partial(_sds_among_units, function, worlds, pooled))
        errors, excess = _errors(
            values, sample, log_prior, watched, settings.tolerance, function, spreads, units
        )
        if excess <= 1 or units >= most:
            shortfall = Caution.OUT_OF_BUDGET if excess > 1 else ""
            return replace(
                sample, units=units * REPLICATES, unit_errors=errors, shortfall=shortfall
            )
        units = min(most, units << min(max(1, math.ceil(math.log2(excess) * 1.2)), 5))


def _sample(values: Array, log_prior: Array, method: str) -> Sample:
    weights = normalised(log_prior + values[-1])
    if not weights.any():
        raise no_world_left()
    return Sample(values[:-1], weights, 1, method)


def _errors(
    values: Array,
    sample: Sample,
    log_prior: Array,
    watched: int,
    tolerance: float,
    function: WorldFunction,
    spreads: Callable[[], Array],
    units: int,
) -> tuple[Array, float]:
    """Each output's error, and the worst ratio of an error to what it may be."""
    moved_weights = normalised(log_prior + values[-1, 1:])
    errors, excess = np.zeros(len(sample.values)), 0.0
    for row in range(watched):
        defined = np.isfinite(values[row]).all(axis=0)
        if not defined[sample.weights > 0].any():
            # A condition that no unit has met may only be rare.
            excess = max(excess, 8.0 if function.outputs[row].sampled else 0.0)
        rows = np.where(defined, values[row], 0)
        means = (moved_weights * rows[1:]).sum(axis=1)
        errors[row] = math.sqrt(np.square(means - dot(sample.weights, rows[0])).mean()) / _DOUBT
        noise = math.sqrt(dot(sample.weights, np.square(rows[1:] - rows[0]).mean(axis=0))) / _DOUBT
        sd = math.sqrt(dot(sample.weights, np.square(rows[0] - dot(sample.weights, rows[0]))))
        if function.outputs[row].binary:  # each world's verdict must be beyond doubt
            excess = max(excess, noise**2 / (tolerance * sd) if sd else 4.0 * (noise > 0))
        elif sd > 1e-9 * noise and len(set(rows[0])) > 1:
            excess = max(
                excess, errors[row] / (tolerance * sd), noise / (math.sqrt(tolerance) * sd)
            )
        elif errors[row]:
            excess = max(excess, errors[row] / (tolerance / 4 * spreads()[row]))
        elif function.outputs[row].sampled and defined.any():
            # Units that are all alike may hide a rare kind, which counts for up to the whole range.
            output, seen = function.outputs[row], units * REPLICATES
            errors[row] = 3 / seen * (output.high - output.low) if output.bounded else 0
            excess = max(excess, 8.0 if units < 2**14 or not output.bounded else 0.0)
    return errors, excess


def _sds_among_units(function: WorldFunction, worlds: Bindings, pooled: Bindings) -> Array:
    """That of one unit's influence on each output, in the first world."""
    size, step = 2**14, 1e-4
    copies = {leaf: values[np.zeros(size, dtype=int)] for leaf, values in worlds.items()}
    draw = UnitDraw(0, 0, 2, size)
    single = function.averaged(copies, size, draw)
    nudged = {
        v: pooled[v][0] + step * np.nan_to_num(rows[1:] - pooled[v][0])
        for v, rows in single.items()
    }
    influences = function.finish(copies, nudged, size, draw)
    return np.array(list(map(_spread, function.outputs, influences / step)))


def _spread(output: Vertex, influence: Array) -> float:
    known = influence[~np.isnan(influence)]
    gaps = np.abs(known - known.mean()) if known.size else np.full(1, np.nan)
    # Among units that a condition weights, the mean size is their spread, however rare they are.
    is_plain = output.finite and output.bounded
    return float(np.sqrt(np.square(gaps).mean()) if is_plain else 1.25 * gaps.mean()) or 1e-300
