"""World values as a function of the leaves, with units sampled wherever an average is left."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sgalang.engine.faults import Names, trace, trace_rows
from sgalang.engine.rare.tilt import PICKER, Tilt
from sgalang.engine.sobol import Sobol
from sgalang.engine.unit_stages import stages_of
from sgalang.engine.units import UnitAverager, UnitDraw, noise_of
from sgalang.records import record
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Array, Bindings, Tape, Where
from sgalang.symbolic.vertex import Vertex, bits_of, in_order, leaves

_REFINEMENTS = 3  # each with four times the units
_TAIL_OF_ANY_LEVEL = 0.025
_UNSEEN = 0.01  # of the spread among worlds, in any one world
_DOUBT = 3.0  # a comparison is settled if moving its averages this many errors leaves it as it is


@record()
class Values:
    """A row for each output, and a column for each world."""

    full: Array
    sampled: Mapping[int, Array]  # by row: the same from each half of the units, if it reads any

    def halves(self, row: int) -> Array:
        full = self.full[row]
        return self.sampled.get(row % len(self.full), np.broadcast_to(full, (2, len(full))))


def _is_ready(is_given: Callable[[Vertex], bool] | None, vertex: Vertex) -> bool:
    """Whether it is an average, or is known before any."""
    return vertex.op.samples or not vertex.sampled or bool(is_given and is_given(vertex))


class WorldFunction:
    def __init__(
        self,
        outputs: Sequence[Vertex],
        seed: int,
        names: Names | None = None,
        tilt: Tilt | None = None,
        quiet: bool = False,
        is_given: Callable[[Vertex], bool] | None = None,
    ) -> None:
        """The `tilt` is of units. If it is `quiet`, a domain error is left as a NaN.

        A world value that `is_given` comes with the worlds, in place of the leaves beneath it.
        """
        self.outputs, self.seed, self.names, self.quiet = list(outputs), seed, names or {}, quiet
        self.leaves = leaves(bits_of(outputs))
        nesting: dict[Vertex, int] = {}
        for vertex in in_order(outputs, lambda vertex: vertex.sampled):
            deepest = max((nesting.get(arg, 0) for arg in vertex.args), default=0)
            nesting[vertex] = deepest + (vertex.op.samples)
        self.averages = [vertex for vertex in nesting if vertex.op.samples]
        noise = noise_of(self.averages)
        tilt = tilt if tilt and tilt.space.bits & bits_of(noise) else None
        self.tilt = tilt
        depths = range(1, max(nesting.values(), default=0) + 1)
        levels = [[v for v in self.averages if nesting[v] == depth] for depth in depths]
        # A tilt moves the noise as it was written, and a domain error is traced through that.
        merges = not (tilt or any(each.checked for each in self.averages))
        stages = stages_of(levels, merges)
        read = [vertex for stage in stages for vertex in stage.pooled] if merges else noise
        noise = leaves(bits_of(read) | (tilt.space.bits if tilt else 0))
        sobol = Sobol([f"unit {u.data}" for u in noise] + [PICKER] * bool(tilt), seed)
        ready = Where(partial(_is_ready, is_given))
        self._stages = [
            (Tape(stage.inputs, ready), UnitAverager(level, stage, sobol, noise, seed, tilt))
            for level, stage in zip(levels, stages, strict=True)
        ]
        self._last = Tape(outputs, ready)
        ranks = [v.args[2] for v in self.averages if v.op is ops.QUANTILE]
        tails = (min(v.low, 1 - v.high) if v.constant else _TAIL_OF_ANY_LEVEL for v in ranks)
        tail = max(min(tails, default=1), 1e-5)
        # Some must lie past a quantile, and some in each rare region.
        fewest = max(8 / tail, 48 + 16 * tilt.size if tilt else 0)
        self.fewest_units = 1 << math.ceil(math.log2(fewest))
        self.unit_cost = sum(stage.cost for _, stage in self._stages)
        self.pool_cost = sum(stage.pool.cost for _, stage in self._stages)  # which worlds share
        jumps = [
            v
            for v in nesting
            if v.sampled and not v.unit and (v.op is ops.COMPARE or _is_condition(v))
        ]
        self._jumps = Tape(jumps, ready) if jumps else None
        later = [*(tape for tape, _ in self._stages), self._last]
        # The later tapes all start from these, so no draw is worked out twice.
        self._plain = list({v: None for tape in later for v in tape.inputs if not v.op.samples})
        self._first = Tape(self._plain, Where(is_given) if is_given else ())
        self.inputs = self._first.inputs
        self.world_cost = sum(tape.cost for tape in (self._first, *later))
        self.overhead = self._first.overhead + self._last.overhead
        self.has_jumps = bool(jumps)
        self._ranked = [vertex for vertex in self.averages if vertex.op is ops.QUANTILE]
        self._conditions = np.array([vertex.op is ops.RECIP for vertex in jumps])

    def __call__(self, worlds: Bindings, size: int, draw: UnitDraw, refine: bool = True) -> Values:
        """With `refine`, worlds in which unit noise could tip a comparison get more units."""
        plain = self._plain_values(worlds)
        averages = self._averaged(plain, size, draw)
        found = self._values(worlds, plain, averages, size, draw)
        unsure, own = np.arange(size), plain
        for step in range(_REFINEMENTS if refine and (self._jumps or self._ranked) else 0):
            unsure = unsure[self._unsettled(own, averages, len(unsure))]
            if not 0 < unsure.size * 4**step <= 2 * size + 64:  # more units are not settling them
                break
            part, own = (
                {v: value[unsure] if value.shape else value for v, value in each.items()}
                for each in (worlds, plain)
            )
            draw = replace(draw, count=4 * draw.count, span=1)
            averages = self._averaged(own, len(unsure), draw)
            surer = self._values(part, own, averages, len(unsure), draw)
            for row, halves in surer.sampled.items():
                found.full[row, unsure], found.sampled[row][:, unsure] = surer.full[row], halves
        return found

    def allows_single(self, worlds: Bindings, size: int) -> bool:
        """Whether units in single precision move no output by a visible part of its spread."""
        if self.tilt or self._ranked or not self.averages:
            return False
        plain = self._plain_values(worlds)
        wide, narrow = (
            self._values(worlds, plain, self._averaged(plain, size, draw), size, draw).full
            for draw in (UnitDraw(0, 0, 8), UnitDraw(0, 0, 8, single=True))
        )
        with np.errstate(all="ignore"):
            spreads = np.abs(wide - np.median(wide, axis=1, keepdims=True)).mean(axis=1)
            close = np.abs(wide - narrow).max(axis=1) <= _UNSEEN * spreads
        return bool(close.all() and ((wide == 0) == (narrow == 0)).all())

    def averaged(self, worlds: Bindings, size: int, draw: UnitDraw) -> dict[Vertex, Array]:
        return self._averaged(self._plain_values(worlds), size, draw)

    def finish(self, worlds: Bindings, averages: Bindings, size: int, draw: UnitDraw) -> Array:
        """The outputs, for each row of `averages`. The first rows are the real ones."""
        found = self._values(worlds, self._plain_values(worlds), averages, size, draw)
        rows = np.repeat(found.full[:, None], len(averages[self.averages[0]]), axis=1)
        for row, others in found.sampled.items():
            rows[row, 1:] = others
        return rows

    def _plain_values(self, worlds: Bindings) -> Bindings:
        return dict(zip(self._plain, self._first(worlds), strict=True))

    def _averaged(self, plain: Bindings, size: int, draw: UnitDraw) -> dict[Vertex, Array]:
        averages: dict[Vertex, Array] = {}
        for tape, stage in self._stages:
            known = {**plain, **{vertex: rows[0] for vertex, rows in averages.items()}}
            inputs = dict(zip(stage.inputs, tape(known), strict=True))
            averages |= zip(stage.averages, stage(inputs, size, draw), strict=True)
        return averages

    def _values(
        self, worlds: Bindings, plain: Bindings, averages: Bindings, size: int, draw: UnitDraw
    ) -> Values:
        """A domain error is raised, but not where the last output, a log weight, is `-inf`."""
        full, sampled = np.empty((len(self.outputs), size)), {}
        for row, value in enumerate(self._last({**plain, **averages})):
            if averages and self.outputs[row].sampled:
                rows = np.broadcast_to(value, averages[self.averages[0]].shape)
                value, sampled[row] = rows[0], rows[1:].copy()
            full[row] = value
        if suspect := [
            v
            for v, row in zip(self.outputs, full, strict=True)
            if v.checked and not self.quiet and np.isnan(row).any()
        ]:
            known = {**worlds, **{vertex: rows[0] for vertex, rows in averages.items()}}
            self._trace(suspect, known, size, draw, full[-1] != -np.inf)
        return Values(full, sampled)

    def _trace(
        self, outputs: Sequence[Vertex], known: Bindings, size: int, draw: UnitDraw, wanted: Any
    ) -> None:
        def inside(average: Vertex, bad: Any) -> None:
            bad = np.broadcast_to(bad, size)
            if average.op is ops.ROW_SUM:
                trace_rows(average, known, self.names, bad)
            for _, stage in self._stages:
                if average in stage.averages:
                    stage.trace(average, known, bad, draw, self.names)

        trace(outputs, known, self.names, inside, wanted)

    def _unsettled(self, plain: Bindings, averages: dict[Vertex, Array], size: int) -> Any:
        unranked = np.any([np.isnan(averages[v]).any(axis=0) for v in self._ranked], axis=0)
        if not self._jumps:
            return unranked
        with np.errstate(invalid="ignore"):
            moved = {
                v: rows[0] + np.outer([0, _DOUBT, -_DOUBT], rows[1] - rows[0])
                for v, rows in averages.items()
            }
        jumps = np.array(
            [np.broadcast_to(each, (3, size)) for each in self._jumps({**plain, **moved})]
        )
        tipped = np.nan_to_num(jumps[~self._conditions], nan=-1)
        unmet = jumps[self._conditions]
        return np.asarray(
            unranked
            | (tipped != tipped[:, :1]).any(axis=(0, 1))
            | (~(unmet > 0) | np.isinf(unmet)).any(axis=(0, 1))
        )


def _is_condition(vertex: Vertex) -> bool:
    """Whether it divides by the share that meets a condition, which few units may put at 0."""
    return vertex.op is ops.RECIP and vertex.args[0].op is ops.AVERAGE and vertex.args[0].low >= 0
