"""The EVPPI of each input, with the inputs that are independent of it as control variates."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from sgalang.engine import Sample, dot
from sgalang.priorities.dependence import Bundle
from sgalang.priorities.signals import Signal, is_discrete
from sgalang.priorities.valuing import best_option, value_of_learning
from sgalang.symbolic.tape import Array

_MOST_DISCRETE, _MOST_SMOOTH = 6, 3  # controls
_MOST_CONTROLS = 9  # of the inputs worth most, those looked at
_LEFT = 0.25  # of the variance; controls that leave more would show little that is new
_CLEARLY = 2  # errors


def worths_of_each(
    options: Array,
    learned: Mapping[str, Sequence[Array]],
    bundles: Sequence[Bundle],
    sample: Sample,
    worst: float | None,
) -> dict[str, tuple[float, float]]:
    """Other inputs' noise may hide fine detail from a regression, which then seems worth nothing.

    Any way of choosing gives a lower bound, so a clearly better one stands.
    """
    worths = {n: value_of_learning(options, rows, sample, worst) for n, rows in learned.items()}
    smooth = [n for n, rows in learned.items() if not all(is_discrete(r, sample) for r in rows)]
    if worst is not None or not smooth:
        return worths
    options = np.where(sample.weights > 0, options, 0)
    leads = options - options[best_option(options, sample, None)]
    single = (name for name in learned if len(learned[name]) == 1)
    ranked = sorted(single, key=lambda name: -worths[name][0])[:_MOST_CONTROLS]

    def centred(rows: Array) -> Array:
        return np.array([row - dot(sample.weights, row) for row in rows])

    def variance(rows: Array) -> float:
        return dot(sample.weights, np.square(centred(rows)).sum(axis=0))

    @cache
    def controlled(*names: str) -> Array | None:
        held_out = Signal([learned[name][0] for name in names], sample).means(leads)[1]
        quieter = leads - centred(held_out)
        return quieter if variance(quieter) < _LEFT * variance(leads) else None

    for bundle in bundles:
        own = [each.name for each in bundle.members]
        others = [name for name in ranked if name not in own]
        controls = [name for name in others if name not in smooth][:_MOST_DISCRETE]
        controls += [name for name in others if name in smooth][:_MOST_SMOOTH]
        for name in (name for name in own if name in smooth and controls):
            if (quieter := controlled(*controls)) is not None:
                worth, error = value_of_learning(quieter, learned[name], sample, None)
                # The controls are centred on this sample's mean, whose error shifts every lead.
                error = math.hypot(error, max(sample.mean_of(row)[1] for row in leads - quieter))
                if worth - worths[name][0] > _CLEARLY * max(error, worths[name][1]):
                    worths[name] = worth, error
    return worths
