"""The answers across the values of one constant, interval or support, on common draws."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sgalang.analysis.conditions import condition
from sgalang.analysis.estimate import estimate
from sgalang.analysis.open_value import left_open, only_weights_worlds
from sgalang.analysis.queries import Answer, subject_of
from sgalang.analysis.tails import divisors
from sgalang.appraisal.results import (
    Change,
    SweepPoint,
    SweepResult,
    SweptAnswer,
    SweptDecision,
    SweptOption,
)
from sgalang.diagnostics import SgaError
from sgalang.engine import Posterior, Sample
from sgalang.model import Decision, Model, Query, Sweep
from sgalang.priorities.decisions import chances_best
from sgalang.priorities.results import DecisionResult
from sgalang.priorities.valuing import value_of, value_of_knowing_all
from sgalang.symbolic.vertex import Vertex

_AT_ONCE = 200  # values in one sample
_SEEN, _KEPT = 0.02, 0.25  # of the worlds: in each state, and still in effect once reweighted
Values = dict[tuple[str, str], Vertex]  # by query and "", or by decision and option


def swept(
    posterior: Posterior,
    sweep: Sweep,
    answers: Mapping[str, Answer],
    decisions: Mapping[str, DecisionResult],
) -> SweepResult:
    model = posterior.model
    queries = [n for n in model.main_queries if n in answers and answers[n].mean is not None]
    decided = [name for name, each in decisions.items() if each.best]
    points = None
    with suppress(SgaError):  # some point is out of bounds, and the others are still wanted
        if opened := left_open(posterior, sweep.name):
            each = [opened.at(value, queries, decided).model for value in sweep.values]
            points = _on_common_draws(
                posterior, [_values(m, queries, decided) for m in each], answers
            )
    if not points:
        shared = _reweighted(posterior, sweep, _values(model, queries, decided))
        points = [
            shared.get(at) or _compiled_anew(posterior, sweep, at, queries, decided)
            for at in sweep.values
        ]
    changes = {name: list(_changes(sweep.values, points, name)) for name in decided}
    return SweepResult(list(sweep.values), points, changes, sweep.notes.label)


def _values(model: Model, queries: Sequence[str], decided: Sequence[str]) -> Values:
    found = {(name, ""): model.queries[name].value for name in queries}
    return found | {
        (n, o): value for n in decided for o, value in model.decisions[n].options.items()
    }


def _on_common_draws(
    posterior: Posterior, each: Sequence[Values], answers: Mapping[str, Answer]
) -> list[SweepPoint]:
    """A query that does not move keeps the run's own answer."""
    stated = posterior.model.queries
    queries = [name for name, option in each[0] if not option]
    still = {n for n in queries if all(own[n, ""] is stated[n].value for own in each)}
    moving = [{key: v for key, v in own.items() if key[0] not in still} for own in each]
    step = max(_AT_ONCE // max(len(moving[0]), 1), 1)
    points = [
        p for at in range(0, len(each), step) for p in _read(posterior, moving[at : at + step])
    ]
    for point in points:
        point.queries = {
            n: point.queries.get(n) or SweptAnswer(answers[n].mean, answers[n].error)
            for n in queries
        }
    return points


def _reweighted(posterior: Posterior, sweep: Sweep, values: Values) -> dict[float, SweepPoint]:
    """The points of a support that one fit can serve, by importance weights."""
    every, assumption = list(dict.fromkeys(values.values())), posterior.model.inputs.get(sweep.of)
    is_fitted = any(each.is_continuous for each in posterior.bearing_on(posterior.resolved(every)))
    if not (is_fitted and assumption and only_weights_worlds(posterior, sweep.name, assumption)):
        return {}
    assert assumption.support
    sample, rows = _sample_of(posterior, every, every, [assumption.value])
    holds, stated, found = sample.values[-1] > 0, assumption.support.data, {}
    if sample.failure or not _SEEN < sample.share(holds) < 1 - _SEEN:
        return {}
    for at in (at for at in sweep.values if 0 <= at <= 1):
        weights = sample.weights * np.where(holds, at / stated, (1 - at) / (1 - stated))
        own = replace(sample, weights=weights / weights.sum(), controls=None)
        if own.effective_size > _KEPT * sample.effective_size:
            found[at] = _point(own, rows, values, posterior.model)
    return found


def _compiled_anew(
    posterior: Posterior, sweep: Sweep, value: float, queries: Sequence[str], decided: Sequence[str]
) -> SweepPoint:
    settings = replace(posterior.settings, fix={**posterior.settings.fix, sweep.name: value})
    try:
        fixed = condition(posterior.model, settings, posterior).posterior
        asked = [fixed.model.queries[name] for name in queries if name in fixed.model.queries]
        shared = [query.name for query in asked if _needs_the_fit(fixed, query)]
        [point] = _read(fixed, [_values(fixed.model, shared, decided)])
        point.queries = {q.name: point.queries.get(q.name) or _alone(fixed, q) for q in asked}
    except SgaError as fault:
        return SweepPoint(null_because=fault.diagnostics[0].message)
    return point


def _needs_the_fit(posterior: Posterior, query: Query) -> bool:
    """Whether its mean is read from the draws of a dear fit, as the decisions' are."""
    [value] = posterior.resolved([query.value])
    is_plain = not (query.case or query.outcome or divisors(value))
    return is_plain and posterior.is_costly([value]) and posterior.exact_mean(value) is None


def _alone(posterior: Posterior, query: Query) -> SweptAnswer:
    found = estimate(*subject_of(posterior, query), query.name)
    return SweptAnswer(found.mean, found.error)


def _read(posterior: Posterior, points: Sequence[Values]) -> list[SweepPoint]:
    """All from one sample, whose size the first and the last point set."""
    every = list(dict.fromkeys(value for point in points for value in point.values()))
    if not every:
        return [SweepPoint() for _ in points]
    sample, rows = _sample_of(posterior, every, {*points[0].values(), *points[-1].values()})
    return [_point(sample, rows, values, posterior.model) for values in points]


def _sample_of(
    posterior: Posterior,
    values: Sequence[Vertex],
    watched: Collection[Vertex],
    extras: Sequence[Vertex] = (),
) -> tuple[Sample, dict[Vertex, int]]:
    """With each value's row. A dear fit is not moved for the far end of a curve of chances."""
    pairs = zip(values, posterior.resolved(values), strict=True)
    figures = [each for each, new in pairs if new.sampled or (new.sources and not new.binary)]
    sought = figures if figures and posterior.is_costly(values) else list(values)
    others = [each for each in values if each not in sought]
    known = [each not in watched for each in sought]
    sample = posterior.sample(sought, [*others, *extras], known, "sweep")
    return sample, {value: at for at, value in enumerate([*sought, *others])}


def _point(sample: Sample, rows: Mapping[Vertex, int], values: Values, model: Model) -> SweepPoint:
    point = SweepPoint()
    for name in dict.fromkeys(name for name, _ in values):
        own = {option: rows[value] for (of, option), value in values.items() if of == name}
        if "" in own:
            mean, error = sample.mean(own[""])
            if model.queries[name].claim and values[name, ""].sources and not sample.listed:
                error = error or 3 / sample.effective_size  # it had no hits, or no misses
            point.queries[name] = SweptAnswer(
                *(None if math.isnan(mean) else x for x in (mean, error))
            )
        elif decided := _decided(sample, own, model.decisions[name]):
            point.decisions[name] = decided
    return point


def _decided(sample: Sample, rows: Mapping[str, int], decision: Decision) -> SweptDecision | None:
    values, options = sample.values[list(rows.values())], {}
    for (name, row), (chance, _) in zip(rows.items(), chances_best(values, sample), strict=True):
        mean, error = sample.mean(row)
        judged = value_of(sample.values[row], sample, decision.worst)[0] if decision.worst else mean
        options[name] = SweptOption(mean, error, judged, chance)
    if any(math.isnan(each.value) for each in options.values()):
        return None
    best = max(options, key=lambda name: float(f"{options[name].value:.12g}"))
    return SweptDecision(best, options, *value_of_knowing_all(values, sample, decision.worst))


def _changes(values: Sequence[float], points: Sequence[SweepPoint], name: str) -> Iterator[Change]:
    """Between two points, a third option may be best for a while."""
    known = [
        (at, p.decisions[name]) for at, p in zip(values, points, strict=True) if name in p.decisions
    ]
    for (low, before), (high, after) in pairwise(known):
        names = list(before.options)
        starts, stops = (np.array([e.options[n].value for n in names]) for e in (before, after))
        slopes, best = stops - starts, names.index(before.best)
        while names[best] != after.best and (steeper := np.flatnonzero(slopes > slopes[best])).size:
            crossings = (starts[best] - starts[steeper]) / (slopes[steeper] - slopes[best])
            best = int(steeper[np.argmin(crossings)])
            yield Change(low + (high - low) * float(crossings.min().clip(0, 1)), names[best])
