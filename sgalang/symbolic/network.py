"""The discrete draws beneath some expressions, as the tables of a Bayesian network."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from contextlib import suppress

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO, const
from sgalang.symbolic.dirichlet import share
from sgalang.symbolic.eliminate import SYMBOLIC, Budget, Potential, TooHard, eliminate, join
from sgalang.symbolic.families import BERNOULLI, BINOMIAL, POISSON
from sgalang.symbolic.rewrite import with_args
from sgalang.symbolic.vertex import Vertex, bits_of, in_order, reachable

_MOST_TRIALS = 128


def outcome_count(vertex: Vertex) -> int:
    """How many values, from 0 up, a draw straight from a source can take; 0 for anything else."""
    if vertex.op is ops.RESPONSE:
        return 2
    if vertex.op is not ops.DRAW or vertex.args[0].args or not vertex.whole:
        return 0
    if vertex.data in (BINOMIAL, POISSON):
        return int(most) + 1 if (most := _most_counted(vertex)) <= _MOST_TRIALS else 0
    return int(vertex.high) + 1 if vertex.data.name in ("bernoulli", "categorical") else 0


def _most_counted(count: Vertex) -> float:
    """A Poisson count passes this with a chance under 1e-30."""
    while count.op is ops.DRAW and count.data is BINOMIAL:
        count = count.args[1]
    if count.op is ops.DRAW and count.data is POISSON:
        return float(count.args[1].high + 12 * abs(count.args[1].high) ** 0.5 + 28)
    return count.high


def discrete_bits(roots: Iterable[Vertex], over: int) -> int:
    """Those of the leaves in `over` that only draws with few values read."""
    roots = list(roots)
    otherwise_read = bits_of(root for root in roots if not root.args)
    for vertex in reachable(roots, lambda vertex: vertex.sources & over):
        for arg in vertex.args[1 if outcome_count(vertex) else 0 :]:
            if not arg.args and vertex.sources & over:
                otherwise_read |= arg.sources
    return bits_of(roots) & over & ~otherwise_read


def stretch(draw: Vertex, value: int, parameters: Sequence[Vertex]) -> tuple[Vertex, Vertex]:
    """The stretch of the uniform draw that gives `value`."""

    def below(count: int) -> Vertex:
        if count in (0, outcome_count(draw)):
            return ONE if count else ZERO
        if draw.data is BERNOULLI:
            return build.negation(parameters[0])
        if draw.data in (BINOMIAL, POISSON):
            return build.cdf(draw.data, const(count - 1), *parameters)
        return build.add(*parameters[:count])

    return below(value), below(value + 1)


def _joint_chance(outcomes: set[tuple[Vertex, int, tuple[Vertex, ...]]]) -> Vertex:
    """The chance that one uniform draw gives each (draw, value, parameters) at once."""
    draw, value, parameters = next(iter(outcomes))
    if draw.op is ops.RESPONSE:
        if any(not given[0].constant or given[1:] != parameters[1:] for _, _, given in outcomes):
            raise TooHard
        cube = tuple(sorted({(int(given[0].data), outcome) for _, outcome, given in outcomes}))
        return share(cube, *parameters[1:])
    if len({(other.data, given) for other, _, given in outcomes}) == 1:
        if len({outcome for _, outcome, _ in outcomes}) > 1:
            return ZERO
        if draw.data is BERNOULLI:
            return parameters[0] if value else build.negation(parameters[0])
        if draw.data in (BINOMIAL, POISSON):
            return build.call("exp", build.log_density(draw.data, const(value), *parameters))
        return parameters[value]
    starts, ends = zip(*(stretch(*outcome) for outcome in outcomes), strict=True)
    overlap = build.subtract(build.least(*ends), build.greatest(*starts))
    return build.greatest(overlap, ZERO)


class Network:
    """Each vertex has a table: what it is, for each assignment of the variables that it reads.

    The variables are the draws, and those vertices whose many cases come to few values.
    """

    def __init__(self, roots: Sequence[Vertex], over: int, budget: Budget) -> None:
        self.budget = budget
        self.values: list[list[Vertex]] = []  # by variable
        self.variables: dict[Vertex, int] = {}  # by draw
        self.laws: dict[int, Potential[Vertex]] = {}  # by variable; draws from one source share one
        self._tables: dict[Vertex, Potential[Vertex]] = {}
        by_source: dict[Vertex, list[Vertex]] = {}
        for vertex in in_order(roots, lambda vertex: vertex.sources & over):
            if not vertex.sources & over or not vertex.args:
                continue
            if vertex.op.over_units or vertex.op is ops.PACK:
                raise TooHard
            if outcome_count(vertex) and vertex.args[0].sources & over:
                self.variables[vertex] = len(self.values)
                self._tables[vertex] = self._variable(
                    list(map(const, range(outcome_count(vertex))))
                )
                by_source.setdefault(vertex.args[0], []).append(vertex)
            else:
                self._tables[vertex] = self._tabulate(vertex)
        for draws in by_source.values():
            law = self._law(draws)
            self.laws.update({self.variables[draw]: law for draw in draws})

    def table(self, vertex: Vertex) -> Potential[Vertex]:
        return self._tables.get(vertex) or Potential((), {(): vertex})

    def weights(self, vertex: Vertex) -> Potential[Vertex]:
        """The table of `vertex` as a factor of a product."""
        table = self.table(vertex)
        return Potential(table.scope, {key: v for key, v in table.entries.items() if v is not ZERO})

    def laws_behind(self, variables: Iterable[int]) -> list[Potential[Vertex]]:
        """The laws of these variables and their ancestors. All others would sum to 1."""
        pending, needed = list(variables), set()
        while pending:
            variable = pending.pop()
            if variable not in needed:
                needed.add(variable)
                pending += self.laws[variable].scope
        return list(dict.fromkeys(self.laws[variable] for variable in sorted(needed)))

    def expectation(self, factors: Sequence[Vertex]) -> Vertex:
        tables = [self.weights(factor) for factor in factors]
        tables += self.laws_behind(variable for table in tables for variable in table.scope)
        return eliminate(tables, SYMBOLIC, self.budget).entries.get((), ZERO)

    def _variable(self, values: list[Vertex]) -> Potential[Vertex]:
        self.values.append(values)
        return Potential((len(self.values) - 1,), {(i,): value for i, value in enumerate(values)})

    def _named(self, table: Potential[Vertex]) -> Potential[Vertex]:
        codes = {value: i for i, value in enumerate(dict.fromkeys(table.entries.values()))}
        named = self._variable(list(codes))
        law = {(*key, codes[value]): ONE for key, value in table.entries.items()}
        self.laws[named.scope[0]] = Potential(table.scope + named.scope, law)
        return named

    def _compact(self, table: Potential[Vertex]) -> Potential[Vertex]:
        distinct = set(table.entries.values())
        if len(distinct) == 1:
            return Potential((), {(): distinct.pop()})
        few = len(table.scope) > 1 and len(table.entries) >= max(8, 2 * len(distinct))
        return self._named(table) if few else table

    def _tabulate(self, vertex: Vertex) -> Potential[Vertex]:
        tables = [self.table(arg) for arg in vertex.args]
        if vertex.op is ops.LOOKUP and vertex.finite and not any(t.scope for t in tables[1:]):
            rows = {
                key: tables[1 + int(at.data)].entries[()]
                for key, at in tables[0].entries.items()
                if at.constant
            }
            if len(rows) == len(tables[0].entries):
                return self._compact(Potential(tables[0].scope, rows))
        if vertex.op not in (ops.ADD, ops.MUL, ops.MIN, ops.MAX) or len(tables) <= 2:
            joined = join(tables, self.budget)
            entries = {key: with_args(vertex, args) for key, args in joined.entries.items()}
            return self._compact(Potential(joined.scope, entries))
        # Two at a time, so that a sum of forty draws has forty-one values, not 2^40 cases.
        offset, *weights = vertex.data or [0.0] * (len(tables) + 1)
        total = Potential((), {(): const(offset)}) if vertex.op is ops.ADD else tables.pop(0)
        for weight, table in zip(weights, tables, strict=False):
            joined = join([total, table], self.budget)
            entries = {
                key: build.weighted([(1, pair[0]), (weight, pair[1])])
                if vertex.op is ops.ADD
                else with_args(vertex, pair)
                for key, pair in joined.entries.items()
            }
            total = self._compact(Potential(joined.scope, entries))
        return total

    def _law(self, draws: list[Vertex]) -> Potential[Vertex]:
        tables = [self.table(vertex) for draw in draws for vertex in (draw, *draw.args[1:])]
        ends = list(itertools.accumulate((len(draw.args) for draw in draws), initial=0))
        joined = join(tables, self.budget)
        entries = {}
        for key, row in joined.entries.items():
            places = zip(draws, itertools.pairwise(ends), strict=True)
            chance = _joint_chance({(d, int(row[a].data), row[a + 1 : b]) for d, (a, b) in places})
            if chance is not ZERO:
                entries[key] = chance
        return Potential(joined.scope, entries)


def greatest(log: Vertex, over: int) -> Vertex:
    """The most that a log density can be as discrete draws vary; 0 where that is not known.

    Taken out before `exp`, it keeps an outlier's density from rounding to 0.
    """
    over &= log.sources
    if over and discrete_bits([log], over) == over:
        with suppress(TooHard):
            cases = Network([log], over, Budget(256)).table(log).entries.values()
            return build.greatest(*cases, build.const(-1e300))
    return build.ZERO
