"""Averages over sampled units, for each of some worlds.

Worlds take turns with a pool of sets of units, each set a Sobol net. What only noise moves is
worked out once for the pool, and what only worlds move is handed in.
"""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sgalang.engine.faults import Names, trace
from sgalang.engine.rare.tilt import FAINT, Tilt
from sgalang.engine.sobol import REPLICATES, Sobol, generator
from sgalang.engine.unit_pool import UnitPool
from sgalang.engine.unit_quantiles import unit_quantiles
from sgalang.engine.unit_stages import HOW, Stage
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import BLOCK, Array, Bindings
from sgalang.symbolic.vertex import Vertex, bits_of, leaves, make, noise_bits

SETS = 64  # of units, for one replicate's block of worlds
_POOL = 2**17  # units in all the sets together, at most
_MOST_POOLED = 2**19  # values of recent sets that are kept
_WEIGHT = make(ops.SEALED, (build.ONE,))  # no graph reads it: it names the weights of a tilt
_DEAR, _MOST_REMEMBERED = 500, 2**22  # work for each value read or given; values
# A decision often asks again for a query's averages, in the same worlds.
_remembered: WeakKeyDictionary[Vertex, dict[Hashable, list[Array]]] = WeakKeyDictionary()
_FLOATS = np.ndarray, np.floating
_LONG = 128  # from this many units on they make the inner loop, and below it the worlds do


@record()
class UnitDraw:
    """Which units to use. Each `position` has fresh ones."""

    replicate: int
    position: int
    count: int  # in each world; a power of 2
    sets: int = SETS  # with 1, all worlds have the same units, and their differences are precise
    single: bool = False  # whether single precision will do
    span: int = 1  # replicates whose worlds lie one after another; no two of them share a set


class UnitAverager:
    def __init__(
        self,
        averages: Sequence[Vertex],
        stage: Stage,
        sobol: Sobol,
        noise: Sequence[Vertex],
        seed: int,
        tilt: Tilt | None,
    ) -> None:
        self.averages = averages
        self._sobol, self._noise, self._seed, self._tilt = sobol, noise, seed, tilt
        self.inputs, self._tape = stage.inputs, stage.tape
        self.pool = UnitPool(stage.pooled, noise, tilt)
        # A search, or the variants of some worlds, ask for the same units again and again.
        self._pools: dict[Hashable, list[Any]] = {}
        self._pooled_values = 0
        self.cost = self._tape.cost + sum(map(_cost, averages)) + 2 * len(averages) * bool(tilt)

    def __call__(self, worlds: Bindings, size: int, draw: UnitDraw) -> list[Array]:
        """For each average, rows for all the units, for their first half, and for their second."""
        if self._tilt or self.cost * draw.count < _DEAR * (len(worlds) + len(self.averages)):
            return self._averaged(worlds, size, draw)
        inputs = hashlib.blake2b(b"".join(np.asarray(each).tobytes() for each in worlds.values()))
        names = tuple(each.key for each in (*self.averages, *self._noise))
        key, known = (
            (names, self._seed, size, draw, inputs.digest()),
            _remembered.setdefault(self.averages[0], {}),
        )
        if key not in known:
            if len(known) * size * len(self.averages) > _MOST_REMEMBERED:
                return self._averaged(worlds, size, draw)
            known[key] = self._averaged(worlds, size, draw)
        return known[key]

    @np.errstate(invalid="ignore")
    def _averaged(self, worlds: Bindings, size: int, draw: UnitDraw) -> list[Array]:
        if draw.span > 1:  # worlds take turns with the sets, so the replicates are interleaved
            turned = {v: _transposed(x, draw.span) for v, x in worlds.items()}
            found = self._averaged(turned, size, replace(draw, span=1))
            return [_transposed(each, size // draw.span) for each in found]
        results = np.zeros((len(self.averages), 3, size))
        for part, axis, count, bindings in self._blocks(worlds, size, draw, self.pool):
            how = partial(self._sum_up, results[:, :, part], axis, count, bindings.get(_WEIGHT))
            self._tape(bindings | {HOW: how}, draw.single)
        if draw.single and not np.isfinite(results).all():
            return self._averaged(worlds, size, replace(draw, single=False))
        for average, result in zip(self.averages, results, strict=True):
            if average.op is ops.AVERAGE:
                result[0] = (result[1] + result[2]) / 2
                if self._tilt:  # the weights' sum is rounded
                    result.clip(average.low, average.high, out=result)
        return list(results)

    def _sum_up(
        self, results: Array, axis: int, count: int, weights: Any, at: int, args: Sequence[Any]
    ) -> None:
        average, rows = self.averages[at], list(args)
        ranks = average.op is ops.QUANTILE
        if self._tilt:
            rows[ranks] = rows[ranks] * weights
            if average.checked:
                rows[0] = np.where(np.isnan(rows[0]) & (weights < FAINT), 0, rows[0])
        if ranks:
            by_world = [each if axis else each.T for each in np.broadcast_arrays(*rows)]
            results[at] = unit_quantiles(by_world, average.args[1].binary and not self._tilt)
        else:
            units = rows[0].T if axis else rows[0]
            halves = units.reshape(2, len(units) // 2, -1)  # `sum` is slow along short rows
            results[at, 1:] += np.einsum("hun->hn", halves) * (2 / count)

    def trace(
        self, average: Vertex, worlds: Bindings, bad: Any, draw: UnitDraw, names: Names
    ) -> None:
        """Raise the fault, if it is one, behind the NaNs that `bad` marks."""
        worlds = {v: _transposed(x, draw.span) for v, x in worlds.items()}
        bad = _transposed(bad, draw.span)
        for part, axis, _, bindings in self._blocks(
            worlds,
            len(bad),
            replace(draw, single=False),
            UnitPool(self._noise, self._noise, self._tilt),
        ):
            if bad[part].any():
                trace(average.args, bindings, names, wanted=np.expand_dims(bad[part], axis))

    def _blocks(
        self, worlds: Bindings, size: int, draw: UnitDraw, pool: UnitPool
    ) -> Iterator[tuple[slice, int, int, dict[Vertex, Any]]]:
        count, kind = draw.count, np.float32 if draw.single else np.float64
        sets = min(draw.sets, max(draw.span, _POOL // count), 1 << (size.bit_length() - 1))
        whole = any(average.op is ops.QUANTILE for average in self.averages)
        piece = count if whole else min(count, _POOL)
        axis = int(count >= _LONG)
        width = max(1, BLOCK * (1 + draw.single) // piece)
        worlds = {v: x.astype(kind) if isinstance(x, _FLOATS) else x for v, x in worlds.items()}
        # Many worlds take turns with all the sets. With many units, a few sets are made at a time.
        at_once = min(sets, width)
        for offset, low in product(range(0, count, piece), range(0, sets, at_once)):
            rows = self._pooled(pool, draw, sets, range(low, low + at_once), offset, piece)
            if 1 < sets < min(width, size):
                turns = -(-min(width, size) // sets)
                rows = [np.tile(each, (turns, 1) if axis else turns) for each in rows]
            for first in range(low, size, max(width, sets)):
                part = slice(first, min(first + width, size))
                own = slice(part.stop - first) if sets > 1 else slice(None)
                bindings = {
                    v: each[own] if axis else each[:, own]
                    for v, each in zip([*pool.values, _WEIGHT], rows, strict=False)
                }
                for vertex, value in worlds.items():
                    bindings[vertex] = (
                        (value[part, None] if axis else value[None, part]) if value.shape else value
                    )
                yield part, axis, count, bindings

    def _pooled(
        self, pool: UnitPool, draw: UnitDraw, sets: int, which: range, offset: int, piece: int
    ) -> list[Any]:
        """For a `piece` of the units in some of the sets."""
        if known := self._pools.get(key := (pool, draw, sets, which, offset)):
            return known
        order = generator(self._seed, draw.replicate, draw.position, draw.count).permutation(sets)
        start = (draw.position * SETS * REPLICATES * draw.count + offset) % 2**30
        firsts, steps = self._sobol.in_sets(draw.replicate, start, sets, piece)
        rows = pool(firsts[:, order[which]], steps, int(draw.count >= _LONG), draw.single)
        self._pooled_values += (size := len(rows) * len(which) * piece)
        if self._pooled_values > _MOST_POOLED:
            self._pools, self._pooled_values = {}, size
        self._pools[key] = rows
        return rows


def _transposed(values: Any, rows: int) -> Any:
    """Its last axis, read by columns as a table of so many rows."""
    if not isinstance(values, np.ndarray):
        return values[_transposed(np.arange(values.shape[0]), rows)] if values.shape else values
    table = values.reshape(*values.shape[:-1], rows, -1) if values.shape else values[None, None]
    return table.swapaxes(-1, -2).reshape(values.shape)


def _cost(average: Vertex) -> float:
    return 1 if average.op is ops.AVERAGE else 20 if average.args[1].binary else 100


def noise_of(averages: Sequence[Vertex]) -> list[Vertex]:
    return leaves(bits_of(arg for average in averages for arg in average.args) & noise_bits())
