"""The one figure by which an answer is compared, and cheap readings of it in many mixtures."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from sgalang.analysis.estimate import estimate
from sgalang.analysis.queries import Answer, subject_of
from sgalang.analysis.shapley import Ends
from sgalang.analysis.tails import divisors
from sgalang.compare.results import KeyFigure
from sgalang.diagnostics import SgaError
from sgalang.engine import Posterior
from sgalang.model import Query
from sgalang.rounding import Reading
from sgalang.symbolic.summaries import reads_summary

UNKNOWN = math.nan, math.nan
_ROUGHER = 5  # times the tolerance, for mixtures; and twice that where each needs a fit


def reading(answer: Answer, measure: str) -> Reading:
    if measure == "mean":
        return UNKNOWN if answer.mean is None else (answer.mean, answer.error or 0.0)
    median, error = answer.quantiles.reading(0.5)
    return UNKNOWN if median is None else (median, error)


def shared_measure(*answers: Answer) -> str:
    return "mean" if all(each.has_mean for each in answers) else "median"


def figure_of(answer: Answer, measure: str) -> KeyFigure:
    value, error = reading(answer, measure)
    return KeyFigure(
        None if math.isnan(value) else value,
        measure,
        0.0 if math.isnan(error) else error,
        *answer.interval,
        answer.quantiles.errors_between(answer.level),
        answer.bounds,
        answer.word,
        answer.converged,
    )


def ends_of(start: Answer, end: Answer) -> Ends | None:
    """Nothing if the two have no finite figure of one kind."""
    measure = shared_measure(start, end)
    first, last = reading(start, measure), reading(end, measure)
    return (measure, first, last) if math.isfinite(last[0] - first[0]) else None


def basis(posterior: Posterior, query: Query) -> Hashable:
    """All that the query's distribution rests on: where this is the same, so is that."""
    subject, value = subject_of(posterior, query)
    return subject.basis(query.ends or [value])


class Gauge:
    """Reads figures roughly, each once, and keeps the fits that mixtures have in common."""

    def __init__(self, posterior: Posterior) -> None:
        is_costly = posterior.is_costly([each.value for each in posterior.model.queries.values()])
        tolerance = min(posterior.settings.tolerance * _ROUGHER * (1 + is_costly), 1)
        self.posterior = replace(
            posterior, settings=replace(posterior.settings, tolerance=tolerance, progress=None)
        )
        self._known: dict[Hashable, Reading] = {}

    def adopt(self, other: Posterior) -> Posterior:
        return replace(self.posterior, model=other.model, factors=other.factors, held=other.held)

    @contextmanager
    def expecting(self, queries: Iterable[Query]) -> Iterator[None]:
        """Meanwhile their means come from one sample, with one search for rare worlds."""
        own = self.posterior
        values = (
            query.value
            for query in queries
            if not (query.ends or query.case or query.outcome or reads_summary(query.value))
            and (basis(own, query), "mean") not in self._known
            and not divisors(*own.resolved([query.value]))
            and own.exact_mean(query.value) is None
        )
        with ExitStack() as stack:
            with suppress(SgaError):  # one leaves its domain, and reading each alone shows which
                stack.enter_context(own.sharing(list(values)))
            yield

    def read(self, posterior: Posterior, query: Query, measure: str) -> Reading:
        key = basis(posterior, query), measure
        if key not in self._known:
            self._known[key] = UNKNOWN if query.ends else _read(posterior, query, measure)
        return self._known[key]


def _read(posterior: Posterior, query: Query, measure: str) -> Reading:
    subject, value = subject_of(posterior, query)
    if measure == "median":
        return subject.sample([value], known=[True]).quantile(0, 0.5)
    if (exact := subject.exact_mean(value)) is not None:
        return exact, 0.0
    found = estimate(subject, value)
    return UNKNOWN if found.mean is None else (found.mean, found.error or 0.0)


def mixtures_allowed(answers: Sequence[Answer], posterior: Posterior, size: int) -> int:
    """How many mixtures to measure, where each compiles about `size` pieces of syntax."""
    values = [query.value for query in posterior.model.queries.values()]
    if posterior.model.datasets or any(a.units for a in answers) or posterior.is_costly(values):
        return 16
    sampled = sum(bool(answer.error) for answer in answers)
    return min(max(60_000 // (size + 200 * sampled), 16), 256)
