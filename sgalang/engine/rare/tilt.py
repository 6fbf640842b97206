"""A defensive mixture: half the worlds are left as they are, and the rest moved into regions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from sgalang.engine.rare.regions import Region, Scores
from sgalang.engine.rare.space import Space
from sgalang.records import record
from sgalang.symbolic.tape import Array, Bindings
from sgalang.symbolic.vertex import Vertex, bits_of

PICKER = "a rare region"  # the name of the draw that picks one
ORDINARY = 0.5  # of the worlds
FAINT = 1e-6  # a domain error that only a tilt meets, and with less chance, does not count
_FARTHEST = 50.0  # the log of a pull: such worlds are a billion times rarer than any sought


@record(eq=False)
class Moved:
    worlds: dict[Vertex, Any]
    log_pulls: Array  # how many times as often as its chance each world is drawn
    log_weights: Array


class Tilt:
    def __init__(self, space: Space, regions: Sequence[Region], shares: Array) -> None:
        self.space = space.within(bits_of(leaf for each in regions for leaf in each.leaves))
        self.regions, self.size, self.shares = regions, len(regions), shares / shares.sum()
        self._spaces = [self.space.within(bits_of(region.leaves)) for region in regions]
        # A posterior may have no draws at its ends, and what those map to would be left out.
        self._turns = [
            (0.0, 0.5) if own.fitted and not region.is_bridge else (0.0,)
            for region, own in zip(regions, self._spaces, strict=True)
        ]
        self._parts = [(at, turn) for at, turns in enumerate(self._turns) for turn in turns]
        self._share_of_a_turn = self.shares / [*map(len, self._turns)] * (1 - ORDINARY)
        self.cost = 2 * self.space.cost + sum(
            50 * len(regions[at].leaves) + self._spaces[at].cost * bool(self._spaces[at].fitted)
            for at, _ in self._parts
        )

    def __call__(self, worlds: Bindings, picker: Array) -> Moved:
        """`picker` is uniform, and decides which region, if any, each world goes to."""
        before = self.space.scores(worlds)
        scores = {leaf: row.copy() for leaf, row in before.items()}
        shares = self._share_of_a_turn[[at for at, _ in self._parts]]
        picked = np.searchsorted(ORDINARY + np.cumsum(shares) - shares, picker) - 1
        for part, (at, turn) in enumerate(self._parts):
            own, region = np.flatnonzero(picked == part), self.regions[at]
            for leaf, row in region.moved({u: scores[u][own] for u in region.leaves}, turn).items():
                scores[leaf][own] = row
        moved = self.space.moved(worlds, scores)
        pulls = logs = self.log_pulls(moved, scores)
        if any(each.counted for each in self.space.fitted):
            with np.errstate(invalid="ignore"):
                logs = pulls + self.space.log_density(moved, scores)[1]
                logs -= self.space.log_density(worlds, before)[1]
        # So far out, a likelihood from sampled units is all noise.
        logs = np.where(pulls < _FARTHEST, logs, np.inf)
        return Moved(moved, pulls, np.nan_to_num(-logs, nan=-np.inf, neginf=-np.inf))

    def log_pulls(self, worlds: Bindings, scores: Scores | None = None) -> Array:
        parts = self.log_parts(worlds, scores or self.space.scores(worlds))
        with np.errstate(over="ignore"):
            return np.asarray(np.log(ORDINARY + np.exp(parts).sum(axis=0)))

    def log_parts(self, worlds: Bindings, scores: Scores) -> Array:
        """For each region, its share times its density over that of ordinary worlds."""
        points = {each: each.points(worlds) for each in self.space.fitted}
        densities = {each: each.log_density(worlds, points[each], scores)[0] for each in points}

        def gain(earlier: Scores, own: Space) -> Any:
            return sum(
                each.log_density(worlds, points[each], earlier)[0] - densities[each]
                for each in own.fitted
            )

        found = np.empty((self.size, len(next(iter(scores.values())))))
        for at, (region, own) in enumerate(zip(self.regions, self._spaces, strict=True)):
            found[at] = np.log(self._share_of_a_turn[at]) + region.log_density(scores)
            if own.fitted:
                with np.errstate(invalid="ignore"):
                    logs = [
                        found[at] + gain(e, own) for e in region.origins(scores, self._turns[at])
                    ]
                    found[at] = reduce(np.logaddexp, np.where(np.isnan(logs), np.inf, logs))
        return found
