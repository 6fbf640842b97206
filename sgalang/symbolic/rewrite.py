"""Substitution, which is how interventions, populations and conditioning are all done."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.arrays.packing import member
from sgalang.symbolic.dirichlet import response, share
from sgalang.symbolic.vertex import Operation, Vertex, bits_of, in_order, make

_MAKERS: dict[Operation, Callable[[Vertex, Sequence[Vertex]], Vertex]] = {
    ops.ADD: lambda old, args: build.weighted(zip(old.data[1:], args, strict=True), old.data[0]),
    ops.MUL: lambda _, args: build.mul(*args),
    ops.POW: lambda _, args: build.power(*args),
    ops.RECIP: lambda _, args: build.recip(*args),
    ops.CALL: lambda old, args: build.call(old.data, *args),
    ops.MIN: lambda _, args: build.least(*args),
    ops.MAX: lambda _, args: build.greatest(*args),
    ops.COMPARE: lambda old, args: build.compare(old.data, *args),
    ops.SELECT: lambda _, args: build.select(*args),
    ops.LOOKUP: lambda _, args: build.lookup(args[0], args[1:]),
    ops.CHECK: lambda old, args: build.check(old.data, *args),
    ops.DRAW: lambda old, args: build.draw(old.data, *args),
    ops.CDF: lambda old, args: build.cdf(old.data, *args),
    ops.LOG_DENSITY: lambda old, args: build.log_density(old.data, *args),
    ops.AVERAGE: lambda old, args: build.over_units(old.op, *args, data=old.data),
    ops.QUANTILE: lambda old, args: build.over_units(old.op, *args, data=old.data),
    ops.MEMBER: lambda old, args: member(args[0], old.data),
    ops.SHARE: lambda old, args: share(old.data, *args),
    ops.RESPONSE: lambda _, args: response(*args),
}


def reading(node: object, value: Vertex, *parents: Vertex) -> Vertex:
    """Marks `value` as that of a `~` node under one setting of its parents."""
    return make(ops.READING, (value, *parents), node)


def with_args(vertex: Vertex, args: Sequence[Vertex]) -> Vertex:
    if tuple(args) == vertex.args:
        return vertex
    if vertex.op in _MAKERS:
        return _MAKERS[vertex.op](vertex, args)
    return make(vertex.op, tuple(args), vertex.data)


def transform(
    roots: Sequence[Vertex],
    change: Callable[[Vertex, Vertex], Vertex],
    enter: Callable[[Vertex], object] | None = None,
) -> list[Vertex]:
    """Rebuild from the leaves up; `change` takes each vertex and its rebuilt form."""
    done: dict[Vertex, Vertex] = {}
    for vertex in in_order(roots, enter):
        entered = enter is None or enter(vertex)
        rebuilt = with_args(vertex, [done[arg] for arg in vertex.args]) if entered else vertex
        done[vertex] = change(vertex, rebuilt)
    return [done[root] for root in roots]


def substitute_all(roots: Sequence[Vertex], replacements: Mapping[Vertex, Vertex]) -> list[Vertex]:
    """Replace all at once. A value among units is not replaced inside an average over them."""
    bits = bits_of(replacements)
    of_worlds = {old: new for old, new in replacements.items() if not old.unit}
    shut = len(of_worlds) < len(replacements)

    def change(old: Vertex, new: Vertex) -> Vertex:
        if old.op.over_units and of_worlds and old not in replacements:
            return substitute_all([old], of_worlds)[0]
        return replacements.get(old, new)

    return transform(
        roots,
        change if shut else replacements.get,
        lambda v: v.sources & bits and v not in replacements and not (shut and v.op.over_units),
    )


def substitute(root: Vertex, replacements: Mapping[Vertex, Vertex]) -> Vertex:
    return substitute_all([root], replacements)[0]


def without_readings(roots: Sequence[Vertex]) -> list[Vertex]:
    return transform(roots, lambda _, new: new.args[0] if new.op is ops.READING else new)
