"""A drawing as SVG. It has no ids or style sheet, so that several can share a page."""

from __future__ import annotations

import html
import math

from sgalang.causal.support import support_text
from sgalang.diagnostics import printable
from sgalang.report.layout import FONT_SIZE, LINE_HEIGHT, Box, Curve, Drawing, Point

_INK, _DOUBT, _CONFOUNDING, _DIFFERS = "#26323f", "#1d5fa8", "#7b4397", "#a8480f"
_KEY_LINE = 20
_KEY_WIDTH = 300


def to_svg(drawing: Drawing) -> str:
    key = _key(drawing)
    width = max(drawing.width, _KEY_WIDTH if key else 0)
    height = drawing.height + _KEY_LINE * len(key) + (8 if key else 0)
    title = _escaped(f"Causal diagram of {drawing.population}")
    facts = [*map(_box_in_words, drawing.boxes), *map(_curve_in_words, drawing.curves)]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{title}" '
        f'width="{width:g}" height="{height:g}" viewBox="0 0 {width:g} {height:g}" '
        f'font-family="system-ui, Helvetica, Arial, sans-serif" font-size="{FONT_SIZE:g}">',
        f"<title>{title}</title><desc>{_escaped('. '.join(facts))}.</desc>",
        '<rect width="100%" height="100%" rx="8" fill="#fff"/>',
        *map(_curve, drawing.curves),
        *map(_box, drawing.boxes),
        *(
            f'<g transform="translate(16 {drawing.height + _KEY_LINE * row + 8:g})">{sample}'
            f'<text x="40" y="4" font-size="11" fill="{_INK}">{meaning}</text></g>'
            for row, (sample, meaning) in enumerate(key)
        ),
        "</svg>",
    ]
    return "\n".join(parts) + "\n"


def _box(box: Box) -> str:
    x, y = box.centre
    first = y - (len(box.lines) - 1) * LINE_HEIGHT / 2 + 4.5
    slant = ' font-style="italic"' if box.latent else ""
    lines = "".join(
        f'<text x="{x:g}" y="{first + row * LINE_HEIGHT:g}" text-anchor="middle" '
        f'fill="{_INK}"{slant}>{_escaped(line)}</text>'
        for row, line in enumerate(box.lines)
    )
    shape = _shape(box.centre, box.width, box.height, box.latent, box.differs)
    return f"<g><title>{_escaped(_box_in_words(box))}</title>{shape}{lines}</g>"


def _shape(centre: Point, width: float, height: float, latent: bool, differs: bool) -> str:
    left, top = centre[0] - width / 2, centre[1] - height / 2
    fill = "#fdf0e3" if differs else "#fff" if latent else "#eef3f8"
    dashes = ' stroke-dasharray="4 3"' if latent else ""
    shape = (
        f'<rect x="{left:g}" y="{top:g}" width="{width:g}" height="{height:g}" '
        f'rx="{min(16, height / 2) if latent else 5:g}" fill="{fill}" '
        f'stroke="{_DIFFERS if differs else _INK}" stroke-width="1.2"{dashes}/>'
    )
    if differs:
        corner = f'x="{left + width - 6:g}" y="{top - 3:g}"'
        shape += f'<rect {corner} width="9" height="9" fill="{_DIFFERS}"/>'
    return shape


def _curve(curve: Curve) -> str:
    doubted = curve.support is not None
    colour = _CONFOUNDING if curve.bidirected else _DOUBT if doubted else _INK
    start, *rest = (f"{x:g},{y:g}" for x, y in curve.points)
    parts = [_line(f"M{start} C{' '.join(rest)}", colour, doubted)]
    parts += [_arrowhead(base, tip, colour) for base, tip in curve.tips]
    if curve.support is not None and curve.label_at:
        x, y = curve.label_at
        parts.append(
            f'<text x="{x:g}" y="{y + 4:g}" text-anchor="middle" font-size="11" font-weight="600" '
            f'fill="{colour}">{_escaped(support_text(curve.support))}</text>'
        )
    return f"<g><title>{_escaped(_curve_in_words(curve))}</title>{''.join(parts)}</g>"


def _line(path: str, colour: str, dashed: bool) -> str:
    dashes = ' stroke-dasharray="6 4"' if dashed else ""
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="1.4"{dashes}/>'


def _arrowhead(base: Point, tip: Point, colour: str) -> str:
    angle = math.atan2(tip[1] - base[1], tip[0] - base[0])
    dx, dy = 3.6 * math.sin(angle), -3.6 * math.cos(angle)
    corners = tip, (base[0] + dx, base[1] + dy), (base[0] - dx, base[1] - dy)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
    return f'<polygon points="{points}" fill="{colour}"/>'


def _key(drawing: Drawing) -> list[tuple[str, str]]:
    """A sample and the meaning of each mark that the drawing uses."""
    heads = _arrowhead((9, 0), (0, 0), _CONFOUNDING) + _arrowhead((21, 0), (30, 0), _CONFOUNDING)
    marks = [
        (
            any(curve.support is not None for curve in drawing.curves),
            _line("M0,0 H30", _DOUBT, dashed=True),
            "uncertain arrow, with its support",
        ),
        (
            any(curve.bidirected for curve in drawing.curves),
            _line("M8,0 H22", _CONFOUNDING, dashed=False) + heads,
            "unmeasured common cause",
        ),
        (
            any(box.latent for box in drawing.boxes),
            _shape((15, 0), 30, 13, latent=True, differs=False),
            "never measured",
        ),
        (
            any(box.differs for box in drawing.boxes),
            _shape((15, 0), 30, 13, latent=False, differs=True),
            "works differently in this population",
        ),
    ]
    return [(sample, meaning) for used, sample, meaning in marks if used]


def _box_in_words(box: Box) -> str:
    label = " ".join(box.lines)
    name = box.name if label == box.name else f"{label} ({box.name})"
    return name + ", never measured" * box.latent + ", differs here" * box.differs


def _curve_in_words(curve: Curve) -> str:
    link = "shares an unmeasured cause with" if curve.bidirected else "affects"
    support = "" if curve.support is None else f", with support {support_text(curve.support)}"
    return f"{curve.tail} {link} {curve.head}{support}"


def _escaped(text: str) -> str:
    # XML has no way to write most control characters.
    return html.escape(printable(text))
