"""Condition discrete draws exactly, by restating each as a draw from its law given those before."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from sgalang.symbolic import build, families
from sgalang.symbolic.build import ONE, ZERO, source
from sgalang.symbolic.eliminate import SYMBOLIC, Budget, Potential, TooHard, eliminate
from sgalang.symbolic.network import Network, discrete_bits, outcome_count, stretch
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.vertex import Vertex, bits_of

_ENTRIES = 100_000


class _Drawn(NamedTuple):
    possible: list[int]
    code: Vertex  # which of those it is

    @property
    def value(self) -> Vertex:
        return build.lookup(self.code, list(map(build.const, self.possible)))


def as_plain_weights(log_weights: Sequence[Vertex]) -> list[Vertex]:
    """Log weights that read only discrete draws, as weights whose greatest value is 1; or none."""
    weights, spread = [], 0.0
    for log_weight in log_weights:
        if not (possible := _possible_logs(log_weight)):
            return []
        weights.append(build.call("exp", build.weighted([(1, log_weight)], -max(possible))))
        spread += max(possible) - min(possible)
    # Past this range the lesser weights would round to 0, though a `--fix` may leave no others.
    return weights if spread <= 600 else []


def _possible_logs(log_weight: Vertex) -> list[float]:
    if log_weight.sampled or discrete_bits([log_weight], log_weight.sources) != log_weight.sources:
        return []
    try:
        network = Network([log_weight], log_weight.sources, Budget(5_000))
    except TooHard:
        return []
    entries = network.table(log_weight).entries.values()
    if not all(entry.constant and entry.data < math.inf for entry in entries):
        return []
    return [entry.data for entry in entries if entry.data > -math.inf]


def condition_discrete(weights: Sequence[Vertex]) -> tuple[dict[Vertex, Vertex], Vertex]:
    """What to put for the draws and their sources, and the weight that is left on all else."""
    over = discrete_bits(weights, bits_of(weights))
    budget = Budget(_ENTRIES)
    network = Network(weights, over, budget)
    tables = [network.weights(weight) for weight in weights]
    buckets: list[tuple[int, Potential[Vertex]]] = []
    laws = network.laws_behind(range(len(network.values)))
    left = eliminate(tables + laws, SYMBOLIC, budget, buckets=buckets).entries.get((), ZERO)
    if left is ZERO:
        return {}, ZERO
    draws = {variable: draw for draw, variable in network.variables.items()}
    label = min((draw.args[0].data for draw in draws.values()), default="")
    drawn: dict[int, _Drawn] = {}
    for variable, bucket in reversed(buckets):
        name = f"{draws[variable].args[0].data} given" if variable in draws else f"{label} step"
        alone = (
            variable in draws
            and sum(d.args[0] is draws[variable].args[0] for d in draws.values()) == 1
        )
        u = source(name if alone else f"{name} {variable}")
        drawn[variable] = _draw_given(variable, bucket, budget, drawn, u)
    restated = {draw: drawn[variable].value for variable, draw in draws.items()}
    return restated | squeezed_sources(restated), left


def _draw_given(
    variable: int, bucket: Potential[Vertex], budget: Budget, drawn: dict[int, _Drawn], u: Vertex
) -> _Drawn:
    """Each setting of the variables drawn before has a few options, and `u` picks among them."""
    others = [drawn[other] for other in bucket.scope if other != variable]
    budget.spend(math.prod(len(other.possible) for other in others))
    rows: dict[tuple[int, ...], list[tuple[int, Vertex]]] = {
        key: [] for key in itertools.product(*(other.possible for other in others))
    }
    at = bucket.scope.index(variable)
    for key, weight in sorted(bucket.entries.items()):
        rows.get(key[:at] + key[at + 1 :], []).append((key[at], weight))
    possible = sorted({value for options in rows.values() for value, _ in options})
    if len(possible) == 2:  # the draw is then its own code, and a chain of them stays simple
        rows = {key: [(v, dict(row).get(v, ZERO)) for v in possible] for key, row in rows.items()}
    width = max(2, *map(len, rows.values()))
    chances, codes = [], []
    for options in rows.values():
        total = build.add(*(weight for _, weight in options))
        reached = build.compare(">", total)
        options += [(possible[0], ZERO)] * (width - len(options))
        codes += [build.const(possible.index(value)) for value, _ in options]
        chances.append(
            [
                build.select(reached, build.divide(w, total), ZERO if i else ONE)
                for i, (_, w) in enumerate(options)
            ]
        )
    index = ZERO
    for other in others:
        index = build.weighted([(len(other.possible), index), (1, other.code)])
    each = [build.lookup(index, column) for column in zip(*chances, strict=True)]
    family = families.BERNOULLI if width == 2 else families.categorical(width)
    option = build.draw(family, u, *each[width == 2 :])
    if all(code.data == at % width for at, code in enumerate(codes)):
        return _Drawn(possible, option)
    return _Drawn(possible, build.lookup(build.weighted([(width, index), (1, option)]), codes))


def squeezed_sources(restated: dict[Vertex, Vertex]) -> dict[Vertex, Vertex]:
    """Each uniform, rescaled into the interval that gives its new value: others may read it."""
    ends: dict[Vertex, list[tuple[Vertex, Vertex]]] = {}
    flat = iter(substitute_all([arg for draw in restated for arg in draw.args[1:]], restated))
    for draw, value in restated.items():
        parameters = [next(flat) for _ in draw.args[1:]]
        starts, stops = zip(
            *(stretch(draw, v, parameters) for v in range(outcome_count(draw))), strict=True
        )
        ends.setdefault(draw.args[0], []).append(
            (build.lookup(value, starts), build.lookup(value, stops))
        )
    squeezed = {}
    for u, each in ends.items():
        start, stop = (
            build.greatest(*(a for a, _ in each)),
            build.least(*(b for _, b in each)),
        )
        squeezed[u] = build.add(start, build.mul(build.subtract(stop, start), u))
    return squeezed
