"""What some ordinary worlds show of each vertex, and what the same worlds show when widened."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from sgalang.engine.rare.levels import levels_in, with_levels
from sgalang.engine.rare.regions import level_of, score_of
from sgalang.engine.rare.subject import Reader, Subject, averages_in
from sgalang.engine.sample import resampled
from sgalang.engine.shares import joined
from sgalang.engine.sobol import generator
from sgalang.symbolic import special
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of, in_order

SIZE = 512
SELDOM = 0.015
MILD = 30  # times the ordinary spread
_AT_ONCE = 64  # vertices, whose rows stay in the cache
_FEWEST, _MOST_VALUES, _MOST_WORK = 64, 2**22, 5e7
WIDER = 2.5  # times the scores: one world in a billion is then one in 120
_AS_IF_WIDER = (
    2.2  # less, as a region with corners is likelier than a flat one that is hit as often
)
_ORDINARY_REACH = 2.5  # times the distance from the median that is seldom passed
_WHEN_SEEN = 0.02  # times that, once a larger sample has shown a long tail
_NO_MATTER = 1e-4  # of the variance
_NEARLY_ALL, _NEAR_ITS_TOP = 0.97, 0.02
_UNSEEN, _MOST_UNSEEN = 1e-4, 0.25  # a tail so rare may hold so much variance, beside the rest


@cache
def chances_by_rank(count: int) -> Array:
    """Of so many wide worlds, the farthest first, as in scaled-sigma sampling."""
    ranks = np.arange(count + 1) / max(count, 1)
    return np.asarray(np.diff(special.ndtr(_AS_IF_WIDER * special.ndtri(ranks)).clip(0, _UNSEEN)))


class Pilot:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        roots = self.roots = [*subject.values, subject.log_likelihood]
        inner = subject.inputs_of(averages_in(roots), set())
        self.order = in_order([*roots, *inner], subject.enters)
        reader, size = Reader(subject, self.order), min(SIZE, subject.size)
        while size > _FEWEST and (
            size * len(self.order) > _MOST_VALUES or size * reader.cost > _MOST_WORK
        ):
            size //= 2
        read = bits_of(roots)
        worlds, once = (subject.worlds(np.tile(np.arange(size), n), read) for n in (2, 1))
        moving = [leaf for leaf in subject.space.leaves if leaf.sources & read]
        scores = score_of(np.array(levels_in(once, moving)))
        centre = scores.mean(axis=1, keepdims=True)
        wide = with_levels(moving, level_of(centre + WIDER * (scores - centre)))
        worlds |= {leaf: joined([once[leaf], row]) for leaf, row in wide.items() if not leaf.args}
        self._rows = dict(zip(self.order, reader(worlds, 2 * size), strict=True))
        logs = self._rows[subject.log_likelihood]
        possible = np.flatnonzero(logs > -np.inf)
        self._plain, self._wide = np.split(possible, [np.searchsorted(possible, size)])
        likely = logs[self._plain] if len(self._plain) else np.zeros(1)
        self._top = float(likely.max())
        self.log_evidence = self._top + np.log(np.exp(likely - self._top).sum() / size)
        if np.ptp(likely):  # what is common before the data may be rare after them
            kept = resampled(np.exp(likely - self._top), size, generator(subject.seed, "pilot"))
            self._plain = self._plain[np.unique(kept)]
        self._possible, self.size = np.r_[self._plain, self._wide], len(self._plain)

    @property
    def has_a_tame_likelihood(self) -> bool:
        """Whether ordinary worlds come so near its greatest value that it can favour no others."""
        return bool(np.exp(self.log_evidence - self.subject.log_likelihood.high) > _NEAR_ITS_TOP)

    def plain(self, vertex: Vertex) -> Array:
        return np.asarray(self._rows[vertex][self._plain])

    def wide(self, vertex: Vertex) -> Array:
        return np.asarray(self._rows[vertex][self._wide])

    def both(self, vertex: Vertex) -> Array:
        return np.asarray(self._rows[vertex][self._possible])

    @cached_property
    def lopsided(self) -> set[Vertex]:
        """The vertices whose variance, if they show any, is nearly all in a few worlds."""
        bits, few = self.subject.space.bits, max(self.size // 100, 1)
        moving = [v for v in self.order if v.args and v.sources & bits and v.low < v.high]
        parts = (moving[at : at + _AT_ONCE] for at in range(0, len(moving), _AT_ONCE))
        return {vertex for part in parts for vertex in self._lopsided_among(part, few)}

    def _lopsided_among(self, moving: Sequence[Vertex], few: int) -> set[Vertex]:
        rows = np.array([self._rows[v] for v in moving]).take(self._plain, axis=1)
        rows -= rows[:, :1].copy()
        rows /= np.abs(rows).max(axis=1, keepdims=True) + 1e-300
        squares = np.square(rows - rows.mean(axis=1, keepdims=True))
        totals = squares.sum(axis=1)
        near = np.flatnonzero(squares.max(axis=1) * few >= _NEARLY_ALL * totals)
        most = np.partition(squares[near], -few, axis=1)[:, -few:].sum(axis=1)
        return {moving[at] for at in near[most >= _NEARLY_ALL * totals[near]]}

    def leaps(self, vertex: Vertex, times: float) -> bool:
        """Whether it goes so many times as far in the wide worlds as in the plain ones."""
        row = self.both(vertex)
        plain = row[: self.size]
        return bool(row.max() - row.min() > times * (plain.max() - plain.min()))

    def cancel_out(self, vertices: Sequence[Vertex]) -> bool:
        """Whether the values leap once these are out of step: a permutation test."""
        # As shifts, so that an outer one of them passes on what an inner one does.
        shifts = {
            vertex: np.roll(self.plain(vertex), 1 + at % 13) - self.plain(vertex)
            for at, vertex in enumerate(vertices)
        }
        reader = Reader(self.subject, self.roots, shifts=shifts)
        rows = reader(self.subject.worlds(self._plain), self.size)
        return bool((self.excess(rows)[:-1] > 0).mean(axis=1).max() > 2 * SELDOM)

    @cached_property
    def _distances(self) -> tuple[Array, Array]:
        """Each value's median, and its distances from that in rising order."""
        rows = np.array([self.plain(value) for value in self.subject.values])
        middles = np.sort(rows, axis=1)[:, self.size // 2, None]
        return middles, np.sort(np.abs(rows - middles), axis=1)

    @cached_property
    def spreads(self) -> Array:
        """The mean distance of each value from its median; and last, 1 for the likelihood."""
        return np.append(np.nan_to_num(self._distances[1].mean(axis=1), posinf=0), 1)

    def excess(self, rows: Sequence[Array], widened: bool = False) -> Array:
        """How far each value, and last the likelihood, lies beyond all that is ordinary."""
        middles, distances = self._distances
        reach = _ORDINARY_REACH * (1 + widened) * distances[:, int((1 - SELDOM) * self.size), None]
        beyond = np.abs(np.array(rows[:-1]) - middles) - reach - 1e-11 * np.abs(middles)
        beyond[~np.isfinite(distances[:, -1])] = 0  # it has no mean to get right
        lifted = rows[-1] > self._top + 3
        return np.vstack([np.nan_to_num(beyond, posinf=0).clip(0, 1e150), lifted])

    @cached_property
    def surprising(self) -> tuple[Any, Any]:
        """Which of the plain worlds are far from ordinary, and which of the wide ones."""
        plain = self.excess([self.plain(root) for root in self.roots])
        return plain.any(axis=0), self._wide_excess.any(axis=0)

    def alarming(self, vertex: Vertex) -> Any:
        """The wide worlds that are surprising in some value that this vertex may move.

        Unless it is a value itself, only those values count to whose variance such worlds add.
        """
        values, bits = self.subject.values, vertex.sources
        weighs = bits & self.subject.log_likelihood.sources
        moved = np.array([*(bool(weighs) or not bits & ~each.sources for each in values), True])
        return self._wide_excess[moved if vertex in values else moved & self._weighty].any(axis=0)

    @cached_property
    def _weighty(self) -> Any:
        added = np.square(-np.sort(-self._wide_excess, axis=1)) @ chances_by_rank(len(self._wide))
        return np.append(added[:-1] > _NO_MATTER * np.square(self.spreads[:-1]), True)

    @cached_property
    def _wide_excess(self) -> Array:
        return self.excess([self.wide(root) for root in self.roots], widened=True)

    def long_tails(self) -> list[tuple[Vertex, int]]:
        """The values whose unseen tails may hold much variance, each with the side of that tail."""
        found, tails = [], self.subject.tails
        most = _MOST_UNSEEN * (_WHEN_SEEN if tails.are_long else tails.slack)
        for value, middle, distances in zip(self.subject.values, *self._distances, strict=True):
            variance = np.square(distances[: int((1 - SELDOM) * self.size)]).mean()
            gaps = np.sort(np.nan_to_num(self.wide(value) - middle, posinf=0, neginf=0))
            for side in (1, -1):
                far = (side * gaps[::-side]).clip(0, 1e150)
                if (chances_by_rank(len(self._wide)) * np.square(far)).sum() > most * variance > 0:
                    found.append((value, side))
        return found
