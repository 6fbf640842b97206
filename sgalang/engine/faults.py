"""Trace a NaN back to the value that left its domain. One from 0/0 is not a fault."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sgalang.diagnostics import SgaError, error
from sgalang.symbolic import operations as ops
from sgalang.symbolic.tape import Bindings, Tape, world_inputs
from sgalang.symbolic.vertex import Vertex, in_order, reachable

Names = Mapping[Vertex, str]


def trace(
    outputs: Sequence[Vertex],
    bindings: Bindings,
    names: Names,
    inside: Callable[[Vertex, Any], None] | None = None,
    wanted: Any = True,
) -> None:
    """Raise the fault behind any NaN in `outputs`. `inside` follows it into an average."""

    def enter(vertex: Vertex) -> bool:
        return vertex not in bindings and not vertex.op.over_units

    order = in_order(outputs, enter)
    values = dict(zip(order, Tape(order, bindings)(bindings), strict=True))
    lanes: dict[Vertex, Any] = dict.fromkeys(outputs, wanted)
    for vertex in reversed(order):
        if not vertex.checked or not np.any(
            bad := lanes.get(vertex, False) & np.isnan(values[vertex])
        ):
            continue
        if not enter(vertex):
            if inside:
                inside(vertex, bad)
            continue
        if vertex.op is ops.CHECK:
            tested = values[vertex.args[0]]
            if np.any(here := bad & ~np.isnan(tested) & ~vertex.data.domain.admits(tested)):
                raise _fault(vertex, here, values | dict(bindings), names)
        for at, arg in enumerate(vertex.args):
            taken = bad
            if at and vertex.op.chooses:
                taken = bad & (
                    values[vertex.args[0]] == (2 - at if vertex.op is ops.SELECT else at - 1)
                )
            lanes[arg] = lanes.get(arg, False) | taken


def trace_rows(total: Vertex, bindings: Bindings, names: Names, bad: Any) -> None:
    """Follow a NaN into a sum over rows, in the first world that has one."""
    read = world_inputs(total.args)
    at = int(np.argmax(bad))
    world = {leaf: value[at : at + 1] for leaf, value in bindings.items()}
    trace(read, world, names)
    trace(total.args, world | dict(total.data.columns), names)


def _fault(check: Vertex, where: Any, values: Bindings, names: Names) -> SgaError:
    tested, demand = check.args[0], check.data
    lane = np.unravel_index(np.argmax(where), np.shape(where))

    def shown(value: Any) -> str:
        return f"{np.broadcast_to(value, np.shape(where))[lane]:.4g}"

    read = set(reachable([tested]))
    named = [
        v for v in names if v.sources and not v.sources & ~tested.sources and v.op is not ops.SHARE
    ]
    named = [v for v in named if v in read or (not v.unit and all(arg in read for arg in v.args))]
    inputs = []
    for vertex in sorted(named, key=lambda v: (-v.depth, names[v]))[:6]:
        tape = Tape([vertex], values)
        if all(needed in values for needed in tape.inputs):
            inputs.append(f"{names[vertex]} = {shown(tape(values)[0])}")
    message = (
        f"{demand.subject} must be {demand.domain.wording}, but came to {shown(values[tested])}"
    )
    hint = "narrow the inputs, or keep it in range with `if`, `clip` or `logistic`"
    return error(
        message + (f" where {', '.join(sorted(inputs))}" if inputs else ""), demand.span, hint
    )
