"""Lower a distribution, however it is stated."""

from __future__ import annotations

import itertools
import math
from statistics import NormalDist

import numpy as np

from sgalang.compile import attributes, calls, expressions
from sgalang.compile.context import Place
from sgalang.compile.fitting import FITTED, Statement, fit, level_named
from sgalang.diagnostics import did_you_mean, error
from sgalang.symbolic import build, compound_families, domains, families
from sgalang.symbolic.build import const
from sgalang.symbolic.distribution import Distribution
from sgalang.symbolic.domains import Demand, Domain
from sgalang.symbolic.families import FAMILIES, LOGNORMAL, NORMAL, Family
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast

NAMES = (*FAMILIES, "discrete", "mixture", "percentiles")


def lower_distribution(expr: ast.Expr, place: Place) -> Distribution:
    if isinstance(expr, ast.Range):
        return _from_range(LOGNORMAL, expr, place)
    if not isinstance(expr, ast.Call) or expr.function.id not in NAMES or expr.given:
        near = isinstance(expr, ast.Call) and did_you_mean(expr.function.id, NAMES)
        hint = "write `in` before an interval" if isinstance(expr, ast.Bracketed) else near
        hint = hint or "write one such as `normal(0, 1)` or `1 to 5`; a formula takes `=`, not `~`"
        raise error("a distribution is needed here", expr.span, hint)
    name, arguments = expr.function.id, expr.arguments
    if name == "discrete":
        return _listed(expr, place)
    if name == "mixture":
        parts, weights = _weighted(expr, place)
        members = [lower_distribution(part, place) for part in parts]
        flat = (
            v for w, member in zip(weights, members, strict=True) for v in (w, *member.parameters)
        )
        return Distribution(
            compound_families.mixture(tuple(m.family for m in members)), tuple(flat)
        )
    if name == "percentiles":
        return _through_percentiles(expr, place)
    family = FAMILIES[name]
    parameters = [parameter for parameter, _ in family.parameters]
    if len(arguments) == 1 and isinstance(arguments[0], ast.Range):
        return _from_range(family, arguments[0], place)
    if any(isinstance(argument, ast.Setting) for argument in arguments):
        named = _named(expr)
        if named.keys() != set(parameters):
            return _from_statements(family, expr, _statements(expr, place))
        arguments = tuple(named[parameter].value for parameter in parameters)
    calls.check_count(expr, *parameters)

    def parameter(pair: tuple[ast.Expr, tuple[str, Domain]]) -> Vertex:
        argument, (title, domain) = pair
        return expressions.within(argument, place, domain, f"the `{title}` of `{name}`")

    values = place.compilation.problems.each(
        zip(arguments, family.parameters, strict=True), parameter
    )
    if name in ("uniform", "triangular", "pert"):
        for at in range(1, len(values)):
            subject = f"`{parameters[at]}` less `{parameters[at - 1]}`"
            values[at] = not_below(values[at], values[at - 1], expr, place, subject)
        if name != "uniform":
            values[2] = not_below(
                values[2], values[0], expr, place, "`max` less `min`", strictly=True
            )
    return Distribution(family, tuple(values))


def declared_distribution(declaration: ast.Param | ast.Node, place: Place) -> Distribution:
    """What follows `~`, kept within `min` and `max`."""
    assert declaration.value
    whole = lower_distribution(declaration.value, place)
    stated = [attributes.single(declaration, key) for key in ("min", "max")]
    if not any(stated):
        return whole
    low, high = (
        expressions.lower(expr, place) if expr else const(sign * compound_families.OPEN_END)
        for expr, sign in zip(stated, (-1, 1), strict=True)
    )
    below = const(np.nextafter(low.data, -np.inf)) if low.constant else low
    kept = build.subtract(
        *(build.cdf(whole.family, end, *whole.parameters) for end in (high, below))
    )
    enough = Domain("at least one part in a billion", 1e-9)
    subject = "the part of the distribution that `min` and `max` keep"
    tested = expressions.demanded(kept, declaration.value, place, enough, subject)
    if not tested.constant:
        low = build.check(Demand(enough, subject, declaration.value.span), kept, low)
    return Distribution(compound_families.truncated(whole.family), (low, high, *whole.parameters))


def not_below(
    high: Vertex, low: Vertex, expr: ast.Expr, place: Place, subject: str, strictly: bool = False
) -> Vertex:
    domain = domains.POSITIVE if strictly else domains.NOT_NEGATIVE
    gap = build.subtract(high, low)
    if gap.constant and not place.in_branch and not domain.admits(gap.data):
        hint = attributes.comma_hint(expr.span) or "put the values in rising order"
        raise error(f"{subject} must be {domain.wording}, but is {gap.data:g}", expr.span, hint)
    return build.check(Demand(domain, subject, expr.span), gap, high)


def summing_to_one(chances: list[Vertex], expr: ast.Syntax, what: str) -> list[Vertex]:
    total = build.add(build.ZERO, *chances)
    if not total.constant:
        demand = Demand(domains.ONE, f"the sum of {what}", expr.span)
        return [build.check(demand, total, chance) for chance in chances]
    if not domains.ONE.admits(total.data):
        hint = attributes.comma_hint(expr.span) or "make them sum to 1; a third is exactly `1/3`"
        raise error(f"{what} sum to {total.data:.10g}, not 1", expr.span, hint)
    return chances


def standard_error(interval: ast.Expr, place: Place) -> Vertex:
    if not isinstance(interval, ast.Range) or interval.level is None:
        hint = "write it as published, with its level: `se(17 to 65 at 95%)`"
        raise error("`se` takes a confidence interval and its level", interval.span, hint)
    return _from_range(NORMAL, interval, place).parameters[1]


def _from_range(family: Family, stated: ast.Range, place: Place) -> Distribution:
    level = 0.9
    if stated.level:
        level = expressions.constant(stated.level, place, "the level", domains.OPEN_PROBABILITY)
    tail, ends = (1 - level) / 2, (stated.low, stated.high)
    written = ", ".join(end.span.text for end in ends)
    if family.name not in FITTED:
        form = f"uniform({written})" if family.name == "uniform" else None
        hint = f"write `{form or f'{family.name}({_signature(family)})'}`"
        raise error(f"`{family.name}` cannot be fitted to a range", stated.span, hint)
    low, high = expressions.lower_all(ends, place)
    if family is not NORMAL and low.constant and not low.data > 0:
        hint = f"for values of either sign, write `normal({stated.span.text})`"
        hint += f"; for hard limits, `uniform({written})`"
        raise error(f"both ends of a {family.name} range must be above 0", stated.span, hint)
    high = not_below(
        high, low, stated, place, "the high end of a range less its low", strictly=True
    )
    if family is LOGNORMAL:
        low, high = (
            build.call("log", expressions.demanded(value, end, place, domains.POSITIVE, "an end"))
            for value, end in zip((low, high), ends, strict=True)
        )
    if family in (NORMAL, LOGNORMAL):
        width = 0.5 / NormalDist().inv_cdf(1 - tail)
        middle = build.weighted([(0.5, low), (0.5, high)])
        return Distribution(family, (middle, build.weighted([(width, high), (-width, low)])))
    first, last = (
        expressions.constant(end, place, f"an end of a {family.name} range") for end in ends
    )
    return _from_statements(family, stated, [(tail, first), (1 - tail, last)])


def _signature(family: Family) -> str:
    return ", ".join(parameter for parameter, _ in family.parameters)


def _named(call: ast.Call) -> dict[str, ast.Setting]:
    named: dict[str, ast.Setting] = {}
    for argument in call.arguments:
        if not isinstance(argument, ast.Setting):
            hint = attributes.comma_hint(call.span) or "write each as `name=value`"
            raise error("this argument needs a name", argument.span, hint)
        if named.setdefault(argument.name.id, argument) is not argument:
            raise error(f"`{argument.name.id}` is already given", argument.span)
    return named


def _statements(call: ast.Call, place: Place) -> list[Statement]:
    statements: list[Statement] = []
    for name, argument in _named(call).items():
        value = expressions.constant(argument.value, place, f"`{name}`")
        if name == "mean" or name == "sd":
            statements.append(("mean" if name == "mean" else "sd", value))
        elif level := level_named(name):
            statements.append((level, value))
        else:
            hint = (
                "write `mean`, `median`, `sd`, or a percentile such as `p5` or `p97_5`;\n"
                "the family's own arguments go in order, with no names"
            )
            raise error(f"`{name}` is not something to fit to", argument.name.span, hint)
    return statements


def _from_statements(family: Family, expr: ast.Expr, statements: list[Statement]) -> Distribution:
    if family is families.EXPONENTIAL and len(statements) == 1 and statements[0][1] > 0:
        [(what, value)] = statements
        return Distribution(
            family, (const(value if isinstance(what, str) else -value / math.log1p(-what)),)
        )
    if family.name not in FITTED:
        hint = f"write `{family.name}({_signature(family)})`"
        raise error(f"`{family.name}` cannot be fitted to these", expr.span, hint)
    if len(statements) != 2:
        hint = "give two of `mean`, `median`, `sd` and `pNN`; for more, use `percentiles(…)`"
        raise error(
            f"`{family.name}` is fitted to two figures, not {len(statements)}", expr.span, hint
        )
    if (parameters := fit(family, *statements)) is None:
        hint = "check their order" + (
            ", and that all lie between 0 and 1" * (family.name == "beta")
        )
        raise error(f"no {family.name} distribution has these figures", expr.span, hint)
    return Distribution(family, tuple(map(const, parameters)))


def _through_percentiles(call: ast.Call, place: Place) -> Distribution:
    statements = _statements(call, place)
    points = sorted((what, value) for what, value in statements if isinstance(what, float))
    if len(points) < max(2, len(statements)):
        hint = "write, for example, `percentiles(p5=30, p50=125, p95=900)`"
        raise error(
            "`percentiles` takes two or more percentiles, and nothing else", call.span, hint
        )
    if any(a[0] == b[0] or a[1] >= b[1] for a, b in itertools.pairwise(points)):
        raise error("each higher percentile must have a higher value", call.span)
    return Distribution(compound_families.through_percentiles(tuple(points)), ())


def _weighted(call: ast.Call, place: Place) -> tuple[list[ast.Expr], list[Vertex]]:
    parts, weights = [], []
    for argument in call.arguments:
        if not isinstance(argument, ast.Weighted):
            hint = attributes.comma_hint(call.span) or f"write `{argument.span.text}: 0.5`"
            raise error("this needs a weight", argument.span, hint)
        parts.append(argument.value)
        weights.append(expressions.within(argument.weight, place, domains.PROBABILITY, "a weight"))
    return parts, summing_to_one(weights, call, "the weights")


def _listed(call: ast.Call, place: Place) -> Distribution:
    parts, weights = _weighted(call, place)
    chances: dict[float, list[Vertex]] = {}
    for part, weight in zip(parts, weights, strict=True):
        chances.setdefault(expressions.constant(part, place, "a listed value"), []).append(weight)
    values = tuple(sorted(chances))
    return Distribution(
        compound_families.listed(values), tuple(build.add(*chances[v]) for v in values)
    )
