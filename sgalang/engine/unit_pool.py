"""What only noise moves, worked out once for some sets of units. Each set is a Sobol net."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from sgalang.engine.rare.tilt import Tilt
from sgalang.engine.sample import normalised
from sgalang.engine.sobol import Codes, levels_of
from sgalang.symbolic import special
from sgalang.symbolic.distribution import is_standard_normal
from sgalang.symbolic.tape import Tape
from sgalang.symbolic.vertex import Vertex, reachable

_CELL_BITS, _TABLE_REACH = 16, 3.0


class UnitPool:
    """`noise` are the leaves, in the order of the Sobol dimensions."""

    def __init__(
        self, values: Sequence[Vertex], noise: Sequence[Vertex], tilt: Tilt | None
    ) -> None:
        self.values, self._noise, self._tilt = values, noise, tilt
        self._normals = [v for v in reachable(values) if is_standard_normal(v) and not tilt]
        self._tapes = Tape(values), Tape(values, set(self._normals))
        self.cost = self._tapes[0].cost + 3 * len(noise)
        self._places = {leaf: at for at, leaf in enumerate(noise)}

    def __call__(self, sets: Codes, units: Codes, axis: int, single: bool) -> list[Any]:
        """Each value with its units along `axis`; and last, the weights of any tilt.

        A point's code is that of its set, XOR that of its place in the set.
        """

        def crossed(one: Any, other: Any) -> Any:
            return one[:, None] ^ other if axis else other[:, None] ^ one

        if self._tilt:
            points = levels_of(sets[:, :, None] ^ units[:, None]).reshape(len(sets), -1)
            moved = self._tilt(dict(zip(self._noise, points, strict=False)), points[-1])
            weights = normalised(moved.log_weights.reshape(2 * sets.shape[1], -1))
            rows = (*self._tapes[0](moved.worlds), weights * (units.shape[1] / 2))
            shaped = (each.reshape(sets.shape[1], -1) for each in rows)
            return [each if axis else np.ascontiguousarray(each.T) for each in shaped]
        tape, given = self._tapes[single], {}
        cells = [(each >> 32 - _CELL_BITS).astype(np.intp) for each in (sets, units) if single]
        for vertex in tape.inputs:
            at = self._places[vertex.args[0] if vertex.args else vertex]
            if not vertex.args:
                given[vertex] = levels_of(crossed(sets[at], units[at]))
                continue
            scores = given[vertex] = _middle_scores().take(crossed(cells[0][at], cells[1][at]))
            far = np.flatnonzero(np.abs(scores) > _TABLE_REACH)
            set_of, unit_of = np.divmod(far, scores.shape[1])[:: 1 if axis else -1]
            scores.flat[far] = special.ndtri(levels_of(sets[at, set_of] ^ units[at, unit_of]))
        # A level keeps its digits, as an inverse CDF needs them near 1.
        found = zip(self.values, tape(given), strict=True)
        return [x.astype(np.float32, copy=False) if single and v.args else x for v, x in found]


@cache
def _middle_scores() -> Any:
    return special.ndtri((np.arange(1 << _CELL_BITS) + 0.5) / (1 << _CELL_BITS)).astype(np.float32)
