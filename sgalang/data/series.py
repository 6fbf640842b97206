"""The rows of `param x[year] from "file.csv"`."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial

from sgalang.data.cells import Cell, text
from sgalang.data.columns import InputColumn, InputTable
from sgalang.data.faults import BadCell
from sgalang.data.table import read_table
from sgalang.diagnostics import did_you_mean, error
from sgalang.files import Files
from sgalang.syntax import ast
from sgalang.syntax.members import Index

_OUTSIDE = -1


def read_series(
    files: Files, path: ast.Text, name: str, indexes: Sequence[Index], variables: Sequence[str]
) -> dict[tuple[int, ...], float]:
    """By each member's positions. Rows for numbers outside an index are not needed."""
    names = [index.name for index in indexes]
    headers = names if len(set(names)) == len(names) else list(variables)
    table = read_table(files, path, [*headers, name], any_header=True)
    places = []
    for header, index in zip(headers, indexes, strict=True):
        column = table.column(header)
        places.append(
            table.convert(column, partial(_place, index, table, column)).astype(int).tolist()
        )
    values, rows = table.column(name), dict[tuple[int, ...], int]()

    def member(at: Sequence[int]) -> str:
        return ", ".join(
            f"{h} {i.labels[own]}" for h, i, own in zip(headers, indexes, at, strict=True)
        )

    for row, at in enumerate(zip(*places, strict=True)):
        if _OUTSIDE not in at and rows.setdefault(at, row) != row:
            message = f"{member(at)} is already in row {table.rows[rows[at]]}"
            raise table.error(row, message, "keep one row for each member")
    every = itertools.product(*(range(len(index.labels)) for index in indexes))
    if missing := [at for at in every if at not in rows]:
        more = f", nor for {len(missing) - 1:,} more" * (len(missing) > 1)
        message = f"{table.path} has no row for {member(missing[0])}{more}"
        raise error(message, path.span, "add a row for each member, or shorten the index")
    found = {}
    for at, row in rows.items():
        try:
            found[at] = table.number(values, values[row])
        except BadCell as bad:
            raise table.cell_error(row, values, bad) from None
    return found


def _place(index: Index, table: InputTable, column: InputColumn, cell: Cell) -> int:
    if index.first is not None:
        if not (number := float(table.number(column, cell))).is_integer():
            raise BadCell(f"{text(cell)} is not a whole number", f"`{index.name}` {index.extent}")
        return index.places.get(str(int(number)), _OUTSIDE)
    written = text(cell)
    alike = [at for at, label in enumerate(index.labels) if label.casefold() == written.casefold()]
    if written not in index.places and len(alike) != 1:
        hint = did_you_mean(written, index.labels) or f"it {index.extent}"
        raise BadCell(f"`{written}` is not a member of `{index.name}`", hint)
    return index.places[written] if written in index.places else alike[0]
