"""Large indexed formulas, each lowered once as an array, and not once for each member."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Literal

from sgalang.compile import expressions, inputs, recurrences, sizes
from sgalang.compile.context import Compilation, Place, asking
from sgalang.compile.formulas import Placed
from sgalang.compile.frames import Along, Frame, State, Unfit, too_long
from sgalang.compile.lists import item, list_depth
from sgalang.compile.scopes import Indexed, Scope
from sgalang.compile.whole import Held, Whole, free_axes
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays import contraction, graph, packing
from sgalang.symbolic.arrays.axes import (
    Axes,
    Axis,
    axes_of,
    is_drawn,
    is_uncertain,
    parts_of,
    positions,
    state_bits,
)
from sgalang.symbolic.arrays.watching import is_gate, watched_pack
from sgalang.symbolic.vertex import Vertex, reachable
from sgalang.syntax import ast
from sgalang.syntax.members import Index, Position, every_member

# How arrays read a name: whole; by lowering its formula there; or from its members, written out.
Reading = Whole | Literal["inline"] | None


def whole_of(compilation: Compilation, scope: Scope, name: str) -> Reading:
    formulas, series = compilation.formulas, scope.series(name)
    if not series or not series.is_large:
        return None
    if isinstance(series.declaration, ast.Query):
        found: Whole | None = compilation.cache.get(("whole query", scope, name))
        return found
    if (key := ("recurrence", scope, name)) not in compilation.cache:
        together = formulas.recurrence((scope, name))
        compilation.cache |= {("recurrence", *e): together for e in together or [(scope, name)]}
    together = compilation.cache[key]
    first, stated = together[0] if together else (scope, name), series.declaration.name

    def work() -> Mapping[Placed, Reading]:
        try:
            return _recurrent(compilation, together) if together else _plain(compilation, first)
        except Unfit as why:
            for each in (own.stated(key) for own, key in together or [first]):
                if isinstance(each, ast.Param) and formulas.size(each, True) > 2 * sizes.MOST_TERMS:
                    raise too_long(why, each.name.span) from None
            return {}

    step = ast.Name(first[1], span=stated.span)
    return compilation.once("whole", first[0], step, work).get((scope, name))


def check_members(compilation: Compilation, scope: Scope, series: Indexed) -> None:
    """Where no array has shown each member to be sound, each is written out."""
    for name in () if whole_of(compilation, scope, series.declaration.name.id) else series.members:
        member = scope.own(name)
        assert isinstance(member, ast.Param)
        inputs.input_of(compilation, scope, member)


def of_query(compilation: Compilation, declaration: ast.Query, scope: Scope) -> Whole | None:
    """That of the series that this query is a member of."""
    name = declaration.stated_name
    series = scope.series(name)
    if not (series and series.is_large) or isinstance(declaration.value, ast.Bracketed):
        return None

    def work() -> Whole | None:
        assert isinstance(series.declaration, ast.Query)
        if compilation.formulas.recurrence((scope, name)):
            return None
        [axes], place = _axes_for([series.indexes]), asking(compilation, series.declaration, scope)
        try:
            body = _body(series, place, Frame(), axes)
        except Unfit:
            return None
        if not _gains(compilation, [body], compilation.formulas.size(series.declaration)):
            return None
        found = compilation.cache["whole query", scope, name] = _stored(series, place, axes, True)
        return found

    return compilation.once("whole", scope, ast.Name(name, span=declaration.name.span), work)


def as_one_number(
    series: ast.Series, lower: Callable[[Place], Vertex], place: Place
) -> Vertex | None:
    """A sum, by arrays; nothing if it is to be written out."""
    formulas = place.compilation.formulas
    try:
        value = graph.folded(lower(place.but(frame=Frame())))
    except Unfit as why:
        if formulas.terms(series, True) > 2 * sizes.MOST_TERMS:
            raise too_long(why, series.span) from None
        return None
    if not value.unit:
        return value
    if not _gains(place.compilation, [value], formulas.terms(series)):
        return None
    return packing.member(watched_pack(graph.stored(value, ())), 0)


def formula_at(series: Indexed, bound: Sequence[Along | Position], place: Place) -> Vertex:
    """Its formula, or its list of formulas, with these for its members."""
    assert isinstance(series.declaration, ast.Param | ast.Query) and place.frame
    value, frame = series.declaration.value, place.frame
    listed, entries = bound[: list_depth(value)], []
    own = dict(zip(series.variables, bound, strict=True))
    if not listed:
        return expressions.lower(value, place.but(bound=own, in_member=True))
    code = build.ZERO
    for each, index in zip(listed, series.indexes, strict=False):
        place_in = each.at if isinstance(each, Along) else build.const(each.at)
        code = graph.folded(build.weighted([(len(index.labels), code), (1, place_in)]))
    rest = [Position(index, 0) for index in series.indexes[len(listed) :]]
    for number, at in enumerate(every_member(series.indexes[: len(listed)])):
        stated = item(value, [*at, *rest])
        inner = frame.where(graph.folded(build.compare("==", code, build.const(number))))
        here = own | dict(zip(series.variables, at, strict=False))
        entries.append(
            build.ZERO
            if not inner.is_reached
            else expressions.lower(stated, place.but(bound=here, in_member=True, frame=inner))
        )
    return graph.folded(build.lookup(code, entries))


def _body(series: Indexed, place: Place, frame: Frame, axes: Axes) -> Vertex:
    held = dict(frame.held)
    own = [
        Position(index, held[axis]) if axis in held else Along(index, positions(axis))
        for index, axis in zip(series.indexes, axes, strict=True)
    ]
    return formula_at(
        series, own, place.but(frame=replace(frame, axes=free_axes(axes, frame.held)))
    )


def _stored(
    series: Indexed, place: Place, axes: Axes, opaque: bool, by_members: bool = True
) -> Whole:
    @cache
    def array_at(held: Held) -> Vertex:
        array = graph.stored(_body(series, place, Frame(held=held), axes), free_axes(axes, held))
        return _opaque(place.compilation, array) if opaque else array

    return Whole(axes, axes, array_at, by_members)


def _axes_for(each: Sequence[Sequence[Index]]) -> list[Axes]:
    """An index has one axis among them all; one that stands twice has a second."""
    levels: dict[tuple[Index, int], int] = {}
    return [
        tuple(
            Axis(levels.setdefault((index, own[:at].count(index)), len(levels)), len(index.labels))
            for at, index in enumerate(own)
        )
        for own in each
    ]


def _series(placed: Placed) -> Indexed:
    series = placed[0].series(placed[1])
    assert series
    return series


def _plain(compilation: Compilation, placed: Placed) -> Mapping[Placed, Reading]:
    series, place = _series(placed), Place(compilation, placed[0])
    assert isinstance(series.declaration, ast.Param)
    [axes], size = _axes_for([series.indexes]), compilation.formulas.size(series.declaration)
    body = _body(series, place, Frame(), axes)
    _guard(compilation, body)
    if size <= sizes.AFFORDABLE and any(map(is_gate, parts_of(body))):
        raise Unfit
    if series.count > sizes.MOST_STORED:
        return {placed: "inline"}
    gains = _gains(compilation, [body], size)
    sums = any(part.op in (ops.REDUCE, ops.CONTRACT) for part in parts_of(body))
    return {placed: _stored(series, place, axes, gains, gains and sums)}


class _Recurrence:
    """Names that read each other. Its states are those that it stores."""

    def __init__(self, compilation: Compilation, together: Sequence[Placed]) -> None:
        self._compilation, self._together = compilation, together
        self._states = _states_among(compilation, together)
        self._series = [_series(each) for each in self._states]
        self._axes = _axes_for([each.indexes for each in self._series])
        self._lowered, self._arrays = cache(self._lower), cache(self._scan)

    def readings(self, size: int) -> Mapping[Placed, Reading]:
        bodies, reads = self._lowered(Held())
        if not (schedule := recurrences.schedule_for(self._axes, reads)):
            if size > sizes.AFFORDABLE and (cycle := recurrences.cycle_among(self._axes, reads)):
                span = self._series[cycle[0][0]].declaration.name.span
                names = [self._series[state].member_at(at) for state, at in cycle]
                raise self._compilation.problems.cycle_of_members(names, span)
            raise Unfit
        if not _gains(self._compilation, bodies, size, schedule.time):
            raise Unfit
        apart = recurrences.parallel_axes(self._axes, reads) - {schedule.time}
        found: dict[Placed, Reading] = dict.fromkeys(self._together, "inline")
        for at, (placed, axes) in enumerate(zip(self._states, self._axes, strict=True)):
            whole = found[placed] = Whole(axes, apart, partial(self._array, at))
            if bodies[at].checked:
                _guard(self._compilation, whole.element([positions(axis) for axis in axes]))
        return found

    def _array(self, state: int, held: Held) -> Vertex:
        return _opaque(self._compilation, self._arrays(held)[state])

    def _scan(self, held: Held) -> list[Vertex]:
        bodies, reads = self._lowered(held)
        schedule = recurrences.schedule_for([free_axes(own, held) for own in self._axes], reads)
        assert schedule
        return graph.scan(bodies, schedule)

    def _lower(self, held: Held) -> tuple[list[Vertex], recurrences.Reads]:
        """By induction: the states are taken to be as tame as can be, until that holds of them."""
        low, finite, checked = 0.0, True, False
        while True:
            states: dict[Placed, State | None] = dict.fromkeys(self._together)
            for at, placed in enumerate(self._states):
                array = graph.state(at, (low, math.inf, False, finite), checked)
                states[placed] = State(at, array, self._axes[at])
            frames = [Frame(held=held, states=states) for _ in self._states]
            each = zip(self._series, self._states, frames, self._axes, strict=True)
            bodies = [
                _body(series, Place(self._compilation, scope), frame, axes)
                for series, (scope, _), frame, axes in each
            ]
            shown = (
                low if all(body.low >= 0 for body in bodies) else -math.inf,
                finite and all(body.finite for body in bodies),
                checked or any(body.checked for body in bodies),
            )
            if shown == (low, finite, checked):
                return bodies, [frame.reads for frame in frames]
            low, finite, checked = shown


def _recurrent(compilation: Compilation, together: Sequence[Placed]) -> Mapping[Placed, Reading]:
    stated = [scope.stated(name) for scope, name in together]
    formulas = [
        e for e in stated if isinstance(e, ast.Param) and compilation.formulas.is_formula(e)
    ]
    if len(formulas) < len(stated):
        raise Unfit
    # A diagonal that is 1 less the rest of its row reads its own name, but is no recurrence.
    if len(together) == 1 and (series := _series(together[0])).count > sizes.MOST_STORED:
        with suppress(Unfit):
            frame, [axes] = Frame(unfolding=together[0]), _axes_for([series.indexes])
            _guard(compilation, _body(series, Place(compilation, together[0][0]), frame, axes))
            return {together[0]: "inline"}
    return _Recurrence(compilation, together).readings(
        sum(map(compilation.formulas.size, formulas))
    )


def _states_among(compilation: Compilation, together: Sequence[Placed]) -> list[Placed]:
    """All but those with many members that can be worked out where they are read."""
    inlined = set[Placed]()

    def loops(start: Placed) -> bool:
        seen, pending = set[Placed](), [start]
        while pending:
            read = set(compilation.formulas.read_by(pending.pop()))
            if start in read:
                return True
            pending += (read & inlined) - seen
            seen |= read
        return False

    for each in sorted(together, key=lambda each: -_series(each).count):
        if _series(each).count > sizes.MOST_STORED and not loops(each):
            inlined.add(each)
    return [each for each in together if each not in inlined]


def _gains(
    compilation: Compilation, bodies: Sequence[Vertex], size: int, time: Axis | None = None
) -> bool:
    """Whether arrays should stand in for what could be written out.

    Written out, a value may have an exact mean, and shows each of its gates to the search for rare
    worlds. It has no exact mean where the same uncertain values multiply it step after step.
    """
    parts, opaque = parts_of(*bodies), compilation.cache.get("opaque", ())
    if size * len(compilation.scopes.by_name) > sizes.MOST_TERMS // 4 or size > sizes.AFFORDABLE:
        return True
    if any(map(is_gate, parts)):
        return False
    if not any(map(is_drawn, bodies)) or any(map(opaque.__contains__, _arrays_behind(bodies))):
        return True
    # One short product of powers may yet have an exact mean.
    products = (ops.CONTRACT, ops.MUL) if size > sizes.AFFORDABLE / 5 else (ops.CONTRACT,)
    return bool(time) and any(_compounds(each, time) for each in parts if each.op in products)


def _arrays_behind(bodies: Sequence[Vertex]) -> Iterator[Vertex]:
    return reachable(bodies, lambda vertex: vertex.unit)


def _compounds(product: Vertex, time: Axis | None) -> bool:
    def is_reused(factor: Vertex) -> bool:
        steady = (each for each in parts_of(factor) if time not in axes_of(each))
        return bool(factor.sources & state_bits()) or any(map(is_uncertain, steady))

    pairs = itertools.permutations(product.args, 2)
    return any(one.sources & state_bits() and is_reused(other) for one, other in pairs)


def _opaque(compilation: Compilation, array: Vertex) -> Vertex:
    """Note that what reads this loses nothing by being an array too."""
    if is_uncertain(array):
        compilation.cache.setdefault("opaque", set()).add(array)
    return array


def _guard(compilation: Compilation, value: Vertex) -> None:
    """Have every member tried for domain errors, even those that nothing reads."""
    if value.checked:
        for axis in reversed(axes_of(value)):
            value = contraction.total(axis, value)
        compilation.guard(packing.member(watched_pack(graph.stored(value, ())), 0))
