"""A model's nodes as they stand before any expert has answered."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from sgalang.compile.attributes import form_of
from sgalang.compile.compiler import declarations_of
from sgalang.compile.context import Compilation
from sgalang.compile.populations import population_of
from sgalang.compile.problems import GiveUp, Problems, Reported
from sgalang.compile.scopes import Scopes
from sgalang.diagnostics import SgaError
from sgalang.model import Population, Variation
from sgalang.syntax import ast
from sgalang.syntax.program import Program


def unanswered_populations(program: Program) -> list[Population]:
    """Queries and data are left out: they need answers, and files that may not exist yet."""
    problems, populations = Problems(program.diagnostics), []
    with suppress(GiveUp, Reported):
        stated = declarations_of(program, view=None)
        declarations = [_unanswered(each) for each in stated if not isinstance(each, ast.Answers)]
        scopes = Scopes(declarations, program.files, problems)
        compilation = Compilation(program, Variation(), problems, scopes)
        every = list(scopes.by_name.values())
        populations = problems.each(every, lambda scope: population_of(compilation, scope))
    if problems.errors:
        raise SgaError(*problems.in_order())
    return populations


def _unanswered(declaration: ast.Declaration) -> ast.Declaration:
    if isinstance(declaration, ast.Population):
        return replace(declaration, body=tuple(map(_unanswered, declaration.body)))
    if form_of(declaration) != "elicited":
        return declaration
    kept = tuple(entry for entry in declaration.attributes if entry.key.id != "from")
    return replace(declaration, attributes=kept)
