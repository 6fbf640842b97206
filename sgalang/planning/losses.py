"""Expected posterior variance, as the mean over worlds of the squared error left in each."""

from __future__ import annotations

import math

import numpy as np

from sgalang.engine import dot
from sgalang.planning.draws import Draws
from sgalang.planning.results import Learning
from sgalang.planning.targets import QueryTarget
from sgalang.symbolic.tape import Array


def loss_about(draws: Draws, question: QueryTarget, guess: Array | float) -> Array:
    """The mean squared error of `guess` in each world, for a query that is not about a case."""
    assert question.square
    value = draws[question.value]
    within = draws[question.square[0]] - value**2 if len(question.square) == 1 else 0
    return np.square(value - guess) + within


def case_loss(value: Array, weight: Array | float, chance: Array | float) -> Array:
    """Its mean is that of p(1-p), and moves only to second order with errors in `chance`."""
    return np.asarray(chance * (1 - chance) + (1 - 2 * chance) * weight * (value - chance))


def learned(draws: Draws, question: QueryTarget, losses: Array, doubt: Array) -> Learning:
    """The sample gives the share of the variance that is left, which it knows better than either.

    The mean of `doubt` is the size of any bias that the replicates would not show.
    """
    sample, value, weight = draws.sample, draws[question.value], draws[question.weight]
    weight = weight / dot(sample.weights, weight)
    mean = dot(sample.weights, weight * value)
    before = (
        loss_about(draws, question, mean) if question.square else case_loss(value, weight, mean)
    )
    if not (total := dot(sample.weights, before)) > 0 or not question.variance:
        return question.learning(question.variance, question.variance * (not sample.listed))
    share = max(dot(sample.weights, losses) / total, 0)
    share = min(share, 1) if question.about != "new case" else share
    of_share, of_whole = (
        math.hypot(sample.mean_of(each)[1], dot(sample.weights, doubt)) / total
        for each in (losses - share * before, losses)
    )
    error = of_share if question.exact else of_whole
    return question.learning(share * question.variance, error * question.variance, of_share)
