"""The named effects and probabilities of causation, and `affects`."""

from __future__ import annotations

from functools import cache
from typing import Any

from sgalang.compile import attributes, calls, expressions, names, nodes
from sgalang.compile.context import Argument, Place
from sgalang.diagnostics import SgaError, Source, Span, error
from sgalang.symbolic import build
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast
from sgalang.syntax.parser import parse

_DEFINITIONS = """
def ate(X, Y) = E(Y[X=1] - Y[X=0])
def att(X, Y) = E(Y[X=1] - Y[X=0] | X == 1)
def nde(X, M, Y) = E(Y[X=1, M=M[X=0]] - Y[X=0])
def nie(X, M, Y) = E(Y[X=0, M=M[X=1]] - Y[X=0])
def pn(X, Y) = P(Y[X=0] == 0 | X == 1, Y == 1)
def ps(X, Y) = P(Y[X=1] == 1 | X == 0, Y == 0)
def pns(X, Y) = P(Y[X=1] == 1 and Y[X=0] == 0)
"""
EFFECTS = ("ate", "att", "nde", "nie", "pn", "ps", "pns")
NAMES = (*EFFECTS, "affects")


@cache
def _definitions() -> dict[str, ast.Def]:
    declarations, _ = parse(Source("<built in>", _DEFINITIONS))
    return {each.name.id: each for each in declarations if isinstance(each, ast.Def)}


def _placed(part: Any, span: Span) -> Any:
    """A built-in definition as if written at `span`, so that errors point at the user's call."""
    if isinstance(part, tuple):
        return tuple(_placed(each, span) for each in part)
    if isinstance(part, ast.Syntax):
        return type(part)(
            **{key: _placed(v, span) for key, v in vars(part).items()} | {"span": span}
        )
    return part


def definition_for(call: ast.Call) -> ast.Def:
    definition: ast.Def = _placed(_definitions()[call.function.id], call.span)
    return definition


def lower_shorthand(call: ast.Call, place: Place) -> Vertex:
    name = call.function.id
    if name == "affects":
        return _affects(call, place)
    definition = definition_for(call)
    calls.check_count(call, *(parameter.id for parameter in definition.parameters))
    _check_roles(call, place)
    pairs = zip(definition.parameters, call.arguments, strict=True)
    return expressions.lower(
        definition.body, place.but(bound={p.id: Argument(value, place) for p, value in pairs})
    )


def _check_roles(call: ast.Call, place: Place) -> None:
    name, (*causes, outcome) = call.function.id, call.arguments
    checked = [*causes, outcome] if name[0] == "p" or isinstance(outcome, ast.Name) else causes
    found = place.compilation.problems.each(checked, lambda each: names.node_named(each, place))

    def unfit(node: ast.Node, written: ast.Expr) -> SgaError:
        hint = "write it out, as in `E(Y[X=high] - Y[X=low])`"
        return error(
            f"`{name}` compares 1 with 0, but `{node.name.id}` takes other values",
            written.span,
            hint,
        )

    if attributes.levels(found[0]):
        raise unfit(found[0], causes[0])
    for node, written in zip(found, checked, strict=True):
        if node.value and (name[0] == "p" or (name == "att" and node is found[0])):
            values = nodes.built(place.compilation, place.scope, node.name.id).node.values
            if values is None or not {0, 1} <= set(values) or (name[0] == "p" and len(values) > 2):
                raise unfit(node, written)


def _affects(call: ast.Call, place: Place) -> Vertex:
    calls.check_count(call, "X", "Y")
    compilation = place.compilation
    cause, effect = compilation.problems.each(
        call.arguments, lambda e: names.node_named(e, place).name
    )
    names.note_named(effect, place.but(trace=None))
    reached = {cause.id: build.ONE}
    for each in nodes.ancestors(compilation, place.scope, [effect.id], reached):
        links = each.mechanism.links
        paths = [
            build.mul(reached[parent], links[parent].holds) if parent in links else reached[parent]
            for parent in each.mechanism.parents
        ]
        reached[each.node.name] = build.disjunction(paths)
    return reached[effect.id]
