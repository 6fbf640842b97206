"""The declarations in which two populations differ."""

from __future__ import annotations

from collections.abc import Iterator

from sgalang.compare.changes import as_text, names_in, reason_in
from sgalang.compare.results import Change
from sgalang.compile.attributes import for_each_population
from sgalang.compile.between import Populations, levels_apart, unknown_to
from sgalang.compile.edges import hurdles
from sgalang.compile.scopes import Scope
from sgalang.model import Query
from sgalang.syntax import ast


def differences_between(mixer: Populations, query: Query, start: str, end: str) -> list[Change]:
    """What the query reads that the two populations do not share."""
    sides = mixer.scopes.by_name[start], mixer.scopes.by_name[end]
    own = {
        key
        for level in levels_apart(*sides)
        for s in level
        if s
        for key in (*s.names, *s.indexed, *s.edges)
    }
    into: dict[str, set[str]] = {}
    for scope in (each for side in sides for each in side.lineage()):
        for key, ((arrow, _), *_) in scope.edges.items():
            for node in (arrow.head, arrow.tail) if arrow.bidirected else (arrow.head,):
                whole = scope.stated(node.id)
                into.setdefault(whole.stated_name if whole else node.id, set()).add(key)
    found, seen, local = [], set(), unknown_to(*sides) | unknown_to(*sides[::-1])
    pending = names_in([mixer.spelled_out(query.declaration.value, None)])
    while pending:
        seen.add(key := pending.pop())
        before, after = (tuple(_stated(mixer, side, key)) for side in sides)
        read = [d for d in (*before, *after, mixer.scopes.functions.get(key)) if d]
        pending |= (names_in(read) | into.get(key, set())) - seen
        if key not in local and (key in own or any(map(for_each_population, before))):
            found.append(Change(key, as_text(before), as_text(after), reason_in(after[::-1])))
    return sorted(found, key=lambda change: change.name)


def _stated(mixer: Populations, scope: Scope, key: str) -> Iterator[ast.Declaration]:
    indexed = ((s.indexed[key].declaration, s) for s in scope.lineage() if key in s.indexed)
    declared = next(indexed, None) or scope.find(key)
    if declared and isinstance(declared[0], ast.Param | ast.Node | ast.Assume | ast.Choice):
        yield mixer.spelled_out(*declared)
    yield from (mixer.spelled_out(edge, owner) for owner, _, edge in hurdles(scope, key))
