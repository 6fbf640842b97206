"""How much rare worlds matter."""

from __future__ import annotations

from typing import Any

import numpy as np

from sgalang.engine.rare.pilot import Pilot
from sgalang.engine.rare.regions import Scores
from sgalang.records import record
from sgalang.symbolic.tape import Array

MATTERS = 1e-3  # of what all rare worlds add to a mean or a variance
_FAR_MORE = 100
_BESIDE_SPREAD = 0.05  # they are held to add at least so much of the ordinary spread


@record(eq=False)
class Find:
    """Worlds that are far from ordinary, each with the chance that it stands for."""

    scores: Scores
    chances: Array
    excess: Array  # a row for each value
    places: Any = None  # in the pool, which gives all that has no score
    sure: bool = True  # that the chances are about right


class Worth:
    """Each world's part in what rare worlds add to the means and to the variances."""

    def __init__(self, pilot: Pilot, finds: list[Find]) -> None:
        least = _BESIDE_SPREAD * pilot.spreads
        least[-1] = 0
        self._totals = [
            sum(find.excess**power @ find.chances for find in finds) + floor + 1e-300
            for power, floor in ((1, least), (2, least * pilot.spreads))
        ]

    def allow_for(self, find: Find) -> None:
        """A value may turn out to have rare worlds that no search was after."""
        seen = (find.excess**power @ find.chances for power in (1, 2))
        self._totals = [
            np.where(new > _FAR_MORE * old, new, old)
            for old, new in zip(self._totals, seen, strict=True)
        ]

    def __call__(self, find: Find) -> Array:
        parts = (find.excess.T**power / total for power, total in enumerate(self._totals, 1))
        return np.asarray(find.chances * sum(part.sum(axis=1) for part in parts))
