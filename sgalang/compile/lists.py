"""Lists that give a value for each member of an index."""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.compile import attributes
from sgalang.diagnostics import error
from sgalang.syntax import ast
from sgalang.syntax.members import Position


def item(value: ast.Expr, positions: Sequence[Position], form: str | None = "=") -> ast.Expr:
    """One member's part of a list, or of a list of lists. Any other value serves them all."""
    for depth, position in enumerate(positions):
        if not isinstance(value, ast.Bracketed):
            break
        if form == "in" and not any(isinstance(each, ast.Bracketed) for each in value.items):
            break
        index, count = position.index, len(value.items)
        if count != len(index.labels):
            message = f"this lists {count}, but `{index.name}` has {len(index.labels)} members"
            flat = not any(isinstance(each, ast.Bracketed) for each in value.items)
            hint = attributes.comma_hint(value.span) * (flat and count > len(index.labels))
            hint = hint or f"give one for each: it {index.extent}"
            if depth + 1 < len(positions) and not isinstance(value.items[0], ast.Bracketed):
                hint = f"give a list for each member of `{index.name}`: `[[…], […]]`"
            raise error(message, value.span, hint)
        if depth + 1 < len(positions) and isinstance(value.items[position.at], ast.Number):
            hint = (
                f"give a list, with a value for each member of `{positions[depth + 1].index.name}`"
            )
            raise error("this is one number for a whole row", value.items[position.at].span, hint)
        value = value.items[position.at]
    return value


def list_depth(value: ast.Expr) -> int:
    if not isinstance(value, ast.Bracketed):
        return 0
    return 1 + max(map(list_depth, value.items), default=0)
