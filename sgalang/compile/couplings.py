"""Bounds on a query over all the ways that a `~` node's outcomes could go together in one unit.

The query is linear in the shares of the node's response types, or a ratio of two such, and those
shares must add up to the node's stated distribution in each row.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from sgalang.compile.type_programme import TypeProgramme
from sgalang.diagnostics import Span, error
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.build import ONE, ZERO, add, compare, const, mul
from sgalang.symbolic.domains import NOT_NEGATIVE, Demand
from sgalang.symbolic.eliminate import TooHard
from sgalang.symbolic.integrate import Integrator
from sgalang.symbolic.linear import linear_form
from sgalang.symbolic.loose import LooseNode, undetermined_averages
from sgalang.symbolic.response_types import response_functions
from sgalang.symbolic.rewrite import substitute, transform
from sgalang.symbolic.values import possible_values
from sgalang.symbolic.vertex import (
    Vertex,
    bits_of,
    in_order,
    leaf,
    make,
    noise_bits,
    rank,
    reachable,
)

MOST_TYPES = 1_024
_STEPS = 32  # at which a query that bends is tried, between the ends of what it is built on
Row = tuple[Vertex, ...]


def extremes(value: Vertex, span: Span) -> tuple[Vertex, Vertex]:
    """The least and the greatest that `value` can be in each world."""
    averages = undetermined_averages(value)
    node = averages[0].data
    marks = {average: leaf(ops.MARK, at) for at, average in enumerate(averages)}
    over = bits_of(marks.values())
    try:
        if any(average.data != node for average in averages):
            raise TooHard
        [marked] = transform([value], marks.get, lambda v: v.sampled and v not in marks)
        core = _core(marked, over)
        integrands = {mark: average.args[0] for average, mark in marks.items()}
        top, bottom = (part and substitute(part, integrands) for part in _as_ratio(core, over))
        assert top
        low, high = _Coupling(node, top, bottom).ends()
    except TooHard:
        hint = (
            f"ask for each part in a query of its own, or add `{{ ranks: fixed }}` to `{node.name}`"
        )
        message = (
            f"`~` does not pin down `{node.name}` under two settings, "
            "and this is too tangled to bound"
        )
        raise error(message, span, hint) from None
    unknown = leaf(ops.MARK, "core")
    outer = substitute(marked, {core: unknown})
    steps = range(1, _STEPS if marked is not core else 0)
    points = [build.weighted([(1 - i / _STEPS, low), (i / _STEPS, high)]) for i in steps]
    points += (build.least(build.greatest(x, low), high) for x in _bends(outer, unknown))
    tried = [substitute(outer, {unknown: each}) for each in (low, high, *points)]
    return build.least(*tried), build.greatest(*tried)


def _bends(function: Vertex, unknown: Vertex) -> Iterator[Vertex]:
    """At, and just either side of, each value of `unknown` at which the function jumps or turns."""
    for vertex in in_order([function], lambda v: v.sources & unknown.sources):
        if vertex.op in (ops.COMPARE, ops.RECIP, ops.POW, ops.MIN, ops.MAX) or vertex.data == "abs":
            gap = (
                build.subtract(*vertex.args[:2])
                if vertex.op in (ops.MIN, ops.MAX)
                else vertex.args[0]
            )
            form = linear_form(gap, unknown.sources)
            if form.keys() == {ONE, unknown}:
                root = build.divide(build.scale(-1, form[ONE]), form[unknown])
                yield from (build.weighted([(1, root)], step) for step in (0, -1e-9, 1e-9))


def _is_affine(vertex: Vertex, over: int) -> bool:
    return all(not term.args for term in linear_form(vertex, over))


def _as_ratio(vertex: Vertex, over: int) -> tuple[Vertex | None, Vertex | None]:
    if _is_affine(vertex, over):
        return vertex, None
    moving = [arg for arg in vertex.args if arg.sources & over]
    for top, bottom in (
        itertools.permutations(moving, 2) if vertex.op is ops.MUL and len(moving) == 2 else ()
    ):
        if (
            bottom.op is ops.RECIP
            and bottom.args[0].sources & over
            and _is_affine(top, over)
            and _is_affine(bottom.args[0], over)
        ):
            return mul(top, *(arg for arg in vertex.args if arg not in moving)), bottom.args[0]
    return None, None


def _core(root: Vertex, over: int) -> Vertex:
    """The one linear quantity, or ratio, through which the query reads the unknown shares."""

    def opens(vertex: Vertex) -> bool:
        moving = {arg for arg in vertex.args if arg.sources & over}
        return len(moving) == 1 or (len(moving) > 1 and _as_ratio(vertex, over)[0] is None)

    cores = [v for v in reachable([root], opens) if v.sources & over and not opens(v)]
    if len(cores) != 1:
        raise TooHard
    return cores[0]


class _Coupling:
    """The range of the average of `top`, over that of `bottom` if there is one."""

    def __init__(self, node: LooseNode, top: Vertex, bottom: Vertex | None) -> None:
        self._node, self._top, self._bottom = node, top, bottom
        found = reachable([top, bottom or top], lambda vertex: vertex.unit)
        readings = sorted((vertex for vertex in found if vertex.op is ops.READING), key=rank)
        columns = list(zip(*(reading.args[1:] for reading in readings), strict=True))
        # Units that differ in a parent which no setting changes have couplings of their own.
        self._shared = {
            at: each[0] for at, each in enumerate(columns) if len(set(each)) == 1 and not bottom
        }
        self._varying = [at for at in range(len(columns)) if at not in self._shared]
        rows = (self._settings([r.args[1 + at] for at in self._varying]) for r in readings)
        self._rows = sorted(
            {row for each in rows for row in each}, key=lambda row: [v.data for v in row]
        )
        self._values = [const(value) for value in possible_values(node.equation) or ()]
        if len(self._values) ** len(self._rows) > MOST_TYPES:
            raise TooHard
        rising = {at for at, parent in enumerate(self._varying) if parent in node.increasing}
        self._ordered = [
            (low, high)
            for low, high in itertools.combinations(range(len(self._rows)), 2)
            if all(
                a.data <= b.data if at in rising else a is b
                for at, (a, b) in enumerate(zip(self._rows[low], self._rows[high], strict=True))
            )
        ]
        # Fréchet's closed form needs all four types, even where one is ruled out.
        self._is_pair = len(self._values) == len(self._rows) == 2 and not bottom
        ordered = () if self._is_pair else self._ordered
        codes = response_functions(len(self._values), len(self._rows), ordered).tolist()
        self._codes = tuple(map(tuple, codes))
        self._types = [tuple(self._values[code] for code in each) for each in codes]

    @staticmethod
    def _settings(parents: Sequence[Vertex]) -> list[Row]:
        values = [possible_values(parent) for parent in parents]
        if None in values or math.prod(len(each or ()) for each in values) > 256:
            raise TooHard
        return list(itertools.product(*(map(const, each or ()) for each in values)))

    def ends(self) -> tuple[Vertex, Vertex]:
        shared = list(self._shared.values())
        tops = [self._as_type(self._top, each) for each in self._types]
        bottoms = (
            [self._as_type(self._bottom, each) for each in self._types] if self._bottom else []
        )
        try:
            strata = self._settings(shared)
        except TooHard:
            integrator = Integrator(noise_bits() & ~bits_of(shared))

            def given_shared(value: Vertex) -> Vertex:
                if not self._is_pair or (found := integrator.exact(value)) is None:
                    raise TooHard
                return found

            low, high = self._within(tuple(shared), list(map(given_shared, tops)), [], given_shared)
            return build.average(low), build.average(high)
        parts = []
        for stratum in strata:
            among = mul(ONE, *map(compare, itertools.repeat("=="), shared, stratum))
            totals = [
                [build.average(build.select(among, part, ZERO)) for part in each]
                for each in (tops, bottoms)
            ]
            parts.append(self._within(stratum, totals[0], totals[1], build.average))
        return add(*(low for low, _ in parts)), add(*(high for _, high in parts))

    def _as_type(self, integrand: Vertex, outcomes: Row) -> Vertex:
        """The integrand, were every unit to respond to the rows with these outcomes."""

        def respond(_: Vertex, new: Vertex) -> Vertex:
            if new.op is not ops.READING:
                return new
            read = [new.args[1 + at] for at in self._varying]
            hits = (
                mul(ONE, *map(compare, itertools.repeat("=="), read, row)) for row in self._rows
            )
            return add(*map(mul, hits, outcomes))

        return transform([integrand], respond, lambda vertex: vertex.unit)[0]

    def _within(
        self,
        stratum: Row,
        tops: list[Vertex],
        bottoms: list[Vertex],
        average: Callable[[Vertex], Vertex],
    ) -> tuple[Vertex, Vertex]:
        chances = []
        for row in self._rows:
            parents = dict(zip([*self._shared, *self._varying], (*stratum, *row), strict=True))
            value = substitute(
                self._node.equation, {self._node.placeholders[at]: v for at, v in parents.items()}
            )
            chances += [average(compare("==", value, each)) for each in self._values[1:]]
        if self._is_pair:
            if self._ordered:
                subject = f"the rise in `{self._node.name}`, whose edge is `increasing`,"
                rise = build.subtract(chances[1], chances[0])
                chances[1] = build.check(
                    Demand(NOT_NEGATIVE, subject, self._node.span), rise, chances[1]
                )
            return _frechet(tops, chances[0], chances[1], bool(self._ordered))
        sides = (TypeProgramme(self._codes, len(self._values), sign) for sign in (1, -1))
        low, high = (make(ops.PROGRAMME, (*chances, *tops, *bottoms), side) for side in sides)
        return low, high


def _frechet(
    by_type: Sequence[Vertex], first: Vertex, second: Vertex, rising: bool
) -> tuple[Vertex, Vertex]:
    """With two rows of two values, only the share that has the second value in both is free."""
    neither, only_second, only_first, both = by_type
    fixed = add(
        neither,
        mul(build.subtract(only_first, neither), first),
        mul(build.subtract(only_second, neither), second),
    )
    slope = build.weighted([(1, both), (-1, only_first), (-1, only_second), (1, neither)])
    fewest = build.greatest(ZERO, build.weighted([(1, first), (1, second)], -1))
    most = build.least(first, second)
    ends = [mul(slope, share) for share in (most if rising else fewest, most)]
    return add(fixed, build.least(*ends)), add(fixed, build.greatest(*ends))
