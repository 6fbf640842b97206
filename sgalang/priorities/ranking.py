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
    """Those that could change a decision come first."""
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
            found.evppi = result.decisions[found.decision].evppi[name]
            found.net = None if found.cost is None else found.evppi - found.cost
        found.reason = _reason(found, result)
        priorities.append(found)
    return priorities


def _shares(result: RunFindings) -> dict[str, tuple[Reading, str]]:
    """Each input's largest share of a query; of a query for each site, of all their variance."""
    model = result.model
    asked = of_interest(model, [name for name, answer in result.queries.items() if answer.drivers])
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
            sums[name, family] = share + part * driver.first, error + part * driver.first_error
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
    for title, decision in result.decisions.items():
        whole = 1.0 if alike else decision.evpi or 1.0
        for name, worth in decision.evppi.items():
            if worth > CLEAR_OF_ERROR * decision.evppi_error[name]:
                found.append(((worth / whole, decision.evppi_error[name] / whole), title, name))
    return {name: (worth, title) for worth, title, name in sorted(found)}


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
        decision = result.decisions[found.decision]
        worth = figure(found.evppi, decision.evppi_error[found.name])
        unit = f" {decision.unit}" if decision.unit else ""
        parts.append(f"knowing it is worth {worth}{unit} to `{found.decision}`")
    elif any(each.best for each in result.decisions.values()):
        parts.append("knowing it alone is unlikely to change a decision")
    if found.cost is not None:
        dearer = ", which is more" * (found.net is not None and found.net < 0)
        parts.append(f"settling it costs {figure(found.cost, digits=6)}{dearer}")
    return "; ".join(parts)
