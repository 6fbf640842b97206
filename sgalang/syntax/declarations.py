"""Builds the tree for each statement rule of the grammar."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from sgalang.diagnostics import Span, error
from sgalang.records import record
from sgalang.syntax import ast
from sgalang.syntax.limits import MAX_TOKENS
from sgalang.syntax.printer import format_expression
from sgalang.syntax.reduction import Builder, Reduction
from sgalang.syntax.tokens import unquote

Fields = dict[str, Any]  # what a clause such as `in district` adds to its declaration
Trail = tuple["Trail", tuple[ast.Syntax, ...]] | None  # a list that a recovery can step back along


@record()
class Broken(ast.Declaration):
    """Where a statement with a mistake stood, and the whole declarations that fell with it."""

    lost: tuple[ast.Syntax, ...] = ()


def _declare(kind: type[ast.Declaration], rule: Reduction, *leading: object) -> ast.Declaration:
    """Sub-rules fill the fields in order, and clauses by name."""
    labels = [token for token in rule.tokens if token.kind == "TEXT"]
    if len(labels) > 1:
        raise error("this declaration already has a label", labels[1].span, "keep one of the two")
    fields: Fields = {"label": unquote(labels[0].text)} if labels else {}
    for value in rule.values:
        if isinstance(value, dict):
            fields.update(value)
    in_order = leading or [value for value in rule.values if not isinstance(value, dict)]
    return kind(*in_order, **fields, span=rule.span)


def _def(rule: Reduction) -> ast.Declaration:
    name, *parameters, body = rule.values
    for each in (each for listed in parameters for each in listed if each.subscripts):
        raise error("an argument is a plain name", each.span, f"write `{each.id}`")
    return _declare(ast.Def, rule, name, parameters[0] if parameters else (), body)


def _param(rule: Reduction) -> ast.Declaration:
    return _declare(ast.Param, rule, rule.values[0], rule.tokens[-1].text, rule.values[1])


def _assume(rule: Reduction) -> ast.Declaration:
    if (name := rule.values[0]).subscripts:
        hint = f"for a chance in each member, write `param {name.span.text} ~ bernoulli(…)`"
        raise error("an assumption takes no index", name.span, hint)
    return _declare(ast.Assume, rule)


def _node(rule: Reduction) -> tuple[ast.Declaration, ...]:
    names, *equation = rule.values
    if equation and len(names) > 1:
        hint = "give each node a line of its own"
        raise error("several nodes cannot share one equation", rule.span, hint)
    return tuple(_declare(ast.Node, rule, name, rule.tokens[0].text == "latent") for name in names)


def _path(rule: Reduction) -> tuple[ast.Arrow, ...]:
    return tuple(
        ast.Arrow(
            tail, head, sign.kind == "<->", span=Span(sign.source, tail.span.start, head.span.end)
        )
        for sign, (tail, head) in zip(rule.tokens, pairwise(rule.values), strict=True)
    )


def _input(rule: Reduction) -> ast.Name:
    signs = ["", *(token.kind for token in rule.tokens)]
    steps = (
        each.value if isinstance(each, ast.Text) else format_expression(each).replace(", ", ",")
        for each in rule.values
    )
    return ast.Name("".join(map(str.__add__, signs, steps)), span=rule.span)


def _stand_in(rule: Reduction) -> Fields:
    name, value = rule.values
    drawn = rule.tokens[-1].kind == "~"
    return {"stand_in": ast.StandIn(name, "~" if drawn else "=", value, span=rule.span)}


def _attribute(rule: Reduction) -> tuple[ast.Attribute]:
    rule.refuse_commas_in_numbers()
    return (ast.Attribute(rule.values[0], tuple(rule.values[1:]), span=rule.span),)


def _row(rule: Reduction) -> tuple[ast.Row]:
    rule.refuse_commas_in_numbers()
    width = [token.kind for token in rule.tokens].index(":") + 1
    return (ast.Row(tuple(rule.values[:width]), tuple(rule.values[width:]), span=rule.span),)


def _unwind(rule: Reduction) -> tuple[ast.Syntax, ...]:
    trail: Trail = rule.values[0] if rule.values else None
    groups = []
    while trail:
        trail, group = trail
        groups.append(group)
    return tuple(entry for group in reversed(groups) for entry in group)


def _extend(rule: Reduction) -> Trail:
    return (rule.values[0] if len(rule.values) == 2 else None, rule.values[-1])


def _declaration(rule: Reduction) -> tuple[ast.Declaration, ...]:
    head, *block = rule.values
    heads = head if isinstance(head, tuple) else (head,)
    if block and len(heads) * len(block[0]) > MAX_TOKENS:
        raise error("too many nodes share this block", rule.span, "declare them in smaller groups")
    return tuple(_with_block(each, block[0], rule.span) for each in heads) if block else heads


def _with_block(
    head: ast.Declaration, entries: tuple[ast.Syntax, ...], span: Span
) -> ast.Declaration:
    inner = tuple(entry for entry in entries if isinstance(entry, ast.Declaration))
    fields: Fields = {
        "attributes": tuple(entry for entry in entries if isinstance(entry, ast.Attribute)),
        "rows": tuple(entry for entry in entries if isinstance(entry, ast.Row)),
    }
    if isinstance(head, ast.Population | ast.View):
        return replace(head, body=inner, span=span, **fields)
    # Short of an entry, a table or a decision would only raise errors that are not the user's.
    if any(isinstance(part, Broken) for part in (head, *inner)):
        return Broken((head, *inner), span=span)
    if isinstance(head, ast.Decision):
        fields["options"] = tuple(entry for entry in inner if isinstance(entry, ast.Option))
        inner = tuple(entry for entry in inner if not isinstance(entry, ast.Option))
    if inner:
        raise error(
            "a declaration cannot stand in this block",
            inner[0].span,
            "move it after the `}`; only a `population` or a `view` holds declarations, "
            "and only a `decision` options",
        )
    return replace(head, span=span, **fields)


def _clause(field: str, **fixed: object) -> Builder:
    return lambda rule: {field: rule.values[0], **fixed}


_PLAIN: tuple[type[ast.Declaration], ...] = (
    ast.Correlate, ast.Edge, ast.Choice, ast.Require, ast.Threshold, ast.Budget,
    ast.Evidence, ast.Differs, ast.Population, ast.View, ast.Query, ast.Rank, ast.Observe,
    ast.Data, ast.Option, ast.Plan, ast.Identify, ast.Sweep, ast.Report, ast.Units,
)  # fmt: skip

DECLARATION_BUILDERS: dict[str, Builder] = {
    **{kind.__name__.lower(): partial(_declare, kind) for kind in _PLAIN},
    "title": lambda rule: _declare(ast.Title, rule, rule.values[0].value),
    "import_": partial(_declare, ast.Import),
    "def_": _def,
    "param": _param,
    "group_": lambda rule: _declare(ast.Group, rule, rule.values[0], tuple(rule.values[1:])),
    "answers": lambda rule: _declare(ast.Answers, rule, tuple(rule.values)),
    "input": _input,
    "assume": _assume,
    "index": lambda rule: _declare(ast.Index, rule, rule.values[0], tuple(rule.values[1:])),
    "node": _node,
    "decision": lambda rule: _declare(ast.Decision, rule, rule.values[0], ()),
    "broken": lambda rule: Broken(span=rule.span),
    "names": lambda rule: tuple(rule.values),
    "references": lambda rule: tuple(rule.values),
    "path": _path,
    "equation": lambda rule: {"form": rule.tokens[0].kind, "value": rule.values[0]},
    "support": _clause("support"),
    "stand_in": _stand_in,
    "on": _clause("on"),
    "parent": _clause("parent"),
    "table": _clause("table"),
    "file": _clause("path"),
    "cases": _clause("data"),
    "within": _clause("population"),
    "within_each": _clause("population", each=True),
    "likelihood": _clause("likelihood"),
    "parts": lambda rule: {"parts": tuple(rule.values)},
    "attribute": _attribute,
    "row": _row,
    "declaration": _declaration,
    "entries": _extend,
    "statements": _extend,
    "block": _unwind,
    "start": _unwind,
}
