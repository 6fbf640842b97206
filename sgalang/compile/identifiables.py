"""Lowers an `identify` to a quantity: arithmetic on averages of counterfactual variables."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any

from sgalang.compile import attributes, calls, expressions, populations, shorthands
from sgalang.compile.context import Compilation, Place
from sgalang.diagnostics import Span, did_you_mean, error
from sgalang.model import Population
from sgalang.model.quantity import Average, Fact, Identifiable, Quantity, Variable, under
from sgalang.model.trees import ONE_ARGUMENT, Apply, Tree, apply, is_event, leaves
from sgalang.records import record
from sgalang.symbolic.domains import ANY
from sgalang.syntax import ast

MAX_PARTS = 200
_FORMS = (
    "ask for `P(Y | do(X))`, `E(Y[X=1] | Z == 1)`, one of "
    + ", ".join(f"`{name}`" for name in shorthands.EFFECTS)
    + ", or arithmetic on these"
)

World = Mapping[str, Tree[Variable] | None]


def lower_identify(compilation: Compilation, declaration: ast.Identify) -> Identifiable:
    scope, span = compilation.scopes.population(declaration.population), declaration.value.span
    reader = _Reader(populations.population_of(compilation, scope), Place(compilation, scope))
    asked = reader.quantity(_written_out(declaration.value, compilation, span))
    if isinstance(asked, float):
        raise error("this is the same number whatever the data", span, _FORMS)
    regress = attributes.flag(declaration, "regression")
    return Identifiable(declaration.name.id, declaration, scope.name, asked, regress)


def _written_out(expr: ast.Expr, compilation: Compilation, span: Span) -> ast.Expr:
    """With each call of one of the file's functions replaced by its body."""
    parts, functions = count(), compilation.scopes.functions

    def expanded(part: ast.Syntax) -> ast.Syntax | None:
        if next(parts) > MAX_PARTS:
            raise error(f"this question has over {MAX_PARTS} parts", span, "split it into several")
        if not isinstance(part, ast.Call) or part.given or part.function.id not in functions:
            return None
        compilation.used.add(functions[part.function.id].name.span)
        return ast.rewritten(calls.inlined(part, functions[part.function.id]), expanded)

    return ast.rewritten(expr, expanded)


@record()
class _Reader:
    population: Population
    place: Place

    def quantity(self, expr: ast.Expr) -> Quantity:
        match expr:
            case ast.Call(function=ast.Name(id="E" | "P")):
                return self.average(expr)
            case ast.Call(function=ast.Name(id=name)) if name in shorthands.EFFECTS:
                return self.shorthand(expr)
            case ast.Name() | ast.Under():
                if isinstance(value := self.unit(expr, {}), float):
                    return value
                raise error(f"`{expr.span.text}` varies from unit to unit", expr.span, _FORMS)
        result: Quantity = self.arithmetic(expr, self.quantity)
        return result

    def arithmetic(self, expr: ast.Expr, read: Callable[[ast.Expr], Any]) -> Any:
        match expr:
            case ast.Number(value=value) | ast.Truth(value=value):
                result = float(value)
            case ast.Unary(op="-"):
                result = apply("*", -1.0, read(expr.operand))
            case ast.Unary():
                result = apply("not", read(expr.operand))
            case ast.Chain():
                result = read(expr.operands[0])
                for op, operand in zip(expr.ops, expr.operands[1:], strict=True):
                    result = apply(op, result, read(operand))
            case ast.Power():
                result = apply("^", read(expr.base), read(expr.exponent))
            case ast.If():
                result = apply("if", *map(read, (expr.condition, expr.then, expr.otherwise)))
            case ast.Compare():
                result = apply(expr.op, read(expr.left), read(expr.right))
            case ast.Call(ast.Name(id=name), (argument,), ()) if name in ONE_ARGUMENT:
                result = apply(name, read(argument))
            case ast.Call(ast.Name(id="min" | "max" as name), (_, _, *_), ()):
                result = apply(name, *map(read, expr.arguments))
            case ast.Call(ast.Name(id="clip"), (value, low, high), ()):
                result = apply("min", apply("max", read(value), read(low)), read(high))
            case _:
                raise error(f"`identify` cannot ask for `{expr.span.text}`", expr.span, _FORMS)
        if isinstance(result, float) and not math.isfinite(result):
            raise error(f"`{expr.span.text}` is not a finite number", expr.span)
        return result

    def shorthand(self, call: ast.Call) -> Quantity:
        name = call.function.id
        definition = shorthands.definition_for(call)
        form = ", ".join(parameter.id for parameter in definition.parameters)
        nodes = [self.node(argument) for argument in call.arguments]
        if call.given or not len(nodes) == len(set(nodes)) == len(form.split()):
            raise error(
                f"`{name}` takes {len(form.split())} different nodes and no condition",
                call.span,
                f"write `{name}({form})`, or in full, as in `E(Y[X=1] - Y[X=0] | Z == 1)`",
            )
        if self.population.nodes[nodes[0]].levels:
            hint = "write it out, as in `E(Y[X=high] - Y[X=low])`"
            message = f"`{name}` compares 1 with 0, but `{nodes[0]}` has named levels"
            raise error(message, call.arguments[0].span, hint)
        return self.quantity(calls.inlined(call, definition))

    def average(self, call: ast.Call) -> Quantity:
        interventions = [part for part in call.given if _is_do(part)]
        settings = (s for do in interventions if isinstance(do, ast.Call) for s in do.arguments)
        world = self.world(settings, {})
        given, condition = self.facts((part for part in call.given if not _is_do(part)), world)
        if call.function.id == "P" and call.arguments:
            event, value = self.facts(call.arguments, world)
        elif len(call.arguments) == 1:
            event, value = frozenset(), self.unit(call.arguments[0], world)
        else:
            raise error(f"`{call.function.id}` needs one thing to average", call.span, _FORMS)
        unvalued = {variable.node for variable, at in event | given if at is None}
        for node in sorted(unvalued):
            if sum(variable.node == node for variable, _ in (*event, *given)) > 1:
                hint = f"give it values, as in `{node} == 1`"
                raise error(f"`{node}` is named twice here", call.span, hint)
        if condition == 0.0 or len(dict(given)) < len(given):
            raise error("no unit can meet these conditions", call.span)
        if condition == 1.0:
            return _split(value, event, given)
        share = Average(condition, given=given)
        ratio: Quantity = apply("/", _split(value, event, given, condition), share)
        return ratio

    def facts(
        self, parts: Iterable[ast.Expr], world: World
    ) -> tuple[frozenset[Fact], Tree[Variable]]:
        """The parts that give a variable a value or leave it open, and the rest as one event."""
        facts: set[Fact] = set()
        rest: Tree[Variable] = 1.0
        for part in parts:
            if isinstance(part, ast.Setting):
                part = ast.Compare("==", part.name, part.value, span=part.span)
            pending = [self.unit(part, world)]
            if isinstance(pending[0], Variable):
                facts.add((pending[0], None))
                continue
            while pending:
                match tree := pending.pop():
                    case Apply("and", operands):
                        pending += operands
                    case Apply("==", (Variable() as v, float(at)) | (float(at), Variable() as v)):
                        facts.add((v, at))
                    case Apply("not", (Variable() as v,)):
                        facts.add((v, 0.0))
                    case _:
                        event = tree if is_event(tree) else apply("!=", tree, 0.0)
                        rest = event if rest == 1.0 else apply("and", rest, event)
        return frozenset(facts), rest

    def unit(self, expr: ast.Expr, world: World) -> Tree[Variable]:
        result: Tree[Variable]
        match expr:
            case ast.Name() if self.is_parameter(expr):
                result = expressions.constant(expr, self.place, "a parameter in `identify`", ANY)
            case ast.Name():
                node = self.node(expr)
                setting: Tree[Variable] | None = world.get(node, under(node, world))
                if setting is None:
                    hint = f"take `{node}` out of `do`, or out of the rest"
                    raise error(f"`{node}` is both set and asked about", expr.span, hint)
                result = setting
            case ast.Under():
                return self.unit(expr.subject, self.world(expr.settings, world))
            case ast.Compare(op=op, left=left, right=right):
                sides = self.side(left, right, world), self.side(right, left, world)
                result = apply(op, *sides)
            case _:
                result = self.arithmetic(expr, lambda inner: self.unit(inner, world))
        return result

    def side(self, expr: ast.Expr, other: ast.Expr, world: World) -> Tree[Variable]:
        """One side of a comparison or a setting, which may name a level of the other side."""
        while isinstance(other, ast.Under):
            other = other.subject
        node = self.population.nodes.get(other.id) if isinstance(other, ast.Name) else None
        match expr:
            case ast.Name(level) | ast.Text(level) if node and level in node.levels:
                return float(node.levels.index(level))
        value = self.unit(expr, world)
        if (
            node
            and node.levels
            and isinstance(value, float)
            and value not in range(len(node.levels))
        ):
            hint = f"its levels are {', '.join(node.levels)}"
            raise error(f"`{node.name}` is never {value:g}", expr.span, hint)
        return value

    def world(self, settings: Iterable[ast.Expr], outer: World) -> World:
        inner: dict[str, Tree[Variable] | None] = {}
        for setting in settings:
            name = setting.name if isinstance(setting, ast.Setting) else setting
            node = self.node(name)
            if node in inner:
                raise error(f"`{node}` is set twice", name.span, "keep one of the two")
            inner[node] = None
            if isinstance(setting, ast.Setting):
                inner[node] = self.side(setting.value, name, outer)
        return {**outer, **inner}

    def is_parameter(self, name: ast.Name) -> bool:
        found = None if name.owner else self.place.scope.find(name.id)
        return bool(found and isinstance(found[0], ast.Param))

    def node(self, expr: ast.Expr) -> str:
        nodes = self.population.nodes
        if not isinstance(expr, ast.Name) or expr.owner:
            hint = "name a node alone; `identify NAME in POPULATION` says where it is"
            raise error(f"`{expr.span.text}` is not the name of a node", expr.span, hint)
        if expr.id not in nodes:
            known = [*nodes, *(level for node in nodes.values() for level in node.levels)]
            raise error(
                f"`{expr.id}` is not a node of `{self.population.name}`",
                expr.span,
                did_you_mean(expr.id, set(known) - {expr.id})
                or "`identify` takes only nodes, their levels and constants",
            )
        if nodes[expr.id].latent:
            hint = "ask about a measured node, or declare it with `node`"
            raise error(f"`{expr.id}` is latent, so no data can speak of it", expr.span, hint)
        return expr.id


def _is_do(expr: ast.Expr) -> bool:
    return isinstance(expr, ast.Call) and expr.function.id == "do" and not expr.given


def _split(
    value: Tree[Variable],
    event: frozenset[Fact],
    given: frozenset[Fact],
    condition: Tree[Variable] = 1.0,
) -> Quantity:
    """An average of a sum is a sum of averages, each of which may read a world of its own."""
    result: Quantity
    match value:
        case Apply("+" | "-" as op, operands) | Apply(
            "*" as op, (float(), _) | (_, float()) as operands
        ):
            parts = (
                part
                if op == "*" and isinstance(part, float)
                else _split(part, event, given, condition)
                for part in operands
            )
            result = apply(op, *parts)
        case Apply("/", (above, float(below))):
            result = apply("/", _split(above, event, given, condition), below)
        case _:
            weighted = apply("*", value, condition)
            result = Average(weighted, event, given) if event or any(leaves(weighted)) else weighted
    return result
