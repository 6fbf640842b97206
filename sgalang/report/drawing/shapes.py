"""Charts of whole distributions. A value that has weight of its own is drawn as a lump."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sgalang.engine import Sample, weighted_quantiles
from sgalang.records import record
from sgalang.report.drawing.canvas import (
    BLUE,
    INK,
    MID,
    PALE,
    QUIET,
    RUST,
    WIDTH,
    Canvas,
    Scale,
    text_width,
)
from sgalang.report.drawing.marks import Drawing
from sgalang.rounding import are_whole, percent
from sgalang.symbolic.tape import Array

_FEWEST_BINS, _MOST_BINS = 20, 56
_LEAST_LUMP, _LEAST_LUMP_OF_COUNTS = 0.02, 0.2
_FEW_VALUES = 40
_ZERO_APART = 70
TAIL = 0.005  # the most that is left off each end of the axis


@record()
class Shape:
    lumps: list[tuple[float, float]]  # value and weight, heaviest first
    values: Array  # the rest
    weights: Array
    span: list[float]
    interval: list[float]


def shape_of(sample: Sample, level: float) -> Shape | None:
    kept = np.isfinite(sample.values[0]) & (sample.weights > 0)
    if not kept.any():
        return None
    values, which, draws = np.unique(
        sample.values[0, kept], return_inverse=True, return_counts=True
    )
    weights = np.bincount(which, sample.weights[kept]).astype(float)
    # One heavy draw is an accident of weighting; a lump is a value that comes up again and again.
    repeated = (draws > 1) | sample.listed
    least = _LEAST_LUMP_OF_COUNTS if are_whole(values) else _LEAST_LUMP
    lump = repeated & ((weights >= least) | (values == 0)) | (len(values) <= _FEW_VALUES)
    lumps = sorted(zip(values[lump].tolist(), weights[lump].tolist(), strict=True), key=_heaviest)
    span = weighted_quantiles(values, weights, (TAIL, 1 - TAIL)).tolist()
    span += [value for value, weight in lumps if weight >= TAIL]
    interval = sample.quantiles(0, ((1 - level) / 2, (1 + level) / 2)).tolist()
    return Shape(lumps, values[~lump], weights[~lump], span, interval)


def distribution(shape: Shape, mean: float | None, title: str, zero: str) -> Drawing:
    """`zero` is what to call the value 0."""
    canvas, base = Canvas(WIDTH, 196), 150
    scale = _scale([shape], 14)
    canvas.x_axis(scale, 22, base, title)
    _draw(canvas, shape, scale, base, 118, zero)
    if mean is not None and scale.low <= mean <= scale.high:
        x = scale(mean)
        canvas.area([(x, base - 9), (x - 5.5, base), (x + 5.5, base)], INK)
    return canvas.drawing(f"The distribution of {title}")


def family(members: Sequence[tuple[str, str, Shape]], title: str) -> Drawing:
    """A row for each label, weight and shape. The last is the mixture."""
    row, left = 50, 66
    canvas = Canvas(WIDTH, row * len(members) + 52)
    scale = _scale([shape for _, _, shape in members], left + 16, 84)
    canvas.x_axis(scale, 4, row * len(members) + 6, title)
    for at, (label, weight, shape) in enumerate(members):
        base, last = row * (at + 1) + 6, at == len(members) - 1
        canvas.line([(scale.start, base), (scale.end, base)], QUIET, 0.5)
        canvas.row_label(left, base - 16, [label], bold=last)
        canvas.text(WIDTH - 2, base - 16, weight, "end", bold=last)
        _draw(canvas, shape, scale, base, row - 14, None)
    return canvas.drawing(f"The distribution of {title} in each model, and in their mixture")


def _heaviest(lump: tuple[float, float]) -> float:
    return -lump[1]


def _scale(shapes: Sequence[Shape], left: float, right: float = 14) -> Scale:
    """Logarithmic where a long tail would squash the rest, with room for 0 apart on the left."""
    ends = [end for shape in shapes for end in shape.span]
    spread = [weighted_quantiles(s.values, s.weights, (TAIL, 0.5)) for s in shapes if s.values.size]
    if (
        spread
        and min(ends) >= 0
        and min(low for low, _ in spread) > 0
        and max(ends) > 10 * spread[-1][1]
    ):
        ends = [*filter(None, ends), *(low for low, _ in spread)]
        apart = any(value == 0 for shape in shapes for value, _ in shape.lumps)
        return Scale.over(ends, left + _ZERO_APART * apart, WIDTH - right, log=True)
    return Scale.over(ends, left, WIDTH - right)


def _draw(
    canvas: Canvas, shape: Shape, scale: Scale, base: float, height: float, zero: str | None
) -> None:
    """The spread-out part stands as tall as a lump of the same weight would."""
    spread = float(shape.weights.sum())
    tallest = max([spread, *(weight for _, weight in shape.lumps)])
    draws = spread**2 / (np.square(shape.weights).sum() or 1)
    count = int(np.clip(draws**0.5 / 2, _FEWEST_BINS, _MOST_BINS))
    edges = (np.geomspace if scale.log else np.linspace)(scale.low, scale.high, count + 1)
    if are_whole(shape.values) and not scale.log:  # each bar takes as many whole numbers
        edges = np.floor(scale.low) - 0.5 + np.ceil(edges[1] - edges[0]) * np.arange(count + 1)
    bins = np.histogram(shape.values, edges, weights=shape.weights)[0]
    low, high = shape.interval
    bars: list[tuple[float, float]] = []
    for start, stop, weight in zip(edges, edges[1:], bins, strict=False):
        if weight and (rise := height * spread / tallest * weight / bins.max()) > 0.2:
            colour = MID if low <= (start + stop) / 2 <= high else PALE
            canvas.box(scale(start) + 0.4, base - rise, scale(stop) - 0.4, base, colour)
            bars += [(scale(start), base - rise), (scale(stop), base - rise)]
    taken: list[tuple[float, float, float]] = []
    for value, weight in shape.lumps:
        apart = scale.log and value == 0
        if not (apart or scale.low <= value <= scale.high):
            continue
        x, top, colour = scale(value), base - height * weight / tallest, BLUE if value else RUST
        if apart:
            x -= _ZERO_APART / 2
            canvas.line([(x - 12, base), (x + 12, base)], QUIET)
            canvas.text(x - 14, base - 6, "0", "end", QUIET)
        canvas.line([(x, base), (x, top)], colour, 3)
        canvas.dot(x, top, colour, 5)
        label = f"{percent(weight)} {zero}" if value == 0 else percent(weight)
        half = text_width(label) / 2
        clear = min([top, *(y + 6 for at, y in bars if abs(x - at) <= half + 2)])
        if zero and all(abs(x - at) > half + w or abs(clear - y) > 14 for at, y, w in taken):
            if clear < top - 8:  # the label stands above the bars beside it
                canvas.line([(x, top - 6), (x, clear - 7)], colour, 1, dashed=True)
            canvas.text(x, clear - 15, label, colour=colour, bold=True)
            taken.append((x, clear, half))
