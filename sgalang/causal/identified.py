"""The answer where there is a formula: what it needs, and its value in the rows."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace

from sgalang.causal import cautions
from sgalang.causal.derivation import Derivation
from sgalang.causal.estimate import Estimator
from sgalang.causal.factors import Factors
from sgalang.causal.formula import Formula, Product, free_in, terms_of
from sgalang.causal.identities import compliers_in
from sgalang.causal.notation import Notation
from sgalang.causal.pooling import pool
from sgalang.causal.results import Need, Resolution, ValueLine
from sgalang.causal.rows import EmptyStratum, NoEstimate, RowEstimate, doses_in
from sgalang.causal.search import optional_nodes
from sgalang.causal.situation import Situation
from sgalang.causal.table import cells_of, tabulated
from sgalang.model.quantity import Average, Quantity, symbols_of
from sgalang.model.trees import Apply, is_event, leaves
from sgalang.records import record

MAX_REFINEMENTS = 8
_STRONG = 10
_WORTHWHILE = 0.8  # of the variance


def described(quantity: Quantity, derivation: Derivation, notation: Notation) -> Resolution:
    """All that can be said without rows."""
    formula, situation = derivation.formula(), derivation.factors.situation
    terms = terms_of(formula)
    needs = [
        Need(
            study.population,
            None if study.name == study.population else study.name,
            study.diagram.ordered({node for term in own for node in term.nodes | term.under}),
            study.diagram.ordered({node for term in own for node in term.under}),
        )
        for study in situation.studies
        if (own := [term for term in terms if term.study is study])
    ]
    spare = free_in(formula).union(*(term.under - term.nodes for term in terms)) - symbols_of(
        quantity
    )
    notes = [f"The formula takes {node} to be 0 or 1." for node in sorted(derivation.two_valued)]
    notes += [
        f"Any value of {node} that the formula leaves open gives the same answer."
        for node in sorted(spare)
    ]
    pools = {notation.term(term): pool(term, situation) for term in terms if term.study.has_rows}
    return Resolution(
        formula=notation.formula(formula),
        latex=replace(notation, latex=True).formula(formula),
        needs=needs,
        pooled={text: studies for text, studies in pools.items() if studies[1:]},
        notes=notes,
    )


@record()
class _Fit:
    derivation: Derivation
    formula: Formula
    cells: list[tuple[dict[str, float], RowEstimate]]
    variance: float


def estimated(
    quantity: Quantity, derivation: Derivation, estimator: Estimator, refine: bool
) -> Resolution:
    """Raises EmptyStratum or NoEstimate. With `refine`, a formula that pools more may be used."""
    fit = _fitted(quantity, derivation, estimator)
    if refine:
        fit = _refined(quantity, fit, estimator)
    answer = described(quantity, fit.derivation, estimator.notation)
    is_share = isinstance(quantity, Average) and (quantity.value == 1.0 or is_event(quantity.value))
    cells = [
        ValueLine(
            values={node: estimator.notation.value(node, at) for node, at in values.items()},
            estimate=estimate.value,
            standard_error=estimator.rows.standard_error(estimate.influence),
            interval=_interval(estimate, fit.formula, estimator, is_share),
            complete_case=_complete_case(fit, values, estimator),
        )
        for values, estimate in fit.cells
    ]
    estimates = [estimate for _, estimate in fit.cells]
    overlaps = [overlap for estimate in estimates for overlap in estimate.overlaps]
    warnings = cautions.about_overlap(overlaps, estimator.notation)
    warnings += next((estimate.warnings for estimate in estimates if estimate.warnings), ())
    warnings += _about_instrument(quantity, fit, estimator)
    if is_share and not all(-1e-9 <= estimate.value <= 1 + 1e-9 for estimate in estimates):
        warnings.append(
            "The estimate of a probability is not between 0 and 1. Unless its interval reaches "
            "that range, the data contradict the diagram or an `increasing` arrow."
        )
    if any(cell.interval is None for cell in cells):
        warnings.append("The rows are too few or too alike to give an interval.")
    covariates = sorted({node for estimate in estimates for node in estimate.regressed_on})
    by_dose = any(doses_in(term, estimator.rows) for term in terms_of(fit.formula))
    how = "regression on" if by_dose else "doubly robust in"
    return replace(
        tabulated(answer, cells, single=len(cells_of(quantity, estimator)) == 1),
        method=f"{how} {', '.join(covariates)}" if covariates else "plug-in",
        effective_sample=min((overlap.effective for overlap in overlaps), default=None),
        warnings=warnings + cautions.about_empty_cells(fit.formula, estimator.rows),
    )


def _about_instrument(quantity: Quantity, fit: _Fit, estimator: Estimator) -> list[str]:
    """The formula for compliers divides by their share, whose F statistic should be 10 or more."""
    found = next(filter(None, map(compliers_in, leaves(quantity))), None)
    pending, least = [fit.formula] * bool(found), math.inf
    for part in pending:
        if isinstance(part, Apply):
            pending += part.operands
            for values, _ in fit.cells if part.op == "/" else ():
                share = estimator.estimate(part.operands[1], values)
                error = estimator.rows.standard_error(share.influence)
                least = min(least, share.value * abs(share.value) / error**2 if error else math.inf)
    if not found or least >= _STRONG:
        return []
    return [
        f"Weak instrument: the rows barely show that {found[1]} raises {found[0]} "
        f"(F = {max(least, 0):.1f}). The estimate may be far off, and its interval too narrow."
    ]


def _interval(
    estimate: RowEstimate, formula: Formula, estimator: Estimator, is_share: bool
) -> list[float] | None:
    """Wilson's form suits a share of cases, but would keep a difference of two away from 0."""
    plain = isinstance(formula, Product)
    ends = estimator.interval(estimate, is_share and plain)
    if ends and is_share and not plain and 0 <= estimate.value <= 1:
        return [max(ends[0], 0.0), min(ends[1], 1.0)]
    return ends


def _fitted(quantity: Quantity, derivation: Derivation, estimator: Estimator) -> _Fit:
    formula = derivation.formula()
    if bare := sorted({term.study.name for term in terms_of(formula) if not term.study.has_rows}):
        raise NoEstimate(f"`{bare[0]}` has no rows")
    cells, skipped = [], []
    for values in cells_of(quantity, estimator):
        try:
            cells.append((values, estimator.estimate(formula, values)))
        except EmptyStratum as empty:
            # A table simply has no line for conditions that no case meets.
            if not empty.values.items() <= values.items():
                raise
            skipped.append(empty)
    if not cells:
        raise skipped[0]
    variance = sum(estimator.rows.standard_error(estimate.influence) ** 2 for _, estimate in cells)
    return _Fit(derivation, formula, cells, variance)


def _refined(quantity: Quantity, fit: _Fit, estimator: Estimator) -> _Fit:
    """Splits the formula at one more node wherever that lets more studies in, and pays."""
    situation = fit.derivation.factors.situation
    spare = optional_nodes(quantity, situation) - fit.derivation.factors.kept - situation.continuous
    for node in situation.diagram.ordered(spare & situation.diagram.nodes)[::-1][:MAX_REFINEMENTS]:
        factors = Factors(situation, fit.derivation.factors.kept | {node})
        finer = Derivation(quantity, factors, apart=True)
        if not finer.failure and _sources(finer.formula(), situation) > _sources(
            fit.formula, situation
        ):
            with suppress(EmptyStratum, NoEstimate):
                other = _fitted(quantity, finer, estimator)
                if other.variance < _WORTHWHILE * fit.variance and len(other.cells) == len(
                    fit.cells
                ):
                    fit = other
    return fit


def _sources(formula: Formula, situation: Situation) -> set[str]:
    return {name for term in terms_of(formula) for name in pool(term, situation)}


def _complete_case(fit: _Fit, values: dict[str, float], estimator: Estimator) -> float | None:
    if any(term.study.indicators for term in terms_of(fit.formula)):
        measured = {s.name: s.measured for s in estimator.situation.studies if s.has_rows}
        listwise = replace(estimator, rows=estimator.rows.without_incomplete(measured))
        with suppress(EmptyStratum, NoEstimate):
            return listwise.estimate(fit.derivation.formula_if_complete(), values).value
    return None
