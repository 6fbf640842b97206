"""From what a user wrote to a value of a node."""

from __future__ import annotations

import math
from collections.abc import Callable

from sgalang.data.cells import Cell, Labelled, is_missing, listed, matching, text, truth
from sgalang.data.faults import BadCell
from sgalang.data.numbers import TwoReadings, number
from sgalang.model import Node


def node_value(node: Node, cell: Cell, as_number: Callable[[Cell], float] = number) -> float:
    """The value, a level's position, or NaN for a missing one; raises BadCell."""
    # A level may itself be called `NA`.
    if node.levels and len(found := matching(cell, node.levels)) == 1:
        return float(found[0])
    if is_missing(cell):
        return math.nan
    if node.levels:
        # Codes are refused: nothing says that they follow the order of `levels`, or start at 0.
        raise _not_a_value(node, cell)
    if node.values is None:
        try:
            return as_number(cell)
        except BadCell:
            if (meant := truth(cell)) is not None:
                return meant
            if text(cell)[:1].isalpha() and not node.declaration.value:
                hint = f"if these are categories, list them: `node {node.name} {{ levels: … }}`"
                raise BadCell(f"`{text(cell)}` is not a number", hint) from None
            raise
    # Stata files often code yes and no as 1 and 2, so a binary node goes by the label.
    value = None if isinstance(cell, Labelled) and not is_binary(node) else truth(cell)
    try:
        value = as_number(cell) if value is None else value
    except TwoReadings:
        raise
    except BadCell:
        raise _not_a_value(node, cell) from None
    for possible in node.values:
        if math.isclose(value, possible, rel_tol=1e-12):
            return possible
    raise _not_a_value(node, cell)


def table_values(node: Node) -> tuple[float, ...]:
    """The values that a table has rows for. A node with no equation counts as binary."""
    return node.values or tuple(map(float, range(len(node.levels) or 2)))


def is_binary(node: Node) -> bool:
    return not node.levels and set(table_values(node)) == {0, 1}


def value_names(node: Node) -> tuple[str, ...]:
    """The values of a discrete node, as a user writes them."""
    return node.levels or tuple(map(text, table_values(node)))


def _not_a_value(node: Node, cell: Cell) -> BadCell:
    known = "0 or 1 (no or yes)" if is_binary(node) else f"one of {listed(value_names(node))}"
    code = f" (coded {text(cell.code)})" if isinstance(cell, Labelled) else ""
    return BadCell(f"`{node.name}` cannot be `{text(cell)}`{code}", f"write {known}")
