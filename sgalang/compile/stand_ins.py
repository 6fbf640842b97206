"""Where `else` may be left out: only where reading 0 does not quietly change the model."""

from __future__ import annotations

from collections.abc import Iterator

from sgalang.compile import attributes, distributions, expressions, names, nodes, populations
from sgalang.compile.context import Argument, Compilation, Place
from sgalang.compile.scopes import Scope
from sgalang.diagnostics import Diagnostic, Span
from sgalang.syntax import ast


def check_stand_ins(compilation: Compilation) -> None:
    users: dict[tuple[ast.Arrow, Span, Span], dict[Scope, None]] = {}  # by edge, and equation
    for scope in compilation.scopes.by_name.values():
        for link in populations.links_of(compilation, scope):
            child = nodes.built(compilation, scope, link.head).node.declaration
            if child.value and not link.bidirected and attributes.form_of(child) != "types":
                for arrow in (edge.arrows[0] for edge, stand_in in link.stand_ins if not stand_in):
                    users.setdefault((arrow, arrow.span, child.span), {})[scope] = None
    for (arrow, _, _), scopes in users.items():
        place = Place(compilation, next(iter(scopes)), "equation")
        child, parent = (names.node_or_series(end, place) for end in (arrow.head, arrow.tail))
        if why := _why_not(arrow, child, parent, place.within(child), list(scopes)):
            name, typical = arrow.tail.id, (attributes.levels(parent) or ["…"])[0]
            hint = (
                f"after the support add `else {name} = {typical}`, "
                f"a typical value, or `else {name} ~ …`"
            )
            message = f"say what `{arrow.head.id}` reads where this arrow fails: {why}"
            compilation.problems.add(Diagnostic(message, arrow.span, hint))


def _why_not(
    arrow: ast.Arrow, child: ast.Node, parent: ast.Node, place: Place, scopes: list[Scope]
) -> str:
    assert child.value
    name, equation = parent.stated_name, child.value
    if name == child.stated_name:
        return f"0 would move the level of `{name}` from then on"
    if attributes.levels(parent):
        return f"`{name}` has levels, and none of them is 0"
    if (
        child.form == "~"
        and isinstance(equation, ast.Call)
        and equation.function.id == "normal"
        and not any(reads(name, other, place) for other in equation.arguments[1:])
    ):
        equation = equation.arguments[0]
    key = "terms", equation.span, place.scope
    if key not in place.compilation.cache:  # by the names that they read: a wide sum is read once
        reading: dict[str, list[tuple[ast.Expr, Place]]] = {}
        for term in _terms(equation, place):
            for read in {part.id for part, _ in _everything(*term) if isinstance(part, ast.Name)}:
                reading.setdefault(read, []).append(term)
        place.compilation.cache[key] = reading
    terms = place.compilation.cache[key].get(name, ())
    if all(_is_plain_term(name, term, at) for term, at in terms):
        return ""
    if not _carries_the_effect(arrow.tail.id, arrow.head.id, place.compilation, scopes):
        return f"`{name}` does not carry the effect, so 0 would be a value like any other"
    return _harm_of_zero(name, child.value, place)


def _parts(expr: ast.Expr, place: Place) -> list[tuple[ast.Expr, Place]]:
    """What `expr` is made of, with functions' bodies and arguments in place of their names."""
    opened = _opened(expr, place)
    if opened[0] is not expr:
        return [opened]
    if isinstance(expr, ast.Series):
        index = Argument(expr.first, place)
        return [(expr.body, place.but(bound={**place.bound, expr.index.id: index}))]
    fields = [value for key, value in vars(expr).items() if key not in ("function", "name")]
    flat = (item for value in fields for item in (value if isinstance(value, tuple) else (value,)))
    return [
        (item, place)
        for item in flat
        if isinstance(item, ast.Expr) and not isinstance(expr, ast.Arrow)
    ]


def _opened(expr: ast.Expr, place: Place) -> tuple[ast.Expr, Place]:
    while True:
        expr, place = names.unwrapped(expr, place)
        definition = isinstance(expr, ast.Call) and place.compilation.scopes.functions.get(
            expr.function.id
        )
        if not definition or not isinstance(expr, ast.Call):
            return expr, place
        pairs = zip(definition.parameters, expr.arguments, strict=True)
        expr, place = definition.body, place.but(bound={p.id: Argument(v, place) for p, v in pairs})


def _everything(expr: ast.Expr, place: Place) -> Iterator[tuple[ast.Expr, Place]]:
    pending, seen = [(expr, place)], {}
    while pending:
        expr, place = _opened(*pending.pop())
        if (id(expr), id(place)) not in seen:
            seen[id(expr), id(place)] = place
            place.compilation.spend(1, expr.span)
            yield expr, place
            pending += _parts(expr, place)


def _is(name: str, expr: ast.Expr, place: Place) -> bool:
    expr = _opened(expr, place)[0]
    return isinstance(expr, ast.Name) and expr.id == name and not expr.owner


def reads(name: str, expr: ast.Expr, place: Place) -> bool:
    return any(_is(name, *part) for part in _everything(expr, place))


def _reads_a_node(expr: ast.Expr, place: Place) -> bool:
    named = (
        at.scope.stated(part.id)
        for part, at in _everything(expr, place)
        if isinstance(part, ast.Name)
    )
    return any(isinstance(found, ast.Node) for found in named)


def _is_world_value(expr: ast.Expr, place: Place) -> bool:
    called = (
        part.function.id for part, _ in _everything(expr, place) if isinstance(part, ast.Call)
    )
    return not _reads_a_node(expr, place) and not any(
        name in distributions.NAMES for name in called
    )


def _is_sum(expr: ast.Expr) -> bool:
    return isinstance(expr, ast.Chain) and expr.ops[0] in "+-"


def _terms(expr: ast.Expr, place: Place) -> list[tuple[ast.Expr, Place]]:
    expr, place = _opened(expr, place)
    if (
        _is_sum(expr)
        or (isinstance(expr, ast.Series) and expr.function == "sum")
        or (isinstance(expr, ast.Unary) and expr.op == "-")
    ):
        return [term for part in _parts(expr, place) for term in _terms(*part)]
    return [(expr, place)]


def _is_plain_term(name: str, term: ast.Expr, place: Place) -> bool:
    """The parent alone, or times world values."""
    term, place = _opened(term, place)
    if isinstance(term, ast.Unary) and term.op == "-":
        return _is_plain_term(name, term.operand, place)
    if not isinstance(term, ast.Chain) or term.ops[0] not in "*/":
        return _is(name, term, place)
    pairs = zip(("*", *term.ops), term.operands, strict=True)
    moving = [(op, factor) for op, factor in pairs if not _is_world_value(factor, place)]
    return len(moving) == 1 and moving[0][0] == "*" and _is_plain_term(name, moving[0][1], place)


def _carries_the_effect(
    parent: str, child: str, compilation: Compilation, scopes: list[Scope]
) -> bool:
    def upstream(scope: Scope, starts: set[str]) -> set[str]:
        key = "upstream", scope, frozenset(starts)
        if key not in compilation.cache:
            found = nodes.ancestors(compilation, scope, sorted(starts), {})
            compilation.cache[key] = {each.node.name for each in found}
        return compilation.cache[key]  # type: ignore[no-any-return]

    asking = [
        t
        for t in compilation.traces.values()
        if t.intervened and not upstream(t.scope, t.named).isdisjoint(t.scope.members(child))
    ]
    asking = [t for t in asking if t.scope in scopes] or [
        t for t in asking if t.scope.stated(parent)
    ]
    return bool(asking) and all(
        t.intervened & upstream(t.scope, set(t.scope.members(parent))) for t in asking
    )


def _harm_of_zero(name: str, equation: ast.Expr, place: Place) -> str:
    outermost = {id(term) for term, _ in _terms(equation, place)}
    for expr, at in _everything(equation, place):
        if isinstance(expr, ast.Chain) and _is_sum(expr):
            terms = _terms(expr, at)
            moving = [term for term in terms if _reads_a_node(*term)]
            shifted = any(_is_world_value(*term) for term in terms)
            inner = not any(id(term) in outermost for term, _ in terms)
            if inner and shifted and len(moving) == 1 and _is(name, *moving[0]):
                return f"`{name}` is shifted in `{expr.span.text}`, so 0 is not its neutral value"
        elif isinstance(expr, ast.Chain):
            pairs = zip(expr.ops, expr.operands[1:], strict=True)
            if any(op == "/" and reads(name, divisor, at) for op, divisor in pairs):
                return f"`{name}` is in a divisor"
        elif isinstance(expr, ast.Call) and expr.function.id in ("log", "log10", "logit"):
            if reads(name, expr, at):
                return f"`{name}` is in a `{expr.function.id}`"
        elif (
            isinstance(expr, ast.Power)
            and reads(name, expr.base, at)
            and not expressions.lower(expr.exponent, at).low > 0
        ):
            return f"`{name}` is raised to a power that may be zero or negative"
    return ""
