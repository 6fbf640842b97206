"""Where, along one input's values, a verdict changes.

A few points bracket each change. Brent's method narrows the bracket until the lead is lost in its
own error; among whole numbers or a list of values, bisection finds the very value.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import pairwise

from sgalang.priorities.verdicts import Standing
from sgalang.records import record

Judge = Callable[[float], Standing | None]  # None where the file does not allow that value
Between = Callable[[float, float], Sequence[float]]  # the values from one to another, both included
_FINENESS = 1e-7  # of the value
_FINENESS_AT_ZERO = 1e-13  # of the bracket
_HALVINGS = 6  # toward the end of what the file allows


@record()
class Crossing:
    at: float
    error: float
    to: str  # the verdict beyond
    above: bool  # which side that is on
    inclusive: bool  # the verdict has changed at `at` itself


def whole_numbers(low: float, high: float) -> range:
    return range(math.ceil(low), math.floor(high) + 1)


class Line:
    """The standings at the values tried so far. With `between`, only those values can be taken."""

    def __init__(self, judge: Judge, points: Sequence[float], between: Between | None = None):
        self._judge, self._between = judge, between
        self._tried = {point: judge(point) for point in points}

    @property
    def allowed(self) -> dict[float, Standing]:
        return {point: found for point in sorted(self._tried) if (found := self._tried[point])}

    def try_also(self, points: Sequence[float]) -> None:
        for point in points:
            self._at(point)

    def widen(self) -> None:
        """Where a point was refused, go toward it as far as the file allows."""
        for pair in list(pairwise(sorted(self._tried))):
            inside, outside = pair if self._tried[pair[0]] else pair[::-1]
            found = self._tried[inside]
            if not found or found.changed or self._tried[outside]:
                continue
            # Most often the refused point is itself the limit, as 0 is for an sd.
            for share in (1 - 1e-3, *[0.5] * _HALVINGS):
                point = inside + share * (outside - inside)
                if self._between:
                    others = self._between(*sorted((inside, outside)))[1:-1]
                    if not others:
                        break
                    point = others[min(bisect_left(others, point), len(others) - 1)]
                if not self._at(point):
                    outside = point
                elif share > 0.5:
                    break
                else:
                    inside = point

    def nearest_crossing(self, now: float) -> Crossing | None:
        known = self.allowed
        steps = [(a, b) for a, b in pairwise(known) if known[a].changed != known[b].changed]
        nearest, distance = None, math.inf
        for low, high in sorted(steps, key=lambda step: max(step[0] - now, now - step[1])):
            if max(low - now, now - high) < distance:
                found = (self._bisected if self._between else self._solved)(low, high)
                if abs(found.at - now) < distance * (1 - _FINENESS):
                    nearest, distance = found, abs(found.at - now)
        return nearest

    def _at(self, point: float) -> Standing | None:
        if point not in self._tried:
            self._tried[point] = self._judge(point)
        return self._tried[point]

    def _bisected(self, low: float, high: float) -> Crossing:
        assert self._between
        above, values = self.allowed[high].changed, self._between(low, high)
        ordered = values if above else values[::-1]

        def has_changed(value: float) -> bool:
            return bool((found := self._at(float(value))) and found.changed)

        at = float(ordered[bisect_left(ordered, True, 1, len(ordered) - 1, key=has_changed)])
        return Crossing(at, 0.0, self.allowed[at].verdict, above, True)

    def _solved(self, low: float, high: float) -> Crossing:
        from scipy.optimize import brentq

        least = min(abs(self.allowed[end].lead) for end in (low, high))

        def is_at_a_step(found: Standing) -> bool:
            """Its lead is as great as at the ends, and yet units leave its side in doubt."""
            return abs(found.lead) >= least and not found.is_clear and are_clear

        are_clear = self.allowed[low].is_clear and self.allowed[high].is_clear

        # SciPy holds this function in a cycle, so it must not close over the line's scenarios.
        def lead(point: float, line: Line) -> float:
            if (found := line._at(point)) is None:
                raise ValueError
            if low < point < high and (abs(found.lead) < found.error / 4 or is_at_a_step(found)):
                return 0.0
            # A verdict may rest on a lead of exactly 0 over a whole stretch.
            return found.lead or (-1e-300 if found.changed else 1e-300)

        above, floor = self.allowed[high].changed, _FINENESS_AT_ZERO * (high - low)
        far = high if above else low
        try:
            at = brentq(lead, low, high, (self,), xtol=floor, rtol=_FINENESS, disp=False)
            is_step = (there := self._at(at)) and is_at_a_step(there)
            error = self._gap(at) if is_step else self._error(at, low, high)
            at = at if abs(at) > 4 * floor else 0.0
        except ValueError:  # some value between them is not allowed
            inner = {p: each for p, each in self.allowed.items() if low <= p <= high}
            a, b = next(s for s in pairwise(inner) if inner[s[0]].changed != inner[s[1]].changed)
            at, error = b if above else a, b - a
            far = at
        beyond = {p: each for p, each in self.allowed.items() if low <= p <= high and each.changed}
        # The tie at the crossing itself is no verdict, unless it lasts.
        to = beyond[min(beyond, key=lambda p: abs(p - at) if beyond[p].lead else math.inf)].verdict
        inclusive = math.isclose(at, far, rel_tol=4 * _FINENESS, abs_tol=4 * floor)
        return Crossing(far if inclusive else at, error, to, above, inclusive)

    def _gap(self, at: float) -> float:
        """To the nearest value that is clearly on one side."""
        return min(abs(point - at) for point, each in self.allowed.items() if each.is_clear)

    def _error(self, at: float, low: float, high: float) -> float:
        """The delta method: the lead's error over its slope, taken a few errors away."""
        there, ends = self._at(at), (self.allowed[low].lead, self.allowed[high].lead)
        if not there or not there.error or abs(there.lead) > 4 * there.error:  # exact, or a jump
            return 0.0
        room = max(low - at, high - at, key=abs)
        error = there.error * (high - low) / (abs(ends[1] - ends[0]) or there.error)
        for _ in range(4):
            step = math.copysign(min(8 * error, abs(room)), room)
            if not (near := self._at(at + step)):
                break
            rise = max(abs(near.lead - there.lead), there.error)
            guess, error = error, abs(step) * there.error / rise
            if guess / 2 < error < 2 * guess:
                break
        return error
