"""Separate ways in to one loss, told apart as a fault tree's are: by their minimal cut sets.

One population drifts into a few of them, and one region fits them badly. So the search is run again
with the known ones barred, and each gets a region of its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sgalang.engine.rare.coverage import shortages
from sgalang.engine.rare.cross_entropy import Part
from sgalang.engine.rare.pilot import Pilot
from sgalang.engine.rare.regions import Scores
from sgalang.engine.rare.subject import Reader
from sgalang.engine.rare.subset_simulation import Climb, Corner
from sgalang.engine.rare.suspects import Suspect
from sgalang.engine.rare.tilt import Tilt
from sgalang.engine.rare.worth import Find, Worth
from sgalang.engine.sample import resampled
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, rank

CutSet = frozenset[tuple[Vertex, float]]  # draws that must all be far out, each with its side
_SLIGHT = 0.004  # of all the worth
_POORLY_DRAWN = 1000  # times the variance of a perfect tilt's draw
_TRIED, _MOST_SETS, _LARGEST = 256, 96, 6  # worlds of a find; cut sets; draws in one
# A barred corner begins at such a part of the least score seen. The one turns a search away early,
# and the other leaves open a way in that overlaps a known one.
_NEARER = 0.5, 0.9
_COPIES = 16


class CutSets:
    """`missed` is the worth that `tilt` seldom draws; `is_whole`, that no work ran out."""

    def __init__(
        self, pilot: Pilot, reader: Reader, worth: Worth, tilt: Tilt, total: float, work: float
    ) -> None:
        self._pilot, self._reader, self._worth, self._tilt = pilot, reader, worth, tilt
        self._total, self._left, self.missed, self.is_whole = total, work, 0.0, True
        self._ways: set[CutSet] = set()  # those that are common in some find
        self._members: dict[CutSet, list[tuple[Corner, float]]] = defaultdict(list)

    @property
    def are_needed(self) -> bool:
        return len(self._ways) > 1 and self.missed > _SLIGHT * self._total

    def follow(self, suspect: Suspect, find: Find, rng: np.random.Generator) -> None:
        """Take in what a search has found, and look for other ways in."""
        if len(find.scores) < 2 or self._worth(find).sum() < _SLIGHT * self._total:
            return
        for nearer in _NEARER if self._taken_in(find, rng) and self._ways else ():
            while self._found_more(suspect, self._corners(nearer), find, rng):
                pass
            if not self.are_needed:
                return

    def _found_more(
        self, suspect: Suspect, barred: Sequence[Corner], first: Find, rng: np.random.Generator
    ) -> bool:
        end = _SLIGHT * first.chances.sum() / 9
        climb = Climb(self._pilot, suspect, rng, barred=barred, end=end, weighs=first.sure)
        if climb.cost > self._left or len(self._members) > _MOST_SETS:
            self.is_whole = False
            return False
        more = climb.found(self._reader)
        self._left -= climb.spent
        if not more or self._worth(more).sum() < _SLIGHT * self._total / 3:
            return False
        return self._taken_in(more, rng) and self.are_needed

    def parts(self, rng: np.random.Generator) -> list[Part]:
        found = []
        for members in self._members.values():
            scores = {u: np.array([own[u] for own, _ in members]) for u in members[0][0]}
            weights = np.repeat([weight / _COPIES for _, weight in members], _COPIES)
            # A few worlds do not show where the region begins.
            blurred = {
                u: row.repeat(_COPIES) * rng.uniform(0.85, 1.1, len(weights))
                for u, row in scores.items()
            }
            found.append(Part(blurred, weights, rng))
        return found

    def _taken_in(self, find: Find, rng: np.random.Generator) -> bool:
        """Whether it has a new cut set."""
        weights = self._worth(find)
        picks, times = np.unique(resampled(weights, _TRIED, rng), return_counts=True)
        scores = {leaf: row[picks] for leaf, row in find.scores.items()}
        places, shares = find.places[picks], times / _TRIED * weights.sum()
        tried = Find(scores, find.chances[picks], find.excess[:, picks], places)
        short = shortages(self._pilot.subject, self._tilt, tried, weights[picks] / self._total)
        self.missed += float(shares[short > _POORLY_DRAWN].sum())
        known, seen = len(self._members), defaultdict[CutSet, float](float)
        for at, cut in enumerate(self._cut_sets(scores, places)):
            if 0 < len(cut) <= _LARGEST:
                own = {leaf: scores[leaf][at] for leaf in sorted((u for u, _ in cut), key=rank)}
                self._members[cut].append((own, shares[at]))
                seen[cut] += times[at] / _TRIED
        if sum(seen.values()) > 0.8:  # a long sum has no small cut sets
            self._ways |= {cut for cut, part in seen.items() if part > 0.02}
        return len(self._members) > known

    def _cut_sets(self, scores: Scores, places: Array) -> list[CutSet]:
        """Each world's draws go back to their medians, the nearest first, while the loss lasts."""
        leaves, rows = list(scores), np.array(list(scores.values()))
        worlds = np.arange(len(places))
        order = np.argsort(np.abs(rows), axis=0)
        for turn in filter(len, [order[: -2 * _LARGEST], *order[-2 * _LARGEST :]]):
            tried = rows.copy()
            tried[turn, worlds] = 0
            moved = self._pilot.subject.moved(dict(zip(leaves, tried, strict=True)), places)
            lasts = self._pilot.excess(self._reader(moved, len(places))).any(axis=0)
            rows = np.where(lasts, tried, rows)
        return [
            frozenset((leaves[at], np.sign(own[at])) for at in np.flatnonzero(own))
            for own in rows.T
        ]

    def _corners(self, nearer: float) -> Sequence[Corner]:
        return [
            {u: side * nearer * min(abs(own[u]) for own, _ in members) for u, side in cut}
            for cut, members in self._members.items()
        ]
