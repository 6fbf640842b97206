"""Values at given points of the inputs, with units and the draws that have no guess averaged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from sgalang.appraisal.guess_point import Point
from sgalang.engine import Sobol, UnitDraw, WorldFunction, power_of_two_below
from sgalang.settings import Settings
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex

_WORK, _FEWEST_UNITS, _MOST_UNITS = 3e8, 2**10, 2**16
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
        outputs, free = self.function.outputs, [u for u in unguessed if u in self.function.leaves]
        if not outputs:
            return np.zeros((0, len(points))), np.zeros((0, len(points)))
        sobol = Sobol([u.data for u in free], self._settings.seed)

        def means(replicate: int, span: int, count: int, units: int) -> Array:
            """By output, replicate and point."""
            draw, shape = UnitDraw(replicate, 0, units, span, span=span), (len(outputs), span, -1)
            if not free:
                return self._evaluated([*points] * span, 1, {}, draw).reshape(shape)
            drawn = dict(zip(free, sobol.points(replicate, 0, count, span), strict=True))
            each = (self._evaluated([point], span * count, drawn, draw) for point in points)
            return np.stack([rows.reshape(shape).mean(axis=2) for rows in each], axis=2)

        units = self._units(worlds if free else len(points))
        if not (free or self.function.averages):
            return (found := means(0, 1, worlds, units)[:, 0]), np.zeros_like(found)
        least = units // _THINNER if points[1:] else units
        fewer = max(least // (4 if points[1:] else _THINNER), self.function.fewest_units)
        thin = means(1, _REPLICATES, worlds // _THINNER, fewer)
        with np.errstate(all="ignore"):
            # Several points need only be sure beside the gaps between them.
            allowed = self._settings.tolerance / 2 * np.ptp(thin.mean(axis=1), axis=1)
            needed = np.nan_to_num(fewer * np.var(thin, axis=1).max(axis=1) / allowed**2).max()
            units = min(units, 2 * power_of_two_below(max(needed, least, 2 * fewer)))
            found = means(0, 1, worlds, units)[:, 0]
            part = fewer / units if self.function.averages else 1 / _THINNER
            errors = np.std(thin - found[:, None], axis=1, ddof=1) * part**0.5
        return found, np.where(errors > 1e-13 * np.abs(found), errors, 0.0)

    def varied(self, point: Point, drawn: Mapping[Vertex, Array], count: int) -> Array:
        """A column for each of the worlds that are `drawn`."""
        return self._evaluated([point], count, drawn, UnitDraw(0, 0, self._units(count), 1))

    def _units(self, size: int) -> int:
        most = _MOST_UNITS * min(Settings.tolerance / self._settings.tolerance, 1) ** 2
        cost = size * self.function.unit_cost + self.function.pool_cost
        units = min(_WORK / (cost or 1), max(most, _FEWEST_UNITS))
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
