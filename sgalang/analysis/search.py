"""Find the least value of a function on the unit cube, trying many points at a time."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from sgalang.engine import Sobol, generator
from sgalang.symbolic.tape import Array, Tape
from sgalang.symbolic.vertex import Vertex

Objective = Callable[[Array], Array]  # takes a column for each point
Errors = Mapping[tuple[float, ...], float]  # of an objective, where it has been sampled afresh
LEVELS = (np.arange(128) + 0.5) / 128  # of a scan along one axis, where points are cheap
TEETH = 8  # dips that such a scan follows
_HALVINGS, _EDGE = 5, 1 / 64
_ANCHORS, _GUIDED = 5, 6  # dear points that first correct a guide, and the most that it leads to
_NEARLY, _APART, _NEAR = 0.25, 0.2, 0.03  # parts of the values' range, and of a side


def evaluated(exact: Vertex, sources: Sequence[Vertex]) -> Objective:
    tape = Tape([exact])
    return lambda points: np.broadcast_to(
        tape(dict(zip(sources, points, strict=True)))[0], points.shape[1]
    )


def starting_points(count: int, effort: int) -> Array:
    """The centre, the corners if they are few, and an even scatter; about `effort` of each."""
    scatter = Sobol([str(at) for at in range(count)], 0).points(
        0, 0, 1 << max(effort.bit_length() - 1, 0)
    )
    corners = (
        np.array(list(itertools.product((0.0, 1.0), repeat=count))).T
        if 2**count <= effort
        else None
    )
    ends = np.array([[0.5, 0.0, 1.0]] * count)
    return np.unique(
        np.hstack([ends, scatter, np.rint(scatter) if corners is None else corners]), axis=1
    )


def hollows(points: Array, values: Array) -> list[int]:
    """The lowest point; then, in order, those nearly as low that are lowest in their own part."""
    order = np.argsort(values, kind="stable")
    finite = values[np.abs(values) < 1e300]
    most = finite.min() + _NEARLY * np.ptp(finite) if finite.size and len(points) < 3 else -np.inf
    found = [int(order[0])]
    for place, at in enumerate(order.tolist()[1:], 1):
        gaps = np.abs(points[:, order[:place]] - points[:, at, None]).max(axis=0)
        if values[at] < most and gaps.min() > _APART:
            found.append(at)
    return found


def lines_through(point: Array, count: int) -> list[Array]:
    """So many points along each axis: a narrow extreme may show only with all else at its best."""
    points = np.tile(point[:, None, None], (1, len(point), count))
    points[np.diag_indices(len(point))] = np.linspace(0, 1, count)
    return list(points.swapaxes(0, 1))


def lowest_on_line(
    objective: Objective, points: Array, values: Array, most: int, best: float = np.inf
) -> tuple[float, Array]:
    """From points along one line, halve the gaps beside each dip that might go below the `best`.

    A dip is taken to go on at the slope of its gentler side, as in Piyavskii's method, so the
    deepest of many teeth is found wherever the points fall. It follows the `most` hopeful.
    """
    axis = int(np.ptp(points, axis=1).argmax())
    for _ in range(_HALVINGS):
        _, order = np.unique(points[axis], return_index=True)
        points, values = points[:, order], values[order]
        hopes, best = _hopes(points[axis], values), min(best, values.min())
        dips = np.argsort(hopes, kind="stable")[: min(most, np.count_nonzero(hopes < best))]
        if not len(dips):
            break
        gaps = np.unique(np.r_[dips - 1, dips].clip(0, len(values) - 2))
        points, values = _halved(objective, points, values, gaps)
    return float(values.min()), points[:, values.argmin()]


def lowest_as_guided(
    objective: Objective, guide: Objective, axis: int, points: Array, values: Array, margin: float
) -> tuple[float, Array]:
    """From a few dear points along one axis, the lowest of the dips that a cheap `guide` shows.

    As in multi-fidelity search, the guide is corrected by its gaps from the values so far. Its
    lowest point is tried for as long as that promises to gain the `margin`.
    """
    line = np.tile(points[:, :1], len(LEVELS))
    line[axis] = LEVELS
    has_dips = np.isfinite(_hopes(LEVELS, guide(line))).any()
    if has_dips and len(values) < _ANCHORS:
        anchors = lines_through(points[:, 0], _ANCHORS)[axis]
        points, values = np.hstack([points, anchors]), np.r_[values, objective(anchors)]
    for _ in range(_GUIDED * has_dips):
        points, values = _with_edges(objective, axis, points, values)
        corrected = partial(_corrected, guide, axis, points[axis], values - guide(points))
        hoped, there = lowest_on_line(corrected, line, corrected(line), TEETH)
        if not hoped < values.min() - margin:
            break
        points, values = np.c_[points, there], np.r_[values, objective(there[:, None])]
    return float(values.min()), points[:, values.argmin()]


def _corrected(guide: Objective, axis: int, places: Array, gaps: Array, points: Array) -> Array:
    """Infinite where the nearest of the `places` is ruled out."""
    known = np.isfinite(gaps)
    if not known.any():
        return np.full(points.shape[1], np.inf)
    shifted = guide(points) + np.interp(points[axis], places[known], gaps[known])
    return np.where(np.interp(points[axis], places, known) < 0.5, np.inf, shifted)


def _with_edges(
    objective: Objective, axis: int, points: Array, values: Array
) -> tuple[Array, Array]:
    """In order along the axis, and with the edges of what is ruled out found by bisection."""
    while True:
        places, order = np.unique(points[axis], return_index=True)
        points, values = points[:, order], values[order]
        gaps = np.flatnonzero(np.diff(np.isfinite(values)) & (np.diff(places) > _EDGE))
        if not len(gaps):
            return points, values
        points, values = _halved(objective, points, values, gaps)


def _halved(objective: Objective, points: Array, values: Array, gaps: Any) -> tuple[Array, Array]:
    """With the middles of these gaps tried too. A gap has the place of the point before it."""
    middles = (points[:, gaps] + points[:, gaps + 1]) / 2
    return np.hstack([points, middles]), np.r_[values, objective(middles)]


@np.errstate(all="ignore")
def _hopes(places: Array, values: Array) -> Array:
    """How low each dip may go. One at an end has no gentler side, and takes the others' slope."""
    gaps = np.diff(places)
    slopes = np.diff(values) / gaps
    gentler = np.minimum(-slopes[:-1], slopes[1:])
    if not (inner := gentler[gentler > 0]).size:
        return np.full(len(values), np.inf)
    gentler = np.r_[
        np.median(inner) * (slopes[0] > 0), gentler, np.median(inner) * (slopes[-1] < 0)
    ]
    hopes = values - gentler * np.maximum(np.r_[0, gaps], np.r_[gaps, 0])
    return np.where((gentler > 0) & np.isfinite(hopes), hopes, np.inf)


def descend(
    objective: Objective,
    point: Array,
    finest: float,
    scatter: int,
    step: float = 1.0,
    errors: Errors = MappingProxyType({}),
    monotone: Any = False,
) -> tuple[float, Array]:
    """Pattern search from `point`, down to steps of `finest`, or until all near it is alike.

    It needs no slope, so steps are no bar. Along `monotone` axes it tries only the ends.
    """
    count, rng = len(point), generator("search")
    best = float(objective(point[:, None])[0])
    axes = np.hstack([np.eye(count), -np.eye(count)])
    for _ in range(400 if scatter else 40):
        moves = np.hstack([axes, rng.uniform(-1, 1, (count, scatter))])
        moves *= np.where(monotone, 1, step).reshape(-1, 1)
        tried = np.clip(point[:, None] + moves, 0, 1)
        tried = tried[:, (tried != point[:, None]).any(axis=0)]
        values = objective(tried)
        along_axes = (values < best) & ((tried != point[:, None]).sum(axis=0) == 1)
        if (
            along_axes.sum() > 1
        ):  # all the helpful moves at once, so that forty intervals cost few rounds
            together = np.clip(point + (tried[:, along_axes] - point[:, None]).sum(axis=1), 0, 1)[
                :, None
            ]
            tried, values = np.hstack([tried, together]), np.r_[values, objective(together)]
        at = int(np.argmin(values))
        if step <= _NEAR and np.abs(values - best).max() < errors.get(tuple(point.tolist()), 0):
            break
        if values[at] < best - 1e-13 * abs(best):
            best, point = float(values[at]), tried[:, at]
        elif (step := step / (2 if scatter else 3)) < finest:
            break
    return best, point
