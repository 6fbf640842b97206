"""Large indexed formulas, each lowered once as an array, and not once for each member."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal

from sgalang.compile import expressions, gains, inputs, scans, sizes
from sgalang.compile.context import Compilation, Place, asking
from sgalang.compile.formulas import Placed
from sgalang.compile.frames import Along, Frame, Unfit, too_long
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
    parts_of,
    positions,
)
from sgalang.symbolic.arrays.watching import is_gate, watched_pack
from sgalang.symbolic.vertex import Vertex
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
            return (
                scans.readings_of(compilation, together) if together else _plain(compilation, first)
            )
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
        [axes], place = axes_for([series.indexes]), asking(compilation, series.declaration, scope)
        try:
            body = body_of(series, place, Frame(), axes)
        except Unfit:
            return None
        if not gains.is_gain(compilation, [body], compilation.formulas.size(series.declaration)):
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
    if not gains.is_gain(place.compilation, [value], formulas.terms(series)):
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


def body_of(series: Indexed, place: Place, frame: Frame, axes: Axes) -> Vertex:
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
        array = graph.stored(body_of(series, place, Frame(held=held), axes), free_axes(axes, held))
        return gains.opaque(place.compilation, array) if opaque else array

    return Whole(axes, axes, array_at, by_members)


def axes_for(each: Sequence[Sequence[Index]]) -> list[Axes]:
    """An index has one axis among them all; one that stands twice has a second."""
    levels: dict[tuple[Index, int], int] = {}
    return [
        tuple(
            Axis(levels.setdefault((index, own[:at].count(index)), len(levels)), len(index.labels))
            for at, index in enumerate(own)
        )
        for own in each
    ]


def series_of(placed: Placed) -> Indexed:
    series = placed[0].series(placed[1])
    assert series
    return series


def _plain(compilation: Compilation, placed: Placed) -> Mapping[Placed, Reading]:
    series, place = series_of(placed), Place(compilation, placed[0])
    assert isinstance(series.declaration, ast.Param)
    [axes], size = axes_for([series.indexes]), compilation.formulas.size(series.declaration)
    body = body_of(series, place, Frame(), axes)
    guard(compilation, body)
    if size <= sizes.AFFORDABLE and any(map(is_gate, parts_of(body))):
        raise Unfit
    if series.count > sizes.MOST_STORED:
        return {placed: "inline"}
    is_gain = gains.is_gain(compilation, [body], size)
    sums = any(part.op in (ops.REDUCE, ops.CONTRACT) for part in parts_of(body))
    return {placed: _stored(series, place, axes, is_gain, is_gain and sums)}


def guard(compilation: Compilation, value: Vertex) -> None:
    """Have every member tried for domain errors, even those that nothing reads."""
    if value.checked:
        for axis in reversed(axes_of(value)):
            value = contraction.total(axis, value)
        compilation.guard(packing.member(watched_pack(graph.stored(value, ())), 0))
