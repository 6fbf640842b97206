"""Tests the independencies that a diagram implies against the rows."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice

import numpy as np

from sgalang.causal.from_model import Knowledge
from sgalang.causal.rows import Floats, Index, Mask, Rows
from sgalang.causal.separation import independencies
from sgalang.causal.situation import Study
from sgalang.least_squares import residuals_of
from sgalang.records import record
from sgalang.symbolic import special

MAX_TESTS = 300  # for each data set
ALARM = 0.01
_FEW = 20
_MOST_ALONE, _SHARE_ALONE = 8, 0.05  # strata also tested alone, and what they add to false alarms


@record()
class Independence:
    one: str
    other: str
    given: list[str]

    def __str__(self) -> str:
        condition = f" given {', '.join(self.given)}" if self.given else ""
        return f"{self.one} is independent of {self.other}{condition}"


@record()
class Check:
    claim: Independence
    data: str
    linear_in: list[str]  # the continuous conditions, whose effects the test takes to be linear
    p_value: float
    adjusted: float  # by Holm's method, over all of the file's checks
    contradicted: bool

    @property
    def evidence(self) -> str:
        linear = f", taking {', '.join(self.linear_in)} to act linearly" if self.linear_in else ""
        return f"p = {self.p_value:.2g}, adjusted {self.adjusted:.2g}{linear}"


def checks(knowledge: Knowledge) -> list[Check]:
    """For what holds in every model of the ensemble, most doubtful first."""
    found: list[Check] = []
    for study in knowledge.situation().studies:
        if study.has_rows:
            implied = islice(independencies(study.diagram, study.measured), MAX_TESTS)
            claims = (Independence(a, b, study.diagram.ordered(given)) for a, b, given in implied)
            found += filter(None, (_check(claim, study, knowledge.rows) for claim in claims))
    found.sort(key=lambda check: check.p_value)
    scaled = [min(1.0, (len(found) - rank) * check.p_value) for rank, check in enumerate(found)]
    return [
        replace(check, adjusted=adjusted, contradicted=adjusted < ALARM)
        for check, adjusted in zip(found, np.maximum.accumulate(scaled).tolist(), strict=True)
    ]


def contradictions(knowledge: Knowledge) -> list[str]:
    failed = [check for check in checks(knowledge) if check.contradicted]
    more = f" `sga graph` lists {len(failed) - 1} more." if failed[1:] else ""
    return [
        f"The data contradict the diagram: it implies that {check.claim}, which `{check.data}` "
        f"does not bear out ({check.evidence}).{more}"
        for check in failed[:1]
    ]


def _check(claim: Independence, study: Study, rows: Rows) -> Check | None:
    """None where the rows cannot test the claim."""
    pair, given = {claim.one, claim.other}, set(claim.given)
    nodes = pair | given
    # Using only complete or selected rows is one more condition, which may open a path.
    filters = study.indicators_of(nodes) | study.selected
    untouched = (study.diagram.separated({node}, filters, given) for node in pair)
    harmless = filters.isdisjoint(pair) and study.diagram.separated(
        {claim.one}, {claim.other}, given | filters
    )
    if not (any(untouched) or (harmless and not study.selected)):
        return None
    mask = rows.of_study[study.name] & rows.complete(nodes)
    if rows.counts[mask].sum() < _FEW + len(given):
        return None
    strata = _strata(claim.given, rows, mask)
    lines = [node for node in claim.given if node not in rows.values]
    one, other = (_residuals(n, lines, strata, rows, mask) for n in (claim.one, claim.other))
    p_value = _p_value(one, other, strata, rows, mask)
    if p_value is None:
        return None
    # Dependence of opposite signs in different strata cancels in their sum.
    sizes = np.bincount(strata, rows.counts[mask])
    large = [at for at in np.argsort(-sizes, kind="stable")[:_MOST_ALONE] if sizes[at] >= 2 * _FEW]
    for own in (strata == at for at in large if len(sizes) > 1):
        within = mask.copy()
        within[mask] = own
        alone = _p_value(one[own], other[own], 0 * strata[own], rows, within)
        p_value = p_value if alone is None else min(p_value, alone * len(large) / _SHARE_ALONE)
    return Check(claim, study.name, lines, p_value, p_value, False)


def _strata(given: list[str], rows: Rows, mask: Mask) -> Index:
    strata = np.zeros(mask.sum(), dtype=np.intp)
    for node in given:
        if node in rows.values:
            code = np.searchsorted(rows.values[node], rows.columns[node][mask])
            strata = np.unique(strata * len(rows.values[node]) + code, return_inverse=True)[1]
    return strata


def _totals(groups: Index, table: Floats, weights: Floats) -> Floats:
    totals = np.empty((groups.max() + 1, table.shape[1]))
    for total, column in zip(totals.T, table.T, strict=True):
        total[:] = np.bincount(groups, column * weights)
    return totals


def _products(one: Floats, other: Floats) -> Floats:
    return (one[:, :, None] * other[:, None, :]).reshape(len(one), -1)


def _residuals(node: str, lines: list[str], strata: Index, rows: Rows, mask: Mask) -> Floats:
    """What the conditions leave unexplained: of each value's indicator, for a discrete node."""
    column, mass = rows.columns[node][mask], (rows.counts * rows.weights)[mask]
    outcomes = column[:, None] == np.unique(column)[1:] if node in rows.values else column[:, None]
    table = np.column_stack([*(rows.columns[line][mask] for line in lines), outcomes]).astype(float)
    size = np.abs(table).max(axis=0)
    table -= (_totals(strata, table, mass) / np.bincount(strata, mass)[:, None])[strata]
    table /= np.where(size, size, 1)
    design, left = table[:, : len(lines)], table[:, len(lines) :]
    left, _ = residuals_of(design, left, mass)
    return np.where(np.abs(left) < 1e-12, 0.0, left)


def _p_value(one: Floats, other: Floats, strata: Index, rows: Rows, mask: Mask) -> float | None:
    """Of a test that all products of residuals average 0, by the more cautious of two variances.

    Mantel and Haenszel's copes with rare values; the sandwich, with clusters and unequal spread.
    """
    counts, weights, clusters = rows.counts[mask], rows.weights[mask], rows.clusters[mask]
    products: Floats = _products(one, other) * weights[:, None]
    if not products.any():
        return None
    total, width = counts @ products, products.shape[1]
    squares = [
        _totals(strata, _products(side, side), counts * weights).reshape(-1, *[side.shape[1]] * 2)
        for side in (one, other)
    ]
    spare = 1 / np.maximum(np.bincount(strata, counts) - 1, 1)
    stratified = np.einsum("s,sac,sbd->abcd", spare, *squares).reshape(width, width)
    if clusters.max() >= 0:
        products = _totals(np.unique(clusters, return_inverse=True)[1], products, counts)
        counts = np.ones(len(products))
    return max(
        float(
            special.chdtrc(
                np.linalg.matrix_rank(spread) or 1, total @ np.linalg.pinv(spread) @ total
            )
        )
        for spread in (stratified, (products.T * counts) @ products)
    )
