"""The routes that follow a posterior's slopes: nested Laplace, and Hamiltonian chains."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from sgalang.diagnostics import SgaError
from sgalang.engine.checked_chains import CheckedChains
from sgalang.engine.component import terms_of
from sgalang.engine.coordinates import Coordinates
from sgalang.engine.hamiltonian import CHAINS, GRADIENT, HamiltonianChains, NoStart
from sgalang.engine.laplace import Laplace, NoApproximation
from sgalang.engine.laplace_chains import LaplaceChains
from sgalang.engine.laplace_weights import LaplaceWeights
from sgalang.engine.latent import LatentModel
from sgalang.engine.linear_rows import with_linear_rows
from sgalang.engine.stored import Stored
from sgalang.symbolic.vertex import Vertex

Tempered = Callable[[], Stored]
_FEW = 8
MANY = 24  # draws: with fewer, Laplace has mostly failed for having several modes
_HOPELESS = 0.05  # rate of acceptance
_USUAL_STEPS = 40  # of Hamiltonian chains, for each effective draw
_FITS = 4800  # of the normal approximation, that a nested fit and its checks take at least


@np.errstate(all="ignore")
def fit_smooth(
    log_weight: Vertex,
    rng: np.random.Generator,
    work: float,
    tempered: Tempered | None,
    accepted: Stored | None,
) -> Stored | None:
    """The first that passes its checks, or else the last that was tried.

    Draws that are `accepted` by rejection give way only to a cheaper approximation that passes.
    """
    space = Coordinates(with_linear_rows(log_weight))
    model, fitted = LatentModel(space), []
    most = max(_hamiltonian_cost(model), work / _FITS)
    most = min(most, accepted.cost / 2) if accepted else most
    for one_latent in (False, True)[: 1 + (1 < len(model.latent) <= _FEW // 2)]:
        with suppress(NoApproximation):
            laplace = Laplace(LatentModel(space, one_latent) if one_latent else model, rng, most)
            weights = LaplaceWeights(laplace, rng, space.leaves[0].data)
            if weights.passes():
                return weights
            fitted.append(weights)
    if accepted:
        return accepted
    found, has_walls = None, any(each.is_a_rule for each in terms_of(log_weight, log=True))
    for found in _dearer_fits(model, fitted[0] if fitted else None, rng, tempered, has_walls):
        if isinstance(found, CheckedChains):
            found.settle(work)
        if not found.failure:
            break
    return found


def _dearer_fits(
    model: LatentModel,
    weights: LaplaceWeights | None,
    rng: np.random.Generator,
    tempered: Tempered | None,
    has_walls: bool,
) -> Iterator[Stored]:
    """The likely cheaper first. A Hamiltonian path that meets a rule's wall is lost."""
    space, nested, start = model.space, None, None
    if weights:
        # Chains start from the approximation, so they can all miss the same bend of a ridge.
        # Tempering starts from the prior, and serves where the draws are few.
        if len(space.leaves) <= _FEW and model.blocks.shape[1] <= 3:
            return
        nested = LaplaceChains(weights.laplace, weights.outer, rng)
        start = nested.points[:, :CHAINS]
        dear = nested.cost * (2 - nested.rate) > nested.rate**2 * _hamiltonian_cost(model)
        # Where all is linear, a nested fit moves every slope to suit a change of state.
        is_enough = space.states and weights.laplace.is_linear
        if is_enough or has_walls or not dear:
            yield nested
            nested = None
        if is_enough:
            return
    elif len(model.latent if space.states else space.leaves) <= MANY:
        return
    if space.states and tempered:  # it weighs the states without having to pass between them
        with suppress(SgaError):  # no world of the prior fits
            yield tempered()
    with suppress(NoStart):
        yield HamiltonianChains(space, rng, start)
    if nested and nested.rate > _HOPELESS:
        yield nested


def _hamiltonian_cost(model: LatentModel) -> float:
    """Of an effective draw."""
    return _USUAL_STEPS * GRADIENT * model.cost
