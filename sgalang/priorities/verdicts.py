"""What a stress test tries to overturn, and how it stands in some other state of knowledge."""

from __future__ import annotations

import math
from dataclasses import dataclass

from sgalang.analysis.queries import subject_of
from sgalang.engine.posterior import Posterior
from sgalang.engine.sample import Sample
from sgalang.engine.sampling import work_allowed
from sgalang.model import Model
from sgalang.priorities.indices import Figure
from sgalang.priorities.valuing import option_values, value_of
from sgalang.symbolic.linear import size
from sgalang.symbolic.vertex import Vertex

_ROUGHER = 5  # times the run's tolerance, for each of the many scenarios
_VERTEX_COST = 6e4  # of compiling one; integrating it takes about a quarter of that


@dataclass(frozen=True)
class Standing:
    verdict: str
    margin: float  # as `Stressed` has it
    lead: float  # of the verdict under test: below 0, another has taken its place
    error: float
    changed: bool

    @property
    def overturned(self) -> bool:
        return self.changed and self.lead <= -2 * self.error


@dataclass(frozen=True, eq=False)
class Target:
    kind: str  # claim, decision or query
    name: str
    model: Model
    verdict: str | None = None  # the one under test

    @property
    def worst(self) -> float | None:
        return self.model.decisions[self.name].worst if self.kind == "decision" else None

    @property
    def site(self) -> str | None:
        query = self.model.queries.get(self.name)
        return query.population if query and query.declaration.each else None

    def values(self, model: Model) -> list[Vertex]:
        if self.kind == "decision":
            return list(model.decisions[self.name].options.values())
        return [model.queries[self.name].value]

    def subject(self, posterior: Posterior) -> Posterior:
        query = posterior.model.queries.get(self.name)
        return subject_of(posterior, query)[0] if query and query.case else posterior

    def under(self, posterior: Posterior) -> Standing | None:
        """Nothing if there is no mean to judge by."""
        model = posterior.model
        if self.kind != "decision" and model.queries[self.name].ends:
            return None
        return self.judged(self.subject(posterior))

    def judged(self, subject: Posterior) -> Standing | None:
        return self._of(option_values(subject, self.values(subject.model), self.worst))

    def among(self, sample: Sample) -> Standing | None:
        """The sample's first rows are the target's `values`."""
        rows = sample.values[: len(self.values(self.model))]
        return self._of([value_of(row, sample, self.worst) for row in rows])

    def _of(self, figures: list[Figure]) -> Standing | None:
        if not all(math.isfinite(value) for value, _ in figures):
            return None
        margin, error = figures[0]
        if self.kind == "decision":
            scores = dict(zip(self.model.decisions[self.name].options, figures, strict=True))
        elif self.kind == "claim":
            scores = {"false": (0.5, 0.0), "true": figures[0]}
        else:
            scores = {"zero": (0.0, 0.0), "positive": figures[0], "negative": (-margin, error)}
        slack = 1e-12 * max(abs(value) for value, _ in scores.values())
        top = max(value for value, _ in scores.values())
        best = [name for name, (value, _) in scores.items() if value >= top - slack]
        verdict = self.verdict if self.kind == "decision" and self.verdict in best else best[0]
        assert verdict
        own, own_error = scores.pop(self.verdict or verdict)
        rival, rival_error = max(scores.values(), default=(own, 0.0))
        lead = own - rival if abs(own - rival) > slack else 0.0
        if self.kind == "decision":
            margin, error = lead, math.hypot(own_error, rival_error)
        return Standing(verdict, margin, lead, error, verdict != (self.verdict or verdict))


class Allowance:
    """Work that one search may do, counted from the size of the model and not by the clock."""

    def __init__(self, posterior: Posterior, target: Target, part: float) -> None:
        self.left = 2 * part * work_allowed(posterior.settings.tolerance)
        values = target.values(posterior.model)
        job = posterior.job(values)
        worlds = (1 / rough(posterior).settings.tolerance) ** 2
        self.scenario = 3e6 + _VERTEX_COST / 4 * size(*job.outputs)
        self.scenario += worlds * (job.world_cost + 16 * job.function.unit_cost)
        refit = work_allowed(rough(posterior).settings.tolerance)
        self.scenario += sum(2 * refit if f.chains else 1e8 * bool(f.proposal) for f in job.fits)

    def take(self, cost: float | None = None) -> bool:
        """Whether that much was left. The default cost is that of judging one scenario."""
        self.left -= self.scenario if cost is None else cost
        return self.left > 0


def compile_cost(model: Model) -> float:
    values = [query.value for query in model.queries.values()]
    nodes = sum(len(each.nodes) + len(each.inputs) for each in model.populations.values())
    return _VERTEX_COST * (size(*values, *(f.value for f in model.factors)) + 5 * nodes)


def rough(posterior: Posterior) -> Posterior:
    return posterior.at_tolerance(min(posterior.settings.tolerance * _ROUGHER, 1))
