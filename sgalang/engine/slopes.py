"""The derivative of one operation by one of its arguments, for reverse-mode differentiation.

Those without a short formula are finite differences. Hamiltonian chains are exact whatever force
drives them, so a rough derivative costs only efficiency.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sgalang.symbolic import operations as ops
from sgalang.symbolic.kernels import mul
from sgalang.symbolic.vertex import Vertex

NUDGE = 1e-7
_OF_FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {  # from the argument and the value
    "exp": lambda _, value: value,
    "log": lambda x, _: 1 / x,
    "log_or_minus_infinity": lambda x, _: 1 / x,
    "logistic": lambda _, value: value * (1 - value),
}


def slope(vertex: Vertex, at: int, args: Sequence[Any], value: Any) -> Any:
    """`args` and `value` may be those of many vertices like this one."""
    x = args[at]
    if vertex.op is ops.MUL:
        return mul(vertex, *args[:at], *args[at + 1 :])
    if vertex.op is ops.POW and not at:
        return 2 * x if np.all(args[1] == 2) else args[1] * value / x
    if vertex.op.chooses and at:
        return args[0] == (2 - at if vertex.op is ops.SELECT else at - 1)
    if vertex.op is ops.CHECK:
        return float(at)
    if vertex.op is ops.CALL and vertex.data in _OF_FUNCTIONS:
        return _OF_FUNCTIONS[vertex.data](x, value)
    own = vertex.args[at]
    step = NUDGE * np.minimum(abs(x) + 1, np.minimum(abs(x - own.low), abs(own.high - x)))
    step = (x + np.maximum(step, abs(x) * 4e-16)) - x
    moved = vertex.op.kernel(vertex, *args[:at], x + step, *args[at + 1 :])
    return np.nan_to_num((moved - value) / step, posinf=0, neginf=0)
