"""The uniform levels that a search may move: draws, and the breaks of a stick of shares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.engine import shares
from sgalang.symbolic import operations as ops
from sgalang.symbolic.families import BETA
from sgalang.symbolic.tape import Array, Bindings
from sgalang.symbolic.vertex import TINY, Vertex, make

_MOST_BREAKS = 128
_BREAK_COST = 1500.0


def movable(leaves: Sequence[Vertex]) -> list[Vertex]:
    """A break is named by a vertex that reads its shares, and so has their bit."""
    breaks = [
        make(ops.SEALED, (leaf,), at)
        for leaf in leaves
        if leaf.op is ops.SHARES and leaf.data.listed
        for at in range(shares.dimensions(leaf.data))
    ]
    sources = [leaf for leaf in leaves if leaf.op is ops.SOURCE]
    return sources + breaks * (len(breaks) <= _MOST_BREAKS)


def cost_of(names: Sequence[Vertex]) -> float:
    """Of setting these levels, beyond that of plain draws."""
    return _BREAK_COST * sum(bool(name.args) for name in names)


def levels_in(worlds: Bindings, names: Sequence[Vertex]) -> list[Array]:
    """A break is dear to work out, so worlds that have been searched carry theirs."""
    return [worlds[n] if n in worlds else _break(worlds[n.args[0]], n.data) for n in names]


def with_levels(names: Sequence[Vertex], rows: Any) -> dict[Vertex, Any]:
    """The levels, and the leaves' values. All the breaks of a stick must be there, in order."""
    found: dict[Vertex, Any] = {}
    sticks: dict[Vertex, list[Array]] = {}
    for name, row in zip(names, rows, strict=True):
        found[name] = row
        if name.args:
            sticks.setdefault(name.args[0], []).append(row)
    return found | {u: shares.from_uniforms(u.data, np.array(own)) for u, own in sticks.items()}


def _break(drawn: Any, at: int) -> Array:
    alpha, part = drawn.prior.alpha, drawn.weights[at] / (drawn.weights[at:].sum(axis=0) + TINY)
    return np.asarray(BETA.cdf(part, alpha[at], alpha[at + 1 :].sum()))
