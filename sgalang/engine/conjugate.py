"""Cases that show a row of a table, or a root's type, update its Dirichlet in closed form."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.dirichlet import Dirichlet, shares
from sgalang.symbolic.vertex import Vertex, rank


def has_one_row(prior: Dirichlet) -> bool:
    return prior.space is None or not prior.space.parents


def absorb_counts(
    counts: Mapping[Vertex, float],
) -> tuple[dict[Vertex, Vertex], dict[Vertex, float], list[Vertex]]:
    """The updated leaves, the counts that are left, and what the cases say of each variant."""
    left: dict[Vertex, float] = {}
    seen: dict[tuple[Vertex, ...], dict[int, float]] = defaultdict(dict)
    for chance in sorted(counts, key=rank):
        plain = chance.op is ops.SHARE and all(
            has_one_row(option.data) for option in chance.args[1:]
        )
        if plain and counts[chance] > 0:
            seen[chance.args][chance.data[0][1]] = counts[chance]
        else:
            left[chance] = counts[chance]
    updated: dict[Vertex, Vertex] = {}
    evidence = []
    for (variant, *options), cases in seen.items():
        if any(
            option in updated for option in options
        ):  # two populations pick among them differently
            left |= {
                c: counts[c] for c in counts if c.op is ops.SHARE and c.args == (variant, *options)
            }
            continue
        logs = []
        for option in options:
            before = option.data.alpha.tolist()
            after = [weight and weight + cases.get(value, 0) for value, weight in enumerate(before)]
            updated[option] = shares(Dirichlet(option.data.name, tuple(after)))
            possible = all(before[value] for value in cases)
            logs.append(
                build.const(_log_beta(after) - _log_beta(before) if possible else -math.inf)
            )
        evidence.append(build.lookup(variant, logs))
    return updated, left, evidence


def _log_beta(weights: list[float]) -> float:
    return sum(math.lgamma(weight) for weight in weights if weight) - math.lgamma(sum(weights))
