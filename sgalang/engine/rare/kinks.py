"""Limits that ordinary worlds seldom reach, and whose effect cancels out until they do.

In `damage - min(damage, cover)` and `x / abs(x)`, no vertex need be seen to be flat.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from sgalang.engine.rare.pilot import SELDOM, Pilot
from sgalang.symbolic import build
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Array
from sgalang.symbolic.vertex import Vertex, reachable

Margin = tuple[Vertex, Array]  # what is over 0 past a kink, and its values in the pilot


def hidden_kinks(pilot: Pilot) -> dict[Vertex, list[Margin]]:
    """A limit that merely caps a value hides nothing, so there are none if all are such."""
    subject, found = pilot.subject, {}
    for vertex in filter(subject.enters, pilot.order):
        if margins := [
            (margin, values)
            for margin, values in _margins(pilot, vertex)
            if margin.high > 0 and (values[: pilot.size] > 0).mean() <= SELDOM
            if margin.sources & subject.space.bits
        ]:
            found[vertex] = margins
    return found if found and pilot.cancel_out(list(found)) else {}


def _margins(pilot: Pilot, vertex: Vertex) -> Iterator[Margin]:
    if vertex.op in (ops.MIN, ops.MAX) and not vertex.binary:
        side, rest = 1 if vertex.op is ops.MIN else -1, [v for v in vertex.args if not v.constant]
        values = np.min([side * pilot.both(each) for each in rest], axis=0)
        for limit in (side * each.data for each in vertex.args if each.constant):
            yield build.weighted([(side, build.extreme(vertex.op, rest))], -limit), values - limit
    for signed in _unsigned_by(vertex):
        yield from ((build.scale(side, signed), side * pilot.both(signed)) for side in (1, -1))


def _unsigned_by(vertex: Vertex) -> Iterator[Vertex]:
    """The `x` of `abs(x)`, or of a square under a root or a logarithm: `sqrt(x * x + 1e-9)`."""
    function = vertex.data if vertex.op is ops.CALL else None
    if function == "abs":
        yield vertex.args[0]
    elif function == "log" or (vertex.op is ops.POW and vertex.args[1].high < 1):
        for term in reachable(vertex.args[:1], lambda each: each.op in (ops.ADD, ops.CHECK)):
            if term.op is ops.POW or (term.op is ops.MUL and len(set(term.args)) == 1):
                yield term.args[0]
