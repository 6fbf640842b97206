"""How far one option is ahead of the others, by paired differences on common random numbers.

What two options share cancels in each world, so the error of a lead can be far smaller than the
error of either option.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from sgalang.analysis.tails import divisors
from sgalang.engine import Posterior, Sample
from sgalang.priorities.valuing import utility
from sgalang.rounding import Reading
from sgalang.symbolic import build
from sgalang.symbolic.vertex import Vertex

_ROUNDING = 1e-12  # of the options' values: a smaller lead is none


def with_differences(options: Sequence[Vertex], own: int) -> list[Vertex]:
    """The options, then option `own` less each: the rows that `leads_among` reads."""
    return [*options, *(build.subtract(options[own], each) for each in options)]


def leads_among(sample: Sample, count: int, own: int, worst: float | None) -> list[Reading]:
    """Option `own`'s lead over each of the `count` options, in the sample's worlds."""
    judged = [utility(row, sample.weights, worst) for row in sample.values[:count]]
    leads = [sample.mean(count + at) for at in range(count)]
    if worst:
        noise = [0.0] * count if sample.unit_errors is None else sample.unit_errors[count:]
        paired = (sample.mean_of(judged[own] - row) for row in judged)
        leads = [(lead, math.hypot(e, n)) for (lead, e), n in zip(paired, noise, strict=False)]
    return without_rounding(leads, [sample.mean_of(row)[0] for row in judged])


def leads_of(
    posterior: Posterior,
    options: Sequence[Vertex],
    own: int,
    worst: float | None,
    seek: bool = True,
) -> list[Reading]:
    """Option `own`'s lead over each option, itself included. NaN if some option has no mean."""

    def exact_means(values: Sequence[Vertex]) -> list[float] | None:
        found = []
        for value in values:
            if worst or (mean := posterior.exact_mean(value)) is None:
                return None
            found.append(mean)
        return found

    if means := exact_means(options):
        return without_rounding([(means[own] - mean, 0.0) for mean in means], means)
    rows, count = with_differences(options, own), len(options)
    exact = exact_means(rows[count:])
    below = [each for value in posterior.resolved(options) for each in divisors(value)]
    known = [not worst] * count + [bool(exact)] * count
    sample = posterior.sample(rows, below, known, sought=len(rows) * seek)
    if any(row.min() < 0 < row.max() for row in sample.values[len(rows) :, sample.weights > 0]):
        return [(math.nan, math.nan)] * count
    if not exact:
        return leads_among(sample, count, own, worst)
    means = [sample.mean(at)[0] for at in range(count)]
    return without_rounding([(lead, 0.0) for lead in exact], means)


def leads_of_best(
    posterior: Posterior, options: Sequence[Vertex], worst: float | None, guess: int = 0
) -> tuple[int, list[Reading]]:
    """The best option, or the first of equals, and its leads. A right `guess` saves a sample."""
    best, tried = guess, {}
    while best not in tried:
        tried[best] = leads_of(posterior, options, best, worst)
        best = leader(tried[best])
    return best, tried[best]


def leader(leads: Sequence[Reading]) -> int:
    """The best option, given one option's leads: the first over which it leads least."""
    least = min(lead for lead, _ in leads)
    near = (at for at, (lead, _) in enumerate(leads) if lead - least <= _ROUNDING * abs(least))
    return next(near, 0)


def without_rounding(leads: Sequence[Reading], values: Sequence[float]) -> list[Reading]:
    if not all(map(math.isfinite, values)):
        return [(math.nan, math.nan)] * len(leads)
    slack = _ROUNDING * max(map(abs, values))
    return [(0.0 if abs(lead) <= slack else lead, error) for lead, error in leads]
