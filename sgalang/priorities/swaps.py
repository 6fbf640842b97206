"""A value in some worlds, and again with one bundle of draws at a time taken from other worlds.

All the variants of a world have the same units, so an input that does nothing changes nothing.
Several replicates go through each call, and their worlds take turns.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from sgalang.engine import REPLICATES as ENGINE_REPLICATES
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
    taken,
)
from sgalang.priorities.dependence import Bundle
from sgalang.priorities.partners import partners_of
from sgalang.priorities.scales import VarianceScale
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import BLOCK, Array, Bindings, Tape, Where
from sgalang.symbolic.vertex import Vertex, bits_of, leaves

REPLICATES = 8
_POOL, _AT_ONCE = 4, 16
_DEAR_CALL, _DEAR_DRAW = 5e5, 2e4
_SETS = 64  # of units, for each replicate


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

    def part(self, own: slice) -> Swapped:
        def cut(rows: Any) -> Any:
            return {k: v[own] for k, v in rows.items()} if type(rows) is dict else rows[..., own]

        return Swapped(*map(cut, vars(self).values()))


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
        times = (3 if job.stored_cost < _DEAR_DRAW else 1.5) / efficiency
        self._spare = power_of_two_below(times) if self._weight.leaves or efficiency < 1 else 1
        # One more dimension of the same net stands in for a lone draw, and beats a shuffle.
        drawn = job.function.leaves
        plain = not job.fits and all(leaf.op is ops.SOURCE for leaf in drawn)
        names = [*(leaf.data for leaf in drawn), *["the tilt's"] * bool(tilt), "a fresh draw"]
        self._fresh = Sobol(names, job.seed).last() if plain else None
        # Where a few worlds hold much of the variance, they are picked out from among many.
        picks = scale.kurtosis > 5 and len(bundles) > 4 and not job.fits and not tilt
        self.pool = _POOL if picks else 1
        self._scale = scale
        # A call of a long recurrence is dear however few its worlds.
        self._is_dear = self._inputs.overhead + self._parts.overhead > _DEAR_CALL
        self.fewest = 256 if job.fits or tilt else 16
        # Stored draws are made for all the engine's replicates, so each of these takes several.
        self._merged = ENGINE_REPLICATES // REPLICATES if job.stored else 1
        self.most = max(job.most * self._merged // self._spare, 16)
        self.variant_cost = self._inputs.cost + self._cost(self._value) + len(self._owners) + 30
        self.variant_cost += tilt.cost if tilt else 0
        self.world_cost = self.pool * (self.variant_cost + self._cost(self._signals))
        self.world_cost += (self.pool + 1) * self._parts.cost
        self.world_cost += self._spare * (
            self._cost(self._weight) + 5 * len(job.function.leaves) + job.stored_cost
        )

    def prepare(self, count: int) -> None:
        self.job.prepare(count * self._spare // self._merged)

    def span_for(self, count: int) -> int:
        """How many replicates of so many worlds fit a block, and their units the cache."""
        worlds = self.job.block_size // (count * self.pool * self._spare)
        return power_of_two_below(min(worlds, BLOCK // _SETS // (self._units or 1)))

    def __call__(
        self, replicates: range, start: int, count: int, wanted: Sequence[Bundle | None]
    ) -> list[Swapped]:
        span = len(replicates)
        whole = self._swapped(replicates[0], span, start, count, wanted)
        return [whole.part(slice(at, None, span)) for at in range(span)]

    def _swapped(
        self, first: int, span: int, start: int, each: int, wanted: Sequence[Bundle | None]
    ) -> Swapped:
        rng = generator(self.job.seed, "swaps", first, start)
        draw = UnitDraw(first, start // each, self._units, min(each, _SETS) * span, self.job.single)
        count, size = each * span, each * span * self.pool
        worlds, logs = self._worlds(span, start * self.pool, each * self.pool, draw, rng)
        level = float(logs.min())  # a likelihood has any constant
        tilted = np.exp((logs - level).clip(-300, 300))
        parts = dict(zip(self._owners, self._parts(worlds), strict=True))
        signals = self._signals(worlds | parts, size, draw).full
        inputs = self._inputs(parts)
        pooled, noise = self._evaluated(inputs, 1, size, draw)
        values, own, mean_pull = pooled, np.arange(count), np.ones(span)
        if self.pool > 1:
            picking = _by_replicate(self._pull(pooled), span)
            own, mean_pull = _picked(picking, each, rng), picking.mean(axis=1)
            values, noise = self._evaluated([row[own] for row in inputs], 1, count, draw)
        partners = partial(partners_of, span=span, shuffle=rng.random(size), weights=1 / tilted)
        anyone = partners(np.zeros(size, dtype=np.intp))
        alike = {
            b: self._alike(b, signals, partners, anyone)[own]
            for b in self._bundles
            if None in wanted
        }
        donors, signals = anyone[own], signals[:, own]
        fresh = self._fresh and self._fresh.points(first, start, each, span)[0][_turns(span, each)]
        others = self._others(wanted, worlds, donors, signals, fresh, rng.uniform(1e-9, 1, count))
        variants: dict[Bundle | None, Array] = {}
        noises: dict[Bundle | None, Array] = {}
        pulls: dict[Bundle | None, Array] = {}
        own_pulls = tilted[own] * self._pull(values)
        room = self.job.block_size // (each if self._is_dear else count)
        step = max(1, min(room, 2**30 if self._units else _AT_ONCE))
        owns = {vertex: column[own] for vertex, column in parts.items()} if self.pool > 1 else parts
        swapped = list(filter(None, wanted))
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
            found, gaps = self._evaluated(self._inputs(stacked), len(part), count, draw)
            pulled = self._pull(found)
            if self.tilt:
                stacked = {
                    leaf: _flattened(stacked[leaf], len(part), count) for leaf in self._tilted
                }
                logs = self._log_pulls(stacked, self.tilt.log_pulls(stacked), len(found), draw)
                pulled = np.exp((logs - level).clip(-300, 300))
            for into, new in zip((variants, noises, pulls), (found, gaps, pulled), strict=True):
                into.update(zip(part, new.reshape(-1, count), strict=True))
        for partner in alike.values():
            variants[None][partner < 0] = np.nan
        masses = _by_replicate(1 / tilted, span).mean(axis=1)
        weights = np.tile(mean_pull / masses, each) / own_pulls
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
    ) -> dict[Vertex, Array]:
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
        return dict(zip(moved, tape(drawn), strict=True))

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
        self, span: int, start: int, each: int, draw: UnitDraw, rng: np.random.Generator
    ) -> tuple[dict[Vertex, Any], Array]:
        """Worlds, and the log of how many times as often as its chance each is drawn."""
        size, turns = span * each * self._spare, _turns(span, each * self._spare)
        first, length = (count * self._spare // self._merged for count in (start, each))
        drawn = self.job.worlds(draw.replicate * self._merged, first, length, span * self._merged)
        worlds = taken(drawn.leaves, turns) if span > 1 else drawn.leaves
        pulls = self._log_pulls(worlds, np.broadcast_to(drawn.log_pulls, size)[turns], size, draw)
        if self._spare == 1:
            return worlds, pulls
        logs = self._weight(worlds, size, draw).full[0] + drawn.log_weights[turns]
        picked = _picked(normalised(_by_replicate(logs + pulls, span)), each, rng)
        return taken(worlds, picked), pulls[picked]

    def _log_pulls(self, worlds: Bindings, tilted: Array, size: int, draw: UnitDraw) -> Array:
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


def _turns(span: int, each: int) -> Any:
    """The order in which worlds that lie replicate after replicate take turns."""
    return np.arange(span * each).reshape(span, each).ravel(order="F")


def _by_replicate(values: Array, span: int) -> Array:
    return values.reshape(-1, span).T


def _picked(weights: Array, each: int, rng: np.random.Generator) -> Any:
    """So many worlds from each replicate, by its row of weights."""
    picks = [resampled(row, each, rng) * len(weights) + at for at, row in enumerate(weights)]
    return np.ravel(picks, order="F")


def _but_for_one(usual: Any, other: Any, at: int, variants: int) -> Any:
    """A row for each variant, all the same but one."""
    rows = np.repeat(usual[None], variants, axis=0)
    rows[at] = other
    return rows


def _flattened(column: Any, variants: int, count: int) -> Any:
    """The variants one after another, where it has a row for each or one for all."""
    if math.prod(column.shape) == variants * count and isinstance(column, np.ndarray):
        return column.ravel()
    if isinstance(column, np.ndarray | np.generic):
        return np.broadcast_to(column, (variants, count)).ravel()
    places = np.divmod(np.arange(variants * count), count)
    return column[places[-len(column.shape) :]]
