"""Exact averages of polynomials in Dirichlet shares."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import cache, lru_cache

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.dirichlet import Dirichlet
from sgalang.symbolic.eliminate import Budget, TooHard
from sgalang.symbolic.linear import factors_of
from sgalang.symbolic.response_types import Cube
from sgalang.symbolic.vertex import Vertex, in_order

# A monomial is one integer, with a field of bits for each variable's power: products are sums.
Polynomial = dict[int, float]
_FIELD = 12
_MOST_DEGREE = 150  # past this, moments near the least float
Powers = tuple[tuple[Cube, int], ...]


def joint_moment(prior: Dirichlet, powers: Powers) -> float:
    """E of the product of the cubes' shares to these powers."""
    return _urn(prior).moment(powers)


class _Urn:
    """Pólya's urn: a moment is the chance that so many units fall in each cube.

    The sum runs over which of the other units have their type from the same draw as the first,
    and so needs only the cubes' prior masses.
    """

    def __init__(self, prior: Dirichlet) -> None:
        self._prior = prior
        self.moment = lru_cache(maxsize=100_000)(self._moment)
        self._joined = cache(self._join)

    def overlap(self, powers: Powers) -> bool:
        return any(self._joined(a, b)[1] for (a, _), (b, _) in itertools.combinations(powers, 2))

    def _join(self, one: Cube, other: Cube) -> tuple[Cube, float]:
        both = tuple(sorted({*one, *other}))
        return both, self._prior.mass(both)

    def _moment(self, powers: Powers) -> float:
        if not powers:
            return 1.0
        total, degree = self._prior.total, sum(count for _, count in powers) - 1
        if not self.overlap(powers):
            masses = ((self._joined(cube, cube)[1], count) for cube, count in powers)
            # Draw by draw: with a million cases behind the masses, log-gammas would lose digits.
            draws = (mass + earlier for mass, count in masses for earlier in range(count))
            return math.prod(mass / (total + earlier) for earlier, mass in enumerate(draws))
        # The types that those who share the draw have in common, their number, the ways, the rest.
        splits: list[tuple[Cube, int, int, Powers]] = [(powers[0][0], 0, 1, ())]
        for at, (cube, count) in enumerate(powers):
            count -= at == 0
            left = [((cube, count - taken),) * (taken < count) for taken in range(count + 1)]
            earlier, splits = splits, []
            for common, size, ways, rest in earlier:
                splits.append((common, size, ways, rest + left[0]))
                both, mass = self._joined(common, cube)
                for taken in range(1, count + 1 if mass else 0):
                    more = ways * math.comb(count, taken)
                    splits.append((both, size + taken, more, rest + left[taken]))
        chances = [1 / (total + degree)]
        for size in range(1, degree + 1):
            chances.append(chances[-1] * size / (total + (degree - size)))
        return sum(
            ways * chances[size] * self._joined(common, common)[1] * self.moment(rest)
            for common, size, ways, rest in splits
        )


_urn = lru_cache(maxsize=64)(_Urn)


class ShareAverager:
    """Averages over the `shares` leaves in `over`; all else stays in the result."""

    def __init__(self, over: int) -> None:
        self._over = over
        self._variables: dict[Vertex, int] = {}
        self._masks: dict[Vertex | None, int] = {}  # the fields of each leaf's shares, and the rest
        self._expanded: dict[Vertex, tuple[Polynomial, int]] = {}
        self._products: dict[tuple[Vertex, ...], Polynomial] = {}
        self._moments: dict[int, float] = {}

    def average(self, factors: Sequence[Vertex], budget: Budget) -> Vertex:
        parts = [part for factor in factors for part in factors_of(factor)]
        if sum(self._expand(part, budget)[1] for part in parts) > _MOST_DEGREE:
            raise TooHard
        masks = [mask for leaf, mask in self._masks.items() if leaf is not None]
        others = self._masks.get(None, 0)
        by_rest: dict[int, list[float]] = {}
        for monomial, weight in self._product(tuple(parts), budget).items():
            for mask in masks:
                if own := monomial & mask:
                    weight *= self._moments.get(own) or self._moment(own, budget)
            by_rest.setdefault(monomial & others, []).append(weight)
        return build.weighted(
            (weight, self._vertex(rest))
            for rest, all_ in by_rest.items()
            for weight in _summed(all_)
        )

    def _powers(self, monomial: int) -> list[tuple[Vertex, int]]:
        found = ((v, monomial >> at & (1 << _FIELD) - 1) for v, at in self._variables.items())
        return [(variable, power) for variable, power in found if power]

    def _vertex(self, monomial: int) -> Vertex:
        return build.mul(build.ONE, *(v for v, n in self._powers(monomial) for _ in range(n)))

    def _moment(self, monomial: int, budget: Budget) -> float:
        powers = self._powers(monomial)
        prior = powers[0][0].args[1].data
        cubes = tuple(sorted((variable.data, power) for variable, power in powers))
        overlapping = _urn(prior).overlap(cubes)
        budget.spend(math.prod(power + 1 for _, power in cubes) / 4 if overlapping else 1)
        self._moments[monomial] = joint_moment(prior, cubes)
        return self._moments[monomial]

    def _product(self, parts: tuple[Vertex, ...], budget: Budget) -> Polynomial:
        """Products that start alike, as all do that share a likelihood, are made once."""
        known = len(parts)
        while known and parts[:known] not in self._products:
            known -= 1
        product = self._products.get(parts[:known], {0: 1.0})
        for end in range(known + 1, len(parts) + 1):
            product = _times(product, self._expanded[parts[end - 1]][0], budget)
            if len(self._products) > 200:
                self._products.clear()
            self._products[parts[:end]] = product
        return product

    def _expand(self, root: Vertex, budget: Budget) -> tuple[Polynomial, int]:
        def opens(vertex: Vertex) -> bool:
            fresh = vertex not in self._expanded and vertex.op is not ops.SHARE
            return fresh and bool(vertex.sources & self._over)

        for vertex in in_order([root], opens):
            if vertex in self._expanded:
                continue
            if vertex.constant:
                self._expanded[vertex] = {0: vertex.data}, 0
            elif opens(vertex):
                self._expanded[vertex] = self._combine(vertex, budget)
            elif vertex.op is ops.SHARE and vertex.sources & self._over and len(vertex.args) > 2:
                raise TooHard
            else:
                at = self._variables[vertex] = _FIELD * len(self._variables)
                leaf = vertex.args[1] if vertex.sources & self._over else None
                self._masks[leaf] = self._masks.get(leaf, 0) | ((1 << _FIELD) - 1) << at
                self._expanded[vertex] = {1 << at: 1.0}, 1
        return self._expanded[root]

    def _combine(self, vertex: Vertex, budget: Budget) -> tuple[Polynomial, int]:
        parts = [self._expanded[arg] for arg in vertex.args]
        if vertex.op is ops.ADD:
            total = {0: vertex.data[0]} if vertex.data[0] else {}
            for weight, (part, _) in zip(vertex.data[1:], parts, strict=True):
                for monomial, coefficient in part.items():
                    total[monomial] = total.get(monomial, 0) + weight * coefficient
            return total, max(degree for _, degree in parts)
        if (
            vertex.op is ops.POW
            and vertex.args[1].constant
            and vertex.args[1].data in range(_MOST_DEGREE)
        ):
            parts = parts[:1] * int(vertex.args[1].data)
        elif vertex.op is not ops.MUL:
            raise TooHard
        degree = sum(degree for _, degree in parts)
        if degree > _MOST_DEGREE:
            raise TooHard
        product = {0: 1.0}
        for part, _ in parts:
            product = _times(product, part, budget)
        return product, degree


def _summed(weights: list[float]) -> tuple[float, float]:
    """Gains and losses apart, so that the sum of the two knows when they cancel."""
    return math.fsum(w for w in weights if w > 0), math.fsum(w for w in weights if w < 0)


def _times(one: Polynomial, other: Polynomial, budget: Budget) -> Polynomial:
    budget.spend(len(one) * len(other) / 25)
    product: Polynomial = {}
    known = product.get
    for right, b in other.items():
        for left, a in one.items():
            monomial = left + right
            product[monomial] = known(monomial, 0.0) + a * b
    return product
