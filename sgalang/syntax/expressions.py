"""Builds the tree for each expression rule of the grammar."""

from __future__ import annotations

import re
import unicodedata
from itertools import pairwise

from sgalang.diagnostics import SgaError, Span, error
from sgalang.syntax import ast
from sgalang.syntax.numbers import comma_in_number, number_value
from sgalang.syntax.reduction import Builder, Reduction
from sgalang.syntax.tokens import unquote

SERIES_FUNCTIONS = ("sum", "product", "min", "max")
_ANY_COUNT = ("min", "max")
_MARKED_ARGUMENTS = (ast.Range, ast.Setting, ast.Weighted)
_PADDED = re.compile(r"0[0-9]")


def _number(rule: Reduction) -> ast.Number:
    span = rule.span
    # Nobody pads a value with zeros, so `1,000` and `0,05` are one number even among arguments.
    if _PADDED.match(rule.tokens[0].text) and (
        mistake := comma_in_number(Span(span.source, span.start - 1, span.start))
    ):
        raise SgaError(mistake)
    return ast.Number(number_value(span), span=span)


def _owned(rule: Reduction) -> ast.Name:
    owner, member = rule.values
    name = member.id if isinstance(member, ast.Name) else member.value
    return ast.Name(unicodedata.normalize("NFC", name), owner.id, span=rule.span)


def _prefix(rule: Reduction) -> ast.Expr:
    operand: ast.Expr = rule.values[0]
    sign = rule.tokens[0].kind
    if sign == "+":
        return operand
    return ast.Unary("-" if sign == "-" else "not", operand, span=rule.span)


def _chain(rule: Reduction) -> ast.Chain:
    return ast.Chain(tuple(rule.values), tuple(sign.kind for sign in rule.tokens), span=rule.span)


def _bracketed(rule: Reduction) -> ast.Bracketed:
    if len(rule.values) > 2:
        rule.refuse_commas_in_numbers()
    return ast.Bracketed(tuple(rule.values), span=rule.span)


def _setting(rule: Reduction) -> ast.Setting:
    name, value = rule.values
    if not isinstance(name, ast.Name):
        raise error("only a name can be set", name.span, "to compare, write `==`")
    bare = value.span.end == rule.span.end
    if isinstance(value, ast.Chain) and value.ops[0] in ("and", "or") and bare:
        raise error(
            f"it is unclear how much of this is the value of `{name.id}`",
            rule.span,
            f"to compare, write `{name.id} == …`; to list conditions or settings, put commas "
            "between them; if all of it is the value, put it in parentheses",
        )
    return ast.Setting(name, value, span=rule.span)


def _call(rule: Reduction) -> ast.Call:
    function, *lists = rule.values
    if lists:
        _check_argument_commas(function.id, lists[0])
    if len(lists) == 2:
        lists[1].refuse_commas_in_numbers()
    arguments, given = ([tuple(items.values) for items in lists] + [(), ()])[:2]
    return ast.Call(function, arguments, given, span=rule.span)


def _check_argument_commas(function: str, arguments: Reduction) -> None:
    """Refuse the commas that the compiler's count of arguments would not give away."""
    if function in _ANY_COUNT and len(arguments.values) > 2:
        arguments.refuse_commas_in_numbers()
    for comma, (left, right) in zip(arguments.tokens, pairwise(arguments.values), strict=True):
        marked = isinstance(left, _MARKED_ARGUMENTS) or isinstance(right, _MARKED_ARGUMENTS)
        if marked and type(left) is not type(right) and (mistake := comma_in_number(comma.span)):
            raise SgaError(mistake)


def _series(rule: Reduction) -> ast.Series:
    function, body, index, first, *last = rule.values
    if function.id not in SERIES_FUNCTIONS:
        message = f"only `sum`, `product`, `min` and `max` take a `for`; `{function.id}` does not"
        raise error(message, function.span, "write `sum(… for t in 1 to 40)`")
    return ast.Series(body, index, first, last[0] if last else None, function.id, span=rule.span)


def _under(rule: Reduction) -> ast.Expr:
    """`Y[X=1]` is an intervention, and `cost[t]` a member."""
    subject, *inside = rule.values
    settings = [each for each in inside if isinstance(each, ast.Setting)]
    if len(settings) == len(inside):
        return ast.Under(subject, tuple(settings), span=rule.span)
    if settings:
        for comma in (token for token in rule.tokens if token.kind == ","):
            if mistake := comma_in_number(comma.span):
                raise SgaError(mistake)
        hint = "give the member first, as in `income[5][X=1]`"
        raise error("one bracket holds both a member and an intervention", rule.span, hint)
    for each in (e for e in inside if isinstance(e, ast.Compare) and e.op == "=="):
        hint = f"to intervene, write `{each.left.span.text}={each.right.span.text}`"
        raise error("a comparison cannot stand in brackets", each.span, hint)
    if not isinstance(subject, ast.Name) or subject.subscripts:
        hint = "put all subscripts in one bracket, straight after the name: `share[t, well][X=1]`"
        raise error("only a name takes subscripts", rule.span, hint)
    return ast.Name(subject.id, subject.owner, tuple(inside), span=rule.span)


EXPRESSION_BUILDERS: dict[str, Builder] = {
    "name": lambda rule: ast.Name(rule.tokens[0].text, span=rule.span),
    "number": _number,
    "text": lambda rule: ast.Text(unquote(rule.tokens[0].text), span=rule.span),
    "truth": lambda rule: ast.Truth(rule.tokens[0].kind == "true", span=rule.span),
    "owned": _owned,
    "arrow": lambda rule: ast.Arrow(
        rule.values[0], rule.values[1], rule.tokens[0].kind == "<->", span=rule.span
    ),
    "group": lambda rule: rule.values[0],
    "prefix": _prefix,
    "power": lambda rule: ast.Power(*rule.values, span=rule.span),
    **dict.fromkeys(("product", "sum", "conjunction", "disjunction"), _chain),
    "comparison": lambda rule: ast.Compare(rule.tokens[0].kind, *rule.values, span=rule.span),
    "if_": lambda rule: ast.If(*rule.values, span=rule.span),
    "range": lambda rule: ast.Range(*rule.values, span=rule.span),
    "bracketed": _bracketed,
    "setting": _setting,
    "weighted": lambda rule: ast.Weighted(*rule.values, span=rule.span),
    "under": _under,
    "binding": lambda rule: ast.Binding(*rule.values, span=rule.span),
    "arguments": lambda rule: rule,
    "call": _call,
    "series": _series,
}
