"""Estimates a formula by putting the rows' own shares and means into it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce

import numpy as np

from sgalang.causal.formula import Factor, Product, Sum, Term, Value
from sgalang.causal.notation import Notation
from sgalang.causal.pooling import pool
from sgalang.causal.rows import Floats, NoEstimate, RowEstimate, Rows
from sgalang.causal.shares import CellShares
from sgalang.causal.situation import Situation
from sgalang.model.trees import Apply, evaluate

MAX_CELLS = 2_000_000
MAX_AXES = 30
_DISAGREEMENT = 3.3  # standard errors: about one false alarm in a thousand
_FEW = 10


def plug_in(product: Product, rows: Rows, situation: Situation, notation: Notation) -> RowEstimate:
    """For a product with no free nodes, whose sums are all over discrete ones."""
    tables = _Tables(product, rows, situation)
    value = tables.value(product)
    slopes: dict[Term, Floats] = {}
    for term, slope in tables.slopes(product, np.ones_like(value)):
        slopes[term] = slopes.get(term, 0.0) + slope
    for term, slope in slopes.items():
        tables.shares[term].check_filled(slope)
    if tables.divided_by_zero:
        raise NoEstimate("the formula divides by a share that is 0 in these rows")
    return RowEstimate(
        float(value.item()),
        sum((tables.shares[t].influence(slope) for t, slope in slopes.items()), 0 * rows.counts),
        tuple(o for term, slope in slopes.items() for o in tables.shares[term].overlap(slope)),
        tuple(
            f"The data contradict the diagram: it says that {notation.term(term)} is the same in "
            f"`{name}` as in the studies pooled with it, but they are {gap:.1f} standard errors "
            "apart. Look for a missing arrow, or a node that `differs`."
            for term, slope in slopes.items()
            for name, gap in tables.worst_disagreement(term, slope)
        ),
    )


class _Tables:
    """Evaluates on arrays with an axis for each summed node, and differentiates in reverse."""

    def __init__(self, product: Product, rows: Rows, situation: Situation) -> None:
        self.rows = rows
        self.axes = {node: rows.values[node] for node in product.summed}
        self.divided_by_zero = False
        for factor in product.factors():
            if isinstance(factor, Sum):
                cells = math.prod(len(rows.values[node]) for node in factor.body.free)
                if cells > MAX_CELLS or len(self.axes) > MAX_AXES:
                    raise NoEstimate(f"the formula sums over more than {MAX_CELLS:,} strata")
            elif isinstance(factor, Value):
                self._admit_policy(factor)
        self.pools = {term: pool(term, situation) for term in product.terms()}
        self.shares = {term: self._shares(term, names) for term, names in self.pools.items()}
        self._known: dict[Sum, Floats] = {}

    def value(self, product: Product) -> Floats:
        return _quotient(self._times(product.above), self._times(product.below))

    def slopes(self, product: Product, outer: Floats) -> Iterator[tuple[Term, Floats]]:
        below = self._times(product.below)
        self.divided_by_zero |= bool(np.any((below == 0) & (outer != 0)))
        for index, factor in enumerate(product.above):
            others = self._times(product.above[:index] + product.above[index + 1 :])
            yield from self._through(factor, outer * _quotient(others, below))
        for factor in product.below:
            yield from self._through(
                factor, -outer * _quotient(self.value(product), self._of(factor))
            )

    def worst_disagreement(self, term: Term, slope: Floats) -> list[tuple[str, float]]:
        """The pooled study, if any, that is too far from the others in what moves the estimate."""
        gaps = []
        for name in self.pools[term] if self.pools[term][1:] else ():
            one = self._shares(term, [name])
            rest = self._shares(term, [other for other in self.pools[term] if other != name])
            shared = slope * (np.minimum(one.cases, rest.cases) >= _FEW)
            # The error is taken about the pooled table, so that a run of zeros is no certainty.
            apart = float((shared * (one.table - rest.table)).sum())
            one.table = rest.table = self.shares[term].table
            spread = self.rows.standard_error(one.influence(shared) - rest.influence(shared))
            if abs(apart) > _DISAGREEMENT * spread + 1e-9:
                gaps.append((name, abs(apart) / spread))
        return sorted(gaps, key=lambda gap: gap[1])[-1:]

    def _shares(self, term: Term, studies: list[str]) -> CellShares:
        return CellShares(term, self.axes, self.rows, self.rows.for_term(term, studies))

    def _admit_policy(self, value: Value) -> None:
        """A policy may set a value that no row has, which must show as an empty stratum."""
        match value.tree:
            case Apply("==", (str(node), rule)) if node in self.axes:
                self.axes[node] = np.union1d(self.axes[node], self._of(Value(rule)))

    def _through(self, factor: Factor, slope: Floats) -> Iterator[tuple[Term, Floats]]:
        shape = self._of(factor).shape
        spare = tuple(axis for axis, size in enumerate(shape) if size == 1)
        slope = (slope * np.ones(shape)).sum(spare, keepdims=True)
        if isinstance(factor, Term):
            yield factor, slope
        elif isinstance(factor, Sum):
            yield from self.slopes(factor.body, slope)

    def _times(self, factors: tuple[Factor, ...]) -> Floats:
        return reduce(np.multiply, map(self._of, factors), np.ones((1,) * len(self.axes)))

    def _of(self, factor: Factor) -> Floats:
        if isinstance(factor, Term):
            return self.shares[factor].table
        if isinstance(factor, Value):
            grids = dict(zip(self.axes, np.ix_(*self.axes.values()), strict=True))
            values: Floats = evaluate(factor.tree, grids.__getitem__) * self._times(())
            return values
        if factor not in self._known:
            over = tuple(axis for axis, node in enumerate(self.axes) if node in factor.over)
            self._known[factor] = self.value(factor.body).sum(over, keepdims=True)
        return self._known[factor]


def _quotient(above: Floats, below: Floats) -> Floats:
    return above / np.where(below == 0, np.inf, below)
