"""Each site's scores as a nested Laplace fit standardises them, given all that sites share.

That takes the funnel out of a hierarchy. A scale can then be moved far into its tail, and each site
follows to where its data would have it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine.conditional import Conditional
from sgalang.engine.laplace import Laplace
from sgalang.engine.score_moves import levels_at
from sgalang.symbolic.tape import Array, Tape
from sgalang.symbolic.vertex import Vertex, bits_of


class Nesting:
    """Its arrays have a row for each of `leaves`. Only those of the sites' `bits` are changed."""

    def __init__(self, laplace: Laplace, leaves: Sequence[Vertex]) -> None:
        self._laplace, self._leaves, model = laplace, leaves, laplace.model
        space, places = model.space, {leaf: at for at, leaf in enumerate(leaves)}
        self._states, self.cost = Tape(space.states), laplace.cost / 4
        rows = np.array([*[0] * len(space.states), *(places[u] for u in space.scalars), 0])
        self._hyper, self._common = rows[model.hyper[len(space.states) :]], rows[model.common]
        self._is_real = model.blocks.ravel() < model.size  # the rest is padding
        self._own = rows[model.blocks.ravel()]
        self.bits = bits_of(leaves[at] for at in self._own[self._is_real])

    @np.errstate(all="ignore")
    def standardised(self, scores: Array) -> Array:
        standard = self._given(scores).standard_blocks(scores[self._common], self._blocks(scores))
        return self._with(scores, np.nan_to_num(standard))

    @np.errstate(all="ignore")
    def restored(self, points: Array) -> tuple[Array, Array]:
        """The scores, and the log of the volume that each takes up."""
        given = self._given(points)
        blocks = given.latent_blocks(points[self._common], self._blocks(points))
        return self._with(points, np.nan_to_num(blocks, nan=np.inf)), given.log_volume_of_blocks

    def _given(self, scores: Array) -> Conditional:
        read = {u: levels_at(scores[self._leaves.index(u)]) for u in self._states.inputs}
        codes = np.nan_to_num(np.reshape(self._states(read), (-1, scores.shape[1])))
        return self._laplace.given(np.vstack([codes, scores[self._hyper]]))

    def _blocks(self, scores: Array) -> Array:
        return np.asarray(scores[self._own] * self._is_real[:, None])

    def _with(self, scores: Array, blocks: Array) -> Array:
        found = scores.copy()
        found[self._own[self._is_real]] = blocks[self._is_real]
        return found
