"""What another tool's text says: its nodes and arrows, with their attributes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise, product

from sgalang.diagnostics import Source, Span, error
from sgalang.editor.diagram_text import Id, Statement, Subgraph, read_statements
from sgalang.syntax.limits import MAX_NESTING

MAX_ARROWS = 20_000

Attributes = dict[str, str]

_R_START = re.compile(r"\s*(?:[\w.]+\s*(?:<-|=)\s*)?(?:\w+::)?(make_model|dagitty)\(")
_R_ARGUMENT = re.compile(r"""\s*(?:(?:statement|x)\s*=\s*)?(["'])((?:(?!\1).)*)\1\s*\)\s*""", re.S)
_HEADER = re.compile(r"(?:strict )?(dag|pdag|mag|pag|digraph|graph)(?: .*)?", re.I | re.S)


@dataclass
class ImportedDiagram:
    dialect: str  # dagitty, dot or causalqueries
    nodes: dict[str, Attributes] = field(default_factory=dict)
    arrows: dict[tuple[str, str, str], Attributes] = field(default_factory=dict)  # tail, sign, head
    places: dict[tuple[str, str, str], Span] = field(default_factory=dict)
    title: str = ""

    def parents(self) -> dict[str, list[str]]:
        parents: dict[str, list[str]] = {name: [] for name in self.nodes}
        for tail, sign, head in self.arrows:
            if sign == "->":
                parents[head].append(tail)
        return parents


def read_diagram(source: Source, dialect: str | None = None) -> ImportedDiagram:
    """Without `dialect`, the header or the R call says which it is; with neither, dagitty."""
    within, called = _inside_r_call(source)
    statements, kind = _inside_header(read_statements(within))
    named = "causalqueries" if called == "make_model" else "dagitty"
    diagram = ImportedDiagram(
        dialect or ("dot" if kind in ("digraph", "graph") and not called else named)
    )
    _Reader(diagram).read(statements, {"node": {}, "edge": {}}, depth=0)
    # Any words at all would read as nodes without arrows, dagitty's old adjacency lists too.
    if not (diagram.arrows or (diagram.nodes and (kind or called))):
        hint = "give one such as `X -> M -> Y`; from dagitty, copy the model code, `dag { … }`"
        raise error(f"{source.name} holds no diagram", hint=hint)
    _refuse_cycles(diagram)
    return diagram


def _inside_r_call(source: Source) -> tuple[Span, str]:
    call = _R_START.match(source.text)
    if not call:
        return Span(source, 0, len(source.text)), ""
    argument = _R_ARGUMENT.match(source.text, call.end())
    rest = argument.end() if argument else call.end()
    if not argument or rest < len(source.text):
        raise error(
            f'only a plain `{call[1]}("…")` can be imported, and this would be left out',
            Span(source, rest, len(source.text)),
            "import the call with just its text; then write restrictions and priors as the "
            "attributes `increasing:`, `decreasing:`, `interactions:` and `prior:`, and "
            "confounding as `edge X <-> Y`",
        )
    return Span(source, *argument.span(2)), call[1]


def _inside_header(statements: Sequence[Statement]) -> tuple[Sequence[Statement], str]:
    parts = [each.operands[0] for each in statements[:4] if not each.links]
    body = next((part for part in parts if isinstance(part, Subgraph)), None)
    words = [part for part in parts[: parts.index(body) if body else 0] if isinstance(part, Id)]
    header = _HEADER.fullmatch(" ".join(word.text for word in words))
    if not (body and header):
        return statements, ""
    if len(statements) > len(words) + 1:
        place = statements[len(words) + 1].operands[0].span
        raise error("there is more after the diagram's `}`", place, "import one diagram at a time")
    if header[1].lower() in ("mag", "pag"):
        message = f"a `{header[1]}` stands for many causal diagrams, not one"
        raise error(message, words[0].span, "choose one of them, and import it as a `dag`")
    return body.statements, header[1].lower()


class _Reader:
    def __init__(self, diagram: ImportedDiagram) -> None:
        self._diagram = diagram
        self._arrows_read = 0

    def read(
        self, statements: Sequence[Statement], inherited: dict[str, Attributes], depth: int
    ) -> list[str]:
        """Returns the nodes named. Defaults, as in `edge [dir=both]`, last to the group's end."""
        defaults = dict(inherited)
        named: dict[str, None] = {}
        for statement in statements:
            if scope := self._scope(statement):
                defaults[scope] = defaults.get(scope, {}) | statement.attributes
                if scope == "graph" and not depth:
                    self._diagram.title = defaults[scope].get("label", "")
                continue
            self._refuse_lists(statement)
            ends = [self._nodes(operand, defaults, depth) for operand in statement.operands]
            named |= {name: None for names in ends for name in names}
            for name in () if statement.links else ends[0]:
                self._diagram.nodes[name] |= statement.attributes
            for link, (tails, heads) in zip(statement.links, pairwise(ends), strict=True):
                for tail, head in product(tails, heads):
                    self._join(tail, link, head, defaults["edge"] | statement.attributes)
        return list(named)

    def _refuse_lists(self, statement: Statement) -> None:
        """Only DOT says what `a -> b, c` means."""
        for end in statement.operands if statement.links else ():
            if isinstance(end, Subgraph) and not end.braced and self._diagram.dialect != "dot":
                hint = "write `a -> {b c}` for arrows to both, or put `;` between statements"
                raise error("the comma before this name has two readings", end.span, hint)

    def _scope(self, statement: Statement) -> str | None:
        first = statement.operands[0]
        if statement.links or isinstance(first, Subgraph) or first.quoted:
            return None
        if self._diagram.dialect == "dot" and first.text.lower() in ("graph", "node", "edge"):
            return first.text.lower()
        return "graph" if first.text == "graph" and statement.attributes else None

    def _nodes(
        self, operand: Id | Subgraph, defaults: dict[str, Attributes], depth: int
    ) -> list[str]:
        if isinstance(operand, Id):
            self._diagram.nodes.setdefault(operand.text, dict(defaults["node"]))
            return [operand.text]
        if depth >= MAX_NESTING:
            raise error(f"this is past the limit of {MAX_NESTING} levels of nesting", operand.span)
        return self.read(operand.statements, defaults, depth + 1)

    def _join(self, tail: str, link: Id, head: str, attributes: Attributes) -> None:
        self._arrows_read += 1
        if self._arrows_read > MAX_ARROWS:
            raise error(f"the diagram is past the limit of {MAX_ARROWS:,} arrows", link.span)
        sign = link.text
        if self._diagram.dialect == "dot":
            if "invis" in attributes.get("style", ""):
                return  # it only steers the layout
            sign = _as_drawn(sign, attributes)
        if sign not in ("->", "<-", "<->"):
            message = f"the link between `{tail}` and `{head}` has no direction"
            hint = "make it `->` or `<-` for a cause, or `<->` (in DOT, `dir=both`) for confounding"
            raise error(message, link.span, hint)
        arrows = self._diagram.arrows
        if sign == "<-" or (sign == "<->" and (head, sign, tail) in arrows):
            tail, head = head, tail
        key = (tail, "<->" if sign == "<->" else "->", head)
        arrows[key] = arrows.get(key, {}) | attributes
        self._diagram.places[key] = link.span


def _as_drawn(sign: str, attributes: Attributes) -> str:
    """In DOT it is the arrowheads that a reader sees, whichever way the edge is written."""
    if sign not in ("->", "--"):
        return sign
    direction = attributes.get("dir", "forward" if sign == "->" else "none")
    at_head = direction in ("forward", "both") and attributes.get("arrowhead") != "none"
    at_tail = direction in ("back", "both") and attributes.get("arrowtail") != "none"
    return "<" * at_tail + "-" + ">" * at_head


def _refuse_cycles(diagram: ImportedDiagram) -> None:
    try:
        TopologicalSorter(diagram.parents()).prepare()
    except CycleError as cycle:
        loop = cycle.args[1]
        raise error(
            f"the arrows form a cycle: {' -> '.join(loop)}",
            diagram.places[loop[-2], "->", loop[-1]],
            f"unroll it over time, with a node for `{loop[0]}` before and one for it after",
        ) from None
