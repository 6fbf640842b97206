"""The coordinates in which a posterior is sampled: discrete states, and normal scores."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from sgalang.engine.score_moves import levels_at
from sgalang.engine.stacked import StackedTape
from sgalang.symbolic import build
from sgalang.symbolic.distribution import is_standard_normal
from sgalang.symbolic.families import LOG_ROOT_TWO_PI
from sgalang.symbolic.network import outcome_count, stretch
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import BELOW_ONE, TINY, Vertex, in_order, leaves, rank


class Coordinates:
    """A point has a row for the code of each state, then one for the score of each scalar."""

    def __init__(self, log_weight: Vertex, discrete: bool = True) -> None:
        self.log_weight, self.order = log_weight, in_order([log_weight])
        readers: dict[Vertex, list[Vertex]] = defaultdict(list)
        for vertex in self.order:
            for arg in vertex.args:
                if not arg.args and arg.sources:
                    readers[arg].append(vertex)
        every = leaves(log_weight.sources)
        self._picking = [
            u
            for u in every
            if discrete and all(outcome_count(v) and v.args[0] is u for v in readers[u] or [u])
        ]
        picking = set(self._picking)
        self.states = [draw for u in self._picking for draw in sorted(readers[u], key=rank)]
        self.sizes = [outcome_count(draw) for draw in self.states]
        self.scalars = [u for u in every if u not in picking]
        normal = [len(readers[u]) == 1 and is_standard_normal(readers[u][0]) for u in self.scalars]
        self.is_normal = np.array(normal, dtype=bool)
        # A normal draw takes its score directly, which saves a round trip through the CDF.
        handles = (readers[u][0] if own else u for u, own in zip(self.scalars, normal, strict=True))
        self.inputs = [*self.states, *handles]
        self._levelled = len(self.states) + np.flatnonzero(~self.is_normal)
        ends = [_ends(readers[u]) for u in self._picking]
        widths = [build.greatest(build.subtract(stop, start), build.ZERO) for start, stop in ends]
        self.log_chance = build.add(build.ZERO, *map(build.log_weight, widths))  # of the states
        self._stretches = StackedTape([*(start for start, _ in ends), *widths], self.inputs)

    def given(self, points: Array, overwrite: bool = False) -> Array:
        """The values of `inputs`."""
        if not self._levelled.size:
            return points
        values = points if overwrite else points.copy()
        values[self._levelled] = levels_at(points[self._levelled])
        return values

    def by_scores(self, gradients: Array, points: Array) -> Array:
        """From derivatives by `inputs`."""
        scores = points[self._levelled]
        gradients[self._levelled] *= np.exp(-np.square(scores) / 2 - LOG_ROOT_TWO_PI)
        return gradients

    def log_chances(self, points: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(
                np.log(np.split(self._stretches(self.given(points)), 2)[1]).sum(axis=0)
            )

    def levels(self, points: Array, rng: np.random.Generator) -> Array:
        """A row for each of `leaves`: uniforms that give these points."""
        if not self.states:
            return levels_at(points)
        starts, widths = np.split(self._stretches(self.given(points)), 2)
        within = np.nan_to_num(starts + widths * rng.uniform(1e-3, 1 - 1e-3, starts.shape), nan=0.5)
        return np.vstack([within.clip(TINY, BELOW_ONE), levels_at(points[len(self.states) :])])

    @property
    def leaves(self) -> list[Vertex]:
        return [*self._picking, *self.scalars]


def _ends(draws: list[Vertex]) -> tuple[Vertex, Vertex]:
    """Of the interval in which their one source must lie, to give these draws their values."""
    starts, stops = [], []
    for draw in draws:
        low, high = zip(
            *(stretch(draw, v, draw.args[1:]) for v in range(outcome_count(draw))), strict=True
        )
        starts.append(build.lookup(draw, low))
        stops.append(build.lookup(draw, high))
    return build.greatest(*starts), build.least(*stops)
