"""The least and greatest value that the rows allow, where they do not fix one.

The districts that stand in the way form a block, whose response types are the unknowns of a linear
programme. The other districts' factors are estimated.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from sgalang.causal.block_types import BlockTypes
from sgalang.causal.diagram import Nodes
from sgalang.causal.estimate import Estimator
from sgalang.causal.factors import Factors
from sgalang.causal.formula import Product, Term, names, of, slots
from sgalang.causal.objective import Objective, events_of
from sgalang.causal.recovery import recovered
from sgalang.causal.rows import EmptyStratum, Floats, NoEstimate
from sgalang.causal.simplify import merged
from sgalang.causal.situation import Study
from sgalang.model.quantity import Quantity, nodes_of
from sgalang.model.trees import leaves
from sgalang.symbolic.programme import extreme_ratios

MAX_EXTRA_NODES = 10
_TOLERANCE = 1e-7
_REDRAWS = 16

Ends = tuple[float, float]


class _Constraint(NamedTuple):
    types: Floats
    low: float
    high: float
    error: float


def programme_for(
    quantity: Quantity, estimator: Estimator, symbols: Mapping[str, float]
) -> BlockProgramme:
    """Takes in one more node at a time, such as an instrument, where that loses nothing."""
    situation, asked = estimator.situation, nodes_of(quantity)
    if many := sorted(asked - estimator.rows.values.keys()):
        raise NoEstimate(f"the rows give no short list of the values of {', '.join(many)}")
    studies = tuple(study for study in situation.studies if study.has_rows)
    with_rows = replace(situation, studies=studies)
    indicators = {name for study in studies for name in study.indicators.values()}
    others = situation.diagram.ordered(
        (situation.measured & situation.diagram.nodes) - asked - indicators
    )
    causes = situation.diagram.ancestors(asked)
    usable = [node for node in reversed(others) if node in estimator.rows.values]
    best = BlockProgramme(quantity, estimator, Factors(with_rows, asked))
    least = _width(best.exact(symbols))
    for node in sorted(usable, key=lambda node: node not in causes)[:MAX_EXTRA_NODES]:
        with suppress(NoEstimate):
            finer = BlockProgramme(
                quantity, estimator, Factors(with_rows, best.factors.kept | {node})
            )
            ends = finer.exact(symbols)
            # With many small strata, chance alone can leave no model that fits exactly.
            by_chance = not ends and best.factors.kept != asked and finer.widened(symbols)
            if _width(ends) <= least + _TOLERANCE and not by_chance:
                best, least = finer, _width(ends)
    best.sharp &= best.factors.kept >= set(others) and studies == situation.studies
    return best


def _width(ends: Ends | None) -> float:
    return ends[1] - ends[0] if ends else -math.inf


class BlockProgramme:
    def __init__(self, quantity: Quantity, estimator: Estimator, factors: Factors) -> None:
        self.quantity, self.estimator, self.factors = quantity, estimator, factors
        self.values = {node: estimator.rows.values[node] for node in factors.kept}
        events = (event for average in leaves(quantity) for event in events_of(average, factors))
        districts = [(nodes, reads) for event in events for nodes, reads in event.districts()]
        block = factors.diagram.district(
            n for nodes, reads in districts if not reads for n in nodes
        )
        self.types = BlockTypes(block, factors, self.values)
        # The programme lets all of the block's types depend on each other, as two nodes' can.
        self.sharp = len(block) <= 2 and len(factors.diagram.districts(block)) <= 1
        self.constraints = list(self._constraints())
        known = sorted({nodes for nodes, _ in districts if nodes.isdisjoint(block)}, key=sorted)
        self._known = {district: self._table(district) for district in known}

    def exact(self, symbols: Mapping[str, float]) -> Ends | None:
        """None if no model gives the rows' shares."""
        return self._solved(symbols, {d: table for d, (table, _) in self._known.items()}, 0.0)

    def rules_out_a_point(self, symbols: Mapping[str, float]) -> bool:
        return self.sharp and _width(self.exact(symbols)) > _TOLERANCE

    def widened(self, symbols: Mapping[str, float]) -> Ends | None:
        """For sampling error. None if no model comes near the rows' shares."""
        reach = -float(ndtri(0.025 / max(len(self.constraints), 1)))
        rng = np.random.default_rng(self.estimator.seed)
        found: list[float] = []
        for draw in range(_REDRAWS if self._known else 1):
            tables = {
                district: self._redrawn(district, rng) if draw else table
                for district, (table, _) in self._known.items()
            }
            if not (ends := self._solved(symbols, tables, reach)):
                return None
            found += ends
        return min(found), max(found)

    def _redrawn(self, district: Nodes, rng: np.random.Generator) -> Floats:
        table, errors = self._known[district]
        nodes = sorted(district | self.factors.diagram.parents_of(district))
        own = tuple(axis for axis, node in enumerate(nodes) if node in district)
        # Rescaling the shares to sum to 1 takes back up to half of their variance.
        moved: Floats = np.abs(table + rng.normal(0, math.sqrt(2) * errors))
        moved /= np.nansum(moved, own, keepdims=True)
        return moved

    def _solved(
        self, symbols: Mapping[str, float], tables: Mapping[Nodes, Floats], errors: float
    ) -> Ends | None:
        above, below = Objective(self.factors, self.types, self.values, symbols, tables).ratio(
            self.quantity
        )
        if not np.isfinite([above, below]).all():
            raise NoEstimate("a stratum that they need has no cases")
        return _extremes(above, below, self.constraints, errors)

    def _table(self, district: Nodes) -> tuple[Floats, Floats]:
        """A known factor and its standard errors, over the district and its parents in order."""
        formula = recovered(self.factors.best(district)) or Product()
        nodes = sorted(district | self.factors.diagram.parents_of(district))
        table = np.full([len(self.values[node]) for node in nodes], np.nan)
        errors = np.zeros(table.shape)
        for cell, share, error in self._cells(formula, district):
            at = tuple(cell[node] for node in nodes)
            table[at], errors[at] = share, error
        return table, errors

    def _cells(
        self, formula: Product, nodes: Nodes
    ) -> Iterator[tuple[dict[str, int], float, float]]:
        """A factor's estimate and standard error, in each cell that has cases."""
        for values in self.estimator.assignments(nodes | self.factors.diagram.parents_of(nodes)):
            try:
                estimate = self.estimator.estimate(formula, values)
            except EmptyStratum:
                continue
            cases = min((overlap.effective for overlap in estimate.overlaps), default=math.inf)
            error = max(self.estimator.rows.standard_error(estimate.influence), 1 / cases)
            cell = {n: int(np.searchsorted(self.values[n], at)) for n, at in values.items()}
            yield cell, estimate.value, error

    def _constraints(self) -> Iterator[_Constraint]:
        shown = [self._shown(study) for study in self.factors.situation.studies]
        used: list[Nodes] = []
        for nodes, formula, exact in sorted(shown, key=lambda each: (not each[2], -len(each[0]))):
            # A margin of a factor already used differs from it only by chance.
            if not nodes or any(
                nodes <= other and self.factors.diagram.ancestors(nodes, other) == nodes
                for other in used
            ):
                continue
            used += [nodes] if exact else []
            for cell, share, error in self._cells(formula, nodes):
                types = 1.0 * self.types.showing(nodes, cell)
                yield _Constraint(types, share, share if exact else 1.0, error)

    def _shown(self, study: Study) -> tuple[Nodes, Product, bool]:
        """The part of the block whose factor the study gives: exactly, or only as a floor."""
        factors, block = self.factors, self.types.block
        same = {
            n
            for n in block
            if not factors.reaching(study.differs | study.randomized, frozenset([n]))
        }
        seen = {node for node in same if {node, *factors.diagram.parents[node]} <= study.measured}
        shown, formula, exact = frozenset[str](), Product(), True
        for district in factors.diagram.districts(seen):
            obstacle = factors.obstacle(district, study)
            if obstacle is None or (obstacle.kind == "incomplete" and not study.selected):
                factor = factors.from_study(district, study)
                if found := (_complete_share(factor) if obstacle else recovered(factor)):
                    shown, formula, exact = (
                        shown | district,
                        formula * found,
                        exact and not obstacle,
                    )
        self.sharp &= exact and (shown == block - study.randomized or not same)
        return shown, formula, exact


def _complete_share(factor: Product) -> Product | None:
    """P(Y, Y is not missing | X), which is at most P(Y | X)."""
    match merged(factor.above):
        case [Term(study, outcomes, given)] if not factor.below:
            if not study.indicators_of(names(given)):
                present = slots(study.indicators_of(names(outcomes)), 0.0)
                return of(Term(study, outcomes | present, given))
    return None


def _extremes(
    above: Floats, below: Floats, constraints: list[_Constraint], errors: float
) -> tuple[float, float] | None:
    """Of `above @ q / below @ q`, over the shares q that are within so many errors of the rows'."""
    count = len(constraints)
    lows = np.array([each.low - errors * each.error for each in constraints])
    highs = np.array([each.high + errors * each.error for each in constraints])
    types = np.reshape([each.types for each in constraints], (count, len(above)))
    slack = np.eye(count)
    equalities = np.block(
        [
            [np.ones((1, len(above))), np.zeros((1, 2 * count))],
            [types, slack, 0 * slack],
            [0 * types, slack, slack],
        ]
    )
    totals = np.concatenate([[1.0], highs, highs - lows])
    top, bottom, whole = (
        np.pad(x, (0, 2 * count))[None] for x in (above, below, np.ones(len(above)))
    )
    low, high = (
        float(extreme_ratios(s, top, bottom, equalities, totals[None])[0]) for s in (1, -1)
    )
    if not math.isnan(low + high) or math.isinf(low):
        return low, high
    if not np.isnan(extreme_ratios(1, bottom, whole, equalities, totals[None])):
        raise NoEstimate("no case meets the question's conditions")
    return None
