"""Plans, and what each looks at. Given the world, the probes of one plan are independent."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import field
from functools import cached_property

from sgalang.model.notes import Notes
from sgalang.records import record
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import source
from sgalang.symbolic.distribution import Distribution
from sgalang.symbolic.linear import factors_of
from sgalang.symbolic.vertex import Vertex
from sgalang.syntax import ast


@record(eq=False)
class Sight:
    """One thing that one look may show. Its chance in each world is the product of `parts`."""

    label: str
    parts: tuple[Vertex, ...]
    values: tuple[float, ...]  # of the nodes that it shows, parents first
    own: Mapping[str, Vertex] = field(default_factory=dict)  # the queries on this very case, then

    @cached_property
    def chance(self) -> Vertex:
        return build.mul(build.ONE, *self.parts)


@record(eq=False)
class Looks:
    """`count` looks alike, each of which shows one of the `sights`."""

    subject: str
    count: int
    sights: tuple[Sight, ...]

    @property
    def reads(self) -> list[Vertex]:
        return [v for sight in self.sights for v in (sight.chance, *sight.own.values())]


@record(eq=False)
class Measurement:
    """One number. With no `likelihood` it is a world value itself, learned for certain."""

    value: Vertex
    likelihood: Distribution | None = None

    @classmethod
    def drawn(cls, name: str, likelihood: Distribution) -> Measurement:
        return cls(likelihood.at(source(f"plan {name}")), likelihood)

    @property
    def reads(self) -> list[Vertex]:
        return [self.value, *(self.likelihood.parameters if self.likelihood else ())]


@record(eq=False)
class Survey:
    """New cases with too many possible rows to list. The noise `lot` deals them into arms."""

    name: str
    count: int
    columns: tuple[Vertex, ...]  # among units, parents first
    design: frozenset[Vertex]  # the columns that serve only as regressors
    lot: Vertex
    inputs: tuple[Vertex, ...]  # the world values that the columns read

    @property
    def reads(self) -> list[Vertex]:
        return list(self.inputs)


Probe = Looks | Measurement | Survey
Picks = Mapping[tuple[str, int, str], int]  # by data set, kind of row and node: in how many cases


@record(eq=False)
class Way:
    """One way to carry a plan out."""

    description: str
    probes: tuple[Probe, ...]
    cases: int | None = None
    cost: float | None = None
    picks: Picks = field(default_factory=dict)
    revisits: tuple[Looks, ...] = ()  # the probes that the `picks` come to


@record(eq=False)
class Plan:
    name: str
    kind: str
    ways: tuple[Way, ...]
    members: frozenset[str]  # the plain plans that it is made of: itself, unless it is combined
    notes: Notes  # `unit` is that of its cost
    declaration: ast.Plan


def yes_or_no(subject: str, chance: Vertex, yes: str, no: str, count: int = 1) -> Looks:
    sights = Sight(yes, (chance,), (1,)), Sight(no, (build.negation(chance),), (0,))
    return Looks(subject, count, sights)


def cancelled(factors: Iterable[Vertex]) -> tuple[Vertex, ...]:
    """The same product, without any factor that it is also divided by."""
    parts = [part for factor in factors for part in factors_of(factor)]
    for part in list(parts):
        if part.op is ops.RECIP and part.args[0] in parts:
            parts.remove(part)
            parts.remove(part.args[0])
    return tuple(parts)
