"""Means given a simulated finding, by regression on its statistics.

A sharp finding leaves almost no other world with any likelihood, but it makes a regression easy.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sgalang.engine import Sample, dot
from sgalang.least_squares import slopes_from
from sgalang.priorities.signals import Signal
from sgalang.symbolic.tape import Array

MOST_NEARBY = 8  # statistics; among more, the nearest worlds are not near
_MOST_IN_CELLS = 3
_NEIGHBOURS = 8
_WORLDS_FOR_A_TERM = 60
_MOST_TERMS = 160
Fit = tuple[Array, Array]  # to all the worlds, and to the other half alone


class Regression:
    """Several fits are tried, and that which does best on the worlds it has not seen is kept."""

    def __init__(self, statistics: Array, sample: Sample, thorough: bool) -> None:
        self._sample, self._thorough = sample, thorough
        self._rows = statistics[[len(np.unique(row)) > 1 for row in statistics]]
        self._halves = np.split(np.arange(sample.size), 2)
        few = 0 < len(self._rows) <= _MOST_IN_CELLS
        self._cells = Signal(self._rows, sample, singly=False) if few else None

    @property
    def width(self) -> int:
        return len(self._rows)

    def leads(self, rows: Array) -> Fit:
        fitted, held_out, _ = zip(*map(self.fit, rows), strict=True)
        found = np.array(fitted), np.array(held_out)
        return self._cells.signs_mended(rows, *found) if self._cells else found

    def fit(self, values: Array) -> tuple[Array, Array, float]:
        """Also how much of the squared error may still be the fit's, and not the finding's."""
        weights = self._sample.weights
        if not self.width:
            flat = np.full(len(values), dot(weights, values))
            return flat, flat, 0.0
        fitted, held_out = min(self._fits(values), key=lambda f: dot(weights, (values - f[1]) ** 2))
        cuts = [0.0]
        # Errors that neighbours share are the fit's, and can be taken out.
        for _ in range(3 if self._thorough and self.width <= MOST_NEARBY else 0):
            left = values - held_out
            nearby = left[self._neighbours].mean(axis=1)
            shared, spread = dot(weights, left * nearby), dot(weights, nearby**2)
            cuts.append(shared**2 / spread if shared > 0 else 0.0)
            if shared <= 3 * self._sample.mean_of(left * nearby)[1] or not spread:
                break
            fitted = held_out = held_out + shared / spread * nearby
        low, high = values[weights > 0].min(), values[weights > 0].max()
        return fitted.clip(low, high), held_out.clip(low, high), cuts[-1] + sum(cuts) / 10

    def _fits(self, values: Array) -> Iterator[Fit]:
        if self._cells:
            fitted, held_out = self._cells.means(values[None])
            yield fitted[0], held_out[0]
        if self.width == 1:
            return
        terms, grams = self._terms
        weighted = self._sample.weights * (values - dot(self._sample.weights, values))
        sums = [terms[:, half] @ weighted[half] for half in self._halves]
        for size in sorted({self.width + 1, len(terms)})[0 if self._thorough else -1 :]:
            own = [
                (gram[:size, :size], each[:size]) for gram, each in zip(grams, sums, strict=True)
            ]
            whole = slopes_from(own[0][0] + own[1][0], own[0][1] + own[1][1]) @ terms[:size]
            crossed = np.concatenate(
                [
                    slopes_from(*own[1 - at]) @ terms[:size, half]
                    for at, half in enumerate(self._halves)
                ]
            )
            # A step or a bend along the fitted direction is for a second fit to find.
            yield (
                Signal(whole, self._sample).means(values[None])[0][0],
                Signal(crossed, self._sample).means(values[None])[1][0],
            )

    @cached_property
    def _standard(self) -> Array:
        low, middle, high = np.quantile(self._rows[:, ::7], [0.02, 0.5, 0.98], axis=1)[..., None]
        scale = np.where(high > low, (high - low) / 4, self._rows.std(axis=1, keepdims=True))
        return np.asarray((self._rows - middle) / scale)

    @cached_property
    def _terms(self) -> tuple[Array, list[Array]]:
        """Each statistic; then, as room allows, products of two, bends, and products of three."""
        rows, weights = self._standard, self._sample.weights
        room = min(self._sample.effective_size / _WORLDS_FOR_A_TERM, _MOST_TERMS)
        tame = rows.clip(-4, 4)
        terms = [np.ones(len(weights)), *rows.clip(-30, 30)]
        products = [itertools.combinations_with_replacement(tame, n) for n in (2, 3)]
        bends = ([np.maximum(row - knot, 0)] for knot in (0, -1, 1) for row in tame)
        for group in (products[0], bends, products[1]):
            more = list(itertools.islice(group, _MOST_TERMS))
            if len(terms) + len(more) <= room:
                terms += [np.prod(factors, axis=0) for factors in more]
        table = np.array(terms)
        scaled = table * np.sqrt(weights)
        return table, [half @ half.T for half in np.split(scaled, 2, axis=1)]

    @cached_property
    def _neighbours(self) -> np.ndarray:
        """For each world, those of the other half whose findings are most like its own."""
        from scipy.spatial import KDTree

        # Without the jitter, a common finding would always have the same few neighbours.
        points = self._standard.T + np.random.default_rng(0).normal(0, 1e-9, self._rows.T.shape)
        found = []
        for own, other in (self._halves, self._halves[::-1]):
            weights = self._sample.weights[other]
            other = other[weights >= 0.05 * weights.mean()]
            nearest = KDTree(points[other]).query(points[own], _NEIGHBOURS, eps=1)[1]
            found.append(other[np.minimum(nearest, len(other) - 1)])
        return np.concatenate(found)
