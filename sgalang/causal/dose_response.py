"""The mean at one value of a continuous cause, by regression standardisation (g-computation)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sgalang.causal.covariates import design_of
from sgalang.causal.doubly_robust import adjustment_in, check_ranges, fit_of
from sgalang.causal.formula import Product, Term, fixed
from sgalang.causal.pooling import pool
from sgalang.causal.rows import EmptyStratum, NoEstimate, Overlap, RowEstimate, Rows, doses_in
from sgalang.causal.situation import Situation


def at_dose(product: Product, rows: Rows, situation: Situation) -> RowEstimate:
    outcome, covariates = _terms(product, rows)
    doses, nodes = doses_in(outcome, rows), sorted(covariates.free) if covariates else []
    any_dose = replace(outcome, given=frozenset(s for s in outcome.given if s.node not in doses))
    source = rows.for_term(any_dose, pool(outcome, situation)) & rows.complete([*nodes, *doses])
    target = rows.for_term(covariates, pool(covariates, situation)) if covariates else source
    for term, mask in ((any_dose, source), (covariates or any_dose, target)):
        if not mask.any():
            raise EmptyStratum(term, fixed(term.given))
    for node, dose in doses.items():
        if not rows.columns[node][source].min() <= dose <= rows.columns[node][source].max():
            raise NoEstimate(f"{node}={dose:g} is outside the range of `{outcome.study.name}`")
    # The target's rows stand again below the source's, as they would be at the dose.
    picks = np.r_[np.flatnonzero(source), np.flatnonzero(target)]
    fitting = np.arange(len(picks)) < source.sum()
    columns = {node: rows.columns[node][picks] for node in (*doses, *nodes)}
    columns |= {node: np.where(fitting, columns[node], dose) for node, dose in doses.items()}
    counts, weights, y = rows.counts[picks], rows.weights[picks], np.zeros(len(picks))
    y[fitting] = rows.outcome(outcome, source)
    stacked = replace(rows, columns=columns, counts=counts)
    design = design_of(list(columns), stacked, np.ones(len(picks), bool), y, fitting, codes=nodes)
    mean = fit_of(design, y, counts, weights * fitting, logistic=bool(np.isin(y, (0, 1)).all()))
    shares = weights * ~fitting / (counts @ (weights * ~fitting))
    value = float(counts @ (shares * mean.fitted))
    moved = shares * (mean.fitted - value) + mean.influence(shares * mean.steepness)
    cases = float(counts @ fitting)
    effective = float((counts @ (weights * fitting)) ** 2 / (counts @ (weights * fitting) ** 2))
    return RowEstimate(
        value,
        np.bincount(picks, moved, len(rows.counts)).astype(float),
        (Overlap(outcome, cases, effective),),
        check_ranges(outcome, nodes, rows, source, target),
        frozenset(columns),
    )


def _terms(product: Product, rows: Rows) -> tuple[Term, Term | None]:
    match product:
        case Product((Term() as alone,), ()):
            return alone, None
    outcome, covariates, subgroup = adjustment_in(product, rows)
    if subgroup is not None or doses_in(covariates, rows):
        raise NoEstimate("it holds a continuous node at one value, and is not a plain adjustment")
    return outcome, covariates
