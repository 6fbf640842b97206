"""What makes two declarations the same one."""

from __future__ import annotations

from dataclasses import replace

from sgalang.syntax import ast
from sgalang.syntax.printer import format_expression


def identity(declaration: ast.Declaration) -> str:
    """Its name for people; two declarations with one identity are rivals for one place."""
    match declaration:
        case ast.Def(name=name):
            return f"{name.id}()"
        case ast.Named(name=name):
            return name.id
        case ast.Edge(arrows=arrows):
            return ", ".join(map(arrow_name, arrows))
        case ast.Correlate(names=names) | ast.Differs(names=names):
            keyword = type(declaration).__name__.lower()
            return f"{keyword} {', '.join(sorted(name.id for name in names))}"
        case ast.Units():
            return "units"
        case ast.Sweep(input=name):
            return f"sweep {name.id}"
        case ast.Require(condition=condition):
            return f"require {format_expression(condition)}"
    return f"the {type(declaration).__name__.lower()}"


def arrow_name(arrow: ast.Arrow) -> str:
    ends = [
        format_expression(replace(end, owner=None)).replace(", ", ",") if end.subscripts else end.id
        for end in (arrow.tail, arrow.head)
    ]
    return "<->".join(sorted(ends)) if arrow.bidirected else "->".join(ends)
