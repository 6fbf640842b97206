"""The compiled form of a file: everything that the engine and the analyses read."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from sgalang.diagnostics import Diagnostic
from sgalang.model.dataset import SiteFinding, UnitsTable
from sgalang.model.notes import Notes as Notes
from sgalang.records import record
from sgalang.symbolic.tape import Array, RowTable
from sgalang.syntax import ast

if TYPE_CHECKING:
    from sgalang.model.dataset import DataSet, ExpertTable
    from sgalang.model.plans import Plan
    from sgalang.model.quantity import Identifiable
    from sgalang.symbolic.distribution import Distribution
    from sgalang.symbolic.vertex import Vertex
    from sgalang.syntax.program import Program

_MOST_APART = 8


@record()
class Node:
    """A node as one population has it."""

    name: str
    declaration: ast.Node
    notes: Notes
    latent: bool
    levels: tuple[str, ...]  # named values, coded 0, 1, …
    values: tuple[float, ...] | None  # all it can take, if few; None if many, or no equation
    missing: str | None  # the node whose absence this one indicates
    parents: tuple[str, ...] = ()
    adjusted: bool = False  # the analysis adjusts for it, and `sga graph` judges that


@record()
class Arrow:
    """An arrow of a population's diagram, from an equation or an `edge`."""

    tail: str
    head: str
    bidirected: bool
    assumptions: tuple[str, ...]  # the inputs that must all hold for it to be there
    holds: Vertex  # their conjunction: the constant 1 for a certain arrow
    increasing: bool
    stand_in: str | None  # what the head reads where it fails, as text; None if it is just absent
    declarations: tuple[ast.Edge, ...]

    @property
    def ends(self) -> tuple[str, str]:
        return (
            (self.head, self.tail)
            if self.bidirected and self.head < self.tail
            else (self.tail, self.head)
        )

    @property
    def name(self) -> str:
        return ("<->" if self.bidirected else "->").join(self.ends)


@record()
class Population:
    name: str
    declaration: ast.Population | None
    parent: str | None
    nodes: Mapping[str, Node]  # parents first
    arrows: tuple[Arrow, ...]
    differs: frozenset[str]  # the nodes whose mechanisms are not those of `base`
    site_of: str | None = None  # the table population that this is a row of
    inputs: Mapping[str, str] = field(default_factory=dict)  # each name here to its `Input`'s

    @property
    def block(self) -> str:
        """Its table's name, if it has only the table's declarations; or else its own."""
        own = self.declaration
        return own.name.id if own and own.table else self.name


@record()
class NodePart:
    """What a node leaves unknown: whose table is right, a row of it, or the shares of its types."""

    kind: Literal["expert", "row", "types", "units"]
    node: str
    row: str = ""  # its parents' values
    without: tuple[str, ...] = ()  # the parents whose arrows have failed
    among: tuple[tuple[str, str], ...] = ()  # each confounded node, and its type

    @property
    def variant(self) -> str:
        return "".join(
            [
                *(f" without {p}" for p in self.without),
                *(f" given {n} type {t}" for n, t in self.among),
            ]
        )

    def __str__(self) -> str:
        if self.kind == "units":
            return self.kind
        return (
            f"{self.node}[{self.row}]"
            if self.kind == "row"
            else f"{self.node}.{self.kind}{self.variant}"
        )


@record()
class ExpertPanel:
    population: str
    node: str
    tables: tuple[ExpertTable, ...]


@record()
class Input:
    """A parameter, assumption or choice. Names from a population carry its prefix."""

    local: str | NodePart  # its name within its population
    kind: Literal[
        "constant", "derived", "interval", "random", "shares", "assumption", "choice", "series"
    ]
    value: Vertex
    declaration: ast.Declaration
    population: str
    notes: Notes
    source: Vertex | None = None  # its own uniform draw, or its shares
    support: Vertex | None = None  # of an assumption
    alternatives: tuple[str, ...] = ()  # of a choice, coded 0, 1, …
    keep: bool = False
    description: str = ""  # the distribution, as fitted
    guess: float | None = None  # as stated
    members: tuple[Input, ...] = ()  # of a `series`, which is weighed in their place

    @cached_property
    def name(self) -> str:
        return qualified(self.population, str(self.local))

    @property
    def structural(self) -> bool:
        return self.kind in ("assumption", "choice")

    @property
    def uncertain(self) -> bool:
        if self.members:
            return any(each.uncertain for each in self.members)
        return self.kind not in ("constant", "derived")

    @property
    def is_member(self) -> bool:
        return (
            isinstance(self.declaration, ast.Param)
            and bool(self.declaration.member)
            and not self.members
        )


@record()
class Interval:
    """A value that bounds range over: a parameter, or the support of the assumption `of`."""

    name: str
    source: Vertex  # 0 at the low end and 1 at the high
    low: float
    high: float
    of: str


@record()
class Factor:
    """Something known, which weights the worlds by `value`, or by its exponential if `log`."""

    name: str
    kind: Literal["evidence", "require", "observe", "data", "fix", "threshold"]
    value: Vertex
    declaration: ast.Declaration | None
    log: bool = False


@record()
class Outcome:
    """A value among units, and how much each unit counts: what `distribution` asks for."""

    value: Vertex
    weight: Vertex


@record()
class Case:
    """What a `case` query asks about. `data` names the one case, unless it is a new one."""

    event: Vertex  # among units
    chance: Vertex  # that a unit has the case's features, in each world
    data: str | None


@record()
class Query:
    name: str
    value: Vertex  # in each world; for a `distribution`, the outcome's mean
    claim: bool
    declaration: ast.Query
    population: str
    notes: Notes
    outcome: Outcome | None = None
    case: Case | None = None
    ends: tuple[Vertex, Vertex] | None = None  # in each world, where the file only bounds `value`

    @property
    def is_point(self) -> bool:
        """Whether it is one of a series that is told as a line, and not member by member."""
        if not (member := self.declaration.member) or self.case or self.outcome or self.ends:
            return False
        indexes = [position.index for position in member.positions]
        counted = any(index.first is not None for index in indexes)
        return counted or math.prod(len(index.labels) for index in indexes) > _MOST_APART


@record()
class Decision:
    name: str
    options: Mapping[str, Vertex]
    worst: float | None  # value an option by the mean of this worst part of it
    declaration: ast.Decision
    notes: Notes
    population: str = "base"
    parts: Mapping[str, tuple[Vertex, Vertex]] = field(default_factory=dict)  # cost and effect
    willingness_to_pay: Vertex | None = None


@record()
class Sweep:
    name: str  # as `--fix` takes it
    of: str  # the input whose value, or whose support, it is
    values: tuple[float, ...]
    notes: Notes


@record()
class Group:
    name: str
    members: tuple[str, ...]  # inputs
    notes: Notes


@record()
class Presentation:
    headline: tuple[str, ...] = ()  # the queries of page one, as they are declared
    interval: float = 0.9


@record()
class Rank:
    name: str
    queries: tuple[str, ...]
    level: float | None  # rank by this quantile, or else by the mean
    shrink: bool
    declaration: ast.Rank
    notes: Notes


@record()
class Observation:
    name: str
    value: float
    likelihood: Distribution
    declaration: ast.Observe
    notes: Notes


@record()
class Cell:
    """The cases of a data set that show `node` with these measured parents, for checking fit."""

    data: str
    node: str
    given: str
    cases: float
    observed: float  # the node's mean among them
    predicted: Vertex  # in each world
    spread: Vertex  # its variance among such units
    is_share: bool


@record(eq=False)
class RowPredictions:
    """A node with a continuous cause: its fit is checked in bins of the prediction."""

    data: str
    node: str
    rows: RowTable  # the causes' columns, and each row's effective cases
    counts: Array  # each row's cases
    observed: Array
    predicted: Vertex  # for each row, in each world
    spread: Vertex
    is_share: bool


@record()
class Variation:
    """How a model departs from its files: a view, and constants or intervals replaced by name."""

    view: str | None = None
    replaced: Mapping[str, float | Vertex] = field(default_factory=dict)  # a vertex leaves it open


@record()
class Model:
    program: Program
    declarations: tuple[ast.Declaration, ...]  # as the view has them
    title: str | None
    populations: Mapping[str, Population]
    inputs: Mapping[str, Input]
    intervals: Mapping[str, Interval]
    factors: tuple[Factor, ...]
    queries: Mapping[str, Query]
    decisions: Mapping[str, Decision]
    plans: Mapping[str, Plan]
    budget: float | None
    ranks: Mapping[str, Rank]
    observations: Mapping[str, Observation]
    datasets: Mapping[str, DataSet]
    cells: tuple[Cell | RowPredictions, ...]
    panels: Mapping[str, ExpertPanel]  # of each elicited node, by its input's name
    identifies: Mapping[str, Identifiable]
    threshold: float | None
    views: Mapping[str, ast.View]
    guarded: tuple[Vertex, ...]  # what holds a domain check, before anything cancels
    node_names: Mapping[Vertex, str]  # of each node's value, for errors to name
    variation: Variation
    warnings: tuple[Diagnostic, ...]
    sweeps: Mapping[str, Sweep] = field(default_factory=dict)
    groups: Mapping[str, Group] = field(default_factory=dict)
    presentation: Presentation = Presentation()
    units: tuple[UnitsTable, ...] = ()
    site_findings: tuple[SiteFinding, ...] = ()

    @cached_property
    def structural_inputs(self) -> tuple[Input, ...]:
        return tuple(each for each in self.inputs.values() if each.structural)

    @cached_property
    def main_queries(self) -> Mapping[str, Query]:
        """For analyses that go into each: of a series, only the last point of each line."""
        last: dict[object, str] = {}
        for name, query in self.queries.items():
            member = query.declaration.member if query.is_point else None
            named = [p.label for p in member.positions if p.index.first is None] if member else []
            counted = member and len(named) < len(member.positions)
            last[(member.series, query.population, *named) if member and counted else name] = name
        return {name: self.queries[name] for name in last.values()}


def qualified(population: str, local: str) -> str:
    return local if population == "base" else f"{population}.{local}"
