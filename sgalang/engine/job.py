"""Some expressions, and the worlds to evaluate them in, block by block.

A block depends only on its replicate and position, so blocks may run anywhere and in any order.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sgalang.engine.faults import Names
from sgalang.engine.fit import Fit
from sgalang.engine.function import Values, WorldFunction
from sgalang.engine.particles import no_world_left
from sgalang.engine.prior import PriorDraws
from sgalang.engine.rare.levels import movable
from sgalang.engine.rare.pilot import SIZE
from sgalang.engine.rare.space import Space, Whitened
from sgalang.engine.rare.subject import Tails
from sgalang.engine.rare.tilt import FAINT, PICKER
from sgalang.engine.rare.tilts import Tilts, tilts_for
from sgalang.engine.sample import normalised, resampled
from sgalang.engine.shares import taken
from sgalang.engine.sobol import REPLICATES, generator
from sgalang.engine.units import SETS, UnitDraw
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic.build import source
from sgalang.symbolic.linear import scaling_of
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of, leaves

_SINGLE_PILOT = 256
_CHEAP = 1e4  # the cost of a likelihood in one world
_MOST_WEIGHTED = 2  # components whose weights are multiplied; any more are each resampled

# Each site's query asks for the same ordinary worlds of a fit.
_ordinary: WeakKeyDictionary[Fit, dict[tuple[int, int], dict[Vertex, Any]]] = WeakKeyDictionary()


@record(eq=False)
class Worlds:
    leaves: dict[Vertex, Any]
    log_weights: Array  # but for the function's last output, which adds to them
    controls: Array | None = None
    log_pulls: Array | float = 0.0  # how many times as often as its chance a tilt draws each


@record(eq=False)
class Block:
    values: Array
    log_weights: Array
    drift: Array | None  # the values less the mean of those from each half of the units
    controls: Array | None


class _Stream:
    """The worlds of some components and of some leaves that nothing is known of."""

    def __init__(self, fits: Sequence[Fit], free: int, seed: int) -> None:
        self._fits = fits
        plain = bits_of(leaf for fit in fits if not fit.stored for leaf in fit.leaves)
        self.drawn = leaves(free | plain)
        self.prior = PriorDraws(self.drawn, seed)
        self.log_weight = build.add(build.ZERO, *(f.log_weight for f in fits if not f.is_weighed))

    def __call__(
        self,
        replicate: int,
        start: int,
        count: int,
        span: int = 1,
        read: Sequence[Vertex] | None = None,
    ) -> Worlds:
        """Of stored draws, it may leave out those that are not `read`."""
        drawn, log_weights, controls = (
            self.prior(replicate, start, count, span),
            np.zeros(count * span),
            [],
        )
        for stored in filter(None, (fit.stored for fit in self._fits)):
            worlds, logs, rows = stored.block(replicate, start, count, span, read)
            drawn |= worlds
            log_weights += 0 if logs is None else logs
            controls += [] if rows is None else [rows]
        return Worlds(drawn, log_weights, np.concatenate(controls) if controls else None)


class Job:
    """`outputs` are `stated` values, restated for what is known; `fits` hold the weights left."""

    def __init__(
        self,
        stated: Sequence[Vertex],
        outputs: Sequence[Vertex],
        fits: Sequence[Fit],
        seed: int,
        names: Names,
    ) -> None:
        self.outputs, self.fits, self.seed, self._names = outputs, fits, seed, names
        self.stated = stated
        weighted = [fit for fit in fits if fit.efficiency < 1 and not fit.log_weight.sampled]
        apart = (
            weighted
            if math.prod(fit.efficiency for fit in weighted) < 0.1
            and len(weighted) >= _MOST_WEIGHTED
            else []
        )
        self._settled = [fit for fit in fits if fit.stored or fit in apart]
        streams = {fit: _Stream([fit], 0, seed) for fit in apart}
        self._apart = {
            fit: (own, WorldFunction([own.log_weight], seed, names)) for fit, own in streams.items()
        }
        free = bits_of(outputs) & ~bits_of(fit.log_weight for fit in fits)
        self._stream = _Stream([fit for fit in fits if fit not in apart], free, seed)
        plain = (fit.log_weight for fit in fits if not fit.stored and fit not in apart)
        self.log_likelihood = build.add(
            build.ZERO, *plain
        )  # by which the prior's draws are weighted
        self.tilts, self.is_sought, self.single = Tilts(), False, False
        self.function = self.function_of([*outputs, self._stream.log_weight])
        width = self._stream.prior.width + len(outputs) + len(self.function.averages)
        self.block_size = 1 << int(
            math.log2(min(max(4e6 / width, 256), 4096 if self.function.averages else 8192))
        )
        self.stored = [fit.stored for fit in fits if fit.stored]
        # Each set of stored draws has a budget of its own, and one answer may spend two of those.
        lengths = [f.stored.most // (_spare(f) if f in apart else 1) for f in fits if f.stored]
        shared = min(lengths, default=2**30) >> max(len(lengths).bit_length() - 2, 0)
        self.most = max(shared, min([*lengths, 256]))
        self.world_cost = self.function.world_cost + 3 * width
        self.world_cost += sum(
            8 * (function.world_cost + 50) for _, function in self._apart.values()
        )
        self.stored_cost = sum(each.cost for each in self.stored)  # paid once, by the first to ask

    def function_of(
        self, outputs: Sequence[Vertex], is_given: Callable[[Vertex], bool] | None = None
    ) -> WorldFunction:
        """With this job's units. Under a tilt it raises no domain errors: `block` judges those."""
        tilt, quiet = self.tilts.units, bool(self.tilts.worlds)
        return WorldFunction(outputs, self.seed, self._names, tilt, quiet, is_given)

    def sought(self, values: Sequence[Vertex], fixed: int, work: float, tails: Tails) -> Tilts:
        """The tilts that some of the outputs need. No draw whose bit is in `fixed` is moved."""
        read, apart = bits_of(values), self._apart
        free = movable([u for u in self._stream.drawn if not u.sources & fixed])
        # A fit is moved for the sake of a claim only once a sample has shown it to be rare.
        for_claims = tails.are_long and self.has_cheap_fits
        wanted = bits_of(value for value in values if for_claims or not value.binary)
        fitted = [
            Whitened(
                fit.likelihood,
                read,
                partial(self._ordinary, 256),
                not fit.is_weighed and fit not in apart,
                fit.nesting,
            )
            for fit in self._settled
            if movable(leaves(fit.log_weight.sources & wanted & ~fit.unmovable))
            and not fit.log_weight.sources & fixed
        ]
        space = Space(free, fitted).within(read | self.log_likelihood.sources)
        pool = self._ordinary(SIZE // REPLICATES * (1 + bool(self._settled)))
        stated = {value: value for value in values}
        for old, new in zip(self.stated, self.outputs, strict=True):
            core, offset, factor = scaling_of(new)
            if old is not new and core in stated:
                stated[core] = build.weighted([(1 / factor, old)], -offset / factor)
        found = tilts_for(stated, pool, space, self.log_likelihood, self.seed, work, fixed, tails)
        # The error of that sample covers whatever this search may have missed.
        is_needless = for_claims and found.shortfall and all(value.binary for value in values)
        return Tilts(None, found.units) if is_needless else found

    @property
    def has_cheap_fits(self) -> bool:
        return bool(self._settled) and sum(fit.likelihood.cost for fit in self._settled) < _CHEAP

    def tilt(self, tilts: Tilts) -> None:
        self.tilts, self.is_sought = tilts, True
        if tilts.worlds:
            self._stream.prior = PriorDraws([*self._stream.drawn, source(PICKER)], self.seed)
            self.world_cost += tilts.worlds.cost
        if tilts.worlds or tilts.units:
            self.function = self.function_of(self.function.outputs)

    def try_single(self) -> None:
        """Have units evaluated in single precision, if a pilot shows that it will do."""
        # A tie that rounding would break may lie in few worlds.
        size = _SINGLE_PILOT * (8 if self.function.has_jumps else 1)
        if self.function.averages and not self.tilts.worlds:
            self.single = self.function.allows_single(
                self.worlds(0, 0, size // REPLICATES, REPLICATES).leaves, size
            )

    def _ordinary(self, count: int) -> dict[Vertex, Any]:
        """So many from each replicate, with the weights of fitted draws spent on resampling."""
        count = min(count, self.most)
        found, apart = self._stream.prior(0, 0, count * REPLICATES), self._apart
        for fit in self._settled:
            key, known = (count, _spare(fit) if fit in apart else 1), _ordinary.setdefault(fit, {})
            if key not in known:
                known[key] = _resampled(fit, *key)
            found |= known[key]
        return found

    @property
    def method(self) -> str:
        plain = "importance sampling" if self.tilts.worlds else "quasi-Monte Carlo"
        return " and ".join(sorted({fit.method for fit in self.fits})) or plain

    @property
    def resamples(self) -> bool:
        return bool(self._apart)

    def prepare(self, count: int) -> None:
        """Stored draws are made in order, so they must be there before blocks are shared out."""
        for fit in self.fits:
            if fit.stored:
                fit.stored.extend(count * _spare(fit) if fit in self._apart else count)

    def worlds(
        self, replicate: int, start: int, count: int, span: int = 1, whole: bool = False
    ) -> Worlds:
        """`count` from each of `span` replicates. It is a power of 2 that divides `start`.

        If they are `whole`, they have the draws that only a fit reads.
        """
        read = None if whole or self.tilts.worlds else self.function.leaves
        worlds = self._stream(replicate, start, count, span, read)
        for fit, (stream, function) in self._apart.items():
            spare = _spare(fit) if fit.stored else max(_spare(fit), 1024 // count)
            own = stream(replicate, start * spare, count * spare, span)
            logs = function(own.leaves, len(own.log_weights), UnitDraw(0, 0, 0)).full[0]
            weights = normalised((logs + own.log_weights).reshape(span, -1))
            if not weights.any(axis=1).all():
                raise no_world_left()
            rng = generator(self.seed, repr(fit.leaves[0]), replicate, start)
            picked = np.concatenate(
                [at * len(w) + resampled(w, count, rng) for at, w in enumerate(weights)]
            )
            worlds.leaves.update(taken(own.leaves, picked))
        if not self.tilts.worlds:
            return worlds
        moved = self.tilts.worlds(worlds.leaves, worlds.leaves[source(PICKER)])
        return Worlds(moved.worlds, worlds.log_weights + moved.log_weights, None, moved.log_pulls)

    def block(self, replicate: int, start: int, count: int, units: int, span: int = 1) -> Block:
        worlds = self.worlds(replicate, start, count, span)
        sets = min(max(count // 4, 16), SETS, count) * span
        draw = UnitDraw(replicate, start // min(count, SETS), units, sets, self.single, span)
        values = self.function(worlds.leaves, count * span, draw)
        with np.errstate(invalid="ignore"):
            drift = self._drift(values) if values.sampled else None
            log_weights = values.full[-1] + worlds.log_weights
        if self.tilts.worlds:
            log_weights[self._excused(worlds, values.full, log_weights, draw)] = -np.inf
        return Block(values.full[:-1], log_weights, drift, worlds.controls)

    def _drift(self, values: Values) -> Array:
        rows = [row for row in values.sampled if row < len(self.outputs)]
        drift = np.zeros((max(rows, default=0) + 1, values.full.shape[1]))
        for row in rows:
            one, other = values.sampled[row]
            # A claim on which the halves still disagree is as likely wrong as right.
            is_claim = self.outputs[row].binary
            drift[row] = (
                np.abs(one - other) / 2 if is_claim else values.full[row] - (one + other) / 2
            )
        return drift

    def _excused(self, worlds: Worlds, rows: Array, log_weights: Array, draw: UnitDraw) -> Any:
        """The worlds with a domain error, if they are too unlikely to count; else it is raised.

        Also those so far out that the arithmetic gives way.
        """
        checked, chances = (
            [each.checked for each in self.function.outputs],
            np.exp(-worlds.log_pulls),
        )
        broken = np.isnan(rows[checked]).any(axis=0) & (log_weights != -np.inf)
        if np.mean(broken * chances) >= FAINT:
            loud = WorldFunction(self.function.outputs, self.seed, self._names, self.tilts.units)
            loud(worlds.leaves, len(log_weights), draw)
            return []
        return broken | (~np.isfinite(rows[:-1]).all(axis=0) & (chances < FAINT**2))


def _resampled(fit: Fit, count: int, spare: int) -> dict[Vertex, Any]:
    worlds = _Stream([fit], 0, fit.function.seed)(0, 0, count * spare, REPLICATES)
    logs = 0 if fit.is_weighed else fit.likelihood(worlds.leaves, len(worlds.log_weights))
    if not (weights := normalised(logs + worlds.log_weights)).any():
        raise no_world_left()
    rng = generator(fit.function.seed, "ordinary", repr(fit.leaves[0]))
    picked = resampled(weights, count * REPLICATES, rng)
    return taken(worlds.leaves, picked)


def _spare(fit: Fit) -> int:
    """How many weighted draws to resample each world from."""
    return 1 << math.ceil(math.log2(2 / fit.efficiency))
