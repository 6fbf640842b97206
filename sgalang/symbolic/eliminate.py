"""Variable elimination on sparse tables whose entries are vertices, or plain numbers for counting.

The result is an expression in the world values, so one elimination serves every world.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic.vertex import Vertex

T = TypeVar("T")
Assignment = tuple[int, ...]


class TooHard(Exception):
    """An exact method does not apply, or would cost more than sampling."""


@dataclass
class Budget:
    left: float

    def spend(self, steps: float) -> None:
        self.left -= steps
        if self.left < 0:
            raise TooHard


@record(eq=False)
class Potential(Generic[T]):
    """An entry for each assignment of the variables in `scope`. Those left out count as 0."""

    scope: tuple[int, ...]
    entries: dict[Assignment, T]


def join(tables: Sequence[Potential[T]], budget: Budget) -> Potential[tuple[T, ...]]:
    """The tables' entries side by side, for each assignment that all of them have."""
    scope: list[int] = []
    rows: list[tuple[Assignment, tuple[T, ...]]] = [((), ())]
    for table in tables:
        shared = [(scope.index(v), i) for i, v in enumerate(table.scope) if v in scope]
        fresh = [i for i, variable in enumerate(table.scope) if variable not in scope]
        matches: dict[Assignment, list[tuple[Assignment, T]]] = {}
        for key, entry in table.entries.items():
            extra = tuple([key[i] for i in fresh])
            matches.setdefault(tuple([key[i] for _, i in shared]), []).append((extra, entry))
        if len(rows) * max(map(len, matches.values()), default=0) > 4 * budget.left:
            raise TooHard
        rows = [
            (key + extra, (*entries, entry))
            for key, entries in rows
            for extra, entry in matches.get(tuple([key[i] for i, _ in shared]), ())
        ]
        scope += [table.scope[i] for i in fresh]
    budget.spend(len(rows))
    return Potential(tuple(scope), dict(rows))


@record()
class Arithmetic(Generic[T]):
    product: Callable[[Sequence[T]], T]
    total: Callable[[Sequence[T]], T]
    zero: T


def _product(entries: Sequence[Vertex]) -> Vertex:
    risky = [entry for entry in entries if entry.checked or not entry.finite]
    if not risky:
        return build.mul(*[entry for entry in entries if entry is not build.ONE])
    return build.weighed(build.mul(*(entry for entry in entries if entry.safe)), build.mul(*risky))


SYMBOLIC = Arithmetic(_product, lambda entries: build.add(build.ZERO, *entries), build.ZERO)
COUNTING: Arithmetic[int] = Arithmetic(math.prod, sum, 0)


def eliminate(
    tables: Iterable[Potential[T]],
    arithmetic: Arithmetic[T],
    budget: Budget,
    keep: Collection[int] = (),
    buckets: list[tuple[int, Potential[T]]] | None = None,
) -> Potential[T]:
    """Sum out all but `keep`. `buckets` gathers each variable with the product that it left."""

    def multiplied(group: Sequence[Potential[T]]) -> Potential[T]:
        joined = join(group, budget)
        products = {key: arithmetic.product(row) for key, row in joined.entries.items()}
        return Potential(joined.scope, {k: p for k, p in products.items() if p != arithmetic.zero})

    live: dict[Potential[T], None] = {}
    holding: dict[int, dict[Potential[T], None]] = {}
    sizes: dict[int, int] = {}

    def admit(table: Potential[T]) -> None:
        live[table] = None
        for variable in table.scope:
            holding.setdefault(variable, {})[table] = None

    def cost(variable: int) -> int:
        if len(holding[variable]) > 32:  # a hub goes late; its exact cost would take long to find
            return 1 << 60
        return math.prod(sizes[v] for v in {v for t in holding[variable] for v in t.scope})

    for table in tables:
        admit(table)
        for i, variable in enumerate(table.scope):
            sizes[variable] = max(sizes.get(variable, 1), len({key[i] for key in table.entries}))
    queue = sorted((cost(variable), variable) for variable in holding if variable not in keep)
    while queue:
        queued, variable = heapq.heappop(queue)
        if variable not in holding or queued != cost(variable):
            continue
        group = list(holding[variable])
        for table in group:
            del live[table]
            for other in table.scope:
                del holding[other][table]
        del holding[variable]
        bucket = multiplied(group)
        if buckets is not None:
            buckets.append((variable, bucket))
        at = bucket.scope.index(variable)
        terms: dict[Assignment, list[T]] = {}
        for key, entry in bucket.entries.items():
            terms.setdefault(key[:at] + key[at + 1 :], []).append(entry)
        scope = bucket.scope[:at] + bucket.scope[at + 1 :]
        admit(Potential(scope, {key: arithmetic.total(each) for key, each in terms.items()}))
        for other in scope:
            if other not in keep:
                heapq.heappush(queue, (cost(other), other))
    return multiplied(list(live))
