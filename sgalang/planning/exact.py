"""Plans with a few findings, from exact moments: each finding only multiplies the likelihood."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine import Posterior, dot
from sgalang.model.plans import Looks, Probe, cancelled
from sgalang.planning.findings import Findings, Tally, best_after, count_findings
from sgalang.planning.results import Worth
from sgalang.planning.targets import Choice, PlanTarget, QueryTarget
from sgalang.symbolic import build
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex

_MOST_LOOKS = 8
_MOST_FINDINGS = 130
_MOST_MOMENTS = 4_000  # for one plan


class _Inexact(Exception):
    pass


class Exact:
    """For the ways of one plan. What has no exact answer in one way is not tried in the next."""

    def __init__(self, posterior: Posterior, ways: int) -> None:
        self._posterior, self._most_moments = posterior, _MOST_MOMENTS / ways
        self._failed: set[str | None] = set()

    def tally(self, probes: Sequence[Probe], targets: Sequence[PlanTarget]) -> Tally:
        found, count = Tally(), count_findings(probes)
        looks = sum(probe.count for probe in probes if isinstance(probe, Looks))
        moments = count * (1 + 2 * len(targets))
        if count > _MOST_FINDINGS or looks > _MOST_LOOKS or moments > self._most_moments:
            return found
        self._findings = findings = Findings(probes)
        self._parts = [
            [
                part
                for sight, n in zip(findings.sights, row, strict=True)
                for part in sight.parts * n
            ]
            for row in findings.counts.tolist()
        ]
        self._possible = np.full(len(self._parts), True)
        for target in (None, *targets):
            name = target.name if target else None
            if self._failed.isdisjoint({None, name}):
                try:
                    self._add(found, target)
                except _Inexact:
                    self._failed.add(name)
        return found

    def _add(self, found: Tally, target: PlanTarget | None) -> None:
        if target is None:
            self._chances = self._totals()
            if abs(self._chances.sum() - 1) > 1e-9:  # in some worlds there is no such case
                raise _Inexact
            self._possible = self._chances > 1e-15
            found.chances = np.array([self._chances * self._possible, 0 * self._chances])
        elif isinstance(target, QueryTarget):
            self._learn(found, target)
        else:
            self._decide(found, target)

    def _learn(self, found: Tally, question: QueryTarget) -> None:
        weight = question.weight
        mass = self._chances if weight is build.ONE else self._totals(weight)
        if looks := question.examined_by(self._findings.looks):
            showing = self._findings.showing(looks)
            totals = sum(self._totals(weight, s.own[question.name], only=at) for s, at in showing)
        else:
            totals = self._totals(weight, question.value)
        means = np.divide(totals, mass, out=np.full(len(mass), question.mean), where=mass > 0)
        squares = means
        if question.square:
            if 0 < question.variance < 1e-6 * question.mean**2:  # rounding would show
                raise _Inexact
            squares = self._totals(*question.square) / np.where(mass > 0, mass, 1)
        variances = np.where(squares - means**2 > 1e-13 * squares, squares - means**2, 0)
        found.beliefs[question.name] = np.array([means, variances, 0 * means])
        found.queries[question.name] = question.learning(dot(self._chances, variances), 0.0)

    def _decide(self, found: Tally, choice: Choice) -> None:
        if choice.decision.worst:
            raise _Inexact
        totals = np.array([self._totals(option) for option in choice.reads])
        now = int(totals.sum(axis=1).argmax())
        best, names = best_after(totals, now), list(choice.decision.options)
        gain = float((totals[best, np.arange(len(best))] - totals[now]).sum())
        change = float(self._chances[best != now].sum())
        found.best[choice.name] = [names[at] for at in best]
        found.decisions[choice.name] = Worth(evsi=gain, error=0.0, chance_of_change=change)

    def _totals(self, *factors: Vertex, only: np.ndarray | bool = True) -> Array:
        """For each finding, its probability times the mean of the product after it."""
        totals = np.zeros(len(self._parts))
        for at in np.flatnonzero(self._possible & only):
            mean = self._posterior.exact_mean(build.ONE, *cancelled([*self._parts[at], *factors]))
            if mean is None:
                raise _Inexact
            totals[at] = mean
        return totals * np.rint(np.exp(self._findings.log_orders))
