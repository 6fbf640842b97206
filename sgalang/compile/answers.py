"""The elicited nodes of a whole program, and the files that answer them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from sgalang.compile.attributes import form_of
from sgalang.compile.context import Compilation
from sgalang.syntax import ast

if TYPE_CHECKING:
    from sgalang.data.answer_routes import AnswerRoutes

_Placed = tuple[ast.Node, ast.Population | None]


def routes_of(compilation: Compilation) -> AnswerRoutes:
    from sgalang.data.answer_routes import AnswerRoutes

    return AnswerRoutes(compilation.program.files, _shared(compilation))


def check_answers_used(compilation: Compilation) -> None:
    every = [*_elicited(compilation.program.declarations, None)]
    if every or _shared(compilation):
        from sgalang.data.answer_routes import Asked

        for scope in compilation.scopes.by_name.values():  # with each member of an indexed node
            every += _elicited((d for d in scope.names.values() if d.member), scope.declaration)
        routes_of(compilation).check_all_used([Asked(*each) for each in every])


def _shared(compilation: Compilation) -> list[ast.Answers]:
    return [each for each in compilation.scopes.base.body if isinstance(each, ast.Answers)]


def _elicited(
    declarations: Iterable[ast.Declaration], block: ast.Population | None
) -> Iterator[_Placed]:
    for each in declarations:
        if isinstance(each, ast.Population | ast.View):
            yield from _elicited(each.body, each if isinstance(each, ast.Population) else block)
        elif isinstance(each, ast.Node) and form_of(each) == "elicited":
            yield each, block
