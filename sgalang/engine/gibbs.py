"""Gibbs moves for Dirichlet shares: fill in what each case was, then draw the shares given that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.engine.circuit import Circuit
from sgalang.engine.conjugate import has_one_row
from sgalang.engine.sample import normalised
from sgalang.engine.share_moves import CubeCounts, drawn_given, move_cost
from sgalang.engine.shares import Shares
from sgalang.engine.tape import Array, Bindings
from sgalang.symbolic import special
from sgalang.symbolic.families import BERNOULLI
from sgalang.symbolic.network import outcome_count
from sgalang.symbolic.vertex import Vertex, bits_of


class Gibbs:
    def __init__(self, chances: Sequence[Vertex], leaves: Sequence[Vertex]) -> None:
        self._leaves = leaves
        self._circuit = Circuit(chances, bits_of(leaves))
        by_variant: dict[Vertex, list[Vertex]] = defaultdict(list)
        for share in self._circuit.shares:
            by_variant[share.args[0]].append(share)
        # A plain draw that only picks among tables, as of an expert, is drawn with the rows summed out.
        self._pickers: dict[Vertex, list[Vertex]] = {}
        for variant, picked in by_variant.items():
            rivals = bits_of(
                [*self._circuit.others, *(other for other in by_variant if other is not variant)]
            )
            plain = (
                outcome_count(variant)
                and not bits_of(variant.args[1:])
                and not variant.sources & rivals
            )
            if plain and all(
                has_one_row(option.data) for share in picked for option in share.args[1:]
            ):
                self._pickers[variant] = picked
        self.moved_sources = bits_of(self._pickers)
        cubes = {leaf: {s.data for s in self._circuit.shares if leaf in s.args} for leaf in leaves}
        self.cost = self._circuit.cost + sum(
            move_cost(leaf.data, len(cubes[leaf])) for leaf in leaves
        )

    def proposal(
        self, worlds: Bindings, size: int, counts: Sequence[int], rng: np.random.Generator
    ) -> dict[Vertex, Any]:
        values = self._circuit.values(worlds)
        flows = self._circuit.flows(values, counts, rng.binomial)
        moved: dict[Vertex, Any] = {}
        for variant, picked in self._pickers.items():
            values[variant], moved[variant.args[0]] = _pick(variant, picked, flows, size, rng)
        cases = self._by_leaf(values, flows, size)
        return moved | {leaf: drawn_given(worlds[leaf], cases[leaf], rng) for leaf in self._leaves}

    def controls(self, worlds: Bindings, size: int, counts: Sequence[float]) -> Array:
        """For each share, the step that EM would take: its posterior mean is exactly 0."""
        values = self._circuit.values(worlds)
        cases = self._by_leaf(values, self._circuit.flows(values, counts, np.multiply), size)
        expected = {}
        for leaf in self._leaves:
            held: Shares = worlds[leaf]
            pull, total = np.zeros(held.weights.shape), leaf.data.total
            for cube, count in cases[leaf].items():
                pull += held.members(cube).reshape(len(pull), -1) * (
                    count / (held.of(cube) + 1e-300)
                )
                total = total + count
            expected[leaf] = Shares(held.prior, held.weights * (pull - total), held.lines)
        rows = np.zeros((len(self._circuit.shares), size))
        for row, share in zip(rows, self._circuit.shares, strict=True):
            for at, leaf in enumerate(share.args[1:]):
                members = (
                    expected[leaf].members(share.data).reshape(len(expected[leaf].weights), -1)
                )
                step = leaf.data.mass(share.data) + (expected[leaf].weights * members).sum(axis=0)
                row += step * (values[share.args[0]] == at)
        return rows

    def _by_leaf(self, values: Bindings, flows: Bindings, size: int) -> dict[Vertex, CubeCounts]:
        cases: dict[Vertex, CubeCounts] = {leaf: {} for leaf in self._leaves}
        for share in self._circuit.shares:
            flow = np.broadcast_to(flows.get(share, 0), size)
            for at, leaf in enumerate(share.args[1:]):
                own = flow * (values[share.args[0]] == at) if len(share.args) > 2 else flow
                cases[leaf][share.data] = cases[leaf].get(share.data, 0) + own
        return cases


def _pick(
    variant: Vertex, picked: Sequence[Vertex], flows: Bindings, size: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A new value of `variant`, and a value of its source that gives it."""
    stated = [arg.data for arg in variant.args[1:]]
    chances = np.array([1 - stated[0], stated[0]] if variant.data is BERNOULLI else stated)
    logs = np.zeros((len(chances), size))
    totals: dict[tuple[Vertex, ...], Any] = defaultdict(int)
    with np.errstate(all="ignore"):
        for share in picked:
            cases = np.broadcast_to(flows.get(share, 0), size)
            mass = np.array([[option.data.mass(share.data)] for option in share.args[1:]])
            logs += np.where(cases > 0, special.gammaln(mass + cases) - special.gammaln(mass), 0)
            totals[share.args[1:]] += cases
        for options, cases in totals.items():
            total = np.array([[option.data.total] for option in options])
            logs -= special.gammaln(total + cases) - special.gammaln(total)
        passed = np.cumsum(normalised(logs.T + np.log(chances)), axis=1)
    value = (rng.random((size, 1)) > passed[:, :-1]).sum(axis=1)
    return value, np.cumsum(chances)[value] - chances[value] * rng.uniform(1e-9, 1 - 1e-9, size)
