"""Values at given points of the inputs, with units and the draws that have no guess averaged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from sgalang.appraisal.guess_point import Point
from sgalang.engine import Sobol, UnitDraw, WorldFunction, power_of_two_below
from sgalang.settings import Settings
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex

_WORK, _MOST_UNITS = 3e8, 2**16
_REPLICATES, _THINNER = 8, 32  # for the error: each has that many times fewer draws


def affordable(worlds: int, function: WorldFunction) -> int:
    """Down to a quarter as many, where each is dear."""
    return max(power_of_two_below(min(worlds, _WORK / (function.world_cost or 1))), worlds // 4)


class AtPoints:
    """Each result has a row for each of the function's outputs."""

    def __init__(self, function: WorldFunction, settings: Settings) -> None:
        self.function, self._settings = function, settings

    def averaged(
        self, points: Sequence[Point], unguessed: Sequence[Vertex], worlds: int
    ) -> tuple[Array, Array]:
        """A column for each point, and its errors, which small replicates give on the high side."""
        free = [u for u in unguessed if u in self.function.leaves]
        sobol = Sobol([u.data for u in free], self._settings.seed)

        def means(replicate: int, count: int, units: int) -> Array:
            draw = UnitDraw(replicate, 0, units, 1)
            if not free:
                return self._evaluated(points, 1, {}, draw)
            drawn = dict(zip(free, sobol.points(replicate, 0, count), strict=True))
            each = (self._evaluated([point], count, drawn, draw).mean(axis=1) for point in points)
            return np.column_stack(list(each))

        units = self._units(worlds if free else len(points))
        found = means(0, worlds, units)
        if not (free or self.function.averages):
            return found, np.zeros_like(found)
        fewer = max(units // _THINNER, self.function.fewest_units)
        thin = [means(1 + at, worlds // _THINNER, fewer) for at in range(_REPLICATES)]
        part = fewer / units if self.function.averages else 1 / _THINNER
        with np.errstate(invalid="ignore"):
            errors = np.std(np.array(thin) - found, axis=0, ddof=1) * part**0.5
        return found, np.where(errors > 1e-13 * np.abs(found), errors, 0.0)

    def varied(self, point: Point, drawn: Mapping[Vertex, Array], count: int) -> Array:
        """A column for each of the worlds that are `drawn`."""
        return self._evaluated([point], count, drawn, UnitDraw(0, 0, self._units(count), 1))

    def _units(self, size: int) -> int:
        most = _MOST_UNITS * min(Settings.tolerance / self._settings.tolerance, 1) ** 2
        units = min(_WORK / size / (self.function.unit_cost or 1), max(most, 4096))
        return max(power_of_two_below(units), self.function.fewest_units)

    def _evaluated(
        self, points: Sequence[Point], count: int, drawn: Mapping[Vertex, Array], draw: UnitDraw
    ) -> Array:
        function = self.function
        levels = {u: np.array([p.get(u, 0.5) for p in points]) for u in function.leaves}
        # What no point moves is one number, and so is all that follows from it.
        worlds = {
            u: row.repeat(count) if function.averages or np.ptp(row) else row[0]
            for u, row in levels.items()
        }
        return function(worlds | dict(drawn), len(points) * count, draw, refine=False).full
