"""Everything that some looks may find together. Only how often each sight is seen matters."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sgalang.model.plans import Looks, Probe, Sight
from sgalang.planning.results import Belief, Finding, Learning, Worth
from sgalang.symbolic import special
from sgalang.symbolic.tape import Array

_MOST_SHOWN = 500


def count_findings(probes: Sequence[Probe]) -> float:
    total = 1
    for probe in probes:
        if not isinstance(probe, Looks) or total > 10**12:
            return math.inf
        total *= math.comb(probe.count + len(probe.sights) - 1, probe.count)
    return total if total <= 10**12 else math.inf


class Findings:
    """`counts` has a row for each finding, and a column for each sight of each of the looks."""

    def __init__(self, probes: Sequence[Probe]) -> None:
        self.looks = [probe for probe in probes if isinstance(probe, Looks)]
        self.sights = [sight for looks in self.looks for sight in looks.sights]
        each = [_splits(looks.count, len(looks.sights)) for looks in self.looks]
        self.counts = np.array([sum(parts, ()) for parts in itertools.product(*each)], dtype=int)
        orders = sum(math.lgamma(looks.count + 1) for looks in self.looks)
        self.log_orders: Array = orders - special.gammaln(self.counts + 1).sum(axis=1)

    def showing(self, looks: Looks) -> list[tuple[Sight, np.ndarray]]:
        """For a single look: each sight, and which findings have it."""
        first = sum(len(each.sights) for each in self.looks[: self.looks.index(looks)])
        return [(s, self.counts[:, first + at] > 0) for at, s in enumerate(looks.sights)]

    def text(self, finding: int) -> str:
        counts, parts = iter(self.counts[finding].tolist()), []
        for looks in self.looks:
            seen = [(sight.label, n) for sight in looks.sights if (n := next(counts))]
            shown = " and ".join(f"{n} × " * (looks.count > 1) + label for label, n in seen)
            parts.append(f"{looks.subject}: {shown}" if looks.subject else shown)
        return "; ".join(parts)


def _splits(total: int, parts: int) -> list[tuple[int, ...]]:
    bars = itertools.combinations(range(total + parts - 1), parts - 1)
    splits = (
        [b - a - 1 for a, b in itertools.pairwise((-1, *each, total + parts - 1))] for each in bars
    )
    return [tuple(split) for split in splits][::-1]


@dataclass
class Tally:
    """What has been worked out of one design. The arrays have an entry for each finding."""

    queries: dict[str, Learning] = field(default_factory=dict)
    decisions: dict[str, Worth] = field(default_factory=dict)
    chances: Array | None = None  # two rows: the probabilities, and their errors
    beliefs: dict[str, Array] = field(default_factory=dict)  # three rows, as in `Belief`
    best: dict[str, list[str]] = field(default_factory=dict)
    methods: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    def has(self, name: str) -> bool:
        return name in self.queries or name in self.decisions

    def outcomes(self, findings: Findings) -> list[Finding] | None:
        if self.chances is None or len(possible := np.flatnonzero(self.chances[0])) > _MOST_SHOWN:
            return None
        return [
            Finding(
                findings.text(at),
                float(self.chances[0, at]),
                float(self.chances[1, at]),
                {name: Belief(*rows[:, at].tolist()) for name, rows in self.beliefs.items()},
                {name: options[at] for name, options in self.best.items()},
            )
            for at in possible.tolist()
        ]


def best_after(means: Array, now: int) -> np.ndarray:
    """The option to take after each finding (axis 1). A tie changes nothing."""
    ahead = means.max(axis=0) - means[now] > 1e-12 * np.abs(means).max(axis=0)
    return np.where(ahead, means.argmax(axis=0), now)
