"""Charts of several options: curves across a sweep, and the cost-effectiveness plane."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle

from sgalang.report.drawing.canvas import (
    BLUE,
    INK,
    LINE,
    QUIET,
    RUST,
    WIDTH,
    Canvas,
    Format,
    Scale,
    shortened,
    text_width,
)
from sgalang.report.drawing.marks import Drawing, Point

# They differ in lightness too, for print and for readers who confuse hues.
_COLOURS = (BLUE, RUST, "#3f9b6d", "#7b4397", "#c99700", INK)
_HEIGHT = 230


def lines(
    curves: Mapping[str, Sequence[Point]],
    titles: tuple[str, str],
    written: Format | None,
    rules: Sequence[float] = (),
    dots: Sequence[Point] = (),
) -> Drawing:
    """`titles` are of the upright axis and of the other; `rules` are places along the latter."""
    every = [point for curve in curves.values() for point in curve]
    canvas, along, up = _axes(every, titles, written, list(curves))
    for at in rules:
        canvas.line([(along(at), up.start), (along(at), up.end)], QUIET, dashed=True)
    for colour, curve in zip(cycle(_COLOURS), curves.values()):
        canvas.line([(along(x), up(y)) for x, y in curve], colour, 2)
    for x, y in dots:
        canvas.dot(along(x), up(y), INK, 2.5)
    return canvas.drawing(f"{titles[0]}, across {titles[1]}")


def plane(
    clouds: Mapping[str, Sequence[tuple[float, float, bool]]], price: float | None
) -> Drawing:
    """Each world has its effect, its cost, and whether it is drawn as a cross."""
    every = [(0.0, 0.0), *((x, y) for cloud in clouds.values() for x, y, _ in cloud)]
    canvas, along, up = _axes(every, ("Extra cost", "Extra effect"), None, list(clouds))
    canvas.line([(along(0), up.start), (along(0), up.end)], QUIET)
    canvas.line([(along.start, up(0)), (along.end, up(0))], QUIET)
    for colour, cloud in zip(cycle(_COLOURS), clouds.values()):
        for x, y, crossed in ((along(x), up(y), crossed) for x, y, crossed in cloud):
            if crossed:
                canvas.line(
                    [(x - 3, y - 3), (x + 3, y + 3), (x, y), (x - 3, y + 3), (x + 3, y - 3)], colour
                )
            else:
                canvas.box(x - 1.2, y - 1.2, x + 1.2, y + 1.2, colour)
    if price and price > 0:
        ends = max(along.low, up.low / price), min(along.high, up.high / price)
        canvas.line([(along(x), up(x * price)) for x in ends], INK, dashed=True)
    return canvas.drawing("The cost-effectiveness plane")


def _axes(
    points: Sequence[Point], titles: tuple[str, str], written: Format | None, keys: Sequence[str]
) -> tuple[Canvas, Scale, Scale]:
    """With a key below, for those that have a name."""
    canvas = Canvas(WIDTH, _HEIGHT + 46)
    up = Scale.over([y for _, y in points], _HEIGHT, 24)
    left = 16 + max((text_width(text) for _, text in up.labelled(0, written)), default=0)
    along = Scale.over([x for x, _ in points], left, WIDTH - 14)
    canvas.y_axis(up, along.start, along.end, written)
    canvas.x_axis(along, up.end, up.start, titles[1])
    canvas.text(0, 9, shortened(titles[0], WIDTH), "start", QUIET)
    for colour, key in zip(cycle(_COLOURS), filter(None, keys)):
        y = canvas.height + LINE / 2
        canvas.line([(10, y), (28, y)], colour, 3)
        canvas.below(key, 34, "start", INK)
    return canvas, along, up
