"""The primitives of a drawing. Places are in pixels, with y running down the page."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import Literal

from sgalang.diagnostics import printable
from sgalang.records import record

Point = tuple[float, float]
FONT = 12.5


@record()
class Outline:
    """A `curve` has a start, then three points for each cubic Bézier piece.

    A `box` has two opposite corners, and a `dot` its centre; both have a `radius`.
    """

    kind: Literal["line", "curve", "area", "box", "dot"]
    points: tuple[Point, ...]
    fill: str | None = None
    stroke: str | None = None
    width: float = 1
    dashed: bool = False
    radius: float = 0
    title: str = ""

    def svg(self) -> str:
        (x, y), (right, bottom) = self.points[0], self.points[-1]
        first, *rest = (f"{x:.1f},{y:.1f}" for x, y in self.points)
        size = f'width="{right - x:g}" height="{bottom - y:g}"'
        tag, place = {
            "line": ("path", f'd="M{" L".join([first, *rest])}"'),
            "curve": ("path", f'd="M{first} C{" ".join(rest)}"'),
            "area": ("polygon", f'points="{" ".join([first, *rest])}"'),
            "box": (
                "rect",
                f'x="{x:g}" y="{y:g}" {size} rx="{self.radius:g}"',
            ),
            "dot": ("circle", f'cx="{x:.1f}" cy="{y:.1f}" r="{self.radius:.1f}"'),
        }[self.kind]
        look = f'fill="{self.fill or "none"}"' + ' stroke-dasharray="5 3"' * self.dashed
        look += f' stroke="{self.stroke}" stroke-width="{self.width:g}"' * bool(self.stroke)
        end = f"><title>{_escaped(self.title)}</title></{tag}>" if self.title else "/>"
        return f"<{tag} {place} {look}{end}"


@record()
class Lettering:
    at: Point  # on the baseline
    text: str
    colour: str
    anchor: str = "middle"  # or start, end
    size: float = FONT
    bold: bool = False
    italic: bool = False

    def svg(self) -> str:
        look = ' font-weight="600"' * self.bold + ' font-style="italic"' * self.italic
        look += f' font-size="{self.size:g}"' * (self.size != FONT)
        place = f'x="{self.at[0]:.1f}" y="{self.at[1]:.1f}" text-anchor="{self.anchor}"'
        return f'<text {place} fill="{self.colour}"{look}>{_escaped(self.text)}</text>'


Marks = Iterable[Outline | Lettering]


@record()
class Drawing:
    """As text it is SVG, with no ids or style sheet, so that several can share a page."""

    width: float
    height: float
    marks: tuple[Outline | Lettering, ...]
    description: str

    def __str__(self) -> str:
        width, height = f"{self.width:g}", f"{self.height:g}"
        opening = (
            '<svg xmlns="http://www.w3.org/2000/svg" role="img" '
            f'aria-label="{_escaped(self.description)}" '
            f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
            f'font-family="system-ui, Helvetica, Arial, sans-serif" font-size="{FONT:g}">'
        )
        return "\n".join([opening, *(mark.svg() for mark in self.marks), "</svg>"])


def _escaped(text: str) -> str:
    return html.escape(printable(text))  # XML has no way to write most control characters
