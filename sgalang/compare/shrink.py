"""Regression to the mean: noisy estimates of quantities that come from one normal distribution.

The estimates' errors have the covariance of their joint draws, so an uncertainty that moves them
all alike is no reason to draw them together.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sgalang.engine.sample import Sample
from sgalang.engine.sobol import REPLICATES, generator
from sgalang.engine.tape import Array

_FEWEST_WORLDS = 2**15


@dataclass(frozen=True)
class Shrunk:
    sample: Sample
    scale: str
    centre: float
    spread: float
    kept: list[float]


def shrink(sample: Sample, names: Sequence[str], seed: int) -> Shrunk:
    """`sample` has three or more rows, all finite."""
    values, weights = np.where(sample.weights > 0, sample.values, 0), sample.weights
    if sample.listed:  # each world needs many draws of the true values
        copies = REPLICATES * math.ceil(_FEWEST_WORLDS / REPLICATES / sample.size)
        values, weights = np.tile(values, copies), np.tile(weights, copies) / copies
    # Worlds in which all are 0, as where a shared assumption fails, stay as they are.
    live = values.any(axis=0)
    on_logs = bool(live.any() and (values[:, live] > 0).all())
    live = live if on_logs else weights > 0
    draws = np.log(values[:, live]) if on_logs else values[:, live]
    own = weights[live] / weights[live].sum()

    estimates = (draws * own).sum(axis=1)
    errors = draws - estimates[:, None]
    covariance = (errors * own) @ errors.T
    # The centre has a flat prior, so only the differences among the estimates teach anything.
    contrasts = np.linalg.eigh(np.eye(len(names)) - 1 / len(names))[1][:, 1:]
    noise, axes = np.linalg.eigh(contrasts.T @ covariance @ contrasts)
    axes, pull, variance = contrasts @ axes, np.zeros_like(covariance), float(estimates.var(ddof=1))
    if noise.max() > 1e-12 * (covariance.max() + np.square(estimates).max()):
        noise = np.maximum(noise, 0)
        variance = _true_variance(axes.T @ estimates, noise)
        pull = covariance @ (axes / (variance + noise)) @ axes.T

    # Conditioning each draw on its distance from a draw of the true values gives the posterior.
    truths = np.array([generator(seed, "shrink", n).standard_normal(len(own)) for n in names])
    truths -= (truths * own).sum(axis=1, keepdims=True)
    draws = draws - pull @ (draws - math.sqrt(variance) * truths)
    values[:, live] = np.exp(draws) if on_logs else draws
    return Shrunk(
        Sample(values, weights, REPLICATES, sample.method),
        "log" if on_logs else "linear",
        float((estimates - pull @ estimates).mean()),
        math.sqrt(variance),
        (1 - np.diag(pull)).tolist(),
    )


def _true_variance(differences: Array, noise: Array) -> float:
    """Maximises the restricted likelihood times the sd, a factor that keeps the sd above 0."""
    top = math.log(np.square(differences).sum() + noise.sum()) + 2
    logs = np.linspace(top - 40, top, 400)
    for _ in range(8):
        total = np.exp(logs)[:, None] + noise
        best = int(np.argmax(logs - (np.log(total) + np.square(differences) / total).sum(axis=1)))
        logs = np.linspace(logs[max(best - 1, 0)], logs[min(best + 1, len(logs) - 1)], 17)
    return math.exp(logs.mean())
