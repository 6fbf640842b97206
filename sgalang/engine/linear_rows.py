"""Sums over rows as a template of linear predictors, so that they are matrix products.

Sites whose equations have one form get one template, and their rows are evaluated together.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from sgalang.engine.slopes import NUDGE
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.linear import linear_form
from sgalang.symbolic.rewrite import transform, with_args
from sgalang.symbolic.tape import Array, Tape
from sgalang.symbolic.vertex import Vertex, bits_of, in_order, leaf, make

_PROBES = np.array([[-14.0], [-2], [0.3], [5], [12]])
_CACHED = 2**15  # values in each array of the template


@record(eq=False)
class LinearRows:
    """The vertex's arguments are the coefficients of each design's columns, in order."""

    name: str
    template: Vertex = field(repr=False)
    designs: dict[Vertex, Array] = field(repr=False)  # by the template's predictor
    known: dict[Vertex, Array] = field(repr=False)  # by the template's column
    weights: Array = field(repr=False)


def with_linear_rows(value: Vertex) -> Vertex:
    def change(old: Vertex, new: Vertex) -> Vertex:
        return _linear(old) if old.op is ops.ROW_SUM else new

    return transform([value], change, lambda vertex: vertex.op is not ops.ROW_SUM)[0]


def _linear(total: Vertex) -> Vertex:
    table, [term] = total.data, total.args
    over = bits_of(table.columns)
    forms: dict[Vertex, dict[Vertex, Vertex] | None] = {}

    def is_nonlinear(vertex: Vertex) -> bool:
        if vertex not in forms:
            form = linear_form(vertex, over) if vertex.sources & ~over else {}
            forms[vertex] = None if any(part.sources & ~over for part in form) else form
        return forms[vertex] is None

    def cells(vertex: Vertex) -> Array:
        [values] = Tape([vertex], table.columns)(table.columns)
        return np.broadcast_to(values, table.weights.shape)

    shapes: dict[Vertex, str] = {}  # alike for every site, which the order of arguments is not
    for vertex in in_order([term], is_nonlinear):
        inner = sorted(shapes[arg] for arg in vertex.args) if is_nonlinear(vertex) else []
        own = vertex.op.name if inner else sorted(part.key for part in forms[vertex] or [vertex])
        shapes[vertex] = f"{own}{inner}"[:2000]
    made: dict[Vertex, Vertex] = {}
    designs, known, coefficients = dict[Vertex, Array](), dict[Vertex, Array](), []
    for vertex in sorted((v for v in shapes if not is_nonlinear(v)), key=shapes.__getitem__):
        if form := forms[vertex]:
            parts = sorted(form, key=lambda part: part.key)
            made[vertex] = leaf(ops.COLUMN, f"predictor {len(designs)}")
            designs[made[vertex]] = np.column_stack([cells(part) for part in parts])
            coefficients += [form[part] for part in parts]
        elif vertex.sources:
            made[vertex] = leaf(ops.COLUMN, f"known {len(known)}")
            known[made[vertex]] = cells(vertex)
    for vertex in filter(is_nonlinear, shapes):
        made[vertex] = with_args(vertex, [made.get(arg, arg) for arg in vertex.args])
    rows = LinearRows(table.name, made[term], designs, known, table.weights)
    return make(ops.LINEAR_ROWS, tuple(coefficients), _as_logit(rows) or rows)


def _as_logit(rows: LinearRows) -> LinearRows | None:
    """A logistic regression's log likelihood is a softplus: quicker, and exact in the tails."""
    (predictor, design), *others = rows.designs.items()
    if others:
        return None
    [found] = Tape([rows.template])(rows.known | {predictor: _PROBES})
    signs = np.where(found[0] < found[-1], -1.0, 1.0)
    if not np.allclose(found, -np.logaddexp(0, signs * _PROBES), 1e-8, 0):
        return None
    template, designs = build.call("softplus", predictor), {predictor: design * signs[:, None]}
    return LinearRows(rows.name, template, designs, {}, -rows.weights)


class StackedRows:
    """Several sums with one template. It takes a row for each of their coefficients, in order."""

    def __init__(self, sums: Sequence[LinearRows]) -> None:
        first, sizes = sums[0], [len(each.weights) for each in sums]
        self._tape = Tape([first.template])
        self._known = {c: np.concatenate([each.known[c] for each in sums]) for c in first.known}
        self._designs: dict[Vertex, tuple[Any, Any]] = {}
        widths = [design.shape[1] for each in sums for design in each.designs.values()]
        starts = list(accumulate(widths, initial=0))
        for at, predictor in enumerate(first.designs):
            own = range(at, len(widths), len(first.designs))
            read = np.concatenate([np.arange(starts[i], starts[i + 1]) for i in own])
            blocks = [each.designs[predictor] for each in sums]
            self._designs[predictor] = read, _block_diagonal(blocks) if sums[1:] else blocks[0]
        self._totals = _block_diagonal([each.weights[None] for each in sums]).tocsc()
        self._size, self._pieces = sum(sizes), dict[int, list[Any]]()
        entries = sum(design.size for each in sums for design in each.designs.values())
        self.cost = self._size * (self._tape.cost / 2 + 2) + entries * (0.7 if sums[1:] else 0.1)

    def __call__(self, coefficients: Array) -> Array:
        worlds = coefficients.shape[1]
        own = {predictor: coefficients[read] for predictor, (read, _) in self._designs.items()}
        totals = np.zeros((self._totals.shape[0], worlds))
        for designs, known, sums, adding in self._cut(worlds):
            [terms] = self._tape(known | {p: design @ own[p] for p, design in designs.items()})
            totals[sums] += adding @ terms
        return totals

    def gradient(self, coefficients: Array, shares: Array) -> Array:
        """Of the totals, each times its share, by each coefficient."""
        own = {predictor: coefficients[read] for predictor, (read, _) in self._designs.items()}
        found = np.zeros(coefficients.shape)
        for designs, known, sums, adding in self._cut(shares.shape[1]):
            given = known | {p: design @ own[p] for p, design in designs.items()}
            [terms], weights = self._tape(given), adding.T @ shares[sums]
            for predictor, design in designs.items():
                step = NUDGE * (abs(given[predictor]) + 1e-2)
                [moved] = self._tape(given | {predictor: given[predictor] + step})
                found[self._designs[predictor][0]] += design.T @ ((moved - terms) / step * weights)
        return found

    def _cut(self, worlds: int) -> list[Any]:
        """The rows in pieces that stay in the processor's cache."""
        step = _CACHED >> (worlds - 1).bit_length() or 1
        if step not in self._pieces:
            pieces = []
            for rows in (slice(at, at + step) for at in range(0, self._size, step)):
                adding = self._totals[:, rows]
                sums = slice(adding.indices.min(), adding.indices.max() + 1)
                designs = {predictor: each[rows] for predictor, (_, each) in self._designs.items()}
                known = {column: cells[rows, None] for column, cells in self._known.items()}
                pieces.append((designs, known, sums, adding.tocsr()[sums]))
            self._pieces[step] = pieces
        return self._pieces[step]


def _block_diagonal(blocks: Sequence[Array]) -> Any:
    """SciPy's own makes a sparse matrix of each block first, which is slow for many sites."""
    starts = np.cumsum([0, *(block.shape[1] for block in blocks)])
    columns = [
        np.tile(np.arange(a, b), len(block))
        for a, b, block in zip(starts, starts[1:], blocks, strict=False)
    ]
    lengths = np.repeat(np.diff(starts), [len(block) for block in blocks])
    entries = np.concatenate([block.ravel() for block in blocks])
    return sparse.csr_array((entries, np.concatenate(columns), np.r_[0, lengths.cumsum()]))
