"""What each query's uncertainty comes from."""

from __future__ import annotations

import heapq
import math
from collections.abc import Mapping, Sequence

import numpy as np

from sgalang.analysis.estimate import Estimate, estimate
from sgalang.analysis.explanation import DependentInputs, Driver, Uncertainty
from sgalang.analysis.queries import Answer, subject_of
from sgalang.engine import Exactly, Method, Posterior, power_of_two_below, work_allowed
from sgalang.model import Input, Query
from sgalang.priorities.closed_forms import integrated_indices, put_exact_means
from sgalang.priorities.dependence import Bundle, Dependence, is_linear, is_vector
from sgalang.priorities.indices import Indices, listed_indices, states_of
from sgalang.priorities.sampled_indices import Effort, least_cost, sampled_indices
from sgalang.priorities.scales import VarianceScale, scale_for
from sgalang.priorities.shapley_effects import MOST_INPUTS, shapley_effects
from sgalang.priorities.swaps import Swaps
from sgalang.rounding import Reading
from sgalang.settings import Settings
from sgalang.symbolic import operations as ops
from sgalang.symbolic.network import discrete_bits
from sgalang.symbolic.vertex import Vertex, bits_of

_ROUGH, _RARE, _NEARLY_ALL = 0.03, 0.02, 0.98
_ABOUT = {
    "case": "these are shares of the doubt about the case's probability, not about its outcome",
    "distribution": "these are shares of the doubt about the outcome's mean",
}


def explain(dependence: Dependence, posterior: Posterior, query: Query, answer: Answer) -> None:
    """Fill in the answer's `drivers` and `uncertainty`."""
    found: Estimate = estimate(posterior, query.value, query.name) if query.outcome else answer
    if answer.mean is None or found.mean is None:
        return
    if query.case:
        dependence = Dependence(subject_of(posterior, query)[0])
    value, site = query.value, query.population if query.declaration.each else None
    shown = dependence.shown([value], site)
    bundles = dependence.bundles([value], shown)
    [restated] = dependence.restated([value])
    scale = scale_for(found, restated, bool(query.case))
    if not bundles or not scale.variance > 0:
        answer.drivers = {}
        return
    integrable = found.error == 0 and not restated.sampled and not site
    indices = _listed(dependence, value, restated, bundles)
    # A rare failure makes tails heavy too, but another scale would hide just what matters.
    rare = any(b.support is not None and not _RARE < b.support < 1 - _RARE for b in bundles)
    if not indices and integrable and rare and found.sd and found.exactly is Exactly.MEAN_AND_SD:
        exact = VarianceScale("value", np.asarray, found.mean, found.sd**2, scale.kurtosis, 0.0)
        if indices := integrated_indices(dependence, restated, bundles, exact):
            scale = exact
    if not indices and integrable and scale.name == "value" and not scale.doubt:
        indices = integrated_indices(dependence, restated, bundles, scale)
    indices = indices or _sampled(dependence, value, bundles, found, scale, bool(site))
    if indices is None:
        note = "the drivers would take too long to find; a smaller --tolerance allows more work"
        answer.uncertainty = Uncertainty(method=Method.NONE, note=note)
        return
    if integrable and indices.method == Method.SAMPLING:
        put_exact_means(indices, dependence, restated, bundles, scale)
    answer.drivers = _drivers(indices, shown, found.mean, restated)
    answer.uncertainty = _uncertainty(indices, scale, answer.kind)
    members = {each.name: each for bundle in bundles for each in bundle.members}
    for name, driver in answer.drivers.items():
        own = members.get(name)
        alias = own and own.kind in ("random", "interval") and own.value.sources == value.sources
        driver.is_the_answer = bool(alias and not site) and driver.first > _NEARLY_ALL
    others = [members[n] for n, d in answer.drivers.items() if n in members and not d.is_the_answer]
    if len(others) > 1 and not site and any(bundle.dependent for bundle in bundles):
        _add_shapley(answer, dependence, value, others[:MOST_INPUTS], scale)


def _add_shapley(
    answer: Answer,
    dependence: Dependence,
    value: Vertex,
    inputs: Sequence[Input],
    scale: VarianceScale,
) -> None:
    assert answer.drivers is not None
    signals = {each.name: dependence.signals(each, [value]) for each in inputs}
    rough = dependence.posterior.at_tolerance(
        max(dependence.posterior.settings.tolerance, _ROUGH / 6)
    )
    sample = rough.sample(
        [value], [v for each in signals.values() for v in each], [True], "drivers"
    )
    values, *others = np.where(sample.weights > 0, sample.values, 0)
    rows = iter(others)
    learned = {name: [next(rows) for _ in each] for name, each in signals.items()}
    if effects := shapley_effects(scale.apply(values), learned, sample):
        for name, driver in answer.drivers.items():
            driver.shapley, driver.shapley_error = effects.get(name, (0.0, 0.0))
        answer.drivers = _ranked(answer.drivers)


def ranks_with_ties(figures: Mapping[str, Reading]) -> dict[str, int]:
    """Largest first. Those within two errors of the first of a run share its rank."""
    ranks: dict[str, int] = {}
    rank, top, top_error = 0, math.inf, 0.0
    for place, name in enumerate(sorted(figures, key=lambda n: (-round(figures[n][0], 12), n)), 1):
        figure, error = figures[name]
        if top - figure > 2 * math.hypot(error, top_error) + 1e-9 * abs(figure):
            rank, top, top_error = place, figure, error
        ranks[name] = rank
    return ranks


def _listed(
    dependence: Dependence, value: Vertex, restated: Vertex, bundles: Sequence[Bundle]
) -> Indices | None:
    members = [each.value for bundle in bundles for each in bundle.members]
    outputs = [restated, *dependence.restated(members)]
    bits = bits_of(outputs)
    if bits.bit_count() > (10 if restated.sampled else 16) or discrete_bits(outputs, bits) != bits:
        return None
    sample = dependence.posterior.sample([value], members, label="drivers")
    return listed_indices(sample, bundles) if sample.listed else None


def _sampled(
    dependence: Dependence,
    value: Vertex,
    bundles: Sequence[Bundle],
    found: Estimate,
    scale: VarianceScale,
    of_site: bool,
) -> Indices | None:
    members = [each for bundle in bundles for each in bundle.members]
    signals = {each.name: dependence.signals(each, [value]) for each in members}
    units = min(found.units, 256) if found.sample and found.sample.listed else found.units
    swaps = Swaps(dependence.posterior, value, bundles, signals, units, scale)
    settings, [restated] = dependence.posterior.settings, dependence.restated([value])
    effort = _effort(settings, of_site)
    # More worlds with fewer units tell more, where the units' noise can be taken out again.
    fewer = max(power_of_two_below(units * effort.most / 16 / least_cost(swaps, bundles)), 16)
    if (
        fewer < units
        and not swaps.tilt  # in a rare loss, their noise may be many times the variance
        and scale.name == "value"
        and is_linear(restated, lambda v: v.sampled, ops.AVERAGE)
    ):
        swaps = Swaps(dependence.posterior, value, bundles, signals, fewer, scale, thinned=True)
    if least_cost(swaps, bundles) > work_allowed(settings.tolerance):
        return None
    kinds = {each.structural for each in members}
    indices = sampled_indices(swaps, bundles, len(kinds) > 1, scale, effort, settings)
    if indices and len(kinds) == 1:
        indices.quantitative = float(False in kinds), 0.0
    return indices


def _effort(settings: Settings, of_site: bool) -> Effort:
    """A site gets less, however few they are, so that adding one does not move the rest."""
    tolerance, work = settings.tolerance, work_allowed(settings.tolerance)
    if of_site:
        return Effort(15 * tolerance, work / 400, 15 * tolerance, 0, pilot=512)
    return Effort(
        2.5 * tolerance, work / 8, tolerance, work / 160 * min(0.002 / tolerance, 1), pilot=128
    )


def _drivers(
    indices: Indices, shown: Sequence[Input], mean: float, restated: Vertex
) -> dict[str, Driver]:
    drivers = {each.name: Driver(first=0.0, total=0.0, error=0.0, kind=each.kind) for each in shown}
    largest = heapq.nlargest(2, indices.totals.items(), key=lambda pair: pair[1])
    for bundle, (total, total_error) in indices.totals.items():
        taken, doubt = next((own for other, own in largest if other is not bundle), (0.0, 0.0))
        for each in bundle.members:
            driver = drivers[each.name]
            first, driver.first_error = indices.firsts[each.name]
            # It cannot explain what turns on another input, and swaps show that more surely.
            is_over = first > 1 - taken + 2 * doubt and doubt < 2 * driver.first_error
            # Of two that are independent, each explains just what does not turn on the other.
            is_half = len(indices.totals) == 2 and not bundle.dependent
            is_under = is_half and first < 1 - taken - 2 * math.hypot(doubt, driver.first_error)
            if is_over or is_under:
                first, driver.first_error = 1 - taken, max(driver.first_error, doubt)
            if first > total and not bundle.dependent:  # it cannot be: believe the surer one
                first = total = first if driver.first_error < total_error else total
            driver.first, driver.error = _share(first), driver.first_error
            if bundle.dependent:
                driver.total, driver.group = None, _group_name(bundle)
                driver.at_least = is_vector(each)
            else:
                driver.total, driver.error = _share(total), max(driver.error, total_error)
    for each in (each for each in shown if each.structural):
        driver = drivers[each.name]
        figures = indices.means.get(each.name) or [(mean, 0.0) for _ in states_of(each)]
        means = [None if m != m else min(max(m, restated.low), restated.high) for m, _ in figures]
        driver.if_error = max(error for _, error in figures)
        if each.kind == "choice":
            driver.if_chosen = dict(zip(each.alternatives, means, strict=True))
        else:
            driver.if_fails, driver.if_holds = means
    return _ranked(drivers)


def _ranked(drivers: dict[str, Driver]) -> dict[str, Driver]:
    ranks = ranks_with_ties({name: each.share for name, each in drivers.items()})
    taken = list(ranks.values())
    for name, rank in ranks.items():
        drivers[name].rank, drivers[name].tied = rank, taken[rank : rank + 1] == [rank]
    return {name: drivers[name] for name in ranks}


def _uncertainty(indices: Indices, scale: VarianceScale, kind: str) -> Uncertainty:
    found = Uncertainty(scale=scale.name, method=indices.method, worlds=indices.worlds)
    found.groups = {
        _group_name(bundle): DependentInputs(
            [each.name for each in bundle.members], _share(total), error
        )
        for bundle, (total, error) in indices.totals.items()
        if bundle.dependent and bundle.members
    }
    notes = [_ABOUT[kind]] if kind in _ABOUT else []
    if scale.name != "value":
        notes.append(
            f"the tails are too heavy for variances, so shares are on the {scale.name} scale"
        )
    if (error := max(e for _, e in (*indices.totals.values(), *indices.firsts.values()))) > _ROUGH:
        notes.append(f"shares are rough, with standard errors of up to {100 * error:.0f} points")
    if indices.quantitative:
        found.quantitative, found.error = _share(indices.quantitative[0]), indices.quantitative[1]
        found.structural = 1 - found.quantitative
    else:
        notes.append("too many assumptions depend on parameters to tell their parts apart")
    found.note = "; ".join(notes) or None
    return found


def _group_name(bundle: Bundle) -> str:
    names = [each.name for each in bundle.members]
    return ", ".join(names) if len(names) < 4 else f"{names[0]} and {len(names) - 1} more"


def _share(value: float) -> float:
    return min(max(value, 0.0), 1.0)
