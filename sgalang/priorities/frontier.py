"""Incremental analysis: which options are dominated, and the ICER of each that is not."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

_ROUNDING = 1e-11


class Standing(NamedTuple):
    dominated: str | None = None
    over: str | None = None  # the next cheaper option on the frontier
    icer: float | None = None


def frontier(options: Mapping[str, tuple[float, float]]) -> dict[str, Standing]:
    """From each option's cost and effect. Options that are alike in both stand alike."""
    points = {name: (float(f"{c:.12g}"), float(f"{e:.12g}")) for name, (c, e) in options.items()}
    names = {point: name for name, point in reversed(points.items())}
    found, kept = {}, list[tuple[float, float]]()
    for point in sorted(names, key=lambda each: (each[0], -each[1])):
        if kept and point[1] <= kept[-1][1]:
            found[point] = Standing("strongly")
            continue
        while len(kept) > 1 and _ratio(kept[-2], kept[-1]) > _ratio(kept[-1], point) * (
            1 + _ROUNDING
        ):
            found[kept.pop()] = Standing("extendedly")
        found[point] = (
            Standing(None, names[kept[-1]], _ratio(kept[-1], point)) if kept else Standing()
        )
        kept.append(point)
    return {name: found[point] for name, point in points.items()}


def _ratio(cheaper: tuple[float, float], dearer: tuple[float, float]) -> float:
    return (dearer[0] - cheaper[0]) / (dearer[1] - cheaper[1])
