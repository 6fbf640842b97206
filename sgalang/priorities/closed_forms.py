"""Shares of variance by integration, where inputs are independent and the value is simple."""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.analysis.estimate import exact_variance
from sgalang.engine import Method, Posterior
from sgalang.priorities.dependence import Bundle, Dependence
from sgalang.priorities.indices import Indices, states_of
from sgalang.priorities.scales import VarianceScale
from sgalang.symbolic import build
from sgalang.symbolic.integrate import Integrator
from sgalang.symbolic.linear import size
from sgalang.symbolic.rewrite import substitute
from sgalang.symbolic.vertex import Vertex

_MOST_BUNDLES, _MOST_VERTICES = 12, 150
_MOST_FOR_MEANS = 12_000  # vertices, for all the assumptions of one query
_TABLE_ENTRIES = 2_000  # so that a hard integral is given up early


def integrated_indices(
    dependence: Dependence, restated: Vertex, bundles: Sequence[Bundle], scale: VarianceScale
) -> Indices | None:
    if len(bundles) > _MOST_BUNDLES or size(restated) > _MOST_VERTICES:
        return None
    if any(each.dependent or each.weighted for each in bundles):
        return None
    prior = Posterior(dependence.posterior.model, dependence.posterior.settings, ())

    def explained(bits: int) -> float | None:
        mean = Integrator(restated.sources & ~bits, _TABLE_ENTRIES).exact(restated)
        variance = exact_variance(prior, mean) if mean else None
        return None if variance is None else variance / scale.variance

    found = Indices(method=Method.EXACT)
    for bundle in bundles:
        if (first := explained(bundle.bits)) is None or (rest := explained(~bundle.bits)) is None:
            return None
        found.firsts |= {each.name: (first, 0.0) for each in bundle.members}
        found.totals[bundle] = 1 - rest, 0.0
    structure = [b for b in bundles if any(each.structural for each in b.members)]
    structural = explained(sum(bundle.bits for bundle in structure))
    put_exact_means(found, dependence, restated, bundles, scale)
    if structural is None or len(found.means) < len(structure):
        return None
    found.quantitative = round(1 - structural, 13), 0.0
    return found


def put_exact_means(
    found: Indices,
    dependence: Dependence,
    restated: Vertex,
    bundles: Sequence[Bundle],
    scale: VarianceScale,
) -> None:
    """The mean in each state of each independent assumption and choice, and so its `first`."""
    alone = [e for b in bundles if not b.dependent for e in b.members if e.structural]
    if any(each.weighted for each in bundles) or size(restated) * len(alone) > _MOST_FOR_MEANS:
        return
    integrator = Integrator(restated.sources, _TABLE_ENTRIES)
    for each, draw in zip(alone, dependence.restated([e.value for e in alone]), strict=True):
        states = [build.const(state) for state in states_of(each)]
        values = [substitute(restated, {draw: state}) for state in states]
        if any(value.sources & draw.sources for value in values):
            continue
        means = [integrator.exact(value) for value in values]
        chances = [integrator.exact(build.compare("==", draw, state)) for state in states]
        numbers = [
            (c.data, m.data)
            for c, m in zip(chances, means, strict=True)
            if c and m and c.constant and m.constant
        ]
        if len(numbers) < len(states):
            return
        found.means[each.name] = [(mean, 0.0) for _, mean in numbers]
        if scale.name == "value":
            overall = sum(chance * mean for chance, mean in numbers)
            first = sum(chance * (mean - overall) ** 2 for chance, mean in numbers) / scale.variance
            found.firsts[each.name] = first, first * scale.doubt
