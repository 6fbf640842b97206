"""The search for the best affordable set. Values do not add, so each set is valued whole."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from sgalang.planning.candidates import Candidate

Chosen = frozenset[Candidate]
MOST_SETS = 256
_MOST_IMPROVEMENTS = 60  # sets tried near the best so far, where not all can be
_MOST_WITH_CARE = 8  # members of a set
_LEADERS = 3


def cost_of(chosen: Iterable[Candidate]) -> float:
    return math.fsum(each.cost for each in chosen)


class Selection:
    """`value` gives a set's value and error, with care or in haste.

    Each unit of cost takes `price` off the value.
    """

    def __init__(
        self,
        candidates: Sequence[Candidate],
        budget: float,
        price: float,
        value: Callable[[Chosen, bool], tuple[float, float]],
    ) -> None:
        self._candidates, self._budget, self._price = candidates, budget, price
        self._value = value
        self.sets = list(itertools.islice(self._affordable(frozenset(), 0), MOST_SETS + 1))
        self.exhaustive = len(self.sets) <= MOST_SETS

    def allows(self, chosen: Chosen) -> bool:
        claims = [claim for each in chosen for claim in each.claims]
        return cost_of(chosen) <= self._budget * (1 + 1e-12) and len(set(claims)) == len(claims)

    def best(self, ceiling: float, promise: Callable[[Candidate], float]) -> Chosen:
        """No set is worth over `ceiling`. `promise` orders what alone is worth nothing."""
        promising = []
        if not self.exhaustive:
            promising = [
                max(self._starts(self._by_return(self._candidates, promise)), key=self._net)
            ]
        tried = self._every(ceiling) if self.exhaustive else self._some(promising)
        # A search favours the sets that luck flatters, so the leaders are valued again, with care.
        leaders = sorted(dict.fromkeys(tried), key=lambda chosen: -self._net(chosen))[:_LEADERS]
        best = max(promising + leaders, key=lambda chosen: self._net(chosen, True))
        return self._pruned(best) if len(best) <= _MOST_WITH_CARE else best

    def _every(self, ceiling: float) -> list[Chosen]:
        tried, most = [self.sets[0]], 0.0
        for chosen in sorted(self.sets, key=cost_of):
            if ceiling - self._price * cost_of(chosen) > most:
                tried.append(chosen)
                most = max(most, self._net(chosen))
        return tried

    def _some(self, promising: list[Chosen]) -> list[Chosen]:
        """Each alone; the most rewarding, as many as fit; then changes to the best of those."""
        order = self._by_return(self._candidates, partial(self._added, frozenset()))
        tried = [self.sets[0], *(frozenset([each]) for each in order), *self._starts(order)]
        tried += promising
        for _ in range(_MOST_IMPROVEMENTS):
            near = self._near(max(tried, key=self._net), order)
            tried += itertools.islice((s for s in near if s not in tried and self.allows(s)), 1)
        return tried

    def in_order(self, chosen: Chosen) -> list[Candidate]:
        """Next is always what adds most for its cost, so that stopping early loses least."""
        left = [each for each in self._candidates if each in chosen]
        order: list[Candidate] = []
        while left:
            left = self._by_return(left, partial(self._added, frozenset(order)))
            taken = 1 if len(left) <= _MOST_WITH_CARE else len(left)
            order, left = order + left[:taken], left[taken:]
        return order

    def _added(self, before: Chosen, candidate: Candidate) -> float:
        return self._value(before | {candidate}, False)[0] - self._value(before, False)[0]

    def _net(self, chosen: Chosen, with_care: bool = False) -> float:
        return self._value(chosen, with_care)[0] - self._price * cost_of(chosen)

    def _pruned(self, chosen: Chosen) -> Chosen:
        """Without any member that only the noise of sampling speaks for."""
        for each in sorted(self._candidates, key=lambda each: -each.cost):
            if each in chosen:
                value, error = self._value(chosen, True)
                lead = self._net(chosen, True) - self._net(chosen - {each}, True)
                if lead <= error + 1e-12 * value:
                    chosen -= {each}
        return chosen

    def _affordable(self, chosen: Chosen, start: int) -> Iterator[Chosen]:
        yield chosen
        for at in range(start, len(self._candidates)):
            if self.allows(more := chosen | {self._candidates[at]}):
                yield from self._affordable(more, at + 1)

    def _starts(self, order: Sequence[Candidate]) -> list[Chosen]:
        """Sets that take the first in `order` that fit: all of them, three quarters, and so on."""
        sets: list[Chosen] = [frozenset()]
        for each in order:
            if self.allows(sets[-1] | {each}):
                sets.append(sets[-1] | {each})
        return [sets[round((len(sets) - 1) * 0.75**step)] for step in range(16)]

    def _near(self, chosen: Chosen, order: Sequence[Candidate]) -> Iterator[Chosen]:
        inside = [each for each in reversed(order) if each in chosen]
        outside = [each for each in order if each not in chosen]
        for new, old in itertools.zip_longest(outside, inside):
            if new:
                yield chosen | {new}
                yield from (chosen - {other} | {new} for other in inside[:_MOST_WITH_CARE])
            if old:
                yield chosen - {old}

    @staticmethod
    def _by_return(
        candidates: Iterable[Candidate], gain: Callable[[Candidate], float]
    ) -> list[Candidate]:
        return sorted(candidates, key=lambda each: (-gain(each) / (each.cost or 1e-100), each.cost))
