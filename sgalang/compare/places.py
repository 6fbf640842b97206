"""What joint draws say of an order. Each row of `values` is one of the ranked."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.compare.results import RankPlace
from sgalang.engine import Sample, dot
from sgalang.symbolic.tape import Array

_CENTRAL = 0.05 + 1e-9, 0.95 - 1e-9


def comparable(values: Array) -> Array:
    """Rounded, so that 0.1 + 0.2 ties with 0.3. What is undefined comes last."""
    fraction, exponent = np.frexp(np.where(np.isnan(values), -np.inf, values))
    rounded: Array = np.ldexp(np.rint(fraction * 2.0**40), exponent - 40)
    return rounded


def places(sample: Sample, scores: Sequence[float]) -> list[RankPlace]:
    values, level = comparable(sample.values), comparable(np.array(scores))
    # Worlds in which all tie, as where a shared assumption fails, say nothing of the order.
    ordered = np.where((values == values[0]).all(axis=0), 0, sample.weights)
    share, chances = float(ordered.sum()), _rank_chances(values, ordered)
    best = np.round(chances[:, 0] + (1 - share) / len(scores), 12) + 0.0
    low, high = (1 + (chances.cumsum(axis=1) < share * at).sum(axis=1) for at in _CENTRAL)
    return [
        RankPlace(1 + int((level > own).sum()), float(best[row]), (int(low[row]), int(high[row])))
        for row, own in enumerate(level)
    ]


def _rank_chances(values: Array, weights: Array) -> Array:
    """The chance of each rank. Those that tie in a world share its ranks equally."""
    count = len(values)
    steps, position = np.zeros(count * (count + 1)), np.arange(count)
    for start in range(0, len(weights), 2048):
        falling = -np.ascontiguousarray(values[:, start : start + 2048].T)
        order = np.argsort(falling, axis=1)
        ranked = np.take_along_axis(falling, order, axis=1)
        edge = np.pad(ranked[:, 1:] != ranked[:, :-1], ((0, 0), (1, 1)), constant_values=True)
        first = np.maximum.accumulate(np.where(edge[:, :-1], position, 0), axis=1)
        past = np.minimum.accumulate(np.where(edge[:, 1:], position + 1, count)[:, ::-1], axis=1)
        share = (weights[start : start + 2048, None] / (past[:, ::-1] - first)).ravel()
        steps += np.bincount((order * (count + 1) + first).ravel(), share, len(steps))
        steps -= np.bincount((order * (count + 1) + past[:, ::-1]).ravel(), share, len(steps))
    return steps.reshape(count, -1).cumsum(axis=1)[:, :-1]


def pairwise(values: Array, weights: Array) -> Array:
    """The chance that a row is above a column, with a tie as half."""
    values, found = comparable(values), np.full((len(values), len(values)), 0.5)
    for row, column in zip(*np.triu_indices(len(values), 1), strict=True):
        signs = (values[row] > values[column]).view(np.int8) - (values[row] < values[column])
        lead = round(dot(weights, signs), 12) / 2
        found[row, column], found[column, row] = 0.5 + lead, 0.5 - lead
    return found


def research_gains(sample: Sample) -> list[float]:
    """How much better a choice of one would be, on average, for knowing each one's own value.

    Its own value is the part that does not move with the average of the others.
    """
    weights, values = sample.weights, np.where(sample.weights > 0, sample.values, 0)
    means = [dot(weights, row) for row in values]
    total, (second, best) = values.sum(axis=0), sorted(means)[-2:]
    gains = []
    for row, mean in zip(values, means, strict=True):
        others = total - row - (sum(means) - mean)
        own, spread = row - mean, dot(weights, others * others)
        if spread > 1e-20 * dot(weights, total * total):
            own = own - others * dot(weights, own * others) / spread
        lead = mean - (second if mean == best else best)
        gains.append(dot(weights, np.maximum(lead + own, 0)) - max(lead, 0))
    return gains
