"""Value every way of every plan, from one posterior."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

from sgalang.analysis.estimate import Estimate
from sgalang.compile.plans import units_differ
from sgalang.engine import Posterior
from sgalang.model.plans import Plan, Way
from sgalang.planning.draws import Draws, draws_for
from sgalang.planning.exact import Exact
from sgalang.planning.findings import Tally
from sgalang.planning.goal import Goal
from sgalang.planning.results import Design, Learning, PlanResult, Worth
from sgalang.planning.sampled import finish, listed_draws
from sgalang.planning.targets import (
    Choice,
    PlanTarget,
    QueryTarget,
    borne_on,
    choice_of,
    question_of,
)
from sgalang.planning.weighing import Weighing
from sgalang.records import record


@record()
class _Started:
    way: Way
    tally: Tally
    left: list[PlanTarget]  # what exact moments could not answer


class Appraisal:
    def __init__(self, posterior: Posterior, answers: Mapping[str, Estimate]) -> None:
        self._posterior, model = posterior, posterior.model
        self._queries = {
            name: question_of(posterior, query, answers.get(name))
            for name, query in model.main_queries.items()
        }
        self._decisions = {name: choice_of(posterior, d) for name, d in model.decisions.items()}
        every = (*self._queries.values(), *self._decisions.values())
        self._targets = [each for each in every if isinstance(each, QueryTarget | Choice)]
        self.goal = Goal(self._targets)

    def plans(self) -> dict[str, PlanResult]:
        posterior, plans = self._posterior, self._posterior.model.plans
        started = {name: self._start(plan) for name, plan in plans.items()}
        listed = {
            name: listed_draws(posterior, [s.way.probes for s in each], _left(each))
            for name, each in started.items()
        }
        rest = [s for name in sorted(plans) if not listed[name] for s in started[name]]
        probes = [probe for each in rest for probe in each.way.probes]
        shared = draws_for(posterior, probes, _left(rest), listed=False) if rest else None
        found = {}
        for done, (name, plan) in enumerate(plans.items()):
            draws = listed[name] or shared
            assert draws
            designs = [self._design(plan, s, draws, 1 / max(len(rest), 4)) for s in started[name]]
            found[name] = self._ranked(plan, designs)
            if posterior.settings.progress:
                posterior.settings.progress("plans", done + 1, len(plans))
        return found

    def _start(self, plan: Plan) -> list[_Started]:
        exact, started = Exact(self._posterior, len(plan.ways)), []
        for way in plan.ways:
            targets = borne_on(self._posterior, way.probes, self._targets)
            tally = exact.tally(way.probes, targets)
            started.append(_Started(way, tally, [t for t in targets if not tally.has(t.name)]))
        return started

    def _design(self, plan: Plan, started: _Started, draws: Draws, share: float) -> Design:
        way, tally = started.way, started.tally
        method = finish(tally, draws, way.probes, started.left, self._posterior.settings, share)
        gain, error = method.information() or (None, None)
        return Design(
            description=way.description,
            cases=way.cases,
            cost=way.cost,
            queries={n: tally.queries.get(n) or _unmoved(q) for n, q in self._queries.items()},
            decisions={n: self._worth(n, tally, way.cost, plan) for n in self._decisions},
            information_gain=gain,
            information_gain_error=error,
            outcomes=tally.outcomes(method.findings) if isinstance(method, Weighing) else None,
            method="; ".join(tally.methods) or "exact",
            caution=next(filter(None, tally.cautions), None),
        )

    def _worth(self, name: str, tally: Tally, cost: float | None, plan: Plan) -> Worth:
        choice = self._decisions[name]
        if isinstance(choice, str):
            return Worth(null_because=choice)
        worth = tally.decisions.get(name) or Worth(evsi=0.0, error=0.0, chance_of_change=0.0)
        ours, theirs = plan.notes.unit, choice.decision.notes.unit
        if cost and units_differ(ours, theirs):
            return replace(worth, null_because=f"the cost is in {ours}, and the gain in {theirs}")
        return replace(worth, net=(worth.evsi or 0) - (cost or 0))

    def _ranked(self, plan: Plan, designs: list[Design]) -> PlanResult:
        goal = self.goal
        net = goal.in_money(plan.notes.unit) and any(design.cost for design in designs)

        def merit(design: Design) -> list[float]:
            value = goal.value(design.queries, design.decisions)[0] - (design.cost or 0) * net
            keys = value, goal.reduction(design.queries)[0], design.information_gain or 0
            return [-float(f"{key:.10g}") for key in keys]  # so that rounding breaks no tie

        designs = sorted(designs, key=merit)
        best = {each.name: getattr(designs[0], each.name) for each in fields(Design)}
        result = PlanResult(**best, kind=plan.kind, label=plan.notes.label)
        if len(designs) > 1:
            result.designs, result.ranked_by = designs, goal.words(net)
            for name in (question.name for question in goal.questions):
                shares = [round(design.queries[name].reduction or 0, 10) for design in designs]
                if max(shares) > 0:
                    result.best_for[name] = designs[shares.index(max(shares))].description
        return result


def _left(started: Sequence[_Started]) -> list[PlanTarget]:
    return sorted({target for each in started for target in each.left}, key=lambda t: t.name)


def _unmoved(query: QueryTarget | Learning) -> Learning:
    return query.learning(query.variance, 0.0) if isinstance(query, QueryTarget) else query
