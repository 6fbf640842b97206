"""The cross-entropy method: draw from a tilt, and fit each of its regions to what matters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sgalang.engine.rare.levels import with_levels
from sgalang.engine.rare.pilot import Pilot
from sgalang.engine.rare.regions import Axis, Region, Scores, bridge_along, fit_region, within_reach
from sgalang.engine.rare.space import Space
from sgalang.engine.rare.subject import Reader
from sgalang.engine.rare.subset_simulation import RAREST
from sgalang.engine.rare.tilt import ORDINARY, Tilt
from sgalang.engine.rare.worth import MATTERS, Find, Worth
from sgalang.engine.sample import resampled
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, bits_of, noise_bits

_ROUNDS, _DRAWS, _FOR_A_REGION, _FOR_A_LEAF = 4, 4096, 512, 64
_MOST_FITTED = 3000
_SPARE = 1.1  # times the variance, which a tilt with fewer regions may have
_FAR, _MOST_BRIDGES, _BRIDGES = 1.35, 12, 0.6  # a score; and their share, beside the regions
_FAR_IN_ALL = 3.0  # mean square scores, beyond those of ordinary worlds
_MOST_LAPSES, _MOST_HALOS = 4, 3
_UNFORCED = 0.3  # of the main region's share
_HALO, _NEAR_MISS = (0.45, 0.95), (0.7, 1.0)  # times a region's scores
_HEAVIEST = 12  # so many weights are cut to the least of them, lest a fit close in on a few draws
_KIN = 200  # a search's worlds share ancestors, and together count for no more than so many


class Part:
    """A region, fitted to all the worlds that have been found in it."""

    def __init__(self, scores: Scores, weights: Array, rng: np.random.Generator) -> None:
        self._rng, self.region = rng, Region([])
        self._scores: Scores = {leaf: np.zeros(0) for leaf in scores}
        self._counts = np.zeros(0)
        self.learn(scores, weights, _KIN)

    def learn(self, scores: Scores, weights: Array, most: float = np.inf) -> None:
        self.worth, kept = float(weights.sum()), np.flatnonzero(weights > 1e-6 * weights.max())
        weights = np.minimum(weights[kept], np.sort(weights[kept])[-min(_HEAVIEST, len(kept))])
        shares = weights / weights.sum()
        count = 1 / float(np.square(shares).sum())
        # Another leaf joins in if it plainly leans one way here, as the size of a loss does.
        for leaf, row in scores.items():
            if leaf not in self._scores and abs(shares @ row[kept]) > max(4 / count**0.5, 0.2):
                self._scores[leaf] = self._rng.standard_normal(len(self._counts))
        self._scores = {u: np.r_[row, scores[u][kept]] for u, row in self._scores.items()}
        self._counts = np.r_[self._counts, shares * min(count, most)]
        total = max(float(self._counts.sum()), 8)
        picks = resampled(self._counts, int(min(4 * total, _MOST_FITTED)), self._rng)
        picks, times = np.unique(picks, return_counts=True)
        scores, total = (
            {u: row[picks] for u, row in self._scores.items()},
            1 / (1 / total + 1 / times.sum()),
        )
        self.region = fit_region(scores, times / times.sum(), total) or self.region

    def halo(self, reach: tuple[float, float]) -> Region | None:
        """The way in to it. In an unusual world, units meet the loss well short of the region."""
        picks = resampled(self._counts, _FOR_A_REGION, self._rng)
        nearer = self._rng.uniform(*reach, len(picks))
        scores = {leaf: row[picks] * nearer for leaf, row in self._scores.items()}
        return fit_region(scores, np.full(len(picks), 1 / len(picks)), _KIN)

    def along(self, leaves: Sequence[Vertex]) -> Part | None:
        """The region as these leaves alone see it, if it is far out in them."""
        scores = {leaf: self._scores[leaf] for leaf in leaves if leaf in self._scores}
        if sum(square - 1 for leaf, square in self.squares() if leaf in scores) < _FAR_IN_ALL:
            return None
        part = Part(scores, self._counts / self._counts.sum(), self._rng)
        return part if part.region.axes else None

    def squares(self) -> list[tuple[Vertex, float]]:
        """Each leaf's mean square score here."""
        shares = self._counts / self._counts.sum()
        return [(leaf, float(shares @ np.square(row))) for leaf, row in self._scores.items()]


def fitted_tilt(
    pilot: Pilot,
    reader: Reader,
    worth: Worth,
    parts: list[Part],
    rng: np.random.Generator,
    work: float,
    apart: Sequence[Part] = (),
) -> tuple[Tilt | None, float]:
    """Also the worth of all that it finds. Parts that are known to lie `apart` are all kept."""
    subject, space, total = pilot.subject, pilot.subject.space, 0.0
    parts = [part for part in (*apart, *parts) if part.region.axes]
    for _ in range(_ROUNDS if parts else 0):
        tilt = _mixed(space, parts)
        size = max(_DRAWS, _FOR_A_REGION * len(parts), _FOR_A_LEAF * len(tilt.space.leaves))
        size = int(max(min(size, work / _ROUNDS / (reader.cost + 2 * tilt.cost)), 256))
        worlds = subject.worlds(rng.integers(subject.size, size=size), ~bits_of(space.free))
        worlds |= with_levels(space.free, [within_reach(rng.random(size)) for _ in space.free])
        moved = tilt(worlds, rng.uniform(ORDINARY, 1, size))
        rows, scores = reader(moved.worlds, size), space.scores(moved.worlds)
        chances = np.nan_to_num(np.exp(rows[-1] - pilot.log_evidence - moved.log_pulls))
        chances *= (1 - ORDINARY) / size
        worth.allow_for(drawn := Find({}, chances, pilot.excess(rows)))
        weights = worth(drawn)
        if chances[weights > 0].sum() < RAREST / 100:
            return None, 0.0
        shares = np.nan_to_num(np.exp(tilt.log_parts(moved.worlds, scores) - moved.log_pulls))
        spare = [part not in apart for part in parts]
        needed, total = _needed(shares, tilt.shares, weights, spare), float(weights.sum())
        parts, shares = [parts[at] for at in needed], shares[needed]
        for part, own in zip(parts, np.nan_to_num(shares / shares.sum(0)) * weights, strict=True):
            if own.any():
                part.learn(scores, own)
        parts = [part for part in parts if part.worth > MATTERS * min(total, 1) / 10] or parts
        if total**2 > np.square(weights).sum() * size / 8:
            break
    if not parts:
        return None, total
    if subject.among_units:
        varies = bits_of(subject.values) & ~noise_bits()
        most = sorted(parts, key=lambda part: -part.worth)[:_MOST_HALOS] if varies else []
        halos = [(halo, part.worth) for part in most if (halo := part.halo(_HALO))]
        shares = np.sqrt([*(part.worth for part in parts), *(own / 6 for _, own in halos)])
        regions = [*(part.region for part in parts), *(halo for halo, _ in halos)]
        return Tilt(space, regions, shares), total
    far = _far_leaves(parts)
    bridged = sorted(far, key=lambda leaf: -far[leaf])[:_MOST_BRIDGES]
    return _mixed(space, parts, bridged), total


def _far_leaves(parts: list[Part]) -> dict[Vertex, float]:
    squares = sorted((pair for part in parts for pair in part.squares()), key=lambda pair: pair[1])
    return {leaf: square for leaf, square in squares if square > _FAR**2}


def _needed(densities: Array, shares: Array, weights: Array, spare: list[bool]) -> list[int]:
    """The regions without which the weights would vary more: several searches may find the same.

    `densities` are as parts of the whole tilt's, in the worlds that it drew.
    """
    hit = weights > 0
    densities, squares = densities[:, hit], np.square(weights[hit])
    kept, inside, share = list(range(len(shares))), densities.sum(axis=0), 1.0
    ordinary, most = (1 - inside).clip(1e-300), _SPARE * squares.sum()
    for at in np.argsort(shares)[:-1]:
        fewer = (inside - densities[at]).clip(0)
        if spare[at] and (squares / (ordinary + fewer / (share - shares[at]))).sum() < most:
            kept.remove(at)
            inside, share = fewer, share - shares[at]
    return kept


def _mixed(space: Space, parts: list[Part], bridged: Sequence[Vertex] = ()) -> Tilt:
    regions, shares = [part.region for part in parts], np.sqrt([part.worth for part in parts])
    # A region's own axis, taken alone, shows how often its other conditions fail there.
    axes = [axis for each in regions if each.axes[1:] for axis in each.axes]
    alone = {leaf: axis for axis in axes for leaf in bridged if [*axis.direction] == [leaf]}
    bridges = [*(bridge_along({u: 1.0}) for u in bridged), *(Region([a]) for a in alone.values())]
    # So does a sum of leaves, which a correlated input or a total over years is.
    leading = (max(each.axes, key=Axis.reach) for each in regions if bridged)
    sums = [axis.direction for axis in leading if len(axis.direction) > 1][:_MOST_BRIDGES]
    bridges += map(bridge_along, sums)
    # Data may tie two conditions together, so that only the loss's others ever fail there.
    main = regions[int(shares.argmax())].axes
    lapses = [axis for axis in main if not axis.direction.keys().isdisjoint(bridged)]
    if len(main) > 2 and 1 < len(lapses) <= _MOST_LAPSES:
        bridges += (Region([a for a in main if a is not lapsed]) for lapsed in lapses)
    spared = [shares.sum() * _BRIDGES / len(bridges) for _ in bridges]
    # Conditions that are not rare, such as an even assumption, must often be seen to fail.
    if 0 < len(lapses) < len(main):
        bridges.append(Region(lapses))
        spared.append(shares.max() * _UNFORCED)
    # So must near misses, which are most of the worlds in which a study would sound the alarm.
    if bridged and (halo := parts[int(shares.argmax())].halo(_NEAR_MISS)):
        bridges.append(replace(halo, is_bridge=True))
        spared.append(shares.max() * _UNFORCED)
    return Tilt(space, [*regions, *bridges], np.r_[shares, spared])
