"""Plans with too many findings to list: each world of the sample draws one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine import dot, generator
from sgalang.model.plans import Looks, Measurement, Probe, Survey
from sgalang.planning.draws import Draws
from sgalang.planning.findings import Tally
from sgalang.planning.information import information
from sgalang.planning.losses import case_loss, learned, loss_about
from sgalang.planning.regression import MOST_NEARBY, Regression
from sgalang.planning.results import Worth
from sgalang.planning.statistics import estimated_chances, survey_statistics
from sgalang.planning.targets import Choice, QueryTarget
from sgalang.priorities.valuing import value_of_informed_choice
from sgalang.symbolic import build
from sgalang.symbolic.tape import Array

_SUMMED_UP = (
    "the cases are summed up by means, slopes and spreads, so they may teach more than this"
)
_TOO_WIDE = "its findings have too many parts to be read in full, so it may teach more than this"


class Simulation:
    def __init__(self, draws: Draws, probes: Sequence[Probe], seed: int, thorough: bool) -> None:
        self._draws, self._probes, self._seed = draws, probes, seed
        self._seen: dict[Probe, Array] = {}
        statistics: list[Array] = []
        names: list[tuple[str, ...]] = []
        for probe in probes:
            if isinstance(probe, Measurement):
                self._seen[probe] = draws[probe.value]
                statistics.append(self._seen[probe])
            elif isinstance(probe, Survey):
                self._seen[probe] = np.empty(0)
                statistics += survey_statistics(probe, draws, generator(seed, "plan", probe.name))
            else:
                names.append(name := (probe.subject, *(sight.label for sight in probe.sights)))
                rng = generator(seed, "plan", name, names.count(name))
                self._seen[probe] = rng.multinomial(probe.count, draws.chances(probe).T).T.astype(
                    float
                )
        counts = {probe: seen for probe, seen in self._seen.items() if isinstance(probe, Looks)}
        statistics += estimated_chances(counts, draws)
        rows = np.reshape(statistics, (-1, draws.sample.size))
        self._regression = Regression(rows, draws.sample, thorough)

    @property
    def caution(self) -> str:
        if any(isinstance(probe, Survey) for probe in self._probes):
            return _SUMMED_UP
        return _TOO_WIDE if self._regression.width > MOST_NEARBY else ""

    def information(self) -> tuple[float, float] | None:
        return information(self._draws, self._seen, generator(self._seed, "information"))

    def learn(self, found: Tally, question: QueryTarget) -> None:
        draws, value, weight = self._draws, self._value(question), self._draws[question.weight]
        *means, cut = self._regression.fit(weight * value)
        if question.square:
            fitted, held_out = (loss_about(draws, question, mean) for mean in means)
        elif question.weight is build.ONE:
            fitted, held_out = (case_loss(value, 1, mean) for mean in means)
        else:
            least = 0.01 * dot(draws.sample.weights, weight)
            masses = [np.maximum(mass, least) for mass in self._regression.fit(weight)[:2]]
            fitted, held_out = (
                case_loss(value, weight / mass, (total / mass).clip(0, 1))
                for total, mass in zip(means, masses, strict=True)
            )
        # A fit to these very worlds flatters; one to half as many others errs twice as far.
        doubt = abs(dot(draws.sample.weights, held_out - fitted)) / 3 + np.full(len(value), cut)
        found.queries[question.name] = learned(draws, question, (2 * fitted + held_out) / 3, doubt)

    def decide(self, found: Tally, choice: Choice) -> None:
        options, sample = np.array([self._draws[v] for v in choice.reads]), self._draws.sample
        leads: list[Array] = []

        def means(rows: Array) -> tuple[Array, Array]:
            fitted, held_out = self._regression.leads(rows)
            leads.append(fitted)
            return fitted, held_out

        worst = choice.decision.worst
        gain, error = value_of_informed_choice(options, means, sample, worst)
        change = None if worst else sample.share(leads[0].max(axis=0) > 0) * (gain > 0)
        found.decisions[choice.name] = Worth(evsi=gain, error=error, chance_of_change=change)

    def _value(self, question: QueryTarget) -> Array:
        """A question about a case that is looked at depends on what was seen in it."""
        looks = question.examined_by(self._probes)
        if looks is None:
            return self._draws[question.value]
        each = [self._draws[s.own.get(question.name, question.value)] for s in looks.sights]
        return np.asarray((self._seen[looks] * each).sum(axis=0))
