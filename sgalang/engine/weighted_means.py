"""Exact means under what is known, where its weight is a short product."""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.engine.component import Component
from sgalang.engine.particles import no_world_left
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.integrate import Integrator
from sgalang.symbolic.vertex import Vertex

_MOST_POWERS = 2_000


def weighted_mean(
    integrator: Integrator, parts: list[Vertex], weight: list[Vertex]
) -> Vertex | None:
    """The mean of the product of `parts`, under the prior times the product of `weight`."""
    left, kept = list(weight), []
    for part in parts:
        if part.op is ops.RECIP and part.args[0] in left:
            left.remove(part.args[0])
        else:
            kept.append(part)
    if (below := integrator.exact(build.ONE, *weight)) is None:
        return None
    if below is build.ZERO and len(weight) < 50:
        raise no_world_left()
    above = None if below.high < 1e-250 else integrator.exact(build.ONE, *left, *kept)
    return above and build.divide(above, below)


def weight_of(components: Sequence[Component]) -> list[Vertex] | None:
    """Their weights as one product of a modest number of factors, if they are that."""
    powers: dict[Vertex, float] = {}
    for component in components:
        if component.powers is None:
            return None
        powers |= component.powers
    if sum(powers.values()) > _MOST_POWERS or not all(
        count >= 0 and abs(count - round(count)) < 1e-9 for count in powers.values()
    ):
        return None
    return [value for value, count in powers.items() for _ in range(round(count))]
