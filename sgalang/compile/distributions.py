"""Lower a distribution, however it is stated."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial

import numpy as np

from sgalang.compile import attributes, calls, expressions, stated_figures
from sgalang.compile.context import Place
from sgalang.compile.fitting import LEAST_KEPT
from sgalang.diagnostics import SgaError, did_you_mean, error
from sgalang.symbolic import build, compound_families, domains
from sgalang.symbolic.build import const
from sgalang.symbolic.distribution import Distribution
from sgalang.symbolic.domains import Demand, Domain
from sgalang.symbolic.families import FAMILIES, GAMMA, LOGNORMAL, Family
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast

NAMES = (*FAMILIES, "discrete", "mixture", "percentiles")
_MOST_ROUNDING = 0.002
_OTHER_NAMES = {
    "logistic": "logistic_distribution",
    "gaussian": "normal",
    "t": "student_t",
    "student": "student_t",
    "nbinom": "negative_binomial",
    "negbin": "negative_binomial",
    "categorical": "discrete",
}


def lower_distribution(expr: ast.Expr, place: Place) -> Distribution:
    distribution = _untruncated(expr, place)
    stated_figures.warn_past_100_percent(distribution, expr, place)
    return distribution


def declared_distribution(declaration: ast.Param | ast.Node, place: Place) -> Distribution:
    """What follows `~`, kept within `min` and `max`."""
    assert declaration.value
    stated = [attributes.single(declaration, key) for key in ("min", "max")]
    if not any(stated):
        return lower_distribution(declaration.value, place)
    low, high = (
        expressions.lower(expr, place) if expr else const(sign * compound_families.OPEN_END)
        for expr, sign in zip(stated, (-1, 1), strict=True)
    )
    return _truncated(declaration.value, place, low, high)


def _untruncated(expr: ast.Expr, place: Place) -> Distribution:
    if isinstance(expr, ast.Range):
        return stated_figures.from_range(LOGNORMAL, expr, place)
    if not isinstance(expr, ast.Call) or expr.function.id not in NAMES or expr.given:
        raise _no_distribution(expr, place)
    name = expr.function.id
    if name in place.compilation.scopes.functions:
        raise _no_distribution(expr, place)
    if name == "discrete":
        return _listed(expr, place)
    if name == "mixture":
        return _mixture(expr, place, lower_distribution)
    if name == "percentiles":
        return stated_figures.from_percentiles(expr, place)
    family = FAMILIES[name]
    if stated := stated_figures.range_in(expr):
        return stated_figures.from_range(family, stated, place)
    parameters = [parameter for parameter, _ in family.parameters]
    if not any(isinstance(argument, ast.Setting) for argument in expr.arguments):
        calls.check_count(expr, *parameters)
        return _from_arguments(
            family, expr, dict(zip(parameters, expr.arguments, strict=True)), place
        )
    named = {key: each.value for key, each in stated_figures.named_arguments(expr).items()}
    if family is GAMMA and named.keys() == {"shape", "rate"}:
        shape, rate = (
            expressions.within(named[key], place, domains.POSITIVE, f"the `{key}` of `gamma`")
            for key in ("shape", "rate")
        )
        return Distribution(family, (shape, build.recip(rate)))
    if named.keys() == set(parameters):
        return _from_arguments(family, expr, named, place)
    return stated_figures.from_figures(family, expr, place)


def _no_distribution(expr: ast.Expr, place: Place) -> SgaError:
    hint = "write one such as `normal(0, 1)` or `1 to 5`; a formula takes `=`, not `~`"
    if isinstance(expr, ast.Bracketed):
        hint = "write `in` before an interval"
    elif isinstance(expr, ast.Call):
        name = expr.function.id
        is_function = name in calls.built_in_names() or name in place.compilation.scopes.functions
        if not is_function or (name in _OTHER_NAMES and len(expr.arguments) > 1):
            near = did_you_mean(_OTHER_NAMES.get(name, name), NAMES)
            listed = textwrap.fill(f"the families are {', '.join(sorted(NAMES))}", 88)
            hint = f"{near}\n{listed}".strip()
            return error(f"there is no family of distributions `{name}`", expr.function.span, hint)
    return error("a distribution is needed here", expr.span, hint)


def _from_arguments(
    family: Family, call: ast.Call, arguments: dict[str, ast.Expr], place: Place
) -> Distribution:
    name, titles = family.name, [title for title, _ in family.parameters]

    def parameter(pair: tuple[str, Domain]) -> Vertex:
        title, domain = pair
        return expressions.within(arguments[title], place, domain, f"the `{title}` of `{name}`")

    values = place.compilation.problems.each(family.parameters, parameter)
    if name in ("uniform", "loguniform", "triangular", "pert"):
        for at in range(1, len(values)):
            subject, strictly = f"`{titles[at]}` less `{titles[at - 1]}`", name == "loguniform"
            values[at] = not_below(values[at], values[at - 1], call, place, subject, strictly)
    if name in ("triangular", "pert"):
        values[2] = not_below(values[2], values[0], call, place, "`max` less `min`", strictly=True)
    return Distribution(family, tuple(values))


def _truncated(expr: ast.Expr, place: Place, low: Vertex, high: Vertex) -> Distribution:
    fitted = stated_figures.states_percentiles(expr)
    if fitted and isinstance(expr, ast.Call) and expr.function.id == "mixture":
        # Each part is cut on its own, so that both its figures and its weight hold.
        return _mixture(expr, place, partial(_truncated, low=low, high=high))
    whole = _untruncated(expr, place)
    if fitted:
        whole = stated_figures.refitted(whole, expr, low, high, place)
    below = const(np.nextafter(low.data, -np.inf)) if low.constant else low
    kept = build.subtract(
        *(build.cdf(whole.family, end, *whole.parameters) for end in (high, below))
    )
    enough = Domain("at least one part in a billion", LEAST_KEPT)
    subject = "the part of the distribution that `min` and `max` keep"
    tested = expressions.demanded(kept, expr, place, enough, subject)
    if not tested.constant:
        low = build.check(Demand(enough, subject, expr.span), kept, low)
    cut = Distribution(compound_families.truncated(whole.family), (low, high, *whole.parameters))
    if high.low >= compound_families.OPEN_END:
        stated_figures.warn_past_100_percent(cut, expr, place)
    return whole if whole.family.name == "percentiles" else cut


def _mixture(
    call: ast.Call, place: Place, lower_part: Callable[[ast.Expr, Place], Distribution]
) -> Distribution:
    parts, weights = _weighted(call, place)
    members = [lower_part(part, place) for part in parts]
    flat = (v for w, member in zip(weights, members, strict=True) for v in (w, *member.parameters))
    return Distribution(compound_families.mixture(tuple(m.family for m in members)), tuple(flat))


def not_below(
    high: Vertex, low: Vertex, expr: ast.Expr, place: Place, subject: str, strictly: bool = False
) -> Vertex:
    domain = domains.POSITIVE if strictly else domains.NOT_NEGATIVE
    gap = build.subtract(high, low)
    if gap.constant and not place.in_branch and not domain.admits(gap.data):
        hint = attributes.comma_hint(expr.span) or "put the values in rising order"
        raise error(f"{subject} must be {domain.wording}, but is {gap.data:g}", expr.span, hint)
    return build.check(Demand(domain, subject, expr.span), gap, high)


def summing_to_one(
    stated: Sequence[ast.Expr], whole: ast.Syntax, place: Place, one: str, what: str
) -> list[Vertex]:
    """Chances of all that can happen. A shortfall that is only their rounding is shared out."""
    chances = place.compilation.problems.each(
        stated, lambda expr: expressions.within(expr, place, domains.PROBABILITY, one)
    )
    total = build.add(build.ZERO, *chances)
    if not total.constant:
        demand = Demand(domains.ONE, f"the sum of {what}", whole.span)
        return [build.check(demand, total, chance) for chance in chances]
    if domains.ONE.admits(total.data):
        return chances
    slack = sum(map(_half_a_last_digit, stated, chances))
    if not abs(total.data - 1) <= min(slack, _MOST_ROUNDING) + 1e-12:
        hint = attributes.comma_hint(whole.span) or "make them sum to 1; a third is exactly `1/3`"
        raise error(f"{what} sum to {total.data:.10g}, not 1", whole.span, hint)
    return [build.divide(chance, total) for chance in chances]


def _half_a_last_digit(expr: ast.Expr, value: Vertex) -> float:
    """Of a number as it is printed here or, for a constant or a cell of a table, elsewhere."""
    if not (isinstance(expr, ast.Number | ast.Name) and value.constant):
        return 0.0
    text = expr.span.text.strip("() ") if isinstance(expr, ast.Number) else repr(value.data)
    last = int(Decimal(text.rstrip("%").replace("−", "-")).as_tuple().exponent)
    return 0.5 * 10.0 ** min(last - 2 * text.endswith("%"), 0) if value.data % 1 else 0.0


def _weighted(call: ast.Call, place: Place) -> tuple[list[ast.Expr], list[Vertex]]:
    parts, weights = [], []
    for argument in call.arguments:
        if not isinstance(argument, ast.Weighted):
            hint = attributes.comma_hint(call.span) or f"write `{argument.span.text}: 0.5`"
            raise error("this needs a weight", argument.span, hint)
        parts.append(argument.value)
        weights.append(argument.weight)
    return parts, summing_to_one(weights, call, place, "a weight", "the weights")


def _listed(call: ast.Call, place: Place) -> Distribution:
    parts, weights = _weighted(call, place)
    chances: dict[float, list[Vertex]] = {}
    for part, weight in zip(parts, weights, strict=True):
        chances.setdefault(expressions.constant(part, place, "a listed value"), []).append(weight)
    values = tuple(sorted(chances))
    return Distribution(
        compound_families.listed(values), tuple(build.add(*chances[v]) for v in values)
    )
