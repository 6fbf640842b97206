"""The syntax tree. Equality ignores positions, so two layouts of one file compare equal."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import field, replace
from typing import Any, Literal, TypeVar, cast

from sgalang.diagnostics import Span
from sgalang.records import record
from sgalang.syntax.members import Member

T = TypeVar("T")


@record()
class Syntax:
    span: Span = field(compare=False, repr=False, kw_only=True)


def walk(root: Syntax) -> Iterator[Syntax]:
    """`root` and everything in it, in source order."""
    stack: list[object] = [root]
    while stack:
        item = stack.pop()
        if isinstance(item, Syntax):
            yield item
            stack.extend(reversed(vars(item).values()))
        elif isinstance(item, tuple):
            stack.extend(reversed(item))


class Expr(Syntax):
    """An expression. Parentheses leave no trace but the shape of the tree."""


@record()
class Number(Expr):
    """`30%` has the value 0.3; `span.text` keeps the spelling. Never negative: see `Unary`."""

    value: float


@record()
class Truth(Expr):
    value: bool


@record()
class Text(Expr):
    value: str


@record()
class Name(Expr):
    """`b`, or with an owner: `district.b`, `row.low`, `value.Kenya`, `value."Côte d'Ivoire"`.

    In `cost[t - 1]` the `subscripts` pick a member; in a declaration, they are its indexes.
    """

    id: str
    owner: str | None = None
    subscripts: tuple[Expr, ...] = ()


@record()
class Binding(Expr):
    """`a in state`, among the indexes of a declaration."""

    variable: Name
    index: Name


@record()
class Arrow(Expr):
    """`(X -> I)`, `(district.X -> I)` or `(X <-> Y)`; the population is `tail.owner`."""

    tail: Name
    head: Name
    bidirected: bool = False


@record()
class Unary(Expr):
    op: Literal["-", "not"]
    operand: Expr


@record()
class Chain(Expr):
    """Two or more operands at one precedence: `+ -`, `* /`, `and`, or `or`.

    `ops[i]` stands between `operands[i]` and `operands[i + 1]`.
    """

    operands: tuple[Expr, ...]
    ops: tuple[str, ...]


@record()
class Power(Expr):
    base: Expr
    exponent: Expr


@record()
class Compare(Expr):
    op: str  # == != < <= > >=
    left: Expr
    right: Expr


@record()
class If(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


@record()
class Range(Expr):
    """`30 to 500`, `0.2 to 0.4 at 80%`: after `~`, or as an argument."""

    low: Expr
    high: Expr
    level: Expr | None = None


@record()
class Bracketed(Expr):
    """`[0.6, 0.8]`: an interval, or a row of probabilities."""

    items: tuple[Expr, ...]


@record()
class Setting(Expr):
    """`X=1`: a named argument, an intervention, an exact observation or part of a row's key."""

    name: Name
    value: Expr


@record()
class Weighted(Expr):
    """`1: 0.2`, as an argument of `discrete` or `mixture`."""

    value: Expr
    weight: Expr


@record()
class Call(Expr):
    """`f(a, b | c, d)`. In `given`, `do(X=1)` is a `Call` and `X = 0.5` a `Setting`."""

    function: Name
    arguments: tuple[Expr, ...]
    given: tuple[Expr, ...] = ()


@record()
class Under(Expr):
    """`Y[X=1, M=M[X=0]]`"""

    subject: Expr
    settings: tuple[Setting, ...]


@record()
class Series(Expr):
    """`sum(body for index in first to last)`. With no `last`, `first` names an index."""

    body: Expr
    index: Name
    first: Expr
    last: Expr | None = None
    function: str = "sum"  # or product, min, max


@record()
class Attribute(Syntax):
    """`key: value, value…` in a block; also an alternative of a `choice`."""

    key: Name
    values: tuple[Expr, ...]


@record()
class Row(Syntax):
    """`X=0, K=1: value, value…` in a block."""

    key: tuple[Setting, ...]
    values: tuple[Expr, ...]


@record()
class Declaration(Syntax):
    """A statement, with its label and the entries of its block, each kind in source order."""

    label: str | None = field(default=None, kw_only=True)
    attributes: tuple[Attribute, ...] = field(default=(), kw_only=True)
    rows: tuple[Row, ...] = field(default=(), kw_only=True)
    member: Member | None = field(default=None, kw_only=True)  # only the compiler makes these

    def attribute(self, key: str) -> Attribute | None:
        return next((entry for entry in self.attributes if entry.key.id == key), None)


@record()
class Named(Declaration):
    name: Name

    @property
    def stated_name(self) -> str:
        """As the file has it: for a member, that of its series."""
        return self.member.series if self.member else self.name.id


@record()
class Index(Named):
    members: tuple[Expr, ...]  # one range, or names


@record()
class Title(Declaration):
    text: str


@record()
class Import(Declaration):
    path: Text


@record()
class Def(Named):
    parameters: tuple[Name, ...]
    body: Expr


@record()
class Param(Named):
    form: Literal["=", "in", "~", "from"]
    value: Expr


@record()
class Correlate(Declaration):
    names: tuple[Name, ...]
    value: Expr


@record()
class Node(Named):
    """`node X, Y, Z` gives three of these, which share one span."""

    latent: bool = False
    form: Literal["=", "~", "from"] | None = None  # only `units` makes the last
    value: Expr | None = None


@record()
class Assume(Named):
    support: Expr


@record()
class StandIn(Syntax):
    """`else Z = 40`, `else Z ~ bernoulli(0.5)`"""

    name: Name
    form: Literal["=", "~"]
    value: Expr


@record()
class Edge(Declaration):
    """One arrow, or the arrows of a chain. The label follows the last name."""

    arrows: tuple[Arrow, ...]
    support: Expr | None = None
    stand_in: StandIn | None = None


@record()
class Choice(Named):
    """The alternatives are among the attributes."""


@record()
class Require(Declaration):
    condition: Expr


@record()
class Threshold(Declaration):
    value: Expr


@record()
class Evidence(Named):
    on: Name | Arrow


@record()
class Differs(Declaration):
    names: tuple[Name, ...]


@record()
class Population(Named):
    """`parent` for `from OTHER`; `table` for `from "sites.csv"`."""

    parent: Name | None = None
    table: Text | None = None
    body: tuple[Declaration, ...] = ()


@record()
class View(Named):
    body: tuple[Declaration, ...] = ()


@record()
class Query(Named):
    value: Expr
    population: Name | None = None
    each: bool = False


@record()
class Rank(Named):
    queries: tuple[Name, ...]


@record()
class Observe(Named):
    """`observe NAME [in [each] P] = value ~ likelihood`"""

    value: Expr
    likelihood: Expr
    population: Name | None = None
    each: bool = False


@record()
class Data(Named):
    population: Name | None = None
    path: Text | None = None
    each: bool = False


@record()
class Option(Named):
    value: Expr | None = None  # or else it has a `cost` and an `effect`


@record()
class Decision(Named):
    options: tuple[Option, ...]
    population: Name | None = None
    each: bool = False


@record()
class Sweep(Declaration):
    """The `id` of `input`, here and in a group, is its whole name: `district.X->Y.support`."""

    input: Name
    value: Expr


@record()
class Group(Named):
    members: tuple[Name, ...]


@record()
class Answers(Declaration):
    """The files of experts' answers, for all the elicited nodes."""

    files: tuple[Text, ...]


@record()
class Units(Declaration):
    """A table whose rows give some nodes of a population their values."""

    path: Text


@record()
class Report(Declaration):
    """Its attributes say what a report leads with."""


@record()
class Plan(Named):
    """At most one of `~ likelihood`, `on`, `from data` and `= a and b` (the parts) is there."""

    population: Name | None = None
    likelihood: Expr | None = None
    on: Name | Arrow | None = None
    data: Name | None = None
    parts: tuple[Name, ...] = ()


@record()
class Budget(Declaration):
    value: Expr


@record()
class Identify(Named):
    value: Expr
    population: Name | None = None


def rewritten(root: T, change: Callable[[Syntax], Syntax | None]) -> T:
    """With each outermost part that `change` gives a replacement for replaced."""
    result: Any = root
    if isinstance(root, tuple):
        result = tuple(rewritten(each, change) for each in root)
    elif isinstance(root, Syntax) and (result := change(root)) is None:
        # The names of declarations, functions and keys are no references.
        fixed = ("function", "key", "name") if not isinstance(root, Setting) else ()
        inner = {key: each for key, each in vars(root).items() if key not in fixed}
        result = replace(root, **{key: rewritten(each, change) for key, each in inner.items()})
    return cast(T, result)
