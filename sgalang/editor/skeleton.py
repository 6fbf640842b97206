"""Writes an imported diagram as a .sga file. What has no equivalent is kept as a comment."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from itertools import count

from sgalang.compile.compiler import compile_program
from sgalang.diagnostics import SgaError, Source
from sgalang.editor.diagram import Attributes, ImportedDiagram
from sgalang.syntax.formatter import format_source
from sgalang.syntax.program import program_from_text
from sgalang.syntax.tokens import RESERVED, is_name, quote

_TOOLS = {"dagitty": "dagitty", "dot": "DOT", "causalqueries": "CausalQueries"}
_MOST_WITH_FLAT_PRIOR = 4  # parents: with five, a weight of 1 a type is worth 4 billion cases
_PREDECLARED = ("base", "pi")
_ROLES = {
    spelling: spellings[0]
    for spellings in (
        ("latent", "unobserved", "l", "u"),
        ("exposure", "source", "e"),
        ("outcome", "target", "o"),
        ("adjusted", "a"),
        ("selected", "s"),
    )
    for spelling in spellings
}
_DRAWING = {
    "label", "pos", "dir", "shape", "color", "fillcolor", "width", "height", "penwidth", "margin",
    "fontname", "fontsize", "fontcolor", "arrowhead", "arrowtail", "arrowsize", "constraint",
    "fixedsize", "lp",
}  # fmt: skip


def write_skeleton(diagram: ImportedDiagram) -> str:
    """A CausalQueries model gets response types, unless it is too large for them."""
    text = _formatted(_Skeleton(diagram, typed=diagram.dialect == "causalqueries"))
    if diagram.dialect == "causalqueries":
        try:
            compile_program(program_from_text(text))
        except SgaError:
            return _formatted(_Skeleton(diagram, typed=False))
    return text


def _formatted(skeleton: _Skeleton) -> str:
    return format_source(Source("<import>", "\n".join(skeleton.lines())))


class _Skeleton:
    def __init__(self, diagram: ImportedDiagram, typed: bool) -> None:
        self._diagram = diagram
        self._typed = typed
        self._parents = diagram.parents()
        # Names that need no change come first, so that none is taken by a mended one.
        self._names = {node: node for node in diagram.nodes if _mended(node) == node}
        self._taken = set(self._names)
        self._suffixes = count(2)
        for node in diagram.nodes:
            self._names[node] = self._names.get(node) or self._fresh(_mended(node))

    def lines(self) -> Iterator[str]:
        yield f"# Imported from {_TOOLS[self._diagram.dialect]}. Each arrow is taken as certain."
        yield "# To doubt one, give it a support: `edge X -> Y support 0.7`."
        sizes = [len(parents) for parents in self._parents.values() if self._typed]
        if any(1 < size <= _MOST_WITH_FLAT_PRIOR for size in sizes):
            yield "# `prior: 1` keeps CausalQueries' prior, which is strong with many parents."
        if any(size > _MOST_WITH_FLAT_PRIOR for size in sizes):
            yield "# A node with over four parents has our default prior, which data can move."
        if self._diagram.dialect == "causalqueries" and not self._typed:
            yield "# It has too many response types to list, so this is the diagram alone."
        if title := _label(self._diagram.title):
            yield f"title {title}"
        yield ""
        yield from map(self._node, self._diagram.nodes)
        yield ""
        for (tail, sign, head), attributes in self._diagram.arrows.items():
            edge = f"edge {self._names[tail]} {sign} {self._names[head]}"
            line = f"{edge} {_label(attributes.get('label', ''))} {_comment(attributes)}"
            yield f"# {line} (a node is not confounded with itself)" if tail == head else line
        yield ""
        yield from self._question()

    def _node(self, node: str) -> str:
        name, attributes = self._names[node], self._diagram.nodes[node]
        roles = _roles(attributes)
        label = attributes.get("label", "").replace("\\N", node) or node
        line = f"{'latent' if 'latent' in roles else 'node'} {name}"
        if label != name:
            line += f" {_label(label)}"
        entries = ["adjusted: true"] * ("adjusted" in roles)
        if self._typed:
            parents = [self._names[parent] for parent in self._parents[node]]
            line += f" ~ types({', '.join(parents)})"
            entries += ["prior: 1"] * (1 < len(parents) <= _MOST_WITH_FLAT_PRIOR)
        if entries:
            line += f" {{ {'; '.join(entries)} }}"
        rest = {key: value for key, value in attributes.items() if not _roles({key: value})}
        return (
            f"{line} {_comment(dict.fromkeys(sorted(roles - {'latent', 'adjusted'}), '') | rest)}"
        )

    def _question(self) -> Iterator[str]:
        exposures, outcomes = self._with_role("exposure"), self._with_role("outcome")
        name = self._fresh("effect")
        if selected := self._with_role("selected"):
            yield f"data {self._fresh('study')} {{ selected: {selected} }}"
        if not (exposures and outcomes):
            example = "query {} = ate(X, Y)" if self._typed else "identify {} = P(Y | do(X))"
            yield f"# Ask a question, with your own nodes for X and Y: `{example.format(name)}`."
            return
        yield f"identify {name} = P({outcomes} | do({exposures}))"

    def _with_role(self, role: str) -> str:
        nodes = self._diagram.nodes
        return ", ".join(self._names[node] for node in nodes if role in _roles(nodes[node]))

    def _fresh(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            name = f"{wanted}_{next(self._suffixes)}"
        self._taken.add(name)
        return name


def _mended(node: str) -> str:
    letters = unicodedata.normalize("NFC", node)
    name = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in letters)
    if name in RESERVED or name in _PREDECLARED:
        return f"{name}_"
    return name if is_name(name) else f"n_{name}"


def _roles(attributes: Attributes) -> set[str]:
    return {
        _ROLES[key]
        for key, value in attributes.items()
        if key in _ROLES and value.lower() in ("", "1", "true", "yes")
    }


def _label(text: str) -> str:
    for line_break in ("\\n", "\\l", "\\r"):
        text = text.replace(line_break, " ")
    shown = " ".join(text.split()).rstrip("\\ ")
    return quote(shown) if shown else ""


def _comment(attributes: Attributes) -> str:
    kept = [
        f"{key}={value}" if value else key
        for key, value in attributes.items()
        if key not in _DRAWING
    ]
    return " ".join(f"# {', '.join(kept)}".split()) if kept else ""
