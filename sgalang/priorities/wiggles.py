"""Which inputs make an option's lead rise and fall, and so may hold detail that noise would hide.

It is seen on lines through a few worlds, along which one draw alone moves.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sgalang.engine import (
    REPLICATES,
    Job,
    Sample,
    UnitDraw,
    WorldFunction,
    generator,
    normalised,
    resampled,
)
from sgalang.records import record
from sgalang.symbolic import operations as ops
from sgalang.symbolic import special
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, leaves

_POINTS, _FEWEST_LINES, _MOST_LINES = 32, 2, 16
_UNITS = 64
_SEEN = 0.05  # of the leads' sd
_MOST_LEADS = 2


@record(eq=False)
class Wiggle:
    anchor: dict[Vertex, Any]  # the world whose line shows it best
    leads: list[int]  # the options whose leads over the first show it


def wiggles_of(job: Job, draws: Mapping[str, int], sd: float, sample: Sample) -> dict[str, Wiggle]:
    """The job's outputs are options, and each input has the bits of its own `draws`.

    The lines cost about half of what the sample did.
    """
    function = WorldFunction([*job.outputs, job.log_likelihood], job.seed, quiet=True)
    draw = UnitDraw(0, 0, _UNITS * bool(function.averages), sets=1)
    size = _POINTS * _MOST_LINES
    job.prepare(size // REPLICATES)
    pool = job.worlds(0, 0, size // REPLICATES, REPLICATES)
    weights = normalised(
        function(pool.leaves, size, draw, refine=False).full[-1] + pool.log_weights
    )
    moved = {
        name: own
        for name, bits in draws.items()
        if (own := [u for u in leaves(bits) if u.op is ops.SOURCE and u in pool.leaves])
    }
    if not (moved and weights.any()):
        return {}
    lines = min(max(sample.size // (2 * _POINTS * len(moved)), _FEWEST_LINES), _MOST_LINES)
    anchors = resampled(weights, lines, generator(job.seed, "wiggles"))
    names, step, found = list(moved), max(job.block_size // (_POINTS * lines), 1), {}
    for batch in (names[at : at + step] for at in range(0, len(names), step)):
        along = [moved[n][k * len(moved[n]) // lines] for n in batch for k in range(lines)]
        columns = _lines(pool.leaves, function.leaves, np.tile(anchors, len(batch)), along)
        options = function(columns, len(along) * _POINTS, draw, refine=False).full[:-1]
        levels = [columns[u][at * _POINTS : (at + 1) * _POINTS] for at, u in enumerate(along)]
        with np.errstate(invalid="ignore"):
            leads = (options - options[0]).reshape(len(options), -1, _POINTS)
            detail = _heights(_less_a_cubic(leads, np.array(levels)))
            every = np.minimum(
                _heights(leads), np.where(np.isfinite(leads).all(axis=2), detail, np.inf)
            )
        every = every.reshape(-1, len(batch), lines)
        for name, heights in zip(batch, every.swapaxes(0, 1), strict=True):
            line = heights.max(axis=0).argmax()
            highest = np.argsort(-heights[:, line], kind="stable")[:_MOST_LEADS].tolist()
            if shown := [at for at in highest if heights[at, line] > _SEEN * sd]:
                anchor = {u: column[anchors[[line]]] for u, column in pool.leaves.items()}
                found[name] = Wiggle(anchor, shown)
    return found


def _lines(
    pool: Mapping[Vertex, Any], read: Sequence[Vertex], anchors: Any, along: Sequence[Vertex]
) -> dict[Vertex, Any]:
    """Line after line: its anchor's world, with one draw at rising levels from the pool."""
    picks = anchors.repeat(_POINTS)
    columns = {u: pool[u][picks] for u in {*read, *along}}
    for at, leaf in enumerate(along):
        levels = np.sort(pool[leaf])[at % _MOST_LINES :: _MOST_LINES]
        columns[leaf][at * _POINTS : (at + 1) * _POINTS] = levels
    return columns


def _less_a_cubic(leads: Array, levels: Array) -> Array:
    """A broad hump is no detail, as a regression finds it. Each line has a row of `levels`."""
    scores = special.ndtri(levels.clip(1e-9, 1 - 1e-9))
    basis = np.linalg.qr(np.polynomial.polynomial.polyvander(scores, 3))[0]
    return np.asarray(leads - np.einsum("lpk,lqk,olq->olp", basis, basis, leads, optimize=True))


def _heights(leads: Array) -> Array:
    """The lesser of each lead's whole rise and its whole fall, along the last axis."""
    steps = np.nan_to_num(np.diff(leads), posinf=0, neginf=0)
    return np.asarray(np.minimum(steps.clip(min=0).sum(axis=-1), -steps.clip(max=0).sum(axis=-1)))
