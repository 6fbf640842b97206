"""The answer to each query."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace

import numpy as np

from sgalang.analysis.across import along_a_line, with_summaries
from sgalang.analysis.bounds import End, interval_bounds
from sgalang.analysis.estimate import Estimate, estimate
from sgalang.analysis.explanation import Driver, Swing, Uncertainty, WeakestLink
from sgalang.analysis.held_means import mean_and_error
from sgalang.analysis.marginals import in_bulk
from sgalang.analysis.quantiles import Quantiles
from sgalang.engine import Method, Posterior, Sample, generator
from sgalang.ipcc import confidence_word
from sgalang.model import Query
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import source
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.summaries import reads_summary
from sgalang.symbolic.values import possible_values
from sgalang.symbolic.vertex import Vertex, leaves, noise_bits

NESTED = (0.5, 0.66, 0.9, 0.99)
_ONLY_BOUNDED = (
    "the model does not say how one unit would fare under two settings, so there are only bounds"
)


@record()
class Nested:
    """A central interval, its chance, and the weight of the models whose mean lies in it."""

    level: float
    low: float
    high: float
    confidence: float
    word: str
    models: float | None


@record()
class Before:
    mean: float | None
    sd: float | None
    error: float | None
    quantiles: Quantiles


@dataclass(kw_only=True)
class Answer(Estimate):
    quantile_errors: dict[str, float] = field(default_factory=dict)
    kind: str = "value"  # or claim, case, distribution
    label: str | None = None
    unit: str | None = None
    population: str = "base"
    word: str | None = None  # the IPCC's, for a claim
    bounds: list[float] | None = None
    bounds_error: list[float] | None = None
    bounds_at: list[dict[str, float]] | None = None
    nested: list[Nested] | None = None
    prior: Before | None = None
    weakest_link: WeakestLink | None = None
    drivers: dict[str, Driver] | None = None
    uncertainty: Uncertainty | None = None
    guess: float | None = None  # with every input at its best guess
    guess_error: float | None = None
    tornado: dict[str, Swing] | None = None  # the widest first
    level: float = field(default=0.9, metadata={"private": True})  # of the interval that is shown

    @property
    def interval(self) -> tuple[float | None, float | None]:
        return self.quantiles.between(self.level)

    @property
    def is_chance(self) -> bool:
        return self.kind in ("claim", "case")


def subject_of(posterior: Posterior, query: Query) -> tuple[Posterior, Vertex]:
    """The posterior and the world value whose distribution answers the query."""
    if query.case and query.case.data not in {factor.name for factor in posterior.factors}:
        return posterior.given(query.case.chance), query.value
    if query.outcome is None:
        return posterior, query.value
    # One unit for each world, weighted so that each world keeps its own weight.
    value, weight = query.outcome.value, query.outcome.weight
    if weight is not build.ONE and posterior.resolved([build.average(weight)])[0].sampled:
        return posterior, _picked(value, weight, source(f"a unit of {query.name}"))
    noise = leaves((value.sources | weight.sources) & noise_bits())
    value, own = substitute_all([value, weight], {u: source(f"unit {u.data}") for u in noise})
    if weight is build.ONE:
        return posterior, value
    possible = build.compare(">", build.average(weight))
    tilt = build.select(possible, build.divide(own, build.average(weight)), build.ONE)
    return posterior.given(tilt), build.select(possible, value, build.const(np.nan))


def _picked(value: Vertex, weight: Vertex, level: Vertex) -> Vertex:
    """The value of a unit picked by its weight within each world.

    Dividing by a sampled average of the weights would favour worlds in which it came out low.
    """
    values = possible_values(value)
    if values is None:
        between = build.over_units(ops.QUANTILE, value, weight, level)
        return build.call("floor", build.add(between, build.const(0.5))) if value.whole else between
    total = build.average(weight)
    found = build.select(build.compare(">", total), build.const(values[-1]), build.const(np.nan))
    for each in map(build.const, reversed(values[:-1])):
        below = build.average(build.weighed(weight, build.compare("<=", value, each)))
        found = build.select(build.compare(">", below, build.mul(level, total)), each, found)
    return found


def answer(posterior: Posterior, query: Query, brief: bool = False) -> Answer:
    """`brief` leaves out the prior and the nested intervals."""
    subject, value = subject_of(posterior, query)
    found = (
        Estimate(null_because=_ONLY_BOUNDED, method=Method.BOUNDS)
        if query.ends
        else _estimate(subject, value, query)
    )
    result = _as_answer(found, query, posterior)
    kind = result.kind
    ends = None
    if query.ends:
        ends = [_end(posterior, each, sign) for each, sign in zip(query.ends, (1, -1), strict=True)]
    elif found.mean is not None:
        ends = interval_bounds(subject, value)
        result.word = confidence_word(found.mean) if kind in ("claim", "case") else None
    if ends:
        result.bounds = [end.value for end in ends]
        # The mean over the intervals is a mean of such values, unless it reads a summary.
        if found.mean is not None and not reads_summary(value):
            result.bounds = [min(ends[0].value, found.mean), max(ends[1].value, found.mean)]
            if math.isclose(ends[0].value, ends[1].value) and math.isclose(
                ends[0].value, found.mean
            ):
                result.bounds = [found.mean] * 2
        result.bounds_error, result.bounds_at = (
            [end.error for end in ends],
            [end.at for end in ends],
        )
    if found.sample:
        result.sample = replace(found.sample, values=found.sample.values[:1].copy())
    if brief:
        return result
    if found.sample and kind in ("value", "distribution"):
        result.nested = _nested(found.sample, kind == "value")
    if not query.ends and any(factor.kind in ("observe", "data") for factor in posterior.factors):
        unlearned = posterior.keeping(
            f for f in posterior.factors if f.kind not in ("observe", "data")
        )
        if subject.is_costly(
            [value]
        ):  # such models have many draws, and the prior is only for comparison
            unlearned = unlearned.at_tolerance(max(unlearned.settings.tolerance, 0.02))
        before = _estimate(*subject_of(unlearned, query), query)
        result.prior = Before(before.mean, before.sd, before.error, before.quantiles)
    return result


def answers_to(
    posterior: Posterior, queries: Mapping[str, Query], brief: bool = False
) -> dict[str, Answer]:
    """The points of a series are read from shared samples, and have only their own figures."""
    lines: dict[tuple[str, str], list[Query]] = {}
    for query in (q for q in queries.values() if q.is_point):
        lines.setdefault((query.declaration.stated_name, query.population), []).append(query)
    points = {}
    for line in lines.values():
        values = list(dict.fromkeys(query.value for query in line))
        found = in_bulk(posterior, [each for each in values if not reads_summary(each)])
        found |= along_a_line(posterior, [each for each in values if reads_summary(each)])
        for query in line:
            own = points[query.name] = _as_answer(found[query.value], query, posterior)
            own.word = confidence_word(own.mean) if query.claim and own.mean is not None else None
    return {
        name: points.get(name) or answer(posterior, query, brief) for name, query in queries.items()
    }


def _as_answer(found: Estimate, query: Query, posterior: Posterior) -> Answer:
    kinds = {"case": query.case, "distribution": query.outcome, "claim": query.claim}
    return Answer(
        **{each.name: getattr(found, each.name) for each in fields(found)},
        quantile_errors=found.quantiles.errors,
        kind=next((kind for kind, is_it in kinds.items() if is_it), "value"),
        label=query.notes.label,
        unit=query.notes.unit,
        population=query.population,
        level=posterior.model.presentation.interval,
    )


def _estimate(posterior: Posterior, value: Vertex, query: Query) -> Estimate:
    plain = not (query.claim or query.case or query.outcome)
    found = estimate(posterior, value, query.name, [_model_code(posterior, value)] * plain)
    found = with_summaries(posterior, value, found)
    if query.case and found.mean is not None:
        found.sd = max(found.mean * (1 - found.mean), 0) ** 0.5
    return found


def _end(posterior: Posterior, value: Vertex, sign: int) -> End:
    found = interval_bounds(posterior, value, [sign])
    return found[0] if found else End(*mean_and_error(posterior, value), {})


def _model_code(posterior: Posterior, value: Vertex) -> Vertex:
    """A number that tells apart the models which `value` can tell apart."""
    bits = posterior.resolved([value])[0].sources
    structural = posterior.model.structural_inputs
    read = [each for each in structural if each.value.sources and not each.value.sources & ~bits]
    return build.weighted(
        (float(generator(each.name).integers(2**40)), each.value) for each in read
    )


def _nested(sample: Sample, by_model: bool) -> list[Nested] | None:
    values = sample.values[0]
    defined = ~np.isnan(values) & (sample.weights > 0)
    if not defined.any():
        return None
    ends = sample.quantiles(0, [0.5 + side * level / 2 for level in NESTED for side in (-1, 1)])
    values, weights = values[defined], sample.weights[defined]
    means = totals = None
    if by_model:
        _, model, draws = np.unique(
            sample.values[1, defined], return_inverse=True, return_counts=True
        )
        totals = np.bincount(model, weights)
        # A model's own mean is known only if it has several draws.
        if sample.listed or totals[draws < 8].sum() < 0.1:
            with np.errstate(invalid="ignore"):
                means = np.bincount(model, weights * values) / totals
    found = []
    for level, (low, high) in zip(NESTED, ends.reshape(-1, 2).tolist(), strict=True):
        inside, slack = (
            float(weights[(values >= low) & (values <= high)].sum()),
            1e-9 * max(abs(low), abs(high)),
        )
        models = None
        if means is not None and totals is not None:
            slack = slack if np.isfinite(slack) else 0
            models = min(float(totals[(means >= low - slack) & (means <= high + slack)].sum()), 1.0)
        found.append(
            Nested(level, low, high, min(inside, 1.0), confidence_word(max(inside, level)), models)
        )
    return found
