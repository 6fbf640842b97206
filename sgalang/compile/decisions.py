"""Decisions, whose options have a value, or else a cost and an effect."""

from __future__ import annotations

from sgalang.compile import attributes, expressions, queries
from sgalang.compile.context import Compilation, Place, asking
from sgalang.compile.scopes import Scope
from sgalang.diagnostics import error
from sgalang.model import Decision
from sgalang.symbolic import build
from sgalang.symbolic.domains import Domain
from sgalang.symbolic.vertex import TINY, Vertex
from sgalang.syntax import ast


def lower_decision(compilation: Compilation, declaration: ast.Decision, scope: Scope) -> Decision:
    place = asking(compilation, declaration, scope)
    options: dict[str, Vertex] = {}
    parts: dict[str, tuple[Vertex, Vertex]] = {}
    priced = attributes.single(declaration, "willingness_to_pay")
    price = _number(priced, place) if priced else None

    def lower_option(option: ast.Option) -> None:
        name = option.name.id
        attributes.check_attributes(option, compilation.problems)
        if name in options:
            raise error(f"`{name}` is already an option", option.name.span, "rename one")
        if option.value:
            _check_plain(option, priced)
            options[name] = _number(option.value, place)
            return
        cost, effect = parts[name] = _cost_and_effect(option, place)
        if price is None:
            hint = "add `willingness_to_pay: 30_000`: what one unit of `effect` is worth"
            raise error("costs and effects need a price between them", declaration.name.span, hint)
        options[name] = build.subtract(build.mul(price, effect), cost)

    compilation.problems.each(declaration.options, lower_option)
    if len(options) < 2:
        hint = "add what else could be done, such as `option reject = 0`"
        raise error("a decision needs at least two options", declaration.name.span, hint)
    stated = attributes.single(declaration, "worst")
    share = Domain("above 0 and at most 1", TINY, 1)
    worst = expressions.constant(stated, place, "`worst`", share) if stated else None
    name = declaration.name.id + f".{scope.name}" * declaration.each
    notes = expressions.notes_of(declaration, place)
    return Decision(name, options, worst, declaration, notes, scope.name, parts, price)


def _number(expr: ast.Expr, place: Place) -> Vertex:
    return queries.determined(expressions.lower(expr, place), expr, "a decision")


def _check_plain(option: ast.Option, priced: ast.Expr | None) -> None:
    for entry in filter(None, map(option.attribute, ("cost", "effect"))):
        hint = "subtract the cost after `=`; or leave out `=`, and give `cost` and `effect`"
        raise error("an option's cost is part of its value", entry.span, hint)
    if priced:
        hint = f"write `option {option.name.id} {{ cost: …; effect: … }}`, with 0 for none"
        raise error(
            "with `willingness_to_pay`, each option has a cost and an effect", option.span, hint
        )


def _cost_and_effect(option: ast.Option, place: Place) -> tuple[Vertex, Vertex]:
    cost, effect = (attributes.single(option, key) for key in ("cost", "effect"))
    if not (cost and effect):
        lacks = "an `effect`" if cost else "a `cost`" if effect else "a value"
        hint = f"write `option {option.name.id} {{ cost: …; effect: … }}`, or give it `= …`"
        raise error(f"`{option.name.id}` needs {lacks}", option.name.span, hint)
    return _number(cost, place), _number(effect, place)
