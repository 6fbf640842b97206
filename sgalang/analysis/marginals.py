"""Each parameter, assumption and choice on its own, after all that is known."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from sgalang.analysis.conditions import Conditioned
from sgalang.analysis.estimate import Estimate, estimate, exact_variance, summarise
from sgalang.analysis.quantiles import EVERY_LEVEL, Quantiles
from sgalang.engine import GOOD_ENOUGH, Posterior, Sample
from sgalang.model import Input
from sgalang.records import record
from sgalang.rounding import Reading
from sgalang.settings import Settings
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Tape
from sgalang.symbolic.vertex import Vertex, bits_of, independent_groups, rank, reachable

_AT_ONCE, _MOST_ALONE, _SHALLOW = 32, 24, 8
_OF_ARRAYS = 2000  # at once: each sample works out the whole array
_OF_POINTS = 0.004  # their default tolerance
_ROUGH = 0.015
_IN_BULK = 0.01  # the tolerance for long chains of derived values
_Read = Callable[[Sample, int, float, Vertex], Estimate]


@record()
class Support:
    stated: float
    support: float
    error: float
    because: str | None
    source: str | None
    label: str | None
    taken_as_certain: bool
    converged: bool


@record()
class Parameter:
    mean: float | None
    sd: float | None
    quantiles: Quantiles
    error: float | None
    kind: str
    distribution: str | None
    converged: bool
    caution: str | None


def supports(conditioned: Conditioned) -> dict[str, Support]:
    posterior = conditioned.before_threshold
    every = [each for each in posterior.model.inputs.values() if each.kind == "assumption"]
    values = [each.value for each in every]
    stated = means(Posterior(posterior.model, posterior.settings, ()), values)
    updated = means(posterior, values) if posterior.factors or posterior.held else stated
    return {
        each.name: Support(
            before,
            after,
            error,
            each.notes.because,
            each.notes.source,
            each.notes.label,
            each.name in conditioned.taken_as_certain,
            is_settled(after, error, posterior.settings.tolerance),
        )
        for each, (before, _), (after, error) in zip(every, stated, updated, strict=True)
    }


def choices(posterior: Posterior) -> dict[str, dict[str, tuple[float, float]]]:
    """The weight of each alternative, and its error."""
    every = [each for each in posterior.model.inputs.values() if each.kind == "choice"]
    hits = [
        build.compare("==", each.value, build.const(at))
        for each in every
        for at in range(len(each.alternatives))
    ]
    weights = iter(means(posterior, hits))
    return {each.name: {label: next(weights) for label in each.alternatives} for each in every}


def is_settled(weight: float, error: float, tolerance: float) -> bool:
    return not math.isnan(weight) and error <= max(_ROUGH, tolerance)


def rough(weights: Iterable[tuple[str, Reading]], tolerance: float) -> list[str]:
    """A caution, if sampling has left a support or the weights of a choice far from settled."""
    unsettled = [
        (error, name)
        for name, (weight, error) in weights
        if not is_settled(weight, error, tolerance)
    ]
    if not unsettled:
        return []
    error, name = max(unsettled)
    if not error:
        return [f"the weight of `{name}` is unknown: the sampler failed its checks"]
    return [
        f"the weight of `{name}` has not converged: its standard error is "
        f"{100 * error:.0f} points. A smaller --tolerance allows more work"
    ]


def means(
    posterior: Posterior, values: Sequence[Vertex], aimed: bool = True
) -> list[tuple[float, float]]:
    """Each mean and its error."""
    resolved = posterior.resolved(values)
    restated = posterior.restated(resolved, posterior.bearing_on(resolved))
    # Shallowest first, so that along a chain each mean follows from the one before.
    order = sorted(range(len(values)), key=lambda at: restated[at].depth)
    exact = {values[at]: posterior.exact_mean(values[at]) for at in order}
    rest = [value for value, mean in exact.items() if mean is None]
    sampled = _together(posterior, rest, aimed, _mean_in)
    found = {value: (mean, 0.0) for value, mean in exact.items() if mean is not None}
    found |= {
        value: (np.nan if e.mean is None else e.mean, e.error or 0.0)
        for value, e in sampled.items()
    }
    return [found[value] for value in values]


def _mean_in(sample: Sample, row: int, tolerance: float, resolved: Vertex) -> Estimate:
    """A share is sure to have a mean, and its quantiles would take longer."""
    if sample.failure or not (resolved.safe and resolved.bounded) or resolved.binary:
        return summarise(sample, row, tolerance, resolved)
    mean, error = sample.mean(row)
    return Estimate(mean=mean, error=error)


def parameters(posterior: Posterior, brief: bool = False) -> dict[str, Parameter]:
    """If `brief`, without derived values that need work, or sites' own that nothing asks of."""
    model = posterior.model
    options = (value for each in model.decisions.values() for value in each.options.values())
    asked = bits_of([*(query.value for query in model.queries.values()), *options])
    every = [
        e
        for e in posterior.model.inputs.values()
        if e.kind in ("constant", "interval", "random") or (e.kind == "derived" and not e.is_member)
        if not (brief and e.source and model.populations[e.population].site_of)
        or e.source.sources & asked
    ]
    values = dict(
        zip((e.name for e in every), posterior.resolved([e.value for e in every]), strict=True)
    )
    weighted = [
        e.value
        for e in every
        if any(c.solved.log_weight.sources for c in posterior.bearing_on([values[e.name]]))
    ]
    sampled, found = _together(posterior, weighted, aimed=False), {}
    # Shares read each other's draws, so none is a function of its own alone.
    shares = [e.value for e in every if e.is_member and e.value.sources.bit_count() > 1]
    sampled |= (
        in_bulk(posterior, [v for v in shares if v not in sampled]) if shares[_AT_ONCE:] else {}
    )
    if brief:
        every = [e for e in every if e.kind != "derived" or e.value in sampled]
    derived = [e.value for e in every if e.kind == "derived" and e.value not in sampled]
    if len(derived) > _MOST_ALONE:  # along a chain, each alone would work out all before it again
        coarse = posterior.at_tolerance(max(posterior.settings.tolerance, _IN_BULK))
        deep = sorted((value for value in derived if value.depth > _SHALLOW), key=rank)
        sampled |= _summaries(coarse, deep, 8 * _AT_ONCE)
    for each in every:
        one = sampled.get(each.value) or _alone(posterior, each, values[each.name])
        found[each.name] = Parameter(
            one.mean,
            one.sd,
            one.quantiles,
            one.error,
            each.kind,
            each.description or None,
            one.converged,
            one.caution,
        )
    return found


def _alone(posterior: Posterior, parameter: Input, value: Vertex) -> Estimate:
    """A parameter that rises with its own draw, and that nothing bears on, needs no sample."""
    own = parameter.source.sources if parameter.source else 0
    if (value.safe and value.sources in (0, own) and value is parameter.value) or (
        value.constant and value.finite
    ):
        mean = None if posterior.bearing_on([value]) else posterior.exact_mean(value)
        if mean is not None and (variance := exact_variance(posterior, value)) is not None:
            [every] = Tape([value])({parameter.source or value: EVERY_LEVEL})
            return Estimate(mean=mean, sd=variance**0.5, error=0.0, quantiles=Quantiles(every))
    return estimate(posterior, parameter.value, parameter.name)


def _together(
    posterior: Posterior, values: Sequence[Vertex], aimed: bool, read: _Read = summarise
) -> dict[Vertex, Estimate]:
    """Values that one posterior sample serves are read from one.

    Unless the tolerance is `aimed` at, many values of a costly posterior need only converge.
    """
    resolved = dict(zip(values, posterior.resolved(values), strict=True))
    reach = [
        (sum(c.bits for c in posterior.bearing_on([new])), old) for old, new in resolved.items()
    ]
    found: dict[Vertex, Estimate] = {}
    for _, group in independent_groups(reach):
        group.sort(key=lambda value: value.key)
        costly = posterior.is_costly(group)
        brief = costly and not aimed and len(group) > _AT_ONCE
        own = (
            posterior.at_tolerance(max(posterior.settings.tolerance, GOOD_ENOUGH))
            if brief
            else posterior
        )
        known = (
            each.solved.log_weight for each in posterior.bearing_on(resolved[v] for v in group)
        )
        many = brief or _reads_arrays(known)
        found |= _summaries(own, group, 16 * _AT_ONCE if many else _AT_ONCE, not costly, read)
    return found


def in_bulk(posterior: Posterior, values: Sequence[Vertex]) -> dict[Vertex, Estimate]:
    """Along a recurrence, each value alone would work out all those before it again."""
    certain = {value: estimate(posterior, value) for value in values if value.constant}
    rest = [value for value in values if value not in certain]
    if not _reads_arrays(rest):
        return certain | _summaries(posterior, rest, 8 * _AT_ONCE)
    if posterior.settings.tolerance == Settings.tolerance and not posterior.is_costly(rest):
        posterior = posterior.at_tolerance(_OF_POINTS)
    return certain | _summaries(posterior, rest, _OF_ARRAYS)


def _reads_arrays(values: Iterable[Vertex]) -> bool:
    return any(each.op is ops.MEMBER for each in reachable(values))


def _summaries(
    posterior: Posterior,
    values: Sequence[Vertex],
    step: int,
    seek: bool = True,
    read: _Read = summarise,
) -> dict[Vertex, Estimate]:
    found = {}
    for part in (values[start : start + step] for start in range(0, len(values), step)):
        sample = posterior.sample(part, label="sampling", sought=len(part) * seek)
        for row, resolved in enumerate(posterior.resolved(part)):
            each = read(sample, row, posterior.settings.tolerance, resolved)
            found[part[row]] = replace(each, sample=None)
    return found
