"""The columns of a regression on covariates: straight lines, and more where the rows ask for it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.special import fdtrc

from sgalang.causal.rows import Floats, Mask, NoEstimate, Rows
from sgalang.least_squares import residuals_of
from sgalang.rounding import are_whole

_SIGNIFICANT = 0.01
_CASES_A_COLUMN = 4
_MOST_STEPS = 300
_MOST_CELLS = 4e7
_KNOTS = (0.05, 0.275, 0.5, 0.725, 0.95)


def design_of(
    nodes: list[str],
    rows: Rows,
    used: Mask,
    y: Floats,
    fitting: Mask,
    codes: list[str] | None = None,
) -> Floats:
    """For the `used` rows. The outcome `y` is known in those of them that are `fitting`.

    Only the nodes in `codes`, by default all, may have whole numbers that are mere codes.
    """
    values = {node: rows.columns[node][used] for node in nodes}
    plain = {
        node: _steps(column, np.unique(column)[1:]) if node in rows.values else _line(column)
        for node, column in values.items()
    }
    columns = np.column_stack([np.ones(used.sum()), *plain.values()])
    counts = rows.counts[used][fitting]
    cases = float(counts.sum())
    if cases < 2 * columns.shape[1]:
        raise NoEstimate(f"{cases:g} cases are too few for a regression on {', '.join(nodes)}")
    residuals, rank = residuals_of(columns[fitting], y[fitting], counts)
    left, rounding = float(counts @ residuals**2), 1e-20 * float(counts @ y[fitting] ** 2)
    many = {node: column for node, column in values.items() if node not in rows.values}
    coded = {node: many[node] for node in (nodes if codes is None else codes) if node in many}
    for more in _further(many, coded, plain, fitting):
        width = columns.shape[1] + more.shape[1]
        if width * _CASES_A_COLUMN > cases or left <= rounding:
            continue
        wider = np.column_stack([columns, more])
        smaller, new_rank = residuals_of(wider[fitting], y[fitting], counts)
        still = float(counts @ smaller**2)
        gained, spare = new_rank - rank, cases - new_rank
        ratio = (left - still) / max(gained, 1) / max(still / spare, 1e-300)
        if gained and fdtrc(gained, spare, max(ratio, 0)) < _SIGNIFICANT:
            columns, residuals, left, rank = wider, smaller, still, new_rank
    for node, column in coded.items() if left > rounding else ():
        _check_codes(node, column[fitting], residuals, counts)
    return columns


def _further(
    many: dict[str, Floats], coded: dict[str, Floats], plain: dict[str, Floats], fitting: Mask
) -> Iterator[Floats]:
    """Curves; products of two covariates; and steps, since whole numbers may be mere codes."""
    for column in many.values():
        yield _curves(column, fitting)
    for one, other in combinations(plain.values(), 2):
        if 0 < one.shape[1] * other.shape[1] <= min(_MOST_STEPS, _MOST_CELLS / len(one)):
            yield (one[:, :, None] * other[:, None]).reshape(len(one), -1)
    for column in coded.values():
        codes, seen = np.unique(column[fitting], return_counts=True)
        if are_whole(codes) and len(codes) <= min(_MOST_STEPS, _MOST_CELLS / len(column)):
            yield _steps(column, codes[seen > 1])


def _check_codes(node: str, column: Floats, residuals: Floats, counts: Floats) -> None:
    """Refuse where the fit needs a step for each value, and there was no room for them."""
    codes, kinds = np.unique(column, return_inverse=True)
    spare = float(counts.sum()) - len(codes)
    if not are_whole(codes) or len(codes) < 2 or spare < 10:
        return
    # By ranks, or one outlier in a small group would pass for a step.
    residuals = np.argsort(np.argsort(residuals, kind="stable")) / len(residuals)
    residuals = residuals - np.average(residuals, weights=counts)
    between = float(
        (np.bincount(kinds, counts * residuals) ** 2 / np.bincount(kinds, counts)).sum()
    )
    within = float(counts @ residuals**2) - between
    ratio = between / (len(codes) - 1) / max(within / spare, 1e-300)
    if fdtrc(len(codes) - 1, spare, ratio) < _SIGNIFICANT / 100:
        raise NoEstimate(
            f"the {len(codes)} values of {node} act as codes, too many for these rows; "
            "group them into `levels`"
        )


def _line(column: Floats) -> Floats:
    line: Floats = (column[:, None] - column.mean()) / (column.std() or 1.0)
    return line


def _steps(column: Floats, values: Floats) -> Floats:
    steps: Floats = 1.0 * (column[:, None] == values)
    return steps


def _curves(column: Floats, fitting: Mask) -> Floats:
    """A natural cubic spline, less its line: it is straight beyond the outer knots."""
    x = _line(column)
    knots = np.unique(np.quantile(x[fitting], _KNOTS))
    cubes = np.maximum(x - knots, 0) ** 3
    bends = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    curves: Floats = bends[:, :-1] - bends[:, -1:]
    return curves
