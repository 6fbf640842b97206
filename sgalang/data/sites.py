"""The rows of `population … from "sites.csv"`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from sgalang.data.cells import text
from sgalang.data.columns import InputColumn, InputTable
from sgalang.data.faults import BadCell, Faults
from sgalang.data.table import read_table
from sgalang.files import Files
from sgalang.syntax import ast


@dataclass(frozen=True)
class Site:
    name: str
    table: InputTable = field(repr=False)
    index: int

    def number(self, column: ast.Name) -> float:
        """The value of `row.column` here."""
        found = self.table.column(column.id, column.span)
        try:
            return self.table.number(found, found[self.index])
        except BadCell as bad:
            raise self.table.cell_error(self.index, found, bad, column.span) from None


def _naming(table: InputTable) -> InputColumn:
    """The first column, unless it is the row numbers that R and pandas write with no header."""
    first = table.columns[0]
    numbered = not first.header.strip() and all(text(cell).isdigit() for cell in first.cells)
    return table.columns[1] if numbered and len(table.columns) > 1 else first


def read_sites(files: Files, path: ast.Text, read: Collection[str] = ()) -> tuple[Site, ...]:
    """`read` names the columns that the model uses."""
    table = read_table(files, path, read, any_header=True)
    faults, names = Faults(), _naming(table)
    sites: dict[str, Site] = {}
    for index in range(len(table.rows)):
        name = text(names[index])
        if not name:
            faults.add(table.error(index, "this site has no name", "name it in the first column"))
        elif (first := sites.setdefault(name.casefold(), Site(name, table, index))).index != index:
            message = f"`{name}` is already the name of row {table.rows[first.index]}"
            faults.add(table.error(index, message, "the first column must tell the sites apart"))
    faults.raise_any()
    return tuple(sites.values())
