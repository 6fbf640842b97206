"""The routes that follow a posterior's slopes: nested Laplace, and Hamiltonian chains."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from sgalang.engine.checked_chains import CheckedChains
from sgalang.engine.coordinates import Coordinates
from sgalang.engine.hamiltonian import CHAINS, GRADIENT, HamiltonianChains, NoStart
from sgalang.engine.laplace import Laplace, NoApproximation
from sgalang.engine.laplace_chains import LaplaceChains
from sgalang.engine.laplace_weights import LaplaceWeights
from sgalang.engine.latent import LatentModel
from sgalang.engine.linear_rows import with_linear_rows
from sgalang.symbolic.vertex import Vertex

_FEW = 8
MANY = 24  # draws: with fewer, Laplace has mostly failed for having several modes
_HOPELESS = 0.05  # rate of acceptance
_USUAL_STEPS = 40  # of Hamiltonian chains, for each effective draw


@np.errstate(all="ignore")
def fit_smooth(
    log_weight: Vertex, rng: np.random.Generator, work: float
) -> LaplaceWeights | CheckedChains | None:
    """The first that passes its checks, or else the last that was tried."""
    space = Coordinates(with_linear_rows(log_weight))
    model, fitted = LatentModel(space), []
    for one_latent in (False, True)[: 1 + (1 < len(model.latent) <= _FEW // 2)]:
        with suppress(NoApproximation):
            laplace = Laplace(LatentModel(space, one_latent) if one_latent else model, rng)
            weights = LaplaceWeights(laplace, rng, space.leaves[0].data)
            if weights.passes():
                return weights
            fitted.append(weights)
    chains = None
    for chains in _chains(model, fitted[0] if fitted else None, rng):
        chains.settle(work)
        if not chains.failure:
            break
    return chains


def _chains(
    model: LatentModel, weights: LaplaceWeights | None, rng: np.random.Generator
) -> Iterator[CheckedChains]:
    """The likely cheaper first. Hamiltonian chains have no moves for discrete states."""
    space = model.space
    if not weights:
        if not space.states and len(space.leaves) > MANY:
            with suppress(NoStart):
                yield HamiltonianChains(space, rng, None)
        return
    # Chains start from the approximation, so they can all miss the same bend of a ridge.
    # Tempering starts from the prior, and serves where the draws are few.
    if len(space.leaves) <= _FEW and model.blocks.shape[1] <= 3:
        return
    nested = LaplaceChains(weights.laplace, weights.outer, rng)
    dear = nested.cost * (2 - nested.rate) > nested.rate**2 * _USUAL_STEPS * GRADIENT * model.cost
    if space.states or not dear:
        yield nested
    if not space.states:
        with suppress(NoStart):
            yield HamiltonianChains(space, rng, nested.points[:, :CHAINS])
        if dear and nested.rate > _HOPELESS:
            yield nested
