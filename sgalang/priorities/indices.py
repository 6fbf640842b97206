"""Shares of variance, and how listed worlds give them exactly."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sgalang.engine import Sample, dot, stream_key
from sgalang.model import Input
from sgalang.priorities.dependence import Bundle
from sgalang.rounding import Reading
from sgalang.symbolic.tape import Array


@dataclass(kw_only=True)
class Indices:
    method: str
    worlds: int = 0
    firsts: dict[str, Reading] = field(default_factory=dict)
    totals: dict[Bundle, Reading] = field(default_factory=dict)
    means: dict[str, list[Reading]] = field(default_factory=dict)  # in each state, from 0
    quantitative: Reading | None = None


def states_of(known: Input) -> range:
    return range(len(known.alternatives) or 2)


def means_by_state(known: Input, states: Array, values: Array, sample: Sample) -> list[Reading]:
    found = []
    for state in states_of(known):
        within = (states == state) & (sample.weights > 0)
        if not (weight := sample.share(within)):
            found.append((math.nan, 0.0))
            continue
        mean = dot(sample.weights[within], values[within]) / weight
        shift, error = sample.mean_of(np.where(within, values - mean, 0) / weight)
        found.append((mean, 0.0) if sample.listed else (mean + shift, error))
    return found


def listed_indices(sample: Sample, bundles: Sequence[Bundle]) -> Indices:
    """The sample has the value, then each member of each bundle."""
    weights, members = sample.weights, [each for bundle in bundles for each in bundle.members]
    values = np.where(weights > 0, sample.values[0], 0)
    centred = values - dot(weights, values)
    variance = dot(weights, centred**2) or math.inf
    noise = 0.0 if sample.unit_errors is None else float(sample.unit_errors[0])
    # A sum of these tells apart the worlds that differ in any of the inputs summed.
    codes = {
        each.name: np.unique(row, return_inverse=True)[1].astype(np.uint64)
        * np.uint64(stream_key(each.name) | 1)
        for each, row in zip(members, sample.values[1:], strict=True)
    }

    def code(inputs: Sequence[Input]) -> Any:
        return sum((codes[each.name] for each in inputs), np.zeros(sample.size, dtype=np.uint64))

    def left(cells: Any) -> float:
        """The share of the variance within the cells."""
        cells = np.unique(cells, return_inverse=True)[1]
        means = np.bincount(cells, weights * centred) / np.maximum(
            np.bincount(cells, weights), 1e-300
        )
        return round(dot(weights, np.square(centred - means[cells])) / variance, 13)

    error, every = 2 * noise / math.sqrt(variance), code(members)
    found = Indices(method=sample.method, worlds=sample.size)
    found.totals = {bundle: (left(every - code(bundle.members)), error) for bundle in bundles}
    found.quantitative = left(code([each for each in members if each.structural])), error
    for each, row in zip(members, sample.values[1:], strict=True):
        found.firsts[each.name] = round(1 - left(codes[each.name]), 13), error
        if each.structural:
            means = means_by_state(each, row, values, sample)
            found.means[each.name] = [(mean, noise) for mean, _ in means]
    return found
