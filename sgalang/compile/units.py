"""`units from`: the nodes that have columns are overridden, to read one row for each unit."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from sgalang.compile import attributes, nodes, populations
from sgalang.compile.context import Compilation, Place, Trace
from sgalang.compile.problems import GiveUp
from sgalang.compile.scopes import Scope
from sgalang.diagnostics import error
from sgalang.model import Input, Node, NodePart, Notes
from sgalang.model.dataset import UnitsTable
from sgalang.symbolic import build, families
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import noise, source
from sgalang.symbolic.dirichlet import Dirichlet, share, shares
from sgalang.symbolic.row_draws import RowPicker, RowValues
from sgalang.symbolic.vertex import Vertex, make
from sgalang.syntax import ast

_MOST_LISTED = 200  # distinct rows, for each to have a share of its own


def expand_units(compilation: Compilation) -> None:
    problems, faults = compilation.problems, len(compilation.problems.errors)
    for scope in compilation.scopes.by_name.values():
        for declaration in [each for each in scope.body if isinstance(each, ast.Units)]:
            with problems.caught():
                _override(compilation, scope, declaration)
    if len(problems.errors) > faults:
        raise GiveUp


def _override(compilation: Compilation, scope: Scope, declaration: ast.Units) -> None:
    from sgalang.data.units import read_units

    if not (scope.parent and scope.declaration):
        hint = f'write `population here {{ units from "{declaration.path.value}" }}`'
        raise error("`units` stands inside a population", declaration.span, hint)
    inherited, tables = (
        populations.population_of(compilation, scope.parent),
        compilation.scopes.units,
    )
    own = {
        name: Node(name, each, Notes(), each.latent, attributes.levels(each), None, None)
        for name, each in scope.names.items()
        if isinstance(each, ast.Node)
    }
    known = replace(inherited, name=scope.declaration.name.id, nodes={**inherited.nodes, **own})
    if (at := declaration.path.span) not in tables:
        tables[at] = read_units(declaration, known, compilation.program.files)
    for name in tables[at].columns:
        old = known.nodes[name].declaration
        kept = tuple(each for each in old.attributes if each.key.id in ("levels", "unit"))
        scope.names[name] = replace(
            old,
            form="from",
            value=declaration.path,
            attributes=kept,
            rows=(),
            span=declaration.span,
        )


def value_from_row(declaration: ast.Node, place: Place) -> Vertex:
    assert declaration.value
    compilation = place.compilation
    table = compilation.scopes.units[declaration.value.span]
    if (key := ("row", table)) not in compilation.cache:
        compilation.cache[key] = _row(table, place)
    row, values = compilation.cache[key], table.columns[declaration.name.id]
    if len(values) > _MOST_LISTED:
        name = declaration.name.id
        column = compilation.program.files.once((table, name), partial(RowValues, name, values))
        return make(ops.ROW_VALUE, (row,), column)
    return build.lookup(row, list(map(build.const, values.tolist())))


def _row(table: UnitsTable, place: Place) -> Vertex:
    stated, count = table.declaration, len(table.cases)
    name, whole = f"{table.population}.units", attributes.flag(stated, "whole")
    if count == 1:
        return build.ZERO
    if count > _MOST_LISTED:
        own = unknown = build.const(0.5) if whole else source(name)
        # The same picker makes the same vertices, so a scenario can reuse the run's work.
        files = place.compilation.program.files
        picker = files.once(table, partial(RowPicker, name, table.cases, whole))
        row = make(ops.ROW_PICK, (noise(name), own), picker)
    else:
        own = shares(Dirichlet(name, tuple(table.cases.tolist())))
        chances = [
            build.const(part) if whole else share(((0, at),), build.ZERO, own)
            for at, part in enumerate((table.cases / table.cases.sum()).tolist())
        ]
        row, unknown = build.draw(families.categorical(count), noise(name), *chances), chances[-1]
    if not whole:
        part = NodePart("units", stated.path.value)
        listed = Input(part, "shares", unknown, stated, place.scope.name, Notes(), own)
        place.compilation.list_unknown(listed, place.scope)
    return row


def check_no_path_hidden(compilation: Compilation, trace: Trace) -> None:
    """A table cuts the arrows into its nodes, so nothing that is asked may need those arrows."""
    scope = trace.scope
    read = [each.node for each in nodes.ancestors(compilation, scope, sorted(trace.named), {})]
    beneath = {each.name for each in read}
    for node in (each for each in read if each.declaration.form == "from"):
        stated, found = node.declaration, scope.find(node.name)
        assert stated.value and found and found[1].parent
        if not found[1].parent.find(node.name):
            continue
        causes = nodes.ancestors(compilation, found[1].parent, [node.name], {})
        for cause in (each.node.name for each in causes if each.node.name != node.name):
            is_in_table = nodes.built(compilation, scope, cause).node.declaration.form == "from"
            if cause in trace.intervened:
                raise error(
                    f"`{node.name}` comes from this table, so setting `{cause}` could not move it",
                    stated.span,
                    f"leave `{node.name}` out, by listing the columns to read in `measured:`",
                )
            if cause in beneath and not is_in_table:
                raise error(
                    f"`{node.name}` comes from this table, and its cause `{cause}` does not, "
                    "so the two would be taken as unrelated",
                    stated.span,
                    f"add a column for `{cause}`, or leave `{node.name}` out with `measured:`",
                )
