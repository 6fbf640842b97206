"""Moves for many values, such as sites' effects, that hang from a few common ones.

Given the common values the others are independent, so all move at once, each on its own merits.
The common values then move with the others held still, which crosses a funnel in a few steps.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sgalang.engine.score_moves import gaps_between_others, levels_at
from sgalang.symbolic import build, special
from sgalang.symbolic import operations as ops
from sgalang.symbolic.solve import solve
from sgalang.symbolic.tape import Array, Tape
from sgalang.symbolic.vertex import Vertex, bits_of, leaf, leaves, rank

_FEWEST = 5
_OWN_STEPS, _COMMON_STEPS = 3, 6


@dataclass(frozen=True)
class _Member:
    source: Vertex
    value: Vertex
    held: Vertex  # stands for the value while the common ones move
    level: Vertex  # the source that then gives it
    log_density: Vertex


class Hierarchy:
    def __init__(self, members: Sequence[_Member], log_weight: Vertex, scalars: list[Vertex]):
        self._scalars, self._held = scalars, [each.held for each in members]
        own = bits_of(each.source for each in members)
        self._own = [scalars.index(each.source) for each in members]
        self._common = [scalars.index(u) for u in leaves(bits_of(m.value for m in members) & ~own)]
        terms = _terms(log_weight)
        self._likelihoods = Tape(
            [build.add(*(t for t in terms if t.sources & each.source.sources)) for each in members]
        )
        self._whole = Tape([log_weight])
        self._values = Tape([each.value for each in members])
        self._levels = Tape([each.level for each in members])
        self._density = Tape([build.add(*(each.log_density for each in members))])
        calls = [
            *[self._likelihoods] * (_OWN_STEPS + 1),
            *[self._density] * (_COMMON_STEPS + 1),
            *(self._whole, self._whole, self._values, self._levels),
        ]
        self.cost = sum(tape.cost for tape in calls) + 100 * len(members)
        self.overhead = sum(tape.overhead for tape in calls)

    def sweep(self, scores: Array, heat: float, rng: np.random.Generator) -> Array:
        with np.errstate(all="ignore"):
            return self._move_common(self._move_own(scores, heat, rng), heat, rng)

    def _move_own(self, scores: Array, heat: float, rng: np.random.Generator) -> Array:
        def target(state: Array) -> Array:
            return heat * self._rows(self._likelihoods, state) - np.square(state[self._own]) / 2

        scores, current = scores.copy(), target(scores)
        for _ in range(_OWN_STEPS):
            offered = scores.copy()
            offered[self._own] += _steps(scores[self._own], rng, each_alone=True)
            found = target(offered)
            taken = np.log(rng.random(found.shape)) < found - current
            scores[self._own] = np.where(taken, offered[self._own], scores[self._own])
            current = np.where(taken, found, current)
        return scores

    def _move_common(self, scores: Array, heat: float, rng: np.random.Generator) -> Array:
        """Steps that heed only the prior, then one test of them all against the likelihood."""
        held = dict(zip(self._held, self._rows(self._values, scores), strict=True))
        sources = [self._scalars[at] for at in self._common]

        def given(common: Array) -> dict[Vertex, Array]:
            return held | dict(zip(sources, levels_at(common), strict=True))

        def target(common: Array) -> Array:
            return np.asarray(self._density(given(common))[0] - np.square(common).sum(axis=0) / 2)

        start = common = scores[self._common]
        current = target(common)
        # Where a member does not move with its own source, no step could lead back.
        solvable = np.isfinite(current)
        for _ in range(_COMMON_STEPS):
            offered = common + _steps(start, rng, each_alone=False)
            found = target(offered)
            taken = np.log(rng.random(len(found))) < found - current
            common, current = np.where(taken, offered, common), np.where(taken, found, current)
        moved = scores.copy()
        moved[self._common] = common
        moved[self._own] = special.ndtri(np.array(self._levels(given(common))))
        gain = self._rows(self._whole, moved)[0] - self._rows(self._whole, scores)[0]
        taken = (np.log(rng.random(len(gain))) < heat * gain) & np.isfinite(moved).all(axis=0)
        return np.where(taken & solvable, moved, scores)

    def _rows(self, tape: Tape, scores: Array) -> Array:
        return np.array(tape(dict(zip(self._scalars, levels_at(scores), strict=True))))


def find_hierarchy(
    log_weight: Vertex, scalars: list[Vertex], named: Iterable[Vertex]
) -> Hierarchy | None:
    """Among the `named` values, if enough of them share no term of the log weight."""
    bits = bits_of(scalars)
    if log_weight.sampled or log_weight.sources & ~bits:
        return None
    terms = _terms(log_weight)
    readers = {u: [t for t in terms if t.sources & u.sources] for u in scalars}
    members: list[_Member] = []
    taken: set[Vertex] = set()
    own = common = 0
    for value in sorted((v for v in named if not v.unit and not v.sources & ~bits), key=rank):
        read = leaves(value.sources)
        source = min(read, key=lambda u: len(readers[u]), default=None)
        if source is None or len(read) < 2 or 2 * len(readers[source]) > len(terms):
            continue
        if value.sources & own or source.sources & common or taken & set(readers[source]):
            continue
        held = leaf(ops.MARK, source.data)
        if (found := solve(value, held, source.sources)) and source in found.replacements:
            level = found.replacements[source]
            members.append(_Member(source, value, held, level, found.log_density))
            taken.update(readers[source])
            own, common = own | source.sources, common | value.sources & ~source.sources
    return Hierarchy(members, log_weight, scalars) if len(members) >= _FEWEST else None


def _terms(log_weight: Vertex) -> list[Vertex]:
    if log_weight.op is not ops.ADD:
        return [log_weight]
    pairs = zip(log_weight.data[1:], log_weight.args, strict=True)
    return [build.scale(weight, term) for weight, arg in pairs for term in _terms(arg)]


def _steps(scores: Array, rng: np.random.Generator, each_alone: bool) -> Array:
    """Along the gap between two other chains, at a scale of its own."""
    # Rows that are accepted each alone need signs of their own, or their steps are not reversible.
    shape = scores.shape if each_alone else scores.shape[1:]
    scales = np.exp(rng.uniform(-1.5, 0.6 if each_alone else 2, shape)) * rng.choice([-1, 1], shape)
    jitter = 1e-3 * rng.standard_normal(scores.shape)
    return np.asarray(gaps_between_others(scores, rng) * scales + jitter)
