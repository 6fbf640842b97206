"""A result, with the names, anchors and headline figures that all sections share."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar, cast

from sgalang.diagnostics import Span
from sgalang.exhibits.focus import Focus
from sgalang.model import Model, Node
from sgalang.report.document import Headline, Paragraph, Run, Text
from sgalang.report.labels import Labels
from sgalang.result import Result
from sgalang.syntax import ast
from sgalang.syntax.printer import format_expression

MOST_ROWS = 15
D = TypeVar("D", bound=ast.Declaration)


class Subject(Focus, Labels):
    def __init__(self, model: Model, result: Result, brief: bool = False) -> None:
        Focus.__init__(self, model, result)
        Labels.__init__(self, model, brief)
        self.headlines: dict[str, Headline] = {}

    @cached_property
    def anchors(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for group in self.assumptions:
            anchor = "assumption-" + slug(self.group_name(group))
            while anchor in found.values():
                anchor += "-"
            found |= {each.name: anchor for each in group}
        return found

    def as_stated(self, declaration: D) -> D:
        """For a member, the declaration of its whole series."""
        return cast(D, self._stated[declaration.span]) if declaration.member else declaration

    def node_as_stated(self, node: Node) -> Node:
        declared = self.as_stated(node.declaration)
        return replace(node, name=format_expression(declared.name), declaration=declared)

    @cached_property
    def _stated(self) -> dict[Span, ast.Declaration]:
        parts = (part for each in self.model.declarations for part in ast.walk(each))
        return {part.span: part for part in parts if isinstance(part, ast.Declaration)}

    def input_link(self, name: str) -> Run:
        anchor = None if self.brief else self.anchors.get(name)
        return Run(self.input_label(name), "link" if anchor else "plain", anchor or "")

    def headline(
        self, key: str, text: str, value: float | None = None, error: float | None = 0
    ) -> Run:
        self.headlines[key] = Headline(text, value, error or 0.0)
        return Run(text, "headline", key)


def stated_text(declared: ast.Declaration, key: str) -> str:
    entry = declared.attribute(key)
    return entry.values[0].value if entry and isinstance(entry.values[0], ast.Text) else ""


def slug(name: str) -> str:
    """Safe in an address and in a LaTeX label."""
    name = name.replace("<->", "-with-").replace("->", "-to-")
    return re.sub(r"[^A-Za-z0-9.-]", lambda c: "-" if c[0] in "_ " else f"u{ord(c[0]):x}", name)


def left_out(
    items: Sequence[object], most: int, things: str, command: str = "sga run --json"
) -> Paragraph | None:
    if len(items) <= most:
        return None
    text: Text = f"{most:,} of {len(items):,} {things} are shown; "
    return Paragraph([text, Run(command, "code"), " lists them all."], "note")
