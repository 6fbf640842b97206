"""Draws of a posterior that are costly to make, and so are kept for every analysis to share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from sgalang.engine.sobol import REPLICATES, Sobol
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex

if TYPE_CHECKING:
    from sgalang.engine.coordinates import Coordinates

STORED_BYTES = 280e6
REACH = -13.0, 7.5  # normal scores; beyond them, floats and inverse CDFs run out of digits
Read = Sequence[Vertex] | None  # the leaves that a job needs, unless it needs all


class Stored(Protocol):
    method: str
    weighs: bool  # whether the draws and their weights already allow for the likelihood
    is_last_resort: bool  # whether it is tried only once the quick routes have failed
    failure: str  # why the draws cannot be trusted, and what to change
    most: int  # draws in a replicate
    cost: float  # of one more draw
    efficiency: float

    def extend(self, count: int) -> None:
        """Draw on until each replicate has `count`."""

    def block(
        self, replicate: int, start: int, count: int, span: int, read: Read
    ) -> tuple[dict[Vertex, Any], Array | None, Array | None]:
        """Worlds, with any log weights and controls."""


class StoredPoints:
    """Keeps the points that `_drawn` gives, in batches that each double the count."""

    is_last_resort = True

    def __init__(self, space: Coordinates, rng: np.random.Generator, first: int) -> None:
        self._space, self._rng, self._first = space, rng, first
        self._batches: list[Array] = []  # by leaf (then the log weight), replicate and draw
        self._count, self.failure = 0, ""
        self._leaves = {leaf: at for at, leaf in enumerate(space.leaves)}
        room = STORED_BYTES / (8 * REPLICATES * (len(space.leaves) + 1))
        self.most = max(1 << int(room).bit_length() - 1, first)

    def extend(self, count: int) -> None:
        while self._count < count:
            size, done = self._count or self._first, 0
            batch = np.empty((len(self._space.leaves) + 1, REPLICATES, size))
            while done < size:
                points, logs = self._drawn(self._count + done, size - done)
                self.failure = self.failure or too_far(
                    self._space.scalars, points[len(self._space.states) :]
                )
                rows = np.vstack([self._space.levels(points, self._rng), logs])
                rows = rows.reshape(len(rows), REPLICATES, -1)
                batch[:, :, done : done + rows.shape[2]] = rows
                done += rows.shape[2]
            self._batches.append(batch)
            self._count += size

    def block(
        self, replicate: int, start: int, count: int, span: int, read: Read
    ) -> tuple[dict[Vertex, Any], Array | None, None]:
        self.extend(start + count)
        wanted = [u for u in (self._leaves if read is None else read) if u in self._leaves]
        places, parts, passed = [*(self._leaves[u] for u in wanted), -1], [], 0
        for batch in self._batches:
            own = slice(max(start - passed, 0), max(start + count - passed, 0))
            parts.append(batch[places, replicate : replicate + span, own])
            passed += batch.shape[2]
        rows = np.concatenate(parts, axis=2).reshape(len(parts[0]), -1)
        return dict(zip(wanted, rows, strict=False)), rows[-1], None

    def __getstate__(self) -> dict[str, Any]:
        """What a worker on a cluster needs: the draws so far, and not what makes them."""
        kept = ("_batches", "_count", "_leaves", "failure", "most", "cost")
        return {name: getattr(self, name) for name in kept}

    def _shuffled(self, sobol: Sobol, start: int, count: int) -> Array:
        """Other draws have Sobol points of their own, which these must not be in step with."""
        uniforms = sobol.points(0, start, count, REPLICATES).reshape(-1, REPLICATES, count)
        order = self._rng.permuted(np.tile(np.arange(count), (REPLICATES, 1)), axis=1)
        return uniforms[:, np.arange(REPLICATES)[:, None], order].reshape(len(uniforms), -1)

    def _drawn(self, start: int, most: int) -> tuple[Array, Array]:
        """Points and their log weights: some more for each replicate, replicate after replicate."""
        raise NotImplementedError


def too_far(scalars: list[Vertex], scores: Array) -> str:
    outside = ((scores < REACH[0]) | (scores > REACH[1])).mean(axis=1) > 0.02
    return (
        f"the data lie too far out in the prior of `{scalars[outside.argmax()].data}`: widen it"
        if outside.any()
        else ""
    )
