"""A drawing as a PNG, for formats that have no portable vectors."""

from __future__ import annotations

import io
import warnings

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch, Patch, PathPatch, Polygon
from matplotlib.path import Path

from sgalang.diagnostics import printable
from sgalang.report.drawing.marks import Drawing, Lettering, Outline

_POINTS = 72  # to an inch, so that a point is one of the drawing's pixels
_SHARPNESS, _MOST_PIXELS = 2.5, 4000
_NARROWER = 0.92  # Matplotlib's own font is wide
_ALIGNED = {"start": "left", "middle": "center", "end": "right"}


def as_png(drawing: Drawing) -> bytes:
    out = io.BytesIO()
    with style.context("default"), warnings.catch_warnings(action="ignore"):
        figure = Figure((drawing.width / _POINTS, drawing.height / _POINTS))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, drawing.width), ylim=(drawing.height, 0))
        axes.set_axis_off()
        for at, mark in enumerate(drawing.marks):
            if isinstance(mark, Lettering):
                _letter(axes, mark, at)
            else:
                axes.add_artist(_patch(mark)).set_zorder(at)
        scale = min(_SHARPNESS, _MOST_PIXELS / max(drawing.width, drawing.height))
        figure.savefig(out, format="png", dpi=_POINTS * scale, metadata={"Software": None})
    return out.getvalue()


def _letter(axes: Axes, mark: Lettering, order: int) -> None:
    axes.text(
        *mark.at,
        printable(mark.text),
        color=mark.colour,
        size=mark.size * _NARROWER,
        horizontalalignment=_ALIGNED[mark.anchor],
        weight="bold" if mark.bold else "normal",
        style="italic" if mark.italic else "normal",
        parse_math=False,
        zorder=order,
    )


def _patch(mark: Outline) -> Patch:
    (x, y), (right, bottom) = mark.points[0], mark.points[-1]
    patch: Patch
    if mark.kind == "dot":
        patch = Circle((x, y), mark.radius)
    elif mark.kind == "box":
        patch = FancyBboxPatch(
            (x, y), right - x, bottom - y, f"round,pad=0,rounding_size={mark.radius}"
        )
    elif mark.kind == "curve":
        patch = PathPatch(Path(mark.points, [Path.MOVETO, *[Path.CURVE4] * len(mark.points[1:])]))
    else:
        patch = Polygon(mark.points, closed=mark.kind == "area")
    patch.set(facecolor=mark.fill or "none", edgecolor=mark.stroke or "none", linewidth=mark.width)
    patch.set_linestyle("dashed" if mark.dashed else "solid")
    return patch
