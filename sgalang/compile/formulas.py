"""What can be told of indexed formulas from their text: what they read, and how large they are."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial

from sgalang.compile import sizes
from sgalang.compile.lists import list_depth
from sgalang.compile.scopes import Scope, Scopes
from sgalang.syntax import ast
from sgalang.syntax.members import Index

Placed = tuple[Scope, str]  # a name, and the population that reads it


def heading(name: ast.Name) -> list[tuple[ast.Expr, ast.Expr]]:
    """For each index of a declaration: what names its member, and what names the index."""
    each = name.subscripts
    return [(e.variable, e.index) if isinstance(e, ast.Binding) else (e, e) for e in each]


class Formulas:
    def __init__(self, scopes: Scopes) -> None:
        self._scopes = scopes
        self._named: dict[int, tuple[ast.Syntax, list[ast.Name]]] = {}
        self._terms: dict[tuple[int, bool], tuple[ast.Syntax, int]] = {}

    def names_in(self, syntax: ast.Syntax) -> list[ast.Name]:
        """With those of the functions that it calls, but not their arguments."""
        if id(syntax) not in self._named:
            found: dict[tuple[str | None, str], ast.Name] = {}
            self._named[id(syntax)] = syntax, []  # a function that calls itself is refused later
            own = getattr(syntax, "parameters", ())
            for part in ast.walk(syntax.body if isinstance(syntax, ast.Def) else syntax):
                inner = [part] if isinstance(part, ast.Name) else []
                if isinstance(part, ast.Call) and part.function.id in self._scopes.functions:
                    inner = self.names_in(self._scopes.functions[part.function.id])
                elif inner and ast.Name(inner[0].id, inner[0].owner, span=part.span) in own:
                    continue
                found |= {(each.owner, each.id): each for each in inner}
            self._named[id(syntax)] = syntax, list(found.values())
        return self._named[id(syntax)][1]

    def terms(self, expr: ast.Syntax, least: bool = False) -> int:
        """About how many it comes to when it is written out.

        A sum whose ends are not plain numbers is taken to be long, unless the `least` is asked for.
        """
        if (key := (id(expr), least)) not in self._terms:
            self._terms[key] = expr, 1
            self._terms[key] = expr, self._counted(expr, least)
        return self._terms[key][1]

    def _counted(self, expr: ast.Syntax, least: bool) -> int:
        terms = partial(self.terms, least=least)
        match expr:
            case ast.Series():
                return self._length(expr, least) * terms(expr.body)
            case ast.If():
                return terms(expr.condition) + max(terms(expr.then), terms(expr.otherwise))
            case ast.Bracketed():
                return max(map(terms, expr.items), default=1)
        inner = [part for field in vars(expr).values() for part in _syntax_in(field)]
        if isinstance(expr, ast.Call) and expr.function.id in self._scopes.functions:
            inner.append(self._scopes.functions[expr.function.id].body)
        return 1 + sum(map(terms, inner))

    def _length(self, series: ast.Series, least: bool) -> int:
        indexes = self._scopes.indexes
        match self._plain(series.first), self._plain(series.last):
            case ast.Name(name), None if name in indexes:
                return len(indexes[name].labels)
            case ast.Number(first), ast.Number(last):
                return int(min(max(last - first + 1, 1), 1e6))
        counted = (len(each.labels) for each in indexes.values() if each.first is not None)
        return 1 if least else max(counted, default=1)

    def _plain(self, end: ast.Expr | None) -> ast.Expr | None:
        stated = self._scopes.base.stated(end.id) if isinstance(end, ast.Name) else None
        return stated.value if isinstance(stated, ast.Param) and stated.form == "=" else end

    def indexes_of(self, declaration: ast.Named) -> list[Index]:
        named = (getattr(index, "id", "") for _, index in heading(declaration.name))
        return [self._scopes.indexes[each] for each in named if each in self._scopes.indexes]

    def size(self, declaration: ast.Param | ast.Query, least: bool = False) -> int:
        return _members(self.indexes_of(declaration)) * self.terms(declaration.value, least)

    def is_formula(self, declaration: ast.Named) -> bool:
        """Whether it is indexed, and each member is worked out from other values."""
        if not (isinstance(declaration, ast.Param) and declaration.form == "="):
            return False
        indexes = self.indexes_of(declaration)
        reads = any(e.owner != "row" for e in self.names_in(declaration.value))
        plain = not any(index.of_sites for index in indexes)
        return reads and plain and list_depth(declaration.value) < len(indexes)

    def large(self) -> set[str]:
        """The names that have many members, and read or are read by enough to be worth arrays."""
        every = [
            each
            for scope in self._scopes.by_name.values()
            for each in scope.names.values()
            if isinstance(each, ast.Param) and each.name.subscripts and self.is_formula(each)
            if _members(self.indexes_of(each)) > sizes.FEW_MEMBERS
        ]
        terms = {each.name.id: 0 for each in every}
        groups = {name: {name} for name in terms}
        for each in {id(each): each for each in every}.values():
            terms[each.name.id] = max(terms[each.name.id], self.size(each))
            for other in (e.id for e in self.names_in(each.value) if e.id in groups):
                joined = groups[each.name.id] | groups[other]
                groups |= dict.fromkeys(joined, joined)
        # Each population may work them out anew.
        enough = min(sizes.WORTH_ARRAYS, sizes.MOST_TERMS // 4 // len(self._scopes.by_name))
        return {name for name in terms if sum(terms[each] for each in groups[name]) > enough}

    def is_large_query(self, query: ast.Query, large: set[str]) -> bool:
        indexes = self.indexes_of(query)
        if _members(indexes) <= sizes.FEW_MEMBERS or any(index.of_sites for index in indexes):
            return False
        read = {name for _, name in self.upstream((self._scopes.base, query.name.id))}
        return self.size(query) > sizes.AFFORDABLE or not read.isdisjoint(large)

    def read_by(self, placed: Placed) -> list[Placed]:
        scope, name = placed
        declaration, found = scope.stated(name), []
        if isinstance(declaration, ast.Query) and not declaration.each:
            scope = self._scopes.by_name.get(getattr(declaration.population, "id", ""), scope)
        stated = getattr(declaration, "value", None) or getattr(declaration, "support", None)
        for each in self.names_in(stated) if stated else ():
            owner = self._scopes.by_name.get(each.owner, None) if each.owner else scope
            found += [(owner, each.id)] if owner and owner.stated(each.id) else []
        return found

    def upstream(self, placed: Placed) -> set[Placed]:
        """All that it reads, itself or through others."""
        found, pending = set[Placed](), [placed]
        while pending:
            new = set(self.read_by(pending.pop())) - found
            found |= new
            pending += new
        return found

    def recurrence(self, placed: Placed) -> list[Placed]:
        """The names that it reads and that read it. It is among them if there are any."""
        if placed not in (above := self.upstream(placed)):
            return []
        readers: dict[Placed, list[Placed]] = {}
        for each in above:
            for read in self.read_by(each):
                readers.setdefault(read, []).append(each)
        found, pending = {placed}, [placed]
        while pending:
            new = set(readers.get(pending.pop(), ())) - found
            found |= new
            pending += new
        return sorted(found, key=lambda each: (each[1], each[0].name))


def _members(indexes: Sequence[Index]) -> int:
    return math.prod(len(index.labels) for index in indexes)


def _syntax_in(field: object) -> Iterator[ast.Syntax]:
    items = field if isinstance(field, tuple) else (field,)
    return (each for each in items if isinstance(each, ast.Syntax))
