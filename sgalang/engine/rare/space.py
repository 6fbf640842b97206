"""The leaves that may be moved, as scores that are about standard normal in ordinary worlds."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from sgalang.engine.rare.levels import cost_of, levels_in, movable, with_levels
from sgalang.engine.rare.regions import Scores, level_of, score_of
from sgalang.engine.stored import REACH
from sgalang.records import record
from sgalang.symbolic.tape import Array, Bindings
from sgalang.symbolic.vertex import Vertex, bits_of

_MOST_WHOLE = 32  # with more leaves, those that are not read only follow those that are
_LONG_ROW = 8192
_BEND = 2.0  # scores are drawn in from about here: a posterior may have the tails of a t


class Likelihood(Protocol):
    log_weight: Vertex
    leaves: list[Vertex]
    cost: float

    def __call__(self, worlds: Bindings, size: int) -> Array: ...


class Nested(Protocol):
    bits: int
    cost: float

    def standardised(self, scores: Array) -> Array: ...

    def restored(self, points: Array) -> tuple[Array, Array]: ...


class Whitened:
    """The draws of one fitted posterior. Its density is known, up to a constant."""

    def __init__(
        self,
        likelihood: Likelihood,
        read: int,
        draws: Callable[[], Bindings],
        counted: bool,
        nested: Nested | None,
    ) -> None:
        """If it is `counted`, a moved world is later weighted by its own likelihood."""
        self._likelihood, self.counted, self.nested = likelihood, counted, nested
        self.log_weight = likelihood.log_weight
        self.moving = movable(likelihood.leaves)
        shared = [u for u in self.moving if not (nested and u.sources & nested.bits)]
        moved = read | bits_of(shared if len(shared) <= _MOST_WHOLE else ())
        self._own = [at for at, leaf in enumerate(self.moving) if leaf.sources & moved]
        self.leaves = [self.moving[at] for at in self._own]
        self._draws, self.cost = draws, likelihood.cost + 40 * len(self.moving)
        self.cost += cost_of(self.moving) + (nested.cost if nested else 0)

    @cached_property
    def _frame(self) -> tuple[Array, Array, Array]:
        """The centre, the matrix that whitens, and how each leaf moves with the whitened scores."""
        draws, self._draws = self._draws(), dict  # what made them need not travel to a cluster
        points = self.points(draws)
        own, centre = self._own, points.mean(axis=1)
        points = (points - centre[:, None]) / math.sqrt(points.shape[1])
        spreads, axes = np.linalg.eigh(points[own] @ points[own].T)
        roots = np.sqrt(spreads.clip(1e-14 * spreads.max() + 1e-30))
        whitening = axes / roots @ axes.T
        slopes = points @ (whitening @ points[own]).T
        noise = np.linalg.norm(points, axis=1, keepdims=True) / math.sqrt(points.shape[1])
        slopes[np.abs(slopes) < 3 * noise] = 0
        slopes[own] = axes * roots @ axes.T
        return centre[own, None], whitening, slopes

    def scores(self, worlds: Bindings) -> Scores:
        bent = _BEND * np.arcsinh(self._white(self.points(worlds)) / _BEND)
        return dict(zip(self.leaves, bent, strict=True))

    def moved(self, worlds: Bindings, scores: Scores) -> Scores:
        points = self.points(worlds)
        return with_levels(self.moving, level_of(self._shifted(points, scores)[0]))

    def points(self, worlds: Bindings) -> Array:
        scores = score_of(np.array(levels_in(worlds, self.moving)))
        return self.nested.standardised(scores) if self.nested else scores

    def log_density(self, worlds: Bindings, points: Array, scores: Scores) -> tuple[Array, Array]:
        """Where `scores` move these points to, over that of standard normal scores.

        Also the log likelihood, which is a part of it.
        """
        points, log_volume = self._shifted(points, scores)
        own = np.array([scores[u] for u in self.leaves])
        moved = with_levels(self.moving, level_of(points))
        likelihood = self._likelihood({**worlds, **moved}, points.shape[1])
        logs = likelihood + log_volume - np.square(points).sum(axis=0) / 2
        logs += (np.square(own) / 2 + np.log(np.cosh(own / _BEND))).sum(axis=0)
        within = ((points > REACH[0]) & (points < REACH[1] + 0.5)).all(axis=0)
        return np.where(within & ~np.isnan(logs), logs, -np.inf), likelihood

    def _shifted(self, points: Array, scores: Scores) -> tuple[Array, Any]:
        """The leaves' own scores, and the log of the volume that each point takes up among them."""
        wanted = _BEND * np.sinh(np.array([scores[leaf] for leaf in self.leaves]) / _BEND)
        points = points + self._frame[2] @ (wanted - self._white(points))
        return self.nested.restored(points) if self.nested else (points, 0.0)

    def _white(self, points: Array) -> Array:
        centre, whitening, _ = self._frame
        return np.asarray(whitening @ (points[self._own] - centre))


@record(eq=False)
class Space:
    free: Sequence[Vertex]  # uniform in ordinary worlds
    fitted: Sequence[Whitened] = ()

    @cached_property
    def leaves(self) -> list[Vertex]:
        return [*self.free, *(leaf for each in self.fitted for leaf in each.leaves)]

    @cached_property
    def bits(self) -> int:
        """Of all the leaves that it reads."""
        return bits_of([*self.free, *(each.log_weight for each in self.fitted)])

    @property
    def moving(self) -> list[Vertex]:
        """Those that it reads to move a world, and not to weigh it."""
        return [*self.free, *(leaf for each in self.fitted for leaf in each.moving)]

    @property
    def cost(self) -> float:
        """Of moving one world, and of its density."""
        return 40 * len(self.free) + cost_of(self.free) + sum(each.cost for each in self.fitted)

    def within(self, bits: int) -> Space:
        fitted = [each for each in self.fitted if bits_of(each.leaves) & bits]
        return Space([leaf for leaf in self.free if leaf.sources & bits], fitted)

    def scores(self, worlds: Bindings) -> Scores:
        found = dict(
            zip(self.free, _converted(score_of, levels_in(worlds, self.free)), strict=True)
        )
        for each in self.fitted:
            found |= each.scores(worlds)
        return found

    def moved(self, worlds: Bindings, scores: Scores) -> dict[Vertex, Any]:
        found = {
            **worlds,
            **with_levels(self.free, _converted(level_of, [scores[u] for u in self.free])),
        }
        for each in self.fitted:
            found |= each.moved(worlds, scores)
        return found

    def log_density(self, worlds: Bindings, scores: Scores) -> tuple[Any, Any]:
        """Over that of standard normal scores; and the log likelihood that is counted again."""
        each = [
            (one.counted, *one.log_density(worlds, one.points(worlds), scores))
            for one in self.fitted
        ]
        return sum(log for _, log, _ in each), sum(own for counted, _, own in each if counted)


def _converted(convert: Callable[[Array], Array], rows: Sequence[Array]) -> Iterable[Array]:
    """Short rows are joined, since a call costs as much as a thousand values."""
    return convert(np.array(rows)) if rows and len(rows[0]) < _LONG_ROW else map(convert, rows)
