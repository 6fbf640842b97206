"""The table of operations: each one's kernel, range and cost, and the traits that passes ask for.

A cost is roughly nanoseconds for each value. Budgets count it, so that they read no clock.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from sgalang.symbolic import kernels, ranges
from sgalang.symbolic.functions import ALL_FUNCTIONS
from sgalang.symbolic.ranges import UNBOUNDED, always
from sgalang.symbolic.vertex import BELOW_ONE, TINY, Operation, Vertex, leaf_bits

_UNIFORM = always((TINY, BELOW_ONE, False, True))
_BINARY = always((0, 1, True, True))


def _family_cost(vertex: Vertex) -> float:
    name, drawn = vertex.data.name, vertex.op is DRAW
    if name in ("bernoulli", "categorical", "normal", "exponential", "triangular"):
        return 3.0 * len(vertex.args) if vertex.whole else 20.0
    if name == "mixture" or (name == "percentiles" and not drawn):  # by bisection
        return 2e5 if name == "mixture" and "percentiles" in repr(vertex.data) else 3e3
    if name == "poisson" and drawn and vertex.args[1].low < 60:
        return 40.0 if vertex.args[1].high < 60 else 200.0
    if name == "truncated" and vertex.data.parts[0].name == "normal":
        return 120.0
    tabulated = drawn and all(arg.constant for arg in vertex.args[1:])
    return 60.0 if vertex.op is LOG_DENSITY or (tabulated and not vertex.whole) else 600.0


def _types_cost(vertex: Vertex) -> float:
    return sum(2.0 * option.data.atoms for option in vertex.args if option.op is SHARES)


def _first_axis(args: Sequence[Vertex]) -> int:
    return args[0].sources


def _every_axis(_: Sequence[Vertex]) -> int:
    return leaf_bits(AXIS) | leaf_bits(STATE) | leaf_bits(CHECKED_STATE)


CONST = Operation("const", range=ranges.constant)

# Leaves, whose values come from outside the graph.
SOURCE = Operation("source", range=_UNIFORM, leaf=True)  # a uniform draw for each world
NOISE = Operation("noise", range=_UNIFORM, leaf=True, unit=True)  # and one for each unit
SHARES = Operation("shares", leaf=True)  # a Dirichlet draw for each world
PARENT = Operation("parent", leaf=True, unit=True)  # a node, as an equation reads it
GAP = Operation("gap", leaf=True, unit=True)  # what a node with no equation leaves unknown
COLUMN = Operation("column", leaf=True, unit=True)  # of a table's rows
MARK = Operation("mark", leaf=True)  # stands for a world value while a pass studies what reads it

ADD = Operation("add", kernels.add, ranges.add)  # its data are the offset, then the weights
MUL = Operation("mul", kernels.mul, ranges.mul)
POW = Operation("pow", kernels.power, ranges.power, lambda _: 12.0)
RECIP = Operation("recip", kernels.recip, ranges.recip)
CALL = Operation("call", lambda v, x: ALL_FUNCTIONS[v.data].apply(x), ranges.call, lambda _: 8.0)
MIN = Operation("min", lambda _, *values: reduce(np.minimum, values), ranges.extreme(min))
MAX = Operation("max", lambda _, *values: reduce(np.maximum, values), ranges.extreme(max))
COMPARE = Operation("compare", kernels.compare, _BINARY)  # a margin with 0
SELECT = Operation("select", kernels.select, ranges.one_of, chooses=True)
LOOKUP = Operation("lookup", kernels.lookup, ranges.one_of, chooses=True)
CHECK = Operation("check", kernels.check, ranges.check, lambda _: 3.0, checks=True)
SEALED = Operation("sealed", lambda _, value: value, ranges.of_first)  # a sum kept whole

DRAW = Operation("draw", kernels.draw, ranges.draw, _family_cost)
CDF = Operation("cdf", kernels.family("cdf"), always((0, 1, False, True)), _family_cost)
LOG_DENSITY = Operation(
    "log_density", kernels.family("log_density"), always(UNBOUNDED), _family_cost
)
SHARE = Operation("share", kernels.share, ranges.share, _types_cost)
RESPONSE = Operation("response", kernels.response, _BINARY, _types_cost)
ROW_PICK = Operation(
    "row_pick",
    lambda vertex, unit, world: vertex.data.row(unit, world),
    lambda _, picker: (0, len(picker.cases) - 1, True, True),
    lambda _: 80.0,
)
ROW_VALUE = Operation("row_value", lambda v, rows: v.data.at(rows), lambda _, own: own.range)
REPLICATE = Operation("replicate", lambda v, u: v.data.at_level(u), lambda _, own: own.range)
PROGRAMME = Operation(
    "programme",
    lambda vertex, *values: vertex.data.solve(*values),
    always(UNBOUNDED),
    lambda vertex: 1e4 * len(vertex.args),
)

# These have no kernel: the engine samples units for the first two, and `Tape` loops over rows.
AVERAGE = Operation("average", range=ranges.of_summary, over_units=True, samples=True)
QUANTILE = Operation("quantile", range=ranges.of_summary, over_units=True, samples=True)
ROW_SUM = Operation("row_sum", range=always(UNBOUNDED), over_units=True)
# As a tape works out one of the first two: by the function that is its first argument.
SUMMED_UP = Operation("summed_up", lambda v, how, *rows: how(v.data, rows), cost=lambda _: 0.0)

# A world value that a program over arrays gives. `Tape` runs the programs of all members together.
PACK = Operation("pack", lambda _, *values: reduce(np.add, values), ranges.pack)  # what it reads
MEMBER = Operation("member", range=ranges.member)

# Only inside such a program, where `unit` marks what is an array. `arrays.plan` evaluates these.
AXIS = Operation("axis", leaf=True, unit=True)
NUMBERS = Operation("numbers", range=lambda _, own: own.range)  # a constant at each position
TABLE = Operation("table", range=ranges.any_of, unit=True)  # world values, one after another
STORED = Operation("stored", range=ranges.of_first, unit=True, binds=_every_axis)
SCAN = Operation("scan", binds=_every_axis)  # a recurrence, among one or more states
STATE = Operation("state", range=ranges.stated, leaf=True, unit=True)  # as its own scan reads it
CHECKED_STATE = Operation("checked_state", range=ranges.stated, leaf=True, unit=True, checks=True)
RESULT = Operation("result", range=ranges.stated)  # one state of a finished scan
ELEMENT = Operation("element", range=ranges.of_first)  # of any of those, at constant positions
REDUCE = Operation("reduce", range=ranges.reduced, binds=_first_axis)
CONTRACT = Operation("contract", range=ranges.contracted, binds=_first_axis)  # a sum of products
BY_WORLD = Operation("by_world", range=ranges.of_first)  # laid out as a matrix for each world
OFFENCE = Operation("offence", kernels.offence)

LINEAR_ROWS = Operation("linear_rows", range=always(UNBOUNDED))  # a row sum, for `StackedTape`
OVER_WORLDS = Operation("over_worlds", range=ranges.over_worlds)
# The compiler removes these before anything is evaluated.
READING = Operation("reading", range=ranges.of_first)
UNSTATED = Operation("unstated", range=ranges.unstated)
