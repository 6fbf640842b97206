"""The best set of plans and matters within the budget, and the order in which to go about it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from sgalang.compile.plans import units_differ
from sgalang.engine import Posterior
from sgalang.planning.candidates import Candidate, candidates_of, promises_of
from sgalang.planning.draws import Draws, draws_for
from sgalang.planning.findings import Tally
from sgalang.planning.goal import Goal
from sgalang.planning.results import BudgetResult, PlanResult, Purchase
from sgalang.planning.sampled import finish, listed_draws
from sgalang.planning.selection import Chosen, Selection, cost_of
from sgalang.planning.targets import borne_on
from sgalang.priorities.valuing import value_of_knowing_all
from sgalang.rounding import figure


def spend(
    posterior: Posterior, budget: float, goal: Goal, plans: Mapping[str, PlanResult]
) -> BudgetResult:
    every = list(candidates_of(posterior.model, plans))
    unit = next(filter(None, (each.unit for each in every)), None)
    if any(each.unit and not units_differ(each.unit, goal.unit) for each in every) and goal.unit:
        unit = goal.unit
    in_money = goal.in_money(unit)
    result = BudgetResult(
        budget=budget, goal=goal.words(in_money), in_money=in_money, is_share=not goal.choices
    )
    left_out = dict.fromkeys(plans, "it has no `cost`")
    candidates = []
    for each in sorted(every, key=lambda each: -each.cost):
        if units_differ(each.unit, unit):
            left_out[each.name] = f"its cost is in {each.unit}, and the budget in {unit}"
        elif each.cost > budget:
            left_out[each.name] = "it costs more than the budget"
        elif not borne_on(posterior, each.probes, goal.targets):
            left_out[each.name] = f"it bears on no {'decision' if goal.choices else 'query'}"
        else:
            candidates.append(each)
    if candidates:
        left_out |= _Spending(posterior, goal, candidates[::-1], result).choose()
    elif not every:
        result.caution = "nothing has a `cost`: give one to a plan, an assumption or a parameter"
    taken = {step.name for step in result.steps}
    result.left_out = {name: why for name, why in sorted(left_out.items()) if name not in taken}
    result.net = result.value - result.cost if in_money else None
    return result


class _Spending:
    def __init__(
        self,
        posterior: Posterior,
        goal: Goal,
        candidates: Sequence[Candidate],
        result: BudgetResult,
    ) -> None:
        self._posterior, self._goal, self._result = posterior, goal, result
        self._candidates = candidates
        self._cautions: dict[Chosen, list[str]] = {}
        self._value = cache(self._valued)
        self._selection = selection = Selection(
            candidates, result.budget, result.in_money, self._value
        )
        sets = selection.sets if selection.exhaustive else [frozenset(candidates)]
        designs = [[p for each in candidates if each in s for p in each.probes] for s in sets]
        probes = [probe for each in candidates for probe in each.probes]
        self._draws: Draws = listed_draws(posterior, designs, goal.targets) or draws_for(
            posterior, probes, goal.targets, listed=False
        )
        self._fresh = self._draws
        if not (selection.exhaustive or self._draws.sample.listed):
            # The winners among many owe part of their worth to the worlds they were chosen on.
            settings = replace(posterior.settings, seed=posterior.settings.seed + 1)
            afresh = replace(posterior, settings=settings)
            self._fresh = draws_for(afresh, probes, goal.targets, listed=False)
        self._share = 1 / (len(selection.sets) + len(candidates) * (not selection.exhaustive))

    def choose(self) -> dict[str, str]:
        """Fills the result in, and says why each candidate would be left out."""
        selection, result = self._selection, self._result
        promises = (
            {} if selection.exhaustive else promises_of(self._candidates, self._goal, self._draws)
        )
        best = selection.best(self._ceiling(), promises.__getitem__)
        whole = self._valued(best, True, final=True)
        done: Chosen = frozenset()
        for each in selection.in_order(best):
            done |= {each}
            value, result.error = whole if done == best else self._value(done, True)
            value = min(max(value, result.value), whole[0])  # more can only be worth more
            step = each.name, each.kind, each.description, each.cost, value - result.value, value
            result.steps.append(Purchase(*step, result.error))
            result.value = value
        result.cost, result.exhaustive = cost_of(best), selection.exhaustive
        result.caution = next(filter(None, self._cautions.get(best, ())), None)
        return {each.name: self._why_not(each, best) for each in reversed(self._candidates)}

    def _valued(self, chosen: Chosen, thorough: bool, final: bool = False) -> tuple[float, float]:
        if not chosen:
            return 0.0, 0.0
        probes = [probe for each in self._candidates if each in chosen for probe in each.probes]
        targets, tally = borne_on(self._posterior, probes, self._goal.targets), Tally()
        careful_share = 1 / 4 if final else 1 / max(8, len(chosen))
        draws, share = (self._fresh, careful_share) if thorough else (self._draws, self._share)
        finish(tally, draws, probes, targets, self._posterior.settings, share, thorough)
        self._cautions[chosen] = tally.cautions
        return self._goal.value(tally.queries, tally.decisions)

    def _ceiling(self) -> float:
        found = [
            value_of_knowing_all(
                np.array([self._draws[v] for v in c.reads]), self._draws.sample, c.decision.worst
            )
            for c in self._goal.choices
        ]
        return sum(value + 3 * error for value, error in found) if found else math.inf

    def _why_not(self, candidate: Candidate, best: Chosen) -> str:
        if rivals := sorted(each.name for each in best if each.claims & candidate.claims):
            return f"it overlaps with `{rivals[0]}`"
        if not self._selection.allows(best | {candidate}):
            return "what is left of the budget does not cover it"
        if not self._selection.exhaustive:
            return "no better set was found with it"
        adds = self._value(best | {candidate}, False)[0] - self._value(best, False)[0]
        error = self._value(best | {candidate}, False)[1]
        if adds <= 2 * error + 1e-12 or not self._result.in_money:
            return "it would add nothing that can be measured"
        return f"it would add {figure(adds, error)}, for a cost of {figure(candidate.cost)}"
