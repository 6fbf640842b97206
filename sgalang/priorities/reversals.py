"""Values within the stated intervals at which another option would be best."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from sgalang.analysis.bounds import interval_bounds, intervals_behind
from sgalang.analysis.common_draws import SEARCH_TOLERANCE
from sgalang.analysis.held_means import held_at
from sgalang.analysis.search import descend, starting_points
from sgalang.diagnostics import SgaError
from sgalang.engine import Posterior
from sgalang.model import Decision
from sgalang.priorities.leads import leads_of
from sgalang.priorities.results import DecisionResult, Reversal
from sgalang.rounding import Reading
from sgalang.symbolic import build
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex

_MOST_RIVALS = 8  # the closest


def find_reversals(found: DecisionResult, posterior: Posterior, decision: Decision) -> None:
    """Fills in `reversals`, `robust`, and the bounds of the best option and its close rivals."""
    options = decision.options
    if not any(intervals_behind(posterior, value) for value in options.values()):
        return
    assert found.best
    others = (name for name in options if name != found.best)
    rivals = sorted(others, key=lambda name: -(found.options[name].value or 0))[:_MOST_RIVALS]
    for name in (found.best, *rivals):
        ends, option = interval_bounds(posterior, options[name]), found.options[name]
        option.bounds = [end.value for end in ends] if ends else [option.mean or 0.0] * 2
    slack = 1e-12 * abs(found.options[found.best].value or 0)
    for rival in rivals:
        pair = [options[found.best], options[rival]]
        ends = interval_bounds(posterior, build.subtract(*pair), [1])
        lead, error, at = (ends[0].value, ends[0].error, ends[0].at) if ends else (0.0, 0.0, {})
        if decision.worst:
            (lead, error), at = _least_lead(posterior, pair, decision.worst, at)
        if -lead > 2 * error + slack:
            found.reversals.append(Reversal(rival, -lead, error, at))
    found.robust = False if found.reversals else True if len(rivals) == len(options) - 1 else None


def _least_lead(
    posterior: Posterior, pair: list[Vertex], worst: float, guess: dict[str, float]
) -> tuple[Reading, dict[str, float]]:
    """Of the first over the second, by their worst parts. Their means are closest at `guess`."""
    behind = {each.name: each for value in pair for each in intervals_behind(posterior, value)}
    intervals = [behind[name] for name in sorted(behind)]
    if not intervals:
        return (0.0, 0.0), {}
    lows, widths = np.array([(each.low, each.high - each.low) for each in intervals]).T

    @cache
    def lead(point: tuple[float, ...], tolerance: float) -> Reading:
        try:
            held = held_at(posterior.at_tolerance(tolerance), intervals, point)
            return leads_of(held, pair, 0, worst)[1]
        except SgaError:  # what is known rules this point out
            return math.inf, 0.0

    def roughly(points: Array) -> Array:
        tolerance = max(posterior.settings.tolerance, SEARCH_TOLERANCE)
        leads = [lead(tuple(point), tolerance)[0] for point in points.T.tolist()]
        return np.nan_to_num(leads, nan=np.inf)

    guessed = (np.array([guess.get(each.name, each.low) for each in intervals]) - lows) / widths
    starts = np.column_stack([starting_points(len(intervals), 8), np.nan_to_num(guessed)])
    _, point = descend(roughly, starts[:, np.argmin(roughly(starts))], 0.03, 0)
    at = dict(zip(sorted(behind), (lows + widths * point).tolist(), strict=True))
    return lead(tuple(point.tolist()), posterior.settings.tolerance), at
