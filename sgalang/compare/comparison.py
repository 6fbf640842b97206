"""Two forms of one analysis: what changed, and how far each change moved each answer."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from sgalang.analysis.bounds import intervals_behind
from sgalang.analysis.queries import Answer, answer
from sgalang.analysis.shapley import Ends, Made, Split, differ, split
from sgalang.compare.contests import Contest, of_decision, of_ranking
from sgalang.compare.figures import (
    Gauge,
    basis,
    ends_of,
    figure_of,
    mixtures_allowed,
    shared_measure,
)
from sgalang.compare.mixtures import Mixtures
from sgalang.compare.ranks import ranking_of
from sgalang.compare.results import (
    Comparison,
    Identified,
    IdentifyShift,
    Ranking,
    Shift,
    WinnerShift,
)
from sgalang.diagnostics import SgaError
from sgalang.engine import Posterior
from sgalang.model import Query
from sgalang.records import record
from sgalang.rounding import Reading

if TYPE_CHECKING:
    from sgalang.causal.results import Identification

Key = tuple[str, str]  # "query", "decision" or "rank", and the name
Tracked = tuple[Ends, Callable[[Posterior], Reading]]


@record()
class Side:
    posterior: Posterior
    answers: Mapping[str, Answer]
    rankings: Mapping[str, Ranking]
    identify: Mapping[str, Identification]

    @cached_property
    def contests(self) -> dict[Key, Contest]:
        wanted = self.posterior.settings.wants("decisions")
        decisions = self.posterior.model.decisions if wanted else {}
        found = {("decision", name): of_decision(self.posterior, name) for name in decisions}
        ranked = self.rankings.items()
        return found | {("rank", n): of_ranking(self.posterior, each, n) for n, each in ranked}


def side_of(posterior: Posterior, like: Side | None = None) -> Side:
    """Answers that rest on nothing new are taken from `like`."""
    model, wanted = posterior.model, posterior.settings.wants("queries")

    def answered(query: Query) -> Answer:
        old = like and query.name in like.answers and like.posterior.model.queries[query.name]
        if like and old and _footing(like.posterior, old) == _footing(posterior, query):
            return replace(like.answers[query.name], label=query.notes.label, unit=query.notes.unit)
        return answer(posterior, query, brief=True)

    ranked = {name for rank in model.ranks.values() for name in rank.queries}
    asked = (query for n, query in model.queries.items() if n in model.main_queries or n in ranked)
    answers = {query.name: answered(query) for query in asked if wanted}
    rankings = {
        n: ranking_of(posterior, each, answers) for n, each in model.ranks.items() if wanted
    }
    identify = {}
    if model.identifies and posterior.settings.wants("identify"):
        from sgalang.causal.identify import identify_all

        identify = identify_all(model, posterior.chance, posterior.settings.seed)
    return Side(posterior, answers, rankings, identify)


def _footing(posterior: Posterior, query: Query) -> object:
    kind = query.claim, bool(query.case), bool(query.outcome)
    ranged = [intervals_behind(posterior, value) for value in query.ends or [query.value]]
    return kind, ranged, basis(posterior, query)


def compare(before: Side, after: Side) -> Comparison:
    mixtures, gauge = Mixtures(before.posterior, after.posterior), Gauge(before.posterior)
    tracked = dict(_moved_queries(before, after, gauge)) | dict(_changed_winners(before, after))

    @cache
    def measure(made: Made) -> list[Reading] | None:
        try:
            posterior = gauge.adopt(mixtures.posterior(made))
            return [read(posterior) for _, read in tracked.values()]
        except SgaError:
            return None

    splits: dict[Key, Split] = {}
    if tracked and mixtures.causes:
        most = mixtures_allowed(list(after.answers.values()), after.posterior, mixtures.size)
        found = split(mixtures.causes, measure, [ends for ends, _ in tracked.values()], most)
        splits = dict(zip(tracked, found, strict=True))

    def decisive(key: Key) -> list[str]:
        if len(mixtures.causes) == 1:
            return list(mixtures.causes)
        alone = {name: measure(frozenset([name])) for name in mixtures.causes}
        row = list(tracked).index(key)
        return [name for name, read in alone.items() if read and read[row][0] > 2 * read[row][1]]

    verdicts: dict[str, dict[str, WinnerShift]] = {"decision": {}, "rank": {}}
    for key in after.contests | before.contests:
        old, new = _winners(before, after, key)
        flipped = None not in (old, new) and old != new
        causes = decisive(key) if key in splits else []
        verdicts[key[0]][key[1]] = WinnerShift(old, new, flipped, splits.get(key), causes)
    shifts = {
        name: _shift(before.answers.get(name), after.answers.get(name), splits.get(("query", name)))
        for name in {**after.answers, **before.answers}
        if name in after.answers or name in before.posterior.model.main_queries
    }
    changes = [edit.change for edit in mixtures.edits]
    cautions = list(dict.fromkeys([*_cautions(before), *_cautions(after)]))
    identify = {
        name: IdentifyShift(_identified(before, name), _identified(after, name))
        for name in {**after.identify, **before.identify}
    }
    return Comparison(changes, shifts, verdicts["decision"], verdicts["rank"], identify, cautions)


def _identified(side: Side, name: str) -> Identified | None:
    if (found := side.identify.get(name)) is None:
        return None
    return Identified(
        found.identified, found.formula, found.estimate, found.standard_error, found.bounds
    )


def _moved_queries(before: Side, after: Side, gauge: Gauge) -> Iterator[tuple[Key, Tracked]]:
    for name, new in after.answers.items():
        ends = ends_of(before.answers[name], new) if name in before.answers else None
        if ends and differ(ends[1][0], ends[2][0]):

            def read(posterior: Posterior, name: str = name, measure: str = ends[0]) -> Reading:
                query = posterior.model.queries.get(name)
                return gauge.read(posterior, query, measure) if query else (math.nan, math.nan)

            yield ("query", name), (ends, read)


def _changed_winners(before: Side, after: Side) -> Iterator[tuple[Key, Tracked]]:
    for key, contest in after.contests.items():
        old, new = _winners(before, after, key)
        if not old or not new or old == new:
            continue

        def read(
            posterior: Posterior, of: Contest = contest, pair: tuple[str, str] = (new, old)
        ) -> Reading:
            return of.lead_in(posterior, *pair)

        start, end = (side.contests[key].lead(new, old) for side in (before, after))
        if math.isfinite(end[0] - start[0]):
            yield key, (("lead", start, end), read)


def _winners(before: Side, after: Side, key: Key) -> tuple[str | None, str | None]:
    """The winner on each side. One that ties on either side has not been displaced."""
    old, new = (s.contests[key].winners if key in s.contests else [] for s in (before, after))
    kept = [name for name in old if name in new]
    return next(iter(kept or old), None), next(iter(kept or new), None)


def _shift(old: Answer | None, new: Answer | None, found: Split | None) -> Shift:
    known = [each for each in (old, new) if each]
    measure, latest = shared_measure(*known), known[-1]
    start, end = (figure_of(each, measure) if each else None for each in (old, new))
    likely = {each.mean > 0.5 + 1e-12 for each in known if each.is_chance and each.mean is not None}
    return Shift(
        latest.label,
        latest.unit,
        all(each.is_chance for each in known),
        start,
        end,
        len(likely) > 1,
        found,
    )


def _cautions(side: Side) -> Iterator[str]:
    for name, each in side.answers.items():
        if not each.converged:
            yield f"`{name}` has not converged: {each.caution}"
        if each.is_chance and each.mean and abs(each.mean - 0.5) < 2 * (each.error or 0):
            yield f"`{name}` is too close to 50% to call at this tolerance"
    for (_, name), contest in side.contests.items():
        if contest.is_close:
            yield f"the best in `{name}` is too close to call at this tolerance"
