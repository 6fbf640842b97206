"""`E`, `P`, `var` and `quantile`, with their interventions and conditions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress

from sgalang.compile import attributes, calls, expressions, names, nodes
from sgalang.compile.context import Place
from sgalang.diagnostics import SgaError, Span, error
from sgalang.records import record
from sgalang.symbolic import build, domains
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO, mul
from sgalang.symbolic.eliminate import TooHard
from sgalang.symbolic.families import BERNOULLI
from sgalang.symbolic.gaussian import condition_normals
from sgalang.symbolic.integrate import Integrator
from sgalang.symbolic.linear import factors_of, from_form, linear_form
from sgalang.symbolic.loose import LooseNode, read_twice, splits_apart
from sgalang.symbolic.network import discrete_bits, greatest
from sgalang.symbolic.rewrite import substitute_all, transform, without_readings
from sgalang.symbolic.solve import solve
from sgalang.symbolic.values import is_continuous, is_partly_continuous, possible_values
from sgalang.symbolic.vertex import Vertex, bits_of, leaf_bits, leaves, noise_bits
from sgalang.syntax import ast

NAMES = ("E", "P", "var", "quantile")


@record()
class Units:
    """The units of an average: those of `place` that meet a condition or an observation."""

    place: Place
    span: Span
    condition: Vertex = ONE
    observed: tuple[tuple[ast.Setting, Vertex, Vertex], ...] = ()  # with the node, and its value

    @property
    def _seen(self) -> list[Vertex]:
        return [self.condition, *(node for _, node, _ in self.observed)]

    def mean(self, value: Vertex) -> Vertex:
        if value.binary and (sides := self._sampled_sides(value)):
            self.place.compilation.guard(build.select(self.condition, value, ZERO))
            return build.divide(sides[0], build.add(*sides))
        return build.divide(self.total(value), self.total(ONE))

    def _sampled_sides(self, event: Vertex) -> list[Vertex]:
        """The weights of the units with `event` and without, if they must be sampled.

        Sampled averages need not share their noise, so a difference or a plain ratio of them
        could leave 0 to 1, and would miss both ends where they hold exactly.
        """
        seen = [each for each in self._seen if each.unit]
        if not (seen and event.unit) or read_twice(event, *seen):
            return []
        event, weight = self._weighted(event)
        sides = [build.weighed(weight, each) for each in (event, build.negation(event))]
        noise = bits_of(sides) & noise_bits()
        if noise & leaf_bits(ops.GAP) or discrete_bits(sides, noise) == noise:
            return []
        sampled = Integrator(noise_bits()).closest(sides[0]).sampled
        return list(map(build.average, sides)) if sampled else []

    def total(self, value: Vertex) -> Vertex:
        """The average over all units, of `value` times the unit's weight."""
        self.place.compilation.guard(build.select(self.condition, value, ZERO))
        form = linear_form(value, noise_bits())
        bounded = []
        for term in list(form):
            if form[term] is not ZERO and not splits_apart(term, self._seen):
                loose = read_twice(term, *self._seen)
                bounded.append(mul(form.pop(term), self._undetermined(term, loose)))
        value, weight = self._weighted(from_form(form) if bounded else value)
        # Term by term, so that what cancels does so exactly.
        form = linear_form(value, noise_bits())
        self._check_stated(weight, *form)
        if weight is ONE:
            return build.add(build.average(from_form(form)), *bounded)
        terms = (
            mul(c, build.average(build.weighed(weight, term)))
            for term, c in form.items()
            if c is not ZERO
        )
        return build.add(ZERO, *terms, *bounded)

    def without_level(self, value: Vertex) -> Vertex:
        """Less what all units share, beside whose square a small variance would be lost."""
        if read_twice(value, *self._seen):
            return value
        form = linear_form(without_readings([value])[0], noise_bits())
        return from_form(form | {ONE: ZERO}) if form[ONE].safe else value

    def whole(self, value: Vertex) -> tuple[Vertex, Vertex]:
        """`value` and each unit's weight, for a use that cannot split sums."""
        if loose := read_twice(value, *self._seen):
            raise self._unpinned(loose)
        value, weight = self._weighted(value)
        self._check_stated(value, weight)
        return value, weight

    def _weighted(self, value: Vertex) -> tuple[Vertex, Vertex]:
        compilation, scope = self.place.compilation, self.place.scope
        parts = without_readings([value, self.condition, ZERO, *(n for _, n, _ in self.observed)])
        for at, (setting, _, wanted) in enumerate(self.observed, start=3):
            own = nodes.built(compilation, scope, setting.name.id).mechanism.own_noise
            if (solution := solve(parts[at], wanted, own)) is None:
                hint = (
                    "give it noise, as in `… + normal(0, 1)`; "
                    "or condition on a range with `<` and `>`"
                )
                message = f"the equation of `{setting.name.id}` cannot be solved for its own noise"
                raise error(message, setting.span, hint)
            parts = substitute_all(parts, solution.replacements | {parts[at]: wanted})
            parts[2] = build.add(parts[2], solution.log_density)
        with suppress(TooHard):
            normals, left = condition_normals(parts[2], (), among_units=True)
            parts = [*substitute_all(parts[:2], normals), left]
        # What all units share cancels, unless it says that none could be as observed.
        log_weight = linear_form(parts[2], noise_bits())
        shared = log_weight.pop(ONE)
        possible = ONE if shared.finite else build.compare(">", shared, build.const(-1e300))
        own_log = from_form(log_weight)
        density = build.call("exp", build.subtract(own_log, greatest(own_log, noise_bits())))
        return parts[0], build.weighed(possible, build.weighed(density, parts[1]))

    def _undetermined(self, term: Vertex, loose: list[LooseNode]) -> Vertex:
        if len(loose) > 1 or self.observed or possible_values(loose[0].equation) is None:
            raise self._unpinned(loose)

        def only_this(_: Vertex, new: Vertex) -> Vertex:
            return new.args[0] if new.op is ops.READING and new.data != loose[0] else new

        [integrand] = transform([build.weighed(self.condition, term)], only_this)
        self._check_stated(integrand)
        return build.over_units(ops.AVERAGE, integrand, data=loose[0])

    def _unpinned(self, loose: list[LooseNode]) -> Exception:
        listed = " and ".join(f"`{node.name}`" for node in loose)
        message = (
            f"this reads {listed} under two settings at once, "
            "but `~` says nothing of how one unit would fare under both"
        )
        hint = (
            f"if units keep their order whatever the parents, add `{{ ranks: fixed }}` to {listed}"
        )
        return error(message, self.span, hint)

    def _check_stated(self, *parts: Vertex) -> None:
        for found in leaves(bits_of(parts) & noise_bits()):
            if found.op is ops.GAP:
                name, why = found.data
                hint = "state its equation, or ask with `identify` or `affects`, which need none"
                raise error(f"this needs `{name}`, which {why}", self.span, hint)


def _with_roots_set(value: Vertex, weight: Vertex) -> list[Vertex]:
    """A condition on a coin that nothing else shares is met by setting it, which wastes no unit."""
    for factor in factors_of(weight):
        for coin, side in ((factor, ONE), (build.negation(factor), ZERO)):
            if coin.op is ops.DRAW and coin.data is BERNOULLI and not coin.args[0].args:
                chance, new = coin.args[1], substitute_all([value, weight], {coin: side})
                free = coin.args[0].unit and not bits_of(new) & coin.args[0].sources
                if free and not chance.unit and 0 < chance.low <= chance.high < 1:
                    value, weight = new
    return [value, weight]


def intervened(settings: Sequence[ast.Setting], place: Place, span: Span) -> Place:
    """`place` under further interventions, whose right sides are read outside them."""
    if place.kind != "units":
        hint = f"average it in a query: `E({span.text})`"
        raise error(
            "an intervention gives a value for each unit, so it needs an average", span, hint
        )
    fresh: dict[str, Vertex] = {}
    for setting in settings:
        node = names.node_named(setting.name, place)
        if node.name.id in fresh:
            raise error(f"`{node.name.id}` is already set here", setting.span, "set it once")
        fresh[node.name.id] = names.among(setting.value, attributes.levels(node), place)
        if place.trace:
            place.trace.intervened.add(node.name.id)
    return place.but(settings=tuple(sorted((dict(place.settings) | fresh).items())))


def units_of(call: ast.Call, place: Place) -> Units:
    if place.kind not in ("query", "units"):
        hint = f"give it a name, as in `query q = {call.span.text}`, and use that"
        raise error("an average over units stands in a query", call.span, hint)
    place = place.but(kind="units")
    given, interventions = [], []
    for item in call.given:
        if isinstance(item, ast.Call) and item.function.id == "do":
            for argument in item.arguments:
                if not isinstance(argument, ast.Setting):
                    raise error("`do` sets a node to a value", argument.span, "write `do(X=1)`")
                interventions.append(argument)
        else:
            given.append(item)
    place = intervened(interventions, place, call.span)
    claims, observed = [], []
    for item in given:
        if not isinstance(item, ast.Setting):
            claims.append(expressions.truth(item, place))
            continue
        node = names.node_named(item.name, place)
        value, wanted = (
            expressions.lower(item.name, place),
            names.among(item.value, attributes.levels(node), place),
        )
        if not is_partly_continuous(value):
            claims.append(build.compare("==", value, wanted))
        elif wanted.unit or not is_continuous(value):
            hint = "write `==` for a value that many units share, or a range with `<` and `>`"
            raise error(
                f"`{node.name.id}` cannot be observed exactly at this value", item.span, hint
            )
        else:
            observed.append((item, value, wanted))
    observed.sort(key=lambda each: each[1].depth)
    return Units(place, call.span, build.conjunction(claims), tuple(observed))


def lower_average(call: ast.Call, place: Place) -> Vertex:
    name = call.function.id
    calls.check_count(call, *{"P": ["event"], "quantile": ["value", "level"]}.get(name, ["value"]))
    before, units = place.compilation.nodes_named, units_of(call, place)
    inner = units.place.branch() if call.given else units.place
    subject = call.arguments[0]
    if name == "P" and isinstance(subject, ast.Setting):
        subject = ast.Compare("==", subject.name, subject.value, span=subject.span)
    value = (expressions.truth if name == "P" else expressions.lower)(subject, inner)
    if place.compilation.nodes_named == before and not value.unit:
        raise _of_no_node(call)
    if name == "P" and is_continuous(value.args[0] if value.op is ops.CHECK else value):
        hint = f"write `E({subject.span.text})`, or an event such as `P({subject.span.text} > 0)`"
        raise error("`P` takes something true or false", subject.span, hint)
    if name == "var":
        value = units.without_level(value)
        return units.mean(build.power(build.subtract(value, units.mean(value)), build.const(2)))
    if name != "quantile":
        return units.mean(value)
    level = expressions.within(call.arguments[1], place, domains.OPEN_PROBABILITY, "the level")
    if (values := possible_values(value)) is None:
        return build.over_units(ops.QUANTILE, *_with_roots_set(*units.whole(value)), level)
    result = build.select(
        build.compare(">", units.total(ONE)), build.const(values[-1]), build.const(math.nan)
    )
    for candidate in map(build.const, reversed(values[:-1])):
        below = units.mean(build.compare("<=", value, candidate))
        result = build.select(build.compare(">=", below, level), candidate, result)
    return result


def _of_no_node(call: ast.Call) -> SgaError:
    name, subject = call.function.id, call.arguments[0].span.text
    form = {"var": f"sd({subject})^2", "quantile": f"percentile({subject}, …)"}.get(name)
    hint = f"to sum it up over worlds, write `{form or f'mean({subject})'}`"
    hint += (
        "; to suppose a value, use `--fix`"
        if call.given
        else f"; in each world it is `{subject}`" * (not form)
    )
    return error(
        f"`{name}` is over the units of one world, but this names no node", call.span, hint
    )
