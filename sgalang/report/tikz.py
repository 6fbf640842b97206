"""Our own SVG as TikZ, so that each chart and diagram is drawn by one piece of code."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from xml.etree import ElementTree

from markupsafe import Markup

from sgalang.report.latex import escaped

_POINTS_A_PIXEL, _LEAST_READABLE = 0.7, 0.4
_PAGE_WIDTH, _PAGE_HEIGHT = 450, 600  # in points
_OVERLAP = 90  # more than a box is tall, so that each is whole on some page
_ANCHORS = {"start": "base west", "middle": "base", "end": "base east"}


def to_tikz(svg: str) -> list[Markup]:
    """One picture; or, if a page would make its text too small, strips that overlap a little."""
    root = ElementTree.fromstring(svg)
    width, height = float(root.attrib["width"]), float(root.attrib["height"])
    widest = min(_POINTS_A_PIXEL, _PAGE_WIDTH / width)
    strips = math.ceil(height * min(widest, _LEAST_READABLE) / _PAGE_HEIGHT)
    tall = height / strips + _OVERLAP * (strips > 1)
    unit = min(widest, _PAGE_HEIGHT / tall)
    step = (height - tall) / max(strips - 1, 1)
    drawn = "\n".join(_commands(root, unit, float(root.attrib["font-size"])))
    return [
        Markup(
            rf"\sgaFit{{\begin{{tikzpicture}}[x={unit:.4f}pt,y=-{unit:.4f}pt,inner sep=0pt]"
            rf"\clip (-4,{step * at:g}) rectangle +({width + 8:g},{tall:g});"
            f"\n{drawn}\n\\end{{tikzpicture}}}}"
        )
        for at in range(strips)
    ]


def _commands(parent: ElementTree.Element, unit: float, font: float) -> Iterator[str]:
    for element in parent:
        tag, given = element.tag.rpartition("}")[2], element.attrib
        if tag == "g":
            shift = ",".join(re.findall(r"[-\d.]+", given.get("transform", "0 0")))
            yield rf"\begin{{scope}}[shift={{({shift})}}]"
            yield from _commands(element, unit, font)
            yield r"\end{scope}"
        elif tag == "text":
            size = float(given.get("font-size", font)) * unit
            anchor = _ANCHORS[given.get("text-anchor", "start")]
            face = r"\bfseries" * ("font-weight" in given) + r"\itshape" * ("font-style" in given)
            yield (
                rf"\node[anchor={anchor},scale={size / 10:.3f},"
                rf"text={_colour(given['fill'])},font=\sgaChartFont{face}] "
                f"at ({given['x']},{given['y']}) {{{escaped(element.text or '')}}};"
            )
        elif outline := _outline(tag, given):
            yield rf"\path[{','.join(_options(given, unit))}] {outline};"


def _outline(tag: str, given: dict[str, str]) -> str:
    if tag == "circle":
        return f"({given['cx']},{given['cy']}) circle[radius={given['r']}]"
    if tag == "polygon":
        return "--".join(f"({point})" for point in given["points"].split()) + "--cycle"
    if tag == "rect" and "x" in given:
        return f"({given['x']},{given['y']}) rectangle +({given['width']},{given['height']})"
    if tag != "path":
        return ""
    parts = []
    for command, arguments in re.findall(r"([MLHC])([^MLHC]*)", given["d"]):
        points = arguments.split()
        if command == "C":
            pieces = zip(points[::3], points[1::3], points[2::3], strict=True)
            parts += [f"..controls({a})and({b})..({end})" for a, b, end in pieces]
        elif command == "H":
            parts.append(f"--({points[0]},{parts[-1].rpartition(',')[2]}")
        else:
            parts.append(f"{'--' * (command == 'L')}({points[0]})")
    return "".join(parts)


def _options(given: dict[str, str], unit: float) -> Iterator[str]:
    if given["fill"] != "none":
        yield f"fill={_colour(given['fill'])}"
    if "stroke" in given:
        yield f"draw={_colour(given['stroke'])}"
        yield f"line width={float(given['stroke-width']) * unit:.2f}pt"
    if "stroke-dasharray" in given:
        on, off = (float(length) * unit for length in given["stroke-dasharray"].split())
        yield f"dash pattern=on {on:.1f}pt off {off:.1f}pt"
    if "rx" in given:
        yield f"rounded corners={float(given['rx']) * unit:.1f}pt"


def _colour(code: str) -> str:
    digits = code[1:] if len(code) == 7 else "".join(2 * digit for digit in code[1:])
    return "{{rgb,255:red,{};green,{};blue,{}}}".format(*bytes.fromhex(digits))
