"""The normal approximation to the latent scores, given the hyperparameters: by Gauss–Newton.

Its precision matrix is an arrowhead, so the blocks are eliminated first, all at once.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.engine.latent import LatentModel
from sgalang.engine.sample import column_dots
from sgalang.engine.stand_in import Quadratic, StandIns
from sgalang.records import record
from sgalang.symbolic.tape import Array

_MOST_ROUNDS = 30
_CACHED = 2**18  # entries of the Jacobian


@record(eq=False)
class Conditional:
    """The last axis of each array is the worlds'."""

    mean: Array
    common: Array  # the inverse of the common scores' Cholesky factor
    local: Array  # each block's rows of the factor: by row, column (its own, then common), block
    log_volume: Array
    log_evidence: Array  # of the hyperparameters, by the stand-in

    def latent(self, standard: Array) -> Array:
        """From independent standard normals."""
        size = len(self.common)
        common = self.mean[:size] + np.einsum("abn,an->bn", self.common, standard[:size])
        return np.vstack([common, self.latent_blocks(common, standard[size:])])

    def latent_blocks(self, common: Array, standard: Array) -> Array:
        """The blocks' scores, given the common ones, from independent standard normals."""
        local = standard.reshape(len(self.local), *self.local.shape[2:]) - self._pull(common)
        _back_substitute(self.local, local)
        return np.asarray(local.reshape(standard.shape) + self.mean[len(common) :])

    def standard_blocks(self, common: Array, latent: Array) -> Array:
        """The inverse of `latent_blocks`."""
        gaps = (latent - self.mean[len(common) :]).reshape(len(self.local), *self.local.shape[2:])
        found = self._pull(common)
        for row in range(len(gaps)):
            found[row] += (self.local[row, row : len(gaps)] * gaps[row:]).sum(axis=0)
        return found.reshape(latent.shape)

    @property
    def log_volume_of_blocks(self) -> Array:
        diagonal = np.einsum("aabn->abn", self.local[:, : len(self.local)])
        return np.asarray(-np.log(diagonal).sum(axis=(0, 1)))

    def _pull(self, common: Array) -> Array:
        gaps = common - self.mean[: len(common)]
        return np.asarray(np.einsum("agbn,gn->abn", self.local[:, len(self.local) :], gaps))

    def at(self, worlds: Any) -> Conditional:
        return Conditional(*(each[..., worlds] for each in vars(self).values()))

    def adopt(self, worlds: Any, other: Conditional) -> None:
        for own, new in zip(vars(self).values(), vars(other).values(), strict=True):
            own[..., worlds] = new

    def adopt_where(self, taken: Any, other: Conditional) -> None:
        for own, new in zip(vars(self).values(), vars(other).values(), strict=True):
            np.copyto(own, new, where=taken)

    @staticmethod
    def joined(parts: Sequence[Conditional]) -> Conditional:
        arrays = zip(*(vars(each).values() for each in parts), strict=True)
        return (
            Conditional(*(np.concatenate(each, axis=-1) for each in arrays))
            if parts[1:]
            else parts[0]
        )


class Conditioner:
    def __init__(self, model: LatentModel, stand_ins: StandIns, rng: np.random.Generator) -> None:
        self._model, self._slots = model, stand_ins
        size, (width, blocks) = len(model.common), model.blocks.shape
        # One direction for each place in a block, in all blocks at once; then each common score.
        colours = np.r_[width + np.arange(size), np.repeat(np.arange(width), blocks)]
        self._directions = 1.0 * (colours[:, None] == np.arange(-1, width + size))
        self.is_linear = self._is_linear(rng)
        entries = len(stand_ins.term) * (width + size + 1)
        held = entries + len(model.latent) * (width + size) + 1
        # Worlds are the inner loop, so too few of them cost more than leaving the cache does.
        self._width = max(_CACHED // held, min(8 * _CACHED // held, 32), 8)
        once = model.predictor_cost * (width + size + 1) + entries * (8 + 2 * width + size / 8)
        self.cost = (once + 60 * size**2) * (1 if self.is_linear else 4)

    def __call__(self, quadratic: Quadratic, hyper: Array, start: Array) -> Conditional:
        """`start` is near the mode."""
        parts = (hyper[:, at : at + self._width] for at in range(0, hyper.shape[1], self._width))
        return Conditional.joined([self._fitted(quadratic, part, start) for part in parts])

    def _is_linear(self, rng: np.random.Generator) -> bool:
        model, worlds = self._model, 16
        hyper = rng.standard_normal((len(model.hyper), worlds))
        for row, size in enumerate(model.space.sizes):
            hyper[row] = rng.integers(size, size=worlds)
        ends = rng.standard_normal((2, len(model.latent), worlds))
        low, high, middle = (model.predictors(hyper, each) for each in (*ends, ends.mean(axis=0)))
        return bool(
            np.allclose(
                low + high, 2 * middle, 1e-9, 1e-9 * np.nanmax(abs(low), initial=0), equal_nan=True
            )
        )

    def _fitted(self, quadratic: Quadratic, hyper: Array, start: Array) -> Conditional:
        factors = self._model.factors(hyper)
        outside = factors[-1] - np.square(hyper[len(self._model.space.states) :]).sum(axis=0) / 2
        outside += np.nansum(factors[:-1] * quadratic.heights[:, None], axis=0)
        weights = np.maximum(factors[self._slots.term], 0)
        latent = np.repeat(start[:, None], hyper.shape[1], axis=1)
        found, height, gain = self._step(quadratic, hyper, latent, weights)
        reach = np.ones(len(gain))  # the part of its step that each world tries next
        for _ in range(0 if self.is_linear else _MOST_ROUNDS):
            moving = np.flatnonzero((gain > 0.05) & np.isfinite(outside + height) & (reach > 1e-3))
            if not moving.size:
                break
            tried = latent[:, moving] + reach[moving] * (found.mean - latent)[:, moving]
            new, higher, left = self._step(quadratic, hyper[:, moving], tried, weights[:, moving])
            better = higher > height[moving]
            reach[moving] = np.where(better, np.minimum(2 * reach[moving], 1), reach[moving] / 4)
            kept = moving[better]
            latent[:, kept], height[kept], gain[kept] = (
                tried[:, better],
                higher[better],
                left[better],
            )
            found.adopt(kept, new.at(better))
        evidence = (
            outside + height + (gain if self.is_linear else gain.clip(0, 1)) + found.log_volume
        )
        found.log_evidence[:] = np.where(np.isfinite(evidence), evidence, -np.inf)
        return found

    def _step(
        self, quadratic: Quadratic, hyper: Array, latent: Array, weights: Array
    ) -> tuple[Conditional, Array, Array]:
        """With the stand-in's height at `latent`, and what the step should add to it."""
        model, slots, worlds = self._model, self._slots, hyper.shape[1]
        size, (width, blocks) = len(model.common), model.blocks.shape
        step, count = 1.0 if self.is_linear else 1e-5, width + size
        moved = (latent[:, None] + step * self._directions[:, :, None]).reshape(
            len(latent), (count + 1) * worlds
        )
        values = model.predictors(np.tile(hyper, count + 1), moved).reshape(-1, count + 1, worlds)
        # The gap from the centre, then the Jacobian.
        values[:, 1:] -= values[:, :1]
        values[:, 0] -= quadratic.centre[:, None]
        values = values[slots.predictor]
        if not self.is_linear:
            values[:, 1:] /= step
        broken = ~np.isfinite(values.sum(axis=(0, 1)))
        values[..., broken] = 0
        pulls = (quadratic.curvature @ values.reshape(len(values), (count + 1) * worlds)).reshape(
            values.shape
        )
        pulls *= weights[:, None]
        slopes = quadratic.slopes[:, None] * weights
        np.subtract(slopes, pulls[:, 0], out=pulls[:, 0])
        height = (column_dots(slopes + pulls[:, 0], values[:, 0]) - column_dots(latent, latent)) / 2

        # Each row of the system has the gradient first, then the precision.
        local = np.empty((width, count + 1, blocks, worlds))
        for row in range(width):
            products = (values[:, 1 + row, None] * pulls).reshape(len(values), -1)
            local[row] = (
                (slots.by_block @ products).reshape(blocks, count + 1, worlds).swapaxes(0, 1)
            )
            local[row, 1 + row] += 1
        local[:, 0] -= latent[size:].reshape(width, blocks, worlds)
        for row in range(width):
            local[row] /= np.sqrt(np.maximum(local[row, 1 + row], 1))
            local[row + 1 :] -= local[row, 2 + row : 1 + width, None] * local[row]
        kept = np.r_[0, 1 + width : 1 + count]
        shared = local[:, kept].swapaxes(1, 2).reshape(width * blocks, size + 1, worlds)
        system = _products(values[:, 1 + width :], pulls[:, kept]) - _products(
            shared[:, 1:], shared
        )
        system = np.nan_to_num(system, posinf=0, neginf=0)
        inverse = np.linalg.inv(_cholesky(system[:, :, 1:] + np.eye(size))).transpose(1, 2, 0)
        ahead = np.einsum("abn,bn->an", inverse, system[:, :, 0].T - latent[:size])
        diagonals = np.einsum("aan->an", inverse), np.einsum("aabn->abn", local[:, 1 : 1 + width])
        volume = np.log(diagonals[0]).sum(axis=0) - np.log(diagonals[1]).sum(axis=(0, 1))
        found = Conditional(latent.copy(), inverse, local[:, 1:], volume, np.empty(worlds))
        standard = np.vstack([ahead, local[:, 0].reshape(-1, worlds)])
        found.mean[:] = found.latent(standard)
        return found, np.where(broken, -np.inf, height), column_dots(standard, standard) / 2


def _products(one: Array, other: Array) -> Array:
    """For each world, the one's transpose times the other."""
    if one.shape[1] < 6:
        return np.asarray(np.einsum("pan,pbn->abn", one, other).transpose(2, 0, 1))
    return np.ascontiguousarray(one.transpose(2, 1, 0)) @ np.ascontiguousarray(
        other.transpose(2, 0, 1)
    )


def _cholesky(matrices: Array) -> Any:
    try:
        return np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:  # by rounding alone: the prior keeps every eigenvalue above 1
        sizes, axes = np.linalg.eigh(matrices)
        floor = np.maximum(1e-14 * sizes[:, -1:], 1)
        return np.linalg.cholesky(axes * np.maximum(sizes, floor)[:, None] @ axes.swapaxes(1, 2))


def _back_substitute(factor: Array, values: Array) -> None:
    for row in reversed(range(len(values))):
        for later in range(row + 1, len(values)):
            values[row] -= factor[row, later] * values[later]
        values[row] /= factor[row, row]
