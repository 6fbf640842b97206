"""The answer to each `rank`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise as neighbours

import numpy as np

from sgalang.analysis.bounds import interval_bounds
from sgalang.analysis.quantiles import Quantiles
from sgalang.analysis.queries import Answer
from sgalang.analysis.shapley import differ
from sgalang.compare.figures import UNKNOWN, reading
from sgalang.compare.places import pairwise, places, research_gains
from sgalang.compare.results import Lead, RankedQuery, Ranking, Shrinkage
from sgalang.compare.shrink import shrink
from sgalang.engine import Posterior, Sample, weighted_quantiles
from sgalang.model import Query, Rank
from sgalang.rounding import Reading
from sgalang.symbolic import build

MOST_PAIRED = 30  # the table of pairs grows as the square
_MOST_LEADS = 3


def ranking_of(posterior: Posterior, rank: Rank, answers: Mapping[str, Answer]) -> Ranking:
    queries = [posterior.model.queries[name] for name in sorted(rank.queries)]
    own = [answers[query.name] for query in queries]
    sample = _joint_draws(posterior, rank)
    level, cautions = rank.level, [sample.shortfall] * bool(sample.shortfall)
    meanless = [query.name for query in queries if not answers[query.name].has_mean]
    if level is None and meanless:
        level = 0.5
        cautions.append(f"`{meanless[0]}` has no mean to trust, so all are ranked by the median")
    if any(answer.undefined for answer in own):
        cautions.append("in the worlds where one is undefined, it counts as last")
    if level in (None, 0.5):  # the very figures that the queries show
        scores = [reading(answer, "median" if level else "mean") for answer in own]
    else:
        scores = _scores_in(sample, level)
    order = _order(queries, sample, scores, own)
    if any(lead < -2 * error for *_, (lead, error) in _doubtful_pairs(order, sample, level)):
        order = _order(queries, sample, _scores_in(sample, level), own)

    shrinkage, final = None, sample
    if rank.shrink and (obstacle := _obstacle_to_shrinking(sample, meanless)):
        cautions.append(f"nothing is shrunk: {obstacle}")
    elif rank.shrink:
        shrunk = shrink(sample, sorted(rank.queries), posterior.settings.seed)
        final, kept = shrunk.sample, dict(zip(sorted(rank.queries), shrunk.kept, strict=True))
        corrected = _order(queries, final, _scores_in(final, level))
        shrinkage = Shrinkage(shrunk.scale, shrunk.centre, shrunk.spread, kept, corrected)
        if shrunk.scale == "linear" and (sample.values[:, sample.weights > 0] >= 0).all():
            cautions.append("some can be 0, so they are shrunk as normal figures, which is rough")
    cautions += [
        f"{above.label} and {below.label} are too close to order at this tolerance"
        for above, below, (lead, error) in _doubtful_pairs(
            shrinkage.order if shrinkage else order, final, level
        )
        if not lead >= 2 * error
    ]
    if level is None:
        cautions += _overtaking(posterior, order, answers)
    return Ranking(
        label=rank.notes.label,
        unit=rank.notes.unit or queries[0].notes.unit,
        by="mean" if level is None else "median" if level == 0.5 else f"p{level * 100:g}",
        order=order,
        shrinkage=shrinkage,
        pairwise=_pairs(queries, sample, order),
        research=[] if meanless else _leads(queries, final),
        chance_error=0.0 if final.listed else 0.5 / math.sqrt(final.effective_size),
        cautions=cautions,
    )


def final_lead(posterior: Posterior, rank: Rank, by_median: bool, one: str, other: str) -> Reading:
    """How far one query is above another, by the scores that settle the order."""
    names = sorted(rank.queries)
    if one not in names or other not in names:
        return UNKNOWN
    sample = _joint_draws(posterior, rank)
    if rank.shrink and not _obstacle_to_shrinking(sample, ()):
        sample = shrink(sample, names, posterior.settings.seed).sample
    level = rank.level or (0.5 if by_median else None)
    return _paired_lead(sample, names.index(one), names.index(other), level)


def _paired_lead(sample: Sample, one: int, other: int, level: float | None) -> Reading:
    """One row's score less another's, with the error of that difference among replicates."""
    if level is None:
        lead, error = sample.mean_of(sample.values[one] - sample.values[other])
        noise = () if sample.unit_errors is None else sample.unit_errors[[one, other]]
        return lead, math.hypot(error, *noise)

    def lead_in(worlds: slice) -> float:
        rows = (sample.values[row, worlds] for row in (one, other))
        [ours], [theirs] = (weighted_quantiles(r, sample.weights[worlds], [level]) for r in rows)
        return float(ours) - float(theirs)

    count, size = sample.replicates, sample.size // sample.replicates
    each = [lead_in(slice(at * size, (at + 1) * size)) for at in range(count)]
    return lead_in(slice(None)), float(np.std(each)) / math.sqrt(max(count - 1, 1))


def _doubtful_pairs(
    order: Sequence[RankedQuery], sample: Sample, level: float | None
) -> Iterator[tuple[RankedQuery, RankedQuery, Reading]]:
    """Neighbours near the top that their separate errors cannot order, and their paired lead."""
    names = sorted(each.query for each in order)
    for above, below in neighbours(order[:4]):
        if above.score is None or below.score is None or not differ(above.score, below.score):
            continue
        if above.score - below.score < 2 * math.hypot(above.error, below.error):
            rows = names.index(above.query), names.index(below.query)
            yield above, below, _paired_lead(sample, *rows, level)


def _joint_draws(posterior: Posterior, rank: Rank) -> Sample:
    """A row for each of the ranked, in the order of their names."""
    values = [posterior.model.queries[name].value for name in sorted(rank.queries)]
    return posterior.sample(values, known=[True] * len(values), label=rank.name)


def _scores_in(sample: Sample, level: float | None) -> list[Reading]:
    rows = range(len(sample.values))
    return [sample.mean(row) if level is None else sample.quantile(row, level) for row in rows]


def _label(query: Query) -> str:
    return query.population if query.declaration.each else query.notes.label or query.name


def _order(
    queries: Sequence[Query],
    sample: Sample,
    scores: Sequence[Reading],
    answers: Sequence[Answer] = (),
) -> list[RankedQuery]:
    found = []
    for row, place in enumerate(places(sample, [score for score, _ in scores])):
        score, error = scores[row]
        quantiles = answers[row].quantiles if answers else Quantiles.of(sample, sample.values[row])
        level = answers[row].level if answers else 0.9
        ends = *quantiles.between(level), quantiles.errors_between(level)
        query, known = queries[row], None if math.isnan(score) else score
        found.append(RankedQuery(query.name, _label(query), known, error, *ends, place))
    return sorted(found, key=lambda standing: standing.place.rank)


def _obstacle_to_shrinking(sample: Sample, meanless: Sequence[str]) -> str | None:
    values = sample.values[:, sample.weights > 0]
    if len(values) < 3:
        return "it takes three or more estimates to tell their spread from their noise"
    if not np.isfinite(values).all():
        return "some are infinite or undefined in some worlds"
    if meanless and not (values > 0).all():
        return f"`{meanless[0]}` has no mean to trust"
    return None


def _pairs(
    queries: Sequence[Query], sample: Sample, order: Sequence[RankedQuery]
) -> dict[str, dict[str, float]]:
    row_of = {query.name: row for row, query in enumerate(queries)}
    names = [standing.query for standing in order[:MOST_PAIRED]]
    chances = pairwise(sample.values[[row_of[name] for name in names]], sample.weights).tolist()
    return {
        name: {other: chance for other, chance in zip(names, row, strict=True) if other != name}
        for name, row in zip(names, chances, strict=True)
    }


def _leads(queries: Sequence[Query], sample: Sample) -> list[Lead]:
    gains = research_gains(sample)
    scale = max(abs(sample.mean(row)[0]) + sample.sd(row) for row in range(len(queries)))
    least = max(max(gains) / 10, scale / 1000)
    found = [Lead(q.name, _label(q), g) for q, g in zip(queries, gains, strict=True) if g > least]
    return sorted(found, key=lambda lead: -lead.gain)[:_MOST_LEADS]


def _overtaking(
    posterior: Posterior, order: Sequence[RankedQuery], answers: Mapping[str, Answer]
) -> Iterator[str]:
    """Whether the highest mean is the highest across the stated intervals too."""

    def bounds(standing: RankedQuery) -> list[float]:
        return answers[standing.query].bounds or [standing.score or 0.0] * 2

    first, *rest = order
    rivals = [each for each in rest if bounds(each)[1] > bounds(first)[0]]
    queries = posterior.model.queries
    for rival in sorted(rivals, key=lambda each: -bounds(each)[1])[:_MOST_LEADS]:
        lead = build.subtract(queries[first.query].value, queries[rival.query].value)
        ends = interval_bounds(posterior, lead, [1])
        if ends and ends[0].value < -2 * ends[0].error - 1e-9 * abs(bounds(first)[1]):
            yield f"within the stated intervals, {rival.label} can be above {first.label}"
