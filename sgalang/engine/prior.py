"""Independent draws of leaves, by position in each replicate's sequence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sgalang.engine import shares
from sgalang.engine.sobol import Sobol, generator
from sgalang.symbolic import operations as ops
from sgalang.symbolic.vertex import Vertex


class PriorDraws:
    """Each leaf's stream is scrambled by its name."""

    def __init__(self, leaves: Sequence[Vertex], seed: int) -> None:
        self._leaves, self._seed = leaves, seed
        names: list[str] = []
        # Sobol points gain little over so many dimensions, and inverse CDFs cost more.
        even = sum(leaf.op is ops.SHARES for leaf in leaves) <= 64
        self._dimensions = {
            u: even * shares.dimensions(u.data) for u in leaves if u.op is ops.SHARES
        }
        for leaf in leaves:
            if leaf.op is ops.SHARES:
                names += (f"{leaf.data.name} {at}" for at in range(self._dimensions[leaf]))
            else:
                names.append(leaf.data)
        self._sobol = Sobol(names, seed)
        self.width = sum(map(width_of, leaves))

    def __call__(self, replicate: int, start: int, count: int, span: int = 1) -> dict[Vertex, Any]:
        points = self._sobol.points(replicate, start, count, span)
        worlds: dict[Vertex, Any] = {}
        at = 0
        for leaf in self._leaves:
            if leaf.op is not ops.SHARES:
                worlds[leaf], at = points[at], at + 1
            elif taken := self._dimensions[leaf]:
                worlds[leaf], at = (
                    shares.from_uniforms(leaf.data, points[at : at + taken]),
                    at + taken,
                )
            else:
                rng = generator(self._seed, leaf.data.name, replicate, start)
                worlds[leaf] = shares.at_random(leaf.data, count * span, rng)
        return worlds


def width_of(leaf: Vertex) -> int:
    """About how many floats a world holds for it."""
    if leaf.op is not ops.SHARES:
        return 1
    return int(leaf.data.atoms * (1 if leaf.data.listed else 1 + leaf.data.space.blocks // 4))
