"""The rows of `population … from "sites.csv"`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import field

import numpy as np
from numpy.typing import NDArray

from sgalang.data.cells import text
from sgalang.data.columns import Header, InputColumn, InputTable
from sgalang.data.faults import BadCell, Faults
from sgalang.data.groups import groups_in, rows_by_group
from sgalang.data.row_expressions import filtered
from sgalang.data.table import read_table
from sgalang.files import Files
from sgalang.records import record
from sgalang.syntax import ast


@record(eq=False)
class Site:
    name: str
    table: InputTable = field(repr=False)
    rows: NDArray[np.intp] = field(repr=False)

    def number(self, column: ast.Name) -> float:
        """The value of `row.column` here, which all of the site's rows must share."""
        table, found = self.table, self.table.column(column.id, column.span)
        values: dict[float, int] = {}
        for index in self.rows[np.unique(found.codes[self.rows], return_index=True)[1]].tolist():
            try:
                values.setdefault(table.number(found, found[index]), index)
            except BadCell as bad:
                raise table.cell_error(index, found, bad, column.span) from None
        first, *others = sorted(values.values())
        if others:
            here, there = text(found[others[0]]), text(found[first])
            message = f"it is {here} here, but {there} in row {table.rows[first]} of the same site"
            raise table.cell_error(
                others[0],
                found,
                BadCell(message, "if it varies among cases, make it a node"),
                column.span,
            )
        return next(iter(values))


def _naming(table: InputTable) -> InputColumn:
    """The first column, unless it is the row numbers that R and pandas write with no header."""
    first = table.columns[0]
    numbered = not first.header.strip() and all(text(cell).isdigit() for cell in first.cells)
    return table.columns[1] if numbered and len(table.columns) > 1 else first


def read_sites(
    files: Files,
    path: ast.Text,
    read: Collection[str] = (),
    by: Header | None = None,
    block: ast.Declaration | None = None,
) -> tuple[Site, ...]:
    """`read` names the columns that the model uses. With `by`, rows may share a site."""
    table = read_table(files, path, [*read, *(by or ())[:1]], any_header=True)
    table = filtered(table, block) if block else table
    if by:
        grouped = rows_by_group(*groups_in(table, table.column(*by), "site"))
        return tuple(Site(name, table, rows) for name, rows in grouped.items())
    faults, names = Faults(), _naming(table)
    sites: dict[str, Site] = {}
    for index in range(len(table.rows)):
        name = text(names[index])
        if not name:
            faults.add(table.error(index, "this site has no name", "name it in the first column"))
        elif first := sites.get(name.casefold()):
            message = f"`{name}` is already the name of row {table.rows[first.rows[0]]}"
            hint = "the first column must tell sites apart; for rows of cases, add `site: COLUMN`"
            faults.add(table.error(index, message, hint))
        else:
            sites[name.casefold()] = Site(name, table, np.array([index]))
    faults.raise_any()
    return tuple(sites.values())
