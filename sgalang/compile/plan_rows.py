"""What measuring more nodes in one case may show, and with what chance."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence

from sgalang.compile import expressions, populations
from sgalang.compile.context import Compilation, Place
from sgalang.compile.rows import RowLikelihood
from sgalang.compile.scopes import Scope
from sgalang.data.cases import inline_cases, measurable
from sgalang.diagnostics import error
from sgalang.model import Population
from sgalang.model.plans import Sight, cancelled
from sgalang.symbolic import build
from sgalang.symbolic.domains import Domain
from sgalang.syntax import ast

Row = dict[str, float]
MOST_SIGHTS = 256
_SIZE = Domain("a whole number from 1 to 1,000,000,000", 1, 1e9, whole=True)


def sizes_of(declaration: ast.Plan, place: Place) -> list[int]:
    entry = declaration.attribute("cases")
    stated = entry.values if entry else ()
    return sorted({int(expressions.constant(v, place, "a number of cases", _SIZE)) for v in stated})


def nodes_named(declaration: ast.Plan, key: str, population: Population) -> list[str]:
    """Parents first."""
    entry = declaration.attribute(key)
    named = {measurable(value, population).name for value in entry.values} if entry else set()
    return [name for name in population.nodes if name in named]


def stated_rows(declaration: ast.Plan, population: Population) -> list[tuple[Row, int, ast.Row]]:
    cases = inline_cases(
        ast.Data(declaration.name, rows=declaration.rows, span=declaration.span), population, ()
    )
    found = []
    for at, written in enumerate(declaration.rows):
        cells = (
            (name, cases.columns[name][at]) for name in population.nodes if name in cases.columns
        )
        row = {name: float(value) for name, value in cells if not math.isnan(value)}
        if cases.counts[at]:
            found.append((row, int(cases.counts[at]), written))
    if declaration.rows and not found:
        raise error(
            "this plan has no cases: every count is 0", declaration.rows[0].span, "raise one"
        )
    return found


class Cases:
    """The cases of one population, as one plan would meet them."""

    def __init__(
        self,
        compilation: Compilation,
        declaration: ast.Plan,
        scope: Scope,
        known: Sequence[str],
        randomized: Sequence[str],
    ) -> None:
        self.population = populations.population_of(compilation, scope)
        self._span = (declaration.attribute("measure") or declaration.name).span
        self._rows = RowLikelihood(compilation, scope, known, randomized, self._span)

    def text(self, row: Mapping[str, float]) -> str:
        def cell(name: str) -> str:
            levels = self.population.nodes[name].levels
            return f"{name}={levels[int(row[name])] if levels else format(row[name], 'g')}"

        return ", ".join(map(cell, row))

    def listable(self, names: Sequence[str]) -> bool:
        values = [self.population.nodes[name].values for name in names]
        return None not in values and math.prod(len(v or ()) for v in values) <= MOST_SIGHTS

    def combinations(self, names: Sequence[str]) -> list[Row]:
        each = (self.population.nodes[name].values or () for name in names)
        return [dict(zip(names, values, strict=True)) for values in itertools.product(*each)]

    def possible(self, row: Row) -> bool:
        return all(chance is not build.ZERO for _, chance in self._rows.chances(row))

    def sights(self, row: Row, measure: Sequence[str]) -> list[tuple[Row, Sight]]:
        """Each fuller row that a case with `row` may turn out to have."""
        for name in measure:
            if name in self._rows.given:
                raise self._unforeseen(name)
        if not self.listable(measure):
            message = (
                f"in cases chosen by their values, the nodes measured may have at most "
                f"{MOST_SIGHTS} combinations of values, and none may be continuous"
            )
            hint = "measure fewer, or a threshold such as `node high = Y > 10`; or take new `cases`"
            raise error(message, self._span, hint)
        given = [build.recip(chance) for _, chance in self._rows.chances(row)]
        found = []
        for shown in self.combinations(measure):
            groups = self._rows.chances(row | shown)
            if unforeseen := set(measure).difference(*(names for names, _ in groups)):
                raise self._unforeseen(min(unforeseen))
            if all(chance is not build.ZERO for _, chance in groups):
                parts = cancelled([*(chance for _, chance in groups), *given])
                found.append((row | shown, Sight(self.text(shown), parts, tuple(shown.values()))))
        return found

    def _unforeseen(self, name: str) -> Exception:
        message = (
            f"what `{name}` will show cannot be foreseen: it, or a cause of it, has no equation"
        )
        return error(message, self._span, "give it one, as in `~ types()`, or make it `randomized`")
