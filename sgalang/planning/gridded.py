"""Beside a rare loss, a noisy figure's findings are weighed on a grid, as in quadrature.

Its worth then turns on false alarms, which few worlds give if each draws just one finding.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine import dot
from sgalang.model.plans import Measurement, Probe
from sgalang.planning.draws import Draws
from sgalang.planning.findings import Findings
from sgalang.planning.information import log_density
from sgalang.planning.targets import PlanTarget, QueryTarget
from sgalang.planning.weighing import Weighing
from sgalang.symbolic import special

_POINTS, _ENDS, _WORLDS = 128, (0.0002, 0.9998), 2**16
_WIDEST = 0.4  # one point's chance in a usual world; a sharper figure is left to regression
_LIGHT, _MUCH = 0.01, 0.25  # of an even weight; and of the variance


def has_a_rare_loss(draws: Draws, target: PlanTarget) -> bool:
    weights = draws.sample.weights
    light = weights * (weights < _LIGHT / draws.sample.size)
    values = [target.value] if isinstance(target, QueryTarget) else target.reads
    squares = (np.square(draws[each] - dot(weights, draws[each])) for each in values)
    return any(dot(light, each) > _MUCH * dot(weights, each) for each in squares)


def gridded(draws: Draws, probes: Sequence[Probe]) -> Weighing | None:
    """If the design is one noisy figure, and the grid is fine beside its noise."""
    figure, draws = probes[0], draws.thinned(_WORLDS)
    if probes[1:] or not (isinstance(figure, Measurement) and figure.likelihood):
        return None
    possible = draws.sample.weights > 0
    # Without weights, so that the grid reaches the rare worlds.
    low, high = np.quantile(draws[figure.value][possible], _ENDS)
    points = np.linspace(low, high, _POINTS)
    points = np.unique(points.round() if figure.likelihood.family.whole else points)
    table = special.softmax(log_density(draws, figure, points[:, None], slice(None)), axis=0)
    is_fine = np.quantile(table.max(axis=0)[possible], 0.9) <= _WIDEST
    return Weighing(draws, Findings([]), table) if is_fine else None
