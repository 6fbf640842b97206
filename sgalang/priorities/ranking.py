"""Which inputs are most worth checking: by what they explain, and by what they could change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from sgalang.analysis.marginals import Support
from sgalang.analysis.queries import Answer
from sgalang.model import Model
from sgalang.priorities.dependence import of_interest
from sgalang.priorities.drivers import ranks_with_ties
from sgalang.priorities.results import DecisionResult, Priority
from sgalang.rounding import CLEAR_OF_ERROR, Reading, figure, percent

_LEAST_SHARE = 0.001


class RunFindings(NamedTuple):
    model: Model
    queries: Mapping[str, Answer]
    assumptions: Mapping[str, Support]
    decisions: Mapping[str, DecisionResult]


def priorities_of(result: RunFindings) -> list[Priority]:
    """Those that could change a decision come first, and those that would not pay come last."""
    shares, worths = _shares(result), _worths(result)
    by_variance = ranks_with_ties({name: found for name, (found, _) in shares.items()})
    by_decision = ranks_with_ties({name: found for name, (found, _) in worths.items()})
    priorities = []
    for name in dict.fromkeys([*by_decision, *by_variance]):
        known = result.model.inputs[name]
        found = Priority(name=name, kind=known.kind, label=known.notes.label, cost=known.notes.cost)
        if name in result.assumptions:
            found.support = result.assumptions[name].support
        if name in shares:
            (found.share, _), found.query = shares[name]
            found.variance_rank = by_variance[name]
        if name in worths:
            found.decision, found.decision_rank = worths[name][1], by_decision[name]
            found.evppi = _worth_to(result, found.decision, name)[0]
        if found.cost is not None and any(each.best for each in result.decisions.values()):
            found.net = (found.evppi or 0) - found.cost
        found.reason = _reason(found, result)
        priorities.append(found)
    return sorted(priorities, key=lambda each: each.net is not None and each.net < 0)


def _shares(result: RunFindings) -> dict[str, tuple[Reading, str]]:
    """Each input's largest share of a query; of a query for each site, of all their variance."""
    model = result.model
    asked = of_interest(model, [name for name, answer in result.queries.items() if answer.drivers])
    # Among sites, the one to look into is that whose claim is in doubt, however wide its value.
    if claims := [n for n in asked if model.queries[n].declaration.each and model.queries[n].claim]:
        asked = [
            name for name in asked if name in claims or not model.queries[name].declaration.each
        ]
    declared = {name: model.queries[name].declaration.name.id for name in asked}
    spreads = {name: (result.queries[name].sd or 0.0) ** 2 + 1e-300 for name in asked}
    totals: dict[str, float] = defaultdict(float)
    for query, family in declared.items():
        totals[family] += spreads[query]
    sums: dict[tuple[str, str], Reading] = defaultdict(lambda: (0.0, 0.0))
    for query, family in declared.items():
        part = spreads[query] / totals[family]
        for name, driver in (result.queries[query].drivers or {}).items():
            share, error = sums[name, family]
            own, doubt = (0.0, 0.0) if driver.is_the_answer else driver.share
            sums[name, family] = share + part * own, error + part * doubt
    ordered = sorted(sums, key=lambda key: (sums[key][0], key))
    return {
        name: (sums[name, query], query)
        for name, query in ordered
        if sums[name, query][0] > max(CLEAR_OF_ERROR * sums[name, query][1], _LEAST_SHARE)
    }


def _worths(result: RunFindings) -> dict[str, tuple[Reading, str]]:
    """Each input's largest EVPPI; as a part of the EVPI, where decisions differ in their units."""
    alike = len({each.unit for each in result.decisions.values()}) == 1
    found = []
    for title in dict.fromkeys(
        result.model.decisions[n].declaration.name.id for n in result.decisions
    ):
        decisions = _at_each_site(result, title)
        whole = 1.0 if alike else sum(each.evpi or 0 for each in decisions) or 1.0
        for name in dict.fromkeys(name for each in decisions for name in each.evppi):
            worth, error = _worth_to(result, title, name)
            if worth > CLEAR_OF_ERROR * error:
                found.append(((worth / whole, error / whole), title, name))
    return {name: (worth, title) for worth, title, name in sorted(found)}


def _at_each_site(result: RunFindings, title: str) -> list[DecisionResult]:
    stated = result.model.decisions
    return [
        each for name, each in result.decisions.items() if stated[name].declaration.name.id == title
    ]


def _worth_to(result: RunFindings, title: str, name: str) -> Reading:
    """An input that sites share is learned once, for all their decisions."""
    own = [each for each in _at_each_site(result, title) if name in each.evppi]
    return sum(each.evppi[name] for each in own), sum(each.evppi_error[name] for each in own)


def _reason(found: Priority, result: RunFindings) -> str:
    parts = [] if found.support is None else [f"its support is {percent(found.support)}"]
    if found.query:
        uncertainty = found.query in result.queries and result.queries[found.query].uncertainty
        scale = uncertainty.scale if uncertainty else "value"
        where = (
            f" on the {scale} scale" * (scale != "value") if uncertainty else ", over all the sites"
        )
        parts.append(
            f"it explains {percent(found.share)} of the variance of `{found.query}`{where}"
        )
    if found.decision:
        decision = _at_each_site(result, found.decision)[0]
        worth = figure(*_worth_to(result, found.decision, found.name))
        unit = f" {decision.unit}" if decision.unit else ""
        parts.append(f"knowing it is worth {worth}{unit} to `{found.decision}`")
    elif any(each.best for each in result.decisions.values()):
        parts.append("knowing it alone is unlikely to change a decision")
    if found.cost is not None:
        dearer = ", which is more" * (found.net is not None and found.net < 0)
        parts.append(f"settling it costs {figure(found.cost, digits=6)}{dearer}")
    return "; ".join(parts)
