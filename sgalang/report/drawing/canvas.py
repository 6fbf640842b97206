"""A surface for charts: scales, axes and labels."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence

from sgalang.records import record
from sgalang.report.drawing.marks import FONT, Drawing, Lettering, Outline, Point
from sgalang.rounding import amid

INK, QUIET, GRID = "#26323f", "#566270", "#dde3ea"
BLUE, MID, PALE = "#1d5fa8", "#7fa9d6", "#cfe0f1"
RUST, RUST_PALE, RUST_WASH = "#a8480f", "#f0cdb0", "#fdf0e3"
WIDTH, HALF_WIDTH, LINE = 560, 275, 14

Format = Callable[[float], str]


@record()
class Scale:
    """From values, `low` to `high`, to places on the canvas, `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    log: bool = False

    @staticmethod
    def over(values: Iterable[float | None], start: float, end: float, log: bool = False) -> Scale:
        known = [value for value in values if value is not None and math.isfinite(value)] or [0]
        low, high = min(known), max(known)
        if log:
            return Scale(low / 1.15, high * 1.15, start, end, log)
        room = 0.04 * (high - low) if high - low > 1e-11 * abs(high) else abs(high) / 2 or 1
        return Scale(low - room, high + room, start, end)

    def __call__(self, value: float) -> float:
        bend = math.log if self.log else float
        low, at, high = map(bend, (self.low, min(max(value, self.low), self.high), self.high))
        return self.start + (self.end - self.start) * (at - low) / (high - low)

    def ticks(self, most: int) -> list[float]:
        if self.log:
            powers = range(math.ceil(math.log10(self.low)), math.floor(math.log10(self.high)) + 1)
            return [10.0**power for power in powers[:: math.ceil(len(powers) / most) or 1]]
        least = (self.high - self.low) / most
        size = 10 ** math.floor(math.log10(least))
        step = next(size * times for times in (1, 2, 5, 10) if size * times >= least)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [step * count for count in range(first, last + 1)]

    def labelled(self, room: float, written: Format | None) -> list[tuple[float, str]]:
        """As many ticks as fit, each with its place. `room` is what a letter takes up."""
        for most in range(8, 1, -1):
            ticks = self.ticks(most)
            spread = None if self.log else self.high - self.low
            texts = [written(tick) if written else amid(tick, spread) for tick in ticks]
            longest = max(map(len, texts), default=0) if room else 0
            if len(ticks) * max(room * (longest + 2), 26) <= abs(self.end - self.start):
                break
        return [(self(tick), text) for tick, text in zip(ticks, texts, strict=True)]


class Canvas:
    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self._marks: list[Outline | Lettering] = []

    def line(
        self, points: Iterable[Point], colour: str, width: float = 1, dashed: bool = False
    ) -> None:
        self._marks.append(Outline("line", tuple(points), None, colour, width, dashed))

    def area(self, points: Iterable[Point], colour: str) -> None:
        self._marks.append(Outline("area", tuple(points), colour))

    def box(self, left: float, top: float, right: float, bottom: float, colour: str) -> None:
        self.area([(left, top), (right, top), (right, bottom), (left, bottom)], colour)

    def dot(self, x: float, y: float, colour: str, radius: float = 4) -> None:
        self._marks.append(Outline("dot", ((x, y),), colour, "#ffffff", radius=radius))

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: str = "middle",
        colour: str = INK,
        bold: bool = False,
    ) -> None:
        """`y` is the middle of the line. Centred text is moved in from the canvas's edges."""
        if anchor == "middle":
            half = text_width(text) * (0.57 if bold else 0.5)
            x = min(max(x, half), self.width - half)
        self._marks.append(Lettering((x, y + 4.3), text, colour, anchor, bold=bold))

    def row_label(self, right: float, y: float, lines: Sequence[str], bold: bool = False) -> None:
        for at, line in enumerate(lines):
            self.text(right, y + LINE * (at - (len(lines) - 1) / 2), line, "end", bold=bold)

    def x_axis(
        self, scale: Scale, top: float, bottom: float, title: str, written: Format | None = None
    ) -> None:
        """Grid lines from `top`, with figures and the title below `bottom`."""
        for x, text in scale.labelled(text_width("0"), written):
            self.line([(x, top), (x, bottom + 4)], GRID)
            self.text(x, bottom + 14, text, colour=QUIET)
        self.line([(scale.start, bottom), (scale.end, bottom)], QUIET)
        for at, line in enumerate(self._wrapped(title + " (log scale)" * scale.log)):
            self.text((scale.start + scale.end) / 2, bottom + 32 + LINE * at, line, colour=QUIET)
            self.height += LINE * bool(at)

    def below(self, text: str, x: float, anchor: str, colour: str) -> None:
        """Under all that is there."""
        for line in self._wrapped(text, x):
            self.text(x, self.height + LINE / 2, line, anchor, colour)
            self.height += LINE + 2

    def _wrapped(self, text: str, indent: float = 0) -> list[str]:
        return textwrap.wrap(text, int((self.width - indent) / text_width("x")))

    def y_axis(self, scale: Scale, left: float, right: float, written: Format | None) -> None:
        for y, text in scale.labelled(0, written):
            self.line([(left, y), (right, y)], GRID)
            self.text(left - 6, y, text, "end", QUIET)

    def drawing(self, description: str) -> Drawing:
        return Drawing(self.width, self.height, tuple(self._marks), description)


def shade(depth: float) -> str:
    """From pale, at 0, to full blue."""
    ends = zip(bytes.fromhex(PALE[1:]), bytes.fromhex(BLUE[1:]), strict=True)
    return "#" + bytes(round(pale + depth * (full - pale)) for pale, full in ends).hex()


def text_width(text: str) -> float:
    """Generous, since the reader's font is not known."""
    return 0.58 * FONT * len(text)


def shortened(text: str, width: float) -> str:
    letters = int(width / text_width("x"))
    return text if len(text) <= letters else text[: letters - 1].rstrip() + "…"
