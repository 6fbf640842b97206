"""Importance sampling from a nested Laplace approximation, at Sobol points."""

from __future__ import annotations

import math

import numpy as np

from sgalang.engine.convergence import MOST_PARETO_K, pareto_k
from sgalang.engine.laplace import Laplace
from sgalang.engine.proposal import Proposal, fit_proposal
from sgalang.engine.sample import column_dots, efficiency, normalised
from sgalang.engine.sobol import REPLICATES, Sobol
from sgalang.engine.stored import StoredPoints
from sgalang.symbolic.quantile_tables import normal_quantile
from sgalang.symbolic.tape import Array

_FIRST = 256  # draws in each replicate, which the checks are made on
_LEAST_EFFICIENCY, _GOOD_EFFICIENCY = 0.3, 0.6
_AT_ONCE = 2**18  # values


class LaplaceWeights(StoredPoints):
    """`outer` is the proposal for the hyperparameters and the common scores' standard normals."""

    method, weighs, is_last_resort = "nested Laplace with importance weights", True, False

    def __init__(self, laplace: Laplace, rng: np.random.Generator, name: str) -> None:
        model = laplace.model
        super().__init__(model.space, rng, _FIRST)
        self.laplace, self.cost = laplace, laplace.cost + model.cost + 60 * model.size
        self.outer = laplace.hyper.widened(len(model.common))
        self._locals = model.blocks.size
        self._stretch = 1 + min(0.4 / math.sqrt(self._locals + 1), 0.15)  # for skewed blocks
        names = [f"{name} {at}" for at in range(self.outer.width + self._locals)]
        self._sobol = Sobol(names, int(rng.integers(2**62)))
        # The approximation given the scales is most of a draw's cost, so two draws share one.
        has_only_scales = len(model.hyper) and not laplace.sizes
        self._sharing = 2 if has_only_scales and len(model.latent) else 1
        self._shared = np.r_[: len(model.hyper), self.outer.width - 2 : self.outer.width]
        self._of_shared = Sobol([names[at] for at in self._shared], int(rng.integers(2**62)))
        size = int(min(max(1e8 / self.cost, 128), 256 + 64 * self.outer.width, 2048))
        self.pilot, self.pilot_logs = self._tried(self.outer, size)
        for parts in (1, 3, 3):
            now = efficiency(self.pilot_logs)
            if now > _GOOD_EFFICIENCY or now * size < 10 * self.outer.width:
                break
            other = fit_proposal(self.pilot, normalised(self.pilot_logs), laplace.sizes, parts, rng)
            points, logs = self._tried(other, size)
            if efficiency(logs) > now:
                self.outer, self.pilot, self.pilot_logs = other, points, logs
        self._defended = self.outer.defended(laplace.scales)  # chains would only reject more
        self.efficiency = efficiency(self.pilot_logs)

    def passes(self) -> bool:
        """Pareto k alone can pass weights that leave few effective draws."""
        if self.efficiency < _LEAST_EFFICIENCY:
            return False
        self.extend(_FIRST)
        logs = self._batches[0][-1].ravel()
        self.efficiency = efficiency(logs)
        return self.efficiency >= _LEAST_EFFICIENCY and pareto_k(logs) < MOST_PARETO_K

    def _tried(self, outer: Proposal, size: int) -> tuple[Array, Array]:
        uniforms = self._rng.uniform(1e-12, 1, (outer.width + self._locals, size))
        return outer.draw(uniforms[: outer.width]), self._weighed(outer, uniforms)[1]

    def _drawn(self, start: int, most: int) -> tuple[Array, Array]:
        room = max(
            _AT_ONCE
            // (REPLICATES * (self.laplace.model.size + len(self.laplace.model.common) ** 2)),
            self._sharing,
        )
        count, sharing = min(1 << room.bit_length() - 1, start or _FIRST, _FIRST), self._sharing
        uniforms = self._shuffled(self._sobol, start, count)
        if sharing > 1:
            fewer = self._shuffled(self._of_shared, start // sharing, count // sharing)
            uniforms[self._shared] = fewer.repeat(sharing, axis=1)
        return self._weighed(self._defended, uniforms, sharing)

    def _weighed(self, outer: Proposal, uniforms: Array, sharing: int = 1) -> tuple[Array, Array]:
        """Each run of `sharing` columns has the same hyperparameters."""
        model, drawn = self.laplace.model, outer.draw(uniforms[: outer.width])
        hyper, common = np.split(drawn, [len(model.hyper)])
        local = normal_quantile(uniforms[outer.width :])
        given = self.laplace.given(hyper[:, ::sharing])
        latent = np.vstack([common, self._stretch * local])
        for turn in range(sharing):
            latent[:, turn::sharing] = given.latent(latent[:, turn::sharing])
        latent[~np.isfinite(latent)] = 0
        logs = model.log_posterior(hyper, latent) + given.log_volume.repeat(sharing)
        logs += column_dots(local, local) / 2 - outer.log_density(drawn)
        return model.points(hyper, latent), np.where(np.isnan(logs), -np.inf, logs)
