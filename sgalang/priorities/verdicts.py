"""What a stress test tries to overturn, and how it stands in some other state of knowledge."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from sgalang.analysis.queries import subject_of
from sgalang.engine import Posterior, Sample, work_allowed, worlds_needed
from sgalang.model import Model
from sgalang.priorities.leads import leader, leads_among, leads_of, leads_of_best, with_differences
from sgalang.records import record
from sgalang.rounding import Reading
from sgalang.symbolic import build
from sgalang.symbolic.linear import size
from sgalang.symbolic.vertex import Vertex

_ROUGHER = 5  # times the run's tolerance, for each of the many scenarios
_VERTEX_COST = 6e4  # of compiling one; integrating it takes about a quarter of that


@record()
class Standing:
    verdict: str
    margin: float  # as `Stressed` has it
    lead: float  # of the verdict under test: below 0, another has taken its place
    error: float
    changed: bool

    @property
    def is_clear(self) -> bool:
        return abs(self.lead) > 4 * self.error or not self.error

    @property
    def overturned(self) -> bool:
        return self.changed and self.lead <= -2 * self.error


@record(eq=False)
class Target:
    kind: str  # claim, decision or query
    name: str
    model: Model
    verdict: str | None = None  # the one under test
    is_sampled: bool = False  # as the file has it

    @property
    def worst(self) -> float | None:
        return self.model.decisions[self.name].worst if self.kind == "decision" else None

    @property
    def site(self) -> str | None:
        query = self.model.queries.get(self.name)
        return query.population if query and query.declaration.each else None

    @property
    def is_case(self) -> bool:
        query = self.model.queries.get(self.name)
        return bool(query and query.case)

    @property
    def verdicts(self) -> list[str]:
        if self.kind == "decision":
            return list(self.model.decisions[self.name].options)
        return ["false", "true"] if self.kind == "claim" else ["zero", "positive", "negative"]

    def values(self, model: Model) -> list[Vertex]:
        """What a sample needs first, for `readings_among`."""
        if self.kind == "decision":
            return with_differences(self._options(model), self._own)
        return [model.queries[self.name].value]

    def subject(self, posterior: Posterior) -> Posterior:
        if not self.is_case:
            return posterior
        return subject_of(posterior, posterior.model.queries[self.name])[0]

    def under(self, posterior: Posterior) -> Standing | None:
        """Nothing if there is no mean to judge by."""
        model = posterior.model
        if self.kind != "decision" and model.queries[self.name].ends:
            return None
        if self.kind == "decision" and self.verdict is None:
            best, leads = leads_of_best(posterior, self._options(model), self.worst)
            return replace(self, verdict=self.verdicts[best]).standing(leads)
        return self.standing(self.readings(self.subject(posterior)))

    def readings(self, subject: Posterior) -> list[Reading]:
        """The lead of the option under test over each option; or else the query's mean."""
        subject = self.lightened(subject)
        if self.kind == "decision":
            return leads_of(subject, self._options(subject.model), self._own, self.worst)
        [value] = self.values(subject.model)
        is_informed = any(each.kind != "fix" for each in subject.factors)
        # No rare world can turn a chance, unless what is known makes it common.
        seek = self.kind != "claim" or (is_informed and subject.unweighted(value) is None)
        return leads_of(subject, [value, build.ZERO], 0, None, seek)[1:]

    def lightened(self, subject: Posterior) -> Posterior:
        """Spared the work that a scenario's standing does not need."""
        subject = subject.hastily() if self.is_sampled else subject
        return subject if self.worst else subject.for_means()

    def readings_among(self, sample: Sample) -> list[Reading]:
        if self.kind == "decision":
            return leads_among(sample, len(self.verdicts), self._own, self.worst)
        return [sample.mean(0)]

    def standing(self, readings: Sequence[Reading]) -> Standing | None:
        if not all(math.isfinite(value) for value, _ in readings):
            return None
        if self.kind == "decision":
            rivals = [each for at, each in enumerate(readings) if at != self._own]
            lead, error = min(rivals, default=(0.0, 0.0))
            verdict = self.verdicts[leader(readings) if lead < 0 else self._own]
            return Standing(verdict, lead, lead, error, lead < 0)
        [(mean, error)] = readings
        if self.kind == "claim":
            above = 0.0 if math.isclose(mean, 0.5, rel_tol=2e-12) else mean - 0.5
            verdict = "true" if above > 0 else "false"
        else:
            above, verdict = mean, "positive" if mean > 0 else "negative" if mean else "zero"
        tested = self.verdict or verdict
        lead = {"true": above, "positive": above, "zero": -abs(above)}.get(tested, -above)
        return Standing(verdict, mean, lead, error, verdict != tested)

    @property
    def _own(self) -> int:
        return self.verdicts.index(self.verdict) if self.verdict else 0

    def _options(self, model: Model) -> list[Vertex]:
        return list(model.decisions[self.name].options.values())


class Allowance:
    """Work that one search may do, counted from the size of the model and not by the clock."""

    def __init__(self, posterior: Posterior, target: Target, part: float) -> None:
        self._whole, self._taken = 2 * part * work_allowed(posterior.settings.tolerance), 0.0
        self._meter, self._start = posterior.meter, posterior.meter.spent
        values = target.values(posterior.model)
        job = posterior.job(values)
        worlds = worlds_needed(job.world_cost, rough(posterior).settings.tolerance)
        sampling = worlds * (job.world_cost + 16 * job.function.unit_cost)
        self.fit = sum(each.cost for each in job.fits)
        self.once_fitted = 3e6 + _VERTEX_COST / 4 * size(*job.outputs) + sampling
        self.scenario = self.fit + self.once_fitted
        self.run = self.scenario + (_ROUGHER - 1) * sampling  # at the run's own tolerance

    @property
    def left(self) -> float:
        """A scenario may take far more than was foreseen, as where it has rare worlds to seek."""
        return self._whole - max(self._taken, self._meter.spent - self._start)

    def take(self, cost: float | None = None) -> bool:
        """Whether that much was left. The default cost is that of judging one scenario."""
        self._taken += self.scenario if cost is None else cost
        return self.left > 0


def compile_cost(model: Model) -> float:
    values = [query.value for query in model.queries.values()]
    nodes = sum(len(each.nodes) + len(each.inputs) for each in model.populations.values())
    return _VERTEX_COST * (size(*values, *(f.value for f in model.factors)) + 5 * nodes)


def rough(posterior: Posterior) -> Posterior:
    return posterior.at_tolerance(min(posterior.settings.tolerance * _ROUGHER, 1))
