"""Which declaration each name means, in each population."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from sgalang.compile.attributes import check_attributes
from sgalang.compile.lists import item
from sgalang.compile.problems import Problems, Reported, Step
from sgalang.compile.views import overlaid
from sgalang.diagnostics import Diagnostic, SgaError, Span, did_you_mean, error
from sgalang.files import Files
from sgalang.model.dataset import UnitsTable
from sgalang.records import record
from sgalang.syntax import ast
from sgalang.syntax.identity import arrow_name
from sgalang.syntax.members import Index, Position, member_name

if TYPE_CHECKING:
    from sgalang.data.sites import Site

BASE = "base"
MOST_POPULATIONS = 2_000
MOST_VIEWS = 50
_OF_A_POPULATION = (
    *(ast.Param, ast.Node, ast.Assume, ast.Choice, ast.Edge, ast.Evidence),
    *(ast.Require, ast.Correlate, ast.Differs, ast.Units),
)


@record(eq=False)
class Indexed:
    """A name that is declared over indexes. Its members stand in `names` in its place.

    Of a large parameter only the first does, and the others are made as they are read.
    """

    declaration: ast.Named
    indexes: tuple[Index, ...]
    variables: tuple[str, ...]
    is_large: bool = False

    @property
    def count(self) -> int:
        return math.prod(len(index.labels) for index in self.indexes)

    @property
    def is_lazy(self) -> bool:
        return self.is_large and isinstance(self.declaration, ast.Param)

    @property
    def first(self) -> str:
        return self.member_at([0] * len(self.indexes))

    def member_at(self, places: Iterable[int]) -> str:
        pairs = zip(self.indexes, places, strict=True)
        return member_name(self.declaration.name.id, (index.labels[at] for index, at in pairs))

    @cached_property
    def members(self) -> tuple[str, ...]:
        every = itertools.product(*(index.labels for index in self.indexes))
        return tuple(member_name(self.declaration.name.id, labels) for labels in every)


@dataclass(eq=False)
class Scope:
    """One population's own declarations."""

    name: str
    parent: Scope | None = None
    declaration: ast.Population | None = None
    site: Site | None = None
    body: list[ast.Declaration] = field(default_factory=list)
    names: dict[str, ast.Named] = field(default_factory=dict)
    edges: dict[str, list[tuple[ast.Arrow, ast.Edge]]] = field(default_factory=dict)  # by arrow
    indexed: dict[str, Indexed] = field(default_factory=dict)
    differing: set[str] = field(default_factory=set)
    correlations: list[ast.Correlate] = field(default_factory=list)
    _read: dict[str, ast.Named] = field(default_factory=dict)  # members of large parameters

    @property
    def table(self) -> str | None:
        """The table population that this is a row of."""
        if not (self.site and self.declaration):
            return None
        own = self.declaration
        return own.parent.id if own.parent and not own.table else own.name.id

    def lineage(self) -> Iterator[Scope]:
        """This population, then those that it starts from."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def find(self, name: str) -> tuple[ast.Named, Scope] | None:
        if found := self.own(name):
            return found, self
        return self.parent.find(name) if self.parent else None

    def own(self, name: str) -> ast.Named | None:
        if found := self.names.get(name) or self._read.get(name):
            return found
        whole, _, labels = name[:-1].partition("[")
        if not (labels and (series := self.indexed.get(whole)) and series.is_lazy):
            return None
        first, stated = self.names[series.first], series.declaration
        assert isinstance(first, ast.Param) and isinstance(stated, ast.Param) and first.member
        pairs = zip(series.indexes, labels.split(","), strict=True)
        at = tuple(Position(index, index.places[label]) for index, label in pairs)
        self._read[name] = replace(
            first,
            name=ast.Name(name, span=first.name.span),
            value=item(stated.value, at),
            member=replace(first.member, positions=at),
        )
        return self._read[name]

    def series(self, name: str) -> Indexed | None:
        return self.indexed.get(name) or (self.parent.series(name) if self.parent else None)

    def stated(self, name: str) -> ast.Named | None:
        """The declaration of a name, whether or not it is indexed."""
        if series := self.series(name):
            return series.declaration
        return found[0] if (found := self.find(name)) else None

    def members(self, name: str) -> Sequence[str]:
        return series.members if (series := self.series(name)) else [name]

    def visible(self) -> dict[str, ast.Named]:
        found: dict[str, ast.Named] = {}
        for scope in reversed(list(self.lineage())):
            if lazy := {name for name, series in scope.indexed.items() if series.is_lazy}:
                found = {name: each for name, each in found.items() if each.stated_name not in lazy}
            found |= scope.names
        return found

    def qualified(self, name: str) -> str:
        return f"{self.name}.{name}" if self.parent else name


def kind_of(declaration: ast.Declaration) -> str:
    kind = type(declaration).__name__.lower()
    kind = {"param": "parameter", "assume": "assumption", "observe": "observation"}.get(kind, kind)
    return {"data": "a data set", "units": "a table of units", "evidence": "evidence"}.get(
        kind
    ) or (f"an {kind}" if kind[0] in "aeiou" else f"a {kind}")


class Scopes:
    def __init__(self, declarations: Sequence[ast.Declaration], files: Files, problems: Problems):
        self._files, self._problems = files, problems
        self.base = Scope(BASE)
        self.by_name = {BASE: self.base}
        self.sites: dict[str, list[Scope]] = {}  # of each table population
        self.named: set[Scope] = set()  # the populations that something names
        self.functions: dict[str, ast.Def] = {}
        self.units: dict[Span, UnitsTable] = {}  # by where the file is named
        self.indexes: dict[str, Index] = {}
        self._in_use = {"pi"} | {
            d.name.id for d in _nested(declarations) if isinstance(d, ast.Named)
        }
        self._fill(self.base, declarations)
        for declaration in list(self.base.names.values()):
            if isinstance(declaration, ast.Population):
                with problems.caught():
                    self._population(declaration)

    def population(self, name: ast.Name | None) -> Scope:
        scope = self.base if name is None else self._named(name)
        self.named.add(scope)
        return scope

    def _named(self, name: ast.Name) -> Scope:
        if name.owner in self.sites and name.id in self.by_name:
            return self.by_name[name.id]
        if name.id in self.by_name and not name.owner:
            return self.by_name[name.id]
        declared = self.base.names.get(name.id)
        if isinstance(declared, ast.Population):
            scopes = self._population(declared)
            if declared.table is None:
                return scopes[0]
            hint = f"name one of its rows, or ask a query `in each {name.id}`"
            raise error(f"`{name.id}` is a table of populations", name.span, hint)
        hint = did_you_mean(name.id, self.by_name) or f"declare it: `population {name.id}`"
        raise error(f"there is no population `{name.id}`", name.span, hint)

    def asked_in(
        self, declaration: ast.Query | ast.Observe | ast.Data | ast.Decision
    ) -> list[Scope]:
        name = declaration.population
        if not (name and declaration.each):
            return [self.population(name)]
        if name.id == "population" and name.id not in self.sites:
            return [scope for scope in self.by_name.values() if scope.parent]
        if name.id not in self.sites:
            self.population(name)
            raise error(
                f"`{name.id}` is one population, not a table of them",
                name.span,
                f"write `in {name.id}`",
            )
        self.named.update(self.sites[name.id])
        return self.sites[name.id]

    def _population(self, declaration: ast.Population) -> list[Scope]:
        def make() -> list[Scope]:
            if declaration.parent and (table := self._table_named(declaration.parent.id)):
                return [_site_amended_by(declaration, self._population(table))]
            parent = self.population(declaration.parent)
            by = declaration.attribute("site")
            if (entry := by or declaration.attribute("where")) and declaration.table is None:
                message = f"`{entry.key.id}` names a column, and there is no file"
                raise error(message, entry.span, 'add `from "file.csv"`')
            if declaration.table is None:
                return [self._add(Scope(name, parent, declaration))]
            from sgalang.data.columns import header_in
            from sgalang.data.sites import read_sites

            names = (each for each in ast.walk(declaration) if isinstance(each, ast.Name))
            read = {each.id for each in names if each.owner == "row"}
            sites = read_sites(
                self._files,
                declaration.table,
                sorted(read),
                header_in(by.values, by.span) if by else None,
                declaration,
            )
            self.sites[name] = [
                self._add(Scope(s.name, parent, self._of_site(declaration, s), s)) for s in sites
            ]
            return self.sites[name]

        name = declaration.name.id
        return self._problems.once(Step(("population", name), name, declaration.name.span), make)

    def _table_named(self, name: str) -> ast.Population | None:
        found = self.base.names.get(name)
        return found if isinstance(found, ast.Population) and found.table else None

    def _of_site(self, table: ast.Population, site: Site) -> ast.Population:
        """The table's declarations, with any that `population SITE from TABLE` puts over them."""
        own = self.base.names.get(_as_name(site.name))
        if isinstance(own, ast.Population) and own.parent and own.parent.id == table.name.id:
            return replace(own, body=tuple(overlaid(table.body, own.body)))
        return table

    def _add(self, scope: Scope) -> Scope:
        assert scope.declaration
        span = (scope.declaration.table or scope.declaration.name).span
        rival = self.base.names.get(scope.name) if scope.site else None
        if isinstance(rival, ast.Population) and scope.declaration.table:
            table = scope.declaration.name.id
            hint = f"to amend that site, write `population {scope.name} from {table}`; or rename it"
            message = f"there is already a population `{scope.name}`, a row of `{table}`"
            raise error(message, rival.name.span, hint)
        if scope.name in self.by_name:
            raise error(f"there is already a population `{scope.name}`", span, "rename one of them")
        if len(self.by_name) > MOST_POPULATIONS:
            raise error(f"this is past the limit of {MOST_POPULATIONS:,} populations", span)
        self.by_name[scope.name] = scope
        self._fill(scope, scope.declaration.body)
        return scope

    def _fill(self, scope: Scope, declarations: Sequence[ast.Declaration]) -> None:
        for stated in declarations:
            declaration = self._with_implied_levels(stated, scope)
            with self._problems.caught():
                check_attributes(declaration, self._problems)
                if scope.parent and not isinstance(declaration, _OF_A_POPULATION):
                    hint = "move it to the top level"
                    if scope.table and isinstance(declaration, ast.Query | ast.Observe):
                        hint += f", with `in each {scope.table}` after its name"
                    elif hasattr(declaration, "population"):
                        hint += f", with `in {scope.name}` after its name"
                    message = f"{kind_of(declaration)} cannot stand inside a population"
                    raise error(message, declaration.span, hint)
                self._declare(scope, declaration)
                scope.body.append(declaration)

    def _with_implied_levels(self, node: ast.Declaration, scope: Scope) -> ast.Declaration:
        """`discrete(clay: 0.2, loam: 0.8)` declares levels, where the names mean nothing else."""
        match node:
            case ast.Node(value=ast.Call(function=ast.Name("discrete"), arguments=arguments)):
                listed = [each.value for each in arguments if isinstance(each, ast.Weighted)]
            case _:
                return node
        levels = {each.id: each for each in listed if isinstance(each, ast.Name) and not each.owner}
        if node.attribute("levels") or not levels or any(e not in levels.values() for e in listed):
            return node
        # An override keeps the inherited order, since levels are held by position.
        inherited = scope.find(node.name.id)
        entry = inherited[0].attribute("levels") if inherited else None
        if not (entry and all(each in entry.values for each in listed)):
            if not self._in_use.isdisjoint(levels):
                return node
            key = ast.Name("levels", span=node.name.span)
            entry = ast.Attribute(key, tuple(levels.values()), span=node.name.span)
        return replace(node, attributes=(*node.attributes, entry))

    def _declare(self, scope: Scope, declaration: ast.Declaration) -> None:
        if isinstance(declaration, ast.Def):
            if first := self.functions.get(declaration.name.id):
                raise _twice(f"`{declaration.name.id}`", declaration.name, first.name)
            self.functions[declaration.name.id] = declaration
        elif isinstance(declaration, ast.Named):
            name = declaration.name
            if name.id == BASE:
                hint = "choose another name; the top level of the file is `base`"
                raise error("`base` is already declared, as a population", name.span, hint)
            if name.id in scope.names:
                raise _twice(f"`{name.id}`", name, scope.names[name.id].name)
            views = isinstance(declaration, ast.View) and sum(
                isinstance(d, ast.View) for d in scope.body
            )
            if views >= MOST_VIEWS:
                raise error(f"this is past the limit of {MOST_VIEWS} views", name.span)
            inherited = scope.find(name.id)
            scope.names[name.id] = declaration
            if inherited and type(inherited[0]) is not type(declaration):
                message = f"`{name.id}` is already {kind_of(inherited[0])}"
                hint = "an override must be of the same kind; or choose another name"
                related = ((inherited[0].name.span, "declared here"),)
                self._problems.add(Diagnostic(message, name.span, hint, related))
                raise Reported
        elif isinstance(declaration, ast.Edge):
            for arrow in declaration.arrows:
                others = scope.edges.setdefault(arrow_name(arrow), [])
                for other, edge in others:
                    if edge.support and declaration.support:
                        raise _twice("the support of this arrow", arrow, other)
                others.append((arrow, declaration))
        elif isinstance(declaration, ast.Differs):
            if scope.parent is None:
                hint = "move it into the population that differs from `base`"
                raise error("`differs` stands inside a population", declaration.span, hint)
            scope.differing |= {name.id for name in declaration.names}
        elif isinstance(declaration, ast.Correlate):
            scope.correlations.append(declaration)
        elif isinstance(
            declaration, ast.Title | ast.Threshold | ast.Budget | ast.Report | ast.Units
        ):
            for earlier in scope.body:
                if type(earlier) is type(declaration):
                    raise _twice(kind_of(declaration), declaration, earlier)


def _nested(declarations: Sequence[ast.Declaration]) -> Iterator[ast.Declaration]:
    for declaration in declarations:
        yield declaration
        if isinstance(declaration, ast.Population):
            yield from _nested(declaration.body)


def _as_name(site: str) -> str:
    return re.sub(r"\W+", "_", site)


def _site_amended_by(declaration: ast.Population, sites: Sequence[Scope]) -> Scope:
    assert declaration.parent
    name, table = declaration.name, declaration.parent.id
    found = [site for site in sites if _as_name(site.name) == name.id]
    if len(found) == 1:
        return found[0]
    near = did_you_mean(name.id, (_as_name(site.name) for site in sites)) * (not found)
    hint = near or "name one of its rows, with `_` for each space or sign"
    raise error(f"`{table}` has {len(found) or 'no'} rows named `{name.id}`", name.span, hint)


def _twice(what: str, again: ast.Syntax, first: ast.Syntax) -> SgaError:
    hint = "remove or rename one; a different value belongs in a `population` or a `view`"
    related = ((first.span, "first declared here"),)
    return SgaError(Diagnostic(f"{what} is already declared", again.span, hint, related))
