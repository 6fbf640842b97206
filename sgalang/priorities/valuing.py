"""What options are worth, and what it is worth to learn something before choosing one.

`options` has a row for each option and a column for each of the sample's worlds. With `worst`,
"learn, then choose" is judged as any option is, by the mean of its own worst part. So learning
is worth nothing unless it could change the choice.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np

from sgalang.engine import Sample, dot, weighted_quantiles
from sgalang.priorities.signals import Signal
from sgalang.symbolic.tape import Array

Means = Callable[[Array], tuple[Array, Array]]  # as `Signal.means`
_NORMAL = NormalDist()
_CUTS = 9  # tried between the best option's and that of perfect knowledge
_MOST_LISTED_CUTS = 256


def utility(values: Array, weights: Array, worst: float | None) -> Array:
    """A number for each world, whose mean is the option's value."""
    if worst is None:
        return values
    return _below(values, float(weighted_quantiles(values, weights, [worst])[0]), worst)


def value_of(values: Array, sample: Sample, worst: float | None) -> tuple[float, float]:
    """One option's mean, or that of its `worst` part; and the error."""
    return sample.mean_of(utility(values, sample.weights, worst))


def value_of_knowing_all(
    options: Array, sample: Sample, worst: float | None
) -> tuple[float, float]:
    """The EVPI, and its error."""
    options = np.where(sample.weights > 0, options, 0)
    _, now, doubt = _choice_now(options, sample, worst)
    return _gain(utility(options.max(axis=0), sample.weights, worst) - now, sample, doubt)


def value_of_learning(
    options: Array, signal: Array | Sequence[Array], sample: Sample, worst: float | None
) -> tuple[float, float]:
    """The gain from seeing `signal` (a row, or several) before choosing, and its error."""
    return value_of_informed_choice(options, Signal(signal, sample).leads, sample, worst)


def value_of_informed_choice(
    options: Array, means: Means, sample: Sample, worst: float | None
) -> tuple[float, float]:
    """The same, for any way of working out means given what is learned."""
    weights = sample.weights
    options = np.where(weights > 0, options, 0)
    best, now, doubt = _choice_now(options, sample, worst)

    def outcomes(judged: Array) -> list[Array]:
        leads = np.delete(judged - judged[best], best, axis=0)
        rivals, found = np.delete(options, best, axis=0), []
        for expected in means(leads):
            picked, most = options[best], np.zeros(sample.size)
            for rival, lead in zip(rivals, expected, strict=True):
                picked, most = np.where(lead > most, rival, picked), np.maximum(lead, most)
            found.append(picked)
        return found

    if len(options) < 2:
        return 0.0, 0.0
    if worst is None:
        fitted, held_out = outcomes(options)
    else:
        tried = (outcomes(_below(options, cut, worst)) for cut in _cuts(options, sample, worst))
        fitted, held_out = max(tried, key=lambda pair: value_of(pair[0], sample, worst)[0])
    high, low = (utility(each, weights, worst) - now for each in (fitted, held_out))
    # Choices fitted to these worlds gain too much; those from half as many others lose twice that.
    gain, error = _gain((2 * high + low) / 3, sample, doubt)
    return gain, float(np.hypot(error, dot(weights, high - low) / 3))


def _choice_now(options: Array, sample: Sample, worst: float | None) -> tuple[int, Array, float]:
    """The best option, its utility, and the root mean square of what another may truly add."""
    utilities = [utility(row, sample.weights, worst) for row in options]
    best, doubt = int(np.argmax([sample.mean_of(row)[0] for row in utilities])), 0.0
    for rival in utilities[:best] + utilities[best + 1 :]:
        lead, error = sample.mean_of(rival - utilities[best])
        if lead > -5 * error:  # the second partial moment of a normal
            z = lead / error if error else 0.0
            moment = (z * z + 1) * _NORMAL.cdf(z) + z * _NORMAL.pdf(z)
            doubt = max(doubt, error * moment**0.5)
    return best, utilities[best], doubt


def _below(values: Array, cut: float, worst: float) -> Array:
    """Its mean is greatest, and is that of the worst part, where `cut` is that quantile."""
    return cut - np.maximum(cut - values, 0) / worst


def _cuts(options: Array, sample: Sample, worst: float) -> list[float]:
    """Where the worst part of the best way to choose may end."""
    low = max(value_of(row, sample, worst)[0] for row in options)
    [high] = weighted_quantiles(options.max(axis=0), sample.weights, [worst])
    within = np.unique(options[(options >= min(low, high) - 1e-12 * abs(low)) & (options <= high)])
    count = min(len(within), _MOST_LISTED_CUTS if sample.listed else _CUTS)
    return [float(within[at]) for at in np.linspace(0, len(within) - 1, count).astype(int)]


def _gain(values: Array, sample: Sample, doubt: float) -> tuple[float, float]:
    mean, error = sample.mean_of(values)
    mean = mean if mean > 1e-12 * dot(sample.weights, np.abs(values)) else 0.0
    return mean, math.hypot(error, min(doubt, mean))
