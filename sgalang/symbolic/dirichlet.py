"""Unknown shares: of a `types` node's response types, or of the values in a row of a table."""

from __future__ import annotations

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from sgalang.records import record
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO
from sgalang.symbolic.response_types import Cube, TypeSpace
from sgalang.symbolic.vertex import Vertex, leaf, make

MOST_LISTED = 65_536
LIGHT_PRIOR = 8.0  # up to this total weight, few types hold all but a trace of the units


@record()
class Dirichlet:
    """`weights` has one for each value or listed type, or just one that all types share."""

    name: str
    weights: tuple[float, ...]
    space: TypeSpace | None = None

    @cached_property
    def total(self) -> float:
        return self.weights[0] * self.space.size if self.space and self.even else sum(self.weights)

    @property
    def even(self) -> bool:
        return len(self.weights) == 1

    @property
    def listed(self) -> bool:
        few = self.space is None or self.space.size <= 64
        return few or not self.even or self.total > LIGHT_PRIOR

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
    if prior.space and prior.even:
        return prior.total * prior.space.fraction(cube)
    if prior.space:
        rows, wanted = [row for row, _ in cube], [outcome for _, outcome in cube]
        fits = (prior.outcomes[:, rows] == wanted).all(axis=1)
        return sum(weight for weight, fit in zip(prior.weights, fits, strict=True) if fit)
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
