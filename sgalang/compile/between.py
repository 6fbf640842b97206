"""Populations between two real ones: the first, with only some of the second's declarations.

Each declaration keeps the draw that it has in its own population, so that what was learned
about it still applies.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TypeVar

from sgalang.compile.context import Compilation
from sgalang.compile.indexes import expand_indexes
from sgalang.compile.problems import Problems, Reported
from sgalang.compile.queries import query_of
from sgalang.compile.scopes import Scope, Scopes
from sgalang.compile.units import expand_units
from sgalang.diagnostics import SgaError
from sgalang.model import Model, Query
from sgalang.syntax import ast

T = TypeVar("T")


@dataclass(eq=False, kw_only=True)
class _Mixed(Scope):
    start: Scope
    end: Scope
    made: frozenset[str]

    def qualified(self, name: str) -> str:
        declared = self.stated(name)
        key = declared.stated_name if declared else "<->".join(sorted(name.split("<->")))
        switched = key in self.made
        return (self.end if switched else self.start).qualified(name)


class Populations:
    def __init__(self, model: Model) -> None:
        self._model = model
        declarations = model.declarations
        self.scopes = Scopes(declarations, model.program.files, Problems(()))
        self._compilation = self._fresh()
        expand_indexes(self._compilation)
        expand_units(self._compilation)

    def asked(self, query: Query, start: str, end: str, made: frozenset[str]) -> Query | None:
        """The query in `start`, with the declarations named in `made` taken from `end`."""
        first, second = self.scopes.by_name[start], self.scopes.by_name[end]
        if not (scope := self._mixed(first, second, made | unknown_to(first, second))):
            return None
        everywhere = ast.Name("population", span=query.declaration.span)
        declaration = self.spelled_out(query.declaration, None)
        asked = replace(declaration, each=True, population=everywhere)
        self._compilation.terms = 0  # the limit is on one file, not on all its mixtures
        try:
            return query_of(self._compilation, asked, scope)
        except (Reported, SgaError):
            self._compilation = self._fresh()  # faults would add up to their limit
            return None

    def _fresh(self) -> Compilation:
        model = self._model
        return Compilation(
            model.program, model.variation, Problems(()), self.scopes, dict(model.intervals)
        )

    def _mixed(self, start: Scope, end: Scope, made: frozenset[str]) -> Scope | None:
        scope = next(each for each in start.lineage() if each in end.lineage())
        for first, second in reversed(levels_apart(start, end)):
            scope = _Mixed(
                (second or first or end).name,
                scope,
                start=first or start,
                end=second or end,
                made=made,
            )
            for own, switched in ((first, False), (second, True)):
                if own is None:
                    continue
                scope.indexed |= {
                    key: replace(each, declaration=self.spelled_out(each.declaration, own))
                    for key, each in own.indexed.items()
                    if (key in made) == switched
                }
                for key, declaration in own.names.items():
                    if (declaration.stated_name in made) == switched:
                        scope.names[key] = self.spelled_out(declaration, own)
                for key, edges in own.edges.items():
                    if (key in made) == switched:
                        scope.edges[key] = [(a, self.spelled_out(e, own)) for a, e in edges]
                scope.differing |= {key for key in own.differing if (key in made) == switched}
                for statement in own.correlations:
                    taken = {name.id in made for name in statement.names}
                    if len(taken) > 1:
                        return None
                    if switched in taken:
                        scope.correlations.append(self.spelled_out(statement, own))
        return scope

    def spelled_out(self, syntax: T, owner: Scope | None) -> T:
        """With what only a real population can look up put in: its row, and its own queries."""
        site = next((each.site for each in owner.lineage() if each.site), None) if owner else None

        def change(part: ast.Syntax) -> ast.Syntax | None:
            if isinstance(part, ast.Setting):
                return replace(part, value=ast.rewritten(part.value, change))
            if isinstance(part, ast.Name):
                named = self.scopes.base.names.get(part.id)
                if part.owner == "row" and site:
                    return ast.Number(site.number(part), span=part.span)
                if not part.owner and isinstance(named, ast.Query) and named.each:
                    return ast.rewritten(named.value, change)
            return None

        return ast.rewritten(syntax, change)


def levels_apart(start: Scope, end: Scope) -> list[tuple[Scope | None, Scope | None]]:
    """The two and their ancestors, side by side, up to the first that they share."""
    ours, theirs = (
        [s for s in a.lineage() if s not in b.lineage()] for a, b in ((start, end), (end, start))
    )
    return list(zip_longest(ours, theirs))


def unknown_to(scope: Scope, other: Scope) -> set[str]:
    """The names that only `other` has, and the arrows into them: they move nothing unless read."""
    ours, theirs = ({d.stated_name for d in each.visible().values()} for each in (scope, other))
    names = theirs - ours
    arrows = (each for owner in other.lineage() for each in owner.edges.items())
    return names | {key for key, ((arrow, _), *_) in arrows if arrow.head.id in names}
