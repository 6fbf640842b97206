"""Populations between two real ones: the first, with only some of the second's declarations.

Each declaration keeps the draw that it has in its own population, so that what was learned
about it still applies.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, TypeVar

from sgalang.compare.changes import as_text, names_in, reason_in
from sgalang.compare.results import Change
from sgalang.compare.split import Made
from sgalang.compile.attributes import for_each_population
from sgalang.compile.compiler import declarations_of
from sgalang.compile.context import Compilation
from sgalang.compile.edges import hurdles
from sgalang.compile.problems import Problems, Reported
from sgalang.compile.queries import query_of
from sgalang.compile.scopes import Scope, Scopes
from sgalang.diagnostics import SgaError
from sgalang.model import Model, Query
from sgalang.syntax import ast

T = TypeVar("T")


@dataclass(eq=False, kw_only=True)
class _Mixed(Scope):
    start: Scope
    end: Scope
    made: Made

    def qualified(self, name: str) -> str:
        switched = "<->".join(sorted(name.split("<->"))) in self.made
        return (self.end if switched else self.start).qualified(name)


class Populations:
    def __init__(self, model: Model) -> None:
        self._model = model
        declarations = declarations_of(model.program, model.variation.view)
        self._scopes = Scopes(declarations, model.program.files, Problems(()))
        self._compilation = self._fresh()

    def asked(self, query: Query, start: str, end: str, made: Made) -> Query | None:
        """The query in `start`, with the declarations named in `made` taken from `end`."""
        first, second = self._scopes.by_name[start], self._scopes.by_name[end]
        if not (scope := self._mixed(first, second, made | _unknown_to(first, second))):
            return None
        everywhere = ast.Name("population", span=query.declaration.span)
        declaration = self._spelled_out(query.declaration, None)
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
            model.program, model.variation, Problems(()), self._scopes, dict(model.intervals)
        )

    def differences(self, query: Query, start: str, end: str) -> list[Change]:
        """What the query reads that the two populations do not share."""
        sides = self._scopes.by_name[start], self._scopes.by_name[end]
        own = {key for level in _levels(*sides) for s in level if s for key in (*s.names, *s.edges)}
        into: dict[str, set[str]] = {}
        for scope in (each for side in sides for each in side.lineage()):
            for key, ((arrow, _), *_) in scope.edges.items():
                for node in (arrow.head, arrow.tail) if arrow.bidirected else (arrow.head,):
                    into.setdefault(node.id, set()).add(key)
        found, seen, local = [], set(), _unknown_to(*sides) | _unknown_to(*sides[::-1])
        pending = names_in([self._spelled_out(query.declaration.value, None)])
        while pending:
            seen.add(key := pending.pop())
            before, after = (tuple(self._stated(side, key)) for side in sides)
            read = [d for d in (*before, *after, self._scopes.functions.get(key)) if d]
            pending |= (names_in(read) | into.get(key, set())) - seen
            if key not in local and (key in own or any(map(for_each_population, before))):
                found.append(Change(key, as_text(before), as_text(after), reason_in(after[::-1])))
        return sorted(found, key=lambda change: change.name)

    def _stated(self, scope: Scope, key: str) -> Iterator[ast.Declaration]:
        declared = scope.find(key)
        if declared and isinstance(declared[0], ast.Param | ast.Node | ast.Assume | ast.Choice):
            yield self._spelled_out(*declared)
        yield from (self._spelled_out(edge, owner) for owner, _, edge in hurdles(scope, key))

    def _mixed(self, start: Scope, end: Scope, made: Made) -> Scope | None:
        scope = next(each for each in start.lineage() if each in end.lineage())
        for first, second in reversed(_levels(start, end)):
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
                for key, declaration in own.names.items():
                    if (key in made) == switched:
                        scope.names[key] = self._spelled_out(declaration, own)
                for key, edges in own.edges.items():
                    if (key in made) == switched:
                        scope.edges[key] = [(a, self._spelled_out(e, own)) for a, e in edges]
                scope.differing |= {key for key in own.differing if (key in made) == switched}
                for statement in own.correlations:
                    taken = {name.id in made for name in statement.names}
                    if len(taken) > 1:
                        return None
                    if switched in taken:
                        scope.correlations.append(self._spelled_out(statement, own))
        return scope

    def _spelled_out(self, syntax: T, owner: Scope | None) -> T:
        """With what only a real population can look up put in: its row, and its own queries."""
        site = next((each.site for each in owner.lineage() if each.site), None) if owner else None

        def change(part: Any) -> Any:
            if isinstance(part, ast.Name):
                named = self._scopes.base.names.get(part.id)
                if part.owner == "row" and site:
                    return ast.Number(site.number(part), span=part.span)
                if not part.owner and isinstance(named, ast.Query) and named.each:
                    return change(named.value)
            if isinstance(part, tuple):
                return tuple(map(change, part))
            if isinstance(part, ast.Syntax):
                inner = (key for key in vars(part) if key not in ("name", "function", "key"))
                return replace(part, **{key: change(getattr(part, key)) for key in inner})
            return part

        changed: T = change(syntax)
        return changed


def _levels(start: Scope, end: Scope) -> list[tuple[Scope | None, Scope | None]]:
    """The two and their ancestors, side by side, up to the first that they share."""
    ours, theirs = (
        [s for s in a.lineage() if s not in b.lineage()] for a, b in ((start, end), (end, start))
    )
    return list(zip_longest(ours, theirs))


def _unknown_to(scope: Scope, other: Scope) -> set[str]:
    """The names that only `other` has, and the arrows into them: they move nothing unless read."""
    names = other.visible().keys() - scope.visible().keys()
    arrows = (each for owner in other.lineage() for each in owner.edges.items())
    return names | {key for key, ((arrow, _), *_) in arrows if arrow.head.id in names}
