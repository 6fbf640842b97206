"""Whether a tilt draws all that the searches found. Its own sample cannot show what it misses."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine.rare.cross_entropy import Part, fitted_tilt
from sgalang.engine.rare.pilot import Pilot
from sgalang.engine.rare.subject import Reader, Subject
from sgalang.engine.rare.tilt import Tilt
from sgalang.engine.rare.worth import Find, Worth
from sgalang.symbolic.tape import Array

_THIN, _UNSEEN = 100, 2e4  # times less often than a perfect tilt would draw them
_MOST_THIN, _MOST_UNSEEN = 0.03, 0.01  # of all the worth
_MOST_PATCHES = 4


def shortages(subject: Subject, tilt: Tilt, find: Find, worths: Array) -> Array:
    """How many times less often than a perfect tilt it draws each world. `worths` sum to 1."""
    pulls = np.exp(tilt.log_pulls(subject.moved(find.scores, find.places)))
    return np.asarray(worths / find.chances / pulls)


class Cover:
    """A tilt, to which regions are added for what it draws thinly, as in boosting a mixture."""

    def __init__(
        self,
        pilot: Pilot,
        reader: Reader,
        worth: Worth,
        finds: Sequence[Find],
        most: float,
        rng: np.random.Generator,
        work: float,
    ) -> None:
        """`most` is the worth of the greatest of all finds; these `finds` must be covered."""
        self._pilot, self._reader, self._worth, self._rng = pilot, reader, worth, rng
        self._finds, self._most, self._work = [find for find in finds if find.sure], most, work
        self.tilt: Tilt | None = None
        self.total, self.has_holes = 0.0, False  # the worth that it draws; and whether that is all
        self.apart: list[Part] = []

    def fit(self, parts: list[Part], apart: Sequence[Part] = ()) -> None:
        for _ in range(_MOST_PATCHES + 1):
            self.apart += apart
            self.tilt, self.total = fitted_tilt(
                self._pilot, self._reader, self._worth, parts, self._rng, self._work, self.apart
            )
            if not self.tilt or not (apart := self._patches(self.tilt)):
                return

    def _patches(self, tilt: Tilt) -> list[Part]:
        total, found, self.has_holes = max(self.total, self._most), [], False
        for find in self._finds:
            if (own := self._worth(find) / total).sum() < _MOST_UNSEEN:
                continue
            short = shortages(self._pilot.subject, tilt, find, own)
            self.has_holes |= own[short > _UNSEEN].sum() > _MOST_UNSEEN
            if own @ short.clip(0, _UNSEEN) > _THIN / 2 and own[short > _THIN].sum() > _MOST_THIN:
                found.append(Part(find.scores, total * own * (short > _THIN), self._rng))
        return found
