"""Charts of rows, lines and points."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from itertools import accumulate

from sgalang.records import record
from sgalang.report.drawing.canvas import (
    BLUE,
    HALF_WIDTH,
    INK,
    LINE,
    MID,
    PALE,
    QUIET,
    RUST,
    RUST_WASH,
    WIDTH,
    Canvas,
    Format,
    Scale,
    shortened,
    text_width,
)
from sgalang.report.drawing.marks import Drawing, Point

_LABEL_LETTERS, _MOST_NAMED = 28, 12


@record()
class Bar:
    start: float | None
    end: float | None
    colour: str = MID
    thickness: float = 14


@record()
class Mark:
    value: float | None
    colour: str = BLUE
    radius: float = 4.5


@record()
class Row:
    label: str
    bars: Sequence[Bar] = ()
    marks: Sequence[Mark] = ()
    note: str = ""
    bold: bool = False


def as_percent(share: float) -> str:
    return f"{round(100 * share, 6):g}%"


def rows_chart(
    rows: Sequence[Row], title: str, written: Format | None = None, rule: float | None = None
) -> Drawing:
    """Bars and marks along one axis. `rule` is a value to draw a line at."""
    labels = [textwrap.wrap(row.label, _LABEL_LETTERS) for row in rows]
    left = 8 + max((text_width(line) for lines in labels for line in lines), default=0)
    edges = list(accumulate((max(24, 8 + LINE * len(lines)) for lines in labels), initial=3))
    right = WIDTH - max(text_width(row.note) for row in rows) - 14
    ends = [end for row in rows for bar in row.bars for end in (bar.start, bar.end)]
    ends += [mark.value for row in rows for mark in row.marks]
    scale, bottom = Scale.over([*ends, rule], left + 10, right), edges[-1] + 3
    canvas = Canvas(WIDTH, bottom + 44)
    canvas.x_axis(scale, 2, bottom, title, written)
    if rule is not None:
        canvas.line([(scale(rule), 2), (scale(rule), bottom)], QUIET, dashed=True)
    for at, row in enumerate(rows):
        y = (edges[at] + edges[at + 1]) / 2
        canvas.row_label(left, y, labels[at], row.bold)
        for bar in row.bars:
            if (
                bar.start is not None
                and bar.end is not None
                and not math.isnan(bar.end - bar.start)
            ):
                start, end = sorted((scale(bar.start), scale(bar.end)))
                half = bar.thickness / 2
                canvas.box(start, y - half, max(end, start + 1), y + half, bar.colour)
        for mark in row.marks:
            if mark.value is not None and math.isfinite(mark.value):
                canvas.dot(scale(mark.value), y, mark.colour, mark.radius)
        if row.note:
            canvas.text(WIDTH - 2, y, row.note, "end", bold=row.bold)
    return canvas.drawing("; ".join([title, *(f"{row.label} {row.note}".strip() for row in rows)]))


def line_chart(
    points: Sequence[Point], span: Sequence[float], across: str, written: Format | None
) -> Drawing:
    """Half as wide as the others. Charts that share a `span` can be compared by eye."""
    canvas, up = Canvas(HALF_WIDTH, 180), Scale.over(span, 134, 8)
    left = 16 + max((text_width(text) for _, text in up.labelled(0, written)), default=0)
    along = Scale.over([x for x, _ in points], left, HALF_WIDTH - 12)
    canvas.y_axis(up, along.start, along.end, written)
    canvas.x_axis(along, up.end, up.start, across)
    placed = [(along(x), up(y)) for x, y in points]
    canvas.line(placed, BLUE, 2)
    for end in (placed[0], placed[-1]):
        canvas.dot(*end, BLUE)
    return canvas.drawing(f"The answer across {across}")


def band_chart(
    points: Sequence[tuple[float, float, float, float]],
    span: Sequence[float],
    titles: tuple[str, str],
    width: float,
    written: Format | None,
) -> Drawing:
    """A line in a band, from each place, middle, low and high. The titles are above and below."""
    canvas, up = Canvas(width, 200), Scale.over(span, 154, 24)
    left = 16 + max((text_width(text) for _, text in up.labelled(0, written)), default=0)
    along = Scale.over([x for x, *_ in points], left, width - 12)
    lines = [[(along(point[0]), up(point[at])) for point in points] for at in (1, 2, 3)]
    canvas.area([*lines[1], *reversed(lines[2])], PALE)
    canvas.y_axis(up, along.start, along.end, written)
    canvas.x_axis(
        along, up.end, up.start, titles[1], lambda tick: f"{tick:g}" * float(tick).is_integer()
    )
    canvas.text(0, 9, shortened(titles[0], width), "start", QUIET)
    canvas.line(lines[0], BLUE, 2)
    return canvas.drawing(f"{titles[0]}, by {titles[1]}")


def support_chart(points: Sequence[tuple[str, float, float]], upward: str) -> Drawing:
    """Each label, support and relevance, most relevant first. Weak and relevant is top left."""
    canvas, most = Canvas(WIDTH, 290), max(relevance for _, _, relevance in points)
    up = Scale(0, 1.12 * most, 244, 26)
    left = 16 + max((text_width(text) for _, text in up.labelled(0, None)), default=0)
    along = Scale(-0.02, 1.02, left, WIDTH - 14)
    canvas.box(along.start, up.end, along(0.66), up(most / 2), RUST_WASH)
    canvas.y_axis(up, along.start, along.end, None)
    canvas.x_axis(along, up.end, up.start, "Support", as_percent)
    canvas.text(0, 9, shortened(upward, WIDTH), "start", QUIET)
    placed = [(along(support), up(relevance)) for _, support, relevance in points]
    for (_, support, relevance), (x, y) in zip(points, placed, strict=True):
        canvas.dot(x, y, RUST if support < 0.66 and relevance > most / 2 else BLUE, 5)
    # Points that crowd each other share one tag.
    tags: list[tuple[float, float, list[int]]] = []
    for number, (x, y) in enumerate(placed[:_MOST_NAMED], 1):
        near = (
            own
            for at, height, own in tags
            if abs(x - at) < 30 + 22 * len(own) and abs(y - height) < 16
        )
        if crowd := next(near, None):
            crowd.append(number)
        else:
            tags.append((x, y, [number]))
    for x, y, numbers in tags:
        canvas.text(x, y - 13, ", ".join(map(str, numbers)), bold=True)
    for number, (label, _, _) in enumerate(points[:_MOST_NAMED], 1):
        canvas.below(f"{number}. {label}", 0, "start", INK)
    return canvas.drawing("Each assumption's support against its relevance")
