"""The rows of `data … from "file"`: which column is which node, and their values."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sgalang.data.cases import WrittenCases, measurable, whole_count
from sgalang.data.cells import Cell, is_missing, listed, matching, text
from sgalang.data.columns import Header, InputColumn, InputTable, header_in
from sgalang.data.faults import BadCell, Faults
from sgalang.data.groups import groups_in
from sgalang.data.row_expressions import derived, filtered, headers_read
from sgalang.data.table import read_table
from sgalang.data.values import node_value
from sgalang.diagnostics import error
from sgalang.files import Files
from sgalang.model import Population
from sgalang.syntax import ast

_ROLES = ("count", "cluster", "weight", "site")
FILE_ATTRIBUTES = ("columns", "where", *_ROLES)


def file_cases(
    declaration: ast.Declaration,
    path: ast.Text,
    population: Population,
    measured: Collection[str],
    files: Files,
) -> WrittenCases:
    faults = Faults()
    settings = _columns(declaration, population, faults)
    formulas = {name: value for name, value in settings.items() if not _is_header(value)}
    renamed = {n: header_in((v,), v.span) for n, v in settings.items() if n not in formulas}
    roles = {}
    for attribute in declaration.attributes:
        if attribute.key.id in _ROLES:
            with faults.caught():
                roles[attribute.key.id] = header_in(attribute.values, attribute.span)
    faults.raise_any()

    stated = [header for header, _ in renamed.values()]
    # A node's own column may serve as the cluster too.
    stated += [header for header, _ in roles.values() if header not in population.nodes]
    whole = read_table(files, path, [*population.nodes, *stated, *headers_read(declaration)])
    table = filtered(whole, declaration)
    headers = _headers_of_nodes(table, population, renamed, stated, measured, faults)
    used = {
        table.column(header)
        for header in headers_read(declaration)
        if matching(header, table.headers)
    }
    values, extras, names = {}, {}, {}
    for name in {**headers, **{n: None for n in formulas if n in (measured or formulas)}}:
        with faults.caught():
            column = (
                derived(table, formulas[name]) if name in formulas else table.column(*headers[name])
            )
            used.add(column)
            node = population.nodes[name]
            read = partial(node_value, node, as_number=partial(table.number, column))
            values[name] = table.convert(column, read, node.values is None and not node.levels)
    for role, header in roles.items():
        with faults.caught():
            used.add(column := table.column(*header))
            if role in ("cluster", "site"):
                names[role], extras[role] = groups_in(table, column, role)
            else:
                extras[role] = _role_values(table, column, role)
    faults.raise_any()
    if not values:
        hint = f'its columns are {listed(table.headers)}; name one with `columns: X = "header"`'
        raise error(f"no column of {table.path} is a measured node", path.span, hint)
    return WrittenCases(
        values,
        extras.get("count", np.ones(len(table.rows))),
        table.rows,
        table.path,
        extras.get("cluster"),
        extras.get("weight"),
        tuple(column.header or "(no header)" for column in table.columns if column not in used),
        extras.get("site"),
        names.get("site", []),
        len(whole.rows) - len(table.rows),
        {name: header for name, (header, _) in headers.items()},
    )


def _columns(
    declaration: ast.Declaration, population: Population, faults: Faults
) -> dict[str, ast.Expr]:
    attribute = declaration.attribute("columns")
    found: dict[str, ast.Expr] = {}
    for value in attribute.values if attribute else ():
        with faults.caught():
            if not isinstance(value, ast.Setting):
                hint = 'write `columns: X = "treat", Y = row.reading + row.maths`'
                raise error("`columns` pairs nodes with headers", value.span, hint)
            name = measurable(value.name, population).name
            if name in found:
                raise error(f"`{name}` is given two columns", value.span, "delete one")
            found[name] = value.value
    return found


def _is_header(value: ast.Expr) -> bool:
    return isinstance(value, ast.Text) or (isinstance(value, ast.Name) and not value.owner)


def _headers_of_nodes(
    table: InputTable,
    population: Population,
    renamed: Mapping[str, Header],
    stated: Collection[str],
    measured: Collection[str],
    faults: Faults,
) -> dict[str, Header]:
    """The stated headers, and those of the other columns that are spelt like a node."""
    headers = {name: header for name, header in renamed.items() if name in (measured or renamed)}
    taken = {position for header in stated for position in matching(header, table.headers)}
    names = list(population.nodes)
    for position, header in enumerate(table.headers):
        meant = [names[i] for i in matching(header, names) if names[i] in (measured or names)]
        if position in taken or not meant or meant[0] in renamed:
            continue
        if len(meant) > 1:
            message = f"the column `{header}` of {table.path} could be any of {listed(meant)}"
            faults.add(error(message, table.span, f'write `columns: {meant[0]} = "{header}"`'))
        elif population.nodes[meant[0]].latent:
            message = f"{table.path} has a column for `{meant[0]}`, which is latent"
            hint = "declare it with `node`, or list the nodes to read in `measured:`"
            faults.add(error(message, table.span, hint))
        else:
            headers[meant[0]] = meant[0], table.span
    return headers


def _role_values(table: InputTable, column: InputColumn, role: str) -> NDArray[np.float64]:
    def read(cell: Cell) -> float:
        if is_missing(cell):
            raise BadCell(f"the {role} is missing", f"give every row its {role}")
        value = table.number(column, cell)
        if role == "count":
            return whole_count(value)
        if value <= 0:
            raise BadCell(
                f"the weight {text(cell)} is not above 0", "correct it, or delete the row"
            )
        return value

    return table.convert(column, read)
