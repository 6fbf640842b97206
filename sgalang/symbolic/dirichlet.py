"""Unknown shares: of a `types` node's response types, or of the values in a row of a table."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO
from sgalang.symbolic.response_types import Cube, TypeSpace
from sgalang.symbolic.vertex import Vertex, leaf, make

MOST_LISTED = 65_536
LIGHT_PRIOR = 8.0  # up to this total weight, few types hold all but a trace of the units


@dataclass(frozen=True)
class Dirichlet:
    """With a `space`, `weights` is the one weight of every type; without, one for each value."""

    name: str
    weights: tuple[float, ...]
    space: TypeSpace | None = None

    @cached_property
    def total(self) -> float:
        return self.weights[0] * self.space.size if self.space else sum(self.weights)

    @property
    def listed(self) -> bool:
        return self.space is None or self.space.size <= 64 or self.total > LIGHT_PRIOR

    @cached_property
    def atoms(self) -> int:
        """How many types a world holds: all, or enough to leave out a share of under 1e-7."""
        if not self.listed:
            return 32 + int(12 * self.total)
        return self.space.size if self.space else len(self.weights)

    @cached_property
    def alpha(self) -> NDArray[np.float64]:
        return np.resize(self.weights, self.atoms)

    @cached_property
    def outcomes(self) -> NDArray[np.int8]:
        """What each listed type (axis 0) gives in each row."""
        table = self.space.listing() if self.space else np.arange(len(self.weights))[:, None]
        return table.astype(np.int8)

    def mass(self, cube: Cube) -> float:
        return _mass(self, cube)


@lru_cache(maxsize=100_000)
def _mass(prior: Dirichlet, cube: Cube) -> float:
    if prior.space:
        return prior.total * prior.space.fraction(cube)
    return prior.weights[cube[0][1]] if len(cube) == 1 else 0.0


def shares(prior: Dirichlet) -> Vertex:
    return leaf(ops.SHARES, prior)


def _chosen(variant: Vertex, options: tuple[Vertex, ...]) -> tuple[Vertex, ...]:
    return (ZERO, options[int(variant.data)]) if variant.constant else (variant, *options)


def share(cube: Cube, variant: Vertex, *options: Vertex) -> Vertex:
    """The share of the types in `cube`, under the one of several `shares` that `variant` picks."""
    args = _chosen(variant, options)
    if all(option.data.mass(cube) == 0 for option in args[1:]):
        return ZERO
    if all(option.data.mass(cube) == option.data.total for option in args[1:]):
        return ONE
    return make(ops.SHARE, args, cube)


def response(u: Vertex, row: Vertex, variant: Vertex, *options: Vertex) -> Vertex:
    """What the type that `u` draws gives in `row`."""
    return make(ops.RESPONSE, (u, row, *_chosen(variant, options)))
