"""The columns of a regression on covariates: straight lines, and more where the rows ask for it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.special import fdtrc

from sgalang.graph.rows import Floats, Mask, NoEstimate, Rows

_SIGNIFICANT = 0.01
_CASES_A_COLUMN = 4
_MOST_STEPS = 300
_MOST_CELLS = 4e7
_KNOTS = (0.05, 0.275, 0.5, 0.725, 0.95)


def design_of(nodes: list[str], rows: Rows, used: Mask, y: Floats, fitting: Mask) -> Floats:
    """For the `used` rows. The outcome `y` is known in those of them that are `fitting`."""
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
    left, rank = _unexplained(columns[fitting], y[fitting], counts)
    many = {node: column for node, column in values.items() if node not in rows.values}
    for more in _further(many, plain, fitting):
        width = columns.shape[1] + more.shape[1]
        if width * _CASES_A_COLUMN > cases or left <= 1e-20 * float(counts @ y[fitting] ** 2):
            continue
        wider = np.column_stack([columns, more])
        still, new_rank = _unexplained(wider[fitting], y[fitting], counts)
        gained, spare = new_rank - rank, cases - new_rank
        ratio = (left - still) / max(gained, 1) / max(still / spare, 1e-300)
        if gained and fdtrc(gained, spare, max(ratio, 0)) < _SIGNIFICANT:
            columns, left, rank = wider, still, new_rank
    return columns


def _further(many: dict[str, Floats], plain: dict[str, Floats], fitting: Mask) -> Iterator[Floats]:
    """Curves; products of two covariates; and steps, since whole numbers may be mere codes."""
    for column in many.values():
        yield _curves(column, fitting)
    for one, other in combinations(plain.values(), 2):
        if 0 < one.shape[1] * other.shape[1] <= min(_MOST_STEPS, _MOST_CELLS / len(one)):
            yield (one[:, :, None] * other[:, None]).reshape(len(one), -1)
    for node, column in many.items():
        codes, seen = np.unique(column[fitting], return_counts=True)
        if (codes == np.rint(codes)).all() and len(codes) <= _MOST_STEPS:
            if len(codes) * len(column) > _MOST_CELLS:
                raise NoEstimate(
                    f"{node} has {len(codes)} values, too many to adjust for in so many rows; "
                    "group them into `levels`"
                )
            yield _steps(column, codes[seen > 1])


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


def _unexplained(columns: Floats, y: Floats, counts: Floats) -> tuple[float, int]:
    """The sum of squared residuals, and how many columns are independent."""
    weighted = columns.T * counts
    slopes, _, rank, _ = np.linalg.lstsq(weighted @ columns, weighted @ y, rcond=1e-12)
    return float(counts @ np.square(y - columns @ slopes)), int(rank)
