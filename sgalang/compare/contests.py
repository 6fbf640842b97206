"""Decisions and ranks alike: some candidates, of which the one with the highest score wins."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from sgalang.analysis.shapley import differ
from sgalang.compare.figures import UNKNOWN
from sgalang.compare.ranks import final_lead
from sgalang.compare.results import Ranking
from sgalang.engine import Posterior
from sgalang.priorities.leads import leads_of, leads_of_best
from sgalang.records import record
from sgalang.rounding import Reading


@record()
class Contest:
    winners: list[str]  # those tied for the highest score; none if a score is undefined
    is_close: bool  # sampling leaves the winner in doubt
    lead: Callable[[str, str], Reading]  # of one candidate over another
    lead_in: Callable[[Posterior, str, str], Reading]  # the same, in another form of the file


def of_decision(posterior: Posterior, name: str) -> Contest:
    def lead_in(posterior: Posterior, one: str, other: str) -> Reading:
        decision = posterior.model.decisions[name]
        if not decision.options.keys() >= {one, other}:
            return UNKNOWN
        pair = [decision.options[one], decision.options[other]]
        return leads_of(posterior, pair, 0, decision.worst)[1]

    decision = posterior.model.decisions[name]
    _, leads = leads_of_best(posterior, list(decision.options.values()), decision.worst)
    winners = [
        option for option, (lead, _) in zip(decision.options, leads, strict=True) if not lead
    ]
    is_close = any(lead and lead < 2 * error for lead, error in leads)
    return Contest(winners, is_close, partial(lead_in, posterior), lead_in)


def of_ranking(posterior: Posterior, ranking: Ranking, name: str) -> Contest:
    scores = {s.query: (math.nan if s.score is None else s.score, s.error) for s in ranking.final}

    def lead_in(posterior: Posterior, one: str, other: str) -> Reading:
        rank = posterior.model.ranks[name]
        return final_lead(posterior, rank, ranking.by == "median", one, other)

    def lead(one: str, other: str) -> Reading:
        """By the ranking's own scores, unless their separate errors leave it in doubt."""
        (ours, our_error), (theirs, their_error) = (scores.get(n, UNKNOWN) for n in (one, other))
        error = math.hypot(our_error, their_error)
        doubtful = abs(ours - theirs) < 3 * error
        return lead_in(posterior, one, other) if doubtful else (ours - theirs, error)

    if any(math.isnan(score) for score, _ in scores.values()):
        return Contest([], False, lead, lead_in)
    top = max(score for score, _ in scores.values())
    winners = [query for query, (score, _) in scores.items() if not differ(score, top)]
    leads = (lead(winners[0], query) for query in [q for q in scores if q not in winners][:3])
    return Contest(winners, any(amount < 2 * error for amount, error in leads), lead, lead_in)
