"""The tree as text that parses back to the same tree."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable

from sgalang.syntax import ast
from sgalang.syntax.tokens import NUMBER_PATTERN, is_name, quote

LINE_WIDTH = 100
INDENT = "  "

_LOOSE, _OR, _AND, _NOT, _COMPARE, _SUM, _PRODUCT, _SIGNED, _ATOM = range(9)
_CHAINS = {"or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT}


def format_expression(expr: ast.Expr) -> str:
    match expr:
        case ast.Number():
            return _number(expr)
        case ast.Truth(value):
            return "true" if value else "false"
        case ast.Text(value):
            return quote(value)
        case ast.Name(name, owner, subscripts):
            whole = f"{owner}.{name if is_name(name) else quote(name)}" if owner else name
            return f"{whole}[{_listed(subscripts)}]" if subscripts else whole
        case ast.Binding(variable, index):
            return f"{variable.id} in {index.id}"
        case ast.Arrow(tail, head, bidirected):
            return f"({format_expression(tail)} {_arrow(bidirected)} {format_expression(head)})"
        case ast.Unary("not", operand):
            return f"not {_within(operand, _NOT)}"
        case ast.Unary(_, operand):
            return f"-{_within(operand, _SIGNED)}"
        case ast.Chain(operands, ops):
            first, *rest = (_within(operand, _CHAINS[ops[0]] + 1) for operand in operands)
            return first + "".join(f" {op} {text}" for op, text in zip(ops, rest, strict=True))
        case ast.Power(base, exponent):
            return f"{_within(base, _ATOM)}^{_within(exponent, _SIGNED)}"
        case ast.Compare(op, left, right):
            return f"{_within(left, _SUM)} {op} {_within(right, _SUM)}"
        case ast.If(condition, then, otherwise):
            branch = _within(then, _OR if isinstance(then, ast.If) else _LOOSE)
            return f"if {_within(condition, _OR)} then {branch} else {format_expression(otherwise)}"
        case ast.Range(low, high, level):
            at = f" at {_within(level, _SUM)}" if level else ""
            return f"{_within(low, _SUM)} to {_within(high, _SUM)}{at}"
        case ast.Bracketed(items):
            return f"[{_listed(items)}]"
        case ast.Setting(name, value):
            unclear = _OR <= _binding(value) <= _COMPARE
            return f"{format_expression(name)}={_within(value, _SUM if unclear else _LOOSE)}"
        case ast.Weighted(value, weight):
            return f"{format_expression(value)}: {format_expression(weight)}"
        case ast.Call(function, arguments, given):
            return f"{function.id}({_listed(arguments)}{' | ' if given else ''}{_listed(given)})"
        case ast.Under(subject, settings):
            return f"{_within(subject, _ATOM)}[{_listed(settings)}]"
        case ast.Series(body, index, start, stop, over):
            ends = " to ".join(_within(end, _SUM) for end in (start, stop) if end)
            return f"{over}({format_expression(body)} for {index.id} in {ends})"
    raise TypeError(expr)


def format_declaration(declaration: ast.Declaration) -> str:
    """One line, unless the block holds declarations or is too long for one."""
    inner: tuple[ast.Declaration, ...] = ()
    if isinstance(declaration, ast.Population | ast.View):
        inner = declaration.body
    elif isinstance(declaration, ast.Decision):
        inner = declaration.options
    entries = [
        *(f"{entry.key.id}: {_listed(entry.values)}" for entry in declaration.attributes),
        *(f"{_listed(row.key)}: {_listed(row.values)}" for row in declaration.rows),
        *map(format_declaration, inner),
    ]
    keyword = type(declaration).__name__.lower()
    if isinstance(declaration, ast.Node) and declaration.latent:
        keyword = "latent"
    label = "" if declaration.label is None else quote(declaration.label)
    head = " ".join(filter(None, (keyword, _subject(declaration), label, *_clauses(declaration))))
    if not entries:
        return head
    line = f"{head} {{ {'; '.join(entries)} }}"
    if not inner and len(line) <= LINE_WIDTH:
        return line
    return "\n".join([f"{head} {{", *(textwrap.indent(entry, INDENT) for entry in entries), "}"])


def _subject(declaration: ast.Declaration) -> str:
    """What stands between the keyword and the label."""
    match declaration:
        case ast.Def(name, parameters):
            return f"{name.id}({_listed(parameters)})"
        case ast.Named(name):
            return format_expression(name)
        case ast.Title(text) | ast.Import(ast.Text(text)):
            return quote(text)
        case ast.Sweep(name):
            return _input(name)
        case ast.Answers(files):
            return "from " + ", ".join(quote(each.value) for each in files)
        case ast.Report() | ast.Units():
            return ""
        case ast.Correlate(names) | ast.Differs(names):
            return _listed(names)
        case ast.Edge(arrows):
            steps = (
                f" {_arrow(arrow.bidirected)} {format_expression(arrow.head)}" for arrow in arrows
            )
            return format_expression(arrows[0].tail) + "".join(steps)
        case ast.Require(value) | ast.Threshold(value) | ast.Budget(value):
            return format_expression(value)
    raise TypeError(declaration)


def _clauses(declaration: ast.Declaration) -> list[str]:
    """What follows the label. Each field has the same word before it in every declaration."""
    fields = vars(declaration)
    has_subject_value = isinstance(declaration, ast.Threshold | ast.Budget | ast.Import)
    words = {
        "population": "in each" if fields.get("each") else "in",
        "value": fields.get("form", "="),
        "body": "=" if isinstance(declaration, ast.Def) else None,
        "queries": "=",
        "members": None if isinstance(declaration, ast.Group) else "=",
        "likelihood": "~",
        "support": "support",
        "on": "on",
        **dict.fromkeys(("parent", "table", "path", "data"), "from"),
    }
    clauses = [
        f"{word} {_listed(value if isinstance(value, tuple) else (value,))}"
        for field, word in words.items()
        if word and (value := fields.get(field)) and not has_subject_value
    ]
    if isinstance(declaration, ast.Group):
        clauses.append("= " + ", ".join(map(_input, declaration.members)))
    if isinstance(declaration, ast.Plan) and declaration.parts:
        clauses.append("= " + " and ".join(part.id for part in declaration.parts))
    if isinstance(declaration, ast.Edge) and (held := declaration.stand_in):
        clauses.append(
            f"else {format_expression(held.name)} {held.form} {format_expression(held.value)}"
        )
    return clauses


def _input(name: ast.Name) -> str:
    """Only a site's name, which comes first, may need quotes."""
    first, dot, rest = name.id.rpartition(".") if " " in name.id else ("", "", name.id)
    return quote(first) + dot + rest if first else rest


def _number(number: ast.Number) -> str:
    if re.fullmatch(NUMBER_PATTERN, number.span.text):
        return number.span.text.replace("−", "-")
    return repr(number.value).removesuffix(".0")


def _arrow(bidirected: bool) -> str:
    return "<->" if bidirected else "->"


def _listed(items: Iterable[ast.Expr]) -> str:
    return ", ".join(map(format_expression, items))


def _within(expr: ast.Expr, least: int) -> str:
    text = format_expression(expr)
    return text if _binding(expr) >= least else f"({text})"


def _binding(expr: ast.Expr) -> int:
    match expr:
        case ast.Chain(_, ops):
            return _CHAINS[ops[0]]
        case ast.Unary("not", _):
            return _NOT
        case ast.Compare():
            return _COMPARE
        case ast.Unary() | ast.Power():
            return _SIGNED
        case ast.If() | ast.Range() | ast.Bracketed():
            return _LOOSE
    return _ATOM
