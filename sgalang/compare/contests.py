"""Decisions and ranks alike: some candidates, each with a score, of which the highest wins."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sgalang.compare.ranks import final_scores
from sgalang.compare.results import Ranking
from sgalang.compare.split import Reading, differ
from sgalang.engine.posterior import Posterior
from sgalang.priorities.valuing import option_values

Scores = Mapping[str, Reading]


@dataclass(frozen=True)
class Contest:
    scores: Scores
    rescore: Callable[[Posterior], Scores]  # in another form of the file

    @property
    def winners(self) -> list[str]:
        """Those tied for the highest score; none if a score is undefined."""
        values = {name: value for name, (value, _) in self.scores.items()}
        if any(map(math.isnan, values.values())):
            return []
        top = max(values.values())
        return [name for name, value in values.items() if not differ(value, top)]

    @property
    def is_close(self) -> bool:
        """Whether sampling leaves the winner in doubt."""
        winners = self.winners
        leads = (lead(self.scores, winners[0], n) for n in self.scores if n not in winners)
        return bool(winners) and any(amount < 2 * error for amount, error in leads)


def lead(scores: Scores, one: str, other: str) -> Reading:
    if one not in scores or other not in scores:
        return math.nan, math.nan
    return scores[one][0] - scores[other][0], math.hypot(scores[one][1], scores[other][1])


def of_decision(posterior: Posterior, name: str) -> Contest:
    def scores(posterior: Posterior) -> Scores:
        decision = posterior.model.decisions[name]
        values = option_values(posterior, list(decision.options.values()), decision.worst)
        return dict(zip(decision.options, values, strict=True))

    return Contest(scores(posterior), scores)


def of_ranking(ranking: Ranking, name: str) -> Contest:
    return Contest(
        {s.query: (math.nan if s.score is None else s.score, s.error) for s in ranking.final},
        lambda other: final_scores(other, other.model.ranks[name], ranking.by == "median"),
    )
