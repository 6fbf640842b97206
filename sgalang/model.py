"""The compiled form of a file: everything that the engine and the analyses read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from sgalang.diagnostics import Diagnostic
from sgalang.syntax import ast

if TYPE_CHECKING:
    from sgalang.data.dataset import DataSet
    from sgalang.result import Result
    from sgalang.symbolic.vertex import Vertex
    from sgalang.syntax.program import Program


@dataclass(frozen=True)
class Notes:
    """What a declaration says for the reader."""

    label: str | None = None
    because: str | None = None
    source: str | None = None
    unit: str | None = None
    cost: float | None = None


@dataclass(frozen=True)
class Node:
    """A node as one population has it."""

    name: str
    declaration: ast.Node
    notes: Notes
    latent: bool
    levels: tuple[str, ...]  # named values, coded 0, 1, …
    values: tuple[float, ...] | None  # all it can take, if few; None if many, or no equation
    missing: str | None  # the node whose absence this one indicates


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Population:
    name: str
    declaration: ast.Population | None
    parent: str | None
    nodes: Mapping[str, Node]  # parents first
    arrows: tuple[Arrow, ...]
    differs: frozenset[str]  # the nodes whose mechanisms are not those of `base`
    site_of: str | None = None  # the table population that this is a row of


@dataclass(frozen=True)
class Input:
    """A parameter, assumption or choice. Names from a population carry its prefix."""

    name: str
    kind: Literal["constant", "derived", "interval", "random", "assumption", "choice"]
    value: Vertex
    declaration: ast.Declaration
    population: str
    notes: Notes
    support: Vertex | None = None  # of an assumption
    alternatives: tuple[str, ...] = ()  # of a choice, coded 0, 1, …
    keep: bool = False
    description: str = ""  # the distribution, as fitted

    @property
    def structural(self) -> bool:
        return self.kind in ("assumption", "choice")

    @property
    def uncertain(self) -> bool:
        return self.kind not in ("constant", "derived")


@dataclass(frozen=True)
class Interval:
    """A value that bounds range over: a parameter, or the support of the assumption `of`."""

    name: str
    value: Vertex
    low: float
    high: float
    of: str


@dataclass(frozen=True)
class Factor:
    """Something known, which weights the worlds by `value`, or by its exponential if `log`."""

    name: str
    kind: Literal["evidence", "require", "observe", "data", "fix", "threshold"]
    value: Vertex
    declaration: ast.Declaration | None
    log: bool = False


@dataclass(frozen=True)
class Model:
    program: Program
    title: str | None
    populations: Mapping[str, Population]
    inputs: Mapping[str, Input]
    intervals: Mapping[str, Interval]
    factors: tuple[Factor, ...]
    datasets: Mapping[str, DataSet]
    identifies: Mapping[str, ast.Identify]
    threshold: float | None
    warnings: tuple[Diagnostic, ...] = field(default=())

    def run(self, **options: Any) -> Result:
        raise NotImplementedError
