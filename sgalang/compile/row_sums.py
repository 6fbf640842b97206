"""Sums over the rows of a data set. Normal terms collapse, so that their cost is paid once."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from sgalang.data.rows import distinct_rows
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.linear import factors_of, linear_form
from sgalang.symbolic.tape import RowTable, Tape
from sgalang.symbolic.vertex import Vertex, bits_of, leaf, make

Array = NDArray[np.float64]
# Equal rows are one table, so that a model compiled again has the same likelihood, and its fit.
_tables = WeakValueDictionary[tuple[object, ...], RowTable]()


def column(name: str) -> Vertex:
    return leaf(ops.COLUMN, name)


def sum_over_rows(
    term: Vertex, values: Mapping[str, Array], weights: Array, name: str
) -> tuple[Vertex, int | None]:
    """The weighted sum, and the first row that is impossible whatever the world, if any is."""
    columns = {column(title): cells for title, cells in values.items()}
    over = bits_of(columns)

    def known(vertex: Vertex) -> Array | None:
        if vertex.sources & ~over:
            return None
        return np.broadcast_to(Tape([vertex], columns)(columns)[0], weights.shape)

    if term.op is ops.SELECT and (reached := known(term.args[0])) is not None:
        if not reached.all() and not term.args[2].finite and term.args[2].constant:
            return term, int(np.argmin(reached))
        term = term.args[1] if reached.all() else term
    parts, rest = [], []
    for part, coefficient in linear_form(term, over).items():
        if (cells := known(part)) is not None:
            if not np.isfinite(cells).all():
                return term, int(np.argmin(np.isfinite(cells)))
            parts.append(build.scale(float(cells @ weights), coefficient))
            continue
        squared = part.op is ops.POW and part.args[1] is build.const(2)
        inner = linear_form(part.args[0], over) if squared else {}
        design = [cells for each in inner if (cells := known(each)) is not None]
        if inner and len(design) == len(inner) and np.isfinite(design).all():
            triangle = np.linalg.qr(np.column_stack(design) * np.sqrt(weights)[:, None], mode="r")
            common, slopes = _factored(list(inner.values()))
            rows = np.asarray(triangle).tolist()
            lines = (build.weighted(zip(row, slopes, strict=True)) for row in rows)
            squares = build.add(*(build.power(line, part.args[1]) for line in lines))
            parts.append(build.mul(coefficient, build.power(common, part.args[1]), squares))
        else:
            rest.append(build.mul(coefficient, part))
    if rest:
        each_row = build.add(*rest)
        read = [vertex for vertex in columns if vertex.sources & each_row.sources]
        firsts, kinds = distinct_rows([columns[vertex] for vertex in read], len(weights))
        cells = np.array([columns[vertex][firsts] for vertex in read])
        totals = np.bincount(kinds, weights).astype(float)
        digest = hashlib.blake2b(cells.tobytes() + totals.tobytes()).digest()
        table = RowTable(name, dict(zip(read, cells, strict=True)), totals)
        table = _tables.setdefault((name, *read, digest), table)
        parts.append(make(ops.ROW_SUM, (each_row,), table))
    return build.add(build.ZERO, *parts), None


def _factored(values: Sequence[Vertex]) -> tuple[Vertex, list[Vertex]]:
    """Their common factor, and what is left of each. Without the sd, a residual is linear."""
    each = [Counter(factors_of(value)) for value in values]
    common = reduce(and_, each)
    products = [
        build.mul(build.ONE, *own.elements()) for own in (common, *(e - common for e in each))
    ]
    return products[0], products[1:]
