"""The numbers that sum up a simulated finding: a row for each, and a column for each world."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from sgalang.engine import dot
from sgalang.least_squares import slopes_from
from sgalang.model.plans import Looks, Survey
from sgalang.planning.draws import Draws
from sgalang.symbolic.tape import BLOCK, Array, Tape
from sgalang.symbolic.vertex import TINY, bits_of, leaves, noise_bits


def estimated_chances(seen: Mapping[Looks, Array], draws: Draws) -> list[Array]:
    """Of each node's values given the nodes before it: effects are nearly linear in these.

    Counts that have the same chance in every world are pooled, as a mediator's effect is over
    the values of its cause. Each share is drawn toward the mean, as a Beta prior would draw it.
    """
    weights = draws.sample.weights
    probe = weights * np.cos(np.arange(len(weights)))
    pools: dict[float, tuple[Array, Array]] = {}
    for looks, counts in seen.items():
        for chance, tallies in _branches(looks, np.stack([draws.chances(looks), counts], axis=1)):
            key = round(dot(probe, chance), 13)
            pools[key] = chance, tallies + pools.get(key, (chance, 0))[1]
    found = []
    for chance, (hits, tries) in pools.values():
        mean = dot(weights, chance)
        spread = dot(weights, (chance - mean) ** 2)
        worth = max(mean * (1 - mean) / spread - 1, 0.01) if spread > 1e-20 else 1
        found.append((hits + worth * mean) / (tries + worth))
    return found


def _branches(looks: Looks, rows: Array) -> Iterator[tuple[Array, Array]]:
    """From each sight's chance and count: each value's conditional chance, hits and tries."""
    totals: dict[tuple[float, ...], Array] = {}
    for sight, row in zip(looks.sights, rows, strict=True):
        for depth in range(len(sight.values) + 1):
            totals[sight.values[:depth]] = totals.get(sight.values[:depth], 0) + row
    paths = sorted(filter(None, totals), key=lambda path: (len(path), path))
    for before, after in itertools.groupby(paths, lambda path: path[:-1]):
        whole, tries = totals[before]
        for part, hits in (totals[path] for path in list(after)[1:]):
            yield part / np.maximum(whole, TINY), np.array([hits, tries])


def survey_cost(survey: Survey) -> float:
    """For one world, in the nanoseconds that costs are counted in."""
    tape = Tape(survey.columns, survey.inputs)
    return survey.count * (tape.cost + 4 * len(tape.inputs) + len(survey.columns) ** 2)


def survey_statistics(survey: Survey, draws: Draws, rng: np.random.Generator) -> list[Array]:
    """Each column's mean, its slopes on the columns before it, and the log of the spread left."""
    tape, count = Tape(survey.columns, survey.inputs), survey.count
    inputs = {value: draws[value][:, None] for value in survey.inputs}
    noises = leaves(bits_of(survey.columns) & noise_bits() & ~survey.lot.sources)
    step, means, products = max(1, 4 * BLOCK // count), [], []
    for start in range(0, draws.sample.size, step):
        shape = min(step, draws.sample.size - start), count
        bindings = {value: row[start : start + step] for value, row in inputs.items()}
        bindings |= {u: rng.random(shape) + TINY for u in noises}
        bindings[survey.lot] = (np.arange(count) + rng.random((shape[0], 1))) / count
        cases = np.stack([np.broadcast_to(column, shape) for column in tape(bindings)], axis=1)
        cases = np.nan_to_num(cases, posinf=0, neginf=0)
        means.append(cases.mean(axis=2))
        cases -= means[-1][..., None]
        products.append(np.einsum("wac,wbc->wab", cases, cases) / count)
    moments = np.concatenate(products)
    # On a common scale, or a column of rates would count for nothing beside one of incomes.
    sizes = np.sqrt(np.median(np.einsum("waa->wa", moments), axis=0))
    sizes = np.where(sizes > 0, sizes, 1)
    moments /= np.outer(sizes, sizes)
    telling = [at for at, column in enumerate(survey.columns) if column not in survey.design]
    found = list(np.concatenate(means).T[telling])
    for at in (at for at in telling if at < count - 1):
        slopes = slopes_from(moments[:, :at, :at], moments[:, :at, at, None])[..., 0]
        left = moments[:, at, at] - (slopes * moments[:, :at, at]).sum(axis=1)
        found += [*slopes.T, np.log(left.clip(0) + 1e-9 * moments[:, at, at].mean() + TINY)]
    return [row for row in found if np.ptp(row) > 1e-9 * np.abs(row).max()]
