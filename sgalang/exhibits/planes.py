"""The worlds of a cost-effectiveness plane."""

from __future__ import annotations

import numpy as np

from sgalang.engine import Posterior, dot, generator, resampled
from sgalang.model import Decision
from sgalang.priorities.results import DecisionResult
from sgalang.result import Plane
from sgalang.symbolic import build

_POINTS = 900  # among all the options


def plane_of(posterior: Posterior, decision: Decision, found: DecisionResult) -> Plane:
    """The weightiest assumption is worth most to know, or else moves costs and effects most."""
    cheapest = min(found.options, key=lambda name: found.options[name].cost or 0)
    others = [name for name in decision.parts if name != cheapest]
    steps = [
        build.subtract(decision.parts[n][at], decision.parts[cheapest][at])
        for n in others
        for at in (1, 0)
    ]
    reach = posterior.reach(steps)
    doubted = [
        e
        for e in posterior.model.inputs.values()
        if e.kind == "assumption" and e.value.sources & reach
    ]
    rough = posterior.at_tolerance(max(posterior.settings.tolerance, 0.01))
    sample = rough.sample(
        steps, [each.value for each in doubted], [True] * len(steps), decision.name
    )
    rows, states = np.split(np.where(sample.weights > 0, sample.values, 0), [len(steps)])

    def weight(at: int) -> tuple[float, float]:
        support = dot(sample.weights, states[at])
        moved = [
            dot(sample.weights, row * (states[at] - support)) / (sample.sd(r) or 1)
            for r, row in enumerate(rows)
        ]
        return found.evppi.get(doubted[at].name, 0), sum(x * x for x in moved) / (
            support * (1 - support) or 1
        )

    at = max(range(len(doubted)), key=weight, default=None)
    picks = resampled(
        sample.weights, _POINTS // len(others), generator(posterior.settings.seed, "plane")
    )
    fails = np.zeros(len(picks), bool) if at is None else states[at, picks] == 0
    pairs = rows[:, picks].reshape(len(others), 2, -1).tolist()
    worlds = {
        n: list(dict.fromkeys(zip(x, y, fails.tolist(), strict=True)))
        for n, (x, y) in zip(others, pairs, strict=True)
    }
    return Plane(cheapest, doubted[at].name if at is not None and fails.any() else None, worlds)
