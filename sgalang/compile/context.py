"""What lowering carries along: the whole compilation, and the place within one expression."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from sgalang.compile.formulas import Formulas
from sgalang.compile.frames import Along, Frame
from sgalang.compile.problems import GiveUp, Problems, Step
from sgalang.compile.scopes import Scope, Scopes
from sgalang.compile.sizes import MOST_TERMS
from sgalang.diagnostics import Diagnostic, Span
from sgalang.model import ExpertPanel, Input, Interval, Variation
from sgalang.records import record
from sgalang.symbolic.build import ZERO
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast
from sgalang.syntax.members import Position
from sgalang.syntax.program import Program

if TYPE_CHECKING:
    from sgalang.symbolic.values import Values

T = TypeVar("T")
# The declared values that a world value is made of. `None` stands for any array among them.
Reads = dict[ast.Expr | None, Vertex]


@dataclass
class Trace:
    """The nodes that one query names, and those that it intervenes on."""

    scope: Scope
    named: set[str] = field(default_factory=set)
    intervened: set[str] = field(default_factory=set)
    queries: set[tuple[str, Scope]] = field(default_factory=set)  # those that it uses, and where


@dataclass
class Compilation:
    program: Program
    variation: Variation
    problems: Problems
    scopes: Scopes
    intervals: dict[str, Interval] = field(default_factory=dict)
    table_inputs: dict[str, Input] = field(default_factory=dict)  # what nodes leave unknown
    panels: dict[str, ExpertPanel] = field(default_factory=dict)
    traces: dict[tuple[str, Scope], Trace] = field(default_factory=dict)
    guarded: dict[Vertex, None] = field(default_factory=dict)
    used: set[Span] = field(default_factory=set)  # the names of declarations that something reads
    ranges: dict[Vertex, tuple[float, float]] = field(default_factory=dict)  # of parameters
    known_values: dict[Vertex, Values] = field(default_factory=dict)
    cache: dict[Hashable, Any] = field(default_factory=dict)
    terms: int = 0
    nodes_named: int = 0

    @property
    def start(self) -> Span:
        """A place for what belongs to the whole file."""
        return Span(self.program.sources[0], 0, 0)

    @cached_property
    def formulas(self) -> Formulas:
        return Formulas(self.scopes)

    def once(self, kind: str, scope: Scope, name: ast.Name, work: Callable[[], T]) -> T:
        step = Step((kind, scope, name.id), name.id, name.span, kind in ("mechanism", "node"))
        return self.problems.once(step, work)

    def spend(self, terms: int, span: Span) -> None:
        self.terms += terms
        if self.terms > MOST_TERMS:
            message = f"written out in full, this is past {MOST_TERMS:,} terms"
            self.problems.add(Diagnostic(message, span, "use fewer sites, members or terms"))
            raise GiveUp

    def nodes_read(self, declaration: ast.Named, scope: Scope) -> list[tuple[Scope, set[str]]]:
        """The nodes that it names, itself or through queries, in each population."""
        keys = [(declaration.name.id, scope)]
        for key in keys:
            keys += sorted(self.traces[key].queries - set(keys), key=lambda k: (k[0], k[1].name))
        return [(key[1], self.traces[key].named) for key in keys]

    def list_unknown(self, unknown: Input, scope: Scope) -> None:
        """Where an override gives a node another prior, that population has its own unknown."""
        listed = self.table_inputs.setdefault(unknown.name, unknown).value is unknown.value
        if not listed and all(e.value is not unknown.value for e in self.table_inputs.values()):
            own = replace(unknown, population=scope.name)
            self.table_inputs[own.name] = own

    def guard(self, value: Vertex) -> Vertex:
        """Have `value` tried for domain errors, even where it then cancels."""
        if value.checked:
            self.guarded[value] = None
        return value


@dataclass
class Argument:
    """An argument of a `def`, lowered where it is used: there an intervention may apply."""

    expr: ast.Expr
    place: Place
    values: dict[Hashable, Vertex] = field(default_factory=dict)


@record()
class Place:
    """Where an expression stands.

    A `world` expression may not name nodes, a `query` may inside averages, and there `units` can.
    In an `equation`, each node is a parent and each distribution is noise.
    """

    compilation: Compilation
    scope: Scope
    kind: Literal["world", "query", "units", "equation"] = "world"
    bound: Mapping[str, Vertex | Argument | Position | Along] = field(default_factory=dict)
    settings: tuple[tuple[str, Vertex], ...] = ()
    in_branch: bool = False
    in_member: bool = False  # of an indexed name
    in_series: bool = False
    across: bool = False  # whether it may read a summary over worlds
    calling: tuple[str, ...] = ()
    owner: str = ""  # whose noise, or whose support's intervals, are drawn here
    draws: Iterator[int] = field(default_factory=itertools.count)
    in_support: bool = False
    tested: ast.Expr | None = None  # one side of `==`, which alone may name a choice
    parents: dict[str, ast.Name] = field(default_factory=dict)
    reads: Reads | None = None
    trace: Trace | None = None
    unplaced: ast.Named | None = None  # what would need `in` to name a node
    frame: Frame | None = None  # if it is lowered as an array

    def but(self, **changes: Any) -> Place:
        changed = object.__new__(Place)  # `dataclasses.replace` would double the time to compile
        vars(changed).update(vars(self), **changes)
        return changed

    def within(self, declaration: ast.Declaration) -> Place:
        """With the indexes of a member standing for its positions."""
        if not (member := declaration.member):
            return self
        own = zip(member.variables, member.positions, strict=True)
        return self.but(bound={**self.bound, **dict(own)}, in_member=True)

    def noting(self, expr: ast.Expr, value: Vertex) -> Vertex:
        if self.reads is not None:
            self.reads[expr] = value
        return value

    def note_array(self) -> None:
        if self.reads is not None:
            self.reads[None] = ZERO

    def where(self, holds: Vertex) -> Place:
        """At those positions of an array where a constant holds."""
        assert self.frame
        return self.but(frame=self.frame.where(holds))

    def branch(self) -> Place:
        return self if self.in_branch else self.but(in_branch=True)


def asking(compilation: Compilation, declaration: ast.Named, scope: Scope | None = None) -> Place:
    """The place of an expression that may average over the units of the population it is `in`."""
    named = getattr(declaration, "population", None)
    scope = scope or compilation.scopes.population(named)
    trace = compilation.traces[declaration.name.id, scope] = Trace(scope)
    unplaced = declaration if named is None and len(compilation.scopes.by_name) > 1 else None
    across = isinstance(declaration, ast.Query | ast.Decision)
    place = Place(compilation, scope, "query", trace=trace, unplaced=unplaced, across=across)
    return place.within(declaration)
