"""Beside a rare loss, a noisy figure's findings are weighed on a grid, as in quadrature.

Its worth then turns on false alarms, which few worlds give if each draws just one finding.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine import dot
from sgalang.model.plans import Looks, Measurement, Probe
from sgalang.planning.draws import Draws
from sgalang.planning.findings import Findings, count_findings
from sgalang.planning.information import log_density
from sgalang.planning.targets import PlanTarget, QueryTarget
from sgalang.planning.weighing import MOST_PAIRS, Weighing, chances_of
from sgalang.symbolic import special

_POINTS, _ENDS, _WORLDS = 128, (0.0002, 0.9998), 2**16
_MOST_BESIDE = 8  # findings of the looks
_WIDEST = 0.4  # one point's chance in a usual world; a sharper figure is left to regression
_LIGHT, _MUCH = 0.01, 0.25  # of an even weight; and of the variance


def has_a_rare_loss(draws: Draws, target: PlanTarget) -> bool:
    weights = draws.sample.weights
    light = weights * (weights < _LIGHT / draws.sample.size)
    values = [target.value] if isinstance(target, QueryTarget) else target.reads
    squares = (np.square(draws[each] - dot(weights, draws[each])) for each in values)
    return any(dot(light, each) > _MUCH * dot(weights, each) for each in squares)


def gridded(draws: Draws, probes: Sequence[Probe]) -> Weighing | None:
    """If the design is one noisy figure and a few looks, and the grid is fine beside its noise."""
    looks = [each for each in probes if isinstance(each, Looks) and not each.sights[0].own]
    others, count = [each for each in probes if each not in looks], count_findings(looks)
    if len(others) != 1 or count > _MOST_BESIDE:
        return None
    [figure], draws = others, draws.thinned(min(_WORLDS, MOST_PAIRS / _POINTS / count))
    if not (isinstance(figure, Measurement) and figure.likelihood):
        return None
    possible = draws.sample.weights > 0
    # Without weights, so that the grid reaches the rare worlds.
    low, high = np.quantile(draws[figure.value][possible], _ENDS)
    points = np.linspace(low, high, _POINTS)
    points = np.unique(points.round() if figure.likelihood.family.whole else points)
    table = special.softmax(log_density(draws, figure, points[:, None], slice(None)), axis=0)
    if np.quantile(table.max(axis=0)[possible], 0.9) > _WIDEST:
        return None
    if looks:
        table = np.vstack([table * row for row in chances_of(Findings(looks), draws)])
    return Weighing(draws, Findings([]), table)
