"""Question what the author never did: each arrow and assumption that is taken as certain."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from sgalang.analysis.marginals import Support
from sgalang.diagnostics import SgaError
from sgalang.engine import Posterior
from sgalang.model import Population
from sgalang.model.series import collapsed
from sgalang.priorities.dependence import of_interest
from sgalang.priorities.results import KnockOut, Stressed
from sgalang.priorities.scenarios import Scenarios
from sgalang.priorities.verdicts import Allowance, Target

TOO_LONG = "the search would take too long; a smaller --tolerance allows more work"
_MISFIT = 4  # times the work of a fit, as a model without an arrow that it needs is harder to fit


def knock_out(
    scenarios: Scenarios,
    targets: Mapping[Target, Stressed],
    supports: Mapping[str, Support],
    allowance: Allowance,
) -> dict[str, str]:
    """Fills in each target's `knock_outs`. Returns what could not be tried, and why."""
    skipped, compiling = {}, 1.5 * scenarios.compiling
    measured: dict[str, set[str]] = defaultdict(set)  # cutting an arrow into one needs a new fit
    for dataset in scenarios.posterior.model.datasets.values():
        measured[dataset.population].update(dataset.columns)
    for name, population, change in _certainties(scenarios, supports):
        place = population.block
        title = name if place == "base" or name in supports else f"{name} in {place}"
        is_measured = name.rpartition("->")[2] in measured[population.name]
        least = allowance.once_fitted + _MISFIT * allowance.fit * is_measured
        if allowance.left < least or not allowance.take(compiling):
            skipped[title] = TOO_LONG
            continue
        try:
            changed = change()
        except SgaError as fault:
            skipped[title] = f"without it, {fault.diagnostics[0].message}"
            continue
        arrows = collapsed(changed.model.populations[population.name]).arrows
        stand_in = next((a.stand_in for a in arrows if f"{a.tail}->{a.head}" == name), None)
        for target, now in targets.items():
            if not scenarios.touches(changed, target):
                continue
            cost = allowance.once_fitted
            if scenarios.refits(changed, target):
                cost += _MISFIT * allowance.fit
                if cost > allowance.left:
                    skipped[title] = TOO_LONG
                    continue
            allowance.take(cost)
            if (found := scenarios.standing(changed, target)) is None:
                skipped[title] = f"without it, `{target.name}` has no mean"
                continue
            change_in = found.margin - now.margin
            now.knock_outs.append(
                KnockOut(
                    name,
                    place,
                    stand_in,
                    found.verdict,
                    found.overturned,
                    found.margin,
                    change_in,
                    found.error,
                )
            )
    for now in targets.values():
        toward = -1 if now.kind != "decision" and now.verdict in ("false", "negative") else 1
        now.knock_outs.sort(key=lambda each: (not each.overturns, toward * each.change))
    return skipped


def _certainties(
    scenarios: Scenarios, supports: Mapping[str, Support]
) -> Iterator[tuple[str, Population, Callable[[], Posterior]]]:
    model = scenarios.posterior.model
    for name, support in supports.items():
        known = model.inputs[name]
        if support.taken_as_certain or support.stated == 1:
            yield name, model.populations[known.population], partial(scenarios.denying, known)
    # An arrow is cut only where a question is asked: that it held in a trial is not in doubt.
    placed = [name for name, query in model.queries.items() if query.declaration.population]
    asked = [model.queries[name].population for name in of_interest(model, placed)] or ["base"]
    blocks = {model.populations[name].block: model.populations[name] for name in reversed(asked)}
    for _, population in sorted(blocks.items()):
        arrows = collapsed(population).arrows
        for arrow in sorted(arrows, key=lambda arrow: (arrow.tail, arrow.head)):
            if not arrow.assumptions:
                name = f"{arrow.tail}{'<' * arrow.bidirected}->{arrow.head}"
                yield name, population, partial(scenarios.cutting, arrow, population)
