"""Pass cases down a likelihood that is sums of products of shares, to learn what each case was."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sgalang.engine.tape import Array, Bindings, Tape
from sgalang.symbolic.vertex import Vertex, in_order

Split = Callable[[Any, Array], Any]  # of so many cases, each with this chance, how many


def is_circuit(chance: Vertex, shares: int) -> bool:
    """Whether it only adds, multiplies and chooses among shares and other weights."""
    for vertex in in_order([chance], lambda v: v.sources & shares and v.op != "share"):
        if vertex.sources & shares:
            chooses = (
                vertex.op in ("share", "select", "lookup") and not vertex.args[0].sources & shares
            )
            if not (
                chooses or vertex.op == "mul" or (vertex.op == "add" and min(vertex.data) >= 0)
            ):
                return False
    return True


class Circuit:
    def __init__(self, chances: Sequence[Vertex], shares: int) -> None:
        self._chances, self._shares = chances, shares
        order = in_order(chances, lambda v: v.sources & shares and v.op != "share")
        self._inner = [v for v in reversed(order) if v.sources & shares and v.op != "share"]
        self.shares = [vertex for vertex in order if vertex.op == "share"]
        self.others = [v for v in order if v.sources and not v.sources & shares]
        self._kept = list(dict.fromkeys([*order, *(share.args[0] for share in self.shares)]))
        self._tape = Tape(self._kept)
        self.cost = self._tape.cost + sum(
            50.0 * (len(v.args) - 1) * (v.op == "add") + 2 for v in self._inner
        )

    def values(self, worlds: Bindings) -> dict[Vertex, Any]:
        return dict(zip(self._kept, self._tape(worlds), strict=True))

    def flows(self, values: Bindings, counts: Sequence[Any], split: Split) -> dict[Vertex, Any]:
        """How many cases reach each share, from `counts` of each chance."""
        flows: dict[Vertex, Any] = {c: n for c, n in zip(self._chances, counts, strict=True) if n}

        def send(vertex: Vertex, cases: Any) -> None:
            if vertex.sources & self._shares:
                flows[vertex] = flows[vertex] + cases if vertex in flows else cases

        for vertex in self._inner:
            if (cases := flows.pop(vertex, None)) is None:
                continue
            if vertex.op == "mul":
                for arg in vertex.args:
                    send(arg, cases)
            elif vertex.op == "add":
                parts = [
                    weight * values[arg]
                    for weight, arg in zip(vertex.data[1:], vertex.args, strict=True)
                ]
                later = [vertex.data[0]]
                for part in parts[:0:-1]:
                    later.append(later[-1] + part)
                for arg, part, rest in zip(vertex.args, parts, reversed(later), strict=True):
                    alone = np.ndim(rest) == 0 and rest == 0
                    taken = cases if alone else split(cases, part / (part + rest + 1e-300))
                    send(arg, taken)
                    cases = cases - taken
            else:
                chooser, *entries = vertex.args
                for at, entry in enumerate(entries[::-1] if vertex.op == "select" else entries):
                    send(entry, cases * (values[chooser] == at))
        return flows
