"""Separate ways in to one loss, told apart as a fault tree's are: by their minimal cut sets.

One population drifts into a few of them, and one region fits them badly. So the search is run again
with the known ones barred, and each gets a region of its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sgalang.engine.rare.coverage import shortages
from sgalang.engine.rare.cross_entropy import Part
from sgalang.engine.rare.pilot import Pilot
from sgalang.engine.rare.regions import level_of, score_of
from sgalang.engine.rare.subject import Reader
from sgalang.engine.rare.subset_simulation import Climb, Corner
from sgalang.engine.rare.suspects import Suspect
from sgalang.engine.rare.tilt import Tilt
from sgalang.engine.rare.worth import Find, Worth
from sgalang.engine.sample import resampled
from sgalang.records import record
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, rank

CutSet = tuple[tuple[Vertex, float], ...]  # draws that must all be far out, each with its side
Lasts = Callable[[Array], Any]  # in which worlds the loss is still there, at these scores
_SLIGHT = 0.004  # of all the worth
_FEW_SETS = 10  # so many are cheap to weigh, and more are sought even if these are drawn well
_THINLY, _POORLY = 25, 1000  # times less often than a perfect tilt would draw a world
_TRIAL = 0.2  # of all the worth, which the cut sets share until they have been weighed
_TRIED, _MOST_SETS, _LARGEST = 256, 96, 6  # worlds of a find; cut sets; draws in one
# A barred corner begins at such a part of the least score seen. The one turns a search away early,
# and the other leaves open a way in that overlaps a known one.
_NEARER = 0.5, 0.9
_WELL_KNOWN = 4 * _TRIED  # worlds of one cut set, to which each year's gate may lead again
_COPIES, _HALVINGS = 16, 5


@record(eq=False)
class _Member:
    """One world of a cut set. Its arrays have the distance from 0 of each draw's score."""

    scores: Array
    edges: Array  # just short of where the loss begins
    worth: float
    shortage: float


class CutSets:
    """`is_whole` says that no work ran out."""

    def __init__(
        self, pilot: Pilot, reader: Reader, worth: Worth, tilt: Tilt, total: float, work: float
    ) -> None:
        self._pilot, self._reader, self._worth, self._tilt = pilot, reader, worth, tilt
        self._total, self._left, self.is_whole = total, work, True
        self._has_ways = False  # whether small cut sets explain some find; a long sum has none
        self._members: dict[CutSet, list[_Member]] = defaultdict(list)

    @property
    def are_needed(self) -> bool:
        bar = _THINLY if self._are_few else _POORLY
        every = (each for members in self._members.values() for each in members)
        missed = sum(each.worth for each in every if each.shortage > bar)
        return self._has_ways and len(self._members) > 1 and missed > self._least

    @property
    def _are_few(self) -> bool:
        return len(self._members) <= _FEW_SETS

    @property
    def _wants_more(self) -> bool:
        return self._are_few or self.are_needed

    @property
    def _least(self) -> float:
        """The worth that counts, by a search's figure, which may be a thousand times too low."""
        return 0 if self._are_few else _SLIGHT * self._total / 3

    def follow(self, suspect: Suspect, find: Find, rng: np.random.Generator) -> None:
        """Take in what a search has found, and look for other ways in."""
        if len(find.scores) < 2 or self._worth(find).sum() < _SLIGHT * self._total:
            return
        for nearer in _NEARER if self._taken_in(find, rng) and self._has_ways else ():
            while self._found_more(suspect, self._corners(nearer), find, rng):
                pass
            if not self._wants_more:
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
        if not more or self._worth(more).sum() <= self._least:
            return False
        return self._taken_in(more, rng) and self._wants_more

    def parts(self, rng: np.random.Generator) -> list[Part]:
        """A few worlds do not show a region, so each is blurred, and drawn anew past its edges."""
        found = []
        for cut, members in self._members.items():
            scores = np.repeat([each.scores for each in members], _COPIES, axis=0)
            edges = np.repeat([each.edges for each in members], _COPIES, axis=0)
            blurred = scores * rng.uniform(0.85, 1.1, scores.shape)
            past = -score_of(level_of(-edges) * rng.random(edges.shape))
            rows = np.vstack([blurred, past]).T
            weights = np.tile(np.repeat([each.worth for each in members], _COPIES), 2) / _COPIES / 2
            weights *= max(_TRIAL * self._total / len(self._members) / weights.sum(), 1)
            named = {leaf: side * row for (leaf, side), row in zip(cut, rows, strict=True)}
            found.append(Part(named, weights, rng))
        return found

    def _taken_in(self, find: Find, rng: np.random.Generator) -> bool:
        """Whether it has a new cut set."""
        weights, leaves = self._worth(find), sorted(find.scores, key=rank)
        picks, times = np.unique(resampled(weights, _TRIED, rng), return_counts=True)
        scores = {leaf: find.scores[leaf][picks] for leaf in leaves}
        places, shares = find.places[picks], times / _TRIED * weights.sum()
        tried = Find(scores, find.chances[picks], find.excess[:, picks], places)
        short = shortages(self._pilot.subject, self._tilt, tried, weights[picks] / self._total)

        def lasts(rows: Array) -> Any:
            moved = self._pilot.subject.moved(dict(zip(leaves, rows, strict=True)), places)
            return self._pilot.excess(self._reader(moved, len(places))).any(axis=0)

        needed = _needed(np.array(list(scores.values())), lasts)
        cuts = {
            at: (far, tuple((leaves[row], np.sign(own[row])) for row in far))
            for at, own in enumerate(needed.T)
            if 0 < len(far := np.flatnonzero(own)) <= _LARGEST
        }
        if all(len(self._members.get(cut, ())) > _WELL_KNOWN for _, cut in cuts.values()):
            return False
        edges, known = _edges(needed, lasts), len(self._members)
        seen: dict[CutSet, float] = defaultdict(float)
        for at, (far, cut) in cuts.items():
            self._members[cut].append(
                _Member(abs(needed[far, at]), abs(edges[far, at]), shares[at], short[at])
            )
            seen[cut] += times[at] / _TRIED
        self._has_ways |= sum(seen.values()) > 0.8 and max(seen.values()) > 0.02
        return len(self._members) > known

    def _corners(self, nearer: float) -> Sequence[Corner]:
        found = []
        for cut, members in self._members.items():
            starts = nearer * np.min([each.scores for each in members], axis=0)
            # An even assumption's edge is at the median, and would leave a sliver open.
            starts[np.max([each.edges for each in members], axis=0) == 0] = 1e-9
            found.append({u: side * own for (u, side), own in zip(cut, starts, strict=True)})
        return found


def _needed(rows: Array, lasts: Lasts) -> Array:
    """Each world's draws go back to their medians, the nearest first, while the loss lasts."""
    worlds, order = np.arange(rows.shape[1]), np.argsort(np.abs(rows), axis=0)
    for turn in filter(len, [order[: -2 * _LARGEST], *order[-2 * _LARGEST :]]):
        tried = rows.copy()
        tried[turn, worlds] = 0
        rows = np.where(lasts(tried), tried, rows)
    return rows


def _edges(rows: Array, lasts: Lasts) -> Array:
    """How far each draw that is left can go back too, by bisection."""
    worlds, edges, counts = np.arange(rows.shape[1]), 0 * rows, np.count_nonzero(rows, axis=0)
    most = counts[counts <= _LARGEST].max(initial=0)
    for turn in np.argsort(np.abs(rows), axis=0)[len(rows) - most :]:
        for _ in range(_HALVINGS):
            tried = rows.copy()
            tried[turn, worlds] = (rows + edges)[turn, worlds] / 2
            kept = lasts(tried)
            edges[turn, worlds] = np.where(kept, edges[turn, worlds], tried[turn, worlds])
            rows = np.where(kept, tried, rows)
    return edges
