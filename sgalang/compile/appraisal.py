"""Sweeps, groups of inputs, and what a report leads with."""

from __future__ import annotations

from collections.abc import Mapping

from sgalang.compile import attributes, expressions
from sgalang.compile.context import Place
from sgalang.diagnostics import did_you_mean, error
from sgalang.model import Group, Input, Presentation, Query, Sweep
from sgalang.symbolic import domains
from sgalang.symbolic.domains import Domain
from sgalang.syntax import ast

MOST_POINTS = 500
_STEPS = 20


def lower_sweep(declaration: ast.Sweep, place: Place, inputs: Mapping[str, Input]) -> Sweep:
    written = declaration.input
    of_support = written.id.endswith(".support") and written.id not in inputs
    own = _input_named(written.id.removesuffix(".support" * of_support), written, inputs)
    name = own.name + ".support" * of_support
    if own.kind not in (("assumption",) if of_support else ("constant", "interval")):
        hint = {
            "assumption": f"write `sweep {own.name}.support = 0 to 1`",
            "derived": "sweep a value that it is worked out from",
            "series": "sweep one member, or a constant that all are multiplied by",
        }.get(own.kind, "sweep a constant that it reads, such as its mean")
        raise error("only a constant, an interval or a support can be swept", written.span, hint)
    place.compilation.used.add(getattr(own.declaration, "name", written).span)
    values = _points(declaration, place, domains.PROBABILITY if of_support else domains.ANY)
    return Sweep(name, own.name, values, expressions.notes_of(declaration, place))


def lower_group(declaration: ast.Group, place: Place, inputs: Mapping[str, Input]) -> Group:
    members: dict[str, None] = {}
    for written in declaration.members:
        own = _input_named(written.id, written, inputs)
        if own.kind == "derived":
            hint = "name the uncertain values that it is worked out from"
            raise error(f"`{own.name}` is derived from other values", written.span, hint)
        # One that a run has fixed may be a constant; it then adds nothing.
        members |= dict.fromkeys(each.name for each in own.members or [own] if each.uncertain)
    return Group(declaration.name.id, tuple(members), expressions.notes_of(declaration, place))


def lower_report(
    declaration: ast.Report, place: Place, queries: Mapping[str, Query]
) -> Presentation:
    known = {
        n: None
        for q in queries.values()
        for n in (q.declaration.name.id, q.declaration.stated_name)
    }
    headline = attributes.names(declaration, "headline")
    for name in (each for each in headline if each.id not in known):
        hint = did_you_mean(name.id, known) or "name queries of this file"
        raise error(f"there is no query `{name.id}`", name.span, hint)
    level = Presentation.interval
    if stated := attributes.single(declaration, "interval"):
        level = expressions.constant(stated, place, "`interval`", domains.OPEN_PROBABILITY)
        if abs(100 * level - round(100 * level)) > 1e-9:
            raise error("`interval` is a whole percentage", stated.span, "write 80%, 95% or 99%")
    return Presentation(tuple(each.id for each in headline), round(level, 2))


def _input_named(name: str, written: ast.Name, inputs: Mapping[str, Input]) -> Input:
    if found := inputs.get(name.removeprefix("base.")):
        return found
    owned = (f"did you mean `{each}`?" for each in inputs if each.endswith(f".{name}"))
    hint = next(owned, "") or did_you_mean(name, inputs) or "name it as `--fix` would"
    raise error(f"there is no parameter, assumption or choice `{name}`", written.span, hint)


def _points(declaration: ast.Sweep, place: Place, domain: Domain) -> tuple[float, ...]:
    value, steps = declaration.value, attributes.single(declaration, "steps")

    def number(expr: ast.Expr) -> float:
        return expressions.constant(expr, place, "a point of a sweep", domain)

    if isinstance(value, ast.Bracketed) and not steps:
        _check_count(len(value.items), value)
        return tuple(sorted(set(map(number, value.items))))
    if not isinstance(value, ast.Range) or value.level:
        hint = "write `0 to 100 { steps: 20 }`, or list the points: `[20, 50]`"
        raise error("a sweep takes a range with steps, or a list", value.span, hint)
    whole = Domain("a whole number, 1 or more", 1, whole=True)
    count = int(expressions.constant(steps, place, "`steps`", whole)) if steps else _STEPS
    _check_count(count + 1, steps or value)
    low, high = number(value.low), number(value.high)
    if low >= high:
        raise error("this sweep does not rise", value.span, "put the lower end first")
    return tuple(float(f"{low + (high - low) * at / count:.14g}") for at in range(count + 1))


def _check_count(count: int, expr: ast.Expr) -> None:
    if count > MOST_POINTS:
        message = f"this is past the limit of {MOST_POINTS} points"
        raise error(message, expr.span, "take fewer steps; 40 make a smooth curve")
