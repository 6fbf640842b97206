"""What a name in an expression stands for."""

from __future__ import annotations

import math
from dataclasses import replace

from sgalang.compile import (
    across,
    attributes,
    elements,
    expressions,
    inputs,
    nodes,
    queries,
    subscripts,
)
from sgalang.compile.context import Argument, Place
from sgalang.compile.frames import Along, Unfit
from sgalang.compile.problems import Reported
from sgalang.compile.scopes import Scope, kind_of
from sgalang.diagnostics import SgaError, did_you_mean, error
from sgalang.ipcc import SUPPORT_WORDS
from sgalang.symbolic import build
from sgalang.symbolic.summaries import reads_summary
from sgalang.symbolic.values import is_continuous
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast
from sgalang.syntax.members import Position


def value_of(name: ast.Name, place: Place) -> Vertex:
    if place.frame and name.subscripts and (found := elements.lower_element(name, place)):
        return found
    compilation, written, name = place.compilation, name, subscripts.member_named(name, place)
    if not name.owner and name.id in place.bound and not written.subscripts:
        bound = place.bound[name.id]
        if isinstance(bound, Position):
            return build.const(bound.number)
        if isinstance(bound, Along):
            if not place.frame:
                raise Unfit
            return bound.number
        return _argument(bound, place) if isinstance(bound, Argument) else bound
    if name.owner == "row" and (
        site := next((s.site for s in place.scope.lineage() if s.site), None)
    ):
        return build.const(site.number(name))
    if not name.owner and not place.scope.find(name.id):
        if name.id == "pi":
            return build.const(math.pi)
        if name.id in SUPPORT_WORDS and place.in_support:
            return inputs.support_interval(*SUPPORT_WORDS[name.id], place)
    declaration, scope = declared(name, place)
    compilation.used.add(declaration.name.span)
    match declaration:
        case ast.Choice() if name is not place.tested:
            hint = f"test it with `==`, as in `if {name.id} == … then … else …`"
            raise error(f"`{name.id}` is a choice, which is not a number", name.span, hint)
        case ast.Param() | ast.Assume() | ast.Choice():
            return place.noting(name, inputs.input_of(compilation, scope, declaration).value)
        case ast.Query():
            query = queries.usable(compilation, declaration, scope, name)
            if not place.across and reads_summary(query.value):
                raise across.misplaced(name)
            if place.trace:
                place.trace.queries.add(
                    (declaration.name.id, compilation.scopes.by_name[query.population])
                )
            return place.noting(name, query.value)
        case ast.Node():
            return _node(name, place)
        case ast.Index():
            hint = f"write `param x[{name.id}] = …`, or `sum(… for t in {name.id})`"
            raise error(f"`{name.id}` is an index, and no member is current here", name.span, hint)
    raise error(f"`{name.id}` is {kind_of(declaration)}, which has no value", name.span)


def declared(name: ast.Name, place: Place) -> tuple[ast.Named, Scope]:
    """The declaration, and the population in which to read it."""
    name = subscripts.member_named(name, place)
    scopes, scope, key = place.compilation.scopes, place.scope, name.id
    if name.owner:
        owner = scopes.base.names.get(name.owner)
        if isinstance(owner, ast.Query) and owner.each:
            return owner, scopes.population(ast.Name(name.id, span=name.span))
        if name.owner in place.compilation.program.unparsed_names:
            raise Reported
        if name.owner == "row":
            hint = 'use it inside `population NAME from "sites.csv" { … }`'
            raise error("`row` has a meaning only in a table of populations", name.span, hint)
        scope = scopes.population(ast.Name(name.owner, span=name.span))
    if found := scope.find(key):
        return found[0], scope
    raise unknown(name, place, scope)


def unknown(name: ast.Name, place: Place, scope: Scope) -> SgaError | Reported:
    if name.id in place.compilation.program.unparsed_names:
        return Reported()
    if series := scope.series(name.id):
        index = series.indexes[0]
        hint = f"write `{series.first}`, or `sum({name.id}[…] for t in {index.name})`"
        return error(f"`{name.id}` has a value for each member of `{index.name}`", name.span, hint)
    scopes = place.compilation.scopes.by_name.values()
    elsewhere = [s.name for s in scopes if name.id in s.names or name.id in s.indexed]
    if elsewhere:
        hint = (
            f"declare it at the top level, ask `in {elsewhere[0]}`, "
            f"or write `{elsewhere[0]}.{name.id}`"
        )
        return error(
            f"`{name.id}` is declared in `{elsewhere[0]}`, not in `{scope.name}`", name.span, hint
        )
    known = [
        *{each.stated_name: 0 for each in scope.visible().values()},
        *place.bound,
        *(SUPPORT_WORDS if place.in_support else ()),
    ]
    similar = did_you_mean(name.id, known)
    hint = similar or "declare it with `param`, `node` or `assume`"
    if name.id.lower() in ("true", "false"):
        hint = f"write `{name.id.lower()}`"
    elif place.in_support and not similar:
        hint = f"write a number such as 0.7, or one of {', '.join(SUPPORT_WORDS)}"
    return error(f"`{name.id}` is not declared", name.span, hint)


def node_named(expr: ast.Expr, place: Place) -> ast.Node:
    expr, place = unwrapped(expr, place)
    if not isinstance(expr, ast.Name) or expr.owner:
        raise error("the name of a node is needed here", expr.span)
    declaration = declared(expr, place)[0]
    if not isinstance(declaration, ast.Node):
        hint = "to try a value of a parameter or an assumption, use `--fix`"
        raise error(f"`{expr.id}` is {kind_of(declaration)}, not a node", expr.span, hint)
    place.compilation.used.add(declaration.name.span)
    return declaration


def node_or_series(name: ast.Name, place: Place) -> ast.Node:
    """An end of an edge may be a whole series, for which its first member then stands."""
    first = name if name.subscripts else replace(name, id=place.scope.members(name.id)[0])
    return node_named(first, place)


def unwrapped(expr: ast.Expr, place: Place) -> tuple[ast.Expr, Place]:
    """What an argument of a function was given as."""
    while isinstance(expr, ast.Name) and not expr.owner and not expr.subscripts:
        bound = place.bound.get(expr.id)
        if not isinstance(bound, Argument):
            break
        same = bound.place.frame is place.frame
        expr, place = bound.expr, bound.place if same else bound.place.but(frame=place.frame)
    return expr, place


def _argument(argument: Argument, place: Place) -> Vertex:
    key = place.kind, place.settings, place.frame
    if key not in argument.values:
        used = argument.place.but(
            kind=place.kind, settings=place.settings, in_branch=place.in_branch, frame=place.frame
        )
        argument.values[key] = expressions.lower(argument.expr, used)
    return argument.values[key]


def _node(name: ast.Name, place: Place) -> Vertex:
    if name.owner:
        hint = f"ask a query `in {name.owner}`, and use that query here"
        raise error("the units of one population cannot read another's nodes", name.span, hint)
    if place.frame and place.kind in ("equation", "units"):
        raise Unfit
    if place.kind == "equation":
        place.parents.setdefault(name.id, name)
        return nodes.placeholder(name.id)
    if place.kind == "world":
        hint = f"to use its average, write `query q = E({name.id})`; or declare this as a `node`"
        raise error(f"`{name.id}` is a node, which varies from unit to unit", name.span, hint)
    if place.kind == "query":
        hint = f"average it: write `E({name.id})` or `P(…)` around it"
        raise error(
            f"`{name.id}` varies from unit to unit, but a query is one number", name.span, hint
        )
    note_named(name, place)
    value = nodes.value_under(place.compilation, place.scope, name.id, place.settings)
    return value if place.in_branch else place.compilation.guard(value)


def note_named(node: ast.Name, place: Place) -> None:
    place.compilation.nodes_named += 1
    if place.trace:
        place.trace.named.add(node.id)
    if asker := place.unplaced:
        first = " ".join(asker.span.text.split()[:1])
        others = list(place.compilation.scopes.by_name)[:4]
        hint = "write " + " or ".join(
            f"`{first} {asker.name.id} in {other}`" for other in others[::-1]
        )
        message = "this file has several populations: say in which the nodes are read"
        place.compilation.problems.add(*error(message, asker.name.span, hint).diagnostics)


def labels_of(expr: ast.Expr, place: Place) -> tuple[str, ...]:
    """The levels or alternatives of what `expr` names, if it has any."""
    while True:
        expr, place = unwrapped(expr, place)
        if not isinstance(expr, ast.Under):
            break
        expr = expr.subject
    if not isinstance(expr, ast.Name):
        return ()
    if bound := place.bound.get(expr.id):
        index = bound.index if isinstance(bound, Position | Along) else None
        return index.labels if index and index.first is None else ()
    scope = place.compilation.scopes.by_name.get(expr.owner or "", place.scope)
    match scope.stated(expr.id):
        case ast.Node() as node:
            return attributes.levels(node)
        case ast.Choice() as choice:
            return attributes.alternatives(choice)
    return ()


def check_labels(expr: ast.Expr, labels: tuple[str, ...], place: Place) -> None:
    """Levels are held by position, so they can pass only between nodes that list them alike."""
    branches = [expr]
    for branch in branches:
        if isinstance(branch, ast.If):
            branches += branch.then, branch.otherwise
        elif (own := labels_of(branch, place)) and labels and own != labels:
            message = f"`{branch.span.text}` is one of {', '.join(own)}, not of {', '.join(labels)}"
            raise error(message, branch.span, "list the same levels in the same order, or use `if`")


def among(expr: ast.Expr, labels: tuple[str, ...], place: Place) -> Vertex:
    """`expr`, where it may be one of `labels`."""
    if not labels:
        return expressions.lower(expr, place)
    check_labels(expr, labels, place)
    expr, inner = unwrapped(expr, place)
    place = inner.but(kind=place.kind, settings=place.settings, in_branch=place.in_branch)
    if (
        isinstance(expr, ast.Name)
        and not expr.owner
        and expr.id not in labels
        and not place.scope.stated(expr.id)
        and expr.id not in place.bound
    ):
        hint = did_you_mean(expr.id, labels) or f"write one of {', '.join(labels)}"
        raise error(f"`{expr.id}` is not one of {', '.join(labels)}", expr.span, hint)
    if isinstance(expr, ast.Text):
        if expr.value not in labels:
            hint = did_you_mean(expr.value, labels) or f"write one of {', '.join(labels)}"
            raise error(f"`{expr.value}` is not one of {', '.join(labels)}", expr.span, hint)
        return build.const(labels.index(expr.value))
    if isinstance(expr, ast.Number | ast.Truth):
        raise error(
            "this takes a name, not a number", expr.span, f"write one of {', '.join(labels)}"
        )
    codes = {label: build.const(code) for code, label in enumerate(labels)}
    return expressions.lower(expr, place.but(bound={**place.bound, **codes}))


def check_comparison(comparison: ast.Compare, left: Vertex, right: Vertex, place: Place) -> None:
    if (
        comparison.op == "=="
        and place.kind == "units"
        and not place.frame
        and left.unit != right.unit
        and is_continuous(left if left.unit else right)
    ):
        sides = comparison.left.span.text, comparison.right.span.text
        hint = f"to observe it exactly, write `| {sides[0]} = {sides[1]}`; or give a range with `<`"
        raise error("no unit has exactly one value of a continuous node", comparison.span, hint)


def is_claim(expr: ast.Expr, place: Place) -> bool:
    """Whether `expr`, which has been lowered, is true or false rather than a number."""
    expr, place = unwrapped(expr, place)
    while isinstance(expr, ast.If):
        if not is_claim(expr.then, place):
            return False
        expr = expr.otherwise
    match expr:
        case ast.Compare() | ast.Truth() | ast.Arrow() | ast.Unary(op="not"):
            return True
        case ast.Chain(ops=ops):
            return ops[0] in ("and", "or")
        case ast.Call(function=function, arguments=arguments):
            if (definition := place.compilation.scopes.functions.get(function.id)) is None:
                return function.id == "affects"
            pairs = zip(definition.parameters, arguments, strict=True)
            bound = {parameter.id: Argument(value, place) for parameter, value in pairs}
            return is_claim(definition.body, place.but(bound=bound))
        case ast.Name(subscripts=[_, *_]):
            try:
                return is_claim(subscripts.member_named(expr, place), place)
            except (SgaError, Reported):  # it stands in a branch that is not taken
                return True
        case ast.Name() if expr.owner != "row" and (expr.owner or place.scope.find(expr.id)):
            declaration, scope = declared(expr, place)
            if isinstance(declaration, ast.Query):
                return queries.query_of(place.compilation, declaration, scope).claim
            if isinstance(declaration, ast.Param) and declaration.form == "=":
                value = inputs.input_of(place.compilation, scope, declaration).value
                return value.binary and is_claim(
                    declaration.value, Place(place.compilation, scope).within(declaration)
                )
            return isinstance(declaration, ast.Assume)
    return False
