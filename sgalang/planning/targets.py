"""What plans are judged by: the queries and decisions, as they stand now."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sgalang.analysis.estimate import Estimate, estimate, exact_variance
from sgalang.analysis.queries import subject_of
from sgalang.analysis.tails import least_freedom
from sgalang.engine import Posterior
from sgalang.model import Decision, Query
from sgalang.model.plans import Looks, Probe
from sgalang.planning.results import Learning
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic.vertex import Vertex


@record(eq=False)
class QueryTarget:
    """A query. `square` is the mean square of what it asks about, in each world."""

    name: str
    about: str
    value: Vertex
    square: tuple[Vertex, ...] | None  # as factors; None for a case, which is its own square
    weight: Vertex  # the chance of a new case with the features asked about
    mean: float
    variance: float
    exact: bool
    caution: str | None
    reach: int

    @property
    def reads(self) -> list[Vertex]:
        return [self.value, self.weight, *(self.square or ())]

    def examined_by(self, probes: Sequence[Probe]) -> Looks | None:
        """The look at the very case that it asks about."""
        looks = (probe for probe in probes if isinstance(probe, Looks))
        return next((each for each in looks if self.name in each.sights[0].own), None)

    def learning(self, expected: float, error: float, of_share: float | None = None) -> Learning:
        """The share that is left may be known better than the variance itself."""
        if abs(expected - self.variance) <= 1e-12 * self.variance:
            expected = self.variance
        return Learning(
            about=self.about,
            mean=self.mean,
            variance=self.variance,
            expected_variance=expected,
            reduction=1 - expected / self.variance if self.variance else 0.0,
            error=error,
            reduction_error=error / (self.variance or 1) if of_share is None else of_share,
        )


@record(eq=False)
class Choice:
    decision: Decision
    reach: int

    @property
    def name(self) -> str:
        return self.decision.name

    @property
    def reads(self) -> list[Vertex]:
        return list(self.decision.options.values())


PlanTarget = QueryTarget | Choice


def borne_on(
    posterior: Posterior, probes: Sequence[Probe], targets: Iterable[PlanTarget]
) -> list[PlanTarget]:
    reach = posterior.reach(value for probe in probes for value in probe.reads)
    return [
        target
        for target in targets
        if target.reach & reach or (isinstance(target, QueryTarget) and target.examined_by(probes))
    ]


def question_of(
    posterior: Posterior, query: Query, answer: Estimate | None
) -> QueryTarget | Learning:
    """Or, if it has no variance to lessen, the reason."""
    about = "population" if not query.case else "own case" if query.case.data else "new case"
    if query.ends:
        return Learning(about=about, null_because="the file only bounds it")
    subject, asked = subject_of(posterior, query)
    mean = subject.exact_mean(asked)
    variance = None
    if mean is not None:
        [resolved] = subject.resolved([asked])
        variance = mean * (1 - mean) if query.case else exact_variance(subject, resolved)
    exact, caution = variance is not None, None
    if mean is None or variance is None:
        answer = answer or estimate(subject, asked, query.name)
        if answer.mean is None or answer.sd is None:
            return Learning(about=about, mean=answer.mean, null_because=answer.null_because)
        mean, caution = answer.mean, answer.caution
        variance = mean * (1 - mean) if query.case else answer.sd**2
        exact = answer.sample is None or (answer.sample.listed and not answer.sample.units)
    square: tuple[Vertex, ...] | None = None if query.case else (query.value, query.value)
    if outcome := query.outcome:
        squares = build.select(
            build.compare(">", outcome.weight),
            build.mul(outcome.weight, outcome.value, outcome.value),
            build.ZERO,
        )
        square = (build.divide(build.average(squares), build.average(outcome.weight)),)
    weight = query.case.chance if query.case and subject is not posterior else build.ONE
    reach = posterior.reach([query.value, weight, *(square or ())])
    return QueryTarget(
        query.name,
        about,
        query.value,
        square,
        weight,
        mean,
        max(variance, 0),
        exact,
        caution,
        reach,
    )


def choice_of(posterior: Posterior, decision: Decision) -> Choice | str:
    """Or, if an option has no mean, the reason."""
    for name, value in decision.options.items():
        [resolved] = posterior.resolved([value])
        if not resolved.finite or least_freedom(resolved) <= 1:
            found = estimate(posterior, value, decision.name)
            if found.mean is None:
                return f"`{name}` has no mean: {found.null_because}"
    return Choice(decision, posterior.reach(decision.options.values()))
