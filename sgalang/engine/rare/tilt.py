"""A defensive mixture: half the worlds are left as they are, and the rest moved into regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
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
        self.regions, self.size = regions, len(regions)
        self._parts: list[tuple[int, Region, Space]] = []
        parts = []
        for at, (region, share) in enumerate(zip(regions, shares / shares.sum(), strict=True)):
            own = self.space.within(bits_of(region.leaves))
            # A posterior may have no draws at its ends, and what those map to would be left out.
            turns = (0.0, 0.5) if own.fitted and not region.is_bridge else (0.0,)
            self._parts += [(at, replace(region, turn=turn), own) for turn in turns]
            parts += [share / len(turns)] * len(turns)
        self.shares = shares / shares.sum()
        self._shares = np.array(parts) * (1 - ORDINARY)
        self.cost = 2 * self.space.cost + sum(
            50 * len(region.leaves) + own.cost * bool(own.fitted) for _, region, own in self._parts
        )

    def __call__(self, worlds: Bindings, picker: Array) -> Moved:
        """`picker` is uniform, and decides which region, if any, each world goes to."""
        before = self.space.scores(worlds)
        scores = {leaf: row.copy() for leaf, row in before.items()}
        picked = np.searchsorted(ORDINARY + np.cumsum(self._shares) - self._shares, picker) - 1
        for at, (_, region, _) in enumerate(self._parts):
            own = np.flatnonzero(picked == at)
            for leaf, row in region.moved({u: scores[u][own] for u in region.leaves}).items():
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
        found = np.full((self.size, len(next(iter(scores.values())))), -np.inf)
        points = {each: each.points(worlds) for each in self.space.fitted}
        densities = {each: each.log_density(worlds, points[each], scores)[0] for each in points}
        for share, (at, region, own) in zip(self._shares, self._parts, strict=True):
            logs = np.log(share) + region.log_density(scores)
            if own.fitted:
                earlier = region.moved(scores, back=True)
                with np.errstate(invalid="ignore"):
                    for each in own.fitted:
                        logs += each.log_density(worlds, points[each], earlier)[0] - densities[each]
                    logs = np.logaddexp(found[at], np.where(np.isnan(logs), np.inf, logs))
            found[at] = logs
        return found
