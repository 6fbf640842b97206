"""Pass cases down a likelihood that is sums of products of shares, to learn what each case was.

Its gates are laid out in layers, so that thousands of kinds of case cost a few array operations.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Array, Bindings, Tape
from sgalang.symbolic.vertex import Vertex, in_order, leaf_bits, reachable

Split = Callable[[Array, Array], Array]  # of so many cases, each with this chance, how many
_AT_ONCE = 2**21  # values that are passed down together


def _is_gate(vertex: Vertex) -> bool:
    return bool(vertex.sources & leaf_bits(ops.SHARES)) and vertex.op is not ops.SHARE


def is_circuit(chance: Vertex) -> bool:
    """Whether it only adds, multiplies and chooses among shares and other weights."""

    def serves(vertex: Vertex) -> bool:
        if vertex.op in (ops.SHARE, ops.SELECT, ops.LOOKUP):
            return not vertex.args[0].sources & leaf_bits(ops.SHARES)
        return vertex.op is ops.MUL or (vertex.op is ops.ADD and min(vertex.data) >= 0)

    found = (
        vertex for vertex in reachable([chance], _is_gate) if vertex.sources & leaf_bits(ops.SHARES)
    )
    return (
        bool(chance.sources & leaf_bits(ops.SHARES))
        and not chance.sampled
        and all(map(serves, found))
    )


class Circuit:
    def __init__(self, chances: Sequence[Vertex]) -> None:
        inputs: dict[Vertex, int] = {}
        gates: list[tuple[int, bool, int, int]] = []  # layer, whether it adds, and its two inputs
        made: dict[Vertex, int] = {}
        gate_for: dict[tuple[bool, int, int], int] = {}

        # While building, inputs count down from -1 and gates up from 0.
        def wire(vertex: Vertex) -> int:
            return made[vertex] if vertex in made else inputs.setdefault(vertex, ~len(inputs))

        def gate(adds: bool, wires: list[int]) -> int:
            wires = sorted(wires)
            while len(wires) > 1:
                left, right, *wires = wires
                if (known := gate_for.get((adds, left, right))) is not None:
                    wires.append(known)
                    continue
                gate_for[adds, left, right] = len(gates)
                layer = max(gates[each][0] + 1 if each >= 0 else 0 for each in (left, right))
                wires.append(len(gates))
                gates.append((layer, adds, left, right))
            return wires[0]

        for vertex in filter(_is_gate, in_order(chances, _is_gate)):
            terms = (
                gate(False, [wire(f) for f in term if f is not build.ONE] or [wire(build.ONE)])
                for term in _terms(vertex)
            )
            made[vertex] = gate(True, list(terms))
        roots = [wire(chance) for chance in chances]

        self.inputs = list(inputs)
        self.shares = [vertex for vertex in inputs if vertex.op is ops.SHARE]
        self._tape = Tape(self.inputs)
        order = sorted(range(len(gates)), key=lambda at: gates[at][:2])
        rows = {~at: at for at in range(len(inputs))}
        rows |= {old: len(inputs) + at for at, old in enumerate(order)}
        self._size, self._roots = len(rows), np.array([rows[root] for root in roots], dtype=np.intp)
        self._layers = []
        for (_, adds), group in itertools.groupby(order, key=lambda at: gates[at][:2]):
            members = list(group)
            left, right = np.array([[rows[each] for each in gates[at][2:]] for at in members]).T
            own = slice(rows[members[0]], rows[members[-1]] + 1)
            self._layers.append((adds, own, left, right))
        self._plan_flows()
        self.cost = self._tape.cost + sum(40.0 if adds else 10.0 for _, adds, _, _ in gates)
        self.overhead = self._tape.overhead + 3e4 * len(self._layers)

    def values(self, worlds: Bindings, size: int) -> Array:
        """A row for each input, in order, and then for each gate."""
        values = np.empty((self._size, size))
        for row, value in zip(values, self._tape(worlds), strict=False):
            row[:] = value
        for adds, own, left, right in self._layers:
            (np.add if adds else np.multiply)(values[left], values[right], out=values[own])
        return values

    def chances(self, values: Array) -> Array:
        return values[self._roots]

    def flows(self, values: Array, counts: Array, split: Split) -> dict[Vertex, Array]:
        """How many cases reach each share, from `counts` of each chance."""
        step = max(_AT_ONCE // (self._senders + 1), 32)
        parts = [
            self._input_flows(values[:, at : at + step], counts, split)
            for at in range(0, values.shape[1], step)
        ]
        rows = zip(self.inputs, np.concatenate(parts, axis=1), strict=True)
        return {vertex: row for vertex, row in rows if vertex.op is ops.SHARE}

    def _input_flows(self, values: Array, counts: Array, split: Split) -> Array:
        sent = np.empty((self._senders, values.shape[1]))
        sent[: len(counts)], done = counts[:, None], len(counts)
        for own, left, gathering in self._sums:
            cases = gathering @ sent[:done]
            taken, rest = sent[done : done + 2 * len(cases)].reshape(2, len(cases), -1)
            taken[:] = split(cases, values[left] / (values[own] + 1e-300))
            np.subtract(cases, taken, out=rest)
            done += 2 * len(cases)
        return np.asarray(self._into_inputs @ sent)

    def _plan_flows(self) -> None:
        """Cases are sent by the roots, and then by each side of each sum, from the top down.

        Products pass on all that they get, so one sparse matrix gathers what reaches a layer.
        """
        sums = [(own, *sides) for adds, own, *sides in reversed(self._layers) if adds]
        first = np.concatenate([self._roots, *(side for _, *sides in sums for side in sides)])
        self._senders, gates = len(first), np.arange(self._size)
        products = [(gates[o], e) for adds, o, *sides in self._layers if not adds for e in sides]
        origins, targets = np.hstack([np.zeros((2, 0), int), *products])
        passing = _links(origins, targets, self._size, self._size)
        reached = further = _links(np.arange(len(first)), first, len(first), self._size)
        while (further := passing @ further).nnz:
            reached = reached + further
        self._sums, done = [], len(self._roots)
        for own, left, _ in sums:
            self._sums.append((own, left, reached[own, :done]))
            done += 2 * len(left)
        self._into_inputs = reached[: len(self.inputs)]


def _terms(vertex: Vertex) -> list[Sequence[Vertex]]:
    """A gate as a sum of products."""
    if vertex.op is ops.MUL:
        return [vertex.args]
    if vertex.op is ops.ADD:
        pairs = zip(vertex.data, (build.ONE, *vertex.args), strict=True)
        return [(build.const(weight), arg) for weight, arg in pairs if weight]
    chooser, *entries = vertex.args
    ordered = entries[::-1] if vertex.op is ops.SELECT else entries
    return [
        (build.compare("==", chooser, build.const(at)), entry) for at, entry in enumerate(ordered)
    ]


def _links(origins: Any, targets: Any, columns: int, rows: int) -> Any:
    return sparse.csr_array((np.ones(len(origins)), (targets, origins)), shape=(rows, columns))
