"""A quadratic in each term's predictors, which stands in for the term: by finite differences."""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations, count
from typing import Any

import numpy as np
from scipy import sparse

from sgalang.engine.latent import LatentModel
from sgalang.engine.stacked import indicator
from sgalang.records import record
from sgalang.symbolic.tape import Array

_STEP = 0.004  # of the distance over which a term falls by a half


@record(eq=False)
class Quadratic:
    """Its slopes and curvature run by *slot*: each predictor of each term, in turn."""

    centre: Array  # by predictor
    heights: Array  # by term
    slopes: Array
    curvature: Any  # minus the Hessian, made positive semidefinite
    steps: Array  # by predictor: those that suit this curvature


class StandIns:
    def __init__(self, model: LatentModel) -> None:
        self._model = model
        reads = [[p for p in each if model.is_smooth[p]] for each in model.reads]
        self.predictor = np.array([p for each in reads for p in each], dtype=int)  # by slot
        self.term = np.repeat(np.arange(len(reads)), [len(each) for each in reads])
        self.by_block = indicator(model.block_of_term[self.term], model.blocks.shape[1])
        starts, by_size = np.cumsum([0, *map(len, reads)]), defaultdict(list)
        for start, each in zip(starts, reads, strict=False):
            by_size[len(each)].append(start + np.arange(len(each)))
        self._groups = [np.array(slots) for size, slots in by_size.items() if size]
        self._colours = _colours(reads, len(model.is_smooth))
        self._alone = model.is_smooth.copy()
        self._alone[[p for each in reads if each[1:] for p in each]] = False

    def around(self, centre: Array, steps: Array, spreads: Array | None = None) -> Quadratic | None:
        """Nothing where the terms are not finite. With the predictors' `spreads`, a term that has
        only one is fitted across its spread, by three-point Gauss–Hermite quadrature."""
        own = (
            steps
            if spreads is None
            else np.where(self._alone, np.maximum(3**0.5 * spreads, steps), steps)
        )
        size = int(self._colours.max(initial=-1)) + 1
        axes = (self._colours[:, None] == np.arange(size)) * own[:, None]
        pairs = np.array(list(combinations(range(size), 2)), dtype=int).reshape(-1, 2)
        moves = np.hstack([np.zeros((len(own), 1)), axes, -axes, axes[:, pairs].sum(axis=2)])
        found = self._model.terms_at(centre[:, None] + moves)
        heights, rises = found[:, 0], found - found[:, :1]
        pair_at = np.zeros((size, size), dtype=int)
        pair_at[*pairs.T] = pair_at[*pairs.T[::-1]] = 1 + 2 * size + np.arange(len(pairs))
        colours, step = self._colours[self.predictor], own[self.predictor]
        up, down = rises[self.term, 1 + colours], rises[self.term, 1 + size + colours]
        entries, rows, columns = [np.zeros(0)], [np.zeros(0, int)], [np.zeros(0, int)]
        for slots in self._groups:
            one, other = np.broadcast_arrays(slots[:, :, None], slots[:, None, :])
            both = rises[self.term[one], pair_at[colours[one], colours[other]]]
            bends = np.where(one == other, up[one] + down[one], both - up[one] - up[other])
            if not np.isfinite(bends).all():
                return None
            sizes, directions = np.linalg.eigh(bends)
            bends = directions * np.abs(sizes)[:, None] @ directions.transpose(0, 2, 1)
            entries.append((bends / (step[one] * step[other])).ravel())
            rows.append(one.ravel())
            columns.append(other.ravel())
        places = np.concatenate(rows), np.concatenate(columns)
        curvature = sparse.csr_array((np.concatenate(entries), places), (len(step), len(step)))
        sharpest = np.zeros(len(own))
        np.maximum.at(sharpest, self.predictor, curvature.diagonal())
        fitting = (_STEP / np.sqrt(sharpest + 1e-300)).clip(
            steps / 100, np.minimum(steps * 100, 0.01 * (1 + abs(centre)))
        )
        return Quadratic(centre, heights, (up - down) / (2 * step), curvature, fitting)


def _colours(reads: list[list[int]], size: int) -> Any:
    """Greedy colouring: predictors that share no term can be moved at once. -1 is never moved."""
    readers: dict[int, list[int]] = defaultdict(list)
    for term, each in enumerate(reads):
        for predictor in each:
            readers[predictor].append(term)
    colours, taken = np.full(size, -1), [set[int]() for _ in reads]
    for predictor in sorted(readers, key=lambda p: -len(readers[p])):
        used = set().union(*(taken[term] for term in readers[predictor]))
        colours[predictor] = colour = next(each for each in count() if each not in used)
        for term in readers[predictor]:
            taken[term].add(colour)
    return colours
