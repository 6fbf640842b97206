"""The value of a `shares` leaf in each of some worlds, and drawing it from its prior."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sgalang.records import record
from sgalang.symbolic.dirichlet import Dirichlet
from sgalang.symbolic.families import BETA
from sgalang.symbolic.response_types import Cube
from sgalang.symbolic.tape import Array, Bindings
from sgalang.symbolic.vertex import TINY, Vertex


@record()
class Shares:
    """Indexing it picks worlds, as it does of an array."""

    prior: Dirichlet
    weights: Array  # by type, then world
    lines: NDArray[np.int16] | None = None  # where types are not listed: by type, block, then world

    def __getitem__(self, worlds: Any) -> Shares:
        index = (slice(None), *(worlds if isinstance(worlds, tuple) else (worlds,)))
        lines = None if self.lines is None else self.lines[(slice(None), *index)]
        return Shares(self.prior, self.weights[index], lines)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.weights.shape[1:]

    def outcome(self, row: int) -> NDArray[Any]:
        """What each type gives in `row`: by type, and also by world where they are not listed."""
        space = self.prior.space
        if self.lines is None or space is None:
            return self.prior.outcomes[:, row]
        line = self.lines[:, space.block[row]]
        return line if len(space.table) == 2 else space.table[:, space.cell[row]].take(line)

    def members(self, cube: Cube) -> NDArray[np.bool_]:
        return np.asarray(
            np.logical_and.reduce([self.outcome(row) == value for row, value in cube])
        )

    def of(self, cube: Cube) -> Array:
        if self.prior.space is None:
            return np.asarray(self.weights[cube[0][1]])
        members = self.members(cube)
        inside = self.weights[members] if self.lines is None else self.weights * members
        return np.asarray(inside[0] if len(inside) == 1 else np.minimum(inside.sum(axis=0), 1))

    def respond(self, u: Any, row: Any) -> Array:
        """The outcome in `row` of the type that each `u` draws."""
        atom = sum(u > passed for passed in np.cumsum(self.weights, axis=0)[:-1])
        rows, space = np.fmax(row, 0).astype(np.intp), self.prior.space
        if self.lines is None or space is None:
            return np.asarray(self.prior.outcomes[atom, rows].astype(float))
        flat = self.lines.reshape(*self.lines.shape[:2], -1)
        world = np.arange(flat.shape[2]).reshape(self.shape)
        return np.asarray(
            space.table[flat[atom, space.block[rows], world], space.cell[rows]].astype(float)
        )


def each_once(change: Callable[[Vertex], Any], worlds: Bindings) -> dict[Vertex, Any]:
    """Something for each leaf. Leaves that share one value go on sharing one."""
    changed = {key: change(leaf) for key, leaf in {id(x): u for u, x in worlds.items()}.items()}
    return {leaf: changed[id(value)] for leaf, value in worlds.items()}


def taken(worlds: Bindings, places: Any) -> dict[Vertex, Any]:
    return each_once(lambda leaf: worlds[leaf][places], worlds)


def joined(parts: Sequence[Any]) -> Any:
    """Several lots of worlds as one, whether of numbers or of shares."""
    if not isinstance(first := parts[0], Shares):
        return np.concatenate(parts, axis=-1)
    lines = None if first.lines is None else np.concatenate([p.lines for p in parts], axis=-1)
    return Shares(first.prior, np.concatenate([p.weights for p in parts], axis=-1), lines)


def flattened(worlds: Any) -> Any:
    """Rows of worlds, one after another."""
    if not isinstance(worlds, Shares):
        return worlds.ravel()
    lines = None if worlds.lines is None else worlds.lines.reshape(*worlds.lines.shape[:2], -1)
    return Shares(worlds.prior, worlds.weights.reshape(len(worlds.weights), -1), lines)


def dimensions(prior: Dirichlet) -> int:
    """How many uniform draws `from_uniforms` takes; 0 where `at_random` is much the quicker."""
    return prior.atoms - 1 if prior.atoms <= 16 and min(prior.weights) >= 0.2 else 0


def from_uniforms(prior: Dirichlet, uniforms: Array) -> Shares:
    after = np.cumsum(prior.alpha[::-1])[-2::-1]
    parts = [BETA.quantile(u, a, b) for u, a, b in zip(uniforms, prior.alpha, after, strict=False)]
    return Shares(prior, broken_stick(np.array([*parts, np.ones(uniforms.shape[1])])))


def broken_stick(parts: Array) -> Array:
    """Each type takes its part of what those before it left."""
    shares, left = np.empty(parts.shape), np.ones(parts.shape[1:])
    for share, part in zip(shares, parts, strict=True):  # `cumprod` is slow along this axis
        np.multiply(part, left, out=share)
        left *= 1 - part
    return shares


def normalised_gammas(shapes: Array, rng: np.random.Generator) -> Array:
    """Dirichlet draws along the first axis of `shapes`."""
    gammas = rng.standard_gamma(shapes)
    if shapes.sum(axis=0).min() < 0.2:  # all might underflow, so work with their logs
        with np.errstate(divide="ignore"):
            logs = (
                np.log(rng.standard_gamma(shapes + 1)) + np.log(rng.random(shapes.shape)) / shapes
            )
        gammas = np.exp(logs - logs.max(axis=0))
    gammas += TINY * (shapes > 0)
    return np.asarray(gammas / gammas.sum(axis=0))


def at_random(prior: Dirichlet, count: int, rng: np.random.Generator) -> Shares:
    if prior.listed or prior.space is None:
        return Shares(prior, normalised_gammas(np.repeat(prior.alpha[:, None], count, axis=1), rng))
    parts = 1 - rng.random((prior.atoms, count)) ** (1 / prior.total)
    parts[-1] = 1
    shape = prior.atoms, prior.space.blocks, count
    return Shares(
        prior, broken_stick(parts), rng.integers(len(prior.space.table), size=shape, dtype=np.int16)
    )
