"""Expected information gain, where the findings are too many to list."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from sgalang.engine import weighted_quantiles
from sgalang.model.plans import Looks, Measurement, Probe
from sgalang.planning.draws import Draws
from sgalang.symbolic import special
from sgalang.symbolic.tape import Array

_FINDINGS = 1024
_WORLDS = 4096
_LOOSEST = 0.25  # nats between the bounds, past which nothing is reported
_SCORES = np.linspace(-3.4, 3.4, 69)


def information(
    draws: Draws, seen: Mapping[Probe, Array], rng: np.random.Generator
) -> tuple[float, float] | None:
    """`seen` has what each probe showed in each world."""
    if not all(isinstance(p, Looks) or (isinstance(p, Measurement) and p.likelihood) for p in seen):
        return None
    [first, *others] = seen
    smooth = (
        isinstance(first, Measurement) and first.likelihood and not first.likelihood.family.whole
    )
    if (
        isinstance(first, Measurement)
        and smooth
        and not others
        and len(set(seen[first])) > _FINDINGS
    ):
        return _of_one_figure(draws, first)
    return _between_bounds(draws, seen, rng)


def log_density(
    draws: Draws, figure: Measurement, seen: Array, worlds: slice | np.ndarray
) -> Array:
    assert figure.likelihood
    parameters = (draws[parameter][worlds] for parameter in figure.likelihood.parameters)
    with np.errstate(all="ignore"):
        logs = figure.likelihood.family.log_density(seen, *parameters)
    return np.asarray(np.nan_to_num(logs, nan=-1e12, neginf=-1e12, posinf=700))


def _of_one_figure(draws: Draws, figure: Measurement) -> tuple[float, float]:
    """The figure's own density comes from the gaps between its quantiles, however sharp it is."""
    sample, seen = draws.sample, draws[figure.value]
    own = log_density(draws, figure, seen, slice(None))
    found = []
    for scores in (_SCORES, _SCORES[::2]):
        edges = np.unique(weighted_quantiles(seen, sample.weights, [0, *special.ndtr(scores), 1]))
        piece = np.searchsorted(edges[1:-1], seen)
        density = np.bincount(piece, sample.weights, len(edges) - 1) / np.diff(edges)
        found.append(sample.mean_of(own - np.log(density[piece] + 1e-300)))
    (fine, error), (coarse, _) = found
    return max(fine, 0.0), math.hypot(error, fine - coarse)


def _between_bounds(
    draws: Draws, seen: Mapping[Probe, Array], rng: np.random.Generator
) -> tuple[float, float] | None:
    """A finding's chance is overstated with its own world in the average, and else understated."""
    weights, half = draws.sample.weights, draws.sample.size // 2
    # At random: every nth point of a Sobol sequence lies in one corner.
    makers = rng.choice(half, _FINDINGS, p=weights[:half] / weights[:half].sum())
    others = half + rng.choice(half, _WORLDS, p=weights[half:] / weights[half:].sum())
    own, table = np.zeros(_FINDINGS), np.zeros((_FINDINGS, _WORLDS))
    for probe, shown in seen.items():
        if isinstance(probe, Looks):
            logs = draws.log_chances([probe])
            own += (shown[:, makers] * logs[:, makers]).sum(axis=0)
            table += shown[:, makers].T @ logs[:, others]
        elif isinstance(probe, Measurement):
            own += log_density(draws, probe, shown[makers], makers)
            table += log_density(draws, probe, shown[makers, None], others)
    ratios = np.exp(np.minimum(table - own[:, None], 600)).sum(axis=1)
    low = -np.log((ratios + 1) / (_WORLDS + 1))
    gap = float(np.mean(-np.log(np.maximum(ratios, 1e-2) / _WORLDS) - low))
    if gap > _LOOSEST:
        return None
    return max(float(low.mean()) + gap / 2, 0), math.hypot(low.std() / _FINDINGS**0.5, gap / 2)
