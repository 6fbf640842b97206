"""Plans that take new cases: sought for their values, or drawn at random."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sgalang.compile import averages, nodes, populations
from sgalang.compile.context import Compilation, Place
from sgalang.compile.plan_rows import Cases, Row, nodes_named, sizes_of, stated_rows
from sgalang.diagnostics import error
from sgalang.model.plans import Looks, Probe, Sight, Survey, Way
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import noise
from sgalang.symbolic.tape import world_inputs
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast

_MOST_SIMULATED = 20_000
_MOST_ARMS = 32
_MOST_PRODUCTS = _MOST_LEVELS = 8


class NewCases:
    def __init__(self, compilation: Compilation, declaration: ast.Plan) -> None:
        self._compilation, self._declaration = compilation, declaration
        self._scope = compilation.scopes.population(declaration.population)
        self._population = populations.population_of(compilation, self._scope)
        self._measure = nodes_named(declaration, "measure", self._population)
        self._randomized = nodes_named(declaration, "randomized", self._population)

    def sought(self) -> list[Way]:
        looks = []
        for row, count, written in stated_rows(self._declaration, self._population):
            measure = [name for name in self._measure if name not in row]
            if not measure:
                raise error("this row leaves nothing to measure", written.span, "take a node out")
            if unset := [name for name in self._randomized if name not in row]:
                message = f"`{unset[0]}` is randomized, so each row must give its value"
                raise error(message, written.span, f"add `{unset[0]}=1`")
            cases = self._cases([*row, *measure])
            if not cases.possible(row):
                message = "the model rules out such a case, so none can be found"
                raise error(message, written.span, "seek other values")
            sights = tuple(sight for _, sight in cases.sights(row, measure))
            looks.append(Looks(cases.text(row), count, sights))
        listed = "; ".join(f"{each.count} with {each.subject}" for each in looks)
        description = f"measure {', '.join(self._measure)} in new cases: {listed}"
        return [Way(description, tuple(looks), sum(each.count for each in looks))]

    def at_random(self) -> list[Way]:
        declaration, randomized = self._declaration, self._randomized
        sizes = sizes_of(declaration, Place(self._compilation, self._scope))
        if not sizes:
            hint = "add `cases: 100` for cases at random, or a row such as `X=1, Y=1: 1`"
            raise error("say which cases this plan looks at", declaration.name.span, hint)
        measure = [name for name in self._measure if name not in randomized]
        cases = self._cases([*measure, *randomized])
        arms = cases.combinations(randomized) if cases.listable(randomized) else []
        if entry := declaration.attribute("randomized"):
            if not 0 < len(arms) <= _MOST_ARMS:
                message = f"a randomized plan needs at most {_MOST_ARMS} arms, of known values"
                raise error(message, entry.span, "randomize a node with few values and an equation")
            if not measure:
                raise error("all that is measured is randomized", entry.span, "measure an outcome")
        what = f"measure {', '.join(measure)} in"
        how = f", randomizing {', '.join(randomized)}" if randomized else ""
        if cases.listable(measure):
            each = [
                Looks(cases.text(arm), 0, tuple(sight for _, sight in cases.sights(arm, measure)))
                for arm in arms
            ]
            probes: list[tuple[Probe, ...]] = [_dealt(size, each) for size in sizes]
        else:
            survey = self._survey(arms, measure, sizes[-1])
            probes = [(replace(survey, count=size),) for size in sizes]
        return [
            Way(f"{what} {size:,} new case{'s' * (size != 1)}{how}", own, size)
            for size, own in zip(sizes, probes, strict=True)
        ]

    def _cases(self, known: Sequence[str]) -> Cases:
        return Cases(self._compilation, self._declaration, self._scope, known, self._randomized)

    def _survey(self, arms: Sequence[Row], measure: Sequence[str], size: int) -> Survey:
        compilation, name = self._compilation, self._declaration.name
        if size > _MOST_SIMULATED:
            hint = "state what it would estimate, as in `plan p ~ normal(effect, 0.01)`"
            message = (
                f"with these nodes each case is simulated, and {_MOST_SIMULATED:,} is the most"
            )
            raise error(message, name.span, hint)
        lot = noise("lot of a plan")
        arm = build.call("floor", build.scale(len(arms), lot))
        settings = tuple(
            (node, build.lookup(arm, [build.const(each[node]) for each in arms]))
            for node in sorted(self._randomized)
        )
        units = averages.Units(Place(compilation, self._scope, "units"), name.span)
        seen = []
        for node in measure:
            value = units.whole(nodes.value_under(compilation, self._scope, node, settings))[0]
            values = self._population.nodes[node].values or ()
            seen += _coded(value, values) if 2 < len(values) <= _MOST_LEVELS else [value]
        # An effect may differ with what no arm moves, so those products are regressors too.
        marks = _coded(arm, range(len(arms))) if self._randomized else []
        before = [column for column in seen if not column.sources & lot.sources]
        products = [build.mul(mark, column) for mark in marks for column in before]
        if len(products) > _MOST_PRODUCTS:
            products = []
        columns = (*marks, *before, *products, *(c for c in seen if c not in before))
        design = frozenset([*marks, *products])
        inputs = world_inputs([compilation.guard(column) for column in columns])
        for each in inputs:
            if each.op is ops.SHARES:
                hint = "measure only nodes with few values, and fewer of them"
                message = "cases with unknown shares of types cannot be simulated one by one"
                raise error(message, name.span, hint)
        return Survey(name.id, size, columns, design, lot, tuple(inputs))


def _coded(value: Vertex, values: Sequence[float]) -> list[Vertex]:
    """An indicator for each of a few values but the first: their effects need not lie on a line."""
    return [build.compare("==", value, build.const(each)) for each in values[1:]]


def _dealt(size: int, arms: Sequence[Looks]) -> tuple[Looks, ...]:
    """Arms of equal size; the cases left over go to one of them by lot."""
    each, over = divmod(size, len(arms))
    chance = build.const(1 / len(arms))
    by_lot = tuple(
        Sight(f"{arm.subject}, {sight.label}", (*sight.parts, chance), (at, *sight.values))
        for at, arm in enumerate(arms)
        for sight in arm.sights
    )
    looks = [*(replace(arm, count=each) for arm in arms), Looks("", over, by_lot)]
    return tuple(look for look in looks if look.count)
