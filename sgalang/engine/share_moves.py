"""Draw one node's shares, given how many cases fall in each cube of its types."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from sgalang.engine.shares import Shares, broken_stick, normalised_gammas
from sgalang.symbolic.dirichlet import Dirichlet
from sgalang.symbolic.response_types import Cube
from sgalang.symbolic.tape import Array

CubeCounts = dict[Cube, Any]
_RETYPED = 10  # of the heaviest types, whose outcomes cases alone would hold fast


def move_cost(prior: Dirichlet, cubes: int) -> float:
    return prior.atoms * (40.0 + (8 if prior.listed else 25) * cubes)


def drawn_given(held: Shares, cases: CubeCounts, rng: np.random.Generator) -> Shares:
    return _listed(held, cases, rng) if held.lines is None else _unlisted(held, cases, rng)


@lru_cache(maxsize=4096)
def _classes(prior: Dirichlet, cubes: tuple[Cube, ...]) -> tuple[Any, Any]:
    """Types that no cube tells apart make a class: each cube's classes, and each type's class."""
    blank = Shares(prior, np.zeros((prior.atoms, 0)))
    members = np.array([np.ones(prior.atoms, dtype=bool), *map(blank.members, cubes)])
    distinct, kinds = np.unique(members, axis=1, return_inverse=True)
    return distinct[1:], kinds.ravel()


def _allotted(cases: Any, weights: Array, rng: np.random.Generator) -> Any:
    """The cases of each world shared among the rows of `weights`."""
    chances = weights / (weights.sum(axis=0) + 1e-300)
    if len(weights) == 2:
        first = rng.binomial(cases, chances[0])
        return np.array([first, cases - first])
    if len(weights) >= 16 and np.mean(cases) < len(weights):
        return _allotted_singly(cases, chances, rng)
    return rng.multinomial(cases, chances.T * (1 - 1e-12)).T


def _allotted_singly(cases: Any, chances: Array, rng: np.random.Generator) -> Any:
    """By bisection for each case, which is quicker than a binomial draw for each row."""
    rows, worlds = chances.shape
    padded = 1 << (rows - 1).bit_length()
    passed = np.full((worlds, padded), np.inf)
    np.cumsum(chances.T, axis=1, out=passed[:, :rows])
    found = np.repeat(np.arange(worlds) * padded, cases)
    levels = (1 - rng.random(len(found))) * np.repeat(passed[:, rows - 1], cases)
    passed, step = passed.ravel(), padded
    while step := step // 2:
        found += (passed[step - 1 :].take(found) < levels) * step
    return np.bincount(found, minlength=passed.size).reshape(worlds, padded)[:, :rows].T


def _listed(held: Shares, cases: CubeCounts, rng: np.random.Generator) -> Shares:
    prior = held.prior
    if prior.space is None:  # each case shows its value, so there is nothing to allot
        shapes = np.repeat(prior.alpha[:, None], held.weights.shape[1], axis=1)
        for ((_, value),), seen in cases.items():
            shapes[value] += seen
        return Shares(prior, normalised_gammas(shapes, rng))
    members, kinds = _classes(prior, tuple(cases))
    count = members.shape[1]

    def by_class(values: Array) -> Array:
        order = np.argsort(kinds, kind="stable")
        return np.add.reduceat(values[order], np.searchsorted(kinds[order], np.arange(count)))

    weights = by_class(held.weights)
    shapes = np.repeat(by_class(prior.alpha)[:, None], weights.shape[1], axis=1)
    for inside, seen in zip(members, cases.values(), strict=True):
        if inside.any():
            shapes[inside] += seen if inside.sum() == 1 else _allotted(seen, weights[inside], rng)
    weights = normalised_gammas(shapes, rng)[kinds]
    # Within a class the cases say nothing, so its split is the prior's.
    for kind in np.flatnonzero(np.bincount(kinds) > 1):
        alike = kinds == kind
        weights[alike] *= normalised_gammas(
            np.repeat(prior.alpha[alike, None], weights.shape[1], axis=1), rng
        )
    return Shares(prior, weights)


def _unlisted(held: Shares, cases: CubeCounts, rng: np.random.Generator) -> Shares:
    prior, space = held.prior, held.prior.space
    assert space and held.lines is not None
    # Heaviest first, so that allotting a few cases stops early.
    order = np.argsort(-held.weights, axis=0)
    weights = np.take_along_axis(held.weights, order, axis=0)
    lines = np.take_along_axis(held.lines, order[:, None], axis=0)
    held = Shares(prior, weights, lines)
    if all(len(cube) == 1 for cube in cases):
        _retype(held, cases, rng)
    totals, pinned = np.zeros(weights.shape), np.zeros(lines.shape, dtype=bool)
    for cube, seen in cases.items():
        allotted = _allotted(seen, weights * held.members(cube), rng)
        totals += allotted
        for row, _ in cube:
            pinned[:, space.block[row]] |= allotted > 0
    fresh = rng.integers(len(space.table), size=lines.shape, dtype=np.int16)
    # The types that hold no case share what is left as the prior does.
    free = totals == 0
    parts = np.where(free, 1 - rng.random(free.shape) ** (1 / prior.total), 0)
    gammas = rng.standard_gamma(totals) + broken_stick(parts) * rng.standard_gamma(
        prior.total, free.shape[1]
    )
    return Shares(prior, gammas / gammas.sum(axis=0), np.where(pinned, lines, fresh))


def _retype(held: Shares, cases: CubeCounts, rng: np.random.Generator) -> None:
    """Offer each heavy type new outcomes, block by block, with the cases' types summed out."""
    space, lines = held.prior.space, held.lines
    assert space and lines is not None
    rows, values = np.array([cube[0] for cube in cases]).T
    blocks, cells = space.block[rows], space.cell[rows, None]
    seen, chances = np.array(list(cases.values())), np.array([held.of(cube) for cube in cases])
    in_block = (np.arange(space.blocks)[:, None] == blocks).astype(float)
    for atom in range(_RETYPED):
        step = rng.integers(1, len(space.table), size=lines.shape[1:], dtype=np.int16)
        offered = (lines[atom] + step) % len(space.table)
        now, then = (
            space.table[each[blocks], cells] == values[:, None] for each in (lines[atom], offered)
        )
        after = np.maximum(chances + held.weights[atom] * (then * 1.0 - now), 1e-300)
        gain = in_block @ (seen * np.log(after / np.maximum(chances, 1e-300)))
        # Barker's rule: with no cases in a block, always accepting would only swing to and fro.
        accepted = rng.logistic(size=gain.shape) < gain
        lines[atom] = np.where(accepted, offered, lines[atom])
        chances = np.where(accepted[blocks], after, chances)
