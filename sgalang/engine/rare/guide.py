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
_LEAK, _DAMPED = 0.02, 1e-7
_DEAR = (ops.DRAW, ops.CDF)  # to work out again, so they pass on only the leaks of rare steps
_CURVES = (*_DEAR, ops.POW, ops.RECIP, ops.CALL)
_PASSING = (*_CURVES, ops.ADD, ops.MUL, ops.SELECT, ops.CHECK, ops.SEALED)


class Guide:
    def __init__(self, pilot: Pilot, suspect: Suspect) -> None:
        self._suspect, subject = suspect, pilot.subject
        roots = [*suspect.gates, suspect.rising]
        self._leaky: dict[Vertex, bool] = {}  # in order, each with whether it is flat itself
        self._stepped = stepped = set[Vertex]()  # the rare steps, and what they leak into
        for vertex in filter(subject.enters, in_order(roots, subject.enters)):
            flat, leaking = _is_flat(vertex, pilot), stepped if vertex.op in _DEAR else self._leaky
            if flat or (vertex.op in _PASSING and any(arg in leaking for arg in vertex.args)):
                self._leaky[vertex] = flat
                if (flat and vertex in pilot.lopsided) or not stepped.isdisjoint(vertex.args):
                    stepped.add(vertex)
        args = (arg for vertex in self._leaky for arg in vertex.args)
        self._read = list(dict.fromkeys([*roots, *self._leaky, *args, subject.log_likelihood]))
        self._reader, self._likelihood = Reader(subject, self._read), subject.log_likelihood
        signs = _signs(roots, list(self._leaky))
        self._usual = {vertex: sign < 0 for vertex, sign in signs.items() if sign}
        self._sizes: dict[Vertex, float] = {}
        self._means: dict[Vertex, float] = {}
        self.noise = self._noise_beside_steps(pilot)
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
            if self._suspect.steps_first and vertex in self.noise:
                found = self._damped(vertex, hard, args)
            else:
                found = self._leaked(vertex, hard[vertex], args) if flat else _passed(vertex, args)
            soft[vertex] = np.where(np.isfinite(found), found, hard[vertex])
        gates, rising = self._suspect.gates, self._suspect.rising
        nearness = sum(np.log(np.maximum(soft[gate], TINY)) for gate in gates)
        guide = 2 * ARRIVED + _order_of(soft[rising])
        guide = np.where(np.all([hard[gate] > 0 for gate in gates], axis=0), guide, nearness)
        guide[np.isnan(guide + hard[rising])] = -np.inf
        return guide, hard[self._likelihood]

    def _noise_beside_steps(self, pilot: Pilot) -> dict[Vertex, list[int]]:
        """The places of arguments that drown the leaks of rare steps, as in `a + b + z > 1.5`."""
        stepped, rising = self._stepped, self._suspect.rising
        margins = [v for v, flat in self._leaky.items() if flat or v.op in _CURVES]
        margins += [rising] * (rising not in pilot.lopsided and rising not in pilot.subject.values)
        found = {
            v: [at for at, arg in enumerate(v.args) if arg not in stepped and not arg.constant]
            for v in stepped.intersection(reachable(margins, stepped.__contains__))
            if v.op in (ops.ADD, ops.MUL) or (v.op is ops.DRAW and v not in pilot.lopsided)
        }
        return {vertex: places for vertex, places in found.items() if places}

    def _damped(self, vertex: Vertex, hard: Bindings, args: list[Any]) -> Any:
        """With that noise so faint that it only breaks ties."""
        for at in self.noise[vertex]:
            if vertex.args[at] not in self._means:
                self._means[vertex.args[at]] = float(np.nanmean(args[at]))
            mean = self._means[vertex.args[at]]
            args[at] = mean + _DAMPED * (args[at] - mean)
        if not _has_lumps(vertex):
            return _passed(vertex, args)
        steps = (at for at, arg in enumerate(vertex.args) if arg in self._stepped)
        leak = sum(args[at] - hard[vertex.args[at]] for at in steps)
        return _passed(vertex, args) + leak + _DAMPED * hard[vertex]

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
        if vertex.op is ops.POW:  # as the `exp` of its logarithm, with the sign that it has
            leak = np.sign(args[0]) ** args[1] * _squashed(args[1] * np.log(np.abs(args[0])))
            return (1 - _LEAK) * value + _LEAK * leak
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
    if vertex.op in (ops.CDF, ops.POW):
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


def _order_of(values: Array) -> Any:
    """Rising within 700 of 0, over all that a float can hold: a steep curve starts out minute."""
    return np.sign(values) * (np.log(np.abs(values).clip(1e-300, 1e300)) + 700) / 2


def _squashed(values: Array) -> Any:
    """Rising, and as sensitive on one scale as on another."""
    size = np.log(1 + 2e30 * np.abs(values)) / 400
    return 0.5 + np.copysign(np.minimum(size, 0.499), values)
