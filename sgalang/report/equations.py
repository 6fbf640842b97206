"""Expressions set as mathematics, in runs that can wrap in any width."""

from __future__ import annotations

import re
from dataclasses import replace

from sgalang.model import Arrow, Node
from sgalang.report.document import Run, Text
from sgalang.syntax import ast
from sgalang.syntax.printer import format_expression
from sgalang.syntax.tokens import RESERVED

_SIGNS = {
    **{"*": "×", "-": "−", "->": "→", "<->": "↔", "~": "∼"},
    **{"<=": "≤", ">=": "≥", "!=": "≠", "==": "=", "'": "′"},
}
_PART = re.compile(
    r"""(?P<text>"[^"]*")
      | \bsum\[(?P<over>[^\]]*)\]
      | \b(?P<letter>[PE])_(?P<place>[^\s()]+)(?=\()
      | \^(?P<power>-?[\w.]+(?![\w.(\[^])|\([^()^]*\))
      | (?P<number>\b\d[\d_]*\.?\d*(?:e[-+]?\d+)?)
      | (?P<function>\w+(?=\())
      | (?P<name>\w+)
      | (?P<sign><?->|[<>!=]=|[-*~'])""",
    re.VERBOSE,
)


def typeset(written: str | ast.Expr) -> Text:
    """An expression, or a formula as `identify` writes it."""
    text = written if isinstance(written, str) else format_expression(written)
    parts: list[Text] = []
    done = 0
    for found in _PART.finditer(text):
        parts += [text[done : found.start()], _set(found)]
        done = found.end()
    return [*parts, text[done:]]


def _set(found: re.Match[str]) -> Text:
    word = found[0]
    match found.lastgroup:
        case "over":
            return ["∑", Run(found["over"].replace("'", "′"), "sub")]
        case "place":
            return [found["letter"], Run(found["place"], "sub")]
        case "power":
            power = re.sub(r"^\((.*)\)$", r"\1", found["power"])
            return Run(power.replace("-", "−").replace("*", "×"), "sup")
        case "number":
            return word.replace("_", "\u00a0")
        case "name" if word not in RESERVED:
            return Run(word, "var")
    return _SIGNS.get(word, word)


def equation(node: Node) -> Text:
    declared = node.declaration
    return (
        typeset(f"{node.name} {declared.form} {format_expression(declared.value)}")
        if declared.value
        else ""
    )


def equation_without(node: Node, arrow: Arrow, edge: ast.Edge) -> Text:
    """The child's equation in the models where `edge` fails."""
    declared = node.declaration
    if arrow.bidirected:
        return ["no hidden cause is shared by ", typeset(f"{arrow.tail} and {arrow.head}")]
    if arrow.stand_in is None or declared.value is None:
        return [typeset(node.name), " does not depend on ", typeset(arrow.tail)]
    stated = [each for each in arrow.declarations if each.support]
    so_far = stated[: stated.index(edge) + 1] if edge in stated else stated
    held = next((each.stand_in for each in reversed(so_far) if each.stand_in), None)
    value = held.value if held else ast.Number(0, span=edge.span)

    def replaced(part: ast.Syntax) -> ast.Syntax | None:
        is_tail = isinstance(part, ast.Name) and (part.id, part.owner) == (arrow.tail, None)
        return part if isinstance(part, ast.Arrow) else value if is_tail else None

    of_members = (edge.arrows[0].tail.id, edge.arrows[0].head.id) != (arrow.tail, arrow.head)
    changed = declared.value if of_members else ast.rewritten(declared.value, replaced)
    call = declared.value.function.id if isinstance(declared.value, ast.Call) else ""
    if changed == declared.value or call in ("table", "elicited") or (held and held.form == "~"):
        read = f"{edge.arrows[0].tail.id} {held.form if held else '='} {format_expression(value)}"
        return [equation(node), ", reading ", typeset(read)]
    return equation(replace(node, declaration=replace(declared, value=changed)))
