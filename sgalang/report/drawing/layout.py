"""Where a diagram's boxes and arrows go, in points, with y running down the page."""

from __future__ import annotations

import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, partial

from sgalang.causal.support import Chance, support_of
from sgalang.diagnostics import error
from sgalang.model import Arrow, Node, Population
from sgalang.model.series import collapsed
from sgalang.records import record
from sgalang.report.drawing.marks import Point

FONT_SIZE = 13.0
LINE_HEIGHT = 16.0
MAX_NODES, MAX_ARROWS = 300, 900
_MARGIN = 16.0
_PAGE_WIDTH = 1000
_POINTS_AN_INCH = 72
_NARROWEST, _LAYER_GAP = 44, 0.55  # points, of a box; and inches
# Graphviz steers each arrow through each layer that it crosses, and would take minutes over many.
_MOST_CROSSED, _HASTE = 1200, {"splines": "line", "nslimit": "1", "mclimit": "0.2"}


@record()
class Box:
    name: str
    lines: tuple[str, ...]  # the label, or else the name, wrapped
    centre: Point
    width: float
    height: float
    latent: bool
    differs: bool


@record()
class Curve:
    tail: str
    head: str
    bidirected: bool
    assumptions: tuple[str, ...]
    support: float | None  # None for a certain arrow
    points: tuple[Point, ...]  # a start, then three points for each cubic Bézier piece
    tips: tuple[tuple[Point, Point], ...]  # each arrowhead's base and point
    label_at: Point | None


@record()
class Arrangement:
    population: str
    width: float
    height: float
    boxes: tuple[Box, ...]
    curves: tuple[Curve, ...]


def lay_out(population: Population, chance: Chance) -> Arrangement:
    """Left to right; or top to bottom, if that is needed to fit a page better."""
    population = collapsed(population)
    if len(population.nodes) > MAX_NODES or len(population.arrows) > MAX_ARROWS:
        raise error(
            f"a drawing holds at most {MAX_NODES} nodes and {MAX_ARROWS} arrows",
            hint="export the diagram with `sga graph --format dot` instead",
        )
    layers = _layers(population)
    crossed = sum(abs(layers[each.head] - layers[each.tail]) for each in population.arrows)
    placed = cache(partial(_placed, population, chance, _HASTE if crossed > _MOST_CROSSED else {}))
    least_across = max(layers.values(), default=0) * (_NARROWEST + _LAYER_GAP * _POINTS_AN_INCH)
    if least_across > _PAGE_WIDTH and placed("TB").width < least_across:
        return placed("TB")
    if placed("LR").width <= _PAGE_WIDTH:
        return placed("LR")
    return min(placed("LR"), placed("TB"), key=lambda drawing: drawing.width)


def _layers(population: Population) -> dict[str, int]:
    """The longest path to each node. Arrows that run back, as a series' do, are left out."""
    layers: dict[str, int] = {}
    tails = defaultdict(list)
    for arrow in (each for each in population.arrows if not each.bidirected):
        tails[arrow.head].append(arrow.tail)
    for name in population.nodes:
        layers[name] = max((layers[tail] + 1 for tail in tails[name] if tail in layers), default=0)
    return layers


def _placed(
    population: Population, chance: Chance, effort: Mapping[str, str], direction: str
) -> Arrangement:
    # Graphviz sees only numbered boxes of fixed size, so no font or name can move the layout.
    ids = {name: f"n{index}" for index, name in enumerate(population.nodes)}
    lines = {name: _wrapped(node) for name, node in population.nodes.items()}
    sizes = {name: _size(text) for name, text in lines.items()}
    import pygraphviz

    graph = pygraphviz.AGraph(
        directed=True, strict=False, nodesep=0.4, ranksep=_LAYER_GAP, **effort
    )
    for name, size in sizes.items():
        width, height = (side / _POINTS_AN_INCH for side in size)
        graph.add_node(ids[name], shape="box", fixedsize=True, label="", width=width, height=height)
    for index, arrow in enumerate(population.arrows):
        graph.add_edge(ids[arrow.tail], ids[arrow.head], key=str(index), **_edge_style(arrow))
    graph.graph_attr["rankdir"] = direction
    graph.layout("dot")
    left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.split(",")[-2:])
        return round(x - left + _MARGIN, 1), round(top - y + _MARGIN, 1)

    def curve(index: int, arrow: Arrow) -> Curve:
        placed = graph.get_edge(ids[arrow.tail], ids[arrow.head], key=str(index)).attr
        words = placed["pos"].split()
        points = tuple(point(word) for word in words if word[0] not in "se")
        bases = {"s": points[0], "e": points[-1]}
        tips = tuple((bases[word[0]], point(word)) for word in words if word[0] in bases)
        support = support_of(arrow, chance)
        label_at = point(placed["lp"]) if arrow.assumptions else None
        ends = arrow.tail, arrow.head, arrow.bidirected
        return Curve(*ends, arrow.assumptions, support, points, tips, label_at)

    boxes = tuple(
        Box(
            name,
            lines[name],
            point(graph.get_node(ids[name]).attr["pos"]),
            *sizes[name],
            latent=node.latent,
            differs=name in population.differs,
        )
        for name, node in population.nodes.items()
    )
    curves = tuple(curve(index, arrow) for index, arrow in enumerate(population.arrows))
    extent = right - left + 2 * _MARGIN, top - bottom + 2 * _MARGIN
    return Arrangement(population.name, *extent, boxes, curves)


def _edge_style(arrow: Arrow) -> dict[str, str]:
    style = {"dir": "both", "constraint": "false"} if arrow.bidirected else {}
    if arrow.assumptions:
        room = 'FIXEDSIZE="TRUE" WIDTH="38" HEIGHT="18" BORDER="0"'
        style["label"] = f"<<TABLE {room}><TR><TD></TD></TR></TABLE>>"
    return style


def _wrapped(node: Node) -> tuple[str, ...]:
    text = (node.notes.label or "").strip() or node.name
    if member := node.declaration.member:
        text += f", by {' and '.join(each.index.name for each in member.positions)}"
    return tuple(textwrap.wrap(text, max(22, round(2.6 * len(text) ** 0.5))))


def _size(lines: tuple[str, ...]) -> tuple[float, float]:
    def ems(letter: str) -> float:
        if unicodedata.east_asian_width(letter) in "WF" or letter in "mwMW":
            return 1.0
        return 0.72 if letter.isupper() else 0.58

    widest = max(sum(map(ems, line)) for line in lines)
    return max(_NARROWEST, round(widest * FONT_SIZE) + 22), len(lines) * LINE_HEIGHT + 16
