"""The rows of a `data` declaration as they were written, and those written inline."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sgalang.data.cells import Cell, text
from sgalang.data.faults import BadCell, Faults
from sgalang.data.values import node_value
from sgalang.diagnostics import did_you_mean, error
from sgalang.model import Node, Population
from sgalang.records import record
from sgalang.syntax import ast
from sgalang.syntax.tokens import quote

MAX_COUNT = 10**12


@record(eq=False)
class WrittenCases:
    columns: dict[str, NDArray[np.float64]]
    counts: NDArray[np.float64]
    rows: NDArray[np.int64]
    path: str | None = None
    clusters: NDArray[np.float64] | None = None
    weights: NDArray[np.float64] | None = None
    ignored_columns: tuple[str, ...] = ()
    sites: NDArray[np.float64] | None = None  # positions in `site_names`
    site_names: list[str] = field(default_factory=list)
    left_out: int = 0  # rows, by `where`
    headers: dict[str, str] = field(default_factory=dict)  # by node

    def without_empty_counts(self) -> WrittenCases:
        """A row that nobody has may be one that the model rules out."""
        return self.at(self.counts > 0)

    def at(self, kept: Any) -> WrittenCases:
        return replace(
            self,
            columns={name: column[kept] for name, column in self.columns.items()},
            counts=self.counts[kept],
            rows=self.rows[kept],
            sites=None if self.sites is None else self.sites[kept],
            clusters=None if self.clusters is None else self.clusters[kept],
            weights=None if self.weights is None else self.weights[kept],
        )


def measurable(name: ast.Expr, population: Population) -> Node:
    """The node that data may name so."""
    if not isinstance(name, ast.Name) or name.owner:
        raise error("this must be the name of a node", name.span, "write the name alone, as in `X`")
    node = population.nodes.get(name.id)
    if node is None:
        hint = did_you_mean(name.id, population.nodes) or f"declare it: `node {name.id}`"
        raise error(f"`{name.id}` is not a node of `{population.name}`", name.span, hint)
    if node.latent:
        hint = "declare it with `node` if it was measured"
        raise error(f"`{name.id}` is latent, so no data can hold it", name.span, hint)
    return node


def whole_count(value: float) -> float:
    if not (0 <= value <= MAX_COUNT and value == int(value)):
        hint = f"a count is a whole number from 0 to {MAX_COUNT:_}"
        raise BadCell(f"{text(value)} is not a number of cases", hint)
    return value


def inline_cases(
    declaration: ast.Data, population: Population, measured: Collection[str]
) -> WrittenCases:
    faults = Faults()
    length = len(declaration.rows)
    columns: dict[str, NDArray[np.float64]] = {}
    counts = np.zeros(length)
    for index, row in enumerate(declaration.rows):
        with faults.caught():
            counts[index] = _count(row)
        for position, setting in enumerate(row.key):
            with faults.caught():
                node = measurable(setting.name, population)
                if any(other.name == setting.name for other in row.key[:position]):
                    raise error(f"this row has `{node.name}` twice", setting.span, "delete one")
                if measured and node.name not in measured:
                    hint = "add it there, or delete `measured`"
                    raise error(f"`measured` leaves out `{node.name}`", setting.name.span, hint)
                if node.name not in columns:
                    columns[node.name] = np.full(length, math.nan)
                columns[node.name][index] = _value(node, setting.value)
    faults.raise_any()
    return WrittenCases(columns, counts, np.arange(length, dtype=np.int64))


def _count(row: ast.Row) -> float:
    written = _literal(row.values[0]) if len(row.values) == 1 else None
    if not isinstance(written, float):
        hint = "write a whole number with no commas, as in `X=1, Y=0: 1_200`"
        raise error("a row of data ends in one number: its count", row.span, hint)
    try:
        return whole_count(written)
    except BadCell as bad:
        raise error(bad.message, row.values[0].span, bad.hint) from None


def _value(node: Node, value: ast.Expr) -> float:
    written = _literal(value)
    if written is None:
        raise error("data hold plain values, not formulas", value.span, "write a number or a level")
    try:
        return node_value(node, written)
    except BadCell as bad:
        raise error(bad.message, value.span, bad.hint) from None


def _literal(value: ast.Expr) -> Cell | None:
    match value:
        case ast.Number(number):
            return float(number)
        case ast.Unary("-", ast.Number(number)):
            return -float(number)
        case ast.Truth(holds):
            return str(holds).lower()
        case ast.Name(word, None) | ast.Text(word):
            return word
    return None


def without_empty(cases: WrittenCases, node: str) -> str:
    """The filter that leaves out the rows in which this node is empty."""
    header = cases.headers.get(node, "COLUMN")
    return f'`where: row.{header if header.isidentifier() else quote(header)} != ""`'
