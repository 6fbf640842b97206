"""A value in some worlds, and again with one bundle of draws at a time taken from other worlds.

All the variants of a world have the same units, so an input that does nothing changes nothing.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from sgalang.engine import (
    Posterior,
    Sobol,
    UnitDraw,
    WorldFunction,
    cells_of,
    generator,
    normalised,
    power_of_two_below,
    resampled,
)
from sgalang.priorities.dependence import Bundle
from sgalang.priorities.lock_step import Turns, in_lock_step
from sgalang.priorities.partners import partners_of
from sgalang.priorities.scales import VarianceScale
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Array, Bindings, Tape, Where
from sgalang.symbolic.vertex import Vertex, bits_of, leaves

_POOL, _AT_ONCE = 4, 16
_DEAR_CALL = 5e5


@record()
class Swapped:
    """A column for each world."""

    values: Array
    weights: Array  # about 1 on average; they undo the picking
    donors: Array  # the value in the world that gave the draws
    signals: Array
    variants: dict[Bundle | None, Array]  # None redraws all but the model; NaN where it could not
    noise: Array  # with few units: half the gap between their halves' values
    variant_noise: dict[Bundle | None, Array]
    pulls: dict[Bundle | None, Array]  # how many times as often as the world its variant is drawn


@record()
class _Owners:
    by_last_bit: dict[int, Bundle]

    def __call__(self, vertex: Vertex) -> Bundle:
        return self.by_last_bit[vertex.sources.bit_length()]

    def is_sole(self, vertex: Vertex) -> bool:
        return bool(vertex.sources) and not (vertex.sampled or vertex.sources & ~self(vertex).bits)


class Swaps:
    """An assumption that stands alone is not swapped but reversed, which tells far more."""

    def __init__(
        self,
        posterior: Posterior,
        value: Vertex,
        bundles: Sequence[Bundle],
        signals: Mapping[str, Sequence[Vertex]],
        units: int,
        scale: VarianceScale,
        thinned: bool = False,
    ) -> None:
        """`thinned` units are too few for their noise to be ignored, so it is measured."""
        self._thinned = thinned
        every = [vertex for each in signals.values() for vertex in each]
        places = iter(range(len(every)))
        self.rows = {name: [next(places) for _ in each] for name, each in signals.items()}
        self.job = job = posterior.job([value, *every], 1)
        job.try_single()
        self.tilt = tilt = job.tilts.worlds
        # Without a tilt, a series that stands alone has its share from donors, not dear signals.
        alone = (
            e for b in bundles if not (b.dependent or tilt) for e in b.members if e.members[1:]
        )
        unread = {row for each in alone for row in self.rows[each.name]}
        read = [build.ZERO if row in unread else v for row, v in enumerate(job.outputs[1:])]
        self._weight = job.function_of(job.function.outputs[-1:])
        self._likelihood = job.function_of([job.log_likelihood if tilt else build.ZERO])
        self._bundles, self._units = bundles, units or 64 * bool(job.function.averages)
        if job.tilts.units:
            self._units = max(self._units, job.function.fewest_units)
        moved = -1 if tilt else bits_of(job.outputs)
        owner = _Owners(
            {u.sources.bit_length(): b for b in bundles for u in leaves(b.bits & moved)}
        )
        self._value = WorldFunction(
            job.outputs[:1], job.seed, None, job.tilts.units, True, _is_of_worlds
        )
        # What one bundle alone moves is worked out once, and variants only pick among its values.
        # Up to the units, only what a swap reaches is then worked out for each variant.
        self._inputs = Tape(self._value.inputs, Where(owner.is_sole))
        self._tilted = leaves(job.log_likelihood.sources | tilt.space.bits) if tilt else []
        self._owners = {vertex: owner(vertex) for vertex in (*self._inputs.inputs, *self._tilted)}
        self._signals = job.function_of(read, self._owners.__contains__)
        self._parts = Tape(list(self._owners))
        self._moved: dict[int, tuple[list[Vertex], Tape]] = {}  # the parts that some bits move
        self._leaves = {leaf: owner(leaf) for leaf in leaves(bits_of(self._owners))}
        # Weighted worlds are resampled from this many times as many, so that any two can be paired.
        efficiency = 1 if job.resamples else math.prod(fit.efficiency for fit in job.fits)
        self._spare = (
            power_of_two_below(3 / efficiency) if self._weight.leaves or efficiency < 1 else 1
        )
        # One more dimension of the same net stands in for a lone draw, and beats a shuffle.
        drawn = job.function.leaves
        plain = not job.fits and all(leaf.op is ops.SOURCE for leaf in drawn)
        names = [*(leaf.data for leaf in drawn), *["the tilt's"] * bool(tilt), "a fresh draw"]
        self._sobol = Sobol(names, job.seed) if plain else None
        # Where a few worlds hold much of the variance, they are picked out from among many.
        picks = scale.kurtosis > 5 and len(bundles) > 4 and not job.fits and not tilt
        self.pool = _POOL if picks else 1
        self._scale = scale
        # A call of a long recurrence is dear however few its worlds, so replicates share calls.
        shared = all(leaf.op is ops.SOURCE for leaf in drawn)
        self.shares_calls = shared and self._inputs.overhead + self._parts.overhead > _DEAR_CALL
        self.fewest = 256 if job.fits or tilt else 16
        self.most = max(job.most // self._spare, 16)
        self.variant_cost = self._inputs.cost + self._cost(self._value) + len(self._owners) + 30
        self.variant_cost += tilt.cost if tilt else 0
        self.world_cost = self.pool * (self.variant_cost + self._cost(self._signals))
        self.world_cost += (self.pool + 1) * self._parts.cost
        self.world_cost += self._spare * (
            self._cost(self._weight) + 5 * len(job.function.leaves) + job.stored_cost
        )

    def prepare(self, count: int) -> None:
        self.job.prepare(count * self._spare)

    def __call__(
        self, replicates: range, start: int, count: int, wanted: Sequence[Bundle | None]
    ) -> list[Swapped]:
        return in_lock_step([self._swapped(each, start, count, wanted) for each in replicates])

    def _swapped(
        self, replicate: int, start: int, count: int, wanted: Sequence[Bundle | None]
    ) -> Turns[Swapped]:
        rng = generator(self.job.seed, "swaps", replicate, start)
        draw = UnitDraw(replicate, start // count, self._units, min(count, 64), self.job.single)
        size = count * self.pool
        worlds, logs = self._worlds(replicate, start * self.pool, size, draw, rng)
        level = float(logs.min())  # a likelihood has any constant
        tilted = np.exp((logs - level).clip(-300, 300))
        parts = dict(zip(self._owners, (yield self._parts, worlds), strict=True))
        signals = self._signals(worlds | parts, size, draw).full
        inputs = yield self._inputs, parts
        pooled, noise = self._evaluated(inputs, 1, size, draw)
        values, own, mean_pull = pooled, np.arange(count), 1.0
        if self.pool > 1:
            picking = self._pull(pooled)
            own, mean_pull = resampled(picking, count, rng), float(picking.mean())
            values, noise = self._evaluated([each[own] for each in inputs], 1, count, draw)
        partners = partial(partners_of, shuffle=rng.random(size), weights=1 / tilted)
        anyone = partners(np.zeros(size, dtype=np.intp))
        alike = {
            b: self._alike(b, signals, partners, anyone)[own]
            for b in self._bundles
            if None in wanted
        }
        donors, signals = anyone[own], signals[:, own]
        fresh = self._sobol and self._sobol.points(replicate, start, count)[-1]
        others = yield from self._others(
            wanted, worlds, donors, signals, fresh, rng.uniform(1e-9, 1, count)
        )
        variants: dict[Bundle | None, Array] = {}
        noises: dict[Bundle | None, Array] = {}
        pulls: dict[Bundle | None, Array] = {}
        own_pulls = tilted[own] * self._pull(values)
        step = max(1, min(self.job.block_size // count, 2**30 if self._units else _AT_ONCE))
        owns = {vertex: column[own] for vertex, column in parts.items()} if self.pool > 1 else parts
        swapped = [each for each in wanted if each]
        groups: list[Sequence[Bundle | None]] = [[None]] * (None in wanted)
        groups += [swapped[at : at + step] for at in range(0, len(swapped), step)]
        for group in groups:
            part, stacked = {bundle: at for at, bundle in enumerate(group)}, dict(owns)
            for vertex, bundle in self._owners.items():
                if None in part:
                    stacked[vertex] = parts[vertex][alike[bundle][None]]
                elif bundle in part:
                    place = part[bundle], len(part)
                    stacked[vertex] = (
                        _but_for_one(owns[vertex], others[vertex], *place)
                        if vertex in others
                        else parts[vertex][_but_for_one(own, donors, *place)]
                    )
            found, gaps = self._evaluated((yield self._inputs, stacked), len(part), count, draw)
            pulled = self._pull(found)
            if self.tilt:
                stacked = {
                    leaf: _flattened(stacked[leaf], len(part), count) for leaf in self._tilted
                }
                logs = self._log_pulls(stacked, self.tilt.log_pulls(stacked), len(found), draw)
                pulled = np.exp((logs - level).clip(-300, 300))
            for into, new in zip((variants, noises, pulls), (found, gaps, pulled), strict=True):
                into.update(zip(part, new.reshape(-1, count), strict=True))
        for each in alike.values():
            variants[None][each < 0] = np.nan
        weights = mean_pull / own_pulls / np.mean(1 / tilted)
        pulls = {bundle: row / own_pulls for bundle, row in pulls.items()}
        return Swapped(values, weights, pooled[donors], signals, variants, noise, noises, pulls)

    def _others(
        self,
        wanted: Sequence[Bundle | None],
        worlds: Bindings,
        donors: Any,
        signals: Array,
        fresh: Any,
        within: Array,
    ) -> Turns[dict[Vertex, Array]]:
        """The parts that take no donor's value: of a reversed assumption, or of a fresh draw."""
        levels, swapped = {}, set(wanted)
        for leaf, bundle in ((u, b) for u, b in self._leaves.items() if b in swapped):
            if (support := bundle.support) is not None:
                holds = signals[self.rows[bundle.members[0].name][0]]
                levels[leaf] = np.where(holds, (1 - support) * within, 1 - support * within)
            elif bundle.bits == leaf.sources and fresh is not None:
                levels[leaf] = fresh
        if not levels:
            return {}
        if (bits := bits_of(levels)) not in self._moved:
            moved = [vertex for vertex in self._owners if vertex.sources & bits]
            self._moved[bits] = moved, Tape(moved)
        moved, tape = self._moved[bits]
        drawn = {u: levels[u] if u in levels else worlds[u][donors] for u in tape.inputs}
        return dict(zip(moved, (yield tape, drawn), strict=True))

    def _pull(self, values: Array) -> Array:
        """In proportion to how likely worlds with these values are to be picked."""
        squares = np.square(self._scale.apply(values) - self._scale.mean) / self._scale.variance
        return 1 + squares * (self.pool > 1)

    def _evaluated(
        self, inputs: Sequence[Any], variants: int, count: int, draw: UnitDraw
    ) -> tuple[Array, Array]:
        rows = [_flattened(each, variants, count) for each in inputs]
        count *= variants
        found = self._value(dict(zip(self._value.inputs, rows, strict=True)), count, draw)
        if self.tilt and (broken := ~np.isfinite(found.full[0])).any():  # too unlikely to count
            found.full[0, broken] = np.median(found.full[0, ~broken])
        if not self._thinned or not found.sampled:
            return found.full[0], np.broadcast_to(0.0, count)
        return found.full[0], np.subtract(*found.halves(0)) / 2

    def _worlds(
        self, replicate: int, start: int, count: int, draw: UnitDraw, rng: np.random.Generator
    ) -> tuple[dict[Vertex, Any], Array]:
        """Worlds, and the log of how many times as often as its chance each is drawn."""
        size = count * self._spare
        worlds = self.job.worlds(replicate, start * self._spare, size)
        pulls = self._log_pulls(worlds.leaves, worlds.log_pulls, size, draw)
        if self._spare == 1:
            return worlds.leaves, pulls
        logs = self._weight(worlds.leaves, size, draw).full[0] + worlds.log_weights
        picked = resampled(normalised(logs + pulls), count, rng)
        return {leaf: values[picked] for leaf, values in worlds.leaves.items()}, pulls[picked]

    def _log_pulls(
        self, worlds: Bindings, tilted: Array | float, size: int, draw: UnitDraw
    ) -> Array:
        """Resampling by the likelihood would undo a tilt toward worlds that fit the data badly."""
        logs = self._likelihood(worlds, size, draw).full[0]
        return np.asarray(np.minimum(tilted, 300) - np.where(np.isfinite(logs), logs, 0))

    def _alike(
        self, bundle: Bundle, signals: Array, partners: Callable[[Any], Any], anyone: Any
    ) -> Any:
        """For each world, another with the same assumptions and choices in this bundle."""
        rows = [signals[self.rows[each.name][0]] for each in bundle.members if each.structural]
        if rows and len(rows) == len(bundle.members):
            return np.arange(len(anyone))
        return partners(cells_of(rows, len(anyone))) if rows else anyone

    def _cost(self, function: WorldFunction) -> float:
        return function.world_cost + self._units * function.unit_cost


def _is_of_worlds(vertex: Vertex) -> bool:
    return not vertex.sampled


def _but_for_one(usual: Any, other: Any, at: int, variants: int) -> Any:
    """A row for each variant, all the same but one."""
    rows = np.repeat(usual[None], variants, axis=0)
    rows[at] = other
    return rows


def _flattened(column: Any, variants: int, count: int) -> Any:
    """The variants one after another, where it has a row for each or one for all."""
    if isinstance(column, np.ndarray | np.generic):
        return np.broadcast_to(column, (variants, count)).ravel()
    places = np.divmod(np.arange(variants * count), count)
    return column[places[-len(column.shape) :]]
