"""Draw rare assumptions far more often than their chance, and weight them down to match.

Otherwise a one-in-a-million loss would be in no sample, and no data could lift such an assumption.
"""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.engine.supports import squeezed_sources
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import source
from sgalang.symbolic.families import BERNOULLI
from sgalang.symbolic.network import outcome_count
from sgalang.symbolic.rewrite import substitute_all
from sgalang.symbolic.values import possible_values
from sgalang.symbolic.vertex import Vertex, in_order

RARE = 0.002
SET_ASIDE = 0.2  # of all worlds, for the rare outcomes together


def oversampled(roots: Sequence[Vertex], over: int) -> tuple[dict[Vertex, Vertex], Vertex]:
    """What to put for the rare draws among `over` and for their sources, and the log weight."""
    found = in_order(roots, lambda vertex: vertex.sources & over)
    rare = {
        v.args[0]: v for v in found if outcome_count(v) and v.args[0].sources & over and _is_rare(v)
    }
    part = SET_ASIDE / max(len(rare), 1)
    restated: dict[Vertex, Vertex] = {}
    logs = []
    for u, draw in rare.items():
        chances = substitute_all(_chances(draw), restated)
        possible = [build.compare(">", chance) for chance in chances]
        even = build.scale(part, build.recip(build.greatest(build.add(*possible), build.ONE)))
        raised = [
            build.weighted([(1 - part, p), (1, build.mul(even, can))])
            for p, can in zip(chances, possible, strict=True)
        ]
        value = build.draw(
            draw.data, source(f"{u.data} oversampled"), *raised[draw.data is BERNOULLI :]
        )
        ratios = [
            build.divide(p, build.greatest(q, build.const(1e-300)))
            for p, q in zip(chances, raised, strict=True)
        ]
        restated[draw] = value
        logs.append(build.log_weight(build.lookup(value, ratios)))
    return restated | squeezed_sources({draw: restated[draw] for draw in rare.values()}), build.add(
        *logs
    )


def _chances(draw: Vertex) -> Sequence[Vertex]:
    return (build.negation(draw.args[1]), draw.args[1]) if draw.data is BERNOULLI else draw.args[1:]


def _is_rare(draw: Vertex) -> bool:
    if draw.op is not ops.DRAW or draw.unit or draw.data.name not in ("bernoulli", "categorical"):
        return False
    each = (possible_values(chance) or (chance.high,) for chance in _chances(draw))
    return any(0 < chance < RARE for values in each for chance in values)
