"""A query's answer in each of the heaviest models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sgalang.analysis.ensemble import Member, within_model
from sgalang.analysis.estimate import Estimate, estimate, summarise
from sgalang.analysis.quantiles import Quantiles
from sgalang.analysis.queries import subject_of
from sgalang.engine import Posterior
from sgalang.symbolic.summaries import reads_summary
from sgalang.symbolic.vertex import Vertex

_FEWEST_DRAWS = 100


def answers_by_model(overall: Posterior, members: Sequence[Member], name: str) -> list[Estimate]:
    query = overall.model.queries[name]
    posterior, value = subject_of(overall, query)
    if posterior.is_costly([value]):
        return _from_one_chain(posterior, members, value, name)
    figures = _chances if query.claim and not reads_summary(value) else _means_and_shapes
    cases = [within_model(posterior, each.states).for_means() for each in members]
    plain = [found for each in cases if (found := each.unweighted(value))]
    if cases and len(plain) == len(cases):
        return figures(cases[0].prior, plain, name)
    return [figures(each, [value], name)[0] for each in cases]


def _from_one_chain(
    posterior: Posterior, members: Sequence[Member], value: Vertex, name: str
) -> list[Estimate]:
    """A chain for each model would take too long."""
    inputs = [posterior.model.inputs[key] for key in members[0].states]
    rough = within_model(posterior, {})
    sample, found = rough.sample([value], [each.value for each in inputs], label=name), []
    for member in members:
        states = zip(inputs, member.states.values(), strict=True)
        codes = [[each.alternatives.index(s) if isinstance(s, str) else s] for each, s in states]
        weights = sample.weights * (sample.values[1:] == codes).all(axis=0)
        if np.count_nonzero(weights) < _FEWEST_DRAWS:
            found.append(Estimate())
        else:
            own = replace(sample, weights=weights / weights.sum(), controls=None)
            found.append(summarise(own, 0, 1, posterior.resolved([value])[0]))
    return found


def _means_and_shapes(posterior: Posterior, values: Sequence[Vertex], name: str) -> list[Estimate]:
    """No sd is shown, so beside exact means no rare world need be sought."""
    means = [None if each.binary else posterior.exact_mean(each) for each in values]
    if None in means:
        with posterior.sharing(values if values[1:] else ()):
            return [estimate(posterior, each, name) for each in values]
    sample = posterior.sample(values, known=[True] * len(values), label=name, sought=0)
    shapes = (Quantiles.of(sample, row) for row in sample.values)
    return [
        Estimate(mean=mean, error=0.0, sample=sample.row(at), quantiles=shape)
        for at, (mean, shape) in enumerate(zip(means, shapes, strict=True))
    ]


def _chances(posterior: Posterior, claims: Sequence[Vertex], name: str) -> list[Estimate]:
    """To a fraction of a point, as the table shows them: how rare a rare one is does not matter."""
    found = {}
    if sampled := [each for each in dict.fromkeys(claims) if posterior.exact_mean(each) is None]:
        finer = posterior.at_tolerance(posterior.settings.tolerance / 2)
        sample = finer.sample(sampled, known=[True] * len(sampled), label=name, sought=0)
        for at, resolved in enumerate(posterior.resolved(sampled)):
            found[sampled[at]] = summarise(sample.row(at), 0, 1, resolved)
    return [found.get(each) or estimate(posterior, each, name) for each in claims]
