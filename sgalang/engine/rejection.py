"""Rejection sampling from the prior, for a likelihood whose greatest value is known.

Published figures on a network of uncertain arrows are mostly of this kind. The draws are exact and
independent, and no mode can hide from them.
"""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np

from sgalang.engine.function import WorldFunction
from sgalang.engine.prior import PriorDraws
from sgalang.engine.sample import resampled
from sgalang.engine.shares import joined, taken
from sgalang.engine.sobol import REPLICATES, generator, power_of_two_below
from sgalang.engine.stored import STORED_BYTES, Read
from sgalang.engine.units import UnitDraw
from sgalang.symbolic.build import source
from sgalang.symbolic.tape import Array, Bindings
from sgalang.symbolic.vertex import Vertex

_FIRST = 256  # draws in each replicate
_SHARE_COST = 50.0
_LEAST_ACCEPTED, _FEWEST_ACCEPTED = 0.004, 12  # of a pilot's worlds: a part, and a count
_AT_ONCE = 2**20  # values
_UNITS, _JUDGED = (32, 64, 128, 256, 512, 1024), 256  # in each world; and worlds to judge them by
_NOISE = 0.01  # variance in the log likelihood, which widens a posterior by half as much
_UNSEEN = 1e-4  # of the units: so few may be missed, and must not matter


def accepted_draws(
    function: WorldFunction, worlds: Bindings, logs: Array, work: float
) -> AcceptedDraws | None:
    """`function` gives the log weight, which is `logs` in a pilot's worlds. Nothing if too dear."""
    with np.errstate(invalid="ignore"):
        chances = np.nan_to_num(np.exp(logs - function.outputs[0].high))
    if chances.mean() < max(_LEAST_ACCEPTED, _FEWEST_ACCEPTED / len(logs)):
        return None
    units = _units_needed(function, worlds, chances) if function.averages else 0
    if units is None:
        return None
    found = AcceptedDraws(function, float(chances.mean()), units)
    return found if found.cost * _FIRST * REPLICATES < work else None


def _units_needed(function: WorldFunction, worlds: Bindings, chances: Array) -> int | None:
    """Nothing if no count will do, or if rare units might hold much of an average."""
    likely = taken(worlds, resampled(chances, _JUDGED, generator(function.seed, "units")))
    draw, turns = UnitDraw(0, 0, 32), np.eye(len(function.averages) + 1)[1:, :, None]
    averages = function.averaged(likely, _JUDGED, draw)
    with np.errstate(invalid="ignore"):
        shifted = {
            each: averages[each][0] + turn * _UNSEEN * (each.args[0].high - each.args[0].low)
            for each, turn in zip(function.averages, turns, strict=True)
        }
        if not all(np.isfinite(rows).all() for rows in shifted.values()):
            return None
        [logs] = function.finish(likely, shifted, _JUDGED, draw)
        if not np.square(logs - logs[0]).mean(axis=1).sum() < _NOISE:
            return None
    for count in (each for each in _UNITS if each >= function.fewest_units):
        halves = function(likely, _JUDGED, UnitDraw(0, 0, count), refine=False).halves(0)
        with np.errstate(invalid="ignore"):
            if np.square((halves[0] - halves[1]) / 2).mean() < _NOISE:
                return count
    return None


class AcceptedDraws:
    method, weighs, efficiency, failure = "rejection sampling", True, 1.0, ""
    is_last_resort = False

    def __init__(self, function: WorldFunction, acceptance: float, units: int) -> None:
        leaves, name = function.leaves, function.leaves[0].data
        self._function, self._units, self._luck = copy(function), units, source(f"accepting {name}")
        self._function.quiet = True
        self._prior = PriorDraws([*leaves, self._luck], function.seed)
        self._rng, width = generator(function.seed, "rejection", repr(name)), self._prior.width
        drawing = 3 * width + _SHARE_COST * (width - len(leaves))
        self.cost = (function.world_cost + units * function.unit_cost + drawing) / acceptance
        self.most = power_of_two_below(max(STORED_BYTES / (8 * REPLICATES * width), _FIRST))
        self._size = power_of_two_below(
            min(max(_AT_ONCE / width, 256), _FIRST / acceptance / 2, 8192)
        )
        self._tried, self._count = [0] * REPLICATES, 0
        self._kept: list[dict[Vertex, Any]] = [{} for _ in range(REPLICATES)]

    def extend(self, count: int) -> None:
        while self._count < count:
            done, self._count = self._count, 2 * self._count or _FIRST
            for replicate, kept in enumerate(self._kept):
                parts = [kept] if kept else []
                while (size := sum(len(each[self._luck]) for each in parts)) < self._count:
                    parts.append(self._accepted(replicate))
                # Other draws have Sobol points of their own, which these must not be in step with.
                order = np.arange(size)
                self._rng.shuffle(order[done : self._count])
                kept |= taken({u: joined([each[u] for each in parts]) for u in parts[0]}, order)

    def block(
        self, replicate: int, start: int, count: int, span: int, read: Read
    ) -> tuple[dict[Vertex, Any], None, None]:
        self.extend(start + count)
        own, parts = slice(start, start + count), self._kept[replicate : replicate + span]
        wanted = (u for u in (self._function.leaves if read is None else read) if u in parts[0])
        return {u: joined([each[u][own] for each in parts]) for u in wanted}, None, None

    def _accepted(self, replicate: int) -> dict[Vertex, Any]:
        start, function = self._tried[replicate], self._function
        self._tried[replicate] += self._size
        worlds = self._prior(replicate, start, self._size)
        draw = UnitDraw(replicate, start // self._size, self._units)
        logs = function(worlds, self._size, draw, refine=False).full[0] - function.outputs[0].high
        return taken(worlds, np.flatnonzero(np.log(worlds[self._luck]) < logs))
