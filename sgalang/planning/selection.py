"""The search for the best affordable set. Values do not add, so each set is valued whole."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from sgalang.planning.candidates import Candidate

Chosen = frozenset[Candidate]
MOST_SETS = 256
_MOST_IMPROVEMENTS = 60  # sets tried near the best so far, where not all can be
_MOST_ORDERED = 6


def cost_of(chosen: Iterable[Candidate]) -> float:
    return math.fsum(each.cost for each in chosen)


class Selection:
    """`value` gives a set's value and error. Each unit of cost takes `price` off the value."""

    def __init__(
        self,
        candidates: Sequence[Candidate],
        budget: float,
        price: float,
        value: Callable[[Chosen], tuple[float, float]],
    ) -> None:
        self._candidates, self._budget, self._price = candidates, budget, price
        self._value = value
        self.sets = list(itertools.islice(self._affordable(frozenset(), 0), MOST_SETS + 1))
        self.exhaustive = len(self.sets) <= MOST_SETS

    def allows(self, chosen: Chosen) -> bool:
        claims = [claim for each in chosen for claim in each.claims]
        return cost_of(chosen) <= self._budget * (1 + 1e-12) and len(set(claims)) == len(claims)

    def best(self, ceiling: float, promise: Callable[[Candidate], float]) -> Chosen:
        """No set is worth more than `ceiling`. `promise` orders those that alone are worth nothing."""
        best: Chosen = frozenset()
        if self.exhaustive:
            for chosen in sorted(self.sets, key=cost_of):
                if ceiling - self._price * cost_of(chosen) > self._net(best):
                    best = max(best, chosen, key=self._net)
            return self._pruned(best)
        by_worth = self._by_return(self._candidates, lambda each: self._value(frozenset([each]))[0])
        by_promise = self._by_return(self._candidates, promise)
        singles = (frozenset([each]) for each in by_worth)
        best = max(
            best, *singles, *self._starts(by_worth), *self._starts(by_promise), key=self._net
        )
        tried = {best}
        while len(tried) <= _MOST_IMPROVEMENTS:
            near = (s for s in self._near(best, by_worth) if s not in tried and self.allows(s))
            if (chosen := next(near, None)) is None:
                break
            tried.add(chosen)
            best = max(best, chosen, key=self._net)
        return self._pruned(best) if len(best) <= 2 * _MOST_ORDERED else best

    def in_order(self, chosen: Chosen) -> list[Candidate]:
        """Next is always what adds most for its cost, so that stopping early loses least."""
        left = [each for each in self._candidates if each in chosen]
        order: list[Candidate] = []
        while left:
            before = frozenset(order)
            base = self._value(before)[0]
            left = self._by_return(left, lambda each: self._value(before | {each})[0] - base)  # noqa: B023
            taken = 1 if len(left) <= _MOST_ORDERED else len(left)
            order, left = order + left[:taken], left[taken:]
        return order

    def _net(self, chosen: Chosen) -> float:
        return self._value(chosen)[0] - self._price * cost_of(chosen)

    def _pruned(self, chosen: Chosen) -> Chosen:
        """Without any member that only the noise of sampling speaks for."""
        for each in sorted(self._candidates, key=lambda each: -each.cost):
            if each in chosen:
                value, error = self._value(chosen)
                if self._net(chosen) - self._net(chosen - {each}) <= error + 1e-12 * value:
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
                yield from (chosen - {other} | {new} for other in inside[:_MOST_ORDERED])
            if old:
                yield chosen - {old}

    @staticmethod
    def _by_return(
        candidates: Iterable[Candidate], gain: Callable[[Candidate], float]
    ) -> list[Candidate]:
        return sorted(candidates, key=lambda each: (-gain(each) / (each.cost or 1e-100), each.cost))
