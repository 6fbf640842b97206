"""A drawing as TikZ."""

from __future__ import annotations

import math

from markupsafe import Markup

from sgalang.report.drawing.marks import Drawing, Lettering, Outline
from sgalang.report.writers.latex import escaped

_POINTS_A_PIXEL, _LEAST_READABLE = 0.7, 0.4
_PAGE_WIDTH, _PAGE_HEIGHT = 450, 600  # in points
_OVERLAP = 90  # more than a box is tall, so that each is whole on some page
_ANCHORS = {"start": "base west", "middle": "base", "end": "base east"}


def to_tikz(drawing: Drawing) -> list[Markup]:
    """One picture; or, if a page would make its text too small, strips that overlap a little."""
    width, height = drawing.width, drawing.height
    widest = min(_POINTS_A_PIXEL, _PAGE_WIDTH / width)
    strips = math.ceil(height * min(widest, _LEAST_READABLE) / _PAGE_HEIGHT)
    tall = height / strips + _OVERLAP * (strips > 1)
    unit = min(widest, _PAGE_HEIGHT / tall)
    step = (height - tall) / max(strips - 1, 1)
    drawn = "\n".join(_command(mark, unit) for mark in drawing.marks)
    return [
        Markup(
            rf"\sgaFit{{\begin{{tikzpicture}}[x={unit:.4f}pt,y=-{unit:.4f}pt,inner sep=0pt]"
            rf"\clip (-4,{step * at:g}) rectangle +({width + 8:g},{tall:g});"
            f"\n{drawn}\n\\end{{tikzpicture}}}}"
        )
        for at in range(strips)
    ]


def _command(mark: Outline | Lettering, unit: float) -> str:
    if isinstance(mark, Lettering):
        face = r"\bfseries" * mark.bold + r"\itshape" * mark.italic
        return (
            rf"\node[anchor={_ANCHORS[mark.anchor]},scale={mark.size * unit / 10:.3f},"
            rf"text={_colour(mark.colour)},font=\sgaChartFont{face}] "
            f"at ({mark.at[0]:.1f},{mark.at[1]:.1f}) {{{escaped(mark.text)}}};"
        )
    points = [f"({x:.1f},{y:.1f})" for x, y in mark.points]
    pieces = zip(points[1::3], points[2::3], points[3::3], strict=False)
    path = {
        "line": "--".join(points),
        "curve": points[0] + "".join(f"..controls{a}and{b}..{end}" for a, b, end in pieces),
        "area": "--".join([*points, "cycle"]),
        "box": " rectangle ".join(points),
        "dot": f"{points[0]} circle[radius={mark.radius:.1f}]",
    }[mark.kind]
    look = [f"fill={_colour(mark.fill)}"] if mark.fill else []
    look += (
        [f"draw={_colour(mark.stroke)},line width={mark.width * unit:.2f}pt"] if mark.stroke else []
    )
    look += [f"dash pattern=on {5 * unit:.1f}pt off {3 * unit:.1f}pt"] * mark.dashed
    look += [f"rounded corners={mark.radius * unit:.1f}pt"] * (mark.kind == "box")
    return rf"\path[{','.join(look)}] {path};"


def _colour(code: str) -> str:
    return "{{rgb,255:red,{};green,{};blue,{}}}".format(*bytes.fromhex(code[1:]))
