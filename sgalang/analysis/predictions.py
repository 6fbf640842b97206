"""What a model expected of groups of cases, before and after it learned from them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np

from sgalang.engine import Posterior, generator, resampled, weighted_quantiles
from sgalang.model import Cell, RowPredictions
from sgalang.records import record
from sgalang.rounding import FEWEST_IN_A_MEAN
from sgalang.symbolic.tape import BLOCK, Array, Tape, world_inputs
from sgalang.symbolic.vertex import Vertex

_MOST_BINS, _CASES_A_BIN = 8, 20
_WORLDS, _FEWEST_WORLDS, _MOST_PREDICTIONS = 256, 30, 500_000


@record()
class Prediction:
    """What was expected: the middle, a central 90% interval, and the chance of such a miss."""

    predicted: float
    low: float
    high: float
    tail: float


@record()
class FitCheck:
    subject: str
    observed: float
    cases: float | None
    prior: Prediction
    posterior: Prediction


def in_cells(before: Posterior, after: Posterior, cells: Sequence[Cell]) -> Iterator[FitCheck]:
    values = [value for cell in cells for value in (cell.predicted, cell.spread)]
    samples = [each.sample([], values) for each in (before, after) if cells]
    for at, cell in enumerate(cells):
        seen = cell.observed, cell.cases, cell.is_share
        yield FitCheck(
            f"`{cell.node}`{f' where {cell.given}' * bool(cell.given)} in `{cell.data}`",
            cell.observed,
            cell.cases,
            *(_expected(s.values[2 * at], s.values[2 * at + 1], s.weights, *seen) for s in samples),
        )


def in_bins(before: Posterior, after: Posterior, node: RowPredictions) -> Iterator[FitCheck]:
    """A calibration table: the rows in bins of like size, by their posterior mean prediction."""
    stages = [_row_moments(each, node) for each in (before, after)]
    _, ranks = np.unique(np.nan_to_num(stages[1][0]).mean(axis=0), return_inverse=True)
    sizes = np.bincount(ranks, node.counts)
    wanted = int(np.clip(sizes.sum() // _CASES_A_BIN, 1, _MOST_BINS))
    bins = ((sizes.cumsum() - sizes / 2) / sizes.sum() * wanted).astype(int)[ranks]
    shown = np.flatnonzero(np.bincount(bins, node.counts) >= FEWEST_IN_A_MEAN)
    for number, each in enumerate(shown, 1):
        inside = bins == each
        cases = float(node.rows.weights[inside].sum())
        shares = node.rows.weights[inside] / cases
        observed = float(node.observed[inside] @ shares)
        expected = (
            _expected(
                means[:, inside] @ shares,
                spreads[:, inside] @ shares,
                np.ones(len(means)),
                observed,
                cases,
                node.is_share,
            )
            for means, spreads in stages
        )
        subject = f"`{node.node}`, bin {number} of {len(shown)} by prediction, in `{node.data}`"
        yield FitCheck(subject, observed, cases, *expected)


def _row_moments(posterior: Posterior, node: RowPredictions) -> Array:
    """The node's mean and variance, by world and row. The worlds are equally likely."""
    outputs, size = [node.predicted, node.spread], len(node.observed)
    read, count = world_inputs(outputs), 1
    bindings: dict[Vertex, Array] = {}
    if read:
        count = int(np.clip(_MOST_PREDICTIONS // size, _FEWEST_WORLDS, _WORLDS))
        sample = posterior.sample([], read)
        picked = resampled(sample.weights, count, generator(posterior.settings.seed, "rows"))
        bindings |= zip(read, sample.values[:, picked, None], strict=True)
    tape, found = Tape(outputs, {*bindings, *node.rows.columns}), np.empty((2, count, size))
    step = max(2 * BLOCK // size, 1)
    for worlds in (slice(at, at + step) for at in range(0, count, step)):
        given = {vertex: rows[worlds] for vertex, rows in bindings.items()}
        found[0, worlds], found[1, worlds] = tape({**node.rows.columns, **given})
    return found


def _expected(
    means: Array, spreads: Array, weights: Array, observed: float, cases: float, is_share: bool
) -> Prediction:
    """A normal approximation to the predictive distribution of the mean of so many cases."""
    weights = weights * np.isfinite(means)
    weights /= weights.sum() or 1
    means, variances = np.nan_to_num(means), np.nan_to_num(spreads).clip(0) / cases
    mean = float((weights * means).sum())
    sd = math.sqrt((weights * (np.square(means - mean) + variances)).sum())
    # Half a case of slack, as counts are whole.
    miss = max(abs(observed - mean) - 0.5 * is_share / cases, 0)
    tail = 2 * NormalDist().cdf(-miss / sd) if sd else float(miss < 1e-9)
    low, high = mean - 1.645 * sd, mean + 1.645 * sd
    if (
        not is_share
        and means.min() >= 0
        and (weights * np.square(means - mean)).sum() > mean**2 / 3
    ):
        # Counts under a vague prior are so skewed that the sd is no guide to either end.
        low, high = weighted_quantiles(means, weights, (0.05, 0.95)).tolist()
    return Prediction(mean, *((max(low, 0), min(high, 1)) if is_share else (low, high)), tail)
