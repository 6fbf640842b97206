"""Substitution, which is how interventions, populations and conditioning are all done."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from sgalang.symbolic import build
from sgalang.symbolic.dirichlet import response, share
from sgalang.symbolic.vertex import OVER_UNITS, Vertex, bits_of, in_order, make

_MAKERS: dict[str, Callable[[Vertex, Sequence[Vertex]], Vertex]] = {
    "add": lambda old, args: build.weighted(zip(old.data[1:], args, strict=True), old.data[0]),
    "mul": lambda _, args: build.mul(*args),
    "pow": lambda _, args: build.power(*args),
    "recip": lambda _, args: build.recip(*args),
    "call": lambda old, args: build.call(old.data, *args),
    "min": lambda _, args: build.extreme("min", args),
    "max": lambda _, args: build.extreme("max", args),
    "compare": lambda old, args: build.compare(old.data, *args),
    "select": lambda _, args: build.select(*args),
    "lookup": lambda _, args: build.lookup(args[0], args[1:]),
    "check": lambda old, args: build.check(old.data, *args),
    "draw": lambda old, args: build.draw(old.data, *args),
    "cdf": lambda old, args: build.cdf(old.data, *args),
    "log_density": lambda old, args: build.log_density(old.data, *args),
    "average": lambda old, args: build.over_units(old.op, *args, data=old.data),
    "quantile": lambda old, args: build.over_units(old.op, *args, data=old.data),
    "share": lambda old, args: share(old.data, *args),
    "response": lambda _, args: response(*args),
    "reading": lambda old, args: reading(old.data, *args),
}


def reading(node: object, value: Vertex, *parents: Vertex) -> Vertex:
    """Marks `value` as that of a `~` node under one setting of its parents."""
    return make("reading", (value, *parents), node, value.low, value.high, value.whole)


def with_args(vertex: Vertex, args: Sequence[Vertex]) -> Vertex:
    if tuple(args) == vertex.args:
        return vertex
    if vertex.op in _MAKERS:
        return _MAKERS[vertex.op](vertex, args)
    known = vertex.low, vertex.high, vertex.whole, vertex.finite
    return make(vertex.op, tuple(args), vertex.data, *known)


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
    shut = OVER_UNITS if len(of_worlds) < len(replacements) else ()

    def change(old: Vertex, new: Vertex) -> Vertex:
        if old.op in shut and of_worlds and old not in replacements:
            return substitute_all([old], of_worlds)[0]
        return replacements.get(old, new)

    return transform(
        roots,
        change if shut else replacements.get,
        lambda v: v.sources & bits and v not in replacements and v.op not in shut,
    )


def substitute(root: Vertex, replacements: Mapping[Vertex, Vertex]) -> Vertex:
    return substitute_all([root], replacements)[0]


def without_readings(roots: Sequence[Vertex]) -> list[Vertex]:
    return transform(roots, lambda _, new: new.args[0] if new.op == "reading" else new)
