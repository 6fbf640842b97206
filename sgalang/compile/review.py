"""Warnings that a reviewer would raise."""

from __future__ import annotations

from collections.abc import Iterator

from sgalang.compile import attributes
from sgalang.compile.context import Compilation
from sgalang.compile.misreadings import misreadings
from sgalang.compile.plans import units_differ
from sgalang.compile.scopes import Scope
from sgalang.diagnostics import Diagnostic, warning
from sgalang.model import Model
from sgalang.symbolic.vertex import bits_of, independent_groups
from sgalang.syntax import ast

_MOST_WARNINGS = 50
_KEEP_THE_UNIT = ("E", "quantile", "ate", "att", "nde", "nie", "abs")


def review(compilation: Compilation, model: Model) -> Iterator[Diagnostic]:
    for scope in compilation.scopes.by_name.values():
        if scope.site is None or scope is compilation.scopes.sites[scope.table or ""][0]:
            yield from _unlike_units(scope)
    if model.queries or model.decisions or model.identifies:
        # An imported file is a library: it may well hold more than this model needs.
        main = compilation.program.sources[0]
        found = (
            *_unused(compilation, model),
            *_idle_assumptions(compilation, model),
            *_unread_populations(compilation),
            *misreadings(compilation, model),
        )
        yield from (each for each in found if each.span and each.span.source is main)


def few_of(warnings: Iterator[Diagnostic]) -> list[Diagnostic]:
    found = list({(each.message, each.span): each for each in warnings}.values())
    more = len(found) - _MOST_WARNINGS
    return found[:_MOST_WARNINGS] + [warning(f"and {more:,} more")] * (more > 0)


def _unused(compilation: Compilation, model: Model) -> Iterator[Diagnostic]:
    measured = {name for dataset in model.datasets.values() for name in dataset.measured}
    scopes = compilation.scopes.by_name.values()
    measured.update(name for table in model.units for name in table.columns)
    used = compilation.used | {
        found[0].name.span
        for scope in scopes
        for name in scope.names
        if scope.parent and (found := scope.parent.find(name))
    }
    for scope in scopes:
        for declaration in scope.body:
            if isinstance(declaration, ast.Node):
                name = declaration.name.id
                overrides = scope.parent and scope.parent.find(name)
                if (
                    model.identifies
                    or model.plans
                    or name in measured
                    or overrides
                    or declaration.attribute("missing")
                ):
                    continue
            elif not isinstance(declaration, ast.Param | ast.Choice | ast.Def | ast.Index):
                continue
            if declaration.name.span not in used:
                hint = "use it, or delete it"
                if scope.parent and not scope.parent.find(declaration.name.id):
                    hint = "to override a declaration of `base`, it must have the same name"
                yield warning(
                    f"nothing uses `{declaration.stated_name}`", declaration.name.span, hint
                )


def _idle_assumptions(compilation: Compilation, model: Model) -> Iterator[Diagnostic]:
    options = (
        option for decision in model.decisions.values() for option in decision.options.values()
    )
    queries = model.queries.values()
    outcomes = (query.outcome.value for query in queries if query.outcome)
    read = bits_of([*(query.value for query in queries), *options, *outcomes])
    if model.identifies:
        read |= bits_of(arrow.holds for each in model.populations.values() for arrow in each.arrows)
    for bits, _ in independent_groups((factor.value.sources, None) for factor in model.factors):
        read |= bits if bits & read else 0
    uncertain = [
        each
        for each in model.inputs.values()
        if each.kind == "assumption" and each.source and each.value.sources
    ]
    needed = {
        each.declaration.span for each in uncertain if each.source and each.source.sources & read
    }
    for each in uncertain:
        stated = each.declaration
        if stated.span not in needed and not (model.identifies and isinstance(stated, ast.Edge)):
            span = stated.name.span if isinstance(stated, ast.Named) else stated.span
            needed.add(stated.span)
            hint = "its support changes no answer: use it in an equation or a query, or delete it"
            yield warning(f"no query depends on `{each.name}`", span, hint)


def _unread_populations(compilation: Compilation) -> Iterator[Diagnostic]:
    scopes = compilation.scopes.by_name.values()
    read = compilation.scopes.named | {trace.scope for trace in compilation.traces.values()}
    declared = {scope.declaration.name.span for scope in read if scope.declaration}
    for scope in scopes:
        if scope.declaration and scope.declaration.name.span not in declared:
            name = scope.declaration.name
            hint = f"ask a query `in {'each ' * bool(scope.site)}{name.id}`, or delete it"
            yield warning(f"no query reads the population `{name.id}`", name.span, hint)


def _unlike_units(scope: Scope) -> Iterator[Diagnostic]:
    own = (
        declaration
        for declaration in {each.span: each for each in scope.body}.values()
        if not isinstance(declaration, ast.Population | ast.View | ast.Def)
    )
    if not any(each.attribute("unit") for each in scope.visible().values()):
        return
    for expr in (part for declaration in own for part in ast.walk(declaration)):
        if isinstance(expr, ast.Compare) or (isinstance(expr, ast.Chain) and expr.ops[0] in "+-"):
            terms = expr.operands if isinstance(expr, ast.Chain) else (expr.left, expr.right)
            units = [(term, unit) for term in terms if (unit := _unit_of(term, scope))]
            for term, unit in units:
                if units_differ(units[0][1], unit):
                    verb = "adds" if isinstance(expr, ast.Chain) else "compares"
                    message = (
                        f"this {verb} `{units[0][0].span.text}`, in {units[0][1]}, "
                        f"and `{term.span.text}`, in {unit}"
                    )
                    yield warning(message, term.span, "convert one, or give both the same `unit`")
                    break


def _unit_of(expr: ast.Expr, scope: Scope) -> str | None:
    match expr:
        case ast.Under(subject=inner) | ast.Unary(op="-", operand=inner):
            return _unit_of(inner, scope)
        case ast.Call(function=function, arguments=arguments) if function.id in _KEEP_THE_UNIT:
            return _unit_of(arguments[0 if function.id == "quantile" else -1], scope)
        case ast.Name(owner=None) if (found := scope.stated(expr.id)) and not isinstance(
            found, ast.Choice
        ):
            return attributes.text(found, "unit")
    return None
