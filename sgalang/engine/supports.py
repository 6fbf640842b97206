"""Condition discrete draws exactly, by restating each as a draw from its law given those before."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sgalang.symbolic import build, families
from sgalang.symbolic.build import ONE, ZERO
from sgalang.symbolic.eliminate import SYMBOLIC, Budget, Table, TooHard, eliminate
from sgalang.symbolic.network import Network, discrete_bits, outcome_count, stretch
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.vertex import Vertex, bits_of, source

_ENTRIES = 60_000


def as_plain_weight(log_weight: Vertex) -> Vertex | None:
    """A log weight that reads only discrete draws, as a weight whose greatest value is 1."""
    if log_weight.sampled or discrete_bits([log_weight], log_weight.sources) != log_weight.sources:
        return None
    try:
        network = Network([log_weight], log_weight.sources, Budget(5_000))
    except TooHard:
        return None
    entries = network.table(log_weight).entries.values()
    logs = [entry.data for entry in entries if entry.constant and entry.data < math.inf]
    # Past this range the lesser weights would round to 0, though a `--fix` may leave no others.
    possible = [log for log in logs if log > -math.inf]
    if len(logs) < len(entries) or not possible or max(possible) - min(possible) > 600:
        return None
    return build.call("exp", build.weighted([(1, log_weight)], -max(possible)))


def condition_discrete(weights: Sequence[Vertex]) -> tuple[dict[Vertex, Vertex], Vertex]:
    """What to put for the draws and their sources, and the weight that is left on all else."""
    over = discrete_bits(weights, bits_of(weights))
    budget = Budget(_ENTRIES)
    network = Network(weights, over, budget)
    tables = [network.weights(weight) for weight in weights]
    buckets: list[tuple[int, Table[Vertex]]] = []
    laws = network.laws_behind(range(len(network.values)))
    left = eliminate(tables + laws, SYMBOLIC, budget, buckets=buckets).entries.get((), ZERO)
    if left is ZERO:
        return {}, ZERO
    draws = {variable: draw for draw, variable in network.variables.items()}
    label = min((draw.args[0].data for draw in draws.values()), default="")
    drawn: dict[int, Vertex] = {}
    for variable, bucket in reversed(buckets):
        name = f"{draws[variable].args[0].data} given" if variable in draws else f"{label} step"
        alone = (
            variable in draws
            and sum(d.args[0] is draws[variable].args[0] for d in draws.values()) == 1
        )
        u = source(name if alone else f"{name} {variable}")
        drawn[variable] = _draw_given(variable, bucket, network, drawn, u)
    restated = {draw: drawn[variable] for variable, draw in draws.items()}
    return restated | _sources(restated), left


def _draw_given(
    variable: int, bucket: Table[Vertex], network: Network, drawn: dict[int, Vertex], u: Vertex
) -> Vertex:
    others = [other for other in bucket.scope if other != variable]
    sizes = [len(network.values[other]) for other in others]
    strides = dict(zip(others, (math.prod(sizes[:at]) for at in range(len(sizes))), strict=True))
    count = len(network.values[variable])
    network.budget.spend(math.prod(sizes) * count)
    rows = [[ZERO] * count for _ in range(math.prod(sizes))]
    for key, weight in bucket.entries.items():
        assignment = dict(zip(bucket.scope, key, strict=True))
        rows[sum(assignment[other] * stride for other, stride in strides.items())][
            assignment[variable]
        ] = weight
    for row in rows:
        total = build.add(*row)
        possible = build.compare(">", total)
        row[:] = [
            build.select(possible, build.divide(w, total), ZERO if at else ONE)
            for at, w in enumerate(row)
        ]
    index = build.weighted((float(stride), drawn[other]) for other, stride in strides.items())
    chances = [build.lookup(index, column) for column in zip(*rows, strict=True)]
    if count == 2:
        return build.draw(families.BERNOULLI, u, chances[1])
    return build.draw(families.categorical(count), u, *chances)


def _sources(restated: dict[Vertex, Vertex]) -> dict[Vertex, Vertex]:
    """Each source, squeezed into the stretch that gives the restated values: others may read it
    too.
    """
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
            build.extreme("max", (a for a, _ in each)),
            build.extreme("min", (b for _, b in each)),
        )
        squeezed[u] = build.add(start, build.mul(build.subtract(stop, start), u))
    return squeezed
