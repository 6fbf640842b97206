"""Lower an expression to a vertex."""

from __future__ import annotations

from collections.abc import Sequence

from sgalang.compile import attributes, averages, calls, inputs, names, series
from sgalang.compile.context import Place
from sgalang.compile.frames import Unfit
from sgalang.diagnostics import SgaError, error
from sgalang.model import Notes
from sgalang.symbolic import build, domains
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays import graph
from sgalang.symbolic.arrays.axes import axes_of, is_known, numbers, values_of
from sgalang.symbolic.domains import Demand, Domain
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast


def lower(expr: ast.Expr, place: Place, as_it_is: bool = False) -> Vertex:
    if place.frame and not as_it_is:
        return place.frame.settled(lower(expr, place, True))
    place.compilation.spend(1, expr.span)
    match expr:
        case ast.Number(value=value) | ast.Truth(value=value):
            return build.const(value)
        case ast.Name():
            return names.value_of(expr, place)
        case ast.Text(level) if place.kind == "equation" and level in _own_levels(place):
            return build.const(_own_levels(place).index(level))
        case ast.Arrow():
            return place.noting(expr, inputs.arrow_assumption(expr, place))
        case ast.Unary(op="-"):
            return build.scale(-1, lower(expr.operand, place))
        case ast.Unary():
            return build.negation(truth(expr.operand, place))
        case ast.Chain():
            return _chain(expr, place)
        case ast.Power():
            return raised(expr.base, lower(expr.exponent, place), place, "the base of this power")
        case ast.Compare():
            return _comparison(expr, place)
        case ast.If():
            return _branches(expr, place)
        case ast.Call():
            return calls.lower_call(expr, place)
        case ast.Under() if place.frame and place.kind == "units":
            raise Unfit
        case ast.Under():
            return lower(expr.subject, averages.intervened(expr.settings, place, expr.span))
        case ast.Series():
            return series.lower_series(expr, place)
        case ast.Bracketed() if place.in_support:
            return inputs.support_interval(*inputs.interval_ends(expr, place, True), place)
    raise _out_of_place(expr, place)


def _own_levels(place: Place) -> tuple[str, ...]:
    found = place.scope.find(place.owner)
    return attributes.levels(found[0]) if found and isinstance(found[0], ast.Node) else ()


def lower_all(exprs: Sequence[ast.Expr], place: Place) -> list[Vertex]:
    return place.compilation.problems.each(exprs, lambda expr: lower(expr, place))


def constant(expr: ast.Expr, place: Place, subject: str, domain: Domain = domains.ANY) -> float:
    return settled(lower(expr, place.but(in_branch=False)), expr, place, subject, domain)


def settled(value: Vertex, expr: ast.Expr, place: Place, subject: str, domain: Domain) -> float:
    if value.op is ops.NUMBERS:
        raise Unfit
    if not value.constant:
        hint = "write a number, or a parameter that is set with `=` from numbers"
        hint += "; to choose by an uncertain value, use `if`" * (subject == "a subscript")
        raise error(f"{subject} must be a constant", expr.span, hint)
    if not value.finite:
        raise error(f"{subject} is not a finite number", expr.span)
    value = demanded(value, expr, place.but(in_branch=False), domain, subject)
    return float(value.data)


def within(expr: ast.Expr, place: Place, domain: Domain, subject: str) -> Vertex:
    return demanded(lower(expr, place), expr, place, domain, subject)


def demanded(value: Vertex, expr: ast.Expr, place: Place, domain: Domain, subject: str) -> Vertex:
    """`value`, checked now if its range is known and it is always reached, else when evaluated."""
    if place.frame and (value := graph.folded(value)).op is ops.NUMBERS:
        value = place.frame.settled(value)
    if value.op is ops.NUMBERS:
        every = value.data.values
        if not (outside := every[~domain.admits(every) & (every == every)]).size:
            return numbers(every.clip(domain.low, domain.high), axes_of(value))
        demanded(build.const(outside[0]), expr, place, domain, subject)
    if not place.in_branch:
        must = f"{subject} must be {domain.wording}"
        if value.constant and not domain.admits(value.data):
            percent = domain.high <= 1 < value.data <= 100 and not domain.whole
            hint = f"for a percentage, write {value.data:g}%" if percent else ""
            raise error(f"{must}, but is {value.data:g}", expr.span, hint)
        ends = place.compilation.ranges.get(value) if isinstance(expr, ast.Name) else None
        if ends and (ends[0] < domain.low - 1e-12 or ends[1] > domain.high + 1e-12):
            low, high = (f"{round(end, 200):g}".replace("inf", "infinity") for end in ends)
            hint = (
                "give it a distribution that stays in range, such as `~ beta(0.2 to 0.9)`"
                if domain.high <= 1
                else "give it a positive distribution, such as `~ 1 to 5`, or add `{ min: 0 }`"
            )
            raise error(
                f"{must}, but `{expr.span.text}` runs from {low} to {high}", expr.span, hint
            )
    return build.check(Demand(domain, subject, expr.span), value)


def truth(expr: ast.Expr, place: Place) -> Vertex:
    value = lower(expr, place)
    if value in place.compilation.ranges and not value.whole:
        hint = f"compare it, as in `{expr.span.text} > 0`, or declare it with `assume`"
        raise error(f"`{expr.span.text}` is a number, not true or false", expr.span, hint)
    return demanded(value, expr, place, domains.TRUTH, f"`{expr.span.text}`")


def raised(base: ast.Expr, exponent: Vertex, place: Place, subject: str) -> Vertex:
    value = lower(base, place)
    if not exponent.whole:
        value = demanded(value, base, place, domains.NOT_NEGATIVE, subject)
    if exponent.high < 0 and value.unit and not place.frame:
        value = demanded(value, base, place, domains.NOT_ZERO, subject)
    return build.power(value, exponent)


def notes_of(declaration: ast.Declaration, place: Place) -> Notes:
    def is_note(key: str) -> bool:
        entry = declaration.attribute(key)
        if entry and isinstance(declaration, ast.Choice):
            return not attributes.is_alternative(entry)
        return entry is not None

    texts = {
        key: attributes.text(declaration, key)
        for key in ("because", "source", "unit")
        if is_note(key)
    }
    # A plan's cost may depend on its number of cases, so the plan reads it.
    priced = is_note("cost") and not isinstance(declaration, ast.Plan | ast.Option)
    price = attributes.single(declaration, "cost") if priced else None
    plain = Place(place.compilation, place.scope)
    cost = constant(price, plain, "a cost", domains.NOT_NEGATIVE) if price else None
    return Notes(declaration.label, **texts, cost=cost)


def _chain(chain: ast.Chain, place: Place) -> Vertex:
    each = place.compilation.problems.each
    if chain.ops[0] in ("and", "or"):
        later = place.branch()
        settling, claims = build.const(chain.ops[0] == "or"), list[Vertex]()

        def claim(operand: ast.Expr) -> None:
            nonlocal later
            if settling not in claims or not _skips_untaken(chain, place):
                claims.append(truth(operand, place if operand is chain.operands[0] else later))
                if claims[-1].op is ops.NUMBERS:
                    later = later.where(build.compare("!=", claims[-1], settling))

        each(chain.operands, claim)
        return (build.conjunction if chain.ops[0] == "and" else build.disjunction)(claims)
    values = lower_all(chain.operands, place)
    if chain.ops[0] in "+-":
        signs = [1.0, *(1.0 if op == "+" else -1.0 for op in chain.ops)]
        return build.weighted(zip(signs, values, strict=True))
    factors, divisor = [values[0]], build.ONE
    for op, value, expr in zip(chain.ops, values[1:], chain.operands[1:], strict=True):
        if op == "*":
            factors.append(value)
        elif is_known(value) and value.finite and values_of(value, axes_of(value)).all():
            divisor = build.mul(divisor, value)
        else:
            # In a unit, or in a world, there is no answer that dividing by a unit's 0 could give.
            by_unit = value.unit and not place.frame
            checked = (
                demanded(value, expr, place, domains.NOT_ZERO, "a divisor") if by_unit else value
            )
            factors.append(build.recip(checked))
    if place.frame:
        return graph.quotient(build.mul(*factors), divisor)
    return build.divide(build.mul(*factors), divisor)


def _comparison(comparison: ast.Compare, place: Place) -> Vertex:
    def side(pair: tuple[ast.Expr, ast.Expr]) -> Vertex:
        expr, inner = names.unwrapped(pair[0], place)
        if (
            comparison.op in ("==", "!=")
            and names.labels_of(expr, inner)
            and isinstance(expr, ast.Name)
        ):
            names.check_labels(expr, names.labels_of(pair[1], place), inner)
            return lower(expr, inner.but(tested=expr, kind=place.kind, settings=place.settings))
        return names.among(pair[0], names.labels_of(pair[1], place), place)

    sides = (comparison.left, comparison.right), (comparison.right, comparison.left)
    left, right = place.compilation.problems.each(sides, side)
    names.check_comparison(comparison, left, right, place)
    return build.compare(comparison.op, left, right)


def has_subscripts(expr: ast.Expr, place: Place) -> bool:
    """In itself, or in a function that it calls."""
    key, cache = ("subscripts", expr.span), place.compilation.cache
    if key not in cache:
        cache[key], functions = False, place.compilation.scopes.functions
        for part in (each for each in ast.walk(expr) if isinstance(each, ast.Name)):
            called = functions.get(part.id)
            cache[key] |= bool(part.subscripts or (called and has_subscripts(called.body, place)))
    return bool(cache[key])


def _skips_untaken(expr: ast.Expr, place: Place) -> bool:
    """A branch that a constant rules out may name a member that is not there, and is no arrow."""
    return place.in_member or bool(place.frame) or has_subscripts(expr, place)


def _branches(expr: ast.Expr, place: Place) -> Vertex:
    if isinstance(expr, ast.If) and _skips_untaken(expr, place):
        holds = truth(expr.condition, place)
        if holds in (build.ZERO, build.ONE):
            return lower(expr.then if holds is build.ONE else expr.otherwise, place)
        if holds.op is ops.NUMBERS:
            sides = (expr.then, holds), (expr.otherwise, build.negation(holds))
            each = place.compilation.problems.each(sides, lambda s: lower(s[0], place.where(s[1])))
            return graph.either(holds, *each)
        return build.select(holds, *lower_all((expr.then, expr.otherwise), place.branch()))
    parts: list[ast.Expr] = []
    while isinstance(expr, ast.If):
        parts += expr.condition, expr.then
        expr = expr.otherwise

    def part(numbered: tuple[int, ast.Expr]) -> Vertex:
        at, inner = numbered
        is_condition = at % 2 == 0 and at < len(parts)
        return (truth if is_condition else lower)(inner, place.branch() if at else place)

    *lowered, result = place.compilation.problems.each(enumerate([*parts, expr]), part)
    for condition, then in zip(lowered[-2::-2], lowered[::-2], strict=True):
        result = build.select(condition, then, result)
    return result


def _out_of_place(expr: ast.Expr, place: Place) -> SgaError:
    text = expr.span.text
    if isinstance(expr, ast.Range) and place.in_support:
        hint = f"write `[{expr.low.span.text}, {expr.high.span.text}]`"
        return error("a range of supports is an interval", expr.span, hint)
    what, hint = {
        ast.Text: ("text", "write a number or a name, without quotes"),
        ast.Range: ("a range", f"give it a name, with `~`: `param x ~ {text}`"),
        ast.Bracketed: ("a list or an interval", f"give it a name: {listing_hint('x', expr)}"),
        ast.Binding: ("`in`", "it names an index only where a name is declared"),
        ast.Setting: ("`=`", "to compare, write `==`"),
        ast.Weighted: ("a weight", "weights belong in `discrete(…)` and `mixture(…)`"),
    }[type(expr)]
    return error(f"{what} cannot stand here", expr.span, hint)


def listing_hint(name: str, expr: ast.Expr) -> str:
    count = len(expr.items) if isinstance(expr, ast.Bracketed) else 2
    listed = f"for a list, write `index year = 1 to {count}` and `param {name}[year] = […]`"
    return listed + f";\nfor an interval, `param {name} in {expr.span.text}`" * (count == 2)
