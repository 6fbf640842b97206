"""Gibbs moves for Dirichlet shares: fill in what each case was, then draw the shares given that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from sgalang.engine.circuit import Circuit
from sgalang.engine.panels import TablePicker, picks_tables
from sgalang.engine.share_moves import CubeCounts, drawn_given, move_cost
from sgalang.engine.shares import Shares
from sgalang.symbolic.tape import Array, Bindings, Tape
from sgalang.symbolic.vertex import Vertex, bits_of

_FEW = 4


class Gibbs:
    def __init__(self, chances: Sequence[Vertex], leaves: Sequence[Vertex]) -> None:
        circuit = self.circuit = Circuit(chances)
        by_variant: dict[Vertex, list[Vertex]] = defaultdict(list)
        for share in circuit.shares:
            by_variant[share.args[0]].append(share)
        self._variants, self._variant_tape = list(by_variant), Tape(list(by_variant))
        self.panels, self._shares = [], []
        for variant, own in by_variant.items():
            rivals = bits_of(vertex for vertex in circuit.inputs if vertex not in own)
            if picks_tables(variant, own) and not bits_of(own) & rivals:
                self.panels.append(TablePicker(variant, own))
            else:
                self._shares += own
        self.moved_sources = bits_of(panel.variant for panel in self.panels)
        in_panels = [leaf for panel in self.panels for leaf in panel.leaves]
        self._leaves = [leaf for leaf in leaves if leaf not in in_panels]
        cubes = [len({s.data for s in self._shares if leaf in s.args}) for leaf in self._leaves]
        self.cost = (
            circuit.cost
            + 100 * len(in_panels)
            + sum(map(move_cost, (u.data for u in self._leaves), cubes))
        )
        self.overhead = circuit.overhead + 3e4 * sum(2 + count for count in cubes)

    def proposal(
        self, worlds: Bindings, values: Array, counts: Array, rng: np.random.Generator
    ) -> dict[Vertex, Any]:
        """New values for the shares and what picks among them. `values` are the circuit's."""
        flows = self.circuit.flows(values, counts, partial(_binomial, rng))
        cases = self._by_leaf(
            self._picked(worlds), {s: flows[s].astype(np.int64) for s in self._shares}
        )
        moved: dict[Vertex, Any] = {u: drawn_given(worlds[u], cases[u], rng) for u in self._leaves}
        for panel in self.panels:
            moved |= panel.drawn(flows, rng)
        return moved

    def controls(self, worlds: Bindings, values: Array, counts: Array) -> Array:
        """For each share, the step that EM would take: its posterior mean is exactly 0."""
        picked, flows = self._picked(worlds), self.circuit.flows(values, counts, np.multiply)
        steps = {
            leaf: _allotment(worlds[leaf], cases)
            - worlds[leaf].weights * (leaf.data.total + sum(cases.values()))
            for leaf, cases in self._by_leaf(picked, flows).items()
        }
        rows = np.zeros((len(self._shares), values.shape[1]))
        for row, share in zip(rows, self._shares, strict=True):
            for at, leaf in enumerate(share.args[1:]):
                inside = worlds[leaf].members(share.data).reshape(len(steps[leaf]), -1)
                step = leaf.data.mass(share.data) + (steps[leaf] * inside).sum(axis=0)
                row += step * (picked[share.args[0]] == at)
        return np.concatenate(
            [rows, *(p.controls(worlds, picked[p.variant], flows) for p in self.panels)]
        )

    def em_step(self, world: Bindings, counts: Array) -> dict[Vertex, Shares]:
        """The shares' means, had the cases been allotted as one world expects."""
        flows = self.circuit.flows(self.circuit.values(world, 1), counts, np.multiply)
        shapes = {
            leaf: leaf.data.alpha[:, None] + _allotment(world[leaf], cases)
            for leaf, cases in self._by_leaf(self._picked(world), flows).items()
        }
        return {leaf: Shares(leaf.data, each / each.sum()) for leaf, each in shapes.items()}

    def _picked(self, worlds: Bindings) -> dict[Vertex, Any]:
        return dict(zip(self._variants, self._variant_tape(worlds), strict=True))

    def _by_leaf(self, picked: Bindings, flows: Bindings) -> dict[Vertex, CubeCounts]:
        cases: dict[Vertex, CubeCounts] = {leaf: {} for leaf in self._leaves}
        for share in self._shares:
            for at, leaf in enumerate(share.args[1:]):
                own = flows[share] * (picked[share.args[0]] == at)
                cases[leaf][share.data] = cases[leaf].get(share.data, 0) + own
        return cases


def _allotment(held: Shares, cases: CubeCounts) -> Array:
    """How many cases each type may expect."""
    pull = np.zeros(held.weights.shape)
    for cube, count in cases.items():
        pull += held.members(cube).reshape(len(pull), -1) * (count / (held.of(cube) + 1e-300))
    return held.weights * pull


def _binomial(rng: np.random.Generator, cases: Array, chances: Array) -> Array:
    """Most gates hold a case or two, for which a uniform draw each is much the quicker."""
    if cases[:, 0].min() > _FEW:
        return np.asarray(rng.binomial(cases.astype(np.int64), np.minimum(chances, 1)))
    taken = (rng.random(cases.shape) < chances) * cases
    several = np.flatnonzero(cases > 1)
    counts, own = cases.take(several), np.minimum(chances.take(several), 1)
    hits = (rng.random((_FEW, len(own))) < own) & (np.arange(_FEW)[:, None] < counts)
    found, many = hits.sum(axis=0), np.flatnonzero(counts > _FEW)
    found[many] = rng.binomial(counts[many].astype(np.int64), own[many])
    taken.reshape(-1)[several] = found
    return taken
