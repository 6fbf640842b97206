"""Lower a call: a user's function, a built-in one, a distribution or an average."""

from __future__ import annotations

import math

from sgalang.compile import across, averages, distributions, expressions, shorthands, stated_figures
from sgalang.compile.attributes import comma_hint
from sgalang.compile.context import Argument, Place
from sgalang.compile.frames import Unfit
from sgalang.compile.problems import Reported
from sgalang.diagnostics import did_you_mean, error
from sgalang.symbolic import build, domains
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays.graph import quotient
from sgalang.symbolic.build import noise
from sgalang.symbolic.functions import FUNCTIONS
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast

_ONLY_AS = {
    "table": "`node Y ~ table(…) { … }`",
    "types": "`node Y ~ types(…)`",
    "elicited": "`node Y ~ elicited(…) { … }`",
    "case": "the whole of a query: `query q = case(… | …)`",
    "distribution": "the whole of a query: `query q = distribution(…)`",
    "do": "a condition of its own, set off by commas: `E(Y | do(X=1), Z == 1)`",
    "sum": "`sum(… for t in 1 to 40)`",
    "product": "`product(… for t in 1 to 40)`",
    "dirichlet": "`param shares[state] ~ dirichlet(…)`, after `index state = …`",
}
_OTHER_WORDS = {
    "ln": "log",
    "prod": "product",
    "expit": "logistic",
    "sigmoid": "logistic",
    "plogis": "logistic",
    "rnorm": "normal",
    "pnorm": "normal_cdf",
    "qnorm": "probit",
    "qlogis": "logit",
    "Pr": "P",
    "ifelse": "if … then … else …",
}


# Files may define these for themselves, and their own definition then stands.
_REPLACEABLE = (
    *("normal_cdf", "probit", "mod", "round", "weibull", "loguniform", "pareto", "cauchy"),
    *("logistic_distribution", "geometric", "negative_binomial", "product", "dirichlet"),
    *("mean", "sd", "percentile"),
)


def built_in_names() -> set[str]:
    arithmetic = {*FUNCTIONS, "sqrt", "log10", "min", "max", "clip", "se", "mod", "round"}
    return {
        *arithmetic,
        *distributions.NAMES,
        *averages.NAMES,
        *shorthands.NAMES,
        *across.NAMES,
        *_ONLY_AS,
    }


def lower_call(call: ast.Call, place: Place) -> Vertex:
    name, functions = call.function.id, place.compilation.scopes.functions
    if (
        place.frame
        and name not in functions
        and name in (*averages.NAMES, *shorthands.NAMES, *across.NAMES, "se")
    ):
        place = place.but(frame=None)  # an array can read one only if it is the same throughout
    if name in averages.NAMES:
        return averages.lower_average(call, place)
    if name in _ONLY_AS and not (name in functions and name in _REPLACEABLE):
        raise error(
            f"`{name}` cannot stand here", call.function.span, f"write it as {_ONLY_AS[name]}"
        )
    if call.given:
        raise error(
            f"`{name}` takes no condition", call.given[0].span, "a `|` belongs in `E` or `P`"
        )
    if name in functions:
        return _defined(call, functions[name], place)
    if name in across.NAMES:
        return across.lower_summary(call, place)
    if name in shorthands.NAMES:
        return shorthands.lower_shorthand(call, place)
    if name in distributions.NAMES:
        if place.kind != "equation":
            hint = f"give it a name, with `~`: `param x ~ {call.span.text}`"
            if place.in_series or place.in_member:
                hint = (
                    "for a draw in each member, write `index year = 1 to 20` and "
                    f"`param x[year] ~ {call.span.text}`, and use `x[t]` here"
                )
            raise error("a distribution cannot stand here", call.span, hint)
        if place.frame:
            raise Unfit
        u = noise(f"{place.owner}#{next(place.draws)}")
        return distributions.lower_distribution(call, place).at(u)
    return _arithmetic(call, place)


def check_count(call: ast.Call, *parameters: str) -> None:
    if len(call.arguments) != len(parameters):
        name, count = call.function.id, len(parameters)
        message = f"`{name}` takes {count} argument{'s' * (count != 1)}, not {len(call.arguments)}"
        form = ", ".join(parameters) + " | conditions" * bool(call.given and name == "quantile")
        hint = comma_hint(call.span) or f"write `{name}({form})`"
        raise error(message, call.span, hint)


def check_definition(definition: ast.Def) -> None:
    name = definition.name
    if name.id in built_in_names() and name.id not in _REPLACEABLE:
        raise error(f"`{name.id}` is already a function of the language", name.span, "rename yours")
    for at, parameter in enumerate(definition.parameters):
        if parameter in definition.parameters[:at]:
            raise error(f"`{parameter.id}` is already an argument", parameter.span, "rename one")


def inlined(call: ast.Call, definition: ast.Def) -> ast.Expr:
    """The function's body, with the call's arguments written in."""
    check_count(call, *(parameter.id for parameter in definition.parameters))
    given: dict[ast.Syntax, ast.Syntax] = dict(
        zip(definition.parameters, call.arguments, strict=True)
    )
    return ast.rewritten(definition.body, given.get)


def _defined(call: ast.Call, definition: ast.Def, place: Place) -> Vertex:
    name = definition.name.id
    place.compilation.used.add(definition.name.span)
    check_count(call, *(parameter.id for parameter in definition.parameters))
    if name in place.calling:
        loop = " calls ".join(
            f"`{each}`" for each in (*place.calling[place.calling.index(name) :], name)
        )
        raise error(
            f"a function cannot call itself: {loop}",
            call.span,
            "use an index: `index t = 0 to 30`, and "
            f"`param {name}[t] = if t == 0 then … else {name}[t - 1] …`",
        )
    pairs = zip(definition.parameters, call.arguments, strict=True)
    bound = {parameter.id: Argument(value, place) for parameter, value in pairs}
    return expressions.lower(
        definition.body, place.but(bound=bound, calling=(*place.calling, name))
    )


def _arithmetic(call: ast.Call, place: Place) -> Vertex:
    name, arguments = call.function.id, call.arguments
    if name in ("min", "max"):
        if len(arguments) < 2:
            raise error(
                f"`{name}` takes two or more arguments",
                call.span,
                f"write `{name}(a, b)` or `{name}(x[t] for t in year)`",
            )
        return build.extreme(
            ops.MIN if name == "min" else ops.MAX, expressions.lower_all(arguments, place)
        )
    if name == "clip":
        check_count(call, "x", "low", "high")
        value, low, high = expressions.lower_all(arguments, place)
        high = distributions.not_below(
            high, low, call, place, "the high end of `clip` less its low"
        )
        return build.least(build.greatest(value, low), high)
    if name == "mod":
        return _remainder(call, place)
    if name == "round":
        return _rounded(call, place)
    if name == "se":
        check_count(call, "low to high at 95%")
        return stated_figures.standard_error(arguments[0], place)
    if name == "sqrt":
        check_count(call, "x")
        return expressions.raised(arguments[0], build.const(0.5), place, "the argument of `sqrt`")
    if name == "log10":
        check_count(call, "x")
        value = expressions.within(arguments[0], place, domains.POSITIVE, "the argument of `log10`")
        return quotient(build.call("log", value), build.const(math.log(10)))
    if name in FUNCTIONS:
        check_count(call, "x")
        subject = f"the argument of `{name}`"
        return build.call(
            name, expressions.within(arguments[0], place, FUNCTIONS[name].domain, subject)
        )
    if name in place.compilation.program.unparsed_names:
        raise Reported
    known = [*built_in_names(), *place.compilation.scopes.functions]
    hint = f"write `{_OTHER_WORDS[name]}`" if name in _OTHER_WORDS else did_you_mean(name, known)
    if place.scope.find(name):
        hint = f"to multiply, write `{name} * (…)`"
    raise error(
        f"there is no function `{name}`", call.function.span, hint or "declare it with `def`"
    )


def _remainder(call: ast.Call, place: Place) -> Vertex:
    check_count(call, "x", "divisor")
    value = expressions.lower(call.arguments[0], place)
    divisor = expressions.within(call.arguments[1], place, domains.NOT_ZERO, "the divisor of `mod`")
    times = build.call("floor", quotient(value, divisor))
    left = build.subtract(value, build.mul(divisor, times))
    if divisor.low <= 0:
        return left
    # These limits move no value; they give the result its range, as a table's parent needs.
    most = build.subtract(divisor, build.ONE) if left.whole else divisor
    return build.least(build.greatest(left, build.ZERO), most)


def _rounded(call: ast.Call, place: Place) -> Vertex:
    """Halves go away from 0, as in a spreadsheet."""
    if len(call.arguments) != 1:
        check_count(call, "x", "digits")
    value, *digits = call.arguments
    few = domains.Domain("a whole number from -15 to 15", -15, 15, whole=True)
    power = expressions.constant(digits[0], place, "the digits of `round`", few) if digits else 0
    scaled = build.scale(10**power, expressions.lower(value, place))
    up = build.call("floor", build.weighted([(1, scaled)], 0.5))
    down = build.call("ceil", build.weighted([(1, scaled)], -0.5))
    nearest = up if scaled.low >= 0 else build.select(build.compare(">=", scaled), up, down)
    return build.scale(10**-power, nearest)
