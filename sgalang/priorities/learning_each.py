"""The EVPPI of each input, with the inputs that are independent of it as control variates."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from sgalang.engine import Sample, dot
from sgalang.priorities.dependence import Bundle
from sgalang.priorities.signals import Signal, has_few_values
from sgalang.priorities.valuing import best_option, value_of_learning
from sgalang.symbolic.tape import Array

_MOST_DISCRETE, _MOST_SMOOTH = 6, 3  # controls, from among the inputs worth most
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
    if worst is not None:
        return worths
    smooth = [n for n, rows in learned.items() if not all(has_few_values(r, sample) for r in rows)]
    if not smooth:
        return worths
    options = np.where(sample.weights > 0, options, 0)
    leads = options - options[best_option(options, sample, None)]
    most_left = _LEFT * _variance(leads, sample)
    single = (name for name in learned if len(learned[name]) == 1)
    ranked = sorted(single, key=lambda name: -worths[name][0])[: _MOST_DISCRETE + _MOST_SMOOTH]

    @cache
    def controlled(*names: str) -> tuple[Array, float] | None:
        """Quieter leads, and the error of the mean that the controls are centred on."""
        held_out = Signal([learned[name][0] for name in names], sample).means(leads)[1]
        quieter = leads - _centred(held_out, sample)
        if _variance(quieter, sample) < most_left:
            return quieter, max(sample.mean_of(row)[1] for row in leads - quieter)
        return None

    for bundle in bundles:
        own = [each.name for each in bundle.members]
        others = [name for name in ranked if name not in own]
        controls = [name for name in others if name not in smooth][:_MOST_DISCRETE]
        controls += [name for name in others if name in smooth][:_MOST_SMOOTH]
        own_smooth = [name for name in own if name in smooth]
        if not (own_smooth and controls and (found := controlled(*controls))):
            continue
        quieter, centring_error = found
        for name in own_smooth:
            worth, error = value_of_learning(quieter, learned[name], sample, None)
            error = math.hypot(error, centring_error)
            if worth - worths[name][0] > _CLEARLY * max(error, worths[name][1]):
                worths[name] = worth, error
    return worths


def _centred(rows: Array, sample: Sample) -> Array:
    return np.array([row - dot(sample.weights, row) for row in rows])


def _variance(rows: Array, sample: Sample) -> float:
    return dot(sample.weights, np.square(_centred(rows, sample)).sum(axis=0))
