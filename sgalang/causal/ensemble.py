"""Sorts the ensemble's models by verdict, without listing them.

Taking an arrow away never makes a quantity harder to identify. So where the fullest and the barest
diagram of a set of models agree, all between them do, and only arrows that matter are branched on.
"""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from sgalang.causal.search import Verdict
from sgalang.causal.support import Chance
from sgalang.records import record

MAX_BRANCHINGS = 1000
_MAX_CHANCES = 2000


@record()
class Branch:
    """All the models in which these assumptions have these values."""

    when: Mapping[str, bool]
    weight: float
    verdict: Verdict | None  # None if the limit was reached first

    @property
    def failing(self) -> frozenset[str]:
        return frozenset(name for name, holds in self.when.items() if not holds)


def branches(
    assumptions: Sequence[str], verdict_without: Callable[[frozenset[str]], Verdict], chance: Chance
) -> list[Branch]:
    """Disjoint sets of models that cover the ensemble, heaviest first."""
    verdict_without = cache(verdict_without)
    done: list[Branch] = []
    waiting = [(-1.0, 0, Branch({}, 1.0, None))]
    branchings = 0
    while waiting and branchings < MAX_BRANCHINGS:
        branch = heapq.heappop(waiting)[2]
        undecided = [name for name in assumptions if name not in branch.when]
        pivot = _pivot(branch.failing, undecided, verdict_without)
        if pivot is None:
            done.append(Branch(branch.when, branch.weight, verdict_without(branch.failing)))
            continue
        branchings += 1
        for holds in (False, True):
            when = {**branch.when, pivot: holds}
            if (weight := chance(when)) > 0:
                heapq.heappush(
                    waiting, (-weight, 2 * branchings + holds, Branch(when, weight, None))
                )
    return done + [entry[2] for entry in sorted(waiting)]


def _pivot(
    failing: frozenset[str],
    undecided: list[str],
    verdict_without: Callable[[frozenset[str]], Verdict],
) -> str | None:
    """An assumption that changes the verdict, found by adding them to the barest diagram."""

    def with_first(count: int) -> Verdict:
        return verdict_without(failing.union(undecided[count:]))

    fullest = with_first(len(undecided))
    if fullest == "identified" or fullest == with_first(0):
        return None
    count = bisect_left(range(len(undecided)), True, lo=1, key=lambda n: with_first(n) == fullest)
    return undecided[count - 1]


def turning_points(found: list[Branch], chance: Chance) -> dict[str, dict[str, float]]:
    """The weight of identification were each assumption that matters known to hold, or to fail."""
    identified = [branch for branch in found if branch.verdict == "identified"]
    pivots = list(dict.fromkeys(name for branch in found for name in branch.when))
    total = sum(branch.weight for branch in identified)
    points = {}
    for name in pivots[: max(1, _MAX_CHANCES // len(identified))] if identified else ():
        support = chance({name: True})
        both = sum(
            branch.weight * branch.when[name]
            if name in branch.when
            else chance({**branch.when, name: True})
            for branch in identified
        )
        if 0 < support < 1 - 1e-12:
            if_false = min(1.0, max(0.0, (total - both) / (1 - support)))
            points[name] = {"support": support, "if_true": both / support, "if_false": if_false}
    return dict(sorted(points.items(), key=lambda p: -abs(p[1]["if_true"] - p[1]["if_false"])))
