"""Shapley effects (Owen, 2014): shares of a variance that add up, though the inputs are dependent.

A set of inputs explains what a regression on their terms does. One Cholesky factor, with the terms
in the order in which the inputs are learned, gives what each adds in that order.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from sgalang.engine import Sample, dot, generator, weighted_quantiles
from sgalang.rounding import Reading
from sgalang.symbolic.tape import Array

MOST_INPUTS = 40
_MOST_PAIRED, _MOST_TRIPLED, _MOST_WORLDS = 10, 5, 8192
_ORDERS = 120
_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
_LEAST_EXPLAINED = 0.6
_RIDGE = 1e-9


def shapley_effects(
    values: Array, signals: Mapping[str, Sequence[Array]], sample: Sample
) -> dict[str, Reading] | None:
    """The likeliest drivers come first. Nothing if the regression cannot follow the values."""
    kept = (
        np.arange(sample.size) % (sample.size // sample.replicates)
        < _MOST_WORLDS // sample.replicates
    ) | sample.listed
    kept &= sample.weights > 0
    weights = sample.weights[kept] / sample.weights[kept].sum()
    terms, owners = _terms([[row[kept] for row in rows] for rows in signals.values()], weights)
    table = np.array([*terms, values[kept]])
    table = (table - (table @ weights)[:, None]) * np.sqrt(weights)
    table /= np.linalg.norm(table, axis=1, keepdims=True) + 1e-300
    gram, count = table @ table.T + _RIDGE * np.eye(len(table)), len(signals)
    # By chance alone, each term explains about so much of what is left.
    by_chance = 0.0 if sample.listed else dot(weights, weights)
    added = []
    for order in _orders(count):
        learned = (owners * (np.argsort(order) + 1)).max(axis=1) - 1
        turn = np.append(np.argsort(learned, kind="stable"), len(terms))
        gains = np.square(np.linalg.cholesky(gram.take(turn, 0).take(turn, 1))[-1, :-1])
        gains -= by_chance * (1 - np.cumsum(gains))
        added.append(np.bincount(np.array(order)[learned[turn[:-1]]], gains, count))
    shares = np.mean(added, axis=0).clip(0)
    if (explained := shares.sum()) < _LEAST_EXPLAINED:
        return None
    shares /= explained
    among_orders = np.var(added, axis=0) / len(added) * (math.factorial(count) > _ORDERS)
    errors = np.sqrt(among_orders + shares * by_chance) + abs(1 - explained) * shares * (1 - shares)
    return dict(zip(signals, zip(shares.tolist(), errors.tolist(), strict=True), strict=True))


def _terms(signals: Sequence[Sequence[Array]], weights: Array) -> tuple[list[Array], Array]:
    """Linear splines and products, and which inputs each of them needs."""
    terms, needs, plain = list[Array](), list[set[int]](), []
    for at, rows in enumerate(signals):
        for row in rows:
            row = row - dot(weights, row)
            row /= math.sqrt(dot(weights, row * row)) or 1
            # A value is mostly linear in each of a node's many shares.
            knots = np.unique(weighted_quantiles(row, weights, _KNOTS if len(rows) < 3 else ()))
            own = [
                row,
                *(np.maximum(row - knot, 0) for knot in knots if row.min() < knot < row.max()),
            ]
            terms, needs = terms + own, needs + [{at}] * len(own)
            plain.append((at, row))
    for most, degree in ((_MOST_PAIRED, 2), (_MOST_TRIPLED, 3), (_MOST_TRIPLED, 4)):
        for chosen in itertools.combinations_with_replacement(plain[:most], degree):
            if len(need := {at for at, _ in chosen}) > 1 and (degree < 4 or len(need) == 4):
                terms.append(np.prod([row for _, row in chosen], axis=0))
                needs.append(need)
    return terms, np.array([[at in need for at in range(len(signals))] for need in needs])


def _orders(count: int) -> list[tuple[int, ...]]:
    if math.factorial(count) <= _ORDERS:
        return list(itertools.permutations(range(count)))
    rng = generator("orders")
    forward = [tuple(rng.permutation(count).tolist()) for _ in range(_ORDERS // 2)]
    return [*forward, *(order[::-1] for order in forward)]
