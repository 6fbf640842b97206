"""Evidence, requirements and published figures, as weights on worlds."""

from __future__ import annotations

from dataclasses import replace

from sgalang.compile import attributes, distributions, expressions, names, queries
from sgalang.compile.context import Compilation, Place, asking
from sgalang.compile.scopes import Scope, kind_of
from sgalang.diagnostics import error
from sgalang.model import Factor, Observation
from sgalang.symbolic import build, domains
from sgalang.symbolic.distribution import Distribution
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast


def chance_of_report(
    declaration: ast.Evidence | ast.Plan, on: ast.Name | ast.Arrow, place: Place
) -> Vertex:
    """The chance, in each world, that such a report comes in."""
    if isinstance(on, ast.Name) and not isinstance(
        subject := names.declared(on, place)[0], ast.Assume
    ):
        hint = "for a figure, write `observe name = 41 ~ normal(…, 12)`"
        if isinstance(subject, ast.Choice):
            hint = f"declare `assume it support {on.id} == …`, and put the report on that"
        raise error(
            f"`{on.id}` is {kind_of(subject)}, but a report is on an assumption", on.span, hint
        )
    holds = expressions.lower(on, place)

    def chance(key: str) -> Vertex | None:
        stated = attributes.single(declaration, key)
        return (
            expressions.within(stated, place, domains.PROBABILITY, f"`{key}`") if stated else None
        )

    if_true, if_false = chance("if_true"), chance("if_false")
    if stated := attributes.single(declaration, "ratio"):
        if if_true or if_false:
            raise error(
                "`ratio` stands for `if_true` and `if_false`", stated.span, "give one or the other"
            )
        ratio = expressions.within(stated, place, domains.NOT_NEGATIVE, "`ratio`")
        if_false = build.recip(build.add(build.ONE, ratio))
        if_true = build.mul(ratio, if_false)
    if if_true is None or if_false is None:
        hint = "write `{ if_true: 0.8; if_false: 0.2 }`, or `{ ratio: 4 }`"
        raise error("say how likely this report is either way", declaration.name.span, hint)
    sound = build.mul(chance("reliability") or build.ONE, chance("relevance") or build.ONE)
    otherwise = chance("otherwise") or build.weighted([(0.5, if_true), (0.5, if_false)])
    informed = build.mul(sound, build.select(holds, if_true, if_false))
    return build.add(informed, build.mul(build.negation(sound), otherwise))


def lower_evidence(compilation: Compilation, scope: Scope, declaration: ast.Evidence) -> Factor:
    place = Place(compilation, scope)
    expressions.notes_of(declaration, place)
    inherited = scope.parent and scope.parent.find(declaration.name.id)
    if inherited and isinstance(inherited[0], ast.Evidence):
        subject = expressions.lower(inherited[0].on, Place(compilation, inherited[1]))
        if subject is expressions.lower(declaration.on, place):
            hint = f"give `{scope.name}` its own assumption; or, for a second report, another name"
            raise error(
                "this overrides a report on an assumption that is shared",
                declaration.name.span,
                hint,
            )
    value = chance_of_report(declaration, declaration.on, place)
    return Factor(scope.qualified(declaration.name.id), "evidence", value, declaration)


def lower_requirement(compilation: Compilation, scope: Scope, declaration: ast.Require) -> Factor:
    value = expressions.truth(declaration.condition, Place(compilation, scope))
    name = f"require {declaration.condition.span.text}"
    return Factor(name, "require", queries.determined(value, declaration, "`require`"), declaration)


def lower_likelihood(expr: ast.Expr, place: Place) -> Distribution:
    """The distribution of a figure that has been, or may be, observed."""
    likelihood = distributions.lower_distribution(expr, place)
    parameters = [queries.determined(p, expr, "an observation") for p in likelihood.parameters]
    if likelihood.family.name in ("normal", "lognormal") and isinstance(expr, ast.Call):
        spread = expr.arguments[-1]
        parameters[1] = expressions.demanded(
            parameters[1], spread, place, domains.POSITIVE, "a standard error"
        )
    return Distribution(likelihood.family, tuple(parameters))


def lower_observation(
    compilation: Compilation, declaration: ast.Observe, scope: Scope
) -> tuple[Observation, Factor]:
    place = asking(compilation, declaration, scope)
    name = f"{declaration.name.id}.{scope.name}" if declaration.each else declaration.name.id
    value = expressions.constant(declaration.value, place, "an observed figure")
    likelihood = lower_likelihood(declaration.likelihood, place)
    low, high = likelihood.family.ends(likelihood.parameters)
    if not round(low, 200) <= value <= round(high, 15) or (
        likelihood.family.whole and not value.is_integer()
    ):
        raise error(f"this distribution never gives {value:g}", declaration.value.span)
    factor = Factor(
        name, "observe", likelihood.log_density(build.const(value)), declaration, log=True
    )
    notes = expressions.notes_of(declaration, place)
    if declaration.each and notes.label:
        notes = replace(notes, label=f"{notes.label}: {scope.name}")
    return Observation(name, value, likelihood, declaration, notes), factor
