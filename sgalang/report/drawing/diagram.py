"""A population's causal diagram, with a key to the marks that it uses."""

from __future__ import annotations

import math
from collections.abc import Iterator

from sgalang.causal.support import Chance, support_text
from sgalang.model import Population
from sgalang.report.drawing.canvas import BLUE, INK, RUST, RUST_WASH
from sgalang.report.drawing.layout import FONT_SIZE, LINE_HEIGHT, Arrangement, Box, Curve, lay_out
from sgalang.report.drawing.marks import Drawing, Lettering, Marks, Outline, Point

_CONFOUNDING = "#7b4397"
_KEY_LINE, _KEY_WIDTH = 20, 330


def diagram(population: Population, chance: Chance) -> Drawing:
    placed = lay_out(population, chance)
    key = list(_key(placed))
    width = max(placed.width, _KEY_WIDTH if key else 0)
    height = placed.height + _KEY_LINE * len(key) + (8 if key else 0)
    marks = [
        Outline("box", ((0, 0), (width, height)), "#ffffff", radius=8),
        *(mark for curve in placed.curves for mark in _curve(curve)),
        *(mark for box in placed.boxes for mark in _box(box)),
        *(mark for line in key for mark in line),
    ]
    facts = [*map(_box_in_words, placed.boxes), *map(_curve_in_words, placed.curves)]
    return Drawing(
        width, height, tuple(marks), ". ".join([f"Causal diagram of {population.name}", *facts])
    )


def _box(box: Box) -> Marks:
    (x, y), ends = box.centre, (-0.5, 0.5)
    corners = tuple((x + end * box.width, y + end * box.height) for end in ends)
    fill = RUST_WASH if box.differs else "#ffffff" if box.latent else "#eef3f8"
    radius = min(16, box.height / 2) if box.latent else 5
    yield Outline(
        "box",
        corners,
        fill,
        RUST if box.differs else INK,
        1.2,
        box.latent,
        radius,
        _box_in_words(box),
    )
    if box.differs:
        right, top = corners[1][0], corners[0][1]
        yield Outline("box", ((right - 6, top - 3), (right + 3, top + 6)), RUST)
    first = y - (len(box.lines) - 1) * LINE_HEIGHT / 2 + 4.5
    for row, line in enumerate(box.lines):
        yield Lettering(
            (x, first + row * LINE_HEIGHT), line, INK, size=FONT_SIZE, italic=box.latent
        )


def _curve(curve: Curve) -> Marks:
    doubted = curve.support is not None
    colour = _CONFOUNDING if curve.bidirected else BLUE if doubted else INK
    yield Outline("curve", curve.points, None, colour, 1.4, doubted, title=_curve_in_words(curve))
    yield from (_arrowhead(base, tip, colour) for base, tip in curve.tips)
    if curve.support is not None and curve.label_at:
        x, y = curve.label_at
        yield Lettering((x, y + 4), support_text(curve.support), colour, bold=True)


def _arrowhead(base: Point, tip: Point, colour: str) -> Outline:
    angle = math.atan2(tip[1] - base[1], tip[0] - base[0])
    dx, dy = 3.6 * math.sin(angle), -3.6 * math.cos(angle)
    return Outline(
        "area", (tip, (base[0] + dx, base[1] + dy), (base[0] - dx, base[1] - dy)), colour
    )


def _key(placed: Arrangement) -> Iterator[Marks]:
    used = {
        "uncertain arrow, with its support": any(c.support is not None for c in placed.curves),
        "unmeasured common cause": any(curve.bidirected for curve in placed.curves),
        "never measured": any(box.latent for box in placed.boxes),
        "works differently in this population": any(box.differs for box in placed.boxes),
    }
    for row, (kind, meaning) in enumerate(pair for pair in enumerate(used) if used[pair[1]]):
        y = placed.height + _KEY_LINE * row + 8
        heads = (_arrowhead((a, y), (b, y), _CONFOUNDING) for a, b in ((25, 16), (37, 46)))
        samples: list[Marks] = [
            [Outline("line", ((16, y), (46, y)), None, BLUE, 1.4, dashed=True)],
            [Outline("line", ((24, y), (38, y)), None, _CONFOUNDING, 1.4), *heads],
            *(_box(Box("", (), (31, y), 30, 13, latent, not latent)) for latent in (True, False)),
        ]
        yield [*samples[kind], Lettering((56, y + 4), meaning, INK, "start")]


def _box_in_words(box: Box) -> str:
    label = " ".join(box.lines)
    name = box.name if label == box.name else f"{label} ({box.name})"
    return name and name + ", never measured" * box.latent + ", differs here" * box.differs


def _curve_in_words(curve: Curve) -> str:
    link = "shares an unmeasured cause with" if curve.bidirected else "affects"
    support = "" if curve.support is None else f", with support {support_text(curve.support)}"
    return f"{curve.tail} {link} {curve.head}{support}"
