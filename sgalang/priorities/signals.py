"""Means given something learned, from a weighted sample."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sgalang.engine import Sample, cells_of, dot
from sgalang.symbolic.tape import Array

_MOST_LEVELS = 32  # a signal with more values is taken as continuous
_PROBE = 4096  # worlds looked at to tell
_WORLDS_FOR_A_TERM = 6  # in the smallest cells
_DEEPEST, _NEIGHBOURS = 13, 1024
_PENALTY = 2.0  # for each term of a cell's plane, in variances of its residuals
_FAR = 3  # sds from the mean
_BESIDE, _HOLLOW = 32, 0.01  # the smallest cells on each side; a part of the heaviest's mass
_FEWEST_FOR_A_SLOPE, _FEWEST_TO_HALVE = 20, 50  # effective worlds
_HARM, _MOST_APART, _FEWEST_APART = 1.5, 32, 512  # times the errors; cells; worlds in each

Fit = tuple[Array, Array]  # to all the worlds, and to the other half alone


def has_few_values(row: Array, sample: Sample) -> bool:
    return sample.listed or len(np.unique(row[:_PROBE])) <= _MOST_LEVELS


class Signal:
    """What would be learned: one or more rows of values, each discrete or continuous.

    A regression tree with a plane in each leaf. Worlds fall into cells by the discrete values, and
    each cell is halved again and again along the continuous ones. Cross-validation then prunes
    the halvings, so cells stay small only at steps and bends, and in tails that matter. In listed
    worlds each value is a cell, so the means are exact.
    """

    def __init__(self, rows: Array | Sequence[Array], sample: Sample, singly: bool = True) -> None:
        """With `singly`, each continuous row may first have a tree of its own, as in boosting."""
        self._weights, self._listed, size = sample.weights, sample.listed, sample.size
        every = np.nan_to_num(
            np.atleast_2d(np.asarray(rows, dtype=float)), posinf=1e99, neginf=-1e99
        )
        self._rows = every
        is_few = [has_few_values(row, sample) for row in every]
        smooth = every[np.logical_not(is_few)]
        cells = cells_of(list(every[is_few]), size)
        singles = smooth if singly and len(smooth) > 1 else ()
        self._singles = [Signal([row, *every[is_few]], sample) for row in singles]
        self._roots = int(cells.max()) + 1
        room = size // (self._roots * _WORLDS_FOR_A_TERM * (len(smooth) + 1))
        self._depth = min(max(room.bit_length() - 1, 0), _DEEPEST) if len(smooth) else 0
        self._basis = [np.ones(size)]
        even = self._weights.min() == self._weights.max()
        self._effective = None if even else _effective_sizes(cells, self._weights)
        sloped = 1 if self._effective is None else (self._effective >= _FEWEST_FOR_A_SLOPE)[cells]
        self._along = np.arange(size)
        for at, row in enumerate(smooth):
            self._along = order = np.argsort(row)
            ranked = row[order]
            self._basis.append((row - ranked[size // 2]) / (ranked[-1] - ranked[0]) * sloped)
            cells = cells << self._depth * (not at) | self._codes(ranked, order, at, len(smooth))
        self._cells = cells
        # Each half of the replicates has sums of its own, so that each can be judged on the other.
        self._halves = np.arange(size) >= (size if sample.listed else size // 2)
        self._own = cells + self._halves * (self._roots << self._depth)
        self._gram = self._gram_for(self._weights)
        self._squared_gram = None if even else self._gram_for(self._weights**2)
        self._hollow = [] if even or not self._depth else self._hollow_cells()

    def means(self, values: Array) -> tuple[Array, Array]:
        """Each row's mean given the signal, in each world: fitted to all the worlds, and to the
        other half alone. Chance flatters the first and not the second."""
        overall = (values * self._weights).sum(axis=1, keepdims=True)
        whole, held_out = zip(*map(self._better_fit, values - overall), strict=True)
        return overall + np.array(whole), overall + np.array(held_out)

    @cached_property
    def neighbours(self) -> Any:
        """The worlds in an order in which each has about the same signal as the next."""
        order = self._along
        return order[np.argsort(self._cells[order], kind="stable")]

    def leads(self, values: Array) -> tuple[Array, Array]:
        """Means, of which the signs matter most."""
        return self.signs_mended(values, *self.means(values))

    def signs_mended(self, values: Array, whole: Array, held_out: Array) -> tuple[Array, Array]:
        """Beside a rare loss, least squares may put a plane on the wrong side of 0 at little cost.

        Where the plain mean of some neighbours clearly has the other sign, it stands instead.
        """
        if not self._depth or self._squared_gram is None:
            return whole, held_out
        coarse = (len(self._weights) // (self._roots * _NEIGHBOURS)).bit_length()
        cells = self._cells >> max(self._depth - coarse, 0)

        def mended(row: Array, fit: Array, halves: Any) -> Array:
            groups = 4 * cells + 2 * (fit > 0)
            total = partial(np.bincount, groups + halves, minlength=groups.max() + 2)
            masses = total(self._weights) + 1e-300
            means = total(self._weights * row) / masses
            # A few heavy worlds leave the mean's size in doubt, but a score test has its sign.
            wald, score = row - means[groups + halves], row
            squares = np.minimum(*(total(np.square(self._weights * e)) for e in (wald, score)))
            clear = (np.abs(means) * masses > 3 * np.sqrt(squares)) & (total(None) > 16)
            judges = groups + (1 - halves) * halves.any()
            return np.where(clear[judges] & (means[judges] * fit < 0), means[judges], fit)

        return (
            np.array(list(map(partial(mended, halves=0 * self._halves), values, whole))),
            np.array(list(map(partial(mended, halves=1 * self._halves), values, held_out))),
        )

    def _better_fit(self, row: Array) -> Fit:
        """Where one row foretells a rare loss, the others may tell its size. Cells that reach
        into ordinary worlds would not show that, so those worlds get a tree of their own."""
        best, alone = self._boosted(row)
        if not alone:
            return best
        bar, possible = _FAR**2 * dot(self._weights, np.square(row)), self._weights > 0
        for single, _ in alone:
            far = (np.square(single) > bar) & possible
            if far.sum() >= _FEWEST_APART:
                weights, (whole, held_out) = self._weights[far], np.array(best)
                sample = Sample(row[None, far], weights / weights.sum(), replicates=2, method="")
                tree = Signal(self._rows[:, far], sample)
                (whole[far], held_out[far]), _ = tree._boosted(row[far])
                best = min(best, (whole, held_out), key=partial(self._error, row))
        return best

    def _boosted(self, row: Array) -> tuple[Fit, list[Fit]]:
        """The best fit, and each single row's.

        Cells that are halved along each row in turn are too wide for a step in just one.
        """
        if not self._singles:
            return self._fitted(row), []
        error = partial(self._error, row)
        alone = {each: each._fitted(row) for each in self._singles}
        first, *later = sorted(alone, key=lambda each: error(alone[each]))
        fits = [alone[first]]
        for tree in (*later, self):
            whole, held_out = min(fits, key=error)
            more = tree._fitted(row - whole)[0], tree._fitted(row - held_out)[1]
            fits.append((whole + more[0], held_out + more[1]))
        return min(self._fitted(row), *fits, key=error), list(alone.values())

    def _error(self, row: Array, fit: Fit) -> float:
        return dot(self._weights, np.square(row - fit[1]))

    def _fitted(self, row: Array) -> Fit:
        gram, (sums, squares) = self._gram, self._moments(row, self._weights)
        crossed = _planes(gram[::-1], sums[::-1])
        errors = _errors(crossed, gram, sums, squares)
        # A plane gains by chance about the variance of its level, in which weights count twice.
        noise = errors * self._weights[0]
        if self._squared_gram is not None:
            noise = _errors(crossed, self._squared_gram, *self._moments(row, self._weights**2))
        costs = errors + _PENALTY * len(self._basis) * noise / (gram[..., 0, 0].sum(0) + 1e-300)

        costs[self._hollow] = np.inf

        def parents_errors(parents: slice, cells: slice) -> Array:
            planes = crossed[:, parents].repeat(2, axis=1)
            return _errors(planes, gram[:, cells], sums[:, cells], squares[:, cells])

        kept, which = np.unique(self._pruned(costs, parents_errors), return_inverse=True)
        leaves, planes = which[self._cells], _planes(gram[:, kept].sum(0), sums[:, kept].sum(0))
        whole = sum(own[leaves] * b for own, b in zip(planes.T, self._basis, strict=True))
        if self._listed:
            return np.asarray(whole), np.asarray(whole)
        leaves += self._halves * len(kept)
        planes = crossed[:, kept].reshape(-1, len(self._basis))
        held_out = sum(own[leaves] * b for own, b in zip(planes.T, self._basis, strict=True))
        return np.asarray(whole), np.asarray(held_out)

    def _pruned(self, costs: Array, parents_errors: Callable[[slice, slice], Array]) -> Any:
        """For each of the smallest cells, the cell that serves it best."""
        count = self._roots << self._depth
        chosen, best, start = np.arange(count), costs[:count], count
        apart = np.zeros(count, dtype=bool)
        while count > self._roots:
            cells, count = slice(start - count, start), count // 2
            own, split = costs[start : start + count], best[::2] + best[1::2]
            # A rare loss's noise in one half must not cost the other half its fit.
            if count <= min(self._roots * _MOST_APART, len(self._weights) // _FEWEST_APART):
                apart |= parents_errors(slice(start, start + count), cells) > _HARM * best
            apart = apart[::2] | apart[1::2]
            merged = (own <= split) & ~apart
            whole = np.flatnonzero(merged)
            chosen.reshape(count, -1)[whole] = start + whole[:, None]
            best, start = np.where(merged, own, split), start + count
        return chosen

    def _hollow_cells(self) -> Any:
        """Those that lack the heavy worlds which lie on both sides of them.

        Where rare worlds are drawn often, a cell may by chance have no others, and would then
        seem to foretell the loss.
        """
        masses = self._gram[..., 0, 0]
        finest = masses[:, : self._roots << self._depth].sum(axis=0).reshape(self._roots, -1)
        padded = np.pad(finest, [(0, 0), (_BESIDE, _BESIDE)])
        most = sliding_window_view(padded, _BESIDE, axis=1).max(axis=-1)
        floors = [np.minimum(most[:, : -_BESIDE - 1], most[:, _BESIDE + 1 :]).ravel()]
        for _ in range(self._depth):
            floors.append(np.minimum(floors[-1][::2], floors[-1][1::2]))
        hollow = masses.min(axis=0) < _HOLLOW * np.concatenate(floors)
        # Where a handful of worlds hold a whole root's weight, most of its cells are so.
        assert self._effective is not None
        scant = self._effective < _FEWEST_TO_HALVE
        levels = [scant.repeat(1 << depth) for depth in range(self._depth, 0, -1)]
        return hollow | np.concatenate([*levels, np.zeros_like(scant)])

    def _codes(self, ranked: Array, order: Any, at: int, rows: int) -> Any:
        """One row's bits of each world's cell: the rows take turns to halve it (a Morton code)."""
        size, places = len(ranked), range(self._depth - 1 - at, -1, -rows)
        firsts = np.maximum.accumulate(np.arange(size) * np.r_[True, ranked[1:] != ranked[:-1]])
        pieces = np.arange(1 << len(places))
        spread = sum((pieces >> bit & 1) << place for bit, place in enumerate(reversed(places)))
        codes = np.empty(size, dtype=np.intp)
        codes[order] = np.take(spread, firsts * len(pieces) // size)
        return codes

    def _gram_for(self, weights: Array) -> Array:
        sums = {
            (a, b): self._sums(weights * self._basis[a] * self._basis[b])
            for a, b in combinations_with_replacement(range(len(self._basis)), 2)
        }
        gram = np.empty((*sums[0, 0].shape, len(self._basis), len(self._basis)))
        for (a, b), each in sums.items():
            gram[..., a, b] = gram[..., b, a] = each
        return gram

    def _moments(self, row: Array, weights: Array) -> tuple[Array, Array]:
        sums = [self._sums(weights * row * each) for each in (*self._basis, row)]
        return np.stack(sums[:-1], axis=-1), sums[-1]

    def _sums(self, values: Array) -> Array:
        """By half and cell: the smallest cells first, then those twice their size, and so on."""
        count = self._roots << self._depth
        levels = [np.bincount(self._own, values, 2 * count).reshape(2, -1)]
        for _ in range(self._depth):
            levels.append(levels[-1][:, ::2] + levels[-1][:, 1::2])
        return np.asarray(np.hstack(levels), dtype=float)


def _effective_sizes(cells: Any, weights: Array) -> Any:
    return np.bincount(cells, weights) ** 2 / (np.bincount(cells, weights**2) + 1e-300)


def _errors(planes: Array, gram: Array, sums: Array, squares: Array) -> Array:
    """Each cell's squared residuals, over both halves."""
    each = squares + np.einsum(
        "hna,hna->hn", planes, np.einsum("hnab,hnb->hna", gram, planes) - 2 * sums
    )
    return np.asarray(each.sum(axis=0).clip(0))


def _planes(gram: Array, sums: Array) -> Array:
    """Each cell's level and slopes, taken about its own centre so that narrow cells keep digits."""
    masses = gram[..., :1, 0] + 1e-300
    centres, levels = gram[..., 0, 1:] / masses, sums[..., :1] / masses
    squares = gram[..., 1:, 1:]
    spreads = squares - centres[..., None] * gram[..., None, 0, 1:]
    spreads += np.eye(centres.shape[-1]) * (1e-6 * np.abs(spreads) + 1e-11 * squares + 1e-280)
    rises = sums[..., 1:] - centres * sums[..., :1]
    # Thousands of cells make even the simplest solver dear, and most signals are one row.
    solve = np.linalg.solve if centres.shape[-1] > 1 else lambda below, above: above / below
    slopes = solve(spreads, rises[..., None]).reshape(rises.shape) if rises.size else rises
    return np.concatenate([levels - (slopes * centres).sum(axis=-1, keepdims=True), slopes], -1)
