"""A question that leaves nodes without values has a table for an answer."""

from __future__ import annotations

from dataclasses import fields, replace

from sgalang.causal.estimate import Estimator
from sgalang.causal.results import Estimates, Resolution, ValueLine
from sgalang.model.quantity import Quantity, outcomes_of, symbols_of


def cells_of(quantity: Quantity, estimator: Estimator) -> list[dict[str, float]]:
    """As in a query, `P(Y)` alone is the chance that Y is 1, if Y is 0 or 1."""
    symbols = symbols_of(quantity)
    cells = estimator.assignments(symbols)
    if len(symbols) == 1 and symbols <= outcomes_of(quantity) - estimator.situation.many_valued:
        return cells[-1:]
    return cells


def tabulated(answer: Resolution, cells: list[ValueLine], single: bool) -> Resolution:
    """A `single` cell's figures are also the answer's own."""
    figures = {field.name: getattr(cells[0], field.name) for field in fields(Estimates) if single}
    return replace(answer, table=[cell for cell in cells if cell.values], **figures)
