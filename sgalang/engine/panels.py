"""A draw that picks one of several tables, as of an expert, moved with the rows summed out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sgalang.engine.conjugate import has_one_row
from sgalang.engine.sample import normalised
from sgalang.engine.shares import Shares, at_random, normalised_gammas
from sgalang.symbolic import special
from sgalang.symbolic.families import BERNOULLI
from sgalang.symbolic.network import outcome_count
from sgalang.symbolic.tape import Array, Bindings, Tape
from sgalang.symbolic.vertex import Vertex, bits_of


def picks_tables(variant: Vertex, shares: Sequence[Vertex]) -> bool:
    plain = (
        outcome_count(variant)
        and variant.data.name in ("bernoulli", "categorical")
        and not bits_of(variant.args[1:])
    )
    return bool(plain) and all(
        has_one_row(leaf.data) for share in shares for leaf in share.args[1:]
    )


class TablePicker:
    """Its arrays run by value, then row, then table or world."""

    def __init__(self, variant: Vertex, shares: Sequence[Vertex]) -> None:
        self.variant, self._shares, self.is_an_arrow = variant, shares, variant.data is BERNOULLI
        self._rows = list(dict.fromkeys(share.args[1:] for share in shares))
        self.leaves = [leaf for row in self._rows for leaf in row]
        self._alpha = np.moveaxis(
            np.array([[leaf.data.alpha for leaf in row] for row in self._rows]), 2, 0
        )
        self._places = tuple(
            zip(*((s.data[0][1], self._rows.index(s.args[1:])) for s in shares), strict=True)
        )
        stated = [arg.data for arg in variant.args[1:]]
        self._chances = np.array([1 - stated[0], stated[0]] if self.is_an_arrow else stated)

    def drawn(self, flows: Bindings, rng: np.random.Generator) -> dict[Vertex, Any]:
        cases = self._cases(flows)
        rising = _log_rising(self._alpha, cases).sum(axis=0) - _log_rising(
            self._alpha.sum(axis=0), cases.sum(axis=0)
        )
        with np.errstate(divide="ignore"):
            passed = np.cumsum(normalised(rising.sum(axis=0) + np.log(self._chances)), axis=1)
        table = (rng.random((len(passed), 1)) > passed[:, :-1]).sum(axis=1)
        level = np.cumsum(self._chances)[table] - self._chances[table] * rng.uniform(
            1e-9, 1 - 1e-9, len(table)
        )
        weights = normalised_gammas(self._alpha[..., table] + cases, rng)
        # No answer reads the tables that were not picked, so the one that was stands for them all.
        picked = (Shares(row[0].data, weights[:, at]) for at, row in enumerate(self._rows))
        rows = {leaf: own for row, own in zip(self._rows, picked, strict=True) for leaf in row}
        return {self.variant.args[0]: level, **rows}

    def completed(self, worlds: Bindings, rng: np.random.Generator) -> dict[Vertex, Shares]:
        """Those not picked, from their priors: the density of a moved world reads them all."""
        [table], found = Tape([self.variant])(worlds), {}
        for row in self._rows:
            for at, leaf in enumerate(row):
                fresh = at_random(leaf.data, len(table), rng).weights
                found[leaf] = Shares(leaf.data, np.where(table == at, worlds[leaf].weights, fresh))
        return found

    def controls(self, worlds: Bindings, table: Array, flows: Bindings) -> Array:
        shapes = self._alpha[..., table.astype(int)] + self._cases(flows)
        weights = np.stack([worlds[row[0]].weights for row in self._rows], axis=1)
        steps = shapes - weights * shapes.sum(axis=0)
        return np.asarray(
            steps[1:].reshape(-1, len(table))
        )  # the first value's follows from the others'

    def _cases(self, flows: Bindings) -> Array:
        cases = np.zeros((*self._alpha.shape[:2], len(flows[self._shares[0]])))
        cases[self._places] = [flows[share] for share in self._shares]
        return cases


def _log_rising(masses: Array, cases: Array) -> Array:
    """The log of mass × (mass + 1) × …, with a factor for each case; by world, then table."""
    masses, cases = masses[..., None, :], cases[..., None]
    with np.errstate(invalid="ignore"):
        return np.where(cases > 0, special.gammaln(masses + cases) - special.gammaln(masses), 0)
