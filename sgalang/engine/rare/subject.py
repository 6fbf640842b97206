"""What is searched: some values, and the ordinary worlds or units in which they are taken."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sgalang.engine.function import WorldFunction
from sgalang.engine.rare.levels import levels_in
from sgalang.engine.rare.regions import Scores
from sgalang.engine.rare.space import Space
from sgalang.engine.rare.tilt import Tilt
from sgalang.engine.shares import taken
from sgalang.engine.units import UnitDraw
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic.tape import Bindings, Tape
from sgalang.symbolic.vertex import Vertex, bits_of, noise_bits, reachable

_UNITS, _FOR_STEPS, _WORK = 32, 512, 4e4  # units in each world; and work for the latter


def averages_in(values: Sequence[Vertex]) -> list[Vertex]:
    return [v for v in reachable(values, lambda vertex: vertex.sampled) if v.op.samples]


def size_of(pool: Bindings) -> int:
    return int(next(iter(pool.values())).shape[0])


@record()
class Tails:
    """How closely to look into the values' smooth tails."""

    are_long: bool = False  # as a larger sample has shown
    slack: float = 1.0  # they may hold so many times the usual variance, if only means are wanted


@record(eq=False)
class Subject:
    """Among units, `pool` also has the averages that the values read."""

    values: Sequence[Vertex]
    pool: Bindings  # all equally likely, but for the likelihood
    space: Space
    seed: int
    log_likelihood: Vertex = build.ZERO
    among_units: bool = False
    unit_tilt: Tilt | None = None
    tails: Tails = field(default_factory=Tails)
    sees_steps: bool = False  # with units enough to meet what only one in a hundred does
    stated: Mapping[Vertex, Vertex] = field(default_factory=dict)  # each value before conditioning

    @cached_property
    def size(self) -> int:
        return size_of(self.pool)

    def enters(self, vertex: Vertex) -> bool:
        return not vertex.op.over_units if self.moves_worlds else vertex.unit

    @cached_property
    def moves_worlds(self) -> bool:
        return not self.among_units or bool(self.space.bits & ~noise_bits())

    @property
    def may_miss_a_step(self) -> bool:
        """Whether a loss may need units that are too common to be sought, and yet not be met."""
        losses = (value for value in self.values if not value.binary)
        return not (self.sees_steps or self.among_units) and any(each.sampled for each in losses)

    def inputs_of(self, averages: Sequence[Vertex], seen: set[Vertex]) -> list[Vertex]:
        """The world values that their units read, in which a gate may lie as well as outside them.

        Those already `seen` are left out, since each average along a chain reads all before it.
        """
        roots = (arg for each in averages if each.op.samples for arg in each.args)
        found = set(
            reachable(() if self.among_units else roots, lambda v: v.unit and v not in seen)
        )
        new = [v for v in found - seen if not v.unit and not v.constant]
        seen |= found
        return sorted(new, key=lambda vertex: vertex.key)

    def with_breaks(self) -> Subject:
        """For a search, which reads the levels of the pool's shares at every move."""
        names = [name for name in self.space.moving if name.args]
        levels = dict(zip(names, levels_in(self.pool, names), strict=True))
        return replace(self, pool={**self.pool, **levels})

    def worlds(self, places: Any, bits: int = -1) -> dict[Vertex, Any]:
        """Those of the pool, as far as values that read these bits need them."""
        return taken({v: row for v, row in self.pool.items() if v.args or v.sources & bits}, places)

    def moved(self, scores: Scores, places: Any) -> dict[Vertex, Any]:
        """Those of the pool, with these scores."""
        return self.space.within(bits_of(scores)).moved(self.worlds(places), scores)


class Reader:
    """Values in any worlds, however absurd: a domain error is only a NaN.

    All worlds have the same units, so that a value is a function of its world alone.
    """

    def __init__(
        self,
        subject: Subject,
        values: Sequence[Vertex],
        given: Sequence[Vertex] = (),
        shifts: Bindings | None = None,
    ) -> None:
        found = reachable(values, lambda vertex: vertex.sampled and not vertex.op.samples)
        averages = [vertex for vertex in found if vertex.op.samples]
        self._tape = Tape(values, {*averages, *given}, shifts)
        self.cost, self.overhead = self._tape.cost, self._tape.overhead
        self._averaged: Callable[[Bindings, int, UnitDraw], Bindings] | None = None
        if averages and not subject.among_units:
            function = WorldFunction(averages, subject.seed, tilt=subject.unit_tilt)
            self._averaged = function.averaged
            more = min(_FOR_STEPS, _WORK / function.unit_cost) * subject.sees_steps
            units = max(function.fewest_units, 1 << int(math.log2(max(more, _UNITS))))
            self._draw = UnitDraw(0, 0, units, 1)
            self.cost += function.world_cost + self._draw.count * function.unit_cost

    def __call__(self, worlds: Bindings, size: int) -> list[Any]:
        if self._averaged:
            averages = self._averaged(worlds, size, self._draw)
            worlds = {**worlds, **{vertex: rows[0] for vertex, rows in averages.items()}}
        return [row if row.shape else np.full(size, row) for row in self._tape(worlds)]
