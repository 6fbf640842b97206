"""Distributions that are stated by a range or by figures, and not by a family's own arguments."""

from __future__ import annotations

import itertools
import math
from statistics import NormalDist

from sgalang.compile import attributes, distributions, expressions
from sgalang.compile.context import Place
from sgalang.compile.fitting import FITTED, Statement, fit, fit_truncated, level_named
from sgalang.diagnostics import SgaError, error, warning
from sgalang.symbolic import build, domains
from sgalang.symbolic.build import const
from sgalang.symbolic.compound_families import OPEN_END, through_percentiles
from sgalang.symbolic.distribution import Distribution
from sgalang.symbolic.families import BETA, EXPONENTIAL, LOGNORMAL, NORMAL, Family
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast

_NOTABLE_CHANCE = 0.005  # of passing 100%


def standard_error(interval: ast.Expr, place: Place) -> Vertex:
    if not isinstance(interval, ast.Range) or interval.level is None:
        hint = "write it as published, with its level: `se(17 to 65 at 95%)`"
        raise error("`se` takes a confidence interval and its level", interval.span, hint)
    return from_range(NORMAL, interval, place).parameters[1]


def range_in(expr: ast.Expr) -> ast.Range | None:
    """That of `1 to 5`, or of `gamma(1 to 5)`."""
    inner = expr.arguments[0] if isinstance(expr, ast.Call) and len(expr.arguments) == 1 else expr
    return inner if isinstance(inner, ast.Range) else None


def states_percentiles(expr: ast.Expr) -> bool:
    arguments = expr.arguments if isinstance(expr, ast.Call) else ()
    return range_in(expr) is not None or any(
        level_named(each.name.id)
        if isinstance(each, ast.Setting)
        else states_percentiles(each.value)
        for each in arguments
        if isinstance(each, ast.Setting | ast.Weighted)
    )


def named_arguments(call: ast.Call) -> dict[str, ast.Setting]:
    named: dict[str, ast.Setting] = {}
    for argument in call.arguments:
        if not isinstance(argument, ast.Setting):
            hint = attributes.comma_hint(call.span) or "write each as `name=value`"
            raise error("this argument needs a name", argument.span, hint)
        if named.setdefault(argument.name.id, argument) is not argument:
            raise error(f"`{argument.name.id}` is already given", argument.span)
    return named


def from_range(family: Family, stated: ast.Range, place: Place) -> Distribution:
    tail, ends = _tail(stated, place), (stated.low, stated.high)
    written = ", ".join(end.span.text for end in ends)
    if family not in FITTED:
        arguments = written if family.name.endswith("uniform") else _signature(family)
        hint = f"write `{family.name}({arguments})`"
        raise error(f"`{family.name}` cannot be fitted to a range", stated.span, hint)
    low, high = expressions.lower_all(ends, place)
    if family is not NORMAL and low.constant and not low.data > 0:
        hint = f"for values of either sign, write `normal({stated.span.text})`"
        hint += f"; for hard limits, `uniform({written})`"
        raise error(f"both ends of a {family.name} range must be above 0", stated.span, hint)
    high = distributions.not_below(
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
    return from_figures(family, stated, place)


def from_figures(family: Family, expr: ast.Expr, place: Place) -> Distribution:
    own = f"write `{family.name}({_signature(family)})`"
    if family not in (*FITTED, EXPONENTIAL):
        raise error(f"`{family.name}` cannot be fitted to these", expr.span, own)
    statements = _statements(expr, place, family)
    _check_signs(family, expr, statements)
    if family is EXPONENTIAL:
        if len(statements) != 1:
            raise error("`exponential` is fitted to one figure", expr.span, own)
        [(what, value)] = statements
        mean = value if isinstance(what, str) else -value / math.log1p(-what)
        return Distribution(family, (const(mean),))
    if len(statements) != 2:
        hint = "give two of `mean`, `median`, `sd` and `pNN`; for more, use `percentiles(…)`"
        raise error(
            f"`{family.name}` is fitted to two figures, not {len(statements)}", expr.span, hint
        )
    if (parameters := fit(family, *statements)) is None:
        hint = "check their order, and that they are not too far apart"
        if family is BETA and any(what == "sd" for what, _ in statements):
            hint = "the sd is too large for values from 0 to 1: give a smaller one"
        raise error(f"no {family.name} distribution has these figures", expr.span, hint)
    return Distribution(family, tuple(map(const, parameters)))


def from_percentiles(call: ast.Call, place: Place) -> Distribution:
    statements = _statements(call, place)
    points = sorted((what, value) for what, value in statements if isinstance(what, float))
    if len(points) < max(2, len(statements)):
        hint = "write, for example, `percentiles(p5=30, p50=125, p95=900)`"
        raise error(
            "`percentiles` takes two or more percentiles, and nothing else", call.span, hint
        )
    if any(a[0] == b[0] or a[1] >= b[1] for a, b in itertools.pairwise(points)):
        raise error("each higher percentile must have a higher value", call.span)
    return Distribution(through_percentiles(tuple(points)), ())


def refitted(
    plain: Distribution, expr: ast.Expr, low: Vertex, high: Vertex, place: Place
) -> Distribution:
    """In place of `plain`, the distribution that has the stated figures once it is truncated."""
    family = plain.family
    least, most = family.ends(plain.parameters)
    if low.high <= least and min(most, OPEN_END) <= high.low:
        return plain
    if not all(each.constant for each in (low, high, *plain.parameters)):
        arguments = "the family's own arguments"
        hint = f"write numbers; or give {arguments}, which are cut as they stand"
        hint += f": `{written}`" if (written := plain.describe()) else ""
        message = "these figures can hold after `min` and `max` only if all are constants"
        raise error(message, expr.span, hint)
    statements = tuple(_statements(expr, place))
    for what, value in statements:
        if what != "sd" and not low.data < value < high.data:
            key = "min" if value <= low.data else "max"
            raise _not_when_cut(f"`{key}` leaves no values beyond the stated {value:g}", expr)
    if family.name == "percentiles":
        limits = [(0.0, low.data)] * (low.data > max(least, -OPEN_END))
        limits += [(1.0, high.data)] * (high.data < OPEN_END)
        return Distribution(through_percentiles(tuple(sorted([*family.parts, *limits]))), ())
    start = tuple(parameter.data for parameter in plain.parameters)
    if (parameters := fit_truncated(family, start, statements, low.data, high.data)) is None:
        message = f"no {family.name} distribution has these figures once `min` and `max` cut it"
        raise _not_when_cut(message, expr)
    return Distribution(family, tuple(map(const, parameters)))


def warn_past_100_percent(distribution: Distribution, expr: ast.Expr, place: Place) -> None:
    """Figures that are all percentages up to 100% most likely describe a share."""
    if stated := range_in(expr):
        figures = [stated.low, stated.high]
    else:
        arguments = expr.arguments if isinstance(expr, ast.Call) else ()
        figures = [each.value for each in arguments if isinstance(each, ast.Setting)]
    shares = [f.value for f in figures if isinstance(f, ast.Number) and f.span.text.endswith("%")]
    if not shares or len(shares) < len(figures) or max(shares) > 1:
        return
    beyond = build.negation(build.cdf(distribution.family, build.ONE, *distribution.parameters))
    if beyond.constant and beyond.data >= _NOTABLE_CHANCE:
        inside = stated.span.text if stated else expr.span.text.partition("(")[2][:-1]
        hint = f"for a share, write `beta({inside})`"
        if max(shares) == 1:
            hint = "for a share, use `beta`, with figures below 100%; for hard limits, `uniform`"
        elif len(shares) != 2:
            hint = "for a share, add `{ max: 100% }`, or use `beta`"
        message = f"{100 * beyond.data:.2g}% of this distribution lies above 100%"
        place.compilation.problems.add(warning(message, expr.span, hint))


def _not_when_cut(message: str, expr: ast.Expr) -> SgaError:
    hint = (
        "for a value that is never negative, use `lognormal` or `gamma`, with figures above 0;\n"
        "for hard limits, `uniform` or `pert`; or move the limit further from the figures"
    )
    return error(message, expr.span, hint)


def _signature(family: Family) -> str:
    return ", ".join(parameter for parameter, _ in family.parameters)


def _tail(stated: ast.Range, place: Place) -> float:
    if not stated.level:
        return (1 - 0.9) / 2
    level = expressions.constant(stated.level, place, "the level", domains.OPEN_PROBABILITY)
    return (1 - level) / 2


def _statements(expr: ast.Expr, place: Place, family: Family | None = None) -> list[Statement]:
    if stated := range_in(expr):
        subject = f"an end of a {family.name} range" if family else "an end of this range"
        low, high = (expressions.constant(end, place, subject) for end in (stated.low, stated.high))
        return [(tail := _tail(stated, place), low), (1 - tail, high)]
    assert isinstance(expr, ast.Call)
    statements: list[Statement] = []
    for name, argument in named_arguments(expr).items():
        if name not in ("mean", "sd") and not level_named(name):
            hint = "write `mean`, `median`, `sd`, or a percentile such as `p5` or `p97_5`"
            if family:
                hint += f";\nor all the family's own arguments: `{_signature(family)}`"
            raise error(f"`{name}` is not something to fit to", argument.name.span, hint)
        value = expressions.constant(argument.value, place, f"`{name}`")
        statements.append((level_named(name) or ("mean" if name == "mean" else "sd"), value))
    return statements


def _check_signs(family: Family, expr: ast.Expr, statements: list[Statement]) -> None:
    for what, value in statements:
        name = what if isinstance(what, str) else "percentiles"
        if what == "sd" and value <= 0:
            raise error(f"the sd must be above 0, but is {value:g}", expr.span)
        if family is not NORMAL and value <= 0:
            hint = (
                "for values of either sign, use `normal`;\n"
                "for a sure loss, state its size here and subtract it where it is used"
            )
            message = f"the {name} of a {family.name} distribution must be above 0, not {value:g}"
            raise error(message, expr.span, hint)
        if family is BETA and value >= 1:
            hint = f"for a percentage, write {value:g}%" if 1 < value < 100 else ""
            message = f"the {name} of a beta distribution must be below 1, not {value:g}"
            raise error(message, expr.span, hint)
