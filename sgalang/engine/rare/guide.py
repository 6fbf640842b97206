"""How near a world comes to a suspect, even where every step on the way is flat.

Each flat operation leaks a little of its margin, as a leaky rectifier does. The leaks add and
multiply like the values, so a count, a product and a `min` all rise as their parts come near.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from sgalang.engine.rare.pilot import Pilot
from sgalang.engine.rare.subject import Reader
from sgalang.engine.rare.suspects import Suspect
from sgalang.symbolic import operations as ops
from sgalang.symbolic.compound_families import is_discrete
from sgalang.symbolic.families import BERNOULLI
from sgalang.symbolic.functions import ALL_FUNCTIONS
from sgalang.symbolic.tape import Array, Bindings
from sgalang.symbolic.vertex import BELOW_ONE, TINY, Vertex, in_order, reachable

ARRIVED = 1e3  # the guide's least value where all the gates hold
_LEAK = 0.02
_PASSING = (ops.ADD, ops.MUL, ops.POW, ops.RECIP, ops.CALL, ops.SELECT, ops.CHECK, ops.SEALED)


class Guide:
    def __init__(self, pilot: Pilot, suspect: Suspect) -> None:
        self._suspect, subject = suspect, pilot.subject
        roots = [*suspect.gates, suspect.rising]
        self._leaky: dict[Vertex, bool] = {}  # in order, each with whether it is flat itself
        for vertex in filter(subject.enters, in_order(roots, subject.enters)):
            flat = _is_flat(vertex, pilot)
            if flat or (vertex.op in _PASSING and any(arg in self._leaky for arg in vertex.args)):
                self._leaky[vertex] = flat
        args = (arg for vertex in self._leaky for arg in vertex.args)
        self._read = list(dict.fromkeys([*roots, *self._leaky, *args, subject.log_likelihood]))
        self._reader, self._likelihood = Reader(subject, self._read), subject.log_likelihood
        signs = _signs(roots, list(self._leaky))
        self._usual = {vertex: sign < 0 for vertex, sign in signs.items() if sign}
        self._sizes: dict[Vertex, float] = {}
        self.cost = self._reader.cost + 40 * len(self._leaky)
        self.overhead = self._reader.overhead + 3e4 * len(self._leaky)

    def __call__(self, worlds: Bindings, size: int) -> tuple[Array, Array]:
        """The guide, and the log likelihood. The first worlds that it sees must be ordinary."""
        hard = dict(zip(self._read, self._reader(worlds, size), strict=True))
        soft = dict(hard)
        for vertex, flat in self._leaky.items():
            args = [soft[arg] for arg in vertex.args]
            if vertex.op is ops.COMPARE and vertex.data == "==":
                args = [_nearness_to_zero(hard[vertex.args[0]], args[0])]
            found = self._leaked(vertex, hard[vertex], args) if flat else _passed(vertex, args)
            soft[vertex] = np.where(np.isfinite(found), found, hard[vertex])
        gates, rising = self._suspect.gates, self._suspect.rising
        nearness = sum(np.log(np.maximum(soft[gate], TINY)) for gate in gates)
        guide = 2 * ARRIVED + _logarithmic(soft[rising])
        guide = np.where(np.all([hard[gate] > 0 for gate in gates], axis=0), guide, nearness)
        guide[np.isnan(guide + hard[rising])] = -np.inf
        return guide, hard[self._likelihood]

    def _leaked(self, vertex: Vertex, hard: Array, args: list[Any]) -> Any:
        if vertex.op is ops.COMPARE:
            return self._step(vertex, hard, args[0])
        if vertex.op is ops.DRAW and vertex.data is BERNOULLI:
            soft = self._step(vertex, hard, _logit(args[0]) + _logit(args[1]))
            # Another step may yet move its chance, so it leaks until no chance could undo it.
            usual, chance = self._usual[vertex], vertex.args[1]
            hardest = chance.high if usual else chance.low
            if not chance.constant and 0 < hardest < 1:
                short = (_logit(args[0]) + _logit(np.array(hardest))) * (1 if usual else -1)
                soft += _LEAK * (1 - 2 * hard) * (hard != usual) * np.tanh(short.clip(0) / 10)
            return soft
        if vertex.op is ops.DRAW:
            return hard + _LEAK * (0.5 + _logit(args[0]).clip(-40) / 80)
        value, mean = vertex.op.kernel(vertex, *args), np.asarray(sum(args) / len(args))
        if vertex.op is ops.CDF:
            mean = args[0] - vertex.data.quantile(np.full(len(hard), 0.5), *args[1:])
        if vertex.op in (ops.CALL, ops.CDF) or vertex.binary:
            return (1 - _LEAK) * value + _LEAK * _squashed(mean)
        # A `min` or `max` gives way a little as its other arguments come near.
        gap = np.abs(mean - value)
        if vertex not in self._sizes:
            self._sizes[vertex] = float(np.nanmedian(np.abs(hard)) or np.nanmedian(gap))
        leak = _LEAK**2 * self._sizes[vertex] * _squashed(-gap)
        return value + leak if vertex.op is ops.MAX else value - leak

    def _step(self, vertex: Vertex, hard: Array, margin: Array) -> Any:
        """Once past the step nothing leaks, or worlds would go deeper and not take the next."""
        usual = self._usual.setdefault(vertex, bool((hard == 1).sum() > (hard == 0).sum()))
        toward = _squashed(-margin if usual else margin)
        return hard + _LEAK * (1 - 2 * hard) * np.where(hard == usual, toward, 0.01)


def _signs(roots: list[Vertex], order: list[Vertex]) -> dict[Vertex, float]:
    """Whether the roots rise with each vertex (1), fall with it (-1), or may do either (0)."""
    signs = dict.fromkeys(roots, 1.0)
    for vertex in filter(signs.__contains__, reversed(order)):
        rises = (
            vertex.op in (ops.MIN, ops.MAX)
            or (vertex.op is ops.COMPARE and vertex.data != "==")
            or (vertex.op is ops.MUL and all(arg.low >= 0 for arg in vertex.args))
            or (vertex.op is ops.CALL and ALL_FUNCTIONS[vertex.data].increasing)
        )
        slopes = np.sign(vertex.data[1:]) if vertex.op is ops.ADD else [rises] * len(vertex.args)
        for arg, slope in zip(vertex.args, slopes, strict=True):
            sign = signs[vertex] * slope
            signs[arg] = sign if signs.get(arg, sign) == sign else 0
    return signs


def _is_flat(vertex: Vertex, pilot: Pilot) -> bool:
    if vertex.op is ops.CALL:
        return ALL_FUNCTIONS[vertex.data].increasing and (vertex.whole or vertex in pilot.lopsided)
    if vertex.op is ops.CDF:
        return vertex in pilot.lopsided
    if vertex.op is ops.DRAW:
        return _has_lumps(vertex) or vertex in pilot.lopsided
    if vertex.op is ops.COMPARE and vertex.data == "==":
        # Only rounding can make a smooth value equal to another, and that is not to be sought.
        beneath = (each for each in reachable(vertex.args) if each.args)
        return any(
            v.whole or v.op.chooses or v.op in (ops.MIN, ops.MAX) or _has_lumps(v) for v in beneath
        )
    return vertex.op in (ops.COMPARE, ops.MIN, ops.MAX)


def _has_lumps(vertex: Vertex) -> bool:
    return vertex.op is ops.DRAW and is_discrete(vertex.data)


def _nearness_to_zero(hard: Array, soft: Array) -> Any:
    """Leaks only break ties: those of large terms could close a gap that is still open."""
    return -np.abs(hard) * (1 + _LEAK * np.tanh(np.abs(soft / hard) - 1))


def _passed(vertex: Vertex, args: list[Any]) -> Any:
    if vertex.op is ops.SELECT:
        return args[0] * args[1] + (1 - args[0]) * args[2]
    return args[1] if vertex.op is ops.CHECK else vertex.op.kernel(vertex, *args)


def _logit(levels: Array) -> Any:
    levels = np.clip(levels, TINY, BELOW_ONE)
    return np.log(levels / (1 - levels))


def _logarithmic(values: Array) -> Any:
    """Rising, and as sensitive on one scale as on another."""
    return np.arcsinh(np.clip(values, -1e270, 1e270) * 1e30)


def _squashed(values: Array) -> Any:
    return (0.5 + _logarithmic(values) / 400).clip(1e-3, 1 - 1e-3)
