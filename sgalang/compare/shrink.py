"""Regression to the mean: noisy estimates of quantities that come from one normal distribution.

The estimates' errors have the covariance of their joint draws, so an uncertainty that moves them
all alike is no reason to draw them together.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.engine import REPLICATES, Sample, generator
from sgalang.records import record
from sgalang.symbolic.tape import Array

_FEWEST_WORLDS = 2**15


@record()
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
    # Where a value is 0, as when an assumption fails, it stays so: only its size is shrunk.
    on_logs = bool((values >= 0).all() and (values > 0).any(axis=1).all())
    live = (values > 0) if on_logs else np.broadcast_to(weights > 0, values.shape)
    draws = np.log(np.where(live, values, 1)) if on_logs else values
    estimates = (draws * weights).sum(axis=1) / (live * weights).sum(axis=1)
    errors = (draws - estimates[:, None]) * live
    covariance = (errors * weights) @ errors.T / np.maximum((live * weights) @ live.T, 1e-300)
    if on_logs:
        errors = _filled_in(errors, live, covariance, seed)
    else:
        errors = _own_parts(errors, covariance)
        covariance = np.diag((np.square(errors) * weights).sum(axis=1))
    # The centre has a flat prior, so only the differences among the estimates teach anything.
    contrasts = np.linalg.eigh(np.eye(len(names)) - 1 / len(names))[1][:, 1:]
    noise, axes = np.linalg.eigh(contrasts.T @ covariance @ contrasts)
    axes, pull, variance = contrasts @ axes, np.zeros_like(covariance), float(estimates.var(ddof=1))
    if noise.max() > 1e-12 * (covariance.max() + np.square(estimates).max()):
        noise = np.maximum(noise, 0)
        variance = _true_variance(axes.T @ estimates, noise)
        pull = covariance @ (axes / (variance + noise)) @ axes.T

    # Conditioning each draw on its distance from a draw of the true values gives the posterior.
    truths = np.array([generator(seed, "shrink", n).standard_normal(len(weights)) for n in names])
    truths -= (truths * weights).sum(axis=1, keepdims=True)
    draws = draws - pull @ (estimates[:, None] + errors - math.sqrt(variance) * truths)
    values = np.where(live, np.exp(draws) if on_logs else draws, 0)
    return Shrunk(
        Sample(values, weights, REPLICATES, sample.method),
        "log" if on_logs else "linear",
        float((estimates - pull @ estimates).mean()),
        math.sqrt(variance),
        (1 - np.diag(pull)).tolist(),
    )


def _filled_in(errors: Array, live: Any, covariance: Array, seed: int) -> Array:
    """Where a value is 0, the error it might have had: the others' shared one, and its own."""
    common = (covariance.sum() - covariance.trace()) / (covariance.size - len(covariance))
    own = np.maximum(np.diag(covariance) - common, 1e-9)[:, None]
    shared = (errors / own).sum(axis=0) / ((live / own).sum(axis=0) + 1 / max(common, 1e-300))
    fresh = generator(seed, "shrink").standard_normal(errors.shape)
    return np.where(live, errors, shared + np.sqrt(own) * fresh)


def _own_parts(errors: Array, covariance: Array) -> Array:
    """What the others' errors do not explain of each.

    A factor that multiplies all the values moves them in proportion to their means. Taken as noise,
    it would explain away every difference among them.
    """
    scales = np.sqrt(np.diag(covariance)).clip(1e-150)
    precision = np.linalg.inv(covariance / np.outer(scales, scales) + 1e-12 * np.eye(len(scales)))
    return np.asarray(
        (scales / np.diag(precision))[:, None] * (precision @ (errors / scales[:, None]))
    )


def _true_variance(differences: Array, noise: Array) -> float:
    """Maximises the restricted likelihood times the sd, a factor that keeps the sd above 0."""
    from scipy.optimize import brute, fminbound

    def loss(log: Any) -> float:
        total = np.exp(log) + noise
        return float(((np.log(total) + np.square(differences) / total).sum() - log).item())

    top = math.log(np.square(differences).sum() + noise.sum()) + 2
    near = float(brute(loss, ((top - 40, top),), Ns=400, finish=None))  # it may have several modes
    return math.exp(fminbound(loss, near - 0.11, near + 0.11, xtol=1e-9))
