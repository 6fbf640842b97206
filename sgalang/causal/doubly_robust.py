"""Adjustment for continuous covariates, by augmented inverse probability weighting.

The estimate is the outcome regression averaged over the target rows, plus its residuals averaged
over the source rows, weighted to look like the target. It is consistent if either model is right.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from sgalang.causal.covariates import design_of
from sgalang.causal.formula import Product, Sum, Term, Value, fixed, of, slots
from sgalang.causal.notation import Notation
from sgalang.causal.plug_in import plug_in
from sgalang.causal.pooling import pool
from sgalang.causal.rows import (
    EmptyStratum,
    Floats,
    Mask,
    NoEstimate,
    Overlap,
    RowEstimate,
    Rows,
    combined,
)
from sgalang.causal.situation import Situation
from sgalang.least_squares import slopes_from
from sgalang.model.trees import Tree, evaluate, is_event
from sgalang.records import record

_RIDGE = 1e-8  # keeps a fit finite where groups do not overlap, or columns repeat
_STRAYING = 0.1


def doubly_robust(
    product: Product, rows: Rows, situation: Situation, notation: Notation
) -> RowEstimate:
    outcome, covariates, subgroup = adjustment_in(product, rows)
    if subgroup is None:
        return _adjusted(outcome, covariates, rows, situation)
    share = plug_in(
        of(replace(covariates, outcomes=frozenset(), mean=subgroup)), rows, situation, notation
    )
    members = replace(rows, counts=rows.counts * evaluate(subgroup, rows.columns.__getitem__))
    within = _adjusted(outcome, covariates, members, situation)
    return combined(share.value * within.value, [share, within], [within.value, share.value])


def _adjusted(outcome: Term, covariates: Term, rows: Rows, situation: Situation) -> RowEstimate:
    nodes = sorted(covariates.free)
    source = rows.for_term(outcome, pool(outcome, situation)) & rows.complete(nodes)
    target = rows.for_term(covariates, pool(covariates, situation))
    for term, mask in ((outcome, source), (covariates, target)):
        if not mask.any():
            raise EmptyStratum(term, fixed(term.given))
    warnings = check_ranges(outcome, nodes, rows, source, target)
    used = source | target
    counts, weights = rows.counts[used], rows.weights[used]
    is_source, is_target = source[used], target[used]
    cases = counts @ is_source

    y = np.zeros(len(counts))
    y[is_source] = rows.outcome(outcome, source)
    design = design_of(nodes, rows, used, y, is_source)
    mean = fit_of(design, y, counts, weights * is_source, logistic=bool(np.isin(y, (0, 1)).all()))
    chances = [fit_of(design, 1.0 * flag, counts, weights, True) for flag in (is_target, is_source)]
    log_ratio = log_expit(chances[0].linear) - log_expit(chances[1].linear)
    tilt = np.zeros(len(counts))
    tilt[is_source] = np.exp(log_ratio[is_source] - log_ratio[is_source].max())
    on_source, on_target = (w / (counts @ w) for w in (weights * tilt, weights * is_target))

    residual = y - mean.fitted
    predicted, correction = counts @ (on_target * mean.fitted), counts @ (on_source * residual)
    by_source = on_source * (residual - correction)
    influence = np.zeros(len(used))
    influence[used] = (
        on_target * (mean.fitted - predicted)
        + by_source
        + mean.influence((on_target - on_source) * mean.steepness)
        + chances[0].influence(by_source * (1 - chances[0].fitted))
        - chances[1].influence(by_source * (1 - chances[1].fitted))
    )
    overlap = Overlap(outcome, float(cases), float(1 / (counts @ on_source**2)))
    return RowEstimate(
        float(predicted + correction), influence, (overlap,), warnings, covariates.free
    )


def adjustment_in(product: Product, rows: Rows) -> tuple[Term, Term, Tree[str] | None]:
    """The two terms of sum[Z](E(Y | Z, …) * P(Z | …)), and any condition on Z beside them."""
    match product:
        case Product((Sum(over, Product((*rest, Term() as one, Term() as other), ())),), ()):
            events = [each.tree for each in rest if isinstance(each, Value) and is_event(each.tree)]
            for outcome, covariates in ((one, other), (other, one)):
                shaped = covariates.outcomes == slots(over) and over.isdisjoint(outcome.subjects)
                if shaped and len(events) == len(rest) <= 1:
                    return outcome, covariates, next(iter(events), None)
    many = ", ".join(node for node in product.summed if node not in rows.values)
    if not many:
        raise NoEstimate("`regression` serves only a plain adjustment for covariates; remove it")
    raise NoEstimate(
        f"the formula sums over {many}, with many values, and is not a plain adjustment for "
        "covariates; group the values into a few `levels`"
    )


def check_ranges(
    outcome: Term, nodes: list[str], rows: Rows, source: Mask, target: Mask
) -> tuple[str, ...]:
    warnings = []
    for node in nodes:
        seen, wanted = rows.columns[node][source], rows.columns[node][target]
        if node in rows.values and len(absent := np.setdiff1d(wanted, seen)):
            raise EmptyStratum(outcome, fixed(outcome.given) | {node: float(absent[0])})
        beyond = (wanted < seen.min()) | (wanted > seen.max())
        if np.average(beyond, weights=(rows.counts * rows.weights)[target]) > _STRAYING:
            warnings.append(
                f"Over {_STRAYING:.0%} of the target has values of {node} beyond those in the "
                f"rows of `{outcome.study.name}` that stand for it; the estimate extrapolates."
            )
    return tuple(warnings)


@record()
class Fit:
    linear: Floats
    fitted: Floats
    steepness: Floats  # of `fitted` in `linear`
    design: Floats
    counts: Floats
    scores: Floats
    curvature: Floats

    def influence(self, slopes: Floats) -> Floats:
        """Of each case on a sum over cases with these slopes in `linear`, through the fit."""
        direction = slopes_from(self.curvature, (self.counts * slopes) @ self.design)
        influence: Floats = self.scores * (self.design @ direction)
        return influence


def fit_of(design: Floats, y: Floats, counts: Floats, weights: Floats, logistic: bool) -> Fit:
    weights = weights / (counts @ weights)
    mass, ridge = counts * weights, _RIDGE * np.eye(design.shape[1])

    def curvature(steepness: Floats) -> Floats:
        return (design.T * mass * steepness) @ design + ridge

    def loss(beta: Floats) -> tuple[float, Floats]:
        linear = design @ beta
        deviance = mass @ (np.logaddexp(0, linear) - y * linear) + beta @ ridge @ beta / 2
        return float(deviance), (mass * (expit(linear) - y)) @ design + ridge @ beta

    if logistic:
        beta = minimize(  # type: ignore[call-overload]
            loss,
            np.zeros(design.shape[1]),
            jac=True,
            hess=lambda beta: curvature(expit(design @ beta) * expit(-design @ beta)),
            method="trust-exact",
            options={"gtol": 1e-9},
        ).x
    else:
        beta = slopes_from(curvature(np.ones(len(y))), (mass * y) @ design)
    linear = design @ beta
    fitted = expit(linear) if logistic else linear
    steepness = fitted * (1 - fitted) if logistic else np.ones(len(y))
    scores = weights * (y - fitted)
    return Fit(linear, fitted, steepness, design, counts, scores, curvature(steepness))
