"""Which attributes each kind of declaration takes, and reading the plain ones."""

from __future__ import annotations

import re

from sgalang.compile.problems import Problems
from sgalang.diagnostics import Diagnostic, Span, did_you_mean, error
from sgalang.syntax import ast

NOTES = ("because", "source", "unit", "cost")
REPORT = ("if_true", "if_false", "ratio", "reliability", "relevance", "otherwise")
_BY_KIND: dict[type, tuple[str, ...]] = {
    ast.Param: ("each", "guess"),
    ast.Node: ("levels", "missing", "adjusted", "formerly"),
    ast.Assume: ("each", "keep"),
    ast.Choice: ("each",),
    ast.Edge: ("each", "keep", "shared", "independent", "increasing"),
    ast.Evidence: REPORT,
    ast.Data: (
        "measured",
        "count",
        "columns",
        "randomized",
        "selected",
        "cluster",
        "weight",
        "site",
        "where",
    ),
    ast.Population: ("site", "where", "formerly"),
    ast.Units: ("measured", "count", "weight", "columns", "where", "whole"),
    ast.Answers: ("ignore",),
    ast.Decision: ("worst", "willingness_to_pay"),
    ast.Option: ("effect",),
    ast.Sweep: ("steps",),
    ast.Report: ("headline", "interval"),
    ast.Identify: ("regression",),
    ast.Rank: ("by", "shrink"),
    ast.Plan: (*REPORT, "measure", "cases", "randomized"),
}
_RESTRICTIONS = ("increasing", "decreasing", "interactions")
_BY_FORM = {
    "table": ("ranks", "certainty", *_RESTRICTIONS),
    "elicited": ("ranks", "from", "pool", *_RESTRICTIONS),
    "types": ("prior", *_RESTRICTIONS),
}


def form_of(node: ast.Declaration) -> str | None:
    """`table`, `types` or `elicited`, for a node that is one."""
    if isinstance(node, ast.Node) and isinstance(node.value, ast.Call):
        return node.value.function.id if node.value.function.id in _BY_FORM else None
    return None


def is_alternative(entry: ast.Attribute) -> bool:
    """Whether an entry of a `choice` is one of its alternatives: all with a number are."""
    value = entry.values[0]
    is_each = entry.key.id == "each" and isinstance(value, ast.Name) and value.id == "population"
    return not isinstance(value, ast.Text) and not is_each


def check_attributes(declaration: ast.Declaration, problems: Problems) -> None:
    known = NOTES + _BY_KIND.get(type(declaration), ())
    if form := form_of(declaration):
        known += _BY_FORM[form]
    elif isinstance(declaration, ast.Param | ast.Node) and declaration.form == "~":
        known += ("min", "max", "ranks") if isinstance(declaration, ast.Node) else ("min", "max")
    seen = set()
    for entry in declaration.attributes:
        key = entry.key.id
        if key in seen:
            problems.add(Diagnostic(f"`{key}` is already given", entry.key.span, "keep one"))
        seen.add(key)
        if key not in known and not (isinstance(declaration, ast.Choice) and is_alternative(entry)):
            hint = did_you_mean(key, known) or f"this takes {', '.join(sorted(known))}"
            if key == "decreasing" and isinstance(declaration, ast.Edge):
                hint = "code one end the other way round, and write `increasing: true`"
            elif key in ("min", "max") and isinstance(declaration, ast.Param | ast.Node):
                hint = _limit_hint(declaration, key, entry.values[0].span.text)
            elif key == "support":
                hint = "write it before the block, with no colon: `support 0.7`"
            problems.add(Diagnostic(f"there is no attribute `{key}` here", entry.key.span, hint))
    if declaration.rows and form != "table" and not isinstance(declaration, ast.Data | ast.Plan):
        hint = "rows belong to a `table`, `data` or a `plan`; an attribute is `name: value`"
        problems.add(Diagnostic("this declaration takes no rows", declaration.rows[0].span, hint))


def _limit_hint(declaration: ast.Param | ast.Node, key: str, limit: str) -> str:
    held = f"to hold it at the limit, write `{'max' if key == 'min' else 'min'}(…, {limit})`"
    if isinstance(declaration, ast.Param):
        rule = f"require {declaration.name.id} {'>=' if key == 'min' else '<='} {limit}"
        held = f"to rule out the worlds beyond the limit, write `{rule}`;\n{held}"
    return f"`{key}` cuts a distribution, which follows `~`;\n{held}"


def comma_hint(span: Span) -> str:
    if re.search(r"\d,\d", span.text):
        return (
            "a comma between digits separates two values: "
            "write 1_500 for thousands, 0.7 for decimals"
        )
    return ""


def single(declaration: ast.Declaration, key: str) -> ast.Expr | None:
    entry = declaration.attribute(key)
    if entry and len(entry.values) != 1:
        raise error(f"`{key}` takes one value", entry.span, comma_hint(entry.span))
    return entry.values[0] if entry else None


def text(declaration: ast.Declaration, key: str) -> str | None:
    value = single(declaration, key)
    if value is None or isinstance(value, ast.Text):
        return value.value if value else None
    raise error(f"`{key}` takes text", value.span, f'write `{key}: "{value.span.text}"`')


def flag(declaration: ast.Declaration, key: str, default: bool = False) -> bool:
    value = single(declaration, key)
    if value is None or isinstance(value, ast.Truth):
        return default if value is None else value.value
    raise error(f"`{key}` is true or false", value.span, f"write `{key}: true`")


def word(declaration: ast.Declaration, key: str, *choices: str) -> str | None:
    value = single(declaration, key)
    if value is None or (isinstance(value, ast.Name) and value.id in choices and not value.owner):
        return value.id if value else None
    hint = "write " + " or ".join(f"`{key}: {choice}`" for choice in choices)
    raise error(f"`{key}` cannot be `{value.span.text}`", value.span, hint)


def names(declaration: ast.Declaration, key: str) -> list[ast.Name]:
    entry = declaration.attribute(key)
    found: list[ast.Name] = []
    for value in entry.values if entry else ():
        if not isinstance(value, ast.Name) or value.owner:
            raise error(f"`{key}` takes names, with commas between them", value.span)
        if value in found:
            raise error(f"`{value.id}` is already listed", value.span, "list it once")
        found.append(value)
    return found


def levels(node: ast.Node) -> tuple[str, ...]:
    entry, found = node.attribute("levels"), list[str]()
    for value in entry.values if entry else ():
        match value:
            case ast.Name(level, None) | ast.Text(level) if level.strip():
                if level in found:
                    raise error(f"`{level}` is already listed", value.span, "list it once")
                found.append(level)
            case _:
                hint = 'put quotes around any other word, as in "regular+aide"'
                raise error("`levels` takes names, with commas between them", value.span, hint)
    if entry and len(found) == 1:
        raise error("a node needs at least two levels", entry.values[0].span)
    return tuple(found)


def alternatives(choice: ast.Choice) -> tuple[str, ...]:
    """In the order of their names, so that the order of the lines changes no draw."""
    return tuple(sorted(entry.key.id for entry in choice.attributes if is_alternative(entry)))


def for_each_population(declaration: ast.Declaration) -> bool:
    entry = declaration.attribute("each")
    if entry and isinstance(declaration, ast.Choice) and is_alternative(entry):
        return False
    return word(declaration, "each", "population") is not None
